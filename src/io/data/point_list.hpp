// Positions: a list, a line, or a table in a file.
#pragma once

#include <map>

#include "src/io/data/heading.hpp"
#include "src/io/input/section.hpp"

namespace undula {

using Points = std::vector<std::vector<double>>;

class PointList {
 public:
  static constexpr const char* kTypeName = "points";
  static constexpr std::size_t kMost = 2'000'000;

  void read_plain(const Value& value);
  void describe(Section& section);
  /// Reads its file, if it has one, for a mesh of that many axes. Throws InputError.
  void complete(int dimension, const RunUnits& units, Document& document);

  const Points& points() const { return table_->points; }
  /// The file's column `shot`, `delay` or `weight`; empty if it has none.
  std::vector<double> column(const std::string& name) const;
  /// As in `"shots.csv", line 4` or `point 3`.
  std::string origin_of(std::size_t n) const;

 private:
  struct Table {
    Points points;
    std::vector<int> lines = {};
    std::map<std::string, std::vector<double>> columns = {};
  };
  static Table load(const std::filesystem::path& file, int dimension, const RunUnits& units);

  std::optional<std::filesystem::path> file_;
  std::shared_ptr<const Table> table_ = std::make_shared<Table>();
};

/// `count` evenly spaced points, both ends included.
Points points_along(const std::vector<double>& from, const std::vector<double>& to, int count);

}  // namespace undula
