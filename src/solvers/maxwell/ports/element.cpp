#include "src/solvers/maxwell/ports/element.hpp"

namespace undula::maxwell {
namespace {

/// The charge for each volt is 1 / (1/C − iωR − ω²L). A part that is left out is a wire, and has zero here.
Susceptibility in_series(double resistance, double inductance, double elastance) {
  if (inductance == 0) return {1, elastance, resistance, false};
  return {1 / inductance, elastance / inductance, resistance / inductance, true};
}

}  // namespace

void Element::describe(Section& section) {
  path = section.path();
  gap.describe(section);
  section.optional("resistance", resistance, "In ohms. In 2D, all three values are those of one unit of depth.")
      .above(0);
  section.optional("inductance", inductance, "In henries; in natural units, in μ₀ times the unit of length.").above(0);
  section.optional("capacitance", capacitance, "In farads; in natural units, in ε₀ times the unit of length.").above(0);
  section.optional("connection", connection, "How two or three of them are joined.").one_of({"series", "parallel"});
  section.then([this] {
    const int parts = int{resistance.has_value()} + int{inductance.has_value()} + int{capacitance.has_value()};
    if (parts == 0) throw InputError("needs a resistance, an inductance or a capacitance");
    if (parts > 1 && !connection) throw InputError(R"(needs a connection, "series" or "parallel")");
  });
}

void Element::resolve(Structure& structure) {
  gap.resolve(structure);
  const double seconds = structure.units().metres / kLightSpeed;
  const double henries = seconds > 0 ? seconds * kVacuumImpedance : 1;
  const double farads = seconds > 0 ? seconds / kVacuumImpedance : 1;
  const double r = resistance.value_or(0) / kVacuumImpedance;
  const double l = inductance.value_or(0) / henries;
  const double elastance = capacitance ? farads / *capacitance : 0;
  std::vector<Susceptibility> branches;
  if (connection == "series") {
    branches.push_back(in_series(r, l, elastance));
  } else {
    if (resistance) branches.push_back(in_series(r, 0, 0));
    if (inductance) branches.push_back(in_series(0, l, 0));
    if (capacitance) branches.push_back(in_series(0, 0, elastance));
  }
  Load load = gap.load(path, std::move(branches));
  load.is_element = true;
  structure.add_load(load);
}

}  // namespace undula::maxwell
