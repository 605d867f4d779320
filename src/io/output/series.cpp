#include "src/io/output/series.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

namespace undula {
namespace {

std::vector<std::string> labels_of(const SeriesLayout::Array& array, const SeriesLayout& layout) {
  const auto is_its = [&](const std::string& dimension) { return std::ranges::count(array.dimensions, dimension) > 0; };
  std::vector<std::string> labels;
  for (const SeriesLayout::Coordinate& coordinate : layout.coordinates) {
    if (is_its(coordinate.along)) labels.push_back(coordinate.name);
  }
  for (const SeriesLayout::Array& other : layout.arrays) {
    if (other.is_label && !array.is_label && std::ranges::all_of(other.dimensions, is_its))
      labels.push_back(other.name);
  }
  if (!layout.crs.empty()) labels.emplace_back("crs");
  return labels;
}

}  // namespace

SeriesLayout::Coordinate SeriesLayout::Coordinate::numbering(const std::string& name, std::size_t count, double first) {
  Coordinate numbers{name, std::vector<double>(count), {}, true};
  std::iota(numbers.values.begin(), numbers.values.end(), first);
  return numbers;
}

std::vector<std::string> SeriesLayout::dimensions_of(const Array& array) const {
  std::vector<std::string> all = array.dimensions;
  if (!leading.empty()) all.insert(all.begin(), leading);
  return all;
}

Attributes SeriesLayout::attributes_of(const Array& array, const Provenance& provenance) const {
  Attributes all = array.attributes;
  all.insert({{"long_name", array.meaning}, {"units", provenance.unit_of(array.name)}});
  if (!crs.empty()) all["grid_mapping"] = "crs";
  if (const std::vector<std::string> labels = labels_of(array, *this); !labels.empty())
    all["coordinates"] = fmt::format("{}", fmt::join(labels, " "));
  return all;
}

Attributes SeriesLayout::attributes_of(const std::string& coordinate, const Provenance& provenance) const {
  Attributes all{{"units", provenance.unit_of(coordinate)}};
  if (!crs.empty() && (coordinate == "x" || coordinate == "y"))
    all["standard_name"] = !provenance.unit_of(coordinate).starts_with("degrees")
                               ? fmt::format("projection_{}_coordinate", coordinate)
                           : coordinate == "x" ? "longitude"
                                               : "latitude";
  return all;
}

}  // namespace undula
