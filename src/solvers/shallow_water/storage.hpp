#pragma once

#include "src/device/launch.hpp"
#include "src/solvers/shallow_water/shallow_water.hpp"

namespace undula::shallow_water {

/// Owns a rank's Fields, and fills them from the input.
template <class Real>
class Storage {
 public:
  /// The fast kernels read up to this many rows past the ghost cells, and use none of it.
  static constexpr int kSpareRows = 3;

  static Box stored_box(const Box& owned, int dimension) {
    const Box box = owned.grown(kReach, dimension);
    return Field<Real>::padded(dimension == 1 ? box : box.with(1, box.lower[1], box.upper[1] + kSpareRows));
  }

  explicit Storage(const Setup& setup)
      : domain_(setup.domain),
        stored_(stored_box(domain_.owned(), domain_.grid.dimension())),
        flags_(domain_.device(), stored_.size()) {
    const View<Real> layout = view(nullptr);
    fields = {layout.origin,       layout.stride[1], domain_.owned(kCentres), domain_.grid.dimension(), {},
              setup.timeline.start};
    for (int a = 0; a < fields.dimension; ++a) fields.per_spacing[a] = 1 / domain_.grid.axes[a].spacing();
    fields.flags = flags_.data();
    for (State<Real>* state : {&fields.now, &fields.middle}) *state = {add_array(), add_array(), add_array()};
    fields.carry = add_array();
    lay_ground(setup.input);
    pour_water(setup.input);
    if (setup.input.infiltration) lay_soil(*setup.input.infiltration);
  }

  Fields<Real> fields;

  Real* add_array() { return arrays_.emplace_back(domain_.device(), stored_.size()).data(); }
  /// Once the bed has its ghost cells.
  void share_ground() {
    for (Real** array : {&fields.bed, &fields.friction, &fields.conductivity, &fields.suction}) {
      const auto owner = std::ranges::find(arrays_, *array, &Buffer<Real>::data);
      if (owner == arrays_.end()) continue;
      owner->share(domain_.stream);
      *array = owner->data();
    }
  }
  const Box& stored() const { return stored_; }
  View<double> soaked() const { return View<double>::dense(soaked_.data(), stored_); }
  View<Real> view(Real* array) const { return View<Real>::dense(array, stored_); }
  std::vector<View<Real>> views(const State<Real>& state) const {
    return {view(state.depth), view(state.x), view(state.y)};
  }

  void paint(Real* array, Effect effect, const Quantity& quantity, double unit = 1) const {
    quantity.sample(domain_, fields.owned, fields.start, [&](const Box& block, const View<const double>& values) {
      for_each(domain_.stream, block, PaintValues<Real>{{fields, array, effect, unit}, values});
    });
  }

 private:
  void paint_regions(Real* array, Effect effect, const Patch& region, const std::optional<FeatureValue>& key) const {
    for (const auto& [value, cells] : region.cells_by(key, domain_.grid, fields.owned))
      paint_runs(array, effect, cells.runs, value);
  }

  void paint_runs(Real* array, Effect effect, const std::vector<Box>& cells, double value) const {
    const Buffer<Box> runs(domain_.stream, cells);
    for_each_group(domain_.stream, static_cast<int>(runs.size()),
                   PaintRuns<Real>{{fields, array, effect}, runs.data(), value});
    domain_.stream.synchronize();
  }

  /// These cells lie outside their region, so the water given for them must not be lifted on to it.
  void close_barriers(const Input& input) {
    for (const Patch& region : input.regions) {
      for (const auto& [height, cells] : region.cells_by(region.raise, domain_.grid, fields.owned)) {
        if (cells.seams.empty()) continue;
        paint_runs(fields.bed, Effect::add, cells.seams, height);
        paint_runs(fields.now.depth, Effect::displace, cells.seams, height);
      }
    }
  }

  void lay_ground(const Input& input) {
    fields.bed = add_array();
    paint(fields.bed, Effect::bed, input.bed);
    for (const Patch& region : input.regions) paint_regions(fields.bed, Effect::add, region, region.raise);
    if (!input.has_friction_map()) {
      fields.even_friction = static_cast<Real>(*input.manning.constant() * (kGravity * *input.manning.constant()));
      return;
    }
    fields.friction = add_array();
    paint(fields.friction, Effect::manning, input.manning);
    for (const Patch& region : input.regions) paint_regions(fields.friction, Effect::manning, region, region.manning);
  }

  void pour_water(const Input& input) {
    const Initial& initial = input.initial;
    if (initial.level) paint(fields.now.depth, Effect::level, *initial.level);
    if (initial.depth) paint(fields.now.depth, Effect::set, *initial.depth);
    for (const Patch& region : input.regions) {
      paint_regions(fields.now.depth, Effect::level, region, region.level);
      paint_regions(fields.now.depth, Effect::set, region, region.depth);
    }
    close_barriers(input);
    for (int a = 0; a < 2; ++a) {
      Real* discharge = a == 0 ? fields.now.x : fields.now.y;
      if (initial.velocity[a]) paint(discharge, Effect::velocity, *initial.velocity[a]);
      if (initial.discharge[a]) paint(discharge, Effect::set, *initial.discharge[a]);
    }
  }

  void lay_soil(const Infiltration& soil) {
    soaked_ = {domain_.device(), static_cast<std::size_t>(stored_.size())};
    fields.has_extras = true;
    fields.soaked = soaked_.data();
    if (const std::optional<double> rate = soil.rate->constant()) {
      fields.even_conductivity = static_cast<Real>(*rate * soil.unit);
    } else {
      paint(fields.conductivity = add_array(), Effect::set, *soil.rate, soil.unit);
    }
    if (!soil.suction) return;
    if (!soil.has_suction_map()) {
      fields.even_suction =
          static_cast<Real>(static_cast<Real>(*soil.suction->constant()) * *soil.moisture_deficit->constant());
      return;
    }
    fields.suction = add_array();
    paint(fields.suction, Effect::set, *soil.suction);
    paint(fields.suction, Effect::scale, *soil.moisture_deficit);
  }

  const Domain& domain_;
  Box stored_;
  Buffer<Flags> flags_;
  std::vector<Buffer<Real>> arrays_;
  Buffer<double> soaked_;
};

}  // namespace undula::shallow_water
