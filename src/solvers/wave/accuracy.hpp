// The errors that the step and the mesh leave in a wave, from its spectrum. docs/methods/wave.md gives the equations.
#pragma once

#include "src/solvers/wave/input.hpp"

namespace undula::wave {

/// How the energy of a wave is shared among angular frequencies.
class Spectrum {
 public:
  /// Of a signal from the start of a run until it or, if it goes on, the run ends; up to the frequency `highest`.
  static Spectrum of_signal(const Signal& signal, const Timeline& timeline, double highest);
  /// Of an initial field that travels at `speed`, judged along the axes through its peak. Collective.
  static Spectrum of_field(const Quantity& field, const ValueRange& range, const Domain& domain, const Parity& odd,
                           double time, double speed);

  /// The lowest and highest frequency, in cycles, with a tenth of the peak's amplitude; none if it has no energy.
  std::optional<std::array<double, 2>> band() const;
  /// The mean of ω to that power; zero if the wave has no energy.
  double moment(int power) const;
  /// The relative error, in the 2-norm, of a wave whose phases are off by that function of ω.
  double error(const std::function<double(double)>& phase) const;

 private:
  Spectrum() = default;
  Spectrum(const std::vector<double>& samples, double interval, double highest);

  struct Line {
    double omega;
    double share;
  };
  std::vector<Line> lines_;
};

/// Chooses the default step, and judges a user's step and mesh.
class Accuracy {
 public:
  /// What a run is asked for, other than traces and spectra.
  struct Outputs {
    bool has_fields = false;  ///< Snapshots, or the error against an exact field.
    bool has_envelope = false;
    bool has_series = false;  ///< Traces or spectra.
  };

  Accuracy(const Input& input, Grid grid, Outputs outputs, ValueRange speeds, double duration);

  /// `path` is the key that stands for the wave in warnings.
  void add(std::string path, Spectrum spectrum) { waves_.emplace_back(std::move(path), std::move(spectrum)); }
  /// Whether any output keeps an error that a shorter step would lessen.
  bool depends_on_step() const;
  /// The longest one up to `stable` that is accurate enough for all waves.
  double step(double stable) const;
  void warn_of_step(double step, double stable, const std::string& path, Document& document) const;
  /// For the wave of that path.
  void warn_of_mesh(double step, const std::string& path, Document& document) const;

 private:
  bool keeps_phase_error() const;
  double time_error(const Spectrum& wave, double step) const;
  /// With the error in time, if that stays, since the two have opposite signs.
  double space_error(const Spectrum& wave, double speed, double spacing, double step) const;
  double tolerance(const Spectrum& wave) const;

  const Input& input_;
  Grid grid_;
  Outputs outputs_;
  ValueRange speeds_;
  double duration_;
  std::vector<std::pair<std::string, Spectrum>> waves_;
};

}  // namespace undula::wave
