#include "src/io/output/stack_layout.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace undula {

StackLayout::StackLayout(std::vector<SeriesLayout::Coordinate> cases) : cases_(std::move(cases)) {
  for (const SeriesLayout::Coordinate& coordinate : cases_) {
    if (coordinate.along.empty()) counts_.push_back(std::max(coordinate.values.size(), coordinate.texts.size()));
  }
}

bool StackLayout::knows_array(const std::string& name) const {
  const auto known = std::ranges::find(items_, name, &Item::name);
  return known != items_.end() && !known->meaning.empty();
}

void StackLayout::add(Item item) {
  const auto known = std::ranges::find(items_, item.name, &Item::name);
  if (known == items_.end()) return items_.push_back(std::move(item));
  // Cases that start on different dates share only the seconds from their starts.
  if (item.name == "time" && known->unit != item.unit && known->unit.starts_with("seconds")) known->unit = "s";
  std::vector<double>& longest = known->values;
  if (item.values.size() > longest.size()) std::swap(item.values, longest);
  const double slack = longest.empty() ? 0 : 1e-12 * std::abs(longest.back() - longest[0]);
  known->differs = known->differs || !std::equal(item.values.begin(), item.values.end(), longest.begin(),
                                                 [&](double a, double b) { return std::abs(a - b) <= slack; });
}

SeriesLayout StackLayout::layout() const {
  SeriesLayout layout{cases_, {}, ""};
  if (systems_.size() == 1) layout.crs = *systems_.begin();
  std::vector<std::string> leading;
  for (const SeriesLayout::Coordinate& coordinate : cases_) {
    if (coordinate.along.empty()) leading.push_back(coordinate.name);
  }
  for (const Item& item : items_) {
    if (!item.is_scale()) continue;
    SeriesLayout::Coordinate scale{
        dimension_for(item.name), item.values, {}, item.is_integer || item.differs, item.texts};
    if (item.differs) std::iota(scale.values.begin(), scale.values.end(), 0);
    layout.coordinates.push_back(scale);
  }
  for (const Item& item : items_) {
    const bool is_label = item.meaning.empty();
    if (is_label && !item.differs) {
      if (!item.is_scale())
        layout.coordinates.push_back({item.name, item.values, dimension_for(item.dimensions[0]), item.is_integer});
      continue;
    }
    SeriesLayout::Array array{item.name, is_label ? item.name : item.meaning, real_type(!item.is_single), leading, {},
                              is_label};
    for (const std::string& dimension : item.dimensions) array.dimensions.push_back(dimension_for(dimension));
    layout.arrays.push_back(array);
  }
  return layout;
}

Provenance StackLayout::with_units(Provenance provenance) const {
  provenance.unit_of = [this](const std::string& name) {
    const auto found = std::ranges::find(items_, name, &Item::name);
    return found != items_.end() ? found->unit : "1";
  };
  return provenance;
}

Shape StackLayout::start_of(std::size_t number, const std::string& array) const {
  Shape start(counts_.size() + item_named(array).dimensions.size());
  for (std::size_t a = counts_.size(); a-- > 0; number /= counts_[a]) start[a] = number % counts_[a];
  return start;
}

Shape StackLayout::room_for(const std::string& array) const {
  Shape shape(counts_.size(), 1);
  for (const std::string& dimension : item_named(array).dimensions)
    shape.push_back(std::max(item_named(dimension).values.size(), item_named(dimension).texts.size()));
  return shape;
}

const StackLayout::Item& StackLayout::item_named(const std::string& name) const {
  return *std::ranges::find(items_, name, &Item::name);
}

std::string StackLayout::dimension_for(const std::string& scale) const {
  return item_named(scale).differs ? scale + "_index" : scale;
}

}  // namespace undula
