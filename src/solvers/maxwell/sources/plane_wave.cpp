#include <fmt/format.h>

#include "src/solvers/maxwell/medium/stack.hpp"
#include "src/solvers/maxwell/sources/normal_wave.hpp"
#include "src/solvers/maxwell/sources/oblique_wave.hpp"

namespace undula::maxwell {
namespace {

void require_plain_layers(const Structure& structure, int axis) {
  const Scene scene = layers_across(structure, axis);
  for (const Solid* solid : scene.solids) {
    const Material& layer = structure.materials()[solid->material];
    const bool has_skin = solid->skin >= 0 || (!layer.is_conductor && structure.is_good_conductor(solid->material));
    if (has_skin || !(layer.is_conductor || layer.is_uniform_and_isotropic())) {
      throw InputError(
          fmt::format("its box lies on a layer of {}; that must be pec, or uniform, isotropic and no good conductor",
                      solid->skin >= 0 ? structure.materials()[solid->skin].name : layer.name));
    }
  }
}

/// The cosine and the sine, exact at right angles.
std::array<double, 2> turn_of(double degrees) {
  const Phasor turn = std::polar(1.0, degrees * kTwoPi / 360);
  if (std::fmod(degrees, 90) == 0) return {std::round(turn.real()), std::round(turn.imag())};
  return {turn.real(), turn.imag()};
}

class PlaneWave final : public Source {
 public:
  void describe(Section& section) override {
    section.about(
        "A plane wave that exists only in a box, or only beyond a plane; elsewhere the mesh holds what it scatters. "
        "Layers may cross the box. Give `position`, or `lower` and `upper`.");
    section.required("direction", direction_, "The way it goes, or the axis from which `angle` is measured.");
    section.optional("angle", angle_, "In degrees from `direction`, and the same at all frequencies.")
        .at_least(-89)
        .at_most(89);
    section.optional("azimuth", azimuth_,
                     "Where `angle` turns it: in degrees from the first of the other axes toward the second, taken in "
                     "the order x, y, z. 0 if left out.");
    Key& polarization =
        section.required("polarization", polarization_,
                         "E, whose part along a `direction` that is an axis follows from the rest. Right is the way "
                         "that a screw turns as it goes with the wave.");
    polarization.type = "s, p, left, right, " + polarization.type;
    polarization.read = [this](const Value& value) {
      if (std::ranges::count(std::array{"s", "p", "left", "right"}, value.node.text) == 0)
        return Codec<Direction>::read(value, polarization_);
      named_ = value.node.text;
    };
    section.optional("position", where_.position, "The plane's place along that axis.");
    section.optional("lower", where_.lower, "The box's corner with the lowest coordinates.");
    section.optional("upper", where_.upper, "The opposite corner.");
    section.required("signal", signal, "E where the wave enters; under Bloch sides, at normal incidence.");
  }

  void add_to(Structure& structure) override {
    if ((angle_ || azimuth_) && !direction_.axis())
      throw InputError("angle and azimuth need a direction that is an axis");
    const int axis = normal_axis(structure);
    where_.resolve(structure.grid(), axis);
    region_.emplace(structure, where_.lower, where_.upper, axis, direction_.vector[axis] > 0 ? 1 : -1, true);
    if (region_->is_layered()) require_plain_layers(structure, axis);
    aim(structure);
    for (const int a : {region_->axis_across(0), region_->axis_across(1)}) {
      if (shape_.direction[a] == 0 || region_->is_closed(a)) continue;
      if (a < structure.grid().dimension() && !structure.grid().axes[a].is_periodic())
        throw InputError(fmt::format(
            "it slants along {}, so it needs periodic sides there, or a box that keeps clear of both", kAxes[a]));
      slowness_[a] = region_->index() * shape_.direction[a];
    }
    if (slowness_ != Vector{}) structure.set_slant({slowness_, axis});
  }

  void resolve(const Structure& structure) override {
    if (length(structure.slowness() - slowness_) > 1e-9 ||
        (structure.slant() && structure.slant()->normal != region_->axis()))
      throw InputError("the plane waves of a periodic cell must all have the same angle, azimuth and medium");
    if (structure.parts() == 1) return;
    if (is_filtered())
      throw InputError("an angle and a circular polarization need plain periodic sides, and not Bloch ones");
    if (structure.bloch_vector()[region_->axis()] != 0)
      throw InputError("the axis of its direction cannot have Bloch sides");
    for (int a = 0; a < structure.grid().dimension(); ++a) {
      if (structure.bloch_vector()[a] != 0 && !structure.grid().axes[a].is_uniform())
        throw InputError("an oblique wave needs its Bloch axes to be uniform");
    }
  }

  void review(const Structure& structure, const Timeline& timeline, const FrequencyRange& monitored) override {
    if (is_filtered()) oblique_.emplace(structure, *region_, shape_, timeline, monitored, *this);
  }
  bool may_start_early() const override { return is_filtered() || angle_; }

  std::optional<Entrance> entrance() const override {
    if (!region_) return std::nullopt;
    const auto across = [&](int part) { return shape_.electric[region_->axis_across(part)] / shape_.size(); };
    return Entrance{region_->axis(),
                    region_->sign(),
                    shape_.origin[region_->axis()],
                    {shape_.electric[0].real(), shape_.electric[1].real(), shape_.electric[2].real()},
                    {across(0), across(1)}};
  }
  bool is_plane_wave() const override { return true; }
  const TotalField* region() const override { return region_ ? &*region_ : nullptr; }
  std::unique_ptr<Emitter> emitter(const Structure& structure, const Box& cells,
                                   const Timeline& timeline) const override {
    if (oblique_) return oblique_->emitter(*this, cells, timeline);
    return normal_emitter(structure, cells, *region_, *entrance(), signal, timeline.step);
  }

 private:
  bool is_filtered() const { return !Direction{shape_.direction}.axis() || named_ == "left" || named_ == "right"; }

  /// That of any layers; else one that is not periodic, and then the nearest to the direction.
  int normal_axis(const Structure& structure) const {
    if (direction_.axis()) return *direction_.axis();
    const auto rank = [&](int a) {
      const bool is_crossed = a < structure.grid().dimension() && direction_.vector[a] != 0;
      return std::tuple(is_crossed, is_crossed && !Stack::of(structure, a).is_uniform(),
                        is_crossed && !structure.grid().axes[a].is_periodic(), std::abs(direction_.vector[a]));
    };
    return std::ranges::max(std::array{2, 1, 0}, {}, rank);
  }

  /// Across the normal, in the plane of incidence.
  Vector heading(const Structure& structure) const {
    const int axis = region_->axis();
    Vector across = direction_.vector;
    across[axis] = 0;
    if (across == Vector{}) across = structure.bloch_vector();
    if (across != Vector{}) return direction_of(across);
    const auto [cosine, sine] = turn_of(azimuth_.value_or(0));
    return cosine * unit_vector(axis == 0 ? 1 : 0) + sine * unit_vector(axis == 2 ? 1 : 2);
  }

  void aim(const Structure& structure) {
    const int axis = region_->axis();
    const Vector normal = region_->sign() * unit_vector(axis);
    const Vector toward = heading(structure);
    const auto [cosine, sine] = turn_of(angle_.value_or(0));
    const Vector along = shape_.direction = angle_ ? cosine * normal + sine * toward : direction_of(direction_.vector);
    const Vector p = dot(along, normal) * toward - dot(along, toward) * normal;
    const Vector s = cross(along, p);
    const Vector linear = named_.empty() ? given_field(along) : named_ == "s" ? s : p;
    const double turning = named_ == "right" ? 1 : named_ == "left" ? -1 : 0;
    for (int a = 0; a < 3; ++a) {
      shape_.electric[a] = Phasor(linear[a], turning * s[a]) / std::hypot(1.0, turning);
      if (a != axis && region_->is_closed(a)) shape_.origin[a] = (where_.lower[a] + where_.upper[a]) / 2;
    }
    shape_.origin[axis] = (region_->sign() > 0 ? where_.lower : where_.upper)[axis];
  }

  Vector given_field(const Vector& along) const {
    const Vector& given = polarization_.vector;
    const int axis = region_->axis();
    const Vector across = direction_.axis() ? given - (dot(given, along) / along[axis]) * unit_vector(axis)
                                            : given - dot(given, along) * along;
    if ((direction_.axis() && given[axis] != 0) || length(across) < 1e-9 * length(given))
      throw InputError("polarization must be at right angles to direction");
    return (length(given) / length(across)) * across;
  }

  Direction direction_;
  std::optional<double> angle_;
  std::optional<double> azimuth_;
  Direction polarization_;
  std::string named_;  ///< In its place.
  PlaneOrBox where_;
  std::optional<TotalField> region_;
  WaveShape shape_;
  Vector slowness_{};
  std::optional<ObliqueWave> oblique_;
};

}  // namespace

std::unique_ptr<Source> make_plane_wave() { return std::make_unique<PlaneWave>(); }

}  // namespace undula::maxwell
