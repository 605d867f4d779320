// The layout of the like series of many runs, as one.
#pragma once

#include <set>

#include "src/io/output/series.hpp"

namespace undula {

/// The arrays get the dimensions of the cases in front, the last of which runs fastest. A case that is missing, and the
/// end of an array that is shorter than others, give NaN. A coordinate that differs between the cases becomes an array
/// too, and its dimension NAME_index.
class StackLayout {
 public:
  /// An array or a coordinate.
  struct Item {
    std::string name;
    std::vector<std::string> dimensions;
    std::string meaning;  ///< Only arrays have one.
    std::string unit;
    bool is_single = false;
    bool is_integer = false;
    std::vector<double> values = {};  ///< Of a coordinate.
    std::vector<std::string> texts = {};
    bool differs = false;  ///< Unless so, the values of all cases start as these do.

    bool is_scale() const { return dimensions.size() == 1 && dimensions[0] == name; }
  };

  explicit StackLayout(std::vector<SeriesLayout::Coordinate> cases);

  /// Each case adds its coordinates, its coordinate system, and the arrays that are not yet known.
  bool knows_array(const std::string& name) const;
  void add(Item item);
  void add_system(const std::string& wkt) { systems_.insert(wkt); }

  SeriesLayout layout() const;
  /// The same, with the units of the items.
  Provenance with_units(Provenance provenance) const;
  /// Where the case's part of an array starts, and the room that it has, with the cases' dimensions.
  Shape start_of(std::size_t number, const std::string& array) const;
  Shape room_for(const std::string& array) const;
  std::size_t case_dimensions() const { return counts_.size(); }

 private:
  const Item& item_named(const std::string& name) const;
  std::string dimension_for(const std::string& scale) const;

  std::vector<SeriesLayout::Coordinate> cases_;
  Shape counts_;  ///< Of the cases' dimensions.
  std::vector<Item> items_;
  std::set<std::string> systems_;
};

}  // namespace undula
