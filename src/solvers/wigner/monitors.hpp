// The Wigner solver's own monitors.
#pragma once

#include "src/io/monitors/cotangents.hpp"
#include "src/solvers/wigner/wigner.hpp"

namespace undula::wigner {

/// What an objective has from the state at one step: the mean of a formula, and so much of the norm and the purity.
struct Means {
  Formula formula;
  double norm = 0;
  double purity = 0;
  std::vector<std::pair<State, double>> overlaps;  ///< And so much of that with each of these states.
};

class MeansMonitor {
 public:
  virtual ~MeansMonitor() = default;
  /// Takes the cotangents of its arrays that it can, and adds to those of each step.
  virtual void pull(Cotangents& cotangents, std::map<std::int64_t, Means>& means) const = 0;
};

/// Of a monitor that writes whole arrays now and then.
class SampledSpec : public MonitorSpec {
 public:
  explicit SampledSpec(const Observed& observed) : observed_(observed) {}

  bool takes_whole_steps() const override { return true; }
  std::vector<std::string> file_names() const override { return {name + ".h5"}; }
  double memory_bytes() const override { return 0; }
  double disk_bytes(const Timeline& timeline) const override {
    return sample_bytes() * static_cast<double>(schedule(timeline).count());
  }

 protected:
  const Observed& observed() const { return observed_; }
  void describe_every(Section& section) {
    section
        .optional("every", every, "The time between samples. Left out, there is one at the start and one at the end.")
        .above(0);
  }
  Schedule schedule(const Timeline& timeline) const {
    return {timeline, std::max(every.value_or(timeline.end - timeline.start), timeline.step)};
  }

 private:
  virtual double sample_bytes() const = 0;

  const Observed& observed_;
};

std::unique_ptr<MonitorSpec> make_expectation_spec(const Observed& observed);
std::unique_ptr<MonitorSpec> make_density_matrix_spec(const Observed& observed);
std::unique_ptr<MonitorSpec> make_number_states_spec(const Observed& observed);
std::unique_ptr<MonitorSpec> make_correlation_spec(const Observed& observed);
std::unique_ptr<MonitorSpec> make_moving_snapshot_spec(const Observed& observed);

/// Writes what the preparation of the state has left.
std::unique_ptr<Monitor> open_states(Wigner& solver, const MonitorContext& context);
std::vector<std::string> states_file_names(const Initial& initial);

inline double state_bytes(const MonitorSetting& setting) {
  return setting.grid.cell_count() * (setting.is_double ? 8 : 4);
}

}  // namespace undula::wigner
