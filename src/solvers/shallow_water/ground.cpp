#include "src/solvers/shallow_water/ground.hpp"

namespace undula::shallow_water {
namespace {

constexpr int kTile = 32;
constexpr std::size_t kMostTiles = 4096;
/// In cells.
constexpr int kLongestReach = 256;
constexpr int kWidestValley = 64;
constexpr int kEdgeSmoothing = 12;
constexpr int kMostStations = 17;
/// In metres: a fall that the noise of a survey cannot make, and a rise that is more than a sill.
constexpr double kClearFall = 0.5;
constexpr double kClearRise = 2;

Index behind(Index at, int face, int cells, int aside) {
  at[face / 2] += face % 2 == 0 ? cells : -cells;
  at[1 - face / 2] += aside;
  return at;
}

}  // namespace

double Ground::slope_toward(const Index& at, int face) {
  if (is_flat_) return 0;
  if (tiles_.size() > kMostTiles) {
    tiles_.clear();
    last_box_ = {};
  }
  const double floor = slope_of_floor(at, face, grid_.dimension() == 2);
  return floor > 0 || grid_.dimension() == 1 ? floor : std::max(floor, slope_of_floor(at, face, false));
}

/// The first moment of the NODATA round the face's middle. Past the mesh's sides it runs on as it meets them.
std::array<double, 2> Ground::facing(const Index& at, int face) {
  const Box mesh = grid_.interior(kCentres);
  if (grid_.dimension() == 1 || !mesh.contains(behind(at, face, -1, 0))) return {1, 0};
  std::array<double, 2> moment{};
  for (int out = 1 - kEdgeSmoothing; out <= kEdgeSmoothing; ++out) {
    for (int aside = -kEdgeSmoothing; aside <= kEdgeSmoothing; ++aside) {
      Index cell = behind(at, face, -out, aside);
      for (int a = 0; a < 2; ++a) cell[a] = std::clamp(cell[a], 0, mesh.upper[a] - 1);
      const double inside = 1 - ((out - 0.5) * (out - 0.5) + aside * aside) / (kEdgeSmoothing * kEdgeSmoothing);
      if (inside > 0 && std::isnan(height(cell)))
        moment = {moment[0] + inside * inside * (out - 0.5), moment[1] + inside * inside * aside};
    }
  }
  moment = {moment[0] / grid_.cell_length(face / 2, at[1]), moment[1] / grid_.cell_length(1 - face / 2, at[1])};
  const double length = std::hypot(moment[0], moment[1]);
  return length > 0 ? std::array{moment[0] / length, moment[1] / length} : std::array{1.0, 0.0};
}

double Ground::slope_of_floor(const Index& at, int face, bool is_wide) {
  Fit fit;
  Fit plainest;
  int reach = 0;
  for (int wanted = 2; wanted <= kLongestReach && fit.fall < kClearFall && fit.fall > -kClearRise; wanted *= 2) {
    const int before = reach;
    while (reach < wanted && !std::isnan(height(behind(at, face, reach + 1, 0)))) ++reach;
    if (reach == before) break;
    fit = fit_floor(at, face, reach, is_wide ? std::min(reach, kWidestValley) : 0);
    if (fit.is_plain && fit.fall > plainest.fall) plainest = fit;
  }
  // A reach that runs over a hill must not hide the hillside.
  return plainest.fall > std::max(fit.fall, 0.0) ? plainest.slope : fit.slope;
}

/// A straight line through the lowest ground of some cross-sections. All are equally wide, so noise lowers all alike.
Ground::Fit Ground::fit_floor(const Index& at, int face, int reach, int half_width) {
  const int count = std::min(reach + 1, kMostStations);
  const auto distance = [&](int station) { return station * reach / (count - 1); };
  std::array<double, kMostStations> floors{};
  floors.fill(INFINITY);
  for (int aside = -half_width; aside <= half_width; ++aside) {
    std::array<double, kMostStations> line{};
    int found = 0;
    while (found < count && !std::isnan(line[found] = height(behind(at, face, distance(found), aside)))) ++found;
    for (int n = 0; n < count && found == count; ++n) floors[n] = std::min(floors[n], line[n]);
  }

  double mean_distance = 0;
  double mean_height = 0;
  for (int n = 0; n < count; ++n) {
    mean_distance += static_cast<double>(distance(n)) / count;
    mean_height += (floors[n] - floors[0]) / count;
  }
  double xx = 0;
  double xz = 0;
  double zz = 0;
  for (int n = 0; n < count; ++n) {
    const double x = distance(n) - mean_distance;
    const double z = floors[n] - floors[0] - mean_height;
    xx += x * x;
    xz += x * z;
    zz += z * z;
  }
  const double fall = xz / xx * reach;
  const auto exceeds = [&](double standard_errors) {
    return xz * xz * (count - 2) >= standard_errors * standard_errors * (xx * zz - xz * xz) && std::abs(fall) > 1e-9;
  };
  const double slope = xz / xx / grid_.cell_length(face / 2, at[1]);
  return {fall, exceeds(5) || std::abs(fall) >= kClearFall ? slope : 0, count > 8 && exceeds(10)};
}

double Ground::height(const Index& at) {
  if (last_box_.contains(at)) return last_[at];
  const Box mesh = grid_.interior(kCentres);
  if (!mesh.contains(at)) return NAN;
  const std::array corner{at[0] / kTile * kTile, at[1] / kTile * kTile};
  const Box box = Box::plane(corner[0], corner[1], corner[0] + kTile, corner[1] + kTile) & mesh;
  std::vector<double>& tile = tiles_[corner];
  if (tile.empty()) {
    tile.resize(box.size());
    bed_.sample_on_host(grid_, box, View<double>::dense(tile.data(), box));
  }
  last_box_ = box;
  last_ = View<const double>::dense(tile.data(), box);
  return last_[at];
}

}  // namespace undula::shallow_water
