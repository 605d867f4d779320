#include "src/solvers/shallow_water/subgrid/survey.hpp"

#include <utility>

#include "src/device/threads.hpp"
#include "src/mesh/boxes.hpp"

namespace undula::shallow_water {
namespace {

/// The Relief of some cells.
struct Reliefs {
  Box cells;
  Samples bed;
  std::vector<Relief> all;

  Reliefs(const Land& land, const Box& some) : cells(some), bed(land.bed(some)) {
    land.lift(cells, bed);
    const Samples manning = land.manning(cells);
    all.reserve(cells.size());
    for (std::int64_t n = 0; n < cells.size(); ++n)
      all.emplace_back(std::as_const(bed).view(), manning.view(), land.samples_of(Box::cell(cells.index(n))));
  }

  const Relief& operator[](const Index& at) const { return View<const Relief>::dense(all.data(), cells)[at]; }

  /// Relief::relief along an axis. The ground goes on beyond any side but a wall.
  double relief(const Input& input, const Index& at, int axis) const {
    const int end = (*this)[at].slope(axis) > 0 ? 0 : 1;
    Index downhill = at;
    downhill[axis] += 2 * end - 1;
    if (!cells.contains(downhill) && input.boundaries.at(axis, end).kind == SideKind::wall) return 1;
    return (*this)[at].relief(axis, (*this)[cells.contains(downhill) ? downhill : at].slope(axis));
  }
};

/// A cell has the water of its lowest sample: the mean depth, or the mean level of the samples that share its pool.
double first_water(const Land::Water& water, const View<const double>& bed, const Box& box, const Relief& relief) {
  const Index lowest = lowest_sample(bed, box);
  const double level = water.level.view()[lowest];
  double sum = 0;
  double count = 0;
  if (std::isnan(level)) {
    for (std::int64_t n = 0; n < box.size(); ++n)
      sum += std::fmax(water.depth.view()[box.index(n)] + 0 * bed[box.index(n)], 0);
    return sum / static_cast<double>(box.size());
  }
  if (!(level > bed[lowest])) return 0;
  std::vector<double> spills;
  for (std::int64_t n = 0; n < box.size(); ++n) {
    const double other = water.level.view()[box.index(n)];
    if (other != level && spills.empty()) spills = spill_levels(bed, box, lowest);
    if (!(other > bed[box.index(n)]) || (other != level && spills[n] >= std::min(other, level))) continue;
    sum += other - level;
    ++count;
  }
  return relief.hypsometry().depth(level + sum / count - relief.bed());
}

/// A barrier leaves a whole cell on the side of its centre, so all its samples take the water of that side.
void keep_to_one_side(const Works& works, const Grid& grid, const Index& cell, const Box& box, Land::Water& water) {
  Index far = box.lower;
  bool is_beside = false;
  for (int a = 0; a < grid.dimension(); ++a) {
    const bool has_lower = works.barrier_at(grid, cell, 2 * a) >= 0;
    const bool has_upper = works.barrier_at(grid, cell, 2 * a + 1) >= 0;
    far[a] += has_lower == has_upper ? box.extent(a) / 2 : has_lower ? box.extent(a) - 1 : 0;
    is_beside = is_beside || has_lower || has_upper;
  }
  for (std::int64_t n = 0; n < box.size() && is_beside; ++n) {
    water.level.view()[box.index(n)] = water.level.view()[far];
    water.depth.view()[box.index(n)] = water.depth.view()[far];
  }
}

int block_side(const Input& input) { return std::clamp(256 / input.subgrid, 12, 32); }

std::vector<Box> squares(const Box& cells, int side) {
  return pieces(cells, {cells.extent(1) == 1 ? side * side : side, side, 1, 1});
}

}  // namespace

Opening opening_between(const Land& land, const Index& below, const Index& above, int axis, double height) {
  const Reliefs first(land, Box::cell(below));
  const Profile<double> profile = first[below].profile(axis, Reliefs(land, Box::cell(above))[above]);
  return {profile.wet_width(height - first[below].bed()),
          profile.width[0] > 0 ? first[below].bed() + profile.height[0] : INFINITY};
}

std::vector<Box> survey_blocks(const Input& input, const Box& cells) { return squares(cells, block_side(input)); }

std::vector<Box> survey_batches(const Input& input, const Box& cells) { return squares(cells, 16 * block_side(input)); }

void survey_cells(const Input& input, const Works& works, const Grid& grid, const Box& cells, double start,
                  const std::function<void(const Index&, const CellSurvey&)>& use) {
  const Land land(input, grid);
  const Box mesh = grid.interior(kCentres);
  const std::vector<Box> all = survey_blocks(input, cells);
  const auto survey = [&](const Box& block) {
    const Reliefs near(land, block.grown(1, grid.dimension()) & mesh);
    std::array<std::optional<Reliefs>, 2> wrapped;
    for (int a = 0; a < grid.dimension(); ++a) {
      if (grid.axes[a].is_periodic() && block.upper[a] == mesh.upper[a]) wrapped[a].emplace(land, block.with(a, 0, 1));
    }
    Land::Water water = land.water(block, start);
    land.lift(block, water.level);
    for (std::int64_t n = 0; n < block.size(); ++n) {
      const Index at = block.index(n);
      const Relief& relief = near[at];
      const Box samples = land.samples_of(Box::cell(at));
      if (!works.crossed.empty()) keep_to_one_side(works, grid, at, samples, water);
      CellSurvey cell{relief.bed(),
                      relief.hypsometry(),
                      {},
                      0,
                      !std::isnan(water.level.view()[lowest_sample(near.bed.view(), samples)]),
                      relief};
      for (int a = 0; a < grid.dimension(); ++a) {
        Index next = at;
        next[a] = (at[a] + 1) % mesh.upper[a];
        if (next[a] > 0 || wrapped[a])
          cell.upper_faces[a] = relief.profile(a, (next[a] > 0 ? near : *wrapped[a])[next]);
        cell.upper_faces[a].relief =
            std::max(near.relief(input, at, 1 - a), next[a] > 0 ? near.relief(input, next, 1 - a) : 0);
      }
      if (!std::isnan(cell.bed)) cell.stored = first_water(water, near.bed.view(), samples, relief);
      use(at, cell);
    }
  };
  in_parallel(all.size(), [&](std::size_t n) { survey(all[n]); });
}

}  // namespace undula::shallow_water
