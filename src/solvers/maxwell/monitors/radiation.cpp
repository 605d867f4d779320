#include "src/solvers/maxwell/monitors/radiation.hpp"

#include <numbers>

namespace undula::maxwell {
namespace {

/// Sums `values` over their slowest axis, which has these coordinates, with the weights exp(−i k x).
std::vector<Phasor> transformed(const std::vector<Phasor>& values, const std::vector<double>& coordinates, double k) {
  std::vector<Phasor> sums(values.size() / coordinates.size());
  const Phasor* value = values.data();
  for (const double x : coordinates) {
    const double cosine = std::cos(k * x);
    const double sine = std::sin(k * x);
    for (Phasor& sum : sums) {
      sum += Phasor(value->real() * cosine + value->imag() * sine, value->imag() * cosine - value->real() * sine);
      ++value;
    }
  }
  return sums;
}

void add_transposed(const std::vector<Phasor>& weights, const std::vector<double>& coordinates, double k,
                    std::vector<Phasor>& values) {
  Phasor* value = values.data();
  for (const double x : coordinates) {
    const Phasor phase = std::polar(1.0, -k * x);
    for (const Phasor weight : weights) *value++ += weight * phase;
  }
}

/// An electric wall reverses J along it and M across it.
bool is_reversed(const CurrentSheet& sheet, int axis, bool is_electric) {
  return ((sheet.component % 3 != axis) == (sheet.component < 3)) == is_electric;
}

}  // namespace

/// With N and L the transforms of J and M, E = G (Z N⊥ − r̂ × L), where G is ik / 4π, or i k exp(iπ/4) / √(8πk) in two
/// dimensions.
FarField Radiator::field_per_transform(const CurrentSheet& sheet, const Bearing& bearing) const {
  using std::numbers::pi;
  const double k = wave_number;
  const Phasor green = dimension == 3 ? Phasor(0, k / (4 * pi)) : std::polar(std::sqrt(k / (8 * pi)), 0.75 * pi);
  const double along_theta = Bearing{bearing.theta + pi / 2, bearing.phi}.unit()[sheet.component % 3];
  const double along_phi = Vector{-std::sin(bearing.phi), std::cos(bearing.phi), 0}[sheet.component % 3];
  if (sheet.component < 3) return {green * impedance * along_theta, green * impedance * along_phi};
  // J comes from the mean of H half a cell to either side. It is matched by M shared between the same two places.
  const Phasor shared = green * std::cos(k * bearing.unit()[sheet.normal] * sheet.spacing / 2);
  return {shared * along_phi, -shared * along_theta};
}

std::vector<FarField> Radiator::ring(double theta, const std::vector<double>& phis) const {
  std::vector<FarField> fields(phis.size());
  for (const CurrentSheet& sheet : sheets) {
    const std::vector<Phasor> plane = transformed(sheet.values, sheet.coordinates[2], wave_number * std::cos(theta));
    for (std::size_t n = 0; n < phis.size(); ++n) {
      const Vector k = wave_number * Bearing{theta, phis[n]}.unit();
      const Phasor sum = transformed(transformed(plane, sheet.coordinates[1], k[1]), sheet.coordinates[0], k[0])[0];
      const FarField field = field_per_transform(sheet, {theta, phis[n]});
      fields[n] = {fields[n][0] + sum * field[0], fields[n][1] + sum * field[1]};
    }
  }
  return fields;
}

void Radiator::add_transposed_ring(double theta, const std::vector<double>& phis, std::span<const FarField> weights) {
  for (CurrentSheet& sheet : sheets) {
    std::vector<Phasor> plane(sheet.values.size() / sheet.coordinates[2].size());
    for (std::size_t n = 0; n < phis.size(); ++n) {
      if (weights[n] == FarField{}) continue;
      const Vector k = wave_number * Bearing{theta, phis[n]}.unit();
      const FarField field = field_per_transform(sheet, {theta, phis[n]});
      std::vector<Phasor> line(sheet.coordinates[0].size());
      add_transposed({weights[n][0] * field[0] + weights[n][1] * field[1]}, sheet.coordinates[0], k[0], line);
      add_transposed(line, sheet.coordinates[1], k[1], plane);
    }
    add_transposed(plane, sheet.coordinates[2], wave_number * std::cos(theta), sheet.values);
  }
}

void Radiator::fold_images(int axis, bool is_electric) {
  const std::size_t count = sheets.size() / 2;
  for (std::size_t n = 0; n < count; ++n) {
    const double sign = is_reversed(sheets[n], axis, is_electric) ? -1 : 1;
    for (std::size_t m = 0; m < sheets[n].values.size(); ++m) sheets[n].values[m] += sign * sheets[count + n].values[m];
  }
  sheets.resize(count);
}

void Radiator::reflect(int axis, double position, bool is_electric) {
  for (CurrentSheet image : std::vector(sheets)) {
    for (double& x : image.coordinates[axis]) x = 2 * position - x;
    if (is_reversed(image, axis, is_electric)) {
      for (Phasor& value : image.values) value = -value;
    }
    sheets.push_back(std::move(image));
  }
}

}  // namespace undula::maxwell
