#include "src/solvers/maxwell/monitors/radiation.hpp"

#include <numbers>

#include "src/solvers/maxwell/monitors/stack_wave.hpp"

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

const Material& outermost(const Stack& stack, int side) {
  return *(side == 0 ? stack.layers.front() : stack.layers.back());
}

/// An electric wall reverses J along it and M across it.
bool is_reversed(const CurrentSheet& sheet, int axis, bool is_electric) {
  return ((sheet.component % 3 != axis) == (sheet.component < 3)) == is_electric;
}

/// How a sheet takes the s and the p wave: a weight for each of its coordinates along the stack's axis.
using Profiles = std::array<std::vector<Phasor>, 2>;

/// The plane waves that come from the bearings which have one angle to the stack's axis.
class Cone {
 public:
  Cone(const Radiator& radiator, const Bearing& bearing)
      : radiator_(radiator),
        axis_(radiator.stack.axis),
        side_(radiator.side_of(bearing)),
        cosine_((2 * side_ - 1) * std::max(std::abs(bearing.unit()[axis_]), 1e-300)),
        sine_(std::hypot(bearing.unit()[(axis_ + 1) % 3], bearing.unit()[(axis_ + 2) % 3])),
        waves_{StackWave(radiator.stack, radiator.omega, cosine_, false),
               StackWave(radiator.stack, radiator.omega, cosine_, true)} {}

  Profiles profiles(const CurrentSheet& sheet) const {
    const int own = sheet.component / 3;
    const std::vector<double>& places = sheet.coordinates[axis_];
    // J comes from the mean of H half a cell to either side. It is matched by M shared between the same two places.
    const double shift = own == 1 && sheet.normal == axis_ ? sheet.spacing / 2 : 0;
    const auto shared = [&](int wave, int part, double z) {
      return (waves_[wave](z - shift)[part] + waves_[wave](z + shift)[part]) / 2.0;
    };
    Profiles both;
    for (std::size_t n = 0; n < places.size(); ++n) {
      const double z = places[n];
      const double half = places.size() == 1 ? 0 : std::abs(places[n == 0 ? 1 : n - 1] - z) / 2;
      both[own].push_back(shared(own, 0, z));
      both[1 - own].push_back(sheet.component % 3 != axis_ ? shared(1 - own, 1, z)
                                                           : radiator_.index(side_) * sine_ * shared(1 - own, 0, z) *
                                                                 waves_[1 - own].mean_inverse(z - half, z + half));
    }
    return both;
  }

  /// It has no part along the axis.
  Vector wave_vector(const Bearing& bearing) const {
    return radiator_.index(side_) * radiator_.omega * sine_ * along_layers(bearing);
  }

  /// What a sheet's sums with its two profiles give to the far field. That is G Z Σ (J·E − M·H) for a wave of unit E,
  /// where G is ik / 4π, or i k exp(iπ/4) / √(8πk) in two dimensions.
  std::array<FarField, 2> field_per_sum(const CurrentSheet& sheet, const Bearing& bearing) const {
    using std::numbers::pi;
    const double k = radiator_.index(side_) * radiator_.omega;
    const int own = sheet.component / 3;
    const int c = sheet.component % 3;
    Phasor green = radiator_.dimension == 3 ? Phasor(0, k / (4 * pi)) : std::polar(std::sqrt(k / (8 * pi)), 0.75 * pi);
    if (own == 1) green *= std::cos(wave_vector(bearing)[sheet.normal] * sheet.spacing / 2);
    const Vector t = along_layers(bearing);
    const std::array directions{cross(unit_vector(axis_), t), sine_ * unit_vector(axis_) - cosine_ * t};
    std::array<double, 2> factors{};
    factors[own] = (own == 0 ? 1 : -1) * directions[0][c];
    factors[1 - own] = c == axis_ ? 1 : t[c];
    factors[0] *= outermost(radiator_.stack, side_).permeability[0] / radiator_.index(side_);
    const Vector theta = Bearing{bearing.theta + pi / 2, bearing.phi}.unit();
    const Vector phi{-std::sin(bearing.phi), std::cos(bearing.phi), 0};
    std::array<FarField, 2> fields;
    for (const int wave : {0, 1}) {
      fields[wave] = {green * factors[wave] * dot(directions[wave], theta),
                      green * factors[wave] * dot(directions[wave], phi)};
    }
    return fields;
  }

 private:
  Vector along_layers(const Bearing& bearing) const {
    Vector t = bearing.unit();
    t[axis_] = 0;
    return length(t) > 0 ? direction_of(t) : unit_vector((axis_ + 1) % 3);
  }

  const Radiator& radiator_;
  int axis_;
  int side_;
  double cosine_;
  double sine_;
  std::array<StackWave, 2> waves_;
};

/// A sheet's values, summed along the stack's axis with a weight for each coordinate.
struct Reduction {
  std::array<std::vector<double>, 3> coordinates;
  std::size_t stride = 1;
  std::size_t length;

  Reduction(const CurrentSheet& sheet, int axis) : coordinates(sheet.coordinates), length(coordinates[axis].size()) {
    for (int a = 0; a < axis; ++a) stride *= coordinates[a].size();
    coordinates[axis] = {0};
  }

  /// Calls `use` with the places of each value among all, among the sums and along the axis.
  template <class Use>
  void for_each_value(const Use& use) const {
    for (std::size_t n = 0, first = 0; first < size(); first += stride) {
      for (std::size_t along = 0; along < length; ++along) {
        for (std::size_t sum = first; sum < first + stride; ++sum) use(n++, sum, along);
      }
    }
  }
  std::size_t size() const { return coordinates[0].size() * coordinates[1].size() * coordinates[2].size(); }

  Phasor transform(const std::vector<Phasor>& sums, const Vector& k) const {
    if (coordinates[2].size() == 1 && k[2] == 0)
      return transformed(transformed(sums, coordinates[1], k[1]), coordinates[0], k[0])[0];
    return transformed(transformed(transformed(sums, coordinates[2], k[2]), coordinates[1], k[1]), coordinates[0],
                       k[0])[0];
  }

  void add_transposed_transform(Phasor weight, const Vector& k, std::vector<Phasor>& sums) const {
    std::vector<Phasor> line(coordinates[0].size());
    add_transposed({weight}, coordinates[0], k[0], line);
    if (coordinates[2].size() == 1 && k[2] == 0) return add_transposed(line, coordinates[1], k[1], sums);
    std::vector<Phasor> plane(line.size() * coordinates[1].size());
    add_transposed(line, coordinates[1], k[1], plane);
    add_transposed(plane, coordinates[2], k[2], sums);
  }
};

/// Calls `use` with each cone that has a far field, and the first and the end of its `phis`.
template <class Use>
void for_each_cone(const Radiator& radiator, double theta, const std::vector<double>& phis, const Use& use) {
  const std::size_t count = radiator.stack.axis == 2 ? phis.size() : 1;
  for (std::size_t first = 0; first < phis.size(); first += count) {
    const Bearing bearing{theta, phis[first]};
    if (radiator.is_open[radiator.side_of(bearing)]) use(Cone(radiator, bearing), first, first + count);
  }
}

}  // namespace

int Radiator::side_of(const Bearing& bearing) const {
  const double cosine = bearing.unit()[stack.axis];
  return (std::abs(cosine) < 1e-12 ? is_open[1] : cosine > 0) ? 1 : 0;
}

double Radiator::index(int side) const {
  const Material& material = outermost(stack, side);
  return is_open[side] ? material.real_index(material.constant_permittivity()[0], omega) : 0;
}

double Radiator::intensity(const FarField& field, const Bearing& bearing) const {
  const int side = side_of(bearing);
  return (std::norm(field[0]) + std::norm(field[1])) * index(side) / (2 * outermost(stack, side).permeability[0]);
}

std::vector<FarField> Radiator::ring(double theta, const std::vector<double>& phis) const {
  std::vector<FarField> fields(phis.size());
  for_each_cone(*this, theta, phis, [&](const Cone& cone, std::size_t first, std::size_t end) {
    for (const CurrentSheet& sheet : sheets) {
      const Profiles profiles = cone.profiles(sheet);
      const Reduction reduction(sheet, stack.axis);
      std::array<std::vector<Phasor>, 2> sums;
      for (int wave = 0; wave < 2 && reduction.length > 1; ++wave) {
        sums[wave].resize(reduction.size());
        reduction.for_each_value([&](std::size_t n, std::size_t sum, std::size_t along) {
          sums[wave][sum] += sheet.values[n] * profiles[wave][along];
        });
      }
      for (std::size_t n = first; n < end; ++n) {
        const Vector k = cone.wave_vector({theta, phis[n]});
        const std::array<FarField, 2> factors = cone.field_per_sum(sheet, {theta, phis[n]});
        const Phasor flat = reduction.length > 1 ? 0 : reduction.transform(sheet.values, k);
        for (const int wave : {0, 1}) {
          const Phasor sum = reduction.length > 1 ? reduction.transform(sums[wave], k) : flat * profiles[wave][0];
          fields[n] = {fields[n][0] + sum * factors[wave][0], fields[n][1] + sum * factors[wave][1]};
        }
      }
    }
  });
  return fields;
}

void Radiator::add_transposed_ring(double theta, const std::vector<double>& phis, std::span<const FarField> weights) {
  for_each_cone(*this, theta, phis, [&](const Cone& cone, std::size_t first, std::size_t end) {
    for (CurrentSheet& sheet : sheets) {
      const Profiles profiles = cone.profiles(sheet);
      const Reduction reduction(sheet, stack.axis);
      for (const int wave : {0, 1}) {
        std::vector<Phasor> sums(reduction.size());
        for (std::size_t n = first; n < end; ++n) {
          if (weights[n] == FarField{}) continue;
          const FarField factor = cone.field_per_sum(sheet, {theta, phis[n]})[wave];
          reduction.add_transposed_transform(weights[n][0] * factor[0] + weights[n][1] * factor[1],
                                             cone.wave_vector({theta, phis[n]}), sums);
        }
        reduction.for_each_value([&](std::size_t n, std::size_t sum, std::size_t along) {
          sheet.values[n] += sums[sum] * profiles[wave][along];
        });
      }
    }
  });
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
