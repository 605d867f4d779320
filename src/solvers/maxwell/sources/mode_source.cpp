// A guide's mode, launched one way by the total-field/scattered-field method. Its shape changes with frequency, so it
// is found at a few anchor frequencies, and the signal is filtered into the parts that interpolate between them.
#include <fmt/format.h>

#include <numbers>

#include "src/solvers/maxwell/ports/port.hpp"

namespace undula::maxwell {
namespace {

using std::numbers::pi;
constexpr int kMostAnchors = 5;
constexpr double kRoundingShare = 1e-12;

/// What a source launches. The middle anchor has the sign of the wave.
struct GuidedWave {
  const CrossSection& section;
  int sign;
  const std::vector<GuidedMode>& anchors;

  /// ∫ e·h / 2 over the nodes that the windows share: ±1 for the same mode going the same way.
  double likeness_to(const GuidedWave& other) const {
    const int normal = section.normal();
    if (other.section.normal() != normal || other.sign != sign) return 0;
    const auto entries = View<char>::dense(nullptr, other.section.nodes());
    std::vector<Phasor> magnetic(2 * section.size());
    for (int entry = 0; entry < 2 * section.size(); ++entry) {
      Index at = section.nodes().index(entry % section.size());
      at[normal] = other.section.node();
      if (!other.section.nodes().contains(at)) continue;
      magnetic[entry] =
          other.anchors[other.anchors.size() / 2].h[entry / section.size() * other.section.size() + entries.offset(at)];
    }
    return overlap(section, anchors[anchors.size() / 2].e, magnetic).real();
  }

  /// What it gains on the mesh from its own plane to the other's. `step` is in the user's time.
  double phase_to(const GuidedWave& other, double omega, double step) const {
    step *= section.structure().units().light_speed;
    const double rate = 2 / step * std::sin(omega * step / 2);
    double index = 0;
    for (const GuidedMode& anchor : anchors) {
      double share = 1;
      for (const GuidedMode& each : anchors)
        share *= &each == &anchor ? 1 : (rate - each.omega) / (anchor.omega - each.omega);
      index += share * anchor.index().real();
    }
    const Axis& axis = section.structure().grid().axes[section.normal()];
    const int from = section.node();
    const int to = other.section.node();
    double phase = 0;
    for (int cell = std::min(from, to); cell < std::max(from, to); ++cell)
      phase += 2 * std::asin(std::clamp(index * rate * axis.spacing(cell) / 2, -1.0, 1.0));
    return sign * ((to > from ? phase : -phase) + index * rate * (other.section.offset() - section.offset()));
  }
};

/// For each anchor, two filters of the signal: one that passes that frequency unchanged and one that multiplies it by
/// i, both of which stop the other anchors. They are Lagrange's polynomials in cos(ωτ), which is what the mean of
/// s(t − τ) and s(t + τ) multiplies a wave by.
class AnchorEmitter final : public Emitter {
 public:
  AnchorEmitter(const Signal& signal, double step, const GuidedWave& wave) : signal_(signal), step_(step), wave_(wave) {
    const Units& units = wave.section.structure().units();
    power_scale = units.impedance;
    lag_ = wave.anchors.size() > 1 ? pi / 2 / (wave.anchors.back().omega * units.light_speed) : step;
    for (const GuidedMode& anchor : wave.anchors) angles_.push_back(anchor.omega * units.light_speed * lag_);
  }

  /// The same a quarter period later is the next.
  static int signal_for(int anchor, int kind) { return 4 * anchor + 2 * kind; }
  int signal_count() const override { return 4 * static_cast<int>(angles_.size()); }

  bool tabulate(double time, double* signals) override {
    const auto count = static_cast<int>(angles_.size());
    for (const int kind : {kE, kH}) {
      Taps taps{};
      for (int n = 0; n < 2 * count; ++n)
        taps[n] = signal_(time + (kind == kE ? step_ / 2 : 0) + (n - count + 0.5) * lag_);
      for (int anchor = 0; anchor < count; ++anchor) filter(taps, anchor, signals + signal_for(anchor, kind));
    }
    return std::all_of(signals, signals + signal_count(), [](double value) { return std::isfinite(value); });
  }

  Samples samples(double time) const override { return {signal_(time)}; }

  /// Different modes are orthogonal, so only two launches of one mode interfere.
  Interference interference(const Samples& own, const Emitter& other, const Samples& others,
                            double omega) const override {
    const auto* guided = dynamic_cast<const AnchorEmitter*>(&other);
    const double likeness = guided != nullptr ? wave_.likeness_to(guided->wave_) : 0;
    if (std::abs(likeness) < 0.5) return {};
    const Phasor carried = std::polar(1.0, wave_.phase_to(guided->wave_, omega, step_));
    return {std::copysign(2 * power_scale, likeness) * (own[0] * carried * std::conj(others[0])).real()};
  }

 private:
  using Taps = std::array<double, 2 * kMostAnchors>;

  void filter(Taps taps, int anchor, double* pair) const {
    for (int other = 0; other < std::ssize(angles_); ++other) {
      const double stopped = std::cos(angles_[other]);
      const double passed = std::cos(angles_[anchor]);
      for (int n = 0; n + 2 < std::ssize(taps) && other != anchor; ++n)
        taps[n] = ((taps[n] + taps[n + 2]) / 2 - stopped * taps[n + 1]) / (passed - stopped);
    }
    pair[0] = (taps[0] + taps[1]) / (2 * std::cos(angles_[anchor] / 2));
    pair[1] = (taps[0] - taps[1]) / (2 * std::sin(angles_[anchor] / 2));
  }

  const Signal& signal_;
  double step_;
  GuidedWave wave_;
  double lag_ = 0;
  std::vector<double> angles_;
};

/// Chebyshev's points, as many as the band's width needs.
std::vector<double> anchors_in(const FrequencyRange& band) {
  const double centre = (band[0] + band[1]) / 2;
  const double half = (band[1] - band[0]) / 2;
  const int count = half < 0.005 * centre ? 1 : half < 0.12 * centre ? 3 : kMostAnchors;
  std::vector<double> anchors(count);
  for (int n = 0; n < count; ++n) anchors[n] = centre - half * std::cos(pi * (n + 0.5) / count);
  return anchors;
}

class ModeSource : public Source {
 public:
  bool has_incident_power() const override { return true; }
  bool follows_medium() const override { return true; }

  void review(const Structure& structure, const Timeline& timeline, const FrequencyRange& /*monitored*/) override {
    const Band band = signal.band(timeline);
    const double scale = 2 * pi / structure.units().light_speed;
    if (!(band.centre > 0)) throw InputError("a mode needs a signal that oscillates");
    const FrequencyRange emitted{scale * (band.is_known ? band.lowest : band.centre), scale * band.highest};
    modes_ = guide->require_mode(anchors_in(fitted_band && band.is_known ? *fitted_band : emitted), mode);
    signs_.assign(modes_.size(), 1);
    for (std::size_t n = 1; n < modes_.size(); ++n) {
      const double likeness = overlap(guide->section(), modes_[n - 1].e, modes_[n].h).real();
      signs_[n] = likeness > 0 ? signs_[n - 1] : -signs_[n - 1];
      if (std::abs(likeness) > 0.5) continue;
      throw InputError(
          fmt::format("mode {} changes places with another between the wavelengths {:.5g} and {:.5g}; "
                      "narrow the band",
                      mode, 2 * pi / modes_[n].omega, 2 * pi / modes_[n - 1].omega));
    }
  }

  std::unique_ptr<Emitter> emitter(const Structure& /*structure*/, const Box& cells,
                                   const Timeline& timeline) const override {
    auto emitter = std::make_unique<AnchorEmitter>(signal, timeline.step, GuidedWave{guide->section(), sign, modes_});
    for (int anchor = 0; anchor < std::ssize(modes_); ++anchor) add_currents(anchor, cells, emitter->currents);
    return emitter;
  }

 protected:
  std::optional<Guide> guide;
  int sign = 1;
  int mode = 0;
  std::optional<FrequencyRange> fitted_band;

 private:
  /// E on the plane lacks the wave's H half a cell upstream, and that H has too much of the wave's E.
  void add_currents(int anchor, const Box& cells, std::vector<Current>& currents) const {
    const CrossSection& section = guide->section();
    const GuidedMode& wave = modes_[anchor];
    const Axis& axis = section.structure().grid().axes[section.normal()];
    const int upstream = section.node() - (sign > 0 ? 1 : 0);
    const Phasor half_cell = wave.half_cell_factor(axis.spacing(upstream));
    const Phasor scale = signs_[anchor] * signs_[modes_.size() / 2] / std::sqrt(half_cell + 1.0 / half_cell) *
                         std::sqrt(2 * section.structure().units().impedance) *
                         std::exp(Phasor(0, -sign * section.offset()) * wave.wave_number);
    const auto add = [&](int component, const Index& at, Phasor weight) {
      if (!cells.contains(at) || weight == 0.0) return;
      const int first = AnchorEmitter::signal_for(anchor, component / 3);
      currents.insert(currents.end(),
                      {{component, at, weight.real(), first}, {component, at, weight.imag(), first + 1}});
    };
    // A drive meets only the diagonal of ε⁻¹, so the other terms go into its weights.
    std::vector<Phasor> magnetic = wave.h;
    for (const auto& [row, column, weight] : section.couplings())
      magnetic[row] += weight * wave.h[column] /
                       section.inverse_permittivity(row / section.size(), row % section.size(), wave.omega);
    // In 2D the other polarisation has only rounding, and need not be stepped.
    const bool is_planar = section.structure().grid().dimension() == 2 &&
                           std::min(wave.share_along_a, 1 - wave.share_along_a) < kRoundingShare;
    for (int entry = 0; entry < 2 * section.size(); ++entry) {
      const int part = entry / section.size();
      if (is_planar && (part == 0) != (wave.share_along_a > 0.5)) continue;
      Index at = section.nodes().index(entry % section.size());
      add(section.axis_of(part), at,
          scale * magnetic[entry] / half_cell / cell_width(axis, Place::node, section.node()));
      at[section.normal()] = upstream;
      add(3 + section.axis_of(1 - part), at,
          scale * wave.e[entry] * ((part == 0 ? sign : -sign) / axis.spacing(upstream)));
    }
  }

  std::vector<GuidedMode> modes_;
  std::vector<double> signs_;  ///< That make them alike.
};

class GivenModeSource final : public ModeSource {
 public:
  void describe(Section& section) override {
    section.about("A mode of a guide, launched one way from a window across it.");
    search_.describe(section);
    section.required("direction", direction_, "The way it goes.");
    section.optional("mode", mode, "Its number, from 0 for the highest index.").at_least(0).at_most(kMostModes - 1);
    section.required("signal", signal, "Its amplitude over time, whose square is its power: in watts, in `si` units.");
    section.optional("frame", has_frame_,
                     "Where the window holds a conductor, add a resistive wire round its open edges.");
  }

  void add_to(Structure& structure) override {
    const CrossSection section = CrossSection(structure, search_.lower, search_.upper).shifted(0);
    if (has_frame_ && section.has_conductor()) add_frame(section, path, structure);
  }

  void resolve(const Structure& structure) override {
    guide = Guide(structure, search_).shifted(0);
    sign = guide->sign_of(direction_);
  }

 private:
  ModeSearch search_;
  Direction direction_;
  bool has_frame_ = true;
};

/// It lies a cell behind the port, so that the port's plane sees the wave.
class PortModeSource final : public ModeSource {
 public:
  PortModeSource(const Port& port, const FrequencyRange& band) : port_(port) { fitted_band = band; }

  void describe(Section& /*section*/) override {}

  void resolve(const Structure& /*structure*/) override {
    sign = port_.sign();
    mode = port_.mode;
    guide = port_.guide().shifted(-sign);
  }

 private:
  const Port& port_;
};

}  // namespace

std::unique_ptr<Source> make_mode_source() { return std::make_unique<GivenModeSource>(); }

std::unique_ptr<Source> make_port_mode_source(const Port& port, const FrequencyRange& band) {
  return std::make_unique<PortModeSource>(port, band);
}

}  // namespace undula::maxwell
