#include "src/io/geo/georeference.hpp"

#include <algorithm>
#include <cmath>

namespace undula {

Extent extent_of(const Grid& grid) {
  return {{{grid.axes[0].lower(), grid.axes[1].lower()}, {grid.axes[0].upper(), grid.axes[1].upper()}}};
}

Extent extent_of(std::span<const Vertex> points) {
  Extent box{{{INFINITY, INFINITY}, {-INFINITY, -INFINITY}}};
  for (const auto& [x, y] : points)
    box = {{{std::fmin(box[0][0], x), std::fmin(box[0][1], y)}, {std::fmax(box[1][0], x), std::fmax(box[1][1], y)}}};
  return box;
}

Extent overlap(const Extent& a, const Extent& b) {
  return {{{std::max(a[0][0], b[0][0]), std::max(a[0][1], b[0][1])},
           {std::min(a[1][0], b[1][0]), std::min(a[1][1], b[1][1])}}};
}

std::vector<Vertex> points_over(const Extent& box) {
  std::vector<Vertex> points;
  for (int j = 0; j <= 8; ++j) {
    for (int i = 0; i <= 8; ++i)
      points.push_back({std::lerp(box[0][0], box[1][0], i / 8.0), std::lerp(box[0][1], box[1][1], j / 8.0)});
  }
  return points;
}

Extent transformed(const Extent& box, const Crs& from, const Crs& to) {
  std::vector<Vertex> points = points_over(box);
  from.transform(points, to);
  return extent_of(points);
}

Extent turned_toward(Extent box, const Extent& other) {
  const double turns = std::round((other[0][0] + other[1][0] - box[0][0] - box[1][0]) / 720);
  for (Vertex& corner : box) corner[0] += 360 * turns;
  return box;
}

bool agree(const Crs& a, const Crs& b, const Extent& box) {
  std::vector<Vertex> points = points_over(box);
  a.transform(points, b);
  return std::ranges::equal(points, points_over(box), [near = a.is_geographic() ? 1e-8 : 1e-3](auto& p, auto& q) {
    return std::hypot(p[0] - q[0], p[1] - q[1]) < near;
  });
}

/// PROJ takes a microsecond a point, so they are interpolated within blocks of cells.
std::vector<Vertex> reprojected(const Grid& grid, std::span<const double> xs, std::span<const double> ys,
                                const Crs& to) {
  const Crs& from = grid.georeference->mesh;
  const Vertex block{16 * grid.axes[0].spacing(), 16 * grid.axes[1].spacing()};
  const double widest = to.is_geographic() ? 1 : 1e5;  // Wider ones bend, or span the date line or a pole.
  std::vector<Vertex> points(xs.size() * ys.size());
  const auto end_of_block = [&](std::span<const double> all, std::size_t n, int a) {
    const double number = std::floor(all[n] / block[a]);
    while (n < all.size() && std::floor(all[n] / block[a]) == number) ++n;
    return n;
  };
  for (std::size_t j0 = 0; j0 < ys.size(); j0 = end_of_block(ys, j0, 1)) {
    for (std::size_t i0 = 0; i0 < xs.size(); i0 = end_of_block(xs, i0, 0)) {
      const Vertex low{std::floor(xs[i0] / block[0]) * block[0], std::floor(ys[j0] / block[1]) * block[1]};
      std::array<Vertex, 4> c{
          low, {low[0] + block[0], low[1]}, {low[0], low[1] + block[1]}, {low[0] + block[0], low[1] + block[1]}};
      from.transform(c, to);
      const bool is_even = std::abs(c[0][0] - c[3][0]) + std::abs(c[1][0] - c[2][0]) < 2 * widest;
      for (std::size_t j = j0, j1 = end_of_block(ys, j0, 1), i1 = end_of_block(xs, i0, 0); j < j1; ++j) {
        for (std::size_t i = i0; i < i1; ++i) {
          Vertex& point = points[j * xs.size() + i] = {xs[i], ys[j]};
          const double u = (xs[i] - low[0]) / block[0];
          const double v = (ys[j] - low[1]) / block[1];
          for (int a = 0; a < 2 && is_even; ++a)
            point[a] = std::lerp(std::lerp(c[0][a], c[1][a], u), std::lerp(c[2][a], c[3][a], u), v);
          if (!is_even) from.transform({&point, 1}, to);
        }
      }
    }
  }
  return points;
}

Crs system_of(std::span<const Vertex> points, const Georeference& place, const Extent& box) {
  const Extent given = extent_of(points);
  for (const double far : {0.0, std::max(box[1][0] - box[0][0], box[1][1] - box[0][1])}) {
    const Extent near{{{box[0][0] - far, box[0][1] - far}, {box[1][0] + far, box[1][1] + far}}};
    for (const Crs& each : {place.mesh, place.terrain, Crs::longitude_latitude()}) {
      if (each.is_geographic() && !may_be_degrees(given)) continue;
      if (!is_empty(overlap(transformed(given, each, place.mesh), near))) return each;
    }
  }
  return place.mesh;
}

void turn_onto(const Grid& grid, std::span<Vertex> points) {
  if (grid.sphere_radius == 0 || points.empty()) return;
  const Extent box = extent_of(points);
  const double turn = turned_toward(box, extent_of(grid))[0][0] - box[0][0];
  for (Vertex& point : points) point[0] += 360 * std::round(turn / 360);
}

void bring_onto(const Grid& grid, std::span<Vertex> points) {
  if (grid.georeference)
    system_of(points, *grid.georeference, extent_of(grid)).transform(points, grid.georeference->mesh);
  turn_onto(grid, points);
}

void bring_onto(const Grid& grid, std::vector<double>& point) {
  if (point.size() != 2 || (grid.dimension() == 2 && grid.contains(point))) return;
  Vertex moved{point[0], point[1]};
  bring_onto(grid, {&moved, 1});
  point = {moved[0], moved[1]};
}

void bring_onto(const Grid& grid, std::vector<double>& lower, std::vector<double>& upper) {
  if (!grid.georeference || lower.size() != 2 || upper.size() != 2)
    return bring_onto(grid, lower), bring_onto(grid, upper);
  if (lower[0] > upper[0] || lower[1] > upper[1]) return;
  std::vector<Vertex> points = points_over({{{lower[0], lower[1]}, {upper[0], upper[1]}}});
  bring_onto(grid, points);
  const auto [low, high] = extent_of(points);
  lower = {low[0], low[1]};
  upper = {high[0], high[1]};
}

}  // namespace undula
