#include "src/solvers/maxwell/meshing/slanting_strips.hpp"

#include <fmt/format.h>

#include <numbers>

namespace undula::maxwell {
namespace {

/// For each cell over the width. Striplines in air at slopes from 1/4 to 1 have from 0.2 to 0.5.
constexpr double kDelayOfStrips = 0.4;
constexpr double kUsualDelay = 0.02;
constexpr double kDelayToWarnOf = 0.04;
/// Of its width, for a plate.
constexpr double kThickestStrip = 0.25;

/// The sides of a plate, seen along its own axis `normal`.
std::vector<std::array<Vector, 2>> sides_of(const Solid& solid, int normal) {
  if (solid.surface) return normal == 2 ? solid.surface->outline_edges : std::vector<std::array<Vector, 2>>();
  const int u = (normal + 1) % 3;
  const int v = (normal + 2) % 3;
  std::vector<std::array<Vector, 2>> sides;
  if (solid.inner_radius > 0 && normal == 2) {
    constexpr int kChords = 32;
    for (int n = 0; n < 2 * kChords; ++n) {
      const auto place = [&](int m) {
        const double angle = (n < kChords ? 2 : -2) * std::numbers::pi * m / kChords;
        return (n < kChords ? solid.radius : solid.inner_radius) * Vector{std::cos(angle), std::sin(angle), 0};
      };
      sides.push_back({place(n), place(n + 1)});
    }
  }
  const auto corner = [&](int n) {
    return (n == 1 || n == 2 ? solid.upper : solid.lower)[u] * unit_vector(u) +
           (n >= 2 ? solid.upper : solid.lower)[v] * unit_vector(v);
  };
  for (int n = 0; n < 4 && solid.radius == 0 && solid.semi_axes[0] == 0; ++n)
    sides.push_back({corner(n), corner((n + 1) % 4)});
  return sides;
}

}  // namespace

double SlantingStrip::cell(double cells) const { return kUsualDelay / delay * kUsualCells / cells; }

std::optional<SlantingStrip> slanting_strip(const Solid& solid, const Grid& box, double wavelength) {
  const Vector sizes = solid.upper - solid.lower;
  const auto own = static_cast<int>(std::ranges::min_element(sizes) - sizes.begin());
  const std::optional<int> normal = Direction{solid.axes[own]}.axis();
  if (box.dimension() < 3 || !normal) return {};
  SlantingStrip strip{*normal};
  double area = 0;
  double perimeter = 0;
  double slanting = 0;
  for (const auto& [from, to] : sides_of(solid, own)) {
    area += cross(from, to)[own] / 2;
    perimeter += length(to - from);
    Extent rim;
    for (const Vector& end : {from, to})
      rim.include(solid.centre + end[0] * solid.axes[0] + end[1] * solid.axes[1] + end[2] * solid.axes[2]);
    const Vector span = rim.upper - rim.lower;
    if (span[0] + span[1] + span[2] < (1 + 1e-6) * length(span)) continue;
    slanting += length(span);
    strip.rims.push_back(rim);
  }
  // That of the oblong with its area and its perimeter. The rims of a patch are far apart, and delay it little.
  const double width = perimeter / 4 - std::sqrt(std::max(perimeter * perimeter / 16 - std::abs(area), 0.0));
  if (slanting == 0 || !(sizes[own] < kThickestStrip * width)) return {};
  strip.delay = kDelayOfStrips / width * std::min(1.0, 2 * slanting / wavelength);
  return strip;
}

std::optional<std::string> strip_doubt(const Structure& structure, const Solid& solid) {
  const bool conducts = solid.material == Structure::kPerfectConductor || structure.is_good_conductor(solid.material);
  if (!conducts || structure.central_frequency() == 0) return {};
  const Grid& grid = structure.grid();
  const std::optional<SlantingStrip> strip =
      slanting_strip(solid, grid, 2 * std::numbers::pi / structure.conducts_at());
  if (!strip) return {};
  double cell = 0;
  for (const Extent& rim : strip->rims) {
    for (const int a : {(strip->normal + 1) % 3, (strip->normal + 2) % 3}) {
      const double middle = (rim.lower[a] + rim.upper[a]) / 2;
      if (middle > grid.axes[a].lower() && middle < grid.axes[a].upper())
        cell = std::max(cell, grid.axes[a].spacing(nearest_node(grid.axes[a], middle)));
    }
  }
  if (cell * strip->delay < kDelayToWarnOf) return {};
  return fmt::format(
      "its slanting rims have steps, which may slow the waves along it by {:.0f}%; cells of {:.3g} there give {:.0f}%",
      100 * std::min(cell * strip->delay, 0.2), strip->cell(kUsualCells), 100 * kUsualDelay);
}

}  // namespace undula::maxwell
