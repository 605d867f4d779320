#pragma once

#include <map>

#include "kernels/wave/pass.hpp"
#include "src/mesh/interpolation.hpp"
#include "src/solvers/wave/wave.hpp"

namespace undula::wave {

/// The cells that the sources drive in a box, and their signals for a batch of steps.
template <class Real>
class Sources {
 public:
  /// `scale` turns a source's density into a term beside the second differences.
  Sources(const Setup& setup, const Box& box, double scale)
      : setup_(setup),
        count_(count_elements(setup.input)),
        staged_(setup.domain.device(), std::size_t{kLongestBatch} * count_, Space::pinned),
        signals_(setup.domain.device(), staged_.size()) {
    const FieldInfo field = setup.input.field();
    std::map<Index, std::vector<SourceTerm<Real>>> by_cell;
    int number = 0;
    for (const Source& source : setup.input.sources) {
      for (const Element& element : source.elements) {
        for (const CellWeight& cell : source.cells(element, setup.domain.grid, field, box))
          by_cell[cell.at].push_back({number, static_cast<Real>(cell.weight * scale)});
        ++number;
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
      for (const Source& source : setup_.input.sources) {
        for (const Element& element : source.elements) {
          *value =
              static_cast<Real>(share * source.strength(element, setup_.timeline.time(first + step), setup_.timeline));
          finite = std::isfinite(*value++) && finite;
        }
      }
    }
    signals_.copy_from(setup_.domain.stream, staged_.data(), value - staged_.data());
    return step;
  }

 private:
  static int count_elements(const Input& input) {
    std::size_t count = 0;
    for (const Source& source : input.sources) count += source.elements.size();
    return static_cast<int>(count);
  }

  const Setup& setup_;
  int count_;
  std::vector<DrivenCell> cells_;
  Buffer<SourceTerm<Real>> terms_;
  Buffer<Real> staged_;
  Buffer<Real> signals_;
};

}  // namespace undula::wave
