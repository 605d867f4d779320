// A Source is a [source.NAME] table; its Emitter feeds a run.
#pragma once

#include "src/io/data/signal.hpp"
#include "src/io/output/archive.hpp"
#include "src/solvers/maxwell/input/structure.hpp"

namespace undula::maxwell {

class TotalField;

/// A step adds weight × signal × dt / ε to a component of E, or × dt / μ to one of H.
struct Current {
  int component = 0;
  Index at{};
  Phasor weight;
  int signal = 0;
};

/// What spectra are measured against at one frequency.
struct Incidence {
  Phasor amplitude = 1;
  double power = 1;
  double intensity = 1;
};

/// What two waves bring together, beyond the sum of what each would alone.
struct Interference {
  double power = 0;
  double intensity = 0;
};

class Emitter {
 public:
  /// The first two are at the time of E, and the others half a step earlier.
  using Samples = std::array<Phasor, 4>;

  virtual ~Emitter() = default;

  /// Those on the cells that it was made for.
  std::vector<Current> currents;
  /// What the mesh's flux is for each unit of the user's power.
  double power_scale = 1;

  virtual int signal_count() const = 0;
  /// The signals of the step that starts at `time`. Steps come in order. False, on all ranks, if one is not finite.
  virtual bool tabulate(double time, double* signals) = 0;
  /// What `tabulate` has changed.
  virtual void checkpoint(Archive& /*archive*/) {}

  /// What it emits at `time`, the end of the last step tabulated; and what the transforms of such samples mean.
  virtual Samples samples(double time) const = 0;
  virtual Incidence incidence(const Samples& transforms, double /*angular_frequency*/) const {
    const double power = power_scale * std::norm(transforms[0]);
    return {transforms[0], power, power};
  }
  virtual Interference interference(const Samples& /*own*/, const Emitter& /*other*/, const Samples& /*others*/,
                                    double /*angular_frequency*/) const {
    return {};
  }
};

/// How a plane wave enters.
struct Entrance {
  int axis = 0;
  int sign = 1;
  double position = 0;
  Vector polarization{};  ///< E across the axis, unless it turns.
  /// The parts of an E of unit size along the two axes that follow in cyclic order.
  std::array<Phasor, 2> across{};
};

struct PointCurrent {
  Vector position{};
  Vector current{};
  int kind = kE;
};

class Source {
 public:
  virtual ~Source() = default;

  std::string path;
  Signal signal;
  bool has_own_signal = true;  ///< False if the user left it to be chosen.

  // Set by `review`.
  double head_start = 0;  ///< How long before the run's start a part of it would have to begin.
  double tail = 0;        ///< How long a part of it goes on after its signal.
  std::vector<std::string> doubts;
  /// The longest head start of any source. All are held back by it, and so keep their phases to each other.
  double delay = 0;

  double end_time(const Timeline& timeline) const { return signal.end_time(timeline) + delay + tail; }
  /// Whether it brings a power of its own, as a current does not.
  bool is_wave() const { return has_incident_power() || entrance(); }

  virtual void describe(Section& section) = 0;
  /// Adds what it needs to the structure, before any source is resolved. Throws InputError.
  virtual void add_to(Structure& /*structure*/) {}
  /// Throws InputError if it does not suit the structure, which must outlive it.
  virtual void resolve(const Structure& structure) = 0;
  /// What needs the run's times, and the range of its spectra, which is from infinity to zero if there are none.
  /// Throws InputError; `emitter` needs this to have passed.
  virtual void review(const Structure& /*structure*/, const Timeline& /*timeline*/,
                      const FrequencyRange& /*monitored*/) {}
  /// Whether `review` may give it a head start.
  virtual bool may_start_early() const { return false; }
  virtual bool is_plane_wave() const { return false; }
  virtual std::optional<Entrance> entrance() const { return std::nullopt; }
  /// The region that holds its wave, if it has one.
  virtual const TotalField* region() const { return nullptr; }
  virtual std::optional<PointCurrent> point_current() const { return std::nullopt; }
  /// Whether it offers a known power, as a beam, a guide or a port does.
  virtual bool has_incident_power() const { return false; }
  /// Whether its currents depend on the medium where they lie.
  virtual bool follows_medium() const { return region() != nullptr; }
  /// For `cells` of the whole mesh, whatever its symmetry.
  virtual std::unique_ptr<Emitter> emitter(const Structure& structure, const Box& cells,
                                           const Timeline& timeline) const = 0;
};

std::unique_ptr<Source> make_dipole();
std::unique_ptr<Source> make_sheet();
std::unique_ptr<Source> make_plane_wave();
std::unique_ptr<Source> make_gaussian_beam();
std::unique_ptr<Source> make_given_field();
std::unique_ptr<Source> make_mode_source();

/// Emits a signal at the times of the update of E and of H, and then the same a quarter period of `carrier` later.
class SignalEmitter : public Emitter {
 public:
  SignalEmitter(const Signal& signal, double step, double carrier = 0)
      : signal_(signal), step_(step), carrier_(carrier) {}

  static int signal_for(int component, bool is_delayed = false) { return component / 3 + (is_delayed ? 2 : 0); }

  int signal_count() const override { return carrier_ > 0 ? 4 : 2; }

  bool tabulate(double time, double* signals) override {
    for (int n = 0; n < signal_count(); ++n) {
      const double t = n % 2 == kE ? time + step_ / 2 : time;
      signals[n] =
          n < 2 ? signal_(t) : (signal_(t - step_ / 2) - signal_(t + step_ / 2)) / (2 * std::sin(carrier_ * step_ / 2));
    }
    return std::all_of(signals, signals + signal_count(), [](double value) { return std::isfinite(value); });
  }

  Samples samples(double time) const override { return {signal_(time)}; }

 private:
  const Signal& signal_;
  double step_;
  double carrier_;  ///< In radians per time.
};

}  // namespace undula::maxwell
