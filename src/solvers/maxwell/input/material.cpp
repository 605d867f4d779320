#include "src/solvers/maxwell/input/material.hpp"

#include <fmt/format.h>

#include <numbers>

#include "src/io/input/geometry.hpp"
#include "src/io/monitors/monitor.hpp"
#include "src/solvers/maxwell/components.hpp"
#include "src/solvers/maxwell/materials/index_table.hpp"
#include "src/solvers/maxwell/materials/library.hpp"
#include "src/solvers/maxwell/materials/loss_tangent.hpp"
#include "src/solvers/maxwell/materials/one_pole.hpp"
#include "src/solvers/maxwell/materials/tensor.hpp"

namespace undula::maxwell {
namespace {

struct DrudePole {
  double frequency = 0;
  double damping = 0;

  void describe(Section& section) {
    section.about("Adds −frequency² / (f² + i damping f) to the permittivity.");
    section.required("frequency", frequency, "The plasma frequency.").above(0);
    section.optional("damping", damping, "The collision frequency, in cycles. A negative one would be unstable.")
        .at_least(0);
  }
};

struct LorentzPole {
  double frequency = 0;
  double damping = 0;
  double strength = 1;

  void describe(Section& section) {
    section.about("Adds strength frequency² / (frequency² − f² − i damping f).");
    section.required("frequency", frequency, "The resonance.").above(0);
    section.optional("damping", damping, "The line width. A negative one would be unstable.").at_least(0);
    section.optional("strength", strength, "What it adds to the static permittivity.").at_least(0);
  }
};

struct DebyePole {
  double strength = 0;
  double time = 0;

  void describe(Section& section) {
    section.about("Adds strength / (1 − 2πi f time).");
    section.required("strength", strength, "What it adds to the static permittivity.").at_least(0);
    section.required("time", time, "The relaxation time.").above(0);
  }
};

struct Given {
  std::optional<double> index;
  std::optional<Matrix> tensor;
  std::vector<double> rotation;
  Quantity conductivity;
  std::vector<DrudePole> drude;
  std::vector<LorentzPole> lorentz;
  std::vector<DebyePole> debye;

  std::vector<Susceptibility> poles(const Units& units) const {
    std::vector<Susceptibility> all;
    const double uniform = conductivity.constant().value_or(0);
    if (!(uniform >= 0 && std::isfinite(uniform))) throw InputError("conductivity must be at least 0, and finite");
    if (uniform > 0) all.push_back(Susceptibility::of_conductivity(uniform * units.conductivity_scale));
    for (const DrudePole& pole : drude)
      all.push_back({std::pow(units.angular(pole.frequency), 2), 0, units.angular(pole.damping), true});
    for (const LorentzPole& pole : lorentz) {
      const double squared = std::pow(units.angular(pole.frequency), 2);
      all.push_back({pole.strength * squared, squared, units.angular(pole.damping), true});
    }
    for (const DebyePole& pole : debye) all.push_back({pole.strength, 1, pole.time * units.light_speed, false});
    return all;
  }

  void read_permittivity(const Value& value, std::vector<Quantity>& diagonal) {
    const auto is_list = [](const Node& node) { return node.type == Node::Type::array; };
    if (!is_list(value.node) || std::ranges::none_of(value.node.children, is_list))
      return Codec<std::vector<Quantity>>::read(value, diagonal);
    std::vector<std::vector<double>> rows;
    Codec<decltype(rows)>::read(value, rows);
    if (rows.size() != 3 || std::ranges::any_of(rows, [](const auto& row) { return row.size() != 3; }))
      value.reject("three rows of three numbers");
    tensor = {padded(rows[0]), padded(rows[1]), padded(rows[2])};
    for (int a = 0; a < 3; ++a) {
      if (std::abs(rows[a][(a + 1) % 3] - rows[(a + 1) % 3][a]) > 1e-9 * std::abs(rows[a][a]))
        value.reject("a symmetric tensor");
      diagonal.emplace_back(rows[a][a]);
    }
    if (principal_values(*tensor)[0] <= 0) value.reject("a tensor whose principal values are positive");
  }

  void set_tensor(Material& material) const {
    if (!tensor && rotation.empty()) return;
    if (material.varies() || !material.poles.empty() || material.library || material.table || material.loss_tangent > 0)
      throw InputError("a full or rotated permittivity must be uniform, and have no loss and no poles");
    if (!rotation.empty() && std::ranges::count(material.permeability, material.permeability[0]) < 3)
      throw InputError("rotation turns only the permittivity, so the permeability must be one value");
    const Matrix whole = turned(tensor.value_or(symmetric_matrix(material.constant_permittivity(), {})), rotation);
    for (int a = 0; a < 3; ++a) {
      material.permittivity[a] = Quantity(whole[a][a]);
      const double term = whole[(a + 1) % 3][(a + 2) % 3];
      material.off_diagonal[a] = std::abs(term) > 1e-12 * whole[a][a] ? term : 0;
    }
  }
};

}  // namespace

Units Units::named(const std::string& name) {
  if (name == "natural") return {};
  if (name == "si") return {kLightSpeed, 1, kVacuumImpedance, "m", "s", "Hz", 1, kVacuumImpedance};
  const double metres = name == "um" ? 1e-6 : 1e-9;
  return {kLightSpeed * 1e-15 / metres, 1e-3, kVacuumImpedance * metres, name, "fs", "THz", metres};
}

double Units::angular(double frequency) const {
  return 2 * std::numbers::pi * frequency * frequency_scale / light_speed;
}

void require_in_range(double omega, const FrequencyRange& range, const std::string& what) {
  if (omega >= range[0] * (1 - 1e-9) && omega <= range[1] * (1 + 1e-9)) return;
  constexpr double kTurn = 2 * std::numbers::pi;
  throw InputError(fmt::format("the wavelength {:.6g} is outside the range of {}, {:.6g} to {:.6g}", kTurn / omega,
                               what, kTurn / range[1], kTurn / range[0]));
}

Pole<double> Susceptibility::discretised(double step) const {
  if (!has_inertia) {
    const double scale = step / (damping + resonance_squared * step / 2);
    return {0, resonance_squared * scale, strength * scale / 2, strength * scale / 2};
  }
  const double friction = damping * step / 2;
  const double scale = step * step / (1 + friction);
  return {(1 - friction) / (1 + friction), resonance_squared * scale, strength * scale, 0};
}

double Susceptibility::loss_at_nyquist(double step) const {
  const double room = 4 / (step * step) - resonance_squared;
  return !has_inertia ? 0 : room > 0 ? strength / room : INFINITY;
}

void Material::describe(Section& section, const Units& units) {
  const auto given = std::make_shared<Given>();
  path = section.path();
  section
      .optional("permittivity", permittivity,
                "Relative, at infinite frequency: one value, the three of a diagonal, or the three rows of a "
                "symmetric tensor. 1 if left out.")
      .read = [this, given](const Value& value) { given->read_permittivity(value, permittivity); };
  section.optional("rotation", given->rotation, "Turns the permittivity: degrees about z; or about x, then y, then z.");
  section.optional("index", given->index, "The refractive index.").above(0).instead_of("permittivity");
  section.optional("permeability", permeability, "Relative: one value, or the three of a diagonal.").above(0);
  section.optional("conductivity", given->conductivity, "In S/m; in natural units, σ of ε + iσ/ω.")
      .defaults_to(Node::of(0));
  section.optional("loss_tangent", loss_tangent, "tan δ, the same over the run's band.").at_least(0).at_most(1);
  section
      .optional("frequency", frequency,
                "With `loss_tangent`: where the permittivity is as given. The run's central frequency if left out.")
      .above(0);
  section.optional("drude", given->drude, "A list of poles.");
  section.optional("lorentz", given->lorentz, "A list of poles.");
  section.optional("debye", given->debye, "A list of poles.");
  section.optional("chi2", chi2, "Adds chi2 E² to each component of D / ε₀: one value, or one for each of x, y and z.");
  section.optional("chi3", chi3, "The Kerr effect, which adds chi3 |E|² E to D / ε₀.").at_least(0);
  section.optional("density", density, "In kg/m³, for the SAR of an `absorption` monitor.").above(0);
  section.optional("library", library, "A built-in material, in place of the permittivity and poles.")
      .one_of(library_names());
  // The reference, which has no path, lists the keys of a table too.
  if (section.has("file") || path.empty()) (table = std::make_shared<IndexTable>())->describe(section, units);
  section
      .optional(
          "wavelength", wavelength,
          "With `library` or `file`: take n and k as they are at this wavelength, with no poles, which is faster.")
      .above(0);
  section.then([this, given, &units] {
    const bool is_given =
        !permittivity.empty() || given->index || given->drude.size() + given->lorentz.size() + given->debye.size() > 0;
    if (int{is_given} + int{library.has_value()} + int{table != nullptr} > 1)
      throw InputError("give just one of: a library, a file, or a permittivity and poles");
    if (wavelength && !library && !table) throw InputError("wavelength has no use without a library or a file");
    if (loss_tangent > 0 && (library || table || given->drude.size() + given->lorentz.size() + given->debye.size() > 0))
      throw InputError("loss_tangent goes with a permittivity or an index, and not with poles, a library or a file");
    if (is_fitted()) require_plain_name(name, "_-");
    fit_to_axes(permeability, "permeability", 3);
    if (permittivity.empty())
      permittivity.emplace_back(given->index ? std::pow(*given->index, 2) / permeability[0] : 1);
    fit_to_axes(permittivity, "permittivity", 3);
    poles = given->poles(units);
    if (!given->conductivity.constant()) conductivity.assign(3, given->conductivity);
    given->set_tensor(*this);
    if (!chi2.empty()) fit_to_axes(chi2, "chi2", 3);
  });
}

void Material::settle(const Units& units, const FrequencyRange& used, double centre, bool reduces_poles,
                      Document& document) {
  if (loss_tangent > 0) {
    if (!is_uniform_and_isotropic()) throw InputError("loss_tangent needs one permittivity, the same everywhere");
    const Dispersion found = with_loss_tangent(constant_permittivity()[0], loss_tangent,
                                               frequency ? units.angular(*frequency) : centre, used);
    permittivity.assign(3, Quantity(found.at_infinity));
    poles.insert(poles.end(), found.poles.begin(), found.poles.end());
  }
  if (!library && !table) return;
  Dispersion found = library      ? library_dispersion(*library, units)
                     : wavelength ? Dispersion{.valid = table->range()}
                                  : table->fit(used);
  if (const FitError error = is_fitted() ? table->error() : FitError{};
      is_fitted() && (error.index > table->tolerance().index || error.loss > table->tolerance().loss)) {
    document.warn(path,
                  fmt::format("the fit is off by up to {:.2g}%, and its loss by {:.3g}%, more than its tolerances "
                              "allow; narrow its band",
                              100 * error.index, 100 * error.loss));
  }
  if (wavelength) {
    const double omega = 2 * std::numbers::pi / *wavelength;
    require_in_range(omega, found.valid, library.value_or("its table"));
    const Phasor epsilon = library ? found(omega) : std::pow(table->index(omega), 2);
    if (epsilon.real() <= 0)
      throw InputError("it is a metal at that wavelength, and needs its poles; leave wavelength out");
    found = {epsilon.real(), {}, found.valid};
    if (epsilon.imag() > 0) found.poles.push_back(Susceptibility::of_conductivity(epsilon.imag() * omega));
  } else if (library && reduces_poles) {
    found = with_one_pole(found, used).value_or(found);
  }
  permittivity.assign(3, Quantity(found.at_infinity));
  poles.insert(poles.end(), found.poles.begin(), found.poles.end());
  valid = found.valid;
}

void Material::place(const Grid& grid, Document& document) {
  for (int c = 0; c < 3; ++c) {
    permittivity[c].allow_extrusion();
    permittivity[c].place(grid, location_of(c, grid), document);
    if (conductivity.empty()) continue;
    conductivity[c].allow_extrusion();
    conductivity[c].place(grid, location_of(c, grid), document);
  }
}

bool Material::varies() const {
  return !conductivity.empty() ||
         !std::ranges::all_of(permittivity, [](const Quantity& each) { return each.constant().has_value(); });
}

Vector Material::constant_permittivity() const {
  return {permittivity[0].constant().value_or(1), permittivity[1].constant().value_or(1),
          permittivity[2].constant().value_or(1)};
}

bool Material::is_uniform_and_isotropic() const {
  const Vector epsilon = constant_permittivity();
  return !is_conductor && !varies() && !has_off_diagonal() && std::ranges::count(epsilon, epsilon[0]) == 3 &&
         std::ranges::count(permeability, permeability[0]) == 3;
}

Vector Material::optics(double omega) const {
  const Vector diagonal = constant_permittivity();
  const Phasor epsilon = std::log(omega > 0 ? permittivity_at(omega) : diagonal[0]);
  const double other = std::log(permeability[0]) + std::log(diagonal[1] * diagonal[2] / (diagonal[0] * diagonal[0]));
  return {epsilon.real(), epsilon.imag() + (varies() ? 1 : 0), other + length(off_diagonal) / diagonal[0]};
}

double Material::real_index(double permittivity_at_infinity, double angular_frequency) const {
  const Phasor epsilon = permittivity_at_infinity + susceptibility(poles, angular_frequency);
  return std::sqrt(epsilon * std::ranges::max(permeability)).real();
}

}  // namespace undula::maxwell
