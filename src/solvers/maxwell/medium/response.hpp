// What the scheme makes of the medium at one frequency: E = η D on the edges, and H = η B on the faces.
#pragma once

#include "src/solvers/maxwell/medium/cell_block.hpp"
#include "src/solvers/maxwell/medium/cell_lists.hpp"

namespace undula::maxwell {

/// Of a box of the whole mesh, painted on the calling thread. Values go by component, and then with x fastest.
class Response {
 public:
  /// A term of η off its diagonal, between two edges. Its `column` may lie past the box.
  struct OffDiagonal {
    int component = 0;
    Index at{};
    int column_component = 0;
    Index column{};
    double value = 0;
  };

  /// Which of the lumped loads count.
  enum class Loads { none, elements, all };

  /// `step` is in lengths.
  Response(const Structure& structure, const Box& box, double step, const Nudge& nudge = {})
      : Response(structure, structure.scene(), box, step, nudge) {}
  Response(const Structure& structure, const Scene& scene, const Box& box, double step, const Nudge& nudge = {});

  /// Of E or of H, at a frequency in radians per length.
  std::vector<Phasor> diagonal(int kind, double omega, Loads counted = Loads::all) const;
  const std::vector<OffDiagonal>& off_diagonal() const { return off_diagonal_; }

 private:
  struct PoleTerm {
    std::int64_t value;
    Term<double> term;
  };

  double step_;
  std::vector<Pole<double>> poles_;
  std::vector<Loads> counts_from_;  ///< For each pole.
  std::array<std::vector<double>, 2> inverses_;
  std::array<std::vector<PoleTerm>, 2> terms_;
  std::vector<OffDiagonal> off_diagonal_;
};

/// What differences over a step make of a frequency.
inline double differenced(double omega, double step) { return 2 / step * std::sin(omega * step / 2); }

}  // namespace undula::maxwell
