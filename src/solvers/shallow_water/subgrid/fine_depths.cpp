#include "src/solvers/shallow_water/subgrid/fine_depths.hpp"

#include <queue>
#include <utility>

#include "src/solvers/shallow_water/subgrid/relief.hpp"

namespace undula::shallow_water {
namespace {

Index across_face(Index at, int face) { return at[face / 2] += face % 2 == 0 ? -1 : 1, at; }

/// The samples of `box` along one of its faces.
Box rim_of(const Box& box, int face) {
  const int first = face % 2 == 0 ? box.lower[face / 2] : box.upper[face / 2] - 1;
  return box.with(face / 2, first, first + 1);
}

/// The samples of some cells and of those round them.
struct FineGround {
  Samples bed;
  Samples manning;
  Samples spills;  ///< From the lowest sample of each one's own cell.

  /// That of the nearest sample, past the mesh or on NODATA.
  double beyond(const Index& at, int face) const {
    const Index other = across_face(at, face);
    return bed.box.contains(other) && !std::isnan(bed.view()[other]) ? bed.view()[other] : bed.view()[at];
  }
  /// The same, but there the ground falls on as it came.
  double downstream(const Index& at, int face) const {
    const double next = beyond(at, face);
    return next != bed.view()[at] || bed.box.contains(across_face(at, face))
               ? next
               : std::min(next, 2 * next - beyond(at, face ^ 1));
  }
};

/// The way of the water that runs through one cell.
class Course {
 public:
  Course(const FineGround& ground, const Box& box, const HighWater& high, const std::array<double, 2>& spacing,
         int faces)
      : ground_(ground),
        box_(box),
        high_(high),
        spacing_(spacing),
        faces_(faces),
        filled_{box, std::vector<double>(box.size(), INFINITY)},
        flow_{box},
        toward_(box.size(), -1) {}

  void raise(const View<double>& depths, double rain) {
    fill_hollows();
    pour(rain);
    std::ranges::reverse(order_);
    for (const Index& at : order_) {
      const double flow = flow_.view()[at];
      if (flow == 0) continue;
      const auto [along_x, along_y] = pass_on(at, flow);
      const double steepest = std::hypot(along_x, along_y);
      const double slope = std::max(steepest, high_.fall / 4);
      // An oblique flow passes two sides of a sample.
      const double width = faces_ == 2    ? 1
                           : steepest > 0 ? (along_x * spacing_[1] + along_y * spacing_[0]) / steepest
                                          : std::sqrt(spacing_[0] * spacing_[1]);
      const double uniform = std::pow(ground_.manning.view()[at] * flow / width / std::sqrt(slope + 1e-9), 0.6);
      const double pond =
          std::min(filled_.view()[at] - ground_.bed.view()[at], flow * kFillingTime / (spacing_[0] * spacing_[1]));
      const bool is_pooled = ground_.spills.view()[at] < high_.level;
      const double room = high_.ceiling - ground_.bed.view()[at];
      const double running = std::min({uniform, kMostOverOutlet * high_.running, room > 0 ? room : INFINITY});
      depths[at] = std::max(depths[at], running + (is_pooled ? 0 : pond));
    }
  }

 private:
  static constexpr double kMostOverOutlet = 1.5;
  /// In seconds: a hollow on the way holds no more than its flow brings in this time.
  static constexpr double kFillingTime = 600;

  bool leaves_by(const Index& at, int face) const {
    return !box_.contains(across_face(at, face)) && high_.inward[face] < 0;
  }
  int& toward(const Index& at) { return View<int>::dense(toward_.data(), box_)[at]; }

  /// Upward from the faces by which water left, so that each sample has a way out.
  void fill_hollows() {
    std::priority_queue<std::pair<double, Index>, std::vector<std::pair<double, Index>>, std::greater<>> front;
    const auto reach = [&](const Index& at, double level, int way) {
      level = std::max(level, ground_.bed.view()[at]);
      if (std::isnan(ground_.bed.view()[at]) || level >= filled_.view()[at]) return;
      toward(at) = way;
      front.emplace(filled_.view()[at] = level, at);
    };
    for (int face = 0; face < faces_; ++face) {
      const Box rim = rim_of(box_, face);
      for (std::int64_t n = 0; n < rim.size() && high_.inward[face] < 0; ++n)
        reach(rim.index(n), ground_.beyond(rim.index(n), face), -1);
    }
    const Index lowest = lowest_sample(ground_.bed.view(), box_);
    reach(lowest, -INFINITY, -1);
    for (; !front.empty();) {
      const auto [level, at] = front.top();
      front.pop();
      if (level > filled_.view()[at]) continue;
      order_.push_back(at);
      for (int face = 0; face < faces_; ++face) {
        if (box_.contains(across_face(at, face))) reach(across_face(at, face), level, face ^ 1);
      }
    }
  }

  void pour(double rain) {
    double gained = 0;
    for (int face = 0; face < faces_; ++face) {
      const Box rim = rim_of(box_, face);
      const double discharge = high_.inward[face] * spacing_[1 - face / 2] * static_cast<double>(rim.size());
      gained -= discharge;
      if (discharge <= 0) continue;
      std::vector<double> shares(rim.size());
      double lowest = INFINITY;
      for (std::int64_t n = 0; n < rim.size(); ++n)
        lowest = std::fmin(
            lowest, shares[n] = std::max(ground_.spills.view()[rim.index(n)], ground_.beyond(rim.index(n), face)));
      double sum = 0;
      for (double& share : shares)
        sum += share = std::pow(std::fmax(high_.running - high_.relief[face] * (share - lowest), 0), 5.0 / 3);
      for (std::int64_t n = 0; n < rim.size() && sum > 0; ++n)
        flow_.view()[rim.index(n)] += discharge * shares[n] / sum;
    }
    const double fallen = std::clamp(gained / static_cast<double>(box_.size()), 0.0, rain * spacing_[0] * spacing_[1]);
    for (double& flow : flow_.values) flow += fallen;
  }

  /// Shares a sample's flow among its lower neighbours, and gives the slopes down which it runs along x and y.
  std::array<double, 2> pass_on(const Index& at, double flow) {
    std::array<double, 4> slopes{};
    for (int face = 0; face < faces_; ++face) {
      const Index other = across_face(at, face);
      const double next = box_.contains(other)  ? filled_.view()[other]
                          : leaves_by(at, face) ? ground_.downstream(at, face)
                                                : INFINITY;
      slopes[face] = std::max(filled_.view()[at] - next, 0.0) / spacing_[face / 2];
    }
    const double sum = slopes[0] + slopes[1] + slopes[2] + slopes[3];
    for (int face = 0; face < faces_; ++face) {
      const double share = sum > 0 ? slopes[face] / sum : face == toward(at) ? 1 : 0;
      if (box_.contains(across_face(at, face))) flow_.view()[across_face(at, face)] += share * flow;
    }
    return {std::max(slopes[0], slopes[1]), std::max(slopes[2], slopes[3])};
  }

  const FineGround& ground_;
  Box box_;
  const HighWater& high_;
  std::array<double, 2> spacing_;
  int faces_;
  Samples filled_;
  Samples flow_;
  std::vector<int> toward_;  ///< The face by which a sample in a hollow drains.
  std::vector<Index> order_;
};

/// Floods the samples of a cell that a bank cuts off from its own water, from a neighbour's pool beyond `face`.
void flood_from(const FineGround& ground, const Box& box, int face, double level, double own,
                const View<double>& depths) {
  const auto bed = ground.bed.view();
  const auto spills = ground.spills.view();
  std::vector<Index> front;
  const auto reach = [&](const Index& at) {
    if (!box.contains(at) || !(spills[at] > level && !(spills[at] < own) && level - bed[at] > depths[at])) return;
    depths[at] = level - bed[at];
    front.push_back(at);
  };
  const Box rim = rim_of(box, face);
  for (std::int64_t n = 0; n < rim.size(); ++n) {
    if (spills[across_face(rim.index(n), face)] < level) reach(rim.index(n));
  }
  while (!front.empty()) {
    const Index at = front.back();
    front.pop_back();
    for (int way = 0; way < 4; ++way) reach(across_face(at, way));
  }
}

}  // namespace

Samples fine_depths(const Land& land, const Grid& grid, const Box& cells, const View<const HighWater>& high,
                    double rain) {
  Samples depths{land.samples_of(cells)};
  const Box near = cells.grown(1, grid.dimension()) & grid.interior(kCentres);
  bool is_dry = true;
  for (std::int64_t n = 0; n < near.size() && is_dry; ++n)
    is_dry = std::isnan(high[near.index(n)].level) && high[near.index(n)].running == 0;
  if (is_dry) return depths;

  FineGround ground{land.bed(near), land.manning(near), {land.samples_of(near)}};
  land.lift(near, ground.bed);
  const View<const double> bed = std::as_const(ground.bed).view();
  for (std::int64_t n = 0; n < near.size(); ++n) {
    const Box box = land.samples_of(Box::cell(near.index(n)));
    for (std::int64_t m = 0; const double spill : spill_levels(bed, box, lowest_sample(bed, box)))
      ground.spills.view()[box.index(m++)] = spill;
  }
  for (std::int64_t n = 0; n < cells.size(); ++n) {
    const Index cell = cells.index(n);
    const HighWater& own = high[cell];
    const Box box = land.samples_of(Box::cell(cell));
    bool is_covered = true;
    for (std::int64_t m = 0; m < box.size(); ++m) {
      const Index at = box.index(m);
      if (ground.spills.view()[at] < own.level) depths.view()[at] = own.level - bed[at];
      is_covered = is_covered && depths.view()[at] > 0;
    }
    if (is_covered) continue;
    const int row = box.lower[1];
    if (own.running > 0)
      Course(ground, box, own, {land.fine_grid().cell_length(0, row), land.fine_grid().cell_length(1, row)},
             2 * grid.dimension())
          .raise(depths.view(), rain);
    for (int face = 0; face < 2 * grid.dimension(); ++face) {
      if (near.contains(across_face(cell, face)))
        flood_from(ground, box, face, high[across_face(cell, face)].level, own.level, depths.view());
    }
  }
  return depths;
}

}  // namespace undula::shallow_water
