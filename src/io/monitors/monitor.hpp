// A monitor is declared by a MonitorSpec, which opens a Monitor once the run starts.
#pragma once

#include <map>

#include "src/io/input/section.hpp"
#include "src/io/output/archive.hpp"
#include "src/io/output/sink.hpp"
#include "src/mesh/clock.hpp"
#include "src/mesh/domain.hpp"
#include "src/mesh/interpolation.hpp"

namespace undula {

class TapRecorder;

/// A run's scalars by dotted name.
using Results = std::map<std::string, double>;

struct Findings {
  Results results;
  std::vector<std::string> warnings;
};

/// What monitors see of a solver.
class FieldSource {
 public:
  virtual ~FieldSource() = default;
  /// The present values of the solver's field number `field`, valid on this rank's cells until it advances.
  /// Collective.
  virtual AnyView view(int field) = 0;
  /// Stores the present value of each tap at its slot of `row`, in device memory. Collective.
  virtual void record_taps(double* row) = 0;
  /// The cells that give one of its fields at a point.
  virtual std::vector<CellWeight> cells_at(const Grid& grid, const FieldInfo& field, const std::vector<double>& point) {
    return interpolation_weights(grid, field, point);
  }
  /// The highest frequency in its fields, if series in time are to be rid of leapfrog's dispersion; else zero. A
  /// checkpoint restores it.
  virtual double transformed_band() const { return 0; }
};

/// Every method is collective.
class Monitor {
 public:
  virtual ~Monitor() = default;

  /// The next step at which the solver must pause for it.
  virtual std::int64_t next_pause() const { return kNever; }
  /// Whether it only gives the device work at its pauses, so that nothing waits there and no other monitor is called.
  virtual bool only_accumulates() const { return false; }
  /// The next time on which adaptive steps must land for it.
  virtual double next_landing() const { return INFINITY; }
  /// Called at the start, at its own pauses, and whenever the taps have been collected.
  virtual void observe(std::int64_t step) = 0;
  /// Stores or restores what it has gathered by the clock's step, which it has observed. Its files look after
  /// themselves.
  virtual void checkpoint(Archive& archive) = 0;
  /// Whether what it has observed makes further steps needless.
  virtual bool ends_run() const { return false; }
  /// The steps after the last whose taps it must observe too. They are taken once all else has seen the last state.
  virtual int steps_past_end() const { return 0; }
  /// Called after the last step of a run that has not failed.
  virtual void conclude(std::int64_t /*step*/, Findings& /*findings*/) {}
  /// Completes its files, after a failed run too.
  virtual void close() {}
};

using Monitors = std::vector<std::unique_ptr<Monitor>>;

/// What a monitor is checked against.
struct MonitorSetting {
  const Grid& grid;
  const std::vector<FieldInfo>& fields;
  bool is_double = false;
};

struct MonitorContext {
  const Domain& domain;
  const Timeline& timeline;
  const Clock& clock;
  FieldSource& source;
  TapRecorder& taps;
  Sink& sink;
};

/// Throws InputError unless `name` is letters, digits and `marks`, and so safe in the names of files and columns.
void require_plain_name(const std::string& name, std::string_view marks);

/// The derivatives of a result by some values of one array.
struct ArrayWeights {
  std::string array;  ///< Empty if it has none.
  std::size_t size = 0;
  std::vector<std::pair<std::size_t, double>> entries = {};

  /// Those of the mean of every `stride`-th value from `first` on.
  static ArrayWeights of_mean(std::string array, std::size_t size, std::size_t first = 0, std::size_t stride = 1);
  static ArrayWeights of_peak(std::string array, const std::vector<double>& values);
};

class MonitorSpec {
 public:
  virtual ~MonitorSpec() = default;

  std::string name;
  std::optional<double> every;
  std::vector<std::string> field_names;  ///< The default, until it is read.

  /// `fields` are the solver's.
  virtual void describe(Section& section, const std::vector<std::string>& fields) = 0;
  /// Complains to `document` of what does not fit the setting. The methods below need this to have passed.
  virtual void resolve(const MonitorSetting& setting, Document& document) = 0;

  /// Whether it does better when the time step divides `every` than a probe does, which interpolates.
  virtual bool takes_whole_steps() const { return false; }
  /// Complains or warns of what shows once the time step is known.
  virtual void review(const Timeline& /*timeline*/, Document& /*document*/) const {}
  virtual std::vector<std::string> file_names() const = 0;
  virtual std::vector<std::string> result_names() const { return {}; }
  /// For one of those, less the monitor's name.
  using ArrayReader = std::function<std::vector<double>(const std::string& array)>;
  virtual ArrayWeights weights_of(const std::string& /*result*/, const ArrayReader& /*read*/) const { return {}; }
  /// On the devices of all ranks together.
  virtual double memory_bytes() const;
  virtual double disk_bytes(const Timeline& timeline) const = 0;
  /// Whether its files may come out far smaller than that.
  virtual bool compresses() const { return false; }
  /// Collective.
  virtual std::unique_ptr<Monitor> open(const MonitorContext& context) const = 0;
  /// The solver's fields that it records.
  const std::vector<FieldInfo>& fields() const { return fields_; }

 protected:
  /// Declares the key `fields`, and then finds them among the solver's.
  void describe_fields(Section& section, const std::vector<std::string>& known);
  void resolve_fields(const MonitorSetting& setting);

  std::string path(const std::string& key) const { return "monitor." + name + "." + key; }
  const std::vector<int>& field_numbers() const { return field_numbers_; }

 private:
  std::vector<FieldInfo> fields_;
  std::vector<int> field_numbers_;
};

using MonitorSpecs = std::vector<std::unique_ptr<MonitorSpec>>;

using MonitorKinds = std::vector<std::pair<std::string, std::function<std::unique_ptr<MonitorSpec>()>>>;

/// Declares the [monitor.NAME] tables: snapshots, probes and the solver's `own` kinds, which may replace those. Of the
/// `fields`, they record the `usual` ones by default, or all if there are none.
void describe_monitors(Section& section, const std::vector<std::string>& fields, const std::vector<std::string>& usual,
                       const MonitorKinds& own, MonitorSpecs& specs);

}  // namespace undula
