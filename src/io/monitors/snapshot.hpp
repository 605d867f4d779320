#pragma once

#include "src/io/monitors/monitor.hpp"
#include "src/io/monitors/region.hpp"

namespace undula {

/// What a gradient needs to know of the monitor.
class Snapshots {
 public:
  virtual ~Snapshots() = default;
  /// Those of its rows, in a run that was not resumed.
  virtual const std::vector<std::int64_t>& steps() const = 0;
  /// Of a field that it has.
  virtual const Selection& selection(const std::string& field) const = 0;
};

std::unique_ptr<MonitorSpec> make_snapshot_spec();

}  // namespace undula
