#include "src/solvers/maxwell/ports/port.hpp"

#include "src/io/monitors/monitor.hpp"

namespace undula::maxwell {
namespace {

class LumpedEmitter final : public SignalEmitter {
 public:
  LumpedEmitter(const Signal& signal, double step, double wave_scale)
      : SignalEmitter(signal, step), wave_scale_(wave_scale) {}

  /// Half of the source's voltage goes toward a matched load.
  Incidence incidence(const Samples& transforms, double /*angular_frequency*/) const override {
    const double power = std::norm(transforms[0] / 2.0 * wave_scale_);
    return {transforms[0], power, power};
  }

 private:
  double wave_scale_;
};

/// The signal is a voltage in series with the port's resistance; it drives the equivalent current in parallel.
class LumpedSource final : public Source {
 public:
  explicit LumpedSource(const Port& port) : port_(port) {}

  void describe(Section& /*section*/) override {}
  void resolve(const Structure& /*structure*/) override {}
  bool has_incident_power() const override { return true; }

  std::unique_ptr<Emitter> emitter(const Structure& /*structure*/, const Box& cells,
                                   const Timeline& timeline) const override {
    auto emitter = std::make_unique<LumpedEmitter>(signal, timeline.step, port_.wave_scale());
    const Gap& gap = port_.gap;
    const Box mine = gap.edges() & cells;
    const double density = gap.sign() * kVacuumImpedance / port_.resistance / gap.area();
    for (std::int64_t n = 0; n < mine.size(); ++n) {
      emitter->currents.push_back(
          {gap.component(), mine.index(n), density, SignalEmitter::signal_for(gap.component())});
    }
    return emitter;
  }

 private:
  const Port& port_;
};

}  // namespace

void Port::describe(Section& section) {
  path = section.path();
  kind_ = section.kind({"mode", "lumped"});
  if (is_lumped()) {
    section.about("A resistor across a gap between conductors, on a line, a sheet or a box of the nearest nodes.");
    gap.describe(section);
    section.optional("resistance", resistance, "In ohms; in 2D, of one unit of depth.").above(0).at_most(1e12);
  } else {
    section.about("One mode of a guide, which must be straight there and go on out of the mesh.");
    search.describe(section);
    section.required("direction", direction_, "The way into the device.");
    section.optional("mode", mode, "Its number, from 0 for the highest index.").at_least(0).at_most(kMostModes - 1);
  }
  section.then([this] { require_plain_name(name, "_-"); });
}

void Port::resolve(Structure& structure) {
  if (is_lumped()) {
    gap.resolve(structure);
    return structure.add_load(gap.load(path, {Susceptibility::of_conductivity(kVacuumImpedance / resistance)}));
  }
  guide_ = Guide(structure, search).shifted(0);
  sign_ = guide_->sign_of(direction_);
  if (guide_->section().has_conductor()) add_frame(guide_->section().shifted(-sign_), path, structure);
}

bool Port::seems_to_face_out() const {
  if (is_lumped()) return false;
  const CrossSection& section = guide_->section();
  const Axis& axis = section.structure().grid().axes[section.normal()];
  const double ahead =
      sign_ > 0 ? axis.upper() - search.lower[section.normal()] : search.lower[section.normal()] - axis.lower();
  return axis.ends[sign_ > 0 ? 1 : 0].layer > 0 && ahead < 0.25 * (axis.upper() - axis.lower());
}

std::unique_ptr<Source> make_lumped_source(const Port& port) { return std::make_unique<LumpedSource>(port); }

}  // namespace undula::maxwell
