#pragma once

#include "src/io/monitors/monitor.hpp"

namespace undula {

std::unique_ptr<MonitorSpec> make_probe_spec();

}  // namespace undula
