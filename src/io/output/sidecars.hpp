// What lets ParaView open a file of snapshots: an XDMF file for each grid location, and a file of virtual datasets,
// one a snapshot, since the XDMF 3 readers cannot take a slice of an array. For QGIS, each field of a mesh with a
// coordinate system has a VRT file.
#pragma once

#include "src/io/output/series_file.hpp"
#include "src/mesh/field.hpp"

namespace undula {

/// "node", "cell", or the staggered axes, as in "x_half".
std::string location_name(const Grid& grid, const Location& location);

/// The sidecars of NAME.h5 with these fields; none for a grid of four axes.
std::vector<std::string> sidecar_names(const std::string& name, const Grid& grid, const std::vector<FieldInfo>& fields);

/// Replaces the sidecars of the snapshots in STEM.h5, whose arrays are `fields` in the same order.
void write_sidecars(const std::filesystem::path& stem, const Grid& grid, const std::vector<FieldInfo>& fields,
                    const SeriesLayout& layout, std::span<const double> times, const Provenance& provenance);

}  // namespace undula
