#pragma once

#include <utility>

#include "src/device/launch.hpp"
#include "src/mesh/interpolation.hpp"
#include "src/solvers/maxwell/input/input.hpp"
#include "src/solvers/maxwell/sources/illumination.hpp"
#include "src/solvers/maxwell/stepping/busy_cells.hpp"
#include "src/solvers/solver.hpp"
#include "src/stencil/source_table.hpp"

namespace undula::maxwell {

/// All the sources' currents on a rank, and their signals for a batch of steps.
template <class Real>
class Drives {
 public:
  /// An `adjoint` source takes the place of those of the input.
  Drives(const Input& input, const Source* adjoint, const Domain& domain, const Timeline& timeline,
         const View<std::uint32_t>& layout)
      : stream_(domain.stream), timeline_(timeline) {
    SiteTerms<std::pair<int, std::int64_t>, Real> entries;  // By component and cell.
    int count = 0;
    for (const auto& source : input.sources) sources_.push_back(source.get());
    if (adjoint != nullptr) sources_ = {adjoint};
    for (const Source* source : sources_) {
      Emitter& emitter = *emitters_.emplace_back(source->emitter(input.structure, domain.owned(), timeline));
      illumination_.offer(*source, emitter, source == input.reference());
      entries.reserve(entries.size() + emitter.currents.size());
      for (const Current& current : std::exchange(emitter.currents, {})) {
        if (!is_free(input.structure, domain, current)) continue;
        if (current.weight != 0.0) add_cell(current.at, cells_);
        if (current.weight != 0.0 && source->follows_medium()) add_cell(current.at, wave_cells_);
        for (int part = 0; part < input.structure.parts(); ++part) {
          const auto weight = static_cast<Real>(part == 0 ? current.weight.real() : current.weight.imag());
          if (weight != 0)
            entries.push_back({{current.component + part * kComponents, layout.offset(current.at)},
                               {count + current.signal, weight}});
        }
      }
      count += emitter.signal_count();
    }
    std::array<std::vector<Site>, 2> sites;
    for (std::vector<Site>& each : sites) each.reserve(entries.size());
    const auto add_site = [&](const auto& site, int first, int last) {
      driven_ |= 1U << site.first % kComponents;
      sites[site.first % kComponents / 3].push_back({site.second, site.first, first, last});
    };
    table_ = {stream_, group_by_site(std::move(entries), add_site), count, kLongestBatch};
    for (const int kind : {kE, kH}) sites_[kind] = Buffer<Site>(stream_, sites[kind]);
  }

  const Illumination& illumination() const { return illumination_; }
  /// The components that are driven on this rank, as bits.
  unsigned components() const { return driven_; }
  /// The cells that are driven. Only the first call gives them.
  std::vector<Box> take_cells() { return std::move(cells_); }
  const std::vector<Box>& wave_cells() const { return wave_cells_; }

  /// Tabulates `steps` steps from step `first` on, or only up to one with a signal that is not finite. Returns how
  /// many. They may be `shifted` by part of a step, for emitters that keep no state.
  int tabulate(std::int64_t first, int steps, double shifted = 0) {
    return table_.tabulate(steps, [&](int step, double* signals) {
      bool is_finite = true;
      for (std::size_t n = 0; n < emitters_.size(); ++n) {
        is_finite = emitters_[n]->tabulate(timeline_.time(first + step) + shifted * timeline_.step - sources_[n]->delay,
                                           signals) &&
                    is_finite;
        signals += emitters_[n]->signal_count();
      }
      return is_finite;
    });
  }

  void checkpoint(Archive& archive) {
    for (std::size_t n = 0; n < emitters_.size(); ++n) {
      archive.enter(sources_[n]->path);
      emitters_[n]->checkpoint(archive);
    }
  }

  const Buffer<Site>& sites(int kind) const { return sites_[kind]; }
  int signal_count() const { return static_cast<int>(table_.signals(0).stride[1]); }

  /// `step` counts from the start of the batch.
  Drive<Real> driver(int kind, int step, const Medium<Real>& medium, const View<Real>& fields) const {
    return {medium, fields, sites_[kind].data(), table_.terms(), table_.signals(step).data};
  }
  void apply(int kind, int step, const Medium<Real>& medium, const View<Real>& fields) const {
    for_each(stream_, Box::line(static_cast<int>(sites_[kind].size())), driver(kind, step, medium, fields));
  }

 private:
  /// Sources know nothing of folds: the cells past one are images, and on one an odd component is zero.
  static bool is_free(const Structure& structure, const Domain& domain, const Current& current) {
    for (int a = 0; a < domain.grid.dimension(); ++a) {
      const Axis& axis = domain.grid.axes[a];
      const Place place = place_of(current.component, a);
      if (axis.is_folded() && (current.at[a] >= axis.end(place) ||
                               is_held_at_zero(axis, place, structure.field(current.component).odd[a], current.at[a])))
        return false;
    }
    return true;
  }

  Stream& stream_;
  Timeline timeline_;
  std::vector<std::unique_ptr<Emitter>> emitters_;
  std::vector<const Source*> sources_;
  Illumination illumination_;

  unsigned driven_ = 0;
  std::vector<Box> cells_;
  std::vector<Box> wave_cells_;
  std::array<Buffer<Site>, 2> sites_;
  SourceTable<Real> table_;
};

}  // namespace undula::maxwell
