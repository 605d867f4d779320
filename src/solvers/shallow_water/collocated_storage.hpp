#pragma once

#include "kernels/shallow_water/subgrid_step.hpp"
#include "src/solvers/shallow_water/storage.hpp"

namespace undula::shallow_water {

/// The Fields of the collocated scheme, painted on the device.
template <class Real>
class CollocatedStorage : public Storage<Real> {
 public:
  using Storage<Real>::fields;

  explicit CollocatedStorage(const Setup& setup) : Storage<Real>(setup) {
    const Input& input = setup.input;
    fields.middle = {this->add_array(), this->add_array(), this->add_array()};
    lay_ground(input);
    pour_water(input);
    if (!input.faults.empty()) this->paint(fields.bed, Effect::add, uplift_of(input.faults, setup.domain.grid));
    this->finish(input);
  }

  /// What a step reads of other ranks' cells.
  std::vector<View<Real>> state() const { return this->views(fields.now); }
  std::vector<Shore<double>> shores() const { return {}; }

 private:
  static bool states_heights(const Input& input) { return std::ranges::any_of(input.regions, &Patch::states_heights); }

  void paint_regions(Real* array, Effect effect, const Patch& region, const std::optional<FeatureValue>& key) const {
    for (const auto& [value, cells] : region.cells_by(key, this->domain().grid, fields.owned))
      paint_runs(array, effect, cells.runs, value);
  }

  void paint_runs(Real* array, Effect effect, const std::vector<Box>& cells, double value) const {
    const Buffer<Box> runs(this->domain().stream, cells);
    for_each_group(this->domain().stream, static_cast<int>(runs.size()),
                   PaintRuns<Real>{{fields, array, effect}, runs.data(), value});
    this->domain().stream.synchronize();
  }

  /// These cells lie outside their region, so the water given for them must not be lifted on to it.
  void close_barriers(const Input& input) {
    for (const Patch& region : input.regions) {
      for (const auto& [height, cells] : region.cells_by(region.raise, this->domain().grid, fields.owned)) {
        if (cells.seams.empty()) continue;
        paint_runs(fields.bed, Effect::add, cells.seams, height);
        paint_runs(fields.now.depth, Effect::displace, cells.seams, height);
      }
    }
  }

  void lay_ground(const Input& input) {
    if (states_heights(input)) {
      const Land land(input, this->domain().grid);
      Quantity shaped;
      shaped.replace_values([&](const Box& box, const View<double>& out) {
        for (std::int64_t n = 0; const double height : land.bed(box).values) out[box.index(n++)] = height;
      });
      this->paint(fields.bed, Effect::bed, shaped);
    } else {
      this->paint(fields.bed, Effect::bed, input.bed);
      for (const Patch& region : input.regions) paint_regions(fields.bed, Effect::add, region, region.raise);
    }
    if (!input.has_friction_map()) {
      fields.even_friction = static_cast<Real>(*input.manning.constant() * (kGravity * *input.manning.constant()));
      return;
    }
    fields.friction = this->add_array();
    this->paint(fields.friction, Effect::manning, input.manning);
    for (const Patch& region : input.regions) paint_regions(fields.friction, Effect::manning, region, region.manning);
  }

  void pour_water(const Input& input) {
    const Initial& initial = input.initial;
    if (initial.level) this->paint(fields.now.depth, Effect::level, *initial.level);
    if (initial.depth) this->paint(fields.now.depth, Effect::set, *initial.depth);
    for (const Patch& region : input.regions) {
      paint_regions(fields.now.depth, Effect::level, region, region.level);
      paint_regions(fields.now.depth, Effect::set, region, region.depth);
    }
    if (!states_heights(input)) close_barriers(input);
  }
};

}  // namespace undula::shallow_water
