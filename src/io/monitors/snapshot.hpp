#pragma once

#include "src/io/monitors/monitor.hpp"

namespace undula {

std::unique_ptr<MonitorSpec> make_snapshot_spec();

}  // namespace undula
