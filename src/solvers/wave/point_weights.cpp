#include "src/solvers/wave/point_weights.hpp"

#include <numeric>

#include "src/solvers/wave/free_surface.hpp"
#include "src/solvers/wave/given_field.hpp"

namespace undula::wave {
namespace {

constexpr int kTileCells = 16;
constexpr std::size_t kMostTiles = 1024;

/// Up to this ratio among a point's nodes, the density counts as smooth.
constexpr double kSmoothContrast = 1.1;

/// The most that a difference of u is scaled up by. In a much lighter medium u' / ρ can be far larger than at the step,
/// and the sinc's error would grow with it.
constexpr double kMostScaling = 3;

/// Nodes that are lighter than this share of a point's density are as good as a free surface, and are not read.
constexpr double kLightest = 1.0 / 6;
constexpr std::size_t kFewestNodes = 3;

struct SincLine {
  int first = 0;
  double position = 0;  ///< From the first node.
  std::vector<double> sinc;
  std::vector<int> nodes = {};  ///< Those whose density each has: past a wall, its image.
};

/// Of the two nodes in the middle, the one that is more like the point or, if that tells nothing, the nearer.
std::size_t anchor_of(const std::vector<double>& sinc, const double* density, double at_point) {
  if (sinc.size() == 1) return 0;
  const std::size_t below = sinc.size() / 2 - 1;
  const auto unlikeness = [&](std::size_t n) { return std::abs(std::log(density[n] / at_point)) - 1e-6 * sinc[n]; };
  return unlikeness(below) <= unlikeness(below + 1) ? below : below + 1;
}

/// The sinc of v, which is u at the anchor and has the differences of u times ρ(anchor) / ρ.
std::vector<double> weights_without_kink(const std::vector<double>& sinc, const double* density, std::size_t anchor) {
  std::vector<double> weights(sinc.size());
  const double total = weights[anchor] = std::accumulate(sinc.begin(), sinc.end(), 0.0);
  double below = 0;
  for (std::size_t n = 0; n + 1 < sinc.size(); ++n) {
    below += sinc[n];
    const double scaling = std::min(kMostScaling, 2 * density[anchor] / (density[n] + density[n + 1]));
    const double of_difference = scaling * (n < anchor ? -below : total - below);
    weights[n] -= of_difference;
    weights[n + 1] += of_difference;
  }
  return weights;
}

/// Lagrange's polynomial through the nodes from `from` up to `to`. The field is smooth in the mass that lies between
/// them, so a node that the surface cuts counts as nearer.
std::vector<double> one_sided_weights(const SincLine& line, const double* density, double at_point, std::size_t from,
                                      std::size_t to) {
  const std::size_t inside = from == 0                ? to - kFewestNodes
                             : to == line.sinc.size() ? from + kFewestNodes - 1
                                                      : (from + to) / 2;
  const double usual = std::abs(std::log2(at_point / density[inside])) < 1 ? at_point : density[inside];
  std::vector<double> places(to);
  for (std::size_t n = from + 1; n < to; ++n) places[n] = places[n - 1] + (density[n - 1] + density[n]) / (2 * usual);
  const double position = places[inside] + line.position - static_cast<double>(inside);

  std::vector<double> weights(line.sinc.size());
  for (std::size_t n = from; n < to; ++n) {
    weights[n] = 1;
    for (std::size_t other = from; other < to; ++other) {
      if (other != n) weights[n] *= (position - places[other]) / (places[n] - places[other]);
    }
  }
  return weights;
}

std::vector<double> weights_along(const SincLine& line, const double* density, double at_point, std::size_t anchor) {
  const auto is_heavy = [&](std::size_t n) { return density[n] >= kLightest * density[anchor]; };
  std::size_t from = anchor;
  std::size_t to = anchor + 1;
  while (from > 0 && is_heavy(from - 1)) --from;
  while (to < line.sinc.size() && is_heavy(to)) ++to;
  // The nodes of a thin solid in a liquid are too unlike each other for a polynomial to be carried past them.
  const bool is_thin_solid = from > 0 && to < line.sinc.size() &&
                             std::min(density[from - 1], density[to]) > kFreeSurfaceShare * density[anchor];
  return to - from < line.sinc.size() && to - from >= kFewestNodes && !is_thin_solid
             ? one_sided_weights(line, density, at_point, from, to)
             : weights_without_kink(line.sinc, density, anchor);
}

}  // namespace

View<const double> PointWeights::densities_round(const Index& below) {
  Box box = Box::cell({});
  for (int a = 0; a < grid_.dimension(); ++a) {
    const int corner = round_down(below[a], kTileCells);
    box = box.with(a, corner - kSincRadius, corner + kTileCells + kSincRadius);
  }
  if (tiles_.size() > kMostTiles) tiles_.clear();
  std::vector<double>& values = tiles_[box.lower];
  if (values.empty()) {
    values.resize(box.size());
    medium_.density.sample_on_host(grid_, box, View<double>::dense(values.data(), box));
  }
  return View<const double>::dense(values.data(), box);
}

PointWeights::Stencil PointWeights::stencil(const std::vector<double>& point) {
  std::vector<SincLine> lines;
  Box box = Box::cell({});
  Index below{};
  for (int a = 0; a < grid_.dimension(); ++a) {
    const double position = grid_.axes[a].locate(Place::node, point[a]);
    const AxisWeights weights = unfolded_weights(position, true);
    SincLine& line = lines.emplace_back(SincLine{weights.begin()->first, position - weights.begin()->first, {}});
    for (const auto& [index, weight] : weights) {
      line.sinc.push_back(weight);
      line.nodes.push_back(grid_.axes[a].is_periodic() ? index : grid_.axes[a].image(Place::node, index).index);
    }
    box = box.with(a, line.first, weights.rbegin()->first + 1);
    below[a] = line.first + (box.extent(a) - 1) / 2;
  }

  const View<const double> tile = densities_round(below);
  Stencil found;
  found.cells.reserve(box.size());
  found.densities.reserve(box.size());
  double total = 0;
  for (std::int64_t row = 0; row < box.rows(); ++row) {
    for (Index at = box.row_start(row); at[0] < box.upper[0]; ++at[0]) {
      Index image = at;
      double weight = 1;
      for (std::size_t a = 0; a < lines.size(); ++a) {
        image[a] = lines[a].nodes[at[a] - lines[a].first];
        weight *= lines[a].sinc[at[a] - lines[a].first];
      }
      found.cells.push_back({at, weight});
      found.density_at_point += weight * found.densities.emplace_back(tile[image]);
      total += weight;
    }
  }
  found.density_at_point /= total;
  const auto [least, most] = std::ranges::minmax(found.densities);
  if (most <= kSmoothContrast * least && found.cells.size() > 1) return found;

  // Each axis in turn brings its lines down to one value, which has the density of the line's anchor.
  const double given = medium_.density_at(grid_, point);
  std::vector<double> densities = found.densities;
  for (CellWeight& cell : found.cells) cell.weight = 1;
  for (const SincLine& line : lines) {
    const std::size_t cells_each = found.cells.size() / densities.size();
    std::vector<double> reduced;
    for (std::size_t start = 0; start < densities.size(); start += line.sinc.size()) {
      const std::size_t anchor = anchor_of(line.sinc, &densities[start], given);
      const std::vector<double> weights = weights_along(line, &densities[start], given, anchor);
      for (std::size_t n = 0; n < weights.size() * cells_each; ++n)
        found.cells[start * cells_each + n].weight *= weights[n / cells_each];
      reduced.push_back(densities[start + anchor]);
    }
    densities = std::move(reduced);
  }
  // A point in a pocket that no node has must not be given that pocket's strength.
  found.density_at_point = std::fmin(std::fmax(given, densities[0] / kMostScaling), densities[0] * kMostScaling);
  return found;
}

PointWeights::Stencil PointWeights::whole_stencil(const std::vector<double>& point) {
  Index below{};
  for (int a = 0; a < grid_.dimension(); ++a) below[a] = static_cast<int>(grid_.axes[a].locate(Place::node, point[a]));
  const View<const double> tile = densities_round(below);
  const Box near = Box::cell(below).grown(kSincRadius - 1, grid_.dimension());
  double least = INFINITY;
  double most = 0;
  for (std::int64_t row = 0; row < near.rows(); ++row) {
    const auto [lightest, heaviest] = std::ranges::minmax(std::span(&tile[near.row_start(row)], near.extent(0)));
    least = std::min(least, lightest);
    most = std::max(most, heaviest);
  }
  if (!medium_.is_fitted() || least > kLightest * most) return stencil(point);

  Stencil whole;
  for (const DeeperPoint& deeper : points_under_surface(grid_, medium_, point)) {
    const Stencil part = stencil(deeper.position);
    for (const CellWeight& cell : part.cells) whole.cells.push_back({cell.at, cell.weight * deeper.weight});
    whole.densities.insert(whole.densities.end(), part.densities.begin(), part.densities.end());
  }
  if (whole.cells.empty()) return stencil(point);
  whole.density_at_point = medium_.density_at(grid_, point);
  return whole;
}

std::vector<CellWeight> PointWeights::folded(std::vector<CellWeight> cells) const {
  for (int a = 0; a < grid_.dimension(); ++a) {
    const Axis& axis = grid_.axes[a];
    for (CellWeight& cell : cells) {
      if (cell.at[a] > axis.begin() && cell.at[a] < axis.cells()) continue;
      const Image image = axis.image(Place::node, cell.at[a]);
      cell.at[a] = image.index;
      if (changes_sign(image, field_.odd[a])) cell.weight = -cell.weight;
      if (is_held_at_zero(axis, Place::node, field_.odd[a], image.index)) cell.weight = 0;
    }
  }
  std::erase_if(cells, [](const CellWeight& cell) { return cell.weight == 0; });
  return cells;
}

std::vector<CellWeight> PointWeights::receiver(const std::vector<double>& point) {
  return medium_.has_density() ? folded(whole_stencil(point).cells) : interpolation_weights(grid_, field_, point);
}

bool PointWeights::is_at_step(const std::vector<double>& point) {
  const auto [least, most] = std::ranges::minmax(stencil(point).densities);
  return most > kSmoothContrast * least;
}

std::vector<PointWeights::Term> PointWeights::source_terms(const std::vector<double>& point) {
  const Stencil found = stencil(point);
  if (found.cells.size() == 1) return {};
  double total = 0;
  for (const CellWeight& cell : found.cells) total += cell.weight;
  std::vector<Term> terms;
  for (std::size_t n = 0; n < found.cells.size(); ++n) {
    auto [node, weight] = found.cells[n];
    const double relative = weight / found.density_at_point;
    const auto driven = per_volume(grid_, field_, folded({{node, relative * found.densities[n]}}));
    for (int a = 0; a < grid_.dimension(); ++a)
      node[a] = node_of(grid_.axes[a], grid_.axes[a].image(Place::node, node[a]).index);
    terms.push_back({driven, node, found.densities[n], relative / total});
  }
  return terms;
}

std::vector<CellWeight> PointWeights::source(const std::vector<double>& point) {
  if (!medium_.has_density()) return delta_function(grid_, field_, point);
  Stencil found = whole_stencil(point);
  for (std::size_t n = 0; n < found.cells.size(); ++n)
    found.cells[n].weight *= found.densities[n] / found.density_at_point;
  return per_volume(grid_, field_, folded(std::move(found.cells)));
}

}  // namespace undula::wave
