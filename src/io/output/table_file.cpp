#include "src/io/output/table_file.hpp"

#include <fmt/compile.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "src/io/text_file.hpp"

namespace undula {
namespace {

SeriesLayout with_storage(SeriesLayout layout, std::size_t width) {
  constexpr std::size_t kValuesPerChunk = 1 << 16;
  for (SeriesLayout::Array& array : layout.arrays) {
    array.type = H5T_IEEE_F64LE;
    array.chunk = {std::clamp<std::size_t>(kValuesPerChunk / width, 1, 512)};
    if (!array.dimensions.empty()) array.chunk.push_back(width);
  }
  return layout;
}

}  // namespace

TableFile::TableFile(const std::filesystem::path& stem, const SeriesLayout& layout, std::size_t width,
                     const Provenance& provenance)
    : stem_(stem),
      width_(width),
      file_(stem.string() + ".h5", with_storage(layout, width), provenance, Communicator::self()),
      columns_(layout.arrays.size()) {
  for (const SeriesLayout::Array& array : layout.arrays) {
    for (std::size_t n = 0; n < width; ++n) {
      headings_.push_back(array.dimensions.empty() ? array.name : fmt::format("{}_{}", array.name, n));
    }
  }
}

void TableFile::append(double time, std::span<const double> values) {
  times_.push_back(time);
  for (std::size_t n = 0; n < columns_.size(); ++n) {
    const std::span<const double> row = values.subspan(n * width_, width_);
    columns_[n].insert(columns_[n].end(), row.begin(), row.end());
  }
  if (since_flush_.seconds() > 1 || times_.size() * headings_.size() > kMostCsvValues) flush();
}

void TableFile::flush() {
  const std::size_t rows = times_.size() - flushed_;
  if (rows == 0) return;
  file_.add_rows(rows);
  for (std::size_t n = 0; n < columns_.size(); ++n) {
    file_.write(n, {0, 0}, {rows, width_}, H5T_NATIVE_DOUBLE, &columns_[n][flushed_ * width_]);
  }
  file_.commit(std::span(times_).subspan(flushed_));
  holds_all_rows_ = holds_all_rows_ && times_.size() * headings_.size() <= kMostCsvValues;
  if (!holds_all_rows_) {
    times_.clear();
    for (std::vector<double>& column : columns_) column.clear();
  }
  flushed_ = times_.size();
  since_flush_ = {};
}

void TableFile::write_csv() const {
  std::string text = fmt::format("time,{}\n", fmt::join(headings_, ","));
  for (std::size_t row = 0; row < times_.size(); ++row) {
    text += fmt::format("{:.15g}", times_[row]);
    for (const std::vector<double>& column : columns_) {
      for (std::size_t n = 0; n < width_; ++n) text += fmt::format(FMT_COMPILE(",{}"), column[row * width_ + n]);
    }
    text += '\n';
  }
  write_text(stem_.string() + ".csv", text);
}

void TableFile::close() {
  flush();
  if (holds_all_rows_) write_csv();
}

}  // namespace undula
