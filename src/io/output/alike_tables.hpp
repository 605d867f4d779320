// Many small tables that have one layout and the same times, each in files of its own.
#pragma once

#include "src/io/output/sink.hpp"

namespace undula {

struct NamedTable {
  std::string name;
  std::vector<std::vector<double>> columns;  ///< One for each array of the layout, which has no dimension but time.
};

/// As TableSeries would write each. HDF5 takes a millisecond for a file, and one thread at a time, so it writes only
/// the first: the others are copies of that with their own values. Their `input` is empty, since it may name thousands.
void write_alike_tables(Sink& sink, SeriesLayout layout, const std::vector<double>& times,
                        const std::vector<NamedTable>& tables);

}  // namespace undula
