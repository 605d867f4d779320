// Roughness and losses from a map of classes and a table of what each stands for.
#pragma once

#include "src/io/geo/features.hpp"
#include "src/solvers/shallow_water/values.hpp"

namespace undula::shallow_water {

class LandUse {
 public:
  /// They are in SI units.
  enum Property { kManning, kRate, kSuction, kDeficit, kInitialLoss, kProperties };
  static constexpr double kMostInitialLoss = 0.5;

  void describe(Section& section);
  /// Reads its files. Throws InputError.
  void place(const Grid& grid, Document& document);
  /// Throws InputError if a cell that the `bed` does not mask has a class with no row, or lacks a roughness that it
  /// `needs`. Collective.
  void require_rows(const Domain& domain, const Quantity& bed, bool needs_manning) const;

  /// Whether some class has it.
  bool gives(Property property) const;
  /// Changes `values`, on some cells of the mesh or of a finer grid over it, where their class has the property. With
  /// several `samples` along a cell's side, it gives their mean.
  void apply(Property property, const Grid& grid, const Box& box, const View<double>& values, int samples = 1) const;
  /// As many as its raster has pixels, within reason.
  int samples_for(const Grid& grid) const;

 private:
  using Row = std::array<std::optional<double>, kProperties>;
  static constexpr int kNoClass = -1;

  void add_row(const std::string& code, const Row& row);
  void read_table(bool is_by_name);
  /// For each cell, its place in `rows_`, or kNoClass. `unknown` is told of each code that has no row.
  std::vector<int> classes(const Grid& grid, const Box& box,
                           const std::function<void(const Index&, double)>& unknown = {}) const;

  std::optional<Quantity> map_;
  Features polygons_;
  std::optional<std::string> attribute_;
  std::optional<std::filesystem::path> table_;
  std::optional<std::string> unit_;
  std::deque<std::pair<std::string, Row>> listed_;

  std::vector<Row> rows_;
  std::map<std::string, int> by_name_;
  std::map<double, int> by_number_;
  Footprint footprint_;
  std::vector<double> rows_of_polygons_;
};

}  // namespace undula::shallow_water
