// A plane wave of one frequency that obeys the mesh's own equations, on graded axes and through layers too. Each
// component is a product of functions of x, y and z.
#pragma once

#include "src/solvers/maxwell/medium/response.hpp"
#include "src/solvers/maxwell/sources/total_field.hpp"

namespace undula::maxwell {

struct WaveShape {
  Vector direction{};                ///< Of unit length.
  std::array<Phasor, 3> electric{};  ///< At the origin.
  Vector origin{};

  double size() const { return std::sqrt(std::norm(electric[0]) + std::norm(electric[1]) + std::norm(electric[2])); }
  /// The wave vector over ω in a medium of that index. Along axes where the fields are held at a slant, it is theirs.
  Vector slowness(const Structure& structure, const TotalField& region, double index) const;
};

/// The medium along a region's axis, from where its wave enters.
class WaveColumn {
 public:
  /// `step` is in lengths.
  WaveColumn(const Structure& structure, const TotalField& region, double step);

  /// 1 / ε or 1 / μ at a frequency in radians per length, by component and index along the axis.
  using Inverses = std::function<Phasor(int component, int index)>;
  Inverses at(double omega) const;
  double step() const { return step_; }

 private:
  double step_;
  Box cells_;
  int axis_;
  Response response_;
};

class MeshWave {
 public:
  MeshWave(const Structure& structure, const TotalField& region, const WaveShape& shape, const WaveColumn& column,
           double omega);

  Phasor operator()(int component, const Index& at) const;

 private:
  /// A field on nodes and its partner between them, by index from `first`.
  struct Line {
    int first = 0;
    std::array<std::vector<Phasor>, 2> values;

    Phasor operator()(Place place, int index) const {
      return values[0].empty() ? 1 : values[place == Place::half ? 1 : 0][index - first];
    }
  };
  struct Ladder;

  int axis_;
  int first_ = 0;
  std::array<Line, 3> across_;  ///< Empty where nothing varies.
  std::array<std::vector<Phasor>, kComponents> along_;
};

}  // namespace undula::maxwell
