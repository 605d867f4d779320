// The cells from which a culvert or a pump takes its water, and to which it gives it.
#pragma once

#include "src/solvers/shallow_water/ground.hpp"
#include "src/solvers/shallow_water/structures/works.hpp"

namespace undula::shallow_water {

/// In metres: how far a surveyed height may lie under the bed.
inline constexpr double kSurveyError = 0.05;

struct PortSite {
  Vertex position{};
  double invert = 0;
  std::vector<Index> cells;  ///< None for an end that the structure lacks.
};

/// In metres, between two points that lie close.
double distance(const Grid& grid, const Vertex& from, const Vertex& to);

/// The inlet's and the outlet's. They reach across none of the barriers of the `works`. Throws InputError.
std::array<PortSite, 2> find_ports(const Structure& structure, const Land& land, Ground& ground, const Works& works,
                                   const Grid& grid);

}  // namespace undula::shallow_water
