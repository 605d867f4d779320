// Fields that a run has once, such as its highest water: all in STEM.h5 and, in 2D, each in STEM.FIELD.tif.
#pragma once

#include "src/io/monitors/monitor.hpp"

namespace undula {

std::vector<std::string> map_file_names(const std::string& stem, const Grid& grid,
                                        const std::vector<FieldInfo>& fields);

/// `values(n, box)` gives field n on some of this rank's cells, each cut into `parts` along each axis: x fastest, and
/// NaN where it has none. The root holds a band of rows at a time. False on the root if the GeoTIFFs had to be left
/// out, for lack of GDAL. Collective.
using MapValues = std::function<std::vector<double>(std::size_t field, const Box& box)>;
bool write_maps(const MonitorContext& context, const std::string& stem, const std::vector<FieldInfo>& fields,
                bool is_double, int parts, const MapValues& values);

}  // namespace undula
