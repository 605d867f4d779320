#pragma once

#include "src/device/launch.hpp"
#include "src/solvers/shallow_water/shallow_water.hpp"

namespace undula::shallow_water {

/// Owns a rank's Fields. Each scheme lays its own ground and first water in them.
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
    for (int a = 0; a < fields.dimension; ++a) fields.per_spacing[a] = 1 / least_spacing(domain_.grid, a);
    for (int a = 0; a < 2 && fields.dimension == 2; ++a) {
      const int middle = domain_.grid.axes[1].cells() / 2;
      fields.elongation[a] =
          static_cast<Real>(domain_.grid.cell_length(a, middle) / domain_.grid.cell_length(1 - a, middle));
    }
    fields.flags = flags_.data();
    fields.now = {add_array(), add_array(), add_array()};
    fields.carry = add_array();
    fields.bed = add_array();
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
    paint(array, effect, quantity, unit, fields.owned, fields.start);
  }
  void paint(Real* array, Effect effect, const Quantity& quantity, double unit, const Box& cells, double time) const {
    quantity.sample(domain_, cells, time, [&](const Box& block, const View<const double>& values) {
      for_each(domain_.stream, block, PaintValues<Real>{{fields, array, effect, unit}, values});
    });
  }

  /// The initial losses that are still to be paid, as a sum of depths. Collective.
  double debts() const {
    if (!has_debts_) return 0;
    const std::vector<Real> carries = on_host(fields.carry);
    FixedPointSum sum;
    for (int j = fields.owned.lower[1]; j < fields.owned.upper[1]; ++j) {
      const double share = area_share(domain_.grid, j);
      for (int i = fields.owned.lower[0]; i < fields.owned.upper[0]; ++i)
        sum.add(share * std::max<double>(-carries[fields.cell(i, j)], 0));
    }
    return domain_.communicator.merged(sum).value();
  }

 protected:
  /// Once the bed and the depths are there.
  void finish(const Input& input) {
    const Initial& initial = input.initial;
    for (int a = 0; a < 2; ++a) {
      Real* discharge = a == 0 ? fields.now.x : fields.now.y;
      if (initial.velocity[a]) paint(discharge, Effect::velocity, *initial.velocity[a]);
      if (initial.discharge[a]) paint(discharge, Effect::set, *initial.discharge[a]);
    }
    if (input.infiltration && input.infiltration->rate) lay_soil(*input.infiltration);
    if (input.infiltration && input.infiltration->initial_loss) lay_debts(*input.infiltration->initial_loss);
  }

  const Domain& domain() const { return domain_; }

 private:
  /// An initial loss is a debt in the carry of a dry cell, which the first water pays.
  void lay_debts(const Quantity& loss) {
    paint(fields.carry, Effect::set, loss, -1);
    std::vector<Real> carries = on_host(fields.carry);
    const std::vector<Real> depths = on_host(fields.now.depth);
    for (std::size_t n = 0; n < carries.size(); ++n) carries[n] = depths[n] > 0 ? 0 : carries[n];
    domain_.stream.copy(fields.carry, carries.data(), carries.size() * sizeof(Real));
    domain_.stream.synchronize();
    has_debts_ = true;
  }

  std::vector<Real> on_host(const Real* array) const {
    return std::ranges::find(arrays_, array, &Buffer<Real>::data)->to_host(domain_.stream);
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
  bool has_debts_ = false;
};

}  // namespace undula::shallow_water
