#include "src/io/output/table_series.hpp"

#include <fmt/compile.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "src/io/text_file.hpp"

namespace undula {
namespace {

constexpr std::size_t kValuesPerChunk = 1 << 16;

/// The labels of an array's columns; a single one if it has no dimension.
std::vector<double> columns_of(const SeriesLayout& layout, const SeriesLayout::Array& array) {
  if (array.dimensions.empty()) return {0};
  return std::ranges::find(layout.coordinates, array.dimensions[0], &SeriesLayout::Coordinate::name)->values;
}

SeriesLayout with_storage(SeriesLayout layout) {
  for (SeriesLayout::Array& array : layout.arrays) {
    const std::size_t width = columns_of(layout, array).size();
    array.chunk = {std::clamp<std::size_t>(kValuesPerChunk / width, 1, 512)};
    if (!array.dimensions.empty()) array.chunk.push_back(width);
  }
  return layout;
}

}  // namespace

TableSeries::TableSeries(Sink& sink, const std::string& name, const SeriesLayout& layout, bool with_csv)
    : stem_(sink.folder().value_or("") / name),
      journal_(&sink.journal()),
      headings_{layout.leading},
      file_(sink.open(name, with_storage(layout), Communicator::self())),
      columns_(layout.arrays.size()) {
  for (const SeriesLayout::Array& array : layout.arrays) {
    const std::vector<double> labels = columns_of(layout, array);
    widths_.push_back(labels.size());
    for (std::size_t n = 0; n < labels.size() && with_csv && sink.folder(); ++n)
      headings_.push_back(array.dimensions.empty() ? array.name : fmt::format("{}_{}", array.name, labels[n]));
    row_width_ += labels.size();
  }
  journal_->flushes[stem_] = [this] { flush(); };
  holds_all_rows_ = with_csv && sink.folder() && file_->rows() * row_width_ <= kMostCsvValues;
  if (!holds_all_rows_) return;
  times_ = file_->times();
  for (std::size_t n = 0; n < columns_.size(); ++n) columns_[n] = file_->values(n);
  flushed_ = times_.size();
}

TableSeries::~TableSeries() { journal_->flushes.erase(stem_); }

void TableSeries::append(double time, std::span<const double> values) {
  times_.push_back(time);
  for (std::size_t n = 0; n < columns_.size(); values = values.subspan(widths_[n++])) {
    columns_[n].insert(columns_[n].end(), values.data(), values.data() + widths_[n]);
  }
  const bool is_full = times_.size() * row_width_ > (holds_all_rows_ ? kMostCsvValues : 2 * kValuesPerChunk);
  if (is_full || (since_flush_.seconds() > 1 && journal_->writer.has_done(last_flush_))) flush();
}

void TableSeries::flush() {
  const std::size_t rows = times_.size() - flushed_;
  if (rows == 0) return;
  const auto last = [&](const std::vector<double>& all, std::size_t width) {
    return std::vector(all.end() - static_cast<std::ptrdiff_t>(rows * width), all.end());
  };
  std::vector<std::vector<double>> fresh(columns_.size());
  for (std::size_t n = 0; n < columns_.size(); ++n) fresh[n] = last(columns_[n], widths_[n]);
  journal_->writer.wait_for(last_flush_);
  last_flush_ = journal_->writer.submit([this, rows, fresh = std::move(fresh), times = last(times_, 1)] {
    file_->add_rows(rows);
    for (std::size_t n = 0; n < fresh.size(); ++n)
      file_->write(n, {0, 0}, {rows, widths_[n]}, ValueType::float64, fresh[n].data());
    file_->commit(times);
  });
  holds_all_rows_ = holds_all_rows_ && times_.size() * row_width_ <= kMostCsvValues;
  if (!holds_all_rows_) {
    times_.clear();
    for (std::vector<double>& column : columns_) column.clear();
  }
  flushed_ = times_.size();
  since_flush_ = {};
}

std::string csv_text(const std::vector<std::string>& headings, const std::vector<double>& times,
                     const std::vector<std::vector<double>>& columns) {
  std::string text = fmt::format("{}\n", fmt::join(headings, ","));
  for (std::size_t row = 0; row < times.size(); ++row) {
    text += fmt::format("{:.15g}", times[row]);
    for (const std::vector<double>& column : columns) {
      const std::size_t width = column.size() / times.size();
      for (const double value : std::span(column).subspan(row * width, width))
        text += fmt::format(FMT_COMPILE(",{}"), value);
    }
    text += '\n';
  }
  return text;
}

void TableSeries::close() {
  flush();
  if (holds_all_rows_) write_text(stem_.string() + ".csv", csv_text(headings_, times_, columns_));
}

}  // namespace undula
