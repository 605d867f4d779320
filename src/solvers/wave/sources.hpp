#pragma once

#include <map>

#include "kernels/wave/pass.hpp"
#include "src/mesh/interpolation.hpp"
#include "src/solvers/wave/drive.hpp"
#include "src/solvers/wave/wave.hpp"
#include "src/stencil/source_table.hpp"

namespace undula::wave {

/// The cells that the sources drive in a box, and their signals for a batch of steps.
template <class Real>
class Sources {
 public:
  /// `scale` turns a source's density into a term beside the second differences.
  Sources(const Setup& setup, PointWeights& weights, const Box& box, double scale) : setup_(setup) {
    SiteTerms<Index, Real> entries;
    setup.forcing != nullptr ? add_forcing(box, entries) : add_sources(weights, box, scale, entries);
    const auto add_cell = [this](const Index& at, int first, int last) { cells_.push_back({at, first, last}); };
    table_ = {setup.domain.stream, group_by_site(std::move(entries), add_cell), static_cast<int>(delayed_.size()),
              kLongestBatch};
  }

  const std::vector<DrivenCell>& cells() const { return cells_; }
  const Term<Real>* terms() const { return table_.terms(); }

  /// The signals from step `skipped` of the batch on.
  View<const Real> signals(int skipped) const {
    if (setup_.forcing == nullptr) return table_.signals(skipped);
    const auto& all = std::get<View<Real>>(setup_.forcing->signals);
    return {all.data, (first_ + skipped) * all.stride[1], all.stride};
  }

  /// Lets the next batch start at any step.
  void rewind() { drive_.reset(); }

  /// Tabulates `steps` steps from step `first` on, or only up to one with a value that is not finite. Returns how many.
  int tabulate(std::int64_t first, int steps) {
    first_ = first;
    if (setup_.forcing != nullptr) return steps;
    if (!drive_) {
      const auto strengths = [this](double time, std::span<double> values) {
        for (std::size_t n = 0; n < values.size(); ++n)
          values[n] =
              delayed_[n].first->strength(*delayed_[n].second, time, setup_.timeline, setup_.transformed_band > 0);
      };
      drive_.emplace(strengths, delayed_.size(), setup_.timeline, setup_.transformed_band);
    }
    return table_.tabulate(steps, [&](int step, double* value) {
      const double share = first + step == 0 ? Drive::kFirstShare : 1;
      bool is_finite = true;
      for (const double strength : drive_->at(first + step)) {
        *value = share * strength;
        is_finite = std::isfinite(static_cast<Real>(*value++)) && is_finite;
      }
      return is_finite;
    });
  }

 private:
  void add_sources(PointWeights& weights, const Box& box, double scale, SiteTerms<Index, Real>& entries) {
    const FieldInfo field = setup_.input.field();
    for (const Source& source : setup_.input.sources) {
      std::map<std::pair<double, int>, int> numbers;
      for (const Element& element : source.elements) {
        const auto [entry, is_new] =
            numbers.try_emplace({element.delay, element.row}, static_cast<int>(delayed_.size()));
        if (is_new) delayed_.emplace_back(&source, &element);
        for (const CellWeight& cell : source.cells(element, setup_.domain.grid, field, weights, box))
          entries.push_back({cell.at, {entry->second, static_cast<Real>(cell.weight * scale)}});
      }
    }
  }

  void add_forcing(const Box& box, SiteTerms<Index, Real>& entries) const {
    const FieldInfo field = setup_.input.field();
    for (int signal = 0; signal < std::ssize(setup_.forcing->cells); ++signal) {
      for (const CellWeight& cell : setup_.forcing->cells[signal]) {
        for (const CellWeight& image : images_within(box, setup_.domain.grid, field, cell))
          entries.push_back({image.at, {signal, static_cast<Real>(image.weight)}});
      }
    }
  }

  const Setup& setup_;
  /// Elements of a source with one delay and one row of its signal share a column of the table.
  std::vector<std::pair<const Source*, const Element*>> delayed_;
  std::optional<Drive> drive_;  ///< It waits for the first step, since a checkpoint restores the band.
  std::vector<DrivenCell> cells_;
  SourceTable<Real> table_;
  std::int64_t first_ = 0;  ///< Of the batch.
};

}  // namespace undula::wave
