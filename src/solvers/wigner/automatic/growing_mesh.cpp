#include "src/solvers/wigner/automatic/growing_mesh.hpp"

#include <fmt/format.h>

#include <bit>

#include "src/mesh/timeline.hpp"

namespace undula::wigner {
namespace {

constexpr double kMargin = 0.1;  ///< Over the length. The tails are the outer sixteenths.
/// Of the cells that a padded mesh gains, this share widens it, and the rest make them finer.
constexpr double kPadding = 0.77;

}  // namespace

std::vector<double> density_along(Reading& reading, int axis, int dimension) {
  Location location{};
  for (int a = 0; a < dimension; ++a) location[a] = a == axis ? Place::node : Place::absent;
  std::vector<double> density = reading.marginal(location);
  for (double& value : density) value = std::abs(value);
  return density;
}

GrowingMesh::GrowingMesh(const std::vector<AxisGuess>& guess, bool has_free_box, bool reflects)
    : has_free_box_(has_free_box), reflects_(reflects) {
  const double fewest = guess.size() == 2 ? 32 : 24;
  for (const auto& [box, cells, well] : guess) {
    axes_.push_back({box, box.length() / std::max(cells, fewest), well});
    axes_.back().box.hold(well);
    round_box(static_cast<int>(axes_.size()) - 1);
  }
}

/// Counts that transform quickly. With four axes they must lie closer together.
int GrowingMesh::cells(int axis) const {
  const auto least =
      static_cast<unsigned>(std::clamp(parts_needed(axes_[axis].box.length() / axes_[axis].spacing), 16.0, 1e9));
  const unsigned unit = std::max(8U, std::bit_ceil(least) / (axes_.size() == 2 ? 8 : 16));
  return static_cast<int>(ceil_div(least, unit) * unit);
}

double GrowingMesh::cell_count() const {
  double count = 1;
  for (int a = 0; a < std::ssize(axes_); ++a) count *= cells(a);
  return count;
}

std::vector<Assignment> GrowingMesh::keys(bool is_padded) const {
  std::vector<double> lower;
  std::vector<double> upper;
  std::vector<int> counts;
  for (int a = 0; a < std::ssize(axes_); ++a) {
    const int more = is_padded ? ceil_div(cells(a), 16) : 0;
    lower.push_back(axes_[a].box.lower - kPadding * more * spacing(a));
    upper.push_back(axes_[a].box.upper + kPadding * more * spacing(a));
    counts.push_back(cells(a) + 2 * more);
  }
  if (!has_free_box_) return {{"mesh.cells", Node::of(counts)}};
  return {{"mesh.lower", Node::of(lower)}, {"mesh.upper", Node::of(upper)}, {"mesh.cells", Node::of(counts)}};
}

void GrowingMesh::widen(int axis, double factor, std::span<const double> density) {
  std::array<double, 2> ends{1, 1};
  if (!density.empty()) {
    // A little way in, since what leaves by one end comes back by the other.
    const int inside = 2 * tail_width(static_cast<int>(density.size()));
    ends = {density[inside], density[density.size() - inside]};
  }
  Range& box = axes_[axis].box;
  const double more = (factor - 1) * box.length() / 2;
  if (ends[0] >= 0.01 * ends[1]) box.lower -= more;
  if (ends[1] >= 0.01 * ends[0]) box.upper += more;
  const double margin = kMargin * box.length();  // The tails have grown too.
  const Range& filled = axes_[axis].filled;
  if (filled.length() > 0) box.hold({filled.lower - margin, filled.upper + margin});
  round_box(axis);
}

Range GrowingMesh::where(int axis, std::span<const double> density, double share) const {
  const double floor = share * std::ranges::max(density);
  Range range;
  for (int n = 0; n < std::ssize(density); ++n) {
    if (density[n] >= floor) range.hold(axes_[axis].box.lower + n * spacing(axis));
  }
  return range;
}

void GrowingMesh::note_extent(int axis, std::span<const double> density, double share) {
  const Range range = where(axis, density, share);
  axes_[axis].filled.hold({range.lower - spacing(axis), range.upper + spacing(axis)});
}

void GrowingMesh::tighten() {
  for (int a = 0; a < std::ssize(axes_) && has_free_box_; ++a) {
    Growing& axis = axes_[a];
    const double margin = kMargin * axis.filled.length();
    axis.box = {std::max(axis.box.lower, axis.filled.lower - margin),
                std::min(axis.box.upper, axis.filled.upper + margin)};
    round_box(a);
  }
}

/// Outward, to three digits of its length or so.
void GrowingMesh::round_box(int axis) {
  if (!has_free_box_) return;
  Range& box = axes_[axis].box;
  if (reflects_ && axis >= std::ssize(axes_) / 2) box.hold({-box.upper, -box.lower});
  const int power = static_cast<int>(std::floor(std::log10(box.length() / 30)));
  const double unit = std::pow(10, power);
  const auto decimal = [power](double digits) { return std::stod(fmt::format("{:.0f}e{}", digits, power)); };
  box = {decimal(std::floor(box.lower / unit + 1e-6)), decimal(std::ceil(box.upper / unit - 1e-6))};
}

}  // namespace undula::wigner
