#include <numbers>

#include "src/io/input/geometry.hpp"
#include "src/solvers/maxwell/sources/total_field.hpp"

namespace undula::maxwell {
namespace {

class GaussianBeam final : public Source {
 public:
  void describe(Section& section) override {
    section.about(
        "A paraxial beam, launched one way from a plane across the mesh. Its shape is exact at the signal's centre "
        "frequency.");
    section.required("direction", direction_, "The way it goes. The plane lies across the axis nearest to this.");
    section.required("polarization", polarization_, "E at the focus; any part along the beam is dropped.");
    section.required("position", where_.position, "The plane's place along that axis.");
    section.required("focus", focus_, "The centre of the waist, which may lie outside the mesh.");
    section.required("waist", waist_, "The radius there at which E has fallen to 1/e.").above(0);
    section.required("signal", signal, "E over time.");
  }

  void resolve(const Structure& structure) override {
    const Grid& grid = structure.grid();
    require_coordinates(grid, focus_);
    along_ = direction_of(direction_.vector);
    for (int a = grid.dimension(); a < 3; ++a) {
      if (along_[a] != 0) throw InputError("direction has a part along " + kAxes[a] + ", which the mesh lacks");
    }
    electric_ = polarization_.vector - dot(polarization_.vector, along_) * along_;
    if (length(electric_) < 1e-9 * length(polarization_.vector))
      throw InputError("polarization must not be along direction");
    if (structure.parts() > 1) throw InputError("a beam cannot be used with Bloch sides");
    const auto axis = static_cast<int>(
        std::ranges::max_element(along_, {}, [](double part) { return std::abs(part); }) - along_.begin());
    where_.resolve(grid, axis);
    region_.emplace(structure, where_.lower, where_.upper, axis, along_[axis] > 0 ? 1 : -1);
  }

  std::unique_ptr<Emitter> emitter(const Structure& structure, const Box& cells,
                                   const Timeline& timeline) const override {
    const double carrier = 2 * std::numbers::pi * signal.band(timeline).centre;
    if (!(carrier > 0)) throw InputError(path + ".signal: a beam needs a signal that oscillates");
    const double index = std::sqrt(region_->permittivity() * region_->permeability());
    const double wave_number = index * carrier / structure.units().light_speed;
    const std::array<Vector, 2> amplitudes{electric_, (index / region_->permeability()) * cross(along_, electric_)};
    // The phase is counted from where the beam's axis meets the plane.
    const int axis = region_->axis();
    const double start = (*where_.position - focus_[axis]) / along_[axis];

    auto emitter = std::make_unique<SignalEmitter>(signal, timeline.step, carrier);
    region_->for_corrections(cells, [&](const Current& current, int component, const Index& at) {
      const Vector offset = structure.position(component, at) - padded(focus_);
      const double z = dot(offset, along_);
      const Vector across = offset - z * along_;
      const Phasor spread(1, 2 * z / (wave_number * waist_ * waist_));
      const Phasor scalar =
          std::pow(spread, (1 - structure.grid().dimension()) / 2.0) *
          std::exp(Phasor(0, wave_number * (z - start)) - dot(across, across) / (waist_ * waist_ * spread));
      // The part along the beam is what frees the field of divergence, to first order.
      const Vector& amplitude = amplitudes[component / 3];
      const Phasor lengthwise = Phasor(0, -2) * dot(amplitude, across) / (wave_number * waist_ * waist_ * spread);
      const Phasor value = scalar * (amplitude[component % 3] + lengthwise * along_[component % 3]);
      for (const bool is_delayed : {false, true}) {
        emitter->currents.push_back({current.component, current.at,
                                     current.weight * (is_delayed ? value.imag() : value.real()),
                                     SignalEmitter::signal_for(current.component, is_delayed)});
      }
    });
    return emitter;
  }

 private:
  Direction direction_;
  Direction polarization_;
  PlaneOrBox where_;
  std::vector<double> focus_;
  double waist_ = 0;
  Vector along_{};
  Vector electric_{};
  std::optional<TotalField> region_;
};

}  // namespace

std::unique_ptr<Source> make_gaussian_beam() { return std::make_unique<GaussianBeam>(); }

}  // namespace undula::maxwell
