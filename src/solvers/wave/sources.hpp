#pragma once

#include <map>

#include "kernels/wave/pass.hpp"
#include "src/mesh/interpolation.hpp"
#include "src/solvers/wave/wave.hpp"

namespace undula::wave {

/// The cells that the sources drive in a rank's stored box, and their signals for a batch of steps.
template <class Real>
class Sources {
 public:
  /// `scale` turns a source's density into a term beside the second differences.
  Sources(const Setup& setup, const Box& stored, double scale)
      : setup_(setup),
        count_(static_cast<int>(setup.input.sources.size())),
        staged_(setup.domain.device(), std::size_t{kLongestBatch} * count_, Space::pinned),
        signals_(setup.domain.device(), staged_.size()) {
    const FieldInfo field = setup.input.field();
    std::map<Index, std::vector<SourceTerm<Real>>> by_cell;
    for (int n = 0; n < count_; ++n) {
      for (const CellWeight& cell : delta_function(setup.domain.grid, field, setup.input.sources[n].position)) {
        // Ghost cells advance through a pass too, so a source's images must drive them.
        for (const CellWeight& image : images_within(stored, setup.domain.grid, field, cell)) {
          by_cell[image.at].push_back({n, static_cast<Real>(image.weight * scale)});
        }
      }
    }
    std::vector<SourceTerm<Real>> terms;
    for (const auto& [at, own] : by_cell) {
      cells_.push_back({at, static_cast<int>(terms.size()), static_cast<int>(terms.size() + own.size())});
      terms.insert(terms.end(), own.begin(), own.end());
    }
    terms_ = Buffer<SourceTerm<Real>>(setup.domain.stream, terms);
  }

  const std::vector<DrivenCell>& cells() const { return cells_; }
  const SourceTerm<Real>* terms() const { return terms_.data(); }

  /// The signals from step `skipped` of the batch on.
  View<const Real> signals(int skipped) const {
    return View<const Real>::dense(signals_.data(), Box::plane(0, -skipped, count_, kLongestBatch));
  }

  /// Tabulates `steps` steps from step `first` on, or only up to one with a value that is not finite. Returns how many.
  int tabulate(std::int64_t first, int steps) {
    setup_.domain.stream.synchronize();
    Real* value = staged_.data();
    int step = 0;
    for (bool finite = true; step < steps && finite; ++step) {
      // The first step is a Taylor step, which takes half of the acceleration.
      const double share = first + step == 0 ? 0.5 : 1;
      for (const PointSource& source : setup_.input.sources) {
        *value = static_cast<Real>(share * source.signal(setup_.timeline.time(first + step)));
        finite = std::isfinite(*value++) && finite;
      }
    }
    signals_.copy_from(setup_.domain.stream, staged_.data(), value - staged_.data());
    return step;
  }

 private:
  const Setup& setup_;
  int count_;
  std::vector<DrivenCell> cells_;
  Buffer<SourceTerm<Real>> terms_;
  Buffer<Real> staged_;
  Buffer<Real> signals_;
};

}  // namespace undula::wave
