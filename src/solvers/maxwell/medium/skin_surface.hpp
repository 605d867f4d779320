// How the skin of a good conductor lies on the mesh: the loss of each face beside it, and what its outermost edges need
// for that loss to be right where cells are about a skin depth.
//
// - Steps on a smooth surface count by the true area.
// - At a sharp corner the current is singular, and cells miss a share of the loss that falls only as their cube root.
//   What they miss goes with the square of the singularity's strength, as the loss on the corner's own faces does. So
//   those faces get a factor that depends only on the cells and on the conductor's thickness there.
// - A foil on one layer of edges, or a slanting film, is a T network. Its arms are the skins of its sides, and its
// shunt is those edges.
// - A thick conductor's outermost edges have too much resistance by themselves unless they hold most of a cell. They
//   borrow what they lack from those two cells in, which keeps the resistance to a steady current.
// - So has an edge that a thin wall only grazes. It borrows a few skin depths from the next, which holds the wall.
#pragma once

#include "src/solvers/maxwell/medium/metal_surface.hpp"

namespace undula::maxwell {

class SkinSurface {
 public:
  /// Part of μ on a face, or of ε on an edge: weight / (rate − iω), for one of the rates of a material's skin.
  struct Share {
    int material = 0;
    int relaxation = 0;
    double weight = 0;
  };

  /// Whether a conductor in the scene has a skin.
  static bool is_in(const Structure& structure, const Scene& scene);

  /// `mixtures`, and `metal` unless it is null, reach MetalSurface::kReach cells past the places that are asked for.
  SkinSurface(const Structure& structure, const Scene& scene, const Mixtures& mixtures, const MetalSurface* metal)
      : structure_(structure), scene_(scene), mixtures_(mixtures), metal_(metal) {}

  /// For the face of H along c.
  std::vector<Share> shares(int c, const Index& at) const;
  /// The material of a foil, and what its edge gains in ε as its shunt.
  std::pair<int, Skin::Shunt> shunt(int c, const Index& at) const;
  /// The conductor that an edge borrows, as a share of its voxel; negative where it lends.
  Mixture::Share borrowed(int c, const Index& at) const;

 private:
  struct Section;

  Mixture mixture(int c, const Index& at) const;
  const std::optional<Film>& film(int c, const Index& at) const { return mixtures_.film(c, mixtures_.image(c, at)); }
  std::optional<Mixture::Share> conductor_on(int c, const Index& at) const;
  double width(int axis, const Index& at) const;
  Section section(int c, const Index& at) const;
  double thickness(int c, const Index& at, const Section& own, int n) const;
  double lack(int c, const Index& at, int axis, int inward) const;
  double shortfall(int c, const Index& at, int axis, int inward) const;
  double evened(int c, const Index& at) const;
  std::vector<double> weights(int c, const Index& at, const Mixture::Share& conductor, int across, int outward) const;

  const Structure& structure_;
  Scene scene_;
  const Mixtures& mixtures_;
  const MetalSurface* metal_;
};

}  // namespace undula::maxwell
