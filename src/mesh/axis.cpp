#include "src/mesh/axis.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <stdexcept>

namespace undula {

Axis::Axis(std::string name, double lower, double upper, int cells)
    : name_(std::move(name)), lower_(lower), upper_(upper), cells_(cells) {}

Axis::Axis(std::string name, std::vector<double> nodes)
    : Axis(std::move(name), nodes.at(0), nodes.back(), static_cast<int>(nodes.size()) - 1) {
  if (cells_ < 1 || std::ranges::adjacent_find(nodes, std::greater_equal{}) != nodes.end()) {
    throw std::invalid_argument("an axis needs two or more rising nodes");
  }
  nodes_ = std::move(nodes);
}

void Axis::fold() {
  is_folded_ = true;
  was_periodic_ = is_periodic();
  if (was_periodic_) ends[0] = {Edge::mirror};
  ends[1] = {Edge::mirror};
}

double Axis::spacing(int index) const {
  if (nodes_.empty()) return (upper_ - lower_) / cells_;
  const int cell = is_periodic() ? image(Place::half, index).index : std::clamp(index, 0, cells_ - 1);
  return nodes_[cell + 1] - nodes_[cell];
}

std::array<double, 2> Axis::spacing_range() const {
  std::array range{spacing(), spacing()};
  for (int cell = 1; cell < cells_ && !is_uniform(); ++cell)
    range = {std::min(range[0], spacing(cell)), std::max(range[1], spacing(cell))};
  return range;
}

double Axis::node(int index) const {
  if (index <= 0) return lower_ + index * spacing(-1);
  if (index >= cells_) return upper_ + (index - cells_) * spacing(cells_);
  return nodes_.empty() ? lower_ + (upper_ - lower_) * index / cells_ : nodes_[index];
}

double Axis::coordinate(Place place, int index) const {
  return place == Place::half ? (node(index) + node(index + 1)) / 2 : node(index);
}

double Axis::locate(Place place, double coordinate) const {
  if (nodes_.empty()) return (coordinate - lower_) / spacing() - (place == Place::half ? 0.5 : 0.0);
  int index = static_cast<int>(std::ranges::upper_bound(nodes_, coordinate) - nodes_.begin()) - 1;
  if (coordinate < this->coordinate(place, index)) --index;
  const double below = this->coordinate(place, index);
  return index + (coordinate - below) / (this->coordinate(place, index + 1) - below);
}

double Axis::weight(Place place, int index) const {
  if (place == Place::absent) return 1;
  if (place == Place::half) return spacing(index);
  const bool first = index == begin() && !is_periodic();
  const bool last = index == end(place) - 1 && !is_periodic();
  return ((first ? 0 : spacing(index - 1)) + (last ? 0 : spacing(index))) / 2;
}

Image Axis::image(Place place, int index) const {
  if (is_periodic()) return {(index % cells_ + cells_) % cells_};
  const int shift = place == Place::half ? 1 : 0;
  Image image{index};
  while (true) {
    const int side = image.index < begin() ? 0 : 1;
    if ((side == 1 && image.index < end(place)) || ends[side].edge != Edge::mirror) return image;
    const int wall = side == 0 ? begin() : end(Place::node) - 1;
    image.index = 2 * wall - shift - image.index;
    ++image.reflections[side];
  }
}

}  // namespace undula
