// A curved or slanting film of a good conductor that is thinner than a cell.
//
// The share of it that falls in an edge's voxel is a matter of chance, and the least share on a current's path would
// rule its resistance. So the film lies instead on the fewest edges that leave no hole: those whose dual faces it meets
// on the cross through their middles. Each has the conductance with which that network has the film's own. That is
// exact for currents along the steps and straight up them, and within a sixth where the film slants about two axes.
#pragma once

#include "src/solvers/maxwell/input/structure.hpp"

namespace undula::maxwell {

struct Film {
  int material = 0;
  double thickness = 0;
  Vector normal{};
  double share = 0;  ///< Of the edge's voxel; zero if the film passes it by.
};

/// The good conductor in a voxel, if there is just one, and an interface there slants.
std::optional<int> film_material(const Structure& structure, const Mixture& mixture);

/// The one that gives the edge along c, with this `voxel` round its `middle`, the conductor in its `mixture`. None at a
/// film's rims and creases.
std::optional<Film> find_film(const Structure& structure, const Scene& scene, int c, const Vector& middle,
                              const Voxel& voxel, const Mixture& mixture);

}  // namespace undula::maxwell
