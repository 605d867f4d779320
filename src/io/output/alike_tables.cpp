#include "src/io/output/alike_tables.hpp"

#include <fstream>

#include "src/device/threads.hpp"
#include "src/io/hdf5.hpp"
#include "src/io/output/table_series.hpp"
#include "src/io/text_file.hpp"

namespace undula {
namespace {

/// Where some rows of a column lie in the file.
struct StoredRows {
  std::size_t column;
  hsize_t first = 0;
  haddr_t address = 0;
  hsize_t bytes = 0;
};

std::vector<StoredRows> find_chunks(const std::filesystem::path& path, const SeriesLayout& layout) {
  const auto library = hdf5::lock();
  const hdf5::Handle file(H5Fopen(path.c_str(), H5F_ACC_RDONLY, hdf5::file_access()));
  std::vector<StoredRows> all;
  for (std::size_t column = 0; column < layout.arrays.size(); ++column) {
    const hdf5::Handle dataset(H5Dopen2(file, layout.arrays[column].name.c_str(), H5P_DEFAULT));
    for (hsize_t row = 0; row < hdf5::shape_of(dataset)[0]; row += all.back().bytes / sizeof(double)) {
      StoredRows& chunk = all.emplace_back(StoredRows{column, row});
      hdf5::check(H5Dget_chunk_info_by_coord(dataset, &row, nullptr, &chunk.address, &chunk.bytes));
    }
  }
  return all;
}

}  // namespace

void write_alike_tables(Sink& sink, SeriesLayout layout, const std::vector<double>& times,
                        const std::vector<NamedTable>& tables) {
  layout.attributes["input"] = "";
  const bool copies =
      sink.folder() && tables.size() > 1 && times.size() * layout.arrays.size() <= TableSeries::kMostCsvValues;
  for (const NamedTable& table : std::span(tables).first(copies ? 1 : tables.size())) {
    TableSeries series(sink, table.name, layout);
    std::vector<double> values(table.columns.size());
    for (std::size_t row = 0; row < times.size(); ++row) {
      for (std::size_t n = 0; n < values.size(); ++n) values[n] = table.columns[n][row];
      series.append(times[row], values);
    }
    series.close();
  }
  if (!copies) return;

  const std::filesystem::path folder = *sink.folder();
  const std::filesystem::path first = folder / (tables[0].name + ".h5");
  const std::vector<StoredRows> chunks = find_chunks(first, layout);
  std::ifstream file(first, std::ios::binary);
  const std::string image{std::istreambuf_iterator<char>(file), {}};
  std::vector<std::string> headings{layout.leading};
  for (const SeriesLayout::Array& array : layout.arrays) headings.push_back(array.name);
  in_parallel(tables.size() - 1, [&](std::size_t n) {
    const NamedTable& table = tables[n + 1];
    std::string own = image;
    for (const StoredRows& chunk : chunks) {
      const std::size_t bytes = std::min<std::size_t>(chunk.bytes, (times.size() - chunk.first) * sizeof(double));
      own.replace(chunk.address, bytes, reinterpret_cast<const char*>(&table.columns[chunk.column][chunk.first]),
                  bytes);
    }
    write_text(folder / (table.name + ".h5"), own);
    write_text(folder / (table.name + ".csv"), csv_text(headings, times, table.columns));
  });
}

}  // namespace undula
