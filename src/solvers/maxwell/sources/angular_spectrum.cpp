// In the focal plane, E across the beam is the polarization times ∫ exp(−width² k⊥² / 4) exp(i k⊥·r) dk⊥. Over all k⊥
// that is a Gaussian of radius `width`. Only waves that propagate can reach the focus, so a tight beam needs a width
// below its waist. All are in phase at the focus, which is therefore the brightest point.
#include "src/solvers/maxwell/sources/angular_spectrum.hpp"

#include <numbers>
#include <utility>

#include "src/solvers/maxwell/sources/wave_sum.hpp"

namespace undula::maxwell {
namespace {

using std::numbers::pi;

/// A Gaussian is below 1e-6 beyond this many waists, and its spectrum beyond twice as many over the waist.
constexpr double kWaists = 3.8;

/// The least and the greatest angle from the plane across `axis` among a beam's waves.
std::array<double, 2> angles(const BeamShape& shape, int axis, double k) {
  const double cone = std::asin(std::min(1.0, 2 * kWaists / (k * shape.waist)));
  const double middle = std::asin(shape.direction[axis]);
  return {std::max(middle - cone, -pi / 2), std::min(middle + cone, pi / 2)};
}

}  // namespace

AngularSpectrum::AngularSpectrum(const BeamShape& shape, const TotalField& region, int node, double step, double omega)
    : shape_(shape),
      region_(region),
      node_(node),
      step_(step),
      omega_(omega),
      wave_number_(region.index(omega) * omega),
      rate_(2 / step * std::sin(std::min(omega * step, pi) / 2)) {
  const Grid& grid = region.grid();
  for (int a = 0; a < grid.dimension(); ++a) {
    const Axis& axis = grid.axes[a];
    const double nearest = std::clamp(shape.origin[a], axis.lower(), axis.upper());
    spacing_[a] =
        a == region.axis() ? region.spacing_before(node) : cell_width(axis, Place::node, nearest_node(axis, nearest));
  }
  for (const int part : {0, 1}) choose_wave_numbers(part);
  for (int n = 0; n < std::ssize(wave_numbers_[1]); ++n) {
    for (int m = 0; m < std::ssize(wave_numbers_[0]); ++m) {
      if (const auto wave = plane_wave(wave_numbers_[0][m], wave_numbers_[1][n]))
        waves_.emplace_back(*wave).index = {m, n};
    }
  }
  if (!waves_.empty()) find_amplitudes();
}

double AngularSpectrum::highest_wave_number(const BeamShape& shape, int axis, double k) {
  const auto [least, most] = angles(shape, axis, k);
  return k * std::sin(std::max(-least, most));
}

/// A sum over evenly spaced wave numbers repeats the beam. They lie so close that its copies miss the mesh.
void AngularSpectrum::choose_wave_numbers(int part) {
  const int a = region_.axis_across(part);
  const double middle = wave_number_ * shape_.direction[a];
  if (a >= region_.grid().dimension()) return wave_numbers_[part].push_back(middle);
  const auto [least, most] = angles(shape_, a, wave_number_);
  const int normal = region_.axis();
  const double slant = std::abs(shape_.direction[normal]);
  const double tilt = std::acos(slant);
  const double steepest = std::min(tilt + (most - least) / 2, std::acos(kGrazing));
  const double distance = region_.grid().axes[normal].coordinate(Place::node, node_) - shape_.focus[normal];
  const double centre = shape_.focus[a] + distance * shape_.direction[a] / shape_.direction[normal];
  const double radius = std::abs(distance) * (std::tan(steepest) - std::tan(tilt)) + kWaists * shape_.waist / slant +
                        kFadeTail * 2 * pi / wave_number_;
  const Axis& axis = region_.grid().axes[a];
  const double farthest = std::max(centre - axis.coordinate(Place::node, axis.begin()),
                                   axis.coordinate(Place::node, axis.end(Place::half)) - centre);
  const double period = radius + std::max(radius, farthest);
  period_area_ *= period;
  const double apart = 2 * pi / period;
  const auto count_to = [&](double angle) {
    return static_cast<int>((wave_number_ * std::sin(angle) - middle) / apart);
  };
  for (int n = count_to(least); n <= count_to(most); ++n) wave_numbers_[part].push_back(middle + n * apart);
}

std::optional<AngularSpectrum::PlaneWave> AngularSpectrum::plane_wave(double along_a, double along_b) const {
  const int normal = region_.axis();
  const Vector& axis = shape_.direction;
  const std::optional<Crossing> crossing = Crossing::of(region_, spacing_, {along_a, along_b}, omega_, step_);
  if (!crossing) return std::nullopt;
  const auto& [k, difference, onward] = *crossing;
  // Its mirror image in the beam's axis fades with it, or an oblique beam would turn.
  const Vector across = k - dot(k, axis) * axis;
  const double share =
      fade(std::abs(k[normal]) / wave_number_) * fade(region_.sign() * (k - 2 * across)[normal] / wave_number_);
  if (share == 0 || dot(k, axis) <= 0) return std::nullopt;
  // E gets the part along the beam that frees it of divergence, and the factor dk⊥ / (dka dkb).
  const Vector electric = (share / std::abs(k[normal])) *
                          (dot(difference, axis) * shape_.electric - dot(difference, shape_.electric) * axis);
  return PlaneWave{{}, across, electric, (1 / (region_.permeability() * rate_)) * cross(difference, electric), onward};
}

std::array<double, 2> AngularSpectrum::profile(double radius, double width_squared) const {
  const bool is_round = region_.grid().dimension() == 3;
  const Vector first = direction_of(is_round ? shape_.electric : cross(unit_vector(2), shape_.direction));
  const Vector second = is_round ? cross(shape_.direction, first) : first;
  std::array<double, 2> centre{};
  std::array<double, 2> there{};
  for (const PlaneWave& wave : waves_) {
    const double exponent = -dot(wave.across, wave.across) / 4;
    const double amplitude = dot(wave.electric, shape_.electric) * std::exp(width_squared * exponent);
    const double ripple =
        (std::cos(radius * dot(wave.across, first)) + std::cos(radius * dot(wave.across, second))) / 2;
    centre = {centre[0] + amplitude, centre[1] + amplitude * exponent};
    there = {there[0] + amplitude * ripple, there[1] + amplitude * ripple * exponent};
  }
  const double ratio = there[0] / centre[0];
  return {ratio, (there[1] - ratio * centre[1]) / centre[0]};
}

void AngularSpectrum::find_amplitudes() {
  const double widest = shape_.waist * shape_.waist;
  width_squared_ = widest;
  for (int round = 0; round < 20 && waves_.size() > 1; ++round) {
    const auto [ratio, slope] = profile(shape_.waist, width_squared_);
    const double next = slope > 0 ? width_squared_ - (ratio - 1 / std::numbers::e) / slope : 0;
    const double last = std::exchange(width_squared_, std::clamp(next, 0.0, 2 * widest));
    if (std::abs(width_squared_ - last) < 1e-5 * widest) break;
  }
  double at_focus = 0;
  for (const PlaneWave& wave : waves_) {
    amplitudes_.push_back(std::exp(-width_squared_ * dot(wave.across, wave.across) / 4));
    at_focus += amplitudes_.back() * dot(wave.electric, shape_.electric);
  }
  for (double& amplitude : amplitudes_) amplitude *= dot(shape_.electric, shape_.electric) / at_focus;
}

double AngularSpectrum::waist() const {
  if (width_squared_ > 0 || waves_.size() < 2) return shape_.waist;
  double radius = shape_.waist;
  while (profile(radius, 0)[0] > 1 / std::numbers::e) radius = std::max(1.01 * radius, 1 / wave_number_);
  return radius;
}

double AngularSpectrum::power() const {
  double sum = 0;
  for (std::size_t n = 0; n < waves_.size(); ++n) {
    const PlaneWave& wave = waves_[n];
    sum += std::pow(amplitudes_[n], 2) * cross(wave.electric, wave.magnetic)[region_.axis()] *
           std::cos(wave.normal * spacing_[region_.axis()] / 2);
  }
  return region_.sign() * sum * period_area_ / 2;
}

Wavefront AngularSpectrum::on(const Lattice& lattice) const {
  const int normal = region_.axis();
  const std::array axes{region_.axis_across(0), region_.axis_across(1)};
  const double beyond =
      region_.sign() * (region_.grid().axes[normal].coordinate(Place::node, node_) - shape_.focus[normal]);
  const Vector central = wave_number_ * shape_.direction;
  const Vector offset = shape_.origin - shape_.focus;
  const double at_origin =
      central[axes[0]] * offset[axes[0]] + central[axes[1]] * offset[axes[1]] +
      plane_wave(central[axes[0]], central[axes[1]]).value_or(PlaneWave{}).normal * region_.sign() * offset[normal];
  Lattice from_focus = lattice;
  for (const int part : {0, 1}) {
    for (double& place : from_focus[part]) place -= shape_.focus[axes[part]];
  }
  Wavefront front;
  for (int field = 0; field < 4; ++field) {
    std::vector<Phasor> values(wave_numbers_[0].size() * wave_numbers_[1].size());
    for (std::size_t n = 0; n < waves_.size(); ++n) {
      const PlaneWave& wave = waves_[n];
      const double size = amplitudes_[n] * (field < 2 ? wave.electric : wave.magnetic)[axes[field % 2]];
      values[wave.index[1] * wave_numbers_[0].size() + wave.index[0]] =
          size * std::polar(1.0, wave.normal * (beyond - (field < 2 ? 0 : spacing_[normal] / 2)) - at_origin);
    }
    front[field] = fourier_sum(wave_numbers_, values, from_focus);
  }
  return front;
}

}  // namespace undula::maxwell
