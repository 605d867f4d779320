// Where the breaklines and structures of an input lie on the mesh. Every rank has all of them.
#pragma once

#include "kernels/shallow_water/links.hpp"
#include "src/solvers/shallow_water/crossings.hpp"
#include "src/solvers/shallow_water/land.hpp"

namespace undula::shallow_water {

struct Works {
  std::vector<Barrier> barriers;
  /// The numbers of those, by the cell whose upper face each crosses and that face's axis.
  std::map<std::pair<Index, int>, int> crossed;
  std::vector<Link> links;                ///< Their curves are left to be filled in,
  std::vector<const Structure*> sources;  ///< from these. Null for a breach.
  std::vector<PortCell> ports;

  /// For each structure: its faces, or its Link.
  struct Site {
    std::vector<FaceCrossing> faces;
    int link = -1;
  };
  std::vector<Site> sites;

  /// −1 if there is none.
  int barrier_at(const Grid& grid, Index at, int face) const;
};

/// Complains of what does not fit the mesh or the ground. The works must not outlive the input.
Works lay_works(const Input& input, const Grid& grid, Document& document);

}  // namespace undula::shallow_water
