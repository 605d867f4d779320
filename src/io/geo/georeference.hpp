// Where a mesh lies on the Earth, and how what is given in other systems comes to lie on it.
#pragma once

#include "src/io/geo/crs.hpp"

namespace undula {

struct Georeference {
  Crs mesh;
  Crs terrain;             ///< That of its file.
  bool is_warped = false;  ///< The terrain's pixels are not the mesh's cells, and leave a collar round them.
};

/// The lowest corner and the highest.
using Extent = std::array<Vertex, 2>;

Extent extent_of(const Grid& grid);
/// NaN does not count.
Extent extent_of(std::span<const Vertex> points);
Extent overlap(const Extent& a, const Extent& b);
inline bool is_empty(const Extent& box) { return !(box[0][0] <= box[1][0] && box[0][1] <= box[1][1]); }
inline bool may_be_degrees(const Extent& box) { return overlap(box, {{{-360, -90.5}, {360.5, 90.5}}}) == box; }
/// Points all over it, its corners among them.
std::vector<Vertex> points_over(const Extent& box);
Extent transformed(const Extent& box, const Crs& from, const Crs& to);
/// A box of longitudes, moved by whole turns to lie nearest `other`.
Extent turned_toward(Extent box, const Extent& other);
/// Whether they give the same coordinates all over `box`, to about a millimetre.
bool agree(const Crs& a, const Crs& b, const Extent& box);
/// Where the points of a lattice on the grid lie in another system, x fastest. Each depends on nothing but its place.
std::vector<Vertex> reprojected(const Grid& grid, std::span<const double> xs, std::span<const double> ys,
                                const Crs& to);

/// The system of points that state none: the mesh's, the terrain's, or longitude and latitude, whichever first puts
/// them on `box`, or else near it.
Crs system_of(std::span<const Vertex> points, const Georeference& place, const Extent& box);

/// On a sphere, moves points together by whole turns of longitude, to lie nearest the grid.
void turn_onto(const Grid& grid, std::span<Vertex> points);
/// Brings such points into the system of the grid, if it has one.
void bring_onto(const Grid& grid, std::span<Vertex> points);
void bring_onto(const Grid& grid, std::vector<double>& point);
/// The box round those corners.
void bring_onto(const Grid& grid, std::vector<double>& lower, std::vector<double>& upper);

}  // namespace undula
