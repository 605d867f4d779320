#pragma once

#include "src/io/output/sink.hpp"
#include "src/mesh/stopwatch.hpp"

namespace undula {

/// Each of the `columns` has a row of values for each time.
std::string csv_text(const std::vector<std::string>& headings, const std::vector<double>& times,
                     const std::vector<std::vector<double>>& columns);

/// Rows of numbers against time, which one rank sends to the sink about once a second. A folder also gets NAME.csv at
/// the end, unless there are too many.
class TableSeries {
 public:
  static constexpr std::size_t kMostCsvValues = 1'000'000;

  /// The arrays of `layout` have at most one dimension besides time; their chunks are set here.
  TableSeries(Sink& sink, const std::string& name, const SeriesLayout& layout, bool with_csv = true);
  TableSeries(const TableSeries&) = delete;
  TableSeries& operator=(const TableSeries&) = delete;
  ~TableSeries();

  /// `values` holds the arrays one after another.
  void append(double time, std::span<const double> values);
  void close();

 private:
  void flush();

  std::filesystem::path stem_;
  Journal* journal_;
  std::vector<std::string> headings_;
  std::vector<std::size_t> widths_;
  std::size_t row_width_ = 0;
  std::unique_ptr<Series> file_;
  std::vector<double> times_;
  std::vector<std::vector<double>> columns_;  ///< For each array, its rows.
  std::size_t flushed_ = 0;                   ///< Of the rows held.
  bool holds_all_rows_ = true;
  Stopwatch since_flush_;
  Writer::Ticket last_flush_ = 0;
};

}  // namespace undula
