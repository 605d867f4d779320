#pragma once

#include "src/solvers/maxwell/adjoint/spectra.hpp"
#include "src/solvers/maxwell/medium/response.hpp"

namespace undula::maxwell {

/// D = η⁻¹ E in a box, which may reach past a wrap. Where edges are coupled it is found by iteration, and is right only
/// some cells within the box.
class Displacement {
 public:
  static constexpr int kMargin = 6;

  /// `sign` is that of the run's Bloch vector.
  Displacement(const Structure& structure, const Box& box, const Response& response,
               const std::vector<Phasor>& diagonal, const Spectra& spectra, std::size_t frequency, int sign)
      : values_(diagonal.size()), view_(View<Phasor>::dense(values_.data(), box)) {
    const bool wraps = (box & spectra.cells) != box;
    for (int c = 0; c < 3; ++c) {
      if (spectra.values[frequency][c].empty()) continue;
      const auto electric = View<const Phasor>::dense(spectra.values[frequency][c].data(), spectra.cells);
      for_each_index(box, [&](const Index& at) {
        Index image = at;
        const Phasor factor = wraps ? structure.fold(image) : 1;
        const Phasor inverse = diagonal[view_.component(c).offset(at)];
        if (inverse == 0.0 || (wraps && !spectra.cells.contains(image))) return;
        view_.component(c)[at] =
            electric[image] * (sign > 0 ? factor : std::conj(factor)) * std::conj(inverse) / std::norm(inverse);
      });
    }
    solve(box, response, diagonal);
  }

  Phasor operator()(int c, const Index& at) const { return view_.component(c)[at]; }
  const std::vector<Phasor>& values() const { return values_; }

 private:
  /// By Gauss and Seidel, which converges since η is positive. A row's terms follow each other.
  void solve(const Box& box, const Response& response, const std::vector<Phasor>& diagonal) {
    constexpr int kSweeps = 16;
    const auto& terms = response.off_diagonal();
    const std::vector<Phasor> plain = terms.empty() ? std::vector<Phasor>() : values_;
    for (int sweep = 0; sweep < kSweeps; ++sweep) {
      for (auto term = terms.begin(); term != terms.end();) {
        const std::int64_t row = view_.component(term->component).offset(term->at);
        Phasor coupled = 0;
        for (; term != terms.end() && view_.component(term->component).offset(term->at) == row; ++term) {
          if (box.contains(term->column)) coupled += term->value * (*this)(term->column_component, term->column);
        }
        values_[row] = plain[row] - coupled / diagonal[row].real();
      }
    }
  }

  std::vector<Phasor> values_;
  View<Phasor> view_;
};

}  // namespace undula::maxwell
