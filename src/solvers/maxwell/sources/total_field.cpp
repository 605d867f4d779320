#include "src/solvers/maxwell/sources/total_field.hpp"

#include <fmt/format.h>

#include "src/io/input/geometry.hpp"
#include "src/mesh/boxes.hpp"
#include "src/solvers/maxwell/medium/stack.hpp"

namespace undula::maxwell {
namespace {

/// The tail of a pulse may reach a material's resonances, where it has no index to speak of.
double within_range(const Material& material, double omega) {
  return std::clamp(omega, material.valid[0], material.valid[1]);
}

/// In a lossy one, the incident power would depend on where it is taken.
bool is_clear(const Material& material, double omega) {
  const Phasor epsilon = material.permittivity_at(within_range(material, omega));
  return material.is_uniform_and_isotropic() && epsilon.imag() < 1e-3 * epsilon.real();
}

}  // namespace

void PlaneOrBox::resolve(const Grid& grid, int axis) {
  if (axis >= grid.dimension()) throw InputError(fmt::format("the mesh has no {} axis", kAxes[axis]));
  if (position ? !lower.empty() || !upper.empty() : lower.empty() || upper.empty()) {
    throw InputError("needs either position, or lower and upper");
  }
  for (int a = 0; a < grid.dimension() && position; ++a) {
    lower.push_back(a == axis ? *position : grid.axes[a].lower());
    upper.push_back(a == axis ? *position : grid.axes[a].upper());
  }
  require_box_inside(grid, lower, upper);
  if (!position && lower[axis] == upper[axis]) position = lower[axis];
}

TotalField::TotalField(const Structure& structure, const std::vector<double>& lower, const std::vector<double>& upper,
                       int axis, int sign, bool takes_layers)
    : structure_(&structure), axis_(axis), sign_(sign), corners_{lower, upper} {
  for (int a = 0; a < structure.grid().dimension(); ++a) {
    const Axis& along = structure.grid().axes[a];
    const bool is_plane = a == axis && lower[a] == upper[a];
    const int from = nearest_node(along, lower[a]);
    const int to = nearest_node(along, upper[a]);
    if (from > 0 && !(is_plane && sign < 0)) first_[a] = from;
    if (to < along.cells() && !(is_plane && sign > 0)) last_[a] = to;
    if (along.is_periodic() && (first_[a] == -kOpen) != (last_[a] == kOpen)) {
      throw InputError(
          fmt::format("along the periodic axis {}, it must span the mesh or keep clear of both ends", along.name()));
    }
  }
  const Axis& along = structure.grid().axes[axis];
  if (entry_node() <= 0 || entry_node() >= along.cells())
    throw InputError("the wave must enter at least one cell inside the mesh");
  is_layered_ = takes_layers && has_sides() && !along.is_periodic() && structure.parts() == 1 &&
                !Stack::of(structure, axis).beyond(along.coordinate(Place::node, entry_node()), sign).is_uniform();
  find_medium();
}

Scene TotalField::background() const {
  if (is_layered_) return layers_across(*structure_, axis_);
  const auto& all = structure_->materials();
  const auto found = std::ranges::find_if(all, [&](const Material& each) { return &each == medium_; });
  return {static_cast<int>(found - all.begin()), {}};
}

bool TotalField::has_sides() const { return !is_open(axis_across(0)) || !is_open(axis_across(1)); }

void TotalField::find_medium() {
  const Box nodes = structure_->grid().interior() & Box{first_, Box::cell(last_).upper};
  for (int a = 0; a < structure_->grid().dimension(); ++a) {
    for (const int face : {first_[a], last_[a]}) {
      if (std::abs(face) == kOpen) continue;
      const Material* found = structure_->sole_material(nodes.with(a, face - 1, face + 2));
      const std::string where =
          fmt::format("{} = {:.6g}", kAxes[a], structure_->grid().axes[a].coordinate(Place::node, face));
      const bool may_have_layers = is_layered_ && (a != axis_ || face != entry_node());
      if (may_have_layers && !is_crossed(*structure_, axis_, nodes.with(a, face - 1, face + 2))) continue;
      if (may_have_layers || found == nullptr || (medium_ != nullptr && found != medium_)) {
        throw InputError(fmt::format(
            "an object crosses the wave's box at {}, or comes within a cell and a half of it; move one of them{}",
            where, is_layered_ ? ". A layer is a box that spans the mesh, beyond where the wave enters" : ""));
      }
      if (!is_clear(*found, structure_->central_frequency())) {
        throw InputError(fmt::format("at {} the wave is in {}, but needs a uniform, lossless and isotropic material",
                                     where, found->name));
      }
      medium_ = found;
    }
  }
}

std::array<int, 2> TotalField::node_range() const {
  const Axis& along = structure_->grid().axes[axis_];
  const auto end = [&](int node, int open_end) {
    return std::abs(node) < kOpen ? node : has_sides() ? open_end : entry_node();
  };
  return {end(first_[axis_], along.begin()) - 1, end(last_[axis_], along.end(Place::node)) + 1};
}

bool TotalField::is_straddled(const std::vector<double>& lower, const std::vector<double>& upper) const {
  const Box region{first_, Box::cell(last_).upper};
  const bool is_flat = !std::ranges::equal(lower, upper, std::not_equal_to{});
  Box nodes = region;
  Box read = region;  // With the H to either side of each face.
  Box enclosed = region;
  for (int a = 0; a < structure_->grid().dimension(); ++a) {
    const Axis& axis = structure_->grid().axes[a];
    const int from = nearest_node(axis, lower[a]);
    const int to = nearest_node(axis, upper[a]);
    const int reach = !is_flat || lower[a] == upper[a] ? 1 : 0;
    nodes = nodes.with(a, from, to + 1);
    read = read.with(a, from - reach, to + 1 + reach);
    enclosed = enclosed.with(a, from > 0 ? from + 1 : -kOpen, to < axis.cells() ? to : kOpen + 1);
  }
  const Box common = nodes & region;
  const bool is_apart = common.extent(0) == 0 || common.extent(1) == 0 || common.extent(2) == 0;
  return !is_apart && (read & region) != read && (enclosed & region) != region;
}

double TotalField::kept_to_its_side(int a, double place) const {
  const Axis& axis = grid().axes[a];
  const int node = nearest_node(axis, place);
  if (node != first_[a] && node != last_[a]) return place;
  const double beyond = place - corners_[node == first_[a] ? 0 : 1][a];
  if (std::abs(beyond) < 1e-9 * axis.spacing(node)) return place;
  return axis.coordinate(Place::node, node + (beyond > 0 ? 1 : -1));
}

double TotalField::index(double omega) const {
  constexpr double kLeast = 1e-3;
  return std::max(kLeast, medium_->real_index(permittivity(), within_range(*medium_, omega)));
}

std::array<double, 2> TotalField::span(int a) const {
  const Axis& along = grid().axes[a];
  return {along.coordinate(Place::node, std::max(first_[a], 0)),
          along.coordinate(Place::node, std::min(last_[a], along.cells()))};
}

double TotalField::area() const {
  double area = 1;
  for (int a = 0; a < structure_->grid().dimension(); ++a) {
    if (a != axis_) area *= span(a)[1] - span(a)[0];
  }
  return area;
}

bool TotalField::contains(int component, const Index& at) const {
  for (int a = 0; a < 3; ++a) {
    if (at[a] < first_[a] || at[a] + (place_of(component, a) == Place::half ? 1 : 0) > last_[a]) return false;
  }
  return true;
}

void TotalField::correct(int component, const Index& at, const CorrectionUser& use) const {
  const bool is_electric = component < 3;
  const bool is_inside = contains(component, at);
  for (int term = 0; term < 2; ++term) {
    const int a = (component + 1 + term) % 3;
    const int other = (component + 2 - term) % 3 + (is_electric ? 3 : 0);
    if (a >= structure_->grid().dimension()) continue;
    for (int above = 0; above < 2; ++above) {
      Index neighbour = at;
      neighbour[a] += above - (is_electric ? 1 : 0);
      if (contains(other, neighbour) == is_inside) continue;
      const int flips = term + (1 - above) + (is_electric ? 0 : 1) + (is_inside ? 0 : 1);
      const double width = cell_width(structure_->grid().axes[a], place_of(component, a), at[a]);
      use({component, at, (flips % 2 == 0 ? 1 : -1) / width}, other, neighbour);
    }
  }
}

/// The cells of a row that are clear of its ends all have the same corrections.
void TotalField::correct_row(int component, Index at, int end, const CorrectionUser& use) const {
  constexpr int kEnd = 3;
  for (const int clear = std::min(at[0] + kEnd, end); at[0] < clear; ++at[0]) correct(component, at, use);
  if (at[0] < end - kEnd) {
    std::vector<std::tuple<Current, int, Index>> found;
    correct(component, at, [&](const auto&... correction) { found.emplace_back(correction...); });
    for (; at[0] < end - kEnd && !found.empty(); ++at[0]) {
      for (auto& [current, incident_component, incident_at] : found) {
        current.at[0] = incident_at[0] = at[0];
        use(current, incident_component, incident_at);
      }
    }
    at[0] = end - kEnd;
  }
  for (; at[0] < end; ++at[0]) correct(component, at, use);
}

void TotalField::for_corrections(const Box& owned, const CorrectionUser& use) const {
  const Box region{first_, Box::cell(last_).upper};
  for (int component = 0; component < kComponents; ++component) {
    const Box cells = owned & structure_->grid().whole(location_of(component, structure_->grid()));
    for (const Box& shell : difference(cells & region.grown(1, 3), region.grown(-1, 3))) {
      for (std::int64_t row = 0; row < shell.rows(); ++row)
        correct_row(component, shell.row_start(row), shell.upper[0], use);
    }
  }
}

}  // namespace undula::maxwell
