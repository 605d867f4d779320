// Conformal perfect conductors. An edge that one cuts counts by the share of its length that is free, and a face by
// that of its area (Dey and Mittra 1997). With E held as its mean over the whole edge, those are factors on 1 / ε and
// on μ. A face that is too small for its edges would need a short time step, so it borrows area from the faces round
// it. H is smooth there, so that keeps second order.
#pragma once

#include <optional>
#include <vector>

#include "src/solvers/maxwell/input/structure.hpp"

namespace undula::maxwell {

class CutCells {
 public:
  struct Edge {
    double length = 0;
    int material = 0;  ///< That of its free part.
  };

  /// Of the time step that a mesh without them takes.
  static constexpr double kStepShare = 0.87;

  static bool are_in(const Scene& scene, const Grid& grid);
  /// For the faces of `box`, and the edges within a cell of it.
  CutCells(const Structure& structure, const Scene& scene, const Box& box);

  /// None unless it is cut, or borders a face that is. `is_conducting` says whether a mesh with steps would have it so.
  std::optional<Edge> edge(int c, const Index& at, bool is_conducting) const;
  double area(int c, const Index& at) const;

 private:
  /// An edge is sampled at its ends and its middle, and each half of it is cut once at most.
  struct Line {
    std::array<bool, 3> is_free{};
    std::array<double, 2> cuts{};  ///< As shares of its length.
    bool is_conformal = false;

    /// The part of one half that is free.
    std::array<double, 2> span(int half) const;
    /// The share that counts as free.
    double length() const;
  };
  struct Patch {
    double area = 1;
    double spare = 0;  ///< Negative if it needs more.
    bool is_cut = false;
  };

  /// A ball that no surface enters.
  struct Clearing {
    Vector centre{};
    double radius = 0;
    bool is_free = false;
  };

  Clearing clearing_round(const Vector& point) const;
  Vector place(int c, const Index& at, double share) const;
  int material_at(const Vector& point) const { return scene_.material_at(point, tolerance_, is_conductor_); }
  Line trace(int c, const Index& at) const;
  bool is_conformal(const Vector& point, const Index& at) const;
  Patch find_patch(int c, const Index& at) const;
  /// A face and those round it in its plane.
  Box around(int c, const Index& at) const;
  const Patch& patch(int c, const Index& at) const { return patches_[c][cells_.offset(at)]; }
  Index moved(Index at, int axis, int by) const;

  const Structure& structure_;
  Scene scene_;
  std::vector<bool> is_conductor_;
  double tolerance_ = INFINITY;
  View<char> cells_;  ///< Only for offsets.
  std::array<std::vector<Line>, 3> lines_;
  std::array<std::vector<Patch>, 3> patches_;
};

}  // namespace undula::maxwell
