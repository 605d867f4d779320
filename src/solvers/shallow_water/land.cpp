#include "src/solvers/shallow_water/land.hpp"

#include <utility>

#include "src/mesh/refinement.hpp"

namespace undula::shallow_water {

Land::Land(const Input& input, const Grid& grid) : input_(input), grid_(grid), fine_(refined(grid, input.subgrid)) {}

Box Land::samples_of(const Box& cells) const { return refined(cells, input_.subgrid, grid_.dimension()); }

Samples Land::sample(const Quantity& quantity, const Box& cells, double time) const {
  Samples samples{samples_of(cells)};
  quantity.sample_at([&](int a, int index) { return coordinate_in_box(fine_.axes[a], Place::half, index); },
                     grid_.dimension(), samples.box, samples.view(), time);
  return samples;
}

template <class Change>
void Land::paint(const Patch& region, const std::optional<FeatureValue>& key, const Box& box,
                 const Change& change) const {
  for (const auto& [value, cells] : region.cells_by(key, fine_, box)) {
    for (const std::vector<Box>* runs : {&cells.runs, &cells.seams}) {
      for (const Box& run : *runs) {
        for (Index at = run.lower; at[0] < run.upper[0]; ++at[0]) change(at, value, runs == &cells.seams);
      }
    }
  }
}

template <class Change>
void Land::each_sample(const Box& cells, const Quantity& at_centres, Samples& samples, const Change& change) const {
  Samples centres{cells};
  at_centres.sample_on_host(grid_, cells, centres.view());
  for (Index at = samples.box.lower; at[1] < samples.box.upper[1]; ++at[1]) {
    for (at[0] = samples.box.lower[0]; at[0] < samples.box.upper[0]; ++at[0])
      change(samples.view()[at], centres.view()(at[0] / input_.subgrid, at[1] / input_.subgrid));
  }
}

Samples Land::bed(const Box& cells) const {
  Samples samples = sample(input_.bed, cells);
  const View<double> bed = samples.view();
  if (input_.subgrid > 1 && input_.bed.file())
    each_sample(cells, input_.bed, samples, [](double& height, double centre) { height += 0 * centre; });
  // NODATA stays as it is.
  const auto set = [&](const Index& at, double height) { bed[at] = std::isnan(bed[at]) ? bed[at] : height; };
  for (const Patch& region : input_.regions) {
    paint(region, region.raise, samples.box, [&](const Index& at, double by, bool /*is_seam*/) { bed[at] += by; });
    paint(region, region.bed, samples.box,
          [&](const Index& at, double height, bool is_seam) { set(at, is_seam ? std::max(bed[at], height) : height); });
    paint(region, region.raise_to, samples.box,
          [&](const Index& at, double height, bool /*is_seam*/) { set(at, std::max(bed[at], height)); });
    paint(region, region.lower_to, samples.box,
          [&](const Index& at, double height, bool /*is_seam*/) { set(at, std::min(bed[at], height)); });
  }
  return samples;
}

void Land::lift(const Box& cells, Samples& heights) const {
  if (!input_.faults.empty())
    each_sample(cells, uplift_of(input_.faults, grid_), heights, [](double& height, double by) { height += by; });
}

Samples Land::manning(const Box& cells) const {
  Samples samples = sample(input_.manning, cells);
  if (input_.land_use && input_.land_use->gives(LandUse::kManning)) {
    if (!input_.states_manning) std::ranges::fill(samples.values, NAN);
    input_.land_use->apply(LandUse::kManning, fine_, samples.box, samples.view());
  }
  if (std::ranges::any_of(samples.values, [](double n) { return !(n >= 0); }))
    each_sample(cells, input_.manning, samples, [](double& n, double centre) { n = n >= 0 ? n : centre; });
  for (const Patch& region : input_.regions)
    paint(region, region.manning, samples.box,
          [&](const Index& at, double n, bool /*is_seam*/) { samples.view()[at] = n; });
  return samples;
}

Land::Water Land::water(const Box& cells, double time) const {
  const auto given = [&](const std::optional<Quantity>& quantity) {
    return quantity ? sample(*quantity, cells, time)
                    : Samples{samples_of(cells), std::vector<double>(samples_of(cells).size(), NAN)};
  };
  Water water{given(input_.initial.level), given(input_.initial.depth)};
  const auto pour = [&](const Patch& region, const std::optional<FeatureValue>& key, Samples& own, Samples& other) {
    paint(region, key, own.box, [&](const Index& at, double value, bool /*is_seam*/) {
      own.view()[at] = value;
      other.view()[at] = NAN;
    });
  };
  for (const Patch& region : input_.regions) {
    pour(region, region.level, water.level, water.depth);
    pour(region, region.depth, water.depth, water.level);
  }
  return water;
}

void follow_land_use(Input& input, const Grid& grid) {
  const LandUse& land_use = *input.land_use;
  const auto follow = [&](Quantity& quantity, LandUse::Property property, double unit = 1) {
    quantity.replace_values(
        [&land_use, property, unit, grid, base = quantity](const Box& box, const View<double>& out) {
          base.sample_on_host(grid, box, out);
          for (std::int64_t n = 0; n < box.size() && unit != 1; ++n) out[box.index(n)] *= unit;
          land_use.apply(property, grid, box, out, land_use.samples_for(grid));
        });
  };
  if (land_use.gives(LandUse::kManning)) follow(input.manning, LandUse::kManning);
  if (!land_use.gives(LandUse::kRate) && !land_use.gives(LandUse::kInitialLoss)) return;
  Infiltration& soil = input.infiltration ? *input.infiltration : input.infiltration.emplace();
  const auto or_zero = [](std::optional<Quantity>& quantity) -> Quantity& {
    return quantity ? *quantity : quantity.emplace();
  };
  if (land_use.gives(LandUse::kRate)) follow(or_zero(soil.rate), LandUse::kRate, std::exchange(soil.unit, 1));
  if (land_use.gives(LandUse::kSuction)) {
    follow(or_zero(soil.suction), LandUse::kSuction);
    follow(or_zero(soil.moisture_deficit), LandUse::kDeficit);
  }
  if (land_use.gives(LandUse::kInitialLoss)) follow(or_zero(soil.initial_loss), LandUse::kInitialLoss);
}

}  // namespace undula::shallow_water
