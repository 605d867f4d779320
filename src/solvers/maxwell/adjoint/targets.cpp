#include "src/solvers/maxwell/adjoint/targets.hpp"

#include <numeric>

#include "src/device/threads.hpp"
#include "src/mesh/boxes.hpp"
#include "src/solvers/maxwell/adjoint/displacement.hpp"
#include "src/solvers/maxwell/adjoint/motion.hpp"
#include "src/solvers/maxwell/medium/bulk_materials.hpp"

namespace undula::maxwell {
namespace {

constexpr std::int64_t kCellsPerBlock = 1 << 14;
/// By which an array is scaled, to tell how η follows it.
constexpr double kNudge = 1e-7;
/// Of η. Less is rounding.
constexpr double kLeastChange = 1e-13;

/// The cells that may have any of some materials or objects.
Box cells_with(const Structure& structure, const std::function<bool(int material, int object)>& counts) {
  const Grid& grid = structure.grid();
  Box cells = counts(structure.scene().background, -1) ? grid.whole() : Box{};
  for (const Solid* solid : structure.scene().solids) {
    if (counts(solid->material, solid->object))
      cells = bounding(cells, cells_round(structure, *solid).grown(2, grid.dimension()));
  }
  return cells & grid.whole();
}

/// Those of `upper` less those of `lower`.
std::vector<Response::OffDiagonal> off_diagonal_change(const Response& lower, const Response& upper) {
  std::map<std::tuple<int, Index, int, Index>, double> terms;
  for (const Response* response : {&lower, &upper}) {
    for (const auto& [component, at, column_component, column, value] : response->off_diagonal())
      terms[{component, at, column_component, column}] += response == &lower ? -value : value;
  }
  std::vector<Response::OffDiagonal> changed;
  for (const auto& [place, value] : terms) {
    const auto& [component, at, column_component, column] = place;
    if (std::abs(value) > kLeastChange) changed.push_back({component, at, column_component, column, value});
  }
  return changed;
}

}  // namespace

Targets::Targets(const Structure& structure, const std::vector<Unknown>& unknowns, const std::vector<double>& omegas,
                 double step)
    : structure_(structure), unknowns_(unknowns), band_{omegas.front(), omegas.back()}, step_(step) {
  for (const Unknown& unknown : unknowns_) {
    unknown.is_array() ? add_array(unknown) : add_numbers(unknown);
  }
  if (!is_coupled_) return;
  const Grid& grid = structure.grid();
  region_ = region_.grown(Displacement::kMargin, grid.dimension());
  for (int a = 0; a < grid.dimension(); ++a) {
    const int cells = grid.axes[a].cells();
    if (grid.axes[a].is_periodic() && (region_.lower[a] < 0 || region_.upper[a] > cells))
      region_ = region_.with(a, 0, cells);
  }
  region_ = region_ & grid.whole();
}

void Targets::add_array(const Unknown& unknown) {
  Change change{&unknown, {&structure_, &structure_}};
  for (int m = 0; m < std::ssize(structure_.materials()); ++m) {
    const Material& material = structure_.materials()[m];
    for (int c = 0; c < std::ssize(material.permittivity) && material.varies(); ++c) {
      if (!material.conductivity.empty() && material.conductivity[c].path() == unknown.path)
        change.nudge = {.material = m, .conductivity = kNudge * band_[0] / structure_.units().conductivity_scale};
      if (material.permittivity[c].path() != unknown.path) continue;
      change.nudge.material = m;
      change.nudge.factors[c] = 1 + kNudge;
    }
  }
  if (change.nudge.material < 0)
    unknown.refuse("it is no number, and no permittivity or conductivity that varies in space");
  const Box candidates =
      cells_with(structure_, [&](int material, int /*object*/) { return material == change.nudge.material; });
  add(change, measure(change, candidates));
}

/// The steps of a metal's surface make its local slope wrong, though it is right over a cell.
void Targets::add_numbers(const Unknown& unknown) {
  unknown.refuse_moved_jumps("make the region an object, whose surface is smoothed");
  std::vector<double> reaches;
  bool is_rough = false;
  for (std::size_t n = 0; n < unknown.numbers.size(); ++n) {
    const double reach = 1e-5 * std::max(std::abs(unknown.numbers[n]), structure_.grid().axes[0].spacing_range()[0]);
    const Bracket bracket = unknown.bracket(n, {-reach, reach});
    const Motion motion = motion_of(unknown, structure_, bracket, band_[0]);
    reaches.push_back(motion.cells > 0 ? bracket.width / motion.cells / 2 : 0);
    is_rough = is_rough || motion.meets_metal;
  }
  const std::size_t before = changes_.size();
  for (std::size_t n = 0; n < reaches.size() && !is_rough; ++n) {
    is_rough = !add_number(unknown, n);
    if (is_rough && reaches[n] == 0) unknown.refuse();
  }
  if (!is_rough) return;
  changes_.resize(before);
  left_to_runs_[unknown.key] = reaches;
}

bool Targets::add_number(const Unknown& unknown, std::size_t number) {
  Change change{&unknown};
  const auto extent_of = [&](const Bracket& bracket) {
    Box candidates{};
    for (const int end : {0, 1}) {
      change.ends[end] = &structure_at(bracket, end);
      candidates = bounding(candidates, cells_with(*change.ends[end], [&](int material, int object) {
                              return bracket.changes(change.ends[end]->materials()[material].path) ||
                                     bracket.changes("object." + std::to_string(object + 1));
                            }));
    }
    return measure(change, candidates);
  };
  double finest = INFINITY;
  for (const Axis& axis : structure_.grid().axes) finest = std::min(finest, axis.spacing_range()[0]);
  const std::optional<Bracket> bracket = unknown.fit_bracket(
      number, [&](const Bracket& each) { return extent_of(each).size; }, 1e-4, finest / 100, true);
  if (!bracket) return false;
  const Extent extent = extent_of(change.bracket = *bracket);
  add(std::move(change), extent);
  return true;
}

void Targets::add(Change change, const Extent& extent) {
  if (extent.is_magnetic) change.unknown->refuse("it changes a permeability, or the skin of a conductor");
  const Grid& grid = structure_.grid();
  for (int a = 0; a < grid.dimension() && !extent.cells.empty(); ++a) {
    if ((extent.cells.lower[a] < 0 && grid.axes[a].ends[0].layer > 0) ||
        (extent.cells.upper[a] > grid.axes[a].cells() + 1 && grid.axes[a].ends[1].layer > 0))
      change.unknown->refuse("it changes the medium in an absorbing layer; end what it changes within the mesh");
  }
  change.cells = extent.cells;
  region_ = bounding(region_, extent.cells);
  is_coupled_ = is_coupled_ || extent.is_coupled;
  changes_.push_back(std::move(change));
}

Targets::Extent Targets::measure(const Change& change, const Box& candidates) const {
  const std::vector<Box> parts = candidates.empty() ? std::vector<Box>() : blocks(candidates, kCellsPerBlock);
  std::vector<Extent> each(parts.size());
  in_parallel(parts.size(), [&](std::size_t part) {
    const Box& box = parts[part];
    const Response lower(*change.ends[0], box, step_);
    const Response upper(*change.ends[1], box, step_, change.nudge);
    Extent& found = each[part];
    found.is_coupled = !lower.off_diagonal().empty() || !upper.off_diagonal().empty();
    for (int n = 0; n < (band_[0] < band_[1] ? 4 : 2); ++n) {
      const std::vector<Phasor> from = lower.diagonal(n % 2, band_[n / 2]);
      const std::vector<Phasor> to = upper.diagonal(n % 2, band_[n / 2]);
      for (std::int64_t value = 0; value < std::ssize(from); ++value) {
        if (from[value] == to[value]) continue;
        const double size =
            std::sqrt(std::norm(to[value] - from[value]) / std::max(std::norm(to[value]), std::norm(from[value])));
        if (size < kLeastChange) continue;
        found.size = std::max(found.size, size);
        found.cells = bounding(found.cells, Box::cell(box.index(value % box.size())));
        found.is_magnetic = found.is_magnetic || n % 2 == kH;
      }
    }
    for (const Response::OffDiagonal& term : off_diagonal_change(lower, upper)) {
      found.size = std::max(found.size, std::abs(term.value));
      found.cells = bounding(found.cells, Box::cell(term.at));
    }
  });
  Extent all;
  for (const Extent& part : each)
    all = {std::max(all.size, part.size), bounding(all.cells, part.cells), all.is_coupled || part.is_coupled,
           all.is_magnetic || part.is_magnetic};
  return all;
}

bool Targets::touches(const Change& change, const Box& cells, const std::function<bool(const Box&)>& follows) const {
  if (cells.empty() || !follows(cells) || measure(change, cells).cells.empty()) return false;
  return cells.size() == 1 ||
         std::ranges::any_of(halves(cells), [&](const Box& half) { return touches(change, half, follows); });
}

void Targets::require_clear_of(const std::function<bool(const Box&)>& follows, const std::string& what) const {
  for (const Change& change : changes_) {
    if (touches(change, change.cells, follows))
      change.unknown->refuse("it changes the medium where " + what + " lies; move that away from it");
  }
}

std::vector<double> Targets::contributions(const Change& change, const std::vector<double>& omegas,
                                           const Spectra& forward, const Spectra& adjoint) const {
  const Grid& grid = structure_.grid();
  std::vector<double> all(3 * change.cells.size());
  const auto sums = View<double>::dense(all.data(), change.cells);
  const std::vector<Box> parts = all.empty() ? std::vector<Box>() : blocks(change.cells, kCellsPerBlock);
  in_parallel(parts.size(), [&](std::size_t part) {
    const Box& box = parts[part];
    Box wider = box.grown(is_coupled_ ? Displacement::kMargin : 0, grid.dimension());
    for (int a = 0; a < grid.dimension(); ++a) {
      if (!grid.axes[a].is_periodic()) wider = wider & wider.with(a, region_.lower[a], region_.upper[a]);
    }
    const Response own(structure_, wider, step_);
    const Response lower = change.ends[0] == &structure_ && wider == box ? own : Response(*change.ends[0], box, step_);
    const Response upper(*change.ends[1], box, step_, change.nudge);
    const std::vector<Response::OffDiagonal> couplings = off_diagonal_change(lower, upper);
    for (std::size_t n = 0; n < omegas.size(); ++n) {
      const std::vector<Phasor> diagonal = own.diagonal(kE, omegas[n]);
      const Displacement first(structure_, wider, own, diagonal, forward, n, 1);
      const Displacement second(structure_, wider, own, diagonal, adjoint, n, -1);
      const std::vector<Phasor> from = lower.diagonal(kE, omegas[n]);
      const std::vector<Phasor> to = upper.diagonal(kE, omegas[n]);
      const double rate = differenced(omegas[n], step_);
      std::size_t value = 0;
      for (int c = 0; c < 3; ++c) {
        for_each_index(box, [&](const Index& at) {
          sums.component(c)[at] += rate * (second(c, at) * (to[value] - from[value]) * first(c, at)).imag();
          ++value;
        });
      }
      for (const auto& [c, at, b, column, term] : couplings) {
        if (wider.contains(column)) sums.component(c)[at] += rate * term * (second(c, at) * first(b, column)).imag();
      }
    }
    for (int c = 0; c < 3; ++c)
      for_each_index(box, [&](const Index& at) { sums.component(c)[at] *= volume_of(grid, c, at); });
  });
  return all;
}

/// Each edge's share goes to the array's value at that edge.
Derivative Targets::by_array(const Change& change, const std::vector<double>& contributions) const {
  const Grid& grid = structure_.grid();
  const Box cells = change.cells.empty() ? Box::cell({}) : change.cells;
  Derivative derivative;
  for (int c = 0; c < 3; ++c) {
    const Material& material = structure_.materials()[change.nudge.material];
    const double added = change.nudge.conductivity;
    const Quantity& quantity = (added > 0 ? material.conductivity : material.permittivity)[c];
    if (change.nudge.factors[c] == 1 && added == 0) continue;
    std::vector<double> values(cells.size());
    const std::vector<Box> parts = blocks(cells, kCellsPerBlock);
    in_parallel(parts.size(), [&](std::size_t n) {
      quantity.sample_on_host(grid, parts[n], View<double>::dense(values.data(), cells));
    });
    for (std::size_t n = 0; n < values.size(); ++n)
      values[n] =
          contributions.empty() ? 0 : contributions[c * values.size() + n] / (added > 0 ? added : kNudge * values[n]);
    const auto position = [&](int a, int index) { return coordinate_in_box(grid.axes[a], place_of(c, a), index); };
    derivative.add(quantity.spread(grid, position, cells, std::move(values)));
  }
  return derivative;
}

Derivatives Targets::derivatives(const std::vector<double>& omegas, const Spectra& forward,
                                 const Spectra& adjoint) const {
  Derivatives all;
  for (const Change& change : changes_) {
    const std::vector<double> each = contributions(change, omegas, forward, adjoint);
    Derivative& derivative = all[change.unknown->key];
    if (change.unknown->is_array()) {
      derivative = by_array(change, each);
    } else {
      derivative.dimensions = change.unknown->dimensions;
      derivative.values.push_back(std::accumulate(each.begin(), each.end(), 0.0) / change.bracket.width);
    }
  }
  return all;
}

}  // namespace undula::maxwell
