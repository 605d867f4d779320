#include "src/io/input/geometry.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "src/mesh/timeline.hpp"

namespace undula {
namespace {

constexpr int kMostCellsPerAxis = 100'000'000;

}  // namespace

void MeshInput::describe(Section& section, const std::vector<std::string>& axes) {
  section.required("lower", lower_, "The corner of the box with the lowest coordinates.");
  section.required("upper", upper_, "The opposite corner.");
  section.optional("cells", cells_, "Intervals along each axis, or one count for all.")
      .at_least(1)
      .at_most(kMostCellsPerAxis);
  section
      .optional("spacing", spacing_, "Cell size along each axis, or one for all. It shrinks until it divides the box.")
      .above(0)
      .instead_of("cells");
  section.then([this, axes] {
    if (lower_.size() != axes.size() || upper_.size() != axes.size()) {
      throw InputError(fmt::format("lower and upper have {} and {} entries; this solver takes {} ({})", lower_.size(),
                                   upper_.size(), axes.size(), fmt::join(axes, ", ")));
    }
    if (cells_.empty() && spacing_.empty()) throw InputError("needs cells or spacing");
    fit_to_axes(cells_, "cells", axes.size());
    fit_to_axes(spacing_, "spacing", axes.size());
    for (std::size_t a = 0; a < axes.size(); ++a) add_axis(axes[a], a);
  });
}

void MeshInput::add_axis(const std::string& name, std::size_t a) {
  const double length = upper_[a] - lower_[a];
  if (!(length > 0) || !std::isfinite(length)) {
    throw InputError(fmt::format("upper must exceed lower, but {} runs from {} to {}", name, lower_[a], upper_[a]));
  }
  const double cells = cells_.empty() ? std::max(1.0, parts_needed(length / spacing_[a])) : cells_[a];
  if (!(cells <= kMostCellsPerAxis)) {
    throw InputError(fmt::format("a spacing of {} makes {:.3g} cells along {}, too many for memory; the limit is {}",
                                 spacing_[a], cells, name, kMostCellsPerAxis));
  }
  grid_.axes.emplace_back(name, lower_[a], upper_[a], static_cast<int>(cells));
}

void MeshInput::report(Document& document) const {
  for (std::size_t a = 0; a < spacing_.size(); ++a) {
    const Axis& axis = grid_.axes[a];
    if (axis.spacing() > spacing_[a] * (1 - 1e-9)) continue;
    document.warn("mesh.spacing", fmt::format("{} does not divide the box along {}, so the spacing there is {:.6g}",
                                              spacing_[a], axis.name(), axis.spacing()));
  }
}

void require_coordinates(const Grid& grid, const std::vector<double>& point) {
  if (point.size() == grid.axes.size()) return;
  throw InputError(fmt::format("expected {} coordinates, found [{}]", grid.dimension(), fmt::join(point, ", ")));
}

void require_inside(const Grid& grid, const std::vector<double>& point) {
  require_coordinates(grid, point);
  if (grid.contains(point)) return;
  throw InputError(fmt::format("[{}] is outside the mesh, which has {}", fmt::join(point, ", "), grid.describe_box()));
}

}  // namespace undula
