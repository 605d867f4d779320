// Which materials each edge, face and node of a small block of cells stands for.
#pragma once

#include <unordered_map>

#include "src/solvers/maxwell/medium/film.hpp"

namespace undula::maxwell {

class Mixtures {
 public:
  /// In place of a component.
  static constexpr int kNode = -1;

  /// For the indices in `reach`.
  Mixtures(const Structure& structure, const Scene& scene, const Box& reach);

  /// The edge along c that stands for one past the mesh's end.
  Index image(int c, Index at) const;
  /// The materials round a component's place. A perfect conductor is not smoothed: it has all or none of it.
  Mixture at(int component, const Index& at) const;
  /// The one that decides what an edge has of a conductor.
  const std::optional<Film>& film(int c, const Index& at) const;
  /// The one material round all of a cell, if that is plain; else negative.
  int sole_material(const Index& at) const { return unmixed_[cells_.offset(at)]; }
  /// Those along an edge itself.
  Mixture along(int component, const Index& at) const;
  /// Whether the node lies in or on a metal or a perfect conductor.
  bool conducts_at(const Index& node) const;
  /// Whether a film or a wire of metal passes the node that is too thin to have a connected layer of nodes.
  bool has_thin_metal(const Index& node) const;
  bool has_conductor() const { return has_conductor_; }
  /// Whether anything but perfect conductors lies over the background.
  bool has_smoothed_solids() const { return !dielectrics_.solids.empty() && structure_.is_smoothed(); }

 private:
  void mark_unmixed(const Scene& outer, const Box& cells);
  Vector place_in(const Voxel& voxel, int component, const Index& at) const;
  Vector cell_at(int component, const Index& at) const;
  bool is_on_sheet(int component, const Index& at, Voxel voxel) const;

  const Structure& structure_;
  Scene scene_;
  Scene dielectrics_;  ///< The scene without its perfect conductors.
  std::vector<bool> is_conductor_;
  std::vector<bool> conducts_;  ///< Metals too.
  bool has_conductor_ = false;
  View<char> cells_;          ///< Only for offsets.
  std::vector<int> unmixed_;  ///< The one material round each cell, where that is plain; else ~n for `nearest_[n]`.
  mutable std::unordered_map<std::int64_t, std::optional<Film>> films_;  ///< Found as they are asked for.
  std::vector<Scene> nearest_;                                           ///< What shows round a few cells.
};

}  // namespace undula::maxwell
