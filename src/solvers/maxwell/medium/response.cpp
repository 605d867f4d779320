#include "src/solvers/maxwell/medium/response.hpp"

#include "src/solvers/maxwell/medium/brush.hpp"

namespace undula::maxwell {

Response::Response(const Structure& structure, const Scene& scene, const Box& box, double step, const Nudge& nudge)
    : step_(step) {
  Brush<double> brush(structure, structure.grid(), step, nudge);
  std::vector<std::uint32_t> indices(box.size());
  const auto cells = View<std::uint32_t>::dense(indices.data(), box);
  CellLists<double> lists;
  brush.paint(scene, box, cells, lists);
  Palette<double> palette = brush.finish();
  poles_ = std::move(palette.poles);
  counts_from_.resize(brush.first_pole_of_loads());
  for (const Load& load : structure.loads())
    counts_from_.insert(counts_from_.end(), load.poles.size(), load.is_element ? Loads::elements : Loads::all);
  counts_from_.resize(poles_.size());
  for (int c = 0; c < kComponents; ++c) {
    const auto& table = palette.tables[c / 3];
    std::vector<double>& inverses = inverses_[c / 3];
    for (const std::uint32_t index : indices) {
      const double inverse = table.empty() ? 1 : table[index].of[c % 3] / step;
      const auto [first, end] = brush.bulk_poles(index);
      for (auto pole = c < 3 ? first : end; pole < end; ++pole)
        terms_[kE].push_back({std::ssize(inverses), {pole, inverse}});
      inverses.push_back(inverse);
    }
  }
  for (const auto& [at, component, first, last, is_foil] : lists.pole_sites) {
    for (int n = first; n < last; ++n)
      terms_[component / 3].push_back({component % 3 * box.size() + cells.offset(at), lists.pole_terms[n]});
  }
  for (const CoupledEdge& edge : lists.couplings) {
    const auto c = static_cast<int>(edge.component);
    for (int term = 0; term < 8; ++term) {
      const int b = (c + 1 + term / 4) % 3;
      Index column = edge.at();
      if (c < structure.grid().dimension()) column[c] += term / 2 % 2;
      if (b < structure.grid().dimension()) column[b] += term % 2 - 1;
      const double value = palette.weights[edge.weights].of[term / 4][term % 4] / step;
      if (value != 0) off_diagonal_.push_back({c, edge.at(), b, column, value});
    }
  }
}

std::vector<Phasor> Response::diagonal(int kind, double omega, Loads counted) const {
  const Phasor next = std::polar(1.0, -omega * step_);
  std::vector<Phasor> susceptibilities;
  for (const Pole<double>& pole : poles_)
    susceptibilities.push_back((pole.before + pole.after * next) /
                               ((next - 1.0) * (1.0 - pole.inertia / next) + pole.restoring));
  std::vector<Phasor> values(inverses_[kind].size(), 1);
  for (const auto& [value, term] : terms_[kind]) {
    if (counts_from_[term.index] <= counted) values[value] += term.weight * susceptibilities[term.index];
  }
  for (std::size_t n = 0; n < values.size(); ++n)
    values[n] = inverses_[kind][n] / std::norm(values[n]) * std::conj(values[n]);
  return values;
}

}  // namespace undula::maxwell
