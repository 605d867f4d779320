#include "src/solvers/maxwell/sources/mesh_wave.hpp"

namespace undula::maxwell {
namespace {

constexpr double kLeastSquare = 1e-6;
constexpr double kLargest = 1e100;

Box column_of(const TotalField& region) {
  const Axis& axis = region.grid().axes[region.axis()];
  Index at{};
  for (int a = 0; a < region.grid().dimension(); ++a) at[a] = std::min(1, region.grid().axes[a].cells() - 1);
  const int entry = region.entry_node();
  return Box::cell(at).with(region.axis(), region.sign() > 0 ? entry : 0, region.sign() > 0 ? axis.cells() : entry + 1);
}

}  // namespace

Vector WaveShape::slowness(const Structure& structure, const TotalField& region, double index) const {
  Vector all = index * direction;
  all[region.axis()] = 0;
  for (int a = 0; a < 3; ++a) all[a] = structure.slowness()[a] != 0 ? structure.slowness()[a] : all[a];
  all[region.axis()] = region.sign() * std::sqrt(std::max(index * index - dot(all, all), kLeastSquare));
  return all;
}

WaveColumn::WaveColumn(const Structure& structure, const TotalField& region, double step)
    : step_(step),
      cells_(column_of(region)),
      axis_(region.axis()),
      response_(structure, region.background(), cells_, step) {}

WaveColumn::Inverses WaveColumn::at(double omega) const {
  return [this, values = std::array{response_.diagonal(kE, omega), response_.diagonal(kH, omega)}](int c, int index) {
    const int count = cells_.extent(axis_);
    return values[c / 3][c % 3 * count + std::clamp(index - cells_.lower[axis_], 0, count - 1)];
  };
}

/// The transmission line dV = iΩ Z I dx, dI = iΩ Y V dx, with x and I counted the way that the wave goes.
struct MeshWave::Ladder {
  const Axis& axis;
  int sign;
  double rate;
  std::function<Phasor(int half)> series;
  std::function<Phasor(int node)> shunt;  ///< Not finite in a conductor.

  int half_after(int node) const { return sign > 0 ? node : node - 1; }

  /// Of a wave that goes on alone in a cell as it is at the node: I / V, the wave number, and the factor over half.
  std::array<Phasor, 3> free_wave(int node, int half) const {
    Phasor root = std::sqrt(series(half) * shunt(node));
    if (root.imag() < -root.real()) root = -root;
    const Phasor sine = rate * root * axis.spacing(half) / 2.0;
    return {root / series(half), rate * root, std::sqrt(1.0 - sine * sine) + Phasor(0, 1) * sine};
  }

  /// On the nodes from `lowest` to `highest`, for a wave that comes to `entry` with the phase 0 at `origin`. It is
  /// marched back from the far end, which is the stable way.
  Line solve(int lowest, int highest, int entry, double origin) const {
    Line line{lowest - 1};
    for (std::vector<Phasor>& values : line.values) values.resize(highest - lowest + 2);
    const auto voltage = [&](int node) -> Phasor& { return line.values[0][node - line.first]; };
    const auto current = [&](int half) -> Phasor& { return line.values[1][half - line.first]; };
    const auto scale = [&](Phasor factor) {
      for (std::vector<Phasor>& values : line.values) {
        for (Phasor& value : values) value *= factor;
      }
    };
    const auto conducts = [&](int node) { return !std::isfinite(std::abs(shunt(node))); };
    int last = entry;
    while (last != (sign > 0 ? highest : lowest) && !conducts(last)) last += sign;
    if (!conducts(last)) {
      const auto [admittance, wave_number, onward] = free_wave(last, half_after(last));
      voltage(last) = 1;
      current(half_after(last)) = admittance * onward;
    }
    for (int node = last; node != (sign > 0 ? lowest : highest); node -= sign) {
      const int before = half_after(node - sign);
      current(before) = conducts(node)
                            ? 1
                            : current(half_after(node)) -
                                  Phasor(0, rate * cell_width(axis, Place::node, node)) * shunt(node) * voltage(node);
      voltage(node - sign) = voltage(node) - Phasor(0, rate * axis.spacing(before)) * series(before) * current(before);
      if (std::abs(current(before)) > kLargest) scale(1 / kLargest);
    }
    const int before = half_after(entry - sign);
    const auto [admittance, wave_number, onward] = free_wave(entry, before);
    const Phasor incoming = (current(before) / admittance + voltage(entry) * onward) / (onward + 1.0 / onward);
    scale(std::exp(Phasor(0, sign * (axis.coordinate(Place::node, entry) - origin)) * wave_number) / incoming);
    return line;
  }
};

MeshWave::MeshWave(const Structure& structure, const TotalField& region, const WaveShape& shape,
                   const WaveColumn& column, double omega)
    : axis_(region.axis()) {
  const Grid& grid = structure.grid();
  const double rate = differenced(omega, column.step());
  const WaveColumn::Inverses inverse = column.at(omega);
  const int side = region.axis_across(0);
  const int entry = region.entry_node();
  const double squared = (1.0 / (inverse(side, entry) * inverse(3 + side, entry))).real();
  Vector slowness = shape.slowness(structure, region, std::sqrt(std::max(squared, kLeastSquare)));
  slowness[axis_] = 0;

  for (int a = 0; a < grid.dimension(); ++a) {
    if (slowness[a] == 0 || structure.slowness()[a] != 0) continue;
    const Axis& axis = grid.axes[a];
    // Far above the band, the mesh may carry no such wave.
    const double size = std::min(std::abs(slowness[a]), 1.9 / (rate * axis.spacing_range()[1]));
    const auto constant = [size](int /*index*/) { return Phasor(size); };
    across_[a] = Ladder{axis, slowness[a] > 0 ? 1 : -1, rate, constant, constant}.solve(
        nearest_node(axis, region.span(a)[0]) - 1, nearest_node(axis, region.span(a)[1]) + 1,
        nearest_node(axis, shape.origin[a]), shape.origin[a]);
  }

  int lowest = region.node_range()[0];
  int highest = region.node_range()[1];
  if (region.is_layered() && region.sign() < 0) lowest = std::min(lowest, 0);
  if (region.is_layered() && region.sign() > 0) highest = std::max(highest, grid.axes[axis_].cells());
  const double lean = length(slowness);
  const auto solved = [&](bool is_p) {
    const auto series = [&](int half) {
      return 1.0 / inverse(3 + side, half) - (is_p ? lean * lean * inverse(axis_, half) : 0);
    };
    const auto shunt = [&](int node) {
      return inverse(side, node) == 0.0
                 ? INFINITY
                 : 1.0 / inverse(side, node) - (is_p ? 0 : lean * lean * inverse(3 + axis_, node));
    };
    return Ladder{grid.axes[axis_], region.sign(), rate, series, shunt}.solve(lowest, highest, entry,
                                                                              shape.origin[axis_]);
  };
  const Line p_wave = solved(true);
  const Line s_wave = solved(false);
  const Vector toward = lean > 0 ? direction_of(slowness) : unit_vector(side);
  const Vector aside = cross(unit_vector(axis_), toward);
  const auto part_along = [&](const Vector& way) {
    return shape.electric[0] * way[0] + shape.electric[1] * way[1] + shape.electric[2] * way[2];
  };
  first_ = lowest;
  for (int index = lowest; index <= highest; ++index) {
    const Phasor p_voltage = part_along(toward) * p_wave(Place::node, index);
    const Phasor s_voltage = part_along(aside) * s_wave(Place::node, index);
    const Phasor p_current = 1.0 * region.sign() * part_along(toward) * p_wave(Place::half, index);
    const Phasor s_current = 1.0 * region.sign() * part_along(aside) * s_wave(Place::half, index);
    for (int c = 0; c < 3; ++c) {
      along_[c].push_back(c == axis_ ? -lean * inverse(c, index) * p_current
                                     : toward[c] * p_voltage + aside[c] * s_voltage);
      along_[3 + c].push_back(c == axis_ ? lean * inverse(3 + c, index) * s_voltage
                                         : aside[c] * p_current - toward[c] * s_current);
    }
  }
}

Phasor MeshWave::operator()(int component, const Index& at) const {
  Phasor value = along_[component][at[axis_] - first_];
  for (const int a : {(axis_ + 1) % 3, (axis_ + 2) % 3}) value *= across_[a](place_of(component, a), at[a]);
  return value;
}

}  // namespace undula::maxwell
