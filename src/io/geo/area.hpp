#pragma once

#include "src/io/geo/polygon_file.hpp"
#include "src/io/input/section.hpp"
#include "src/mesh/grid.hpp"

namespace undula {

/// A part of a mesh of one or two axes: polygons, a circle or a box. It has the cells whose centres lie in it.
class Area {
 public:
  /// Adds its keys to a table that has others too.
  void describe(Section& section);
  bool is_given() const { return file_ || !outline_.empty() || !centre_.empty() || !lower_.empty(); }

  /// Reads its file, with those of its features' `attributes`, and brings it into the mesh's system. Throws InputError.
  void place(const Grid& grid, Document& document, const std::vector<std::string>& attributes = {});
  /// One of those, for each polygon.
  const std::vector<double>& values_of(const std::string& attribute) const { return attributes_.at(attribute); }
  /// Its cells in `box`, as pieces of rows that do not overlap.
  std::vector<Box> runs(const Grid& grid, const Box& box) const;
  /// The further cells of `box` that make it a barrier where it is thinner than a cell: wherever it passes between two
  /// neighbours' centres, the nearer of them.
  std::vector<Box> seams(const Grid& grid, const Box& box) const;
  /// Its runs and its seams by the value of an attribute. Of polygons that overlap, the last counts.
  struct Cells {
    std::vector<Box> runs;
    std::vector<Box> seams;
  };
  std::map<double, Cells> cells_by(const std::string& attribute, const Grid& grid, const Box& box) const;

 private:
  /// Gives the system of its polygons, if that is known.
  std::optional<Crs> read_file(const Grid& grid, Document& document);

  std::optional<std::filesystem::path> file_;
  std::optional<std::string> crs_;
  FeatureChoice choice_;
  std::map<std::string, std::vector<double>> attributes_;
  std::vector<std::vector<double>> outline_;
  std::vector<double> centre_;
  std::optional<double> radius_;
  std::vector<double> lower_;
  std::vector<double> upper_;
  std::vector<Polygon> polygons_;
};

/// Throws InputError unless each of at least `fewest` points has two coordinates.
std::vector<Vertex> vertices_of(const std::vector<std::vector<double>>& points, std::size_t fewest);

}  // namespace undula
