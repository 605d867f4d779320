#pragma once

#include "src/io/data/point_list.hpp"
#include "src/io/monitors/monitor.hpp"

namespace undula {

/// A monitor of fields at points.
class TraceSpec : public MonitorSpec {
 public:
  /// Once it is resolved.
  virtual const Points& receivers() const = 0;

  ArrayWeights weights_of(const std::string& result, const ArrayReader& read) const override {
    const std::string field = result.substr(result.find('_') + 1);
    return ArrayWeights::of_peak(field, read(field));
  }
};

std::unique_ptr<MonitorSpec> make_probe_spec();

/// Warns under `path` if most of the points lie on walls that hold all of the fields at zero.
void warn_if_silent(const Grid& grid, const std::vector<FieldInfo>& fields, const Points& points,
                    const std::string& path, Document& document);

/// If there is an `exporter`, the root calls it once the HDF5 file is complete, and writes no CSV.
std::unique_ptr<Monitor> open_probe(const std::string& name, const std::vector<FieldInfo>& fields,
                                    const std::vector<int>& field_numbers, const Points& points,
                                    std::optional<double> every, const MonitorContext& context, ValueType type,
                                    std::function<void()> exporter);

}  // namespace undula
