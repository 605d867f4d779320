#pragma once

#include "src/io/geo/features.hpp"

namespace undula {

/// A part of a mesh of one or two axes: polygons, a circle or a box.
class Area {
 public:
  /// Adds its keys to a table that has others too.
  void describe(Section& section);
  bool is_given() const {
    return file_.is_given() || !outline_.empty() || !footprint_.centre.empty() || !lower_.empty();
  }

  /// Reads its file, with those of its features' `attributes`, and brings it into the mesh's system. Throws InputError.
  void place(const Grid& grid, Document& document, const std::vector<std::string>& attributes = {});
  /// One of those, for each polygon.
  const std::vector<double>& values_of(const std::string& attribute) const { return attributes_.at(attribute); }
  const Footprint& footprint() const { return footprint_; }

 private:
  Features file_;
  std::map<std::string, std::vector<double>> attributes_;
  std::vector<std::vector<double>> outline_;
  std::vector<double> lower_;
  std::vector<double> upper_;
  Footprint footprint_;
};

/// Throws InputError unless each of at least `fewest` points has two coordinates.
std::vector<Vertex> vertices_of(const std::vector<std::vector<double>>& points, std::size_t fewest);

}  // namespace undula
