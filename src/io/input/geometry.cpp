#include "src/io/input/geometry.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "src/mesh/timeline.hpp"

namespace undula {

void MeshInput::describe(Section& section, const MeshRules& rules) {
  rules_ = rules;
  if (rules.may_follow_data) {
    section.about("The terrain's raster gives what is left out. `lower` and `upper` alone keep its pixels.");
  }
  const bool is_optional = rules.may_follow_data || rules.count_axes;
  section.optional("lower", lower_, "The corner of the box with the lowest coordinates.").is_required = !is_optional;
  section.optional("upper", upper_, "The opposite corner.").is_required = !is_optional;
  section.optional("cells", cells_, "Intervals along each axis, or one count for all.")
      .at_least(1)
      .at_most(kMostCellsPerAxis);
  section
      .optional("spacing", spacing_, "Cell size along each axis, or one for all. It shrinks until it divides the box.")
      .above(0)
      .instead_of("cells");
  if (rules.may_be_graded) describe_grading(section, rules.axes);
  section.then([this, is_optional] {
    if (is_optional && lower_.empty() && upper_.empty()) return;
    check_corners();
    for (std::size_t a = 0; a < lower_.size(); ++a) require_length(rules_.axes_of(lower_.size())[a], a);
    if (!is_optional || !cells_.empty() || !spacing_.empty()) add_axes();
  });
}

Grid MeshInput::box() const {
  Grid box;
  for (std::size_t a = 0; a < lower_.size(); ++a)
    box.axes.emplace_back(rules_.axes_of(lower_.size())[a], lower_[a], upper_[a], 1);
  return box;
}

void MeshInput::complete(const Grid& data, Document& document) {
  const bool has_box = !lower_.empty();
  const bool keeps_cells = cells_.empty() && spacing_.empty();
  if (has_box) require_coordinates(data, lower_);
  lower_.resize(data.axes.size());
  upper_.resize(data.axes.size());
  for (int a = 0; a < data.dimension(); ++a) {
    const Axis& axis = data.axes[a];
    const double from = has_box ? std::floor(axis.locate(Place::node, lower_[a]) + 1e-6) : 0;
    const double to = has_box ? std::ceil(axis.locate(Place::node, upper_[a]) - 1e-6) : axis.cells();
    if (from < 0 || to > axis.cells() || from >= to) {
      throw InputError(fmt::format("{} from {} to {} is no part of the raster, which has {}", axis.name(), lower_[a],
                                   upper_[a], data.describe_box()));
    }
    lower_[a] = axis.coordinate(Place::node, static_cast<int>(from));
    upper_[a] = axis.coordinate(Place::node, static_cast<int>(to));
    if (keeps_cells) cells_.push_back(static_cast<int>(to - from));
  }
  add_axes();
  record_box(document);
  if (keeps_cells) document.root().find("mesh")->set("cells", Node::of(cells_));
}

void MeshInput::move_box(std::vector<double> lower, std::vector<double> upper, bool may_grow, Document& document) {
  lower_ = std::move(lower);
  upper_ = std::move(upper);
  fit_to_axes(spacing_, "spacing", lower_.size());
  for (std::size_t a = 0; a < spacing_.size(); ++a) {
    if (may_grow) lower_[a] = std::floor(lower_[a] / spacing_[a]) * spacing_[a];
    const double cells = (upper_[a] - lower_[a]) / spacing_[a];
    upper_[a] = lower_[a] + spacing_[a] * std::max(1.0, may_grow ? std::ceil(cells) : std::floor(cells + 1e-6));
  }
  grid_ = {};
  if (!cells_.empty() || !spacing_.empty()) add_axes();
  record_box(document);
}

void MeshInput::record_box(Document& document) const {
  Node& table = *document.root().find("mesh");
  table.set("lower", Node::of(lower_));
  table.set("upper", Node::of(upper_));
}

void MeshInput::describe_grading(Section& section, const std::vector<std::string>& axes) {
  section
      .optional(
          "cells_per_wavelength", cells_per_wavelength_,
          "Grades the mesh so that each material has this many. `cells` or `spacing` may still cap the cell size.")
      .at_least(2)
      .at_most(1e6);
  section
      .optional("wavelength", wavelength_,
                "That in vacuum for `cells_per_wavelength`. By default the shortest of the sources and monitors.")
      .above(0);
  // The solver that grades the mesh reads it.
  Key& refines = section.mention("refine_conductors", "",
                                 "With `cells_per_wavelength`: finer cells at conductors' edges, in gaps between "
                                 "conductors or metals, and across small round metals.");
  Codec<bool>::declare(refines, true);
  refines.read = [this](const Value& value) {
    bool is_on = true;
    Codec<bool>::read(value, is_on);
    if (!cells_per_wavelength_) throw InputError("it has no use without cells_per_wavelength");
  };
  if (section.document() != nullptr && !section.has("cells_per_wavelength")) refines.fallback.reset();
  section.then([this] {
    if (wavelength_ && !cells_per_wavelength_) throw InputError("wavelength has no use without cells_per_wavelength");
  });
  section.optional("growth", growth_, "The ratio of neighbouring cells away from a zone.").above(1).at_most(2);
  section.optional("subdivide", subdivide_, "Cuts every cell into this many along each axis.").at_least(1);
  section.table_list("zone", "A stretch of an axis with finer cells. Its ends fall on nodes.",
                     [this, axes](Section& table) {
                       ZoneInput& input = zones_.emplace_back();
                       table.required("axis", input.axis, "The axis.").one_of(axes);
                       table.required("lower", input.zone.lower, "Where it starts.");
                       table.required("upper", input.zone.upper, "Where it ends.");
                       table.required("spacing", input.zone.spacing, "The largest cell size in it.").above(0);
                       table.then([&input] {
                         if (input.zone.lower > input.zone.upper) throw InputError("lower must not exceed upper");
                       });
                     });
  section.table("nodes", "Every node of an axis, in place of its spacing and zones.", [this, axes](Section& table) {
    for (std::size_t a = 0; a < axes.size(); ++a) table.optional(axes[a], nodes_[a], "Rising from `lower` to `upper`.");
  });
}

void MeshInput::regrade(std::vector<Grading> gradings) {
  gradings_ = std::move(gradings);
  grid_ = {};
  add_axes();
}

bool MeshInput::adopt(const MeshInput& fixed) {
  constexpr double kMostCoarser = 1.5;  // A little over what graded cells grow by, so that a face may move by one.
  if (grid_.dimension() != fixed.grid_.dimension()) return false;
  for (int a = 0; a < grid_.dimension(); ++a) {
    const Axis& own = grid_.axes[a];
    const Axis& given = fixed.grid_.axes[a];
    if (own == given) continue;
    if (own.lower() != given.lower() || own.upper() != given.upper() || gradings_[a].needs_its_nodes) return false;
    for (int n = 0; n < own.cells(); ++n) {
      const auto cell = static_cast<int>(given.locate(Place::node, own.coordinate(Place::half, n)));
      if (given.spacing(cell) > kMostCoarser * own.spacing(n)) return false;
    }
  }
  grid_ = fixed.grid_;
  return true;
}

void MeshInput::check_corners() const {
  const std::size_t count = lower_.size();
  if (upper_.size() == count && count > 0 && count == rules_.short_axes.size()) return;
  if (upper_.size() != count || count > rules_.axes.size() || std::ssize(lower_) < rules_.fewest_axes) {
    std::string range = rules_.fewest_axes < std::ssize(rules_.axes) ? fmt::format("{} to ", rules_.fewest_axes) : "";
    if (!rules_.short_axes.empty())
      range = fmt::format("{} ({}) or ", rules_.short_axes.size(), fmt::join(rules_.short_axes, ", "));
    throw InputError(fmt::format("lower and upper have {} and {} entries; this solver takes {}{} ({})", count,
                                 upper_.size(), range, rules_.axes.size(), fmt::join(rules_.axes, ", ")));
  }
}

void MeshInput::add_axes() {
  const std::size_t count = lower_.size();
  fit_to_axes(cells_, "cells", count);
  fit_to_axes(spacing_, "spacing", count);
  for (std::size_t a = 0; a < rules_.axes.size(); ++a) {
    if (a < count) {
      grid_.axes.push_back(make_axis(rules_.axes_of(count)[a], a));
    } else if (!nodes_[a].empty() || std::ranges::count(zones_, rules_.axes[a], &ZoneInput::axis) > 0) {
      throw InputError(fmt::format("it grades {}, but has no such axis", rules_.axes[a]));
    }
  }
}

void MeshInput::require_length(const std::string& name, std::size_t a) const {
  if (const double length = upper_[a] - lower_[a]; length > 0 && std::isfinite(length)) return;
  throw InputError(fmt::format("upper must exceed lower, but {} runs from {} to {}", name, lower_[a], upper_[a]));
}

Axis MeshInput::make_axis(const std::string& name, std::size_t a) const {
  const double length = upper_[a] - lower_[a];
  require_length(name, a);
  const std::vector<double>& nodes = nodes_[a];
  if (nodes.empty() && cells_.empty() && spacing_.empty() && !cells_per_wavelength_)
    throw InputError("needs cells or spacing");
  const Grading& asked = gradings_[a];
  const double spacing = std::min(asked.spacing, !cells_.empty()    ? length / cells_[a]
                                                 : spacing_.empty() ? length
                                                                    : spacing_[a]);
  double cells = nodes.empty() ? std::max(1.0, parts_needed(length / spacing)) : static_cast<double>(nodes.size());
  if (asked.is_mirrored && cells_per_wavelength_) cells += std::fmod(cells, 2);
  std::vector<Zone> zones = asked.zones;
  for (const ZoneInput& input : zones_) {
    if (input.axis == name) zones.push_back(input.zone);
  }
  double most = cells;
  for (const Zone& zone : zones) most += (std::min(zone.upper - zone.lower, length) + 1e-4 * length) / zone.spacing;
  if (!(most * subdivide_ <= kMostCellsPerAxis)) {
    throw InputError(fmt::format("it makes {:.3g} cells along {}, too many for memory; the limit is {}",
                                 most * subdivide_, name, kMostCellsPerAxis));
  }
  if (!nodes.empty()) return subdivided(name, a, nodes);
  if (zones.empty()) return {name, lower_[a], upper_[a], static_cast<int>(cells) * subdivide_};
  return subdivided(
      name, a, (asked.is_mirrored ? mirrored_nodes : graded_nodes)({lower_[a], upper_[a], spacing}, zones, growth_));
}

Axis MeshInput::subdivided(const std::string& name, std::size_t a, const std::vector<double>& nodes) const {
  const double length = upper_[a] - lower_[a];
  const bool spans = std::abs(nodes.front() - lower_[a]) + std::abs(nodes.back() - upper_[a]) < 1e-9 * length;
  if (!spans || std::ranges::adjacent_find(nodes, std::greater_equal{}) != nodes.end()) {
    throw InputError(fmt::format("the nodes of {} must rise from {} to {}", name, lower_[a], upper_[a]));
  }
  std::vector<double> fine{lower_[a]};
  for (std::size_t n = 1; n < nodes.size(); ++n) {
    for (int part = 1; part <= subdivide_; ++part)
      fine.push_back(std::lerp(nodes[n - 1], nodes[n], static_cast<double>(part) / subdivide_));
  }
  fine.back() = upper_[a];
  return {name, std::move(fine)};
}

void MeshInput::report(Document& document) const {
  for (std::size_t a = 0; a < spacing_.size() && !cells_per_wavelength_; ++a) {
    const Axis& axis = grid_.axes[a];
    if (!axis.is_uniform() || axis.spacing() * subdivide_ > spacing_[a] * (1 - 1e-5)) continue;
    document.warn("mesh.spacing", fmt::format("{} does not divide the box along {}, so the spacing there is {:.6g}",
                                              spacing_[a], axis.name(), axis.spacing()));
  }
}

void require_both_periodic(const Axis& axis, Document& document) {
  if ((axis.ends[0].edge == Edge::periodic) == (axis.ends[1].edge == Edge::periodic)) return;
  document.complain("boundary",
                    fmt::format("only one end of {0} is periodic; set {0} = \"periodic\" for both", axis.name()));
}

void require_coordinates(const Grid& grid, const std::vector<double>& point) {
  if (point.size() == grid.axes.size()) return;
  throw InputError(fmt::format("expected {} coordinates, found [{}]", grid.dimension(), fmt::join(point, ", ")));
}

void require_inside(const Grid& grid, const std::vector<double>& point) {
  require_coordinates(grid, point);
  if (grid.contains(point)) return;
  bool is_in_layer = true;
  for (int a = 0; a < grid.dimension(); ++a) {
    const Axis& axis = grid.axes[a];
    is_in_layer = is_in_layer && point[a] >= axis.coordinate(Place::node, axis.begin()) &&
                  point[a] <= axis.coordinate(Place::node, axis.end(Place::half));
  }
  throw InputError(fmt::format("[{}] is outside the mesh, which has {}{}", fmt::join(point, ", "), grid.describe_box(),
                               is_in_layer ? "; it is inside an absorbing layer (PML)" : ""));
}

void require_box_inside(const Grid& grid, const std::vector<double>& lower, const std::vector<double>& upper) {
  require_inside(grid, lower);
  require_inside(grid, upper);
  if (!std::ranges::equal(lower, upper, std::less_equal{})) throw InputError("lower must not exceed upper");
}

}  // namespace undula
