// The coefficients and ranges are as the refractiveindex.info database and its scripts give them for the papers named.
#include "src/solvers/maxwell/materials/library.hpp"

#include <fmt/format.h>

#include <numbers>

namespace undula::maxwell {
namespace {

/// Adds strength / (resonance² − f² − i damping f) to ε = 1, with f = 1 / wavelength in 1/µm.
struct Oscillator {
  double strength = 0;
  double resonance = 0;
  double damping = 0;
};

struct Entry {
  std::string name;
  std::array<double, 2> wavelengths;  ///< In µm.
  std::vector<Oscillator> oscillators;
};

/// Terms B λ² / (λ² − C²), as pairs of B and C in µm.
std::vector<Oscillator> sellmeier(std::initializer_list<std::array<double, 2>> terms) {
  std::vector<Oscillator> all;
  for (const auto& [b, c] : terms) all.push_back({b / (c * c), 1 / c, 0});
  return all;
}

/// Terms f ωp² / (ω₀² − ω² − iωΓ), as f, Γ and ω₀ in eV.
std::vector<Oscillator> lorentz_drude(double plasma, std::initializer_list<std::array<double, 3>> terms) {
  constexpr double kScale = 1e-6 / kElectronVoltWavelength;
  std::vector<Oscillator> all;
  for (const auto& [f, damping, resonance] : terms)
    all.push_back({f * std::pow(plasma * kScale, 2), resonance * kScale, damping * kScale});
  return all;
}

std::vector<Entry> entries() {
  // clang-format off
  return {
      // Salzberg and Villa 1957, as fitted by Tatian 1984; at 26 °C.
      {"silicon", {1.357, 11.04}, sellmeier({{10.6684293, 0.301516485}, {0.0030434748, 1.13475115}, {1.54133408, 1104}})},
      // Malitson 1965, whose range Tan 1998 extended; fused, at 20 °C.
      {"silica", {0.21, 6.7}, sellmeier({{0.6961663, 0.0684043}, {0.4079426, 0.1162414}, {0.8974794, 9.896161}})},
      // Luke et al. 2015.
      {"silicon_nitride", {0.31, 5.504}, sellmeier({{3.0249, 0.1353406}, {40314, 1239.842}})},
      // The metals are from Rakić et al. 1998.
      {"gold", {0.248, 6.199}, lorentz_drude(9.03, {{0.760, 0.053, 0}, {0.024, 0.241, 0.415}, {0.010, 0.345, 0.830},
                                                    {0.071, 0.870, 2.969}, {0.601, 2.494, 4.304}, {4.384, 2.214, 13.32}})},
      {"silver", {0.248, 12.398}, lorentz_drude(9.01, {{0.845, 0.048, 0}, {0.065, 3.886, 0.816}, {0.124, 0.452, 4.481},
                                                       {0.011, 0.065, 8.185}, {0.840, 0.916, 9.083}, {5.646, 2.419, 20.29}})},
      {"aluminium", {0.062, 247.97}, lorentz_drude(14.98, {{0.523, 0.047, 0}, {0.227, 0.333, 0.162}, {0.050, 0.312, 1.544},
                                                           {0.166, 1.351, 1.808}, {0.030, 3.382, 3.473}})}};
  // clang-format on
}

}  // namespace

std::vector<std::string> library_names() {
  std::vector<std::string> names;
  for (const Entry& entry : entries()) names.push_back(entry.name);
  return names;
}

Dispersion library_dispersion(const std::string& name, const Units& units) {
  if (units.metres == 0)
    throw InputError(fmt::format(R"(the built-in {} needs real lengths: set units to "um", "nm" or "si")", name));
  const std::vector<Entry> all = entries();
  const Entry& entry = *std::ranges::find(all, name, &Entry::name);
  const double scale = 2 * std::numbers::pi * units.metres * 1e6;
  Dispersion dispersion{1, {}, {scale / entry.wavelengths[1], scale / entry.wavelengths[0]}};
  for (const Oscillator& each : entry.oscillators) {
    dispersion.poles.push_back(
        {each.strength * scale * scale, std::pow(each.resonance * scale, 2), each.damping * scale, true});
  }
  return dispersion;
}

}  // namespace undula::maxwell
