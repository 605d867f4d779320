#include "src/io/geo/local_system.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numbers>

namespace undula {
namespace {

/// Through the Earth, between longitudes and latitudes on WGS 84.
double distance(const Vertex& from, const Vertex& to) {
  const auto in_space = [](const Vertex& place) {
    constexpr double kEccentricity2 = 6.69437999e-3;
    const double east = place[0] * std::numbers::pi / 180;
    const double north = place[1] * std::numbers::pi / 180;
    const double radius = 6378137 / std::sqrt(1 - kEccentricity2 * std::sin(north) * std::sin(north));
    return std::array{radius * std::cos(north) * std::cos(east), radius * std::cos(north) * std::sin(east),
                      radius * (1 - kEccentricity2) * std::sin(north)};
  };
  const auto [a, b] = std::pair(in_space(from), in_space(to));
  return std::hypot(a[0] - b[0], a[1] - b[1], a[2] - b[2]);
}

}  // namespace

double scale_error(const Crs& system, const Extent& box) {
  double error = 0;
  for (const auto& [x, y] : points_over(box)) {
    std::array<Vertex, 4> p{{{x, y}, {x + 100, y}, {x, y + 100}, {x + 60, y + 80}}};
    system.transform(p, Crs::longitude_latitude());
    for (int n = 1; n < 4; ++n) error = std::fmax(error, std::abs(100 / distance(p[0], p[n]) - 1));
  }
  return error;
}

Crs local_system(const Crs& own, const Extent& box, double tolerance) {
  Vertex middle{(box[0][0] + box[1][0]) / 2, (box[0][1] + box[1][1]) / 2};
  own.transform({&middle, 1}, Crs::longitude_latitude());
  const auto [east, north] = std::pair(std::remainder(middle[0], 360), middle[1]);
  Crs zone{fmt::format("EPSG:{:.0f}", (north < 0 ? 32701 : 32601) + std::min(std::floor((east + 180) / 6), 59.0))};
  if (std::abs(north) < 84 && scale_error(zone, transformed(box, own, zone)) <= tolerance) return zone;
  // Its origin is far from the mesh, so that no position can be taken for degrees.
  const auto about_middle = [&, east = east, north = north](double scale) {
    return Crs{fmt::format("+proj=stere +lat_0={:.2f} +lon_0={:.2f} +k={:.4f} +x_0=10000000 +y_0=10000000 +datum=WGS84",
                           north, east, scale)};
  };
  const Crs tangent = about_middle(1);
  return about_middle(1 / (1 + std::min(scale_error(tangent, transformed(box, own, tangent)), 1.0) / 2));
}

}  // namespace undula
