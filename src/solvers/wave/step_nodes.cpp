#include "src/solvers/wave/step_nodes.hpp"

#include <set>

#include "src/solvers/wave/cut_cells.hpp"
#include "src/solvers/wave/line_steps.hpp"

namespace undula::wave {
namespace {

constexpr double kSamplesInTile = 4e5;
/// The most steps that are fitted together. Each sample on a tilted ramp in a file would need a fit of its own.
constexpr std::size_t kMostSteps = 4;
constexpr std::size_t kMostTiltedInFile = 2;

// In cells.
constexpr double kLeastGap = 2;
constexpr double kThickestStack = 3.5;
/// A node may belong to a stack whose far step is too near another.
constexpr int kMargin = 9;
/// The most that a step moves from one line to the next, if it is still that axis's.
constexpr double kSteepest = 1.05;

/// A layer with under this share of the density beside it has too little mass to part the nodes on its two sides.
constexpr double kLightLayer = 0.02;

/// Past the steps that are fitted together with the `first`.
std::size_t end_of_stack(const std::vector<Step>& steps, std::size_t first) {
  const auto follows = [&](std::size_t n, double gap) {
    return n < steps.size() && steps[n].place - steps[n - 1].place < gap - kFlat;
  };
  std::size_t end = first + 1;
  while (follows(end, kLeastGap)) ++end;
  const bool is_light_plate =
      end == first + 1 && follows(end, kThickestStack) && !follows(end + 1, kLeastGap) &&
      steps[first].after.density < kLightLayer * std::min(steps[first].before.density, steps[end].after.density);
  return is_light_plate ? end + 1 : end;
}

}  // namespace

class StepNodes::Tile {
 public:
  Tile(const GivenMedium& medium, const StepFits& fits, const Box& box) : medium_(medium), fits_(fits), box_(box) {
    const int dimension = medium.grid.dimension();
    const Box near = box.grown(kMargin, dimension);
    cut_ = cut_cells(medium, near.grown(kLargestBody + 1, dimension) & medium.grid.interior({}));
    bodies_ = small_bodies(medium, cut_, near);
  }

  /// Where two axes give a node, the later one counts.
  void fit_lines(int a) {
    LineSteps steps(
        medium_, box_.grown(1, medium_.grid.dimension()).with(a, box_.lower[a] - kMargin, box_.upper[a] + kMargin), a);
    for (const SmallBody& body : bodies_) {
      const Box lines = body.cells.with(a, 0, 1) & steps.lines();
      const Interval span{body.cells.lower[a] - 0.51, body.cells.upper[a] - 0.49};
      for (std::int64_t n = 0; n < lines.size(); ++n)
        std::erase_if(steps.on(lines.index(n)), [&](const Step& step) { return span.holds(step.place); });
    }
    const Box own = box_.with(a, 0, 1);
    std::vector<std::vector<Node>> found(own.size());
#pragma omp parallel for schedule(dynamic, 8) if (own.size() > 1)
    for (std::int64_t n = 0; n < own.size(); ++n) found[n] = fit_line(steps, own.index(n), a);
    for (const std::vector<Node>& line : found) {
      for (const Node& node : line) material_at(node.at) = node.material;
    }
  }

  std::vector<Node> finish() && {
    for (const SmallBody& body : bodies_) {
      const Box cells = body.cells & box_;
      for (std::int64_t n = 0; n < cells.size(); ++n) material_at(cells.index(n)) = body.background;
    }
    std::erase_if(cut_, [&](const Index& at) { return !box_.contains(at) || has(at) || is_continued(at); });
    std::vector<std::optional<Material>> means(cut_.size());
#pragma omp parallel for schedule(dynamic, 8) if (cut_.size() > 8)
    for (std::size_t n = 0; n < cut_.size(); ++n) means[n] = mean_of_cut_cell(medium_, cut_[n]);
    for (std::size_t n = 0; n < cut_.size(); ++n) {
      if (means[n]) material_at(cut_[n]) = *means[n];
    }
    for (const SmallBody& body : bodies_) add(body);
    nodes_.shrink_to_fit();
    return std::move(nodes_);
  }

 private:
  bool has(const Index& at) const { return !numbers_.empty() && numbers_[layout_.offset(at)] >= 0; }

  Material& material_at(const Index& at) {
    if (numbers_.empty()) numbers_.assign(box_.size(), -1);
    int& number = numbers_[layout_.offset(at)];
    if (number < 0) {
      number = static_cast<int>(nodes_.size());
      nodes_.push_back({at, {}});
    }
    return nodes_[number].material;
  }

  /// An absorbing layer continues its node, and must not be given a mixture.
  bool is_continued(const Index& at) const {
    for (int a = 0; a < medium_.grid.dimension(); ++a) {
      const Axis& axis = medium_.grid.axes[a];
      if ((at[a] == 0 && axis.ends[0].layer > 0) || (at[a] == axis.cells() && axis.ends[1].layer > 0)) return true;
    }
    return false;
  }

  void add(const SmallBody& body) {
    const Box reach = body.reach(medium_.grid.dimension());
    for (std::int64_t n = 0; n < reach.size(); ++n) {
      const Index at = reach.index(n);
      if (!box_.contains(at)) continue;
      const IntervalBox node = medium_.region(Box::cell(at), 0);
      const Material own = has(at) ? material_at(at) : medium_.at({node[0].lower, node[1].lower, node[2].lower});
      const Material& change = body.changes[n];
      if (own.is_valid())
        material_at(at) = {own.speed * change.speed, own.density * change.density, own.loss + change.loss};
    }
  }

  /// Each fit scales the medium at its nodes, which so keeps its gradient.
  std::vector<Node> fit_line(LineSteps& lines, const Index& line, int a) const {
    std::vector<Node> nodes;
    const std::vector<Step>& steps = lines.on(line);
    const Axis& axis = medium_.grid.axes[a];
    for (std::size_t first = 0, end = 1; first < steps.size(); first = end++) {
      end = end_of_stack(steps, first);
      const double lower = steps[first].place;
      const double upper = steps[end - 1].place;
      if (end - first > kMostSteps || upper - lower > kThickestStack || lower - kFittedReach > box_.upper[a] ||
          upper + kFittedReach < box_.lower[a] - 1)
        continue;
      Stack stack{{}, {steps[first].before}};
      if (axis.ends[0].layer > 0) stack.held[0] = 0;
      if (axis.ends[1].layer > 0) stack.held[1] = axis.cells();
      double most_tilt = 0;
      for (std::size_t n = first; n < end; ++n) {
        stack.places.push_back(steps[n].place);
        stack.layers.push_back(steps[n].after);
        most_tilt = std::max(most_tilt, lines.tilt(line, steps[n]));
      }
      const bool is_ramp = end - first > kMostTiltedInFile && medium_.finest(a);
      if (most_tilt > (is_ramp ? kFlat : kSteepest) || !std::ranges::all_of(stack.layers, &Material::is_valid))
        continue;

      const StepFits::Nodes fitted = fits_.fit(stack, most_tilt <= kFlat);
      const double fastest = std::ranges::max(stack.layers, {}, &Material::speed).speed;
      const int last = std::min(box_.upper[a], fitted.first + static_cast<int>(fitted.materials.size()));
      Index at = line;
      for (at[a] = std::max(fitted.first, box_.lower[a]); at[a] < last; ++at[a]) {
        const auto [place, given] = lines.at_node(line, at[a]);
        if (!given.is_valid()) continue;
        const Material& layer = stack.layers[layer_at(stack, place, medium_.finest(a) ? 1 : kFlat, given)];
        const Material& fit = fitted.materials[at[a] - fitted.first];
        auto known = std::ranges::find(nodes, at, &Node::at);
        if (known == nodes.end()) known = nodes.insert(known, {at, given});
        Material& own = known->material;
        own = {std::min(own.speed * fit.speed / layer.speed, std::max(fastest, given.speed) * kSpeedRoom),
               own.density * fit.density / layer.density, fit.loss == layer.loss ? own.loss : fit.loss};
      }
    }
    return nodes;
  }

  /// The layer from which a sample comes. Within `doubt` of a step, that is the one that is most like it.
  static std::ptrdiff_t layer_at(const Stack& stack, double place, double doubt, const Material& given) {
    const auto layer = [&](double at) {
      return stack.layers.begin() + (std::ranges::upper_bound(stack.places, at) - stack.places.begin());
    };
    const auto unlikeness = [&](const Material& other) {
      return std::abs(other.speed - given.speed) / given.speed +
             std::abs(other.density - given.density) / given.density;
    };
    return std::ranges::min_element(layer(place - doubt), layer(place + doubt) + 1, {}, unlikeness) -
           stack.layers.begin();
  }

  const GivenMedium& medium_;
  const StepFits& fits_;
  Box box_;
  View<char> layout_ = View<char>::dense(nullptr, box_);
  std::vector<Index> cut_;
  std::vector<SmallBody> bodies_;
  std::vector<Node> nodes_;
  std::vector<int> numbers_;  ///< Of each node of the box among those, or −1.
};

StepNodes::StepNodes(std::shared_ptr<const GivenMedium> medium, int radius)
    : medium_(std::move(medium)), fits_(radius, medium_->grid.dimension()) {
  double samples = 1;
  for (int a = 0; a < medium_->grid.dimension(); ++a) {
    if (const std::optional<Lattice> lattice = medium_->finest(a))
      samples = std::max(samples, medium_->grid.axes[a].spacing() / lattice->step);
  }
  tile_size_ = static_cast<int>(std::pow(kSamplesInTile / samples, 1.0 / medium_->grid.dimension()));
}

const std::vector<StepNodes::Node>* StepNodes::tile(const Index& corner, bool waits) const {
  std::unique_lock all(mutex_);
  KeptTile& kept = tiles_[corner];
  all.unlock();
  std::unique_lock own(kept.fitting, std::defer_lock);
  waits ? own.lock() : void(own.try_lock());
  if (!own) return nullptr;
  if (!kept.nodes) kept.nodes = fit_tile(corner);
  return &*kept.nodes;
}

std::vector<StepNodes::Node> StepNodes::fit_tile(const Index& corner) const {
  const Grid& grid = medium_->grid;
  Box box = Box::cell(corner);
  for (int a = 0; a < grid.dimension(); ++a)
    box.upper[a] = std::min(corner[a] + tile_size_, grid.axes[a].box_end(Place::node));
  Tile tile(*medium_, fits_, box);
  for (int a = 0; a < grid.dimension(); ++a) {
    const Axis& axis = grid.axes[a];
    // In so short a period a fit would overlap itself, and the cell means are right for all waves that the mesh
    // resolves.
    if (axis.is_periodic() && axis.cells() <= 2 * kFittedReach) continue;
    const Box near = box.with(a, box.lower[a] - kMargin, box.upper[a] + kMargin);
    const bool wraps = axis.is_periodic() && (near.lower[a] <= 0 || near.upper[a] > axis.cells());
    const IntervalBox region = medium_->region(near, 1);
    const auto has_steps_near = [&](const GivenField& field) {
      if (wraps || !field.has_steps(a)) return field.has_steps(a);
      return field.is_file() ? field.may_have_steps(a, region[a].lower, region[a].upper) : field.may_jump(region);
    };
    if (has_steps_near(medium_->speed) || has_steps_near(medium_->density)) tile.fit_lines(a);
  }
  std::vector<Node> nodes = std::move(tile).finish();
  std::ranges::sort(nodes, {}, [](const Node& node) { return node.at[2]; });
  return nodes;
}

void StepNodes::overwrite(Property property, const Box& box, const View<double>& out) const {
  if (!is_needed()) return;
  // Along each axis, the indices that have each node's medium, and the tiles of those nodes.
  std::array<std::vector<std::vector<int>>, 3> indices;
  std::array<std::set<int>, 3> corners;
  Box nodes = Box::cell({});
  for (int a = 0; a < 3; ++a) {
    std::vector<int> own;
    for (int index = box.lower[a]; index < box.upper[a]; ++index) {
      own.push_back(a < medium_->grid.dimension() ? node_of(medium_->grid.axes[a], index) : 0);
      corners[a].insert(round_down(own.back(), tile_size_));
    }
    if (own.empty()) return;
    nodes = nodes.with(a, std::ranges::min(own), std::ranges::max(own) + 1);
    indices[a].resize(nodes.extent(a));
    for (int n = 0; n < box.extent(a); ++n) indices[a][own[n] - nodes.lower[a]].push_back(box.lower[a] + n);
  }
  const auto write = [&](const Node& node) {
    if (!nodes.contains(node.at)) return;
    const double loss = medium_->is_quality ? 1 / node.material.loss : node.material.loss;
    const double value = std::array{node.material.speed, node.material.density, loss}[static_cast<int>(property)];
    const auto along = [&](int a) -> const std::vector<int>& { return indices[a][node.at[a] - nodes.lower[a]]; };
    for (const int k : along(2)) {
      for (const int j : along(1)) {
        for (const int i : along(0)) {
          // A value that is out of range must still be found. An attenuation may be zero.
          double& own = out[{i, j, k, 0}];
          const bool may_be_zero = property == Property::loss && !medium_->is_quality;
          if (std::isfinite(own) && (own > 0 || (own == 0 && may_be_zero))) own = value;
        }
      }
    }
  };
  // Threads that need the same tiles first fit those that no other has begun.
  for (const bool waits : {false, true}) {
    for (const int k : corners[2]) {
      for (const int j : corners[1]) {
        for (const int i : corners[0]) {
          const std::vector<Node>* fitted = tile({i, j, k, 0}, waits);
          if (!waits) continue;
          const auto from = [&](int z) {
            return std::ranges::lower_bound(*fitted, z, {}, [](const Node& node) { return node.at[2]; });
          };
          std::for_each(from(nodes.lower[2]), from(nodes.upper[2]), write);
        }
      }
    }
  }
}

}  // namespace undula::wave
