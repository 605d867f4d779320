#include "src/solvers/maxwell/sources/incident_line.hpp"

#include "src/device/denormals.hpp"

namespace undula::maxwell {
namespace {

constexpr int kLayerCells = 60;
constexpr int kGap = 2;

}  // namespace

IncidentLine::IncidentLine(const Structure& structure, const TotalField& region, const Entrance& entrance, double step)
    : axis_(region.axis()), coefficient_{step / region.permittivity(), -step / region.permeability()} {
  const Axis& axis = structure.grid().axes[axis_];
  const int from = region.node_range()[0];
  const int to = region.node_range()[1];
  const auto spacing = [&](int cell) { return axis.spacing(std::clamp(cell, from, to - 1)); };
  const double index = region.index();
  first_ = from - kGap - kLayerCells;
  for (int i = first_; i <= to + kGap + kLayerCells; ++i) {
    for (const int kind : {kE, kH}) {
      const double width = kind == kE ? (spacing(i - 1) + spacing(i)) / 2 : spacing(i);
      const double position = i + (kind == kH ? 0.5 : 0.0);
      inverse_spacing_[kind].push_back(1 / width);
      layer_[kind].emplace_back(std::max(from - kGap - position, position - to - kGap) / kLayerCells, kLayerCells,
                                width, index, 0, step);
      memory_[kind].emplace_back();
    }
  }
  for (std::vector<Phasor>& field : fields_) field.resize(memory_[kE].size());
  for (const Susceptibility& pole : region.poles()) {
    terms_.push_back({static_cast<int>(poles_.size()), 1 / region.permittivity()});
    poles_.push_back(pole.discretised(step));
  }
  last_field_.resize(poles_.empty() ? 0 : 6 * fields_[0].size());
  states_.resize(last_field_.size() * poles_.size());

  sheet_ = region.entry_node() - 2 * region.sign();
  const double to_node = 2 * spacing(sheet_);
  lead_ = index * (to_node + region.sign() * (entrance.position - axis.coordinate(Place::node, region.entry_node())));
  // A sheet current K radiates E = −Z K / 2 to both sides.
  sheet_current_ = (2 * index / region.permeability() / spacing(sheet_)) * entrance.polarization;
  for (int a = 0; a < structure.grid().dimension(); ++a) {
    const double width = structure.grid().axes[a].spacing();
    if (a != axis_) derivative_[a] = {0, 2 / width * std::sin(structure.bloch_vector()[a] * width / 2)};
  }
}

void IncidentLine::advance(int kind) {
  const FlushDenormals flush;
  const int a = (axis_ + 1) % 3;
  const int b = (axis_ + 2) % 3;
  const bool is_oblique = derivative_[a] != 0.0 || derivative_[b] != 0.0;
  const std::vector<Phasor>* other = &fields_[3 * (1 - kind)];
  std::vector<Phasor>* own = &fields_[3 * kind];
  for (std::size_t i = 1; i + 1 < own[0].size(); ++i) {
    const auto slope = [&](int component, Phasor& psi) {
      const Phasor plain = (other[component][i + kind] - other[component][i + kind - 1]) * inverse_spacing_[kind][i];
      psi = layer_[kind][i].decay * psi + layer_[kind][i].gain * plain;
      return plain + psi;
    };
    own[a][i] -= coefficient_[kind] * slope(b, memory_[kind][i][0]);
    own[b][i] += coefficient_[kind] * slope(a, memory_[kind][i][1]);
    if (!is_oblique) continue;
    own[a][i] += coefficient_[kind] * derivative_[b] * other[axis_][i];
    own[b][i] -= coefficient_[kind] * derivative_[a] * other[axis_][i];
    own[axis_][i] += coefficient_[kind] * (derivative_[a] * other[b][i] - derivative_[b] * other[a][i]);
  }
}

void IncidentLine::advance_electric(double signal) {
  advance(kE);
  for (int c = 0; c < 3; ++c) fields_[c][sheet_ - first_] += coefficient_[kE] * sheet_current_[c] * signal;
  if (!poles_.empty()) polarise();
}

void IncidentLine::polarise() {
  const FlushDenormals flush;
  const Polarise<double> update{.terms = terms_.data(), .poles = poles_.data()};
  PoleState<double>* states = states_.data();
  const Site all_poles{.last_term = static_cast<int>(poles_.size())};
  double* last = last_field_.data();
  const auto solved = [&](double free) {
    *last = update.solve(all_poles, free, *last, states);
    states += poles_.size();
    return *last++;
  };
  for (int c = 0; c < 3; ++c) {
    for (Phasor& value : fields_[c]) value = {solved(value.real()), solved(value.imag())};
  }
}

void IncidentLine::checkpoint(Archive& archive) {
  for (int c = 0; c < kComponents; ++c) archive.doubles("field" + std::to_string(c), fields_[c]);
  for (const int kind : {kE, kH}) archive.doubles("layer" + std::to_string(kind), memory_[kind]);
  if (poles_.empty()) return;
  archive.list("last_field", last_field_);
  archive.doubles("poles", states_);
}

}  // namespace undula::maxwell
