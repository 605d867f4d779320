// One HDF5 file from the like files of many runs.
#pragma once

#include "src/io/output/series_file.hpp"

namespace undula {

/// Writes the arrays of `parts` with the dimensions of `cases` in front, the last of which runs fastest. An empty path,
/// and the end of an array that is shorter than others, give NaN. A coordinate that differs between the parts becomes
/// an array too, and its dimension NAME_index.
void stack_files(const std::filesystem::path& path, const std::vector<SeriesLayout::Coordinate>& cases,
                 const std::vector<std::filesystem::path>& parts, Provenance provenance);

}  // namespace undula
