#include <fmt/format.h>

#include <numbers>

#include "src/io/input/geometry.hpp"
#include "src/solvers/maxwell/sources/angular_spectrum.hpp"
#include "src/solvers/maxwell/sources/filtered_wave.hpp"
#include "src/solvers/maxwell/sources/lattice_wave.hpp"
#include "src/solvers/maxwell/sources/paraxial_beam.hpp"

namespace undula::maxwell {
namespace {

/// Of the beam's peak: where it is fainter, the filters need not reach its delay.
constexpr double kFaint = 1e-4;
/// Of the waist and of the power: shortfalls beyond this get a warning.
constexpr double kNoticeable = 0.02;

class GaussianBeam final : public Source {
 public:
  void describe(Section& section) override {
    section.about(
        "A beam, launched one way from a plane across the mesh. It has the same direction, waist and focus at every "
        "frequency.");
    section.required("direction", direction_, "The way it goes. The plane lies across the axis nearest to this.");
    section.required("polarization", polarization_, "E at the focus; any part along the beam is dropped.");
    section.required("position", where_.position, "The plane's place along that axis.");
    section.required("focus", focus_, "The centre of the waist, which may lie outside the mesh.");
    section.required("waist", shape_.waist, "The radius there at which E has fallen to 1/e.").above(0);
    section.required("signal", signal, "E at the focus over time, as timed where the beam's axis meets the plane.");
    section.optional("paraxial", is_paraxial_,
                     "Take the paraxial shape at the signal's centre frequency for all frequencies. Spectra are then "
                     "over the signal, as for a current.");
  }

  void resolve(const Structure& structure) override {
    const Grid& grid = structure.grid();
    require_coordinates(grid, focus_);
    const Vector along = shape_.direction = direction_of(direction_.vector);
    for (int a = grid.dimension(); a < 3; ++a) {
      if (along[a] != 0) throw InputError("direction has a part along " + kAxes[a] + ", which the mesh lacks");
    }
    shape_.electric = polarization_.vector - dot(polarization_.vector, along) * along;
    if (length(shape_.electric) < 1e-9 * length(polarization_.vector))
      throw InputError("polarization must not be along direction");
    if (structure.parts() > 1) throw InputError("a beam cannot be used with Bloch sides");
    if (structure.slant()) throw InputError("a beam cannot be used with a plane wave at a fixed angle");
    const auto axis = static_cast<int>(std::ranges::max_element(along, {}, [](double part) { return std::abs(part); }) -
                                       along.begin());
    where_.resolve(grid, axis);
    region_.emplace(structure, where_.lower, where_.upper, axis, along[axis] > 0 ? 1 : -1);
    shape_.focus = padded(focus_);
    shape_.origin = shape_.focus + ((*where_.position - focus_[axis]) / along[axis]) * along;
    light_speed_ = structure.units().light_speed;
  }

  void review(const Structure& /*structure*/, const Timeline& timeline, const FrequencyRange& monitored) override {
    step_ = timeline.step * light_speed_;
    Passband band = Passband::of(signal, timeline);
    if (!(band.centre > 0)) throw InputError("a beam needs a signal that oscillates");
    if (is_paraxial_) return;
    band.widen(monitored, light_speed_);
    note_shortfalls(std::min(band.centre / light_speed_, monitored[0]));
    const double highest = band.top() / light_speed_;
    const auto wave_number = [&](int part) {
      return AngularSpectrum::highest_wave_number(shape_, region_->axis_across(part),
                                                  region_->index(highest) * highest);
    };
    wave_.emplace(*region_, shape_.focus, std::array{wave_number(0), wave_number(1)}, light_speed_,
                  [this](double omega, int node, const Lattice& lattice) {
                    return AngularSpectrum(shape_, *region_, node, step_, omega).on(lattice);
                  });
    wave_->fit(band, delays(band));
    time_by_filters(*this, {&wave_->bank(), 1}, timeline);
  }

  bool may_start_early() const override { return !is_paraxial_; }
  bool has_incident_power() const override { return !is_paraxial_; }
  const TotalField* region() const override { return region_ ? &*region_ : nullptr; }

  std::unique_ptr<Emitter> emitter(const Structure& structure, const Box& cells,
                                   const Timeline& timeline) const override {
    if (is_paraxial_) return paraxial_emitter(shape_, *region_, structure, signal, cells, timeline);
    return wave_->emitter(*this, structure, cells, timeline);
  }

 private:
  /// `omega` is in radians per length.
  AngularSpectrum spectrum(double omega) const { return {shape_, *region_, region_->entry_node(), step_, omega}; }

  /// The least and the greatest on the plane. The fronts are flat near the focus and spheres far from it, and no
  /// steeper than the beam's waves allow.
  std::array<double, 2> delays(const Passband& band) const {
    std::array<double, 2> range{};
    const Lattice& lattice = wave_->lattice();
    const double slowness = region_->index() / light_speed_;
    for (const double omega : {std::max(band.lowest, band.centre / 5), band.centre, band.highest}) {
      const Wavefront front = spectrum(omega / light_speed_).on(lattice);
      const double spread = std::min(1.0, 6 / (slowness * omega * shape_.waist));
      for (std::size_t n = 0; n < front[0].size(); ++n) {
        if (std::abs(front[0][n]) + std::abs(front[1][n]) < kFaint * length(shape_.electric)) continue;
        Vector point = shape_.origin;
        point[region_->axis_across(0)] = lattice[0][n % lattice[0].size()];
        point[region_->axis_across(1)] = lattice[1][n / lattice[0].size()];
        const Vector offset = point - shape_.focus;
        const double flat = dot(point - shape_.origin, shape_.direction);
        const double bulge = std::min(spread * length(cross(offset, shape_.direction)),
                                      length(offset) - std::abs(dot(offset, shape_.direction)));
        range = {std::min(range[0], slowness * (flat - bulge)), std::max(range[1], slowness * (flat + bulge))};
      }
    }
    return range;
  }

  /// At the longest wavelength that matters, where the beam is widest.
  void note_shortfalls(double omega) {
    const AngularSpectrum beam = spectrum(omega);
    if (const double waist = beam.waist(); waist > (1 + kNoticeable) * shape_.waist) {
      doubts.push_back(fmt::format("at the wavelength {:.4g}, diffraction allows no waist below {:.3g}, so it has that",
                                   kTwoPi / omega, waist));
    }
    // Between walls the mesh holds just a part of a symmetric beam.
    for (int a = 0; a < region_->grid().dimension(); ++a) {
      if (a != region_->axis() && std::ranges::count(region_->grid().axes[a].ends, Edge::mirror, &AxisEnd::edge) > 0)
        return;
    }
    const Aperture aperture(*region_, *region_, omega);
    const Wavefront front = beam.on(aperture.lattice());
    const double lost = 1 - aperture.flux(front, front).real() / beam.power();
    if (lost <= kNoticeable) return;
    doubts.push_back(
        fmt::format("at the wavelength {:.4g}, {:.0f}% of its power passes outside the mesh, and the rest is "
                    "diffracted; widen the mesh, or move the plane toward the focus",
                    kTwoPi / omega, 100 * lost));
  }

  Direction direction_;
  Direction polarization_;
  PlaneOrBox where_;
  std::vector<double> focus_;
  BeamShape shape_;
  bool is_paraxial_ = false;
  std::optional<TotalField> region_;
  double light_speed_ = 1;
  double step_ = 0;  ///< In length / c.
  std::optional<LatticeWave> wave_;
};

}  // namespace

std::unique_ptr<Source> make_gaussian_beam() { return std::make_unique<GaussianBeam>(); }

}  // namespace undula::maxwell
