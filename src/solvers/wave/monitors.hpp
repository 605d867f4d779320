// The wave solver's own kinds of monitor.
#pragma once

#include "src/io/monitors/cotangents.hpp"
#include "src/io/monitors/probe.hpp"
#include "src/io/monitors/time_dispersion.hpp"
#include "src/solvers/solver.hpp"
#include "src/solvers/wave/input.hpp"

namespace undula::wave {

/// What an objective takes from the field through one monitor: the sum over samples and readings of a value times that
/// reading, where a sample weighs some steps and a reading some cells.
struct Reception {
  std::vector<std::vector<CellWeight>> readings;
  std::vector<DispersionKernel::Weights> samples;
  std::vector<double> values;  ///< By sample, and then reading.
};

class SpectrumMonitor {
 public:
  virtual ~SpectrumMonitor() = default;
  /// Also adds, by step, the derivatives by the first source's signal as a Drive gives it. Collective.
  virtual Reception pull(Cotangents& cotangents, std::vector<double>& by_reference) const = 0;
};

using Gathers = std::vector<const TraceSpec*>;

/// Lists it among the `gathers` too.
std::unique_ptr<MonitorSpec> make_gather_spec(const Input& input, Gathers& gathers);
std::unique_ptr<MonitorSpec> make_frequency_field_spec(const Input& input);
std::unique_ptr<MonitorSpec> make_envelope_spec(const Input& input);

/// The shots of a survey, unless one has been chosen.
std::optional<Repetition> shots_of(const Input& input, const Gathers& gathers);

}  // namespace undula::wave
