// One series from the like series of many runs, as StackLayout has it.
#pragma once

#include "src/io/output/memory_sink.hpp"
#include "src/io/output/series_file.hpp"

namespace undula {

/// An empty path is a missing case. If it `refers`, the file holds no values but those of its coordinates, and readers
/// find the others in the parts, by their paths from its folder.
void stack_files(const std::filesystem::path& path, const std::vector<SeriesLayout::Coordinate>& cases,
                 const std::vector<std::filesystem::path>& parts, bool refers, const Provenance& provenance);

/// For each series that any of the `parts` has. It takes their values.
Records stack_records(const std::vector<SeriesLayout::Coordinate>& cases, std::vector<Records> parts);

}  // namespace undula
