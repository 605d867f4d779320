#include "src/solvers/maxwell/ports/mode_equations.hpp"

namespace undula::maxwell {
namespace {

using Terms = std::vector<Eigen::Triplet<Phasor>>;

Sparse matrix_of(int rows, int columns, const Terms& terms) {
  Sparse matrix(rows, columns);
  matrix.setFromTriplets(terms.begin(), terms.end());
  return matrix;
}

/// dβ/dω = ∫ (E·∂(ωε)/∂ω E + μ H·H) / 2 ∫ e·h, in which the normal parts are a quarter period out of phase.
double group_index(const Equations& equations, const Solution& solution, const GuidedMode& mode) {
  const CrossSection& section = equations.section;
  const auto dispersion = [&](int part, int n) {
    const auto at = [&](double share) { return 1.0 / section.inverse_permittivity(part, n, mode.omega * share); };
    return (at(1 + 1e-5) - at(1 - 1e-5)) / 2e-5;
  };
  Phasor sum = 0;
  for (int n = 0; n < equations.size(); ++n) {
    const auto [part, node] = std::div(equations.entries[n], section.size());
    sum += equations.areas[n] * (solution.e[n] * (solution.d[n] + dispersion(part, node) * solution.e[n]) +
                                 equations.permeability[n] * solution.h[n] * solution.h[n]);
  }
  for (int n = 0; n < section.size(); ++n) {
    sum -= section.area(n, Place::half, Place::half) * mode.normal_h[n] * mode.normal_h[n] /
           section.inverse_permeability(2, n, mode.omega);
    if (!section.is_free(2, n)) continue;
    sum -= section.area(n, Place::node, Place::node) * mode.normal_e[n] * mode.normal_e[n] *
           (1.0 / section.inverse_permittivity(2, n, mode.omega) + dispersion(2, n));
  }
  return sum.real() / 4;
}

}  // namespace

Equations::Equations(const CrossSection& given, double angular_frequency) : section(given), omega(angular_frequency) {
  const int nodes = section.size();
  std::vector<int> unknown_of(2 * nodes);
  for (int entry = 0; entry < 2 * nodes; ++entry) {
    unknown_of[entry] = size();
    if (section.is_free(entry / nodes, entry % nodes)) entries.push_back(entry);
  }
  set_medium(unknown_of);
  std::array<Terms, 4> terms;
  for (int entry = 0; entry < 2 * nodes; ++entry) {
    const int part = entry / nodes;
    const int n = entry % nodes;
    for (const auto& [other, weight] : section.difference(part, n)) {
      if (section.is_free(part, n)) {
        const double share = section.edge_area(entry) / section.area(other, Place::node, Place::node);
        terms[0].emplace_back(unknown_of[entry], other, weight);
        terms[1].emplace_back(other, unknown_of[entry],
                              -weight * share * section.inverse_permittivity(2, other, omega));
      }
      if (!section.is_free(1 - part, other)) continue;
      const int edge = (1 - part) * nodes + other;
      const double slope = part == 0 ? weight : -weight;
      const double share = section.area(n, Place::half, Place::half) / section.edge_area(edge);
      terms[2].emplace_back(n, unknown_of[edge], slope * section.inverse_permeability(2, n, omega));
      terms[3].emplace_back(unknown_of[edge], n, slope * share);
    }
  }
  gradient = matrix_of(size(), nodes, terms[0]);
  divergence = matrix_of(nodes, size(), terms[1]);
  curl = matrix_of(nodes, size(), terms[2]);
  curl_back = matrix_of(size(), nodes, terms[3]);
}

Sparse Equations::shifted(Phasor shift) const {
  const Sparse curls = curl_back * Sparse(curl * inverse_permittivity);
  Terms diagonal;
  for (int n = 0; n < size(); ++n) diagonal.emplace_back(n, n, permeability[n]);
  const Sparse mu = matrix_of(size(), size(), diagonal);
  return Sparse(gradient * divergence) - Sparse(mu * curls) + omega * omega * mu - shift * inverse_permittivity;
}

void Equations::set_medium(const std::vector<int>& unknown_of) {
  areas.resize(size());
  permeability.resize(size());
  Terms terms;
  for (int n = 0; n < size(); ++n) {
    const auto [part, node] = std::div(entries[n], section.size());
    const Phasor inverse = section.inverse_permittivity(part, node, omega);
    areas[n] = section.edge_area(entries[n]);
    permeability[n] = 1.0 / section.inverse_permeability(part, node, omega);
    terms.emplace_back(n, n, inverse);
    if (section.is_foil(part, node)) continue;
    highest_index_squared = std::max(highest_index_squared, (permeability[n] / inverse).real());
    has_metal = has_metal || inverse.real() < 0;
  }
  for (const CrossSection::Link& link : section.couplings())
    terms.emplace_back(unknown_of[link.row], unknown_of[link.column], link.weight / section.bend_scale(link));
  inverse_permittivity = matrix_of(size(), size(), terms);
}

Solution::Solution(const Equations& equations, Phasor wave_number, VectorXcd displacement)
    : beta(wave_number), d(std::move(displacement)), e(equations.inverse_permittivity * d) {
  const VectorXcd turned = equations.curl * e;
  const VectorXcd curls = equations.curl_back * turned;
  h = (equations.omega * d - curls / equations.omega) / beta;
  const Phasor scale = std::sqrt(2.0 / equations.areas.cwiseProduct(e).cwiseProduct(h).sum());
  for (VectorXcd* field : {&d, &e, &h}) *field *= scale;
}

GuidedMode completed(const Equations& equations, const Solution& solution) {
  const int nodes = equations.section.size();
  const VectorXcd normal_e = Phasor(0, 1 / equations.omega) * VectorXcd(equations.divergence * solution.h);
  const VectorXcd normal_h = Phasor(0, -1 / equations.omega) * VectorXcd(equations.curl * solution.e);
  GuidedMode mode{.omega = equations.omega,
                  .wave_number = solution.beta,
                  .e = std::vector<Phasor>(2 * nodes),
                  .h = std::vector<Phasor>(2 * nodes),
                  .normal_e = {normal_e.data(), normal_e.data() + nodes},
                  .normal_h = {normal_h.data(), normal_h.data() + nodes}};
  std::array<double, 2> squares{};
  for (int n = 0; n < equations.size(); ++n) {
    mode.e[equations.entries[n]] = solution.e[n];
    mode.h[equations.entries[n]] = solution.h[n];
    squares[equations.entries[n] / nodes] += equations.areas[n].real() * std::norm(solution.e[n]);
  }
  mode.share_along_a = squares[0] / (squares[0] + squares[1]);
  mode.group_index = group_index(equations, solution, mode);
  const std::span stronger(&mode.e[mode.share_along_a > 0.499 ? 0 : nodes], nodes);
  const double peak = std::norm(std::ranges::max(stronger, {}, [](Phasor value) { return std::norm(value); }));
  if (std::ranges::find_if(stronger, [&](Phasor value) { return 4 * std::norm(value) >= peak; })->real() > 0)
    return mode;
  for (std::vector<Phasor>* field : {&mode.e, &mode.h, &mode.normal_e, &mode.normal_h}) {
    for (Phasor& value : *field) value = -value;
  }
  return mode;
}

}  // namespace undula::maxwell
