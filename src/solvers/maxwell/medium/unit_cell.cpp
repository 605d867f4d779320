#include "src/solvers/maxwell/medium/unit_cell.hpp"

#include <bit>
#include <map>
#include <utility>

#include "src/mesh/boxes.hpp"
#include "src/solvers/maxwell/medium/bulk_materials.hpp"
#include "src/solvers/maxwell/medium/cell_block.hpp"

namespace undula::maxwell {
namespace {

constexpr int kFewestCopies = 4;
/// In cells. Places that differ by less are the same.
constexpr double kSamePlace = 1e-9;
/// The most steps of a lattice that are tried for a whole number of cells.
constexpr int kMostSteps = 8;
/// Shorter periods are taken several at a time, which costs less to keep track of.
constexpr int kShortestPeriod = 8;

/// In cells, by the solids that lie in line with the middle one of the scene; zero if there is none.
int period_along(const Scene& scene, const Axis& axis, int a) {
  const Solid& middle = *scene.solids[scene.solids.size() / 2];
  double step = INFINITY;
  for (const Solid* other : scene.solids) {
    Vector apart = other->centre - middle.centre;
    const double along = std::abs(std::exchange(apart[a], 0)) / axis.spacing();
    if (along > 0.5 && length(apart) < kSamePlace * axis.spacing()) step = std::min(step, along);
  }
  for (int steps = 1; steps <= kMostSteps && axis.is_uniform() && 2 * steps * step < axis.cells(); ++steps) {
    const auto cells = static_cast<int>(std::lround(steps * step));
    if (cells >= kShortestPeriod && std::abs(steps * step - cells) < kSamePlace) return cells;
  }
  return 0;
}

void add_to_signature(std::uint64_t& signature, double value) {
  signature = std::rotl((signature ^ std::bit_cast<std::uint64_t>(value + 0.0)) * 0x9E3779B97F4A7C15ULL, 29) + 1;
}

std::uint64_t signature_of_shape(const Solid& solid) {
  auto signature = std::bit_cast<std::uint64_t>(solid.surface.get());
  for (const Vector& values : {solid.axes[0], solid.axes[1], solid.axes[2], solid.lower, solid.upper, solid.semi_axes,
                               Vector{solid.radius, solid.inner_radius, static_cast<double>(solid.skin)},
                               Vector{solid.taper, solid.taper_origin, 0}}) {
    for (const double value : values) add_to_signature(signature, value);
  }
  add_to_signature(signature, solid.material);
  return signature;
}

}  // namespace

std::optional<UnitCell> UnitCell::find(const Structure& structure, const Grid& run) {
  const Scene& scene = structure.scene();
  if (std::ssize(scene.solids) < kFewestCopies || structure.materials()[scene.background].varies() ||
      !structure.loads().empty())
    return std::nullopt;
  UnitCell found;
  found.whole_ = run.whole();
  found.periods_ = Box::cell({});
  for (int a = 0; a < run.dimension(); ++a) {
    const int period = found.period_[a] = period_along(scene, run.axes[a], a);
    const int end = std::min(run.axes[a].cells(), run.axes[a].end(Place::half)) - Structure::kReach - 1;
    if (period > 0) found.periods_ = found.periods_.with(a, 1, end / period);
  }
  if (found.periods_.size() < kFewestCopies) return std::nullopt;

  const std::vector<std::uint64_t> all = found.signatures(structure);
  std::map<std::uint64_t, int> counts;
  for (const std::uint64_t signature : all) ++counts[signature];
  const auto commonest =
      std::ranges::max_element(all, {}, [&](std::uint64_t each) { return each == 0 ? 0 : counts[each]; });
  if (*commonest == 0 || counts[*commonest] < kFewestCopies) return std::nullopt;
  found.first_ = found.periods_.index(commonest - all.begin());
  for (const std::uint64_t signature : all) found.is_copy_.push_back(signature == *commonest);
  return found;
}

/// For each period, a hash of the solids that bear on it, and of their places in it. Zero if none ends near it.
std::vector<std::uint64_t> UnitCell::signatures(const Structure& structure) const {
  const Grid& grid = structure.grid();
  std::vector<std::uint64_t> all(periods_.size());
  std::vector<bool> has_ends(all.size());
  const auto numbers = View<char>::dense(nullptr, periods_);
  for (const Solid* solid : structure.scene().solids) {
    const std::uint64_t shape = signature_of_shape(*solid);
    const Box cells = cells_round(structure, *solid);
    const Box near = periods_over(cells.grown(Structure::kReach + 1, grid.dimension())) & periods_;
    for_each_index(near, [&](const Index& period) {
      const std::int64_t n = numbers.offset(period);
      const Box seen = cells_of(period).grown(Structure::kReach + 2, grid.dimension());
      add_to_signature(all[n] ^= shape, structure.materials()[solid->material].varies() ? static_cast<double>(n) : 0);
      for (int a = 0; a < grid.dimension(); ++a) {
        if (period_[a] == 0 ||
            (solid->is_upright_box() && cells.lower[a] < seen.lower[a] && cells.upper[a] > seen.upper[a])) {
          add_to_signature(all[n], solid->centre[a]);
          continue;
        }
        const double place =
            (solid->centre[a] - grid.axes[a].lower()) / grid.axes[a].spacing() - period[a] * period_[a];
        add_to_signature(all[n], std::round(place / kSamePlace));
        has_ends[n] = true;
      }
    });
  }
  for (std::size_t n = 0; n < all.size(); ++n) all[n] = has_ends[n] ? all[n] : 0;
  return all;
}

Box UnitCell::periods_over(const Box& cells) const {
  Box periods = Box::cell({});
  for (int a = 0; a < 3; ++a) {
    if (const int period = period_[a]; period > 0)
      periods = periods.with(a, round_down(cells.lower[a], period) / period, round_up(cells.upper[a], period) / period);
  }
  return periods;
}

Box UnitCell::cells_of(const Index& period) const {
  Box cells = whole_;
  for (int a = 0; a < 3; ++a) {
    if (period_[a] > 0) cells = cells.with(a, period[a] * period_[a], (period[a] + 1) * period_[a]);
  }
  return cells;
}

Box UnitCell::cells_for(const Box& box) const {
  Box cells = cells_of(first_);
  for (int a = 0; a < 3; ++a) cells = period_[a] == 0 ? cells.with(a, box.lower[a], box.upper[a]) : cells;
  return cells;
}

std::vector<UnitCell::Piece> UnitCell::cut(const Box& box) const {
  std::vector<Piece> all;
  bool has_copy = false;
  for_each_index(periods_over(box), [&](const Index& period) {
    Piece& piece = all.emplace_back(Piece{cells_of(period) & box});
    if (!periods_.contains(period) || !is_copy_[View<char>::dense(nullptr, periods_).offset(period)]) return;
    has_copy = true;
    piece.shift = Index{};
    for (int a = 0; a < 3; ++a) (*piece.shift)[a] = (period[a] - first_[a]) * period_[a];
  });
  return has_copy ? all : std::vector{Piece{box}};
}

}  // namespace undula::maxwell
