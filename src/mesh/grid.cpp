#include "src/mesh/grid.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <numbers>

namespace undula {

double Grid::scale(int a, double y) const {
  constexpr double kDegree = std::numbers::pi / 180;
  return sphere_radius == 0 ? 1 : sphere_radius * kDegree * (a == 0 ? std::cos(kDegree * y) : 1);
}

double Grid::cell_length(int a, double row) const {
  if (a >= dimension()) return 1;
  return axes[a].spacing() * scale(a, axes.back().lower() + (row + 0.5) * axes.back().spacing());
}

Box Grid::whole(const Location& location) const {
  Box box = Box::line(1);
  for (int a = 0; a < dimension(); ++a) box = box.with(a, axes[a].begin(), axes[a].end(location[a]));
  return box;
}

Box Grid::interior(const Location& location) const {
  Box box = Box::line(1);
  for (int a = 0; a < dimension(); ++a) box = box.with(a, 0, axes[a].box_end(location[a]));
  return box;
}

double Grid::cell_count() const {
  double count = 1;
  for (const Axis& axis : axes) count *= axis.end(Place::half) - axis.begin();
  return count;
}

Box Grid::with_ghosts(const Box& box, int depth, int closed_depth) const {
  Box grown = box.grown(depth, dimension());
  const Box limit = whole().grown(closed_depth, dimension());
  for (int a = 0; a < dimension(); ++a) {
    if (axes[a].ends[0].edge == Edge::closed) grown.lower[a] = std::max(grown.lower[a], limit.lower[a]);
    if (axes[a].ends[1].edge == Edge::closed) grown.upper[a] = std::min(grown.upper[a], limit.upper[a]);
  }
  return grown;
}

bool Grid::contains(const std::vector<double>& point) const {
  for (int a = 0; a < dimension(); ++a) {
    const double slack = 1e-6 * axes[a].spacing();
    if (point[a] < axes[a].lower() - slack || point[a] > axes[a].upper() + slack) return false;
  }
  return true;
}

Index Grid::cell_at(const std::vector<double>& point) const {
  Index at{};
  for (int a = 0; a < dimension(); ++a)
    at[a] = std::clamp(static_cast<int>(axes[a].locate(Place::node, point[a]) + 1e-7), 0, axes[a].cells() - 1);
  return at;
}

std::string Grid::describe(const Index& at, const Location& location) const {
  std::vector<std::string> parts(axes.size());
  for (int a = 0; a < dimension(); ++a) {
    parts[a] = fmt::format("{} = {:.9g}", axes[a].name(), axes[a].coordinate(location[a], at[a]));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::string Grid::describe_box() const {
  std::vector<std::string> parts(axes.size());
  for (int a = 0; a < dimension(); ++a) {
    parts[a] = fmt::format("{} from {} to {}", axes[a].name(), axes[a].lower(), axes[a].upper());
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

}  // namespace undula
