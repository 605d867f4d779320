#pragma once

#include "src/io/data/point_list.hpp"
#include "src/io/monitors/monitor.hpp"

namespace undula {

std::unique_ptr<MonitorSpec> make_probe_spec();

/// If there is an `exporter`, the root calls it once the HDF5 file is complete, and writes no CSV.
std::unique_ptr<Monitor> open_probe(const std::string& name, const std::vector<FieldInfo>& fields,
                                    const std::vector<int>& field_numbers, const Points& points,
                                    std::optional<double> every, const MonitorContext& context,
                                    std::function<void()> exporter);

}  // namespace undula
