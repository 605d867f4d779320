#include "src/solvers/maxwell/sources/normal_wave.hpp"

#include <map>

#include "src/solvers/maxwell/sources/free_wave.hpp"
#include "src/solvers/maxwell/sources/incident_line.hpp"

namespace undula::maxwell {
namespace {

/// Its signals are the real and imaginary parts of the incident line's values, as far as this rank needs them.
class NormalEmitter final : public FreeWaveEmitter {
 public:
  NormalEmitter(const Structure& structure, const Box& cells, const TotalField& region, const Entrance& entrance,
                const Signal& signal, double step)
      : FreeWaveEmitter(region),
        structure_(structure),
        entrance_(entrance),
        signal_(signal),
        step_(step),
        line_(structure, region, entrance, step * structure.units().light_speed, false) {
    if (region.is_layered()) layered_.emplace(structure, region, entrance, step * structure.units().light_speed, true);
    const int axis = region.axis();
    const Vector magnetic = cross(unit_vector(axis), entrance.polarization);
    std::map<std::pair<int, int>, int> numbers;
    currents.reserve(2 * cells.with(axis, 0, structure.parts()).size());
    region.for_corrections(cells, [&](Current current, int component, const Index& at) {
      if (structure.parts() == 1 && (component < 3 ? entrance.polarization : magnetic)[component % 3] == 0) return;
      const auto [entry, is_new] = numbers.try_emplace({component, at[axis]}, signal_count());
      if (is_new) values_.push_back(entry->first);
      if (structure.parts() > 1)
        current.weight *= std::polar(1.0, dot(structure.bloch_vector(), structure.position(component, at)));
      for (int part = 0; part < structure.parts(); ++part, current.weight *= Phasor(0, 1)) {
        current.signal = entry->second + part;
        currents.push_back(current);
      }
    });
  }

  int signal_count() const override { return static_cast<int>(values_.size()) * structure_.parts(); }

  bool tabulate(double time, double* signals) override {
    line_.advance_magnetic();
    if (layered_) layered_->advance_magnetic();
    const IncidentLine& incident = layered_ ? *layered_ : line_;
    for (const auto& [component, index] : values_) {
      *signals++ = incident(component, index).real();
      if (structure_.parts() == 2) *signals++ = incident(component, index).imag();
    }
    const double emitted = signal_(time + step_ / 2 + line_.lead() / structure_.units().light_speed);
    line_.advance_electric(emitted);
    if (layered_) layered_->advance_electric(emitted);
    return std::isfinite(
        std::abs(line_(0, region().entry_node()) + line_(1, region().entry_node()) + line_(2, region().entry_node())));
  }

  void checkpoint(Archive& archive) override {
    line_.checkpoint(archive, "");
    if (layered_) layered_->checkpoint(archive, "layered_");
  }

  Samples samples(double /*time*/) const override {
    const int node = region().entry_node();
    const int a = (region().axis() + 1) % 3;
    const int b = (region().axis() + 2) % 3;
    const auto magnetic = [&](int c) { return (line_(3 + c, node - 1) + line_(3 + c, node)) / 2.0; };
    return {line_(a, node), line_(b, node), magnetic(a), magnetic(b)};
  }

  Incidence incidence(const Samples& transforms, double angular_frequency) const override {
    const auto& [ea, eb, ha, hb] = transforms;
    const double intensity = region().sign() * (ea * std::conj(hb) - eb * std::conj(ha)).real() / 2;
    const Vector along = direction_of(entrance_.polarization);
    const Phasor at_node = ea * along[(region().axis() + 1) % 3] + eb * along[(region().axis() + 2) % 3];
    const double squared = std::pow(region().index(angular_frequency) * angular_frequency, 2);
    const Phasor wave_number = std::sqrt(Phasor(squared - dot(structure_.bloch_vector(), structure_.bloch_vector())));
    const double shift =
        entrance_.position - structure_.grid().axes[region().axis()].coordinate(Place::node, region().entry_node());
    return {at_node * std::exp(Phasor(0, region().sign() * shift) * wave_number), intensity * region().area(),
            intensity};
  }

  /// It leaves out the Bloch factor, which all plane waves share.
  Wavefront front(const Samples& transforms, double omega, int node, const Lattice& lattice) const override {
    const int entry = region().entry_node();
    const Axis& axis = structure_.grid().axes[region().axis()];
    Phasor phase = 0;
    for (int cell = std::min(entry, node); cell < std::max(entry, node); ++cell)
      phase += 2.0 * half_cell_phase(omega, axis.spacing(cell));
    const Phasor carried = std::exp(Phasor(0, node > entry ? region().sign() : -region().sign()) * phase);
    // The samples' H is the mean of that half a cell to either side.
    const Phasor half = half_cell_phase(omega, region().spacing_before(node));
    const Phasor upstream = std::exp(Phasor(0, -1) * half) / std::cos(half);
    Wavefront fields;
    for (int n = 0; n < 4; ++n)
      fields[n].assign(lattice[0].size() * lattice[1].size(), transforms[n] * carried * (n < 2 ? 1 : upstream));
    return fields;
  }

 private:
  /// By the mesh's own dispersion relation.
  Phasor half_cell_phase(double omega, double spacing) const {
    const double step = step_ * structure_.units().light_speed;
    double squared = std::pow(region().index(omega) * 2 / step * std::sin(omega * step / 2), 2);
    for (int a = 0; a < structure_.grid().dimension(); ++a) {
      const double width = structure_.grid().axes[a].spacing();
      squared -= std::pow(2 / width * std::sin(structure_.bloch_vector()[a] * width / 2), 2);
    }
    return std::asin(std::sqrt(Phasor(squared)) * spacing / 2.0);
  }

  const Structure& structure_;
  Entrance entrance_;
  const Signal& signal_;
  double step_;
  IncidentLine line_;  ///< It meets nothing, so it gives the incident power.
  std::optional<IncidentLine> layered_;
  std::vector<std::pair<int, int>> values_;  ///< Component and index.
};

}  // namespace

std::unique_ptr<Emitter> normal_emitter(const Structure& structure, const Box& cells, const TotalField& region,
                                        const Entrance& entrance, const Signal& signal, double step) {
  return std::make_unique<NormalEmitter>(structure, cells, region, entrance, signal, step);
}

}  // namespace undula::maxwell
