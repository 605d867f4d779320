#include "src/solvers/maxwell/sources/incident_line.hpp"

#include <map>

#include "src/device/denormals.hpp"
#include "src/solvers/maxwell/medium/cell_block.hpp"
#include "src/solvers/maxwell/medium/stack.hpp"

namespace undula::maxwell {
namespace {

constexpr int kLayerCells = 60;
constexpr int kGap = 2;

}  // namespace

IncidentLine::IncidentLine(const Structure& structure, const TotalField& region, const Entrance& entrance, double step,
                           bool has_layers)
    : axis_(region.axis()) {
  const Axis& axis = structure.grid().axes[axis_];
  const int from = std::min(region.node_range()[0], has_layers && region.sign() < 0 ? 0 : axis.cells());
  const int to = std::max(region.node_range()[1], has_layers && region.sign() > 0 ? axis.cells() : 0);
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
  std::vector<Term<double>> of_entrance;
  for (const Susceptibility& pole : region.poles()) {
    of_entrance.push_back({static_cast<int>(poles_.size()), 1 / region.permittivity()});
    poles_.push_back(pole.discretised(step));
  }
  for (int c = 0; c < 3; ++c) {
    coefficients_[c].assign(fields_[0].size(), step / region.permittivity());
    coefficients_[3 + c].assign(fields_[0].size(), -step / region.permeability());
    terms_[c].assign(fields_[0].size(), of_entrance);
  }
  if (has_layers) set_layers(structure, region, step);
  last_field_.resize(poles_.empty() ? 0 : 6 * fields_[0].size());
  for (const auto& of_component : terms_) {
    for (const auto& terms : of_component) states_.resize(states_.size() + 2 * terms.size());
  }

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

void IncidentLine::set_layers(const Structure& structure, const TotalField& region, double step) {
  const Grid& grid = structure.grid();
  Index at{};
  for (int a = 0; a < grid.dimension(); ++a) at[a] = grid.axes[a].cells() / 2;
  const int last = grid.axes[axis_].cells();
  const Scene layers = layers_across(structure, axis_);
  const CellBlock block(structure, layers, Box::cell(at).with(axis_, 0, last + 1));
  std::map<int, int> first_poles;
  for (int value = 0; value < 2 * std::ssize(fields_[0]); ++value) {
    const int n = value / 2;
    const int c = region.axis_across(value % 2);
    at[axis_] = std::clamp(first_ + n, 0, last);
    if (region.sign() * (first_ + n - region.entry_node()) < 0) continue;
    coefficients_[c][n] = step * block.edge(c, at).inverse;
    coefficients_[3 + c][n] = -step * block.inverse_permeability(c, at);
    terms_[c][n].clear();
    if (!block.edge(c, at).has_poles) continue;
    const std::vector<CellBlock::PoleShare> shares = block.pole_shares(c, at);
    const double scale = 1 / (1 + block.edge(c, at).inverse * added_permittivity(structure, shares, step));
    coefficients_[c][n] *= scale;
    for (const CellBlock::PoleShare& share : shares) {
      const std::vector<Susceptibility>& poles = structure.materials()[share.material].poles;
      const auto [first, is_new] = first_poles.try_emplace(share.material, poles_.size());
      for (int pole = 0; pole < std::ssize(poles); ++pole) {
        if (is_new) poles_.push_back(poles[pole].discretised(step));
        terms_[c][n].push_back({first->second + pole, scale * share.weight});
      }
    }
    for (const auto& [material, relaxation, weight] : block.shunt_shares(c, at)) {
      terms_[c][n].push_back({static_cast<int>(poles_.size()), scale * weight});
      poles_.push_back(structure.skins()[material].shunt_pole(relaxation).discretised(step));
    }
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
    own[a][i] -= coefficients_[3 * kind + a][i] * slope(b, memory_[kind][i][0]);
    own[b][i] += coefficients_[3 * kind + b][i] * slope(a, memory_[kind][i][1]);
    if (!is_oblique) continue;
    own[a][i] += coefficients_[3 * kind + a][i] * derivative_[b] * other[axis_][i];
    own[b][i] -= coefficients_[3 * kind + b][i] * derivative_[a] * other[axis_][i];
    own[axis_][i] += coefficients_[3 * kind + axis_][i] * (derivative_[a] * other[b][i] - derivative_[b] * other[a][i]);
  }
}

void IncidentLine::advance_electric(double signal) {
  advance(kE);
  for (int c = 0; c < 3; ++c)
    fields_[c][sheet_ - first_] += coefficients_[c][sheet_ - first_] * sheet_current_[c] * signal;
  if (!poles_.empty()) polarise();
}

void IncidentLine::polarise() {
  const FlushDenormals flush;
  PoleState<double>* states = states_.data();
  double* last = last_field_.data();
  const auto solved = [&](const std::vector<Term<double>>& terms, double free) {
    const Polarise<double> update{.terms = terms.data(), .poles = poles_.data()};
    *last = update.solve({.last_term = static_cast<int>(terms.size())}, free, *last, states);
    states += terms.size();
    return *last++;
  };
  for (int c = 0; c < 3; ++c) {
    for (std::size_t n = 0; n < terms_[c].size(); ++n)
      fields_[c][n] = {solved(terms_[c][n], fields_[c][n].real()), solved(terms_[c][n], fields_[c][n].imag())};
  }
}

void IncidentLine::checkpoint(Archive& archive, const std::string& prefix) {
  for (int c = 0; c < kComponents; ++c) archive.doubles(prefix + "field" + std::to_string(c), fields_[c]);
  for (const int kind : {kE, kH}) archive.doubles(prefix + "layer" + std::to_string(kind), memory_[kind]);
  if (poles_.empty()) return;
  archive.list(prefix + "last_field", last_field_);
  archive.doubles(prefix + "poles", states_);
}

}  // namespace undula::maxwell
