// Multiplies the adjoint field with the forward one, and sums that over time.
#pragma once

#include "kernels/core/field_ops.hpp"
#include "kernels/wave/adjoint.hpp"
#include "src/device/launch.hpp"
#include "src/mesh/boxes.hpp"
#include "src/mesh/halo.hpp"
#include "src/solvers/wave/adjoint/nodes.hpp"
#include "src/solvers/wave/layers.hpp"

namespace undula::wave {

/// Fields whose ghost cells reach as far as the stencil, and their exchange.
template <class Real, int R>
class GhostedFields {
 public:
  explicit GhostedFields(const Setup& setup)
      : domain_(setup.domain),
        box_(domain_.grid.with_ghosts(domain_.owned(), R, R)),
        halo_(domain_, {R, R}, {{.odd = setup.input.field().odd}},
              {View<Real>::dense(nullptr, Field<Real>::padded(box_))}) {}

  Field<Real> make(int components = 1) const { return {domain_.device(), box_, components}; }
  void exchange(const View<Real>& field) {
    halo_.begin({field});
    halo_.finish();
  }

 private:
  const Domain& domain_;
  Box box_;
  Halo<Real> halo_;
};

template <int R, class Real>
Operator<Real, R> operator_of(const Pass<Real>& pass) {
  return {pass.dimension, {1, pass.aspect, pass.aspect_z}, pass.density, pass.courant};
}

/// Makes the steps of a run without layers those of the scheme's exact transpose.
template <class Real, int R>
class TransposedLayers {
 public:
  TransposedLayers(const Setup& setup, GhostedFields<Real, R>& fields) : domain_(setup.domain), fields_(fields) {
    for (int side = 0; side < 2 * domain_.grid.dimension(); ++side) {
      const int a = side / 2;
      if (domain_.grid.axes[a].ends[side % 2].layer == 0) continue;
      filters_[side] = {domain_.stream,
                        layer_filters<Real, R>(domain_.grid, a, side % 2, setup.fastest_speed, setup.timeline.step)};
      memory_[side] = {domain_.device(), domain_.owned() & layer_box(domain_.grid, a, side % 2), kFilters};
      if (outputs_[a].view().data == nullptr) outputs_[a] = fields.make(kFilters);
    }
  }

  /// After each step.
  void complete(const Pass<Real>& pass) {
    for (int a = 0; a < pass.dimension; ++a) {
      const View<Real>& outputs = outputs_[a].view();
      if (outputs.data == nullptr) continue;
      Box clear = domain_.owned();
      for (const int side : {2 * a, 2 * a + 1}) {
        if (filters_[side].size() == 0) continue;
        const Box box = layer_box(domain_.grid, a, side % 2);
        const Layer<Real> layer{box.lower[a], box.upper[a], filters_[side].data(), memory_[side].view(), {}};
        for_each(domain_.stream, domain_.owned() & box,
                 FilterAdjoint<Real, R>{layer, a, pass.previous, pass.density, outputs});
        clear = clear & (side % 2 == 0 ? clear.with(a, box.upper[a] + R, clear.upper[a])
                                       : clear.with(a, clear.lower[a], box.lower[a] - R));
      }
      for (int n = 0; n < (R == 1 ? 3 : 2); ++n)
        fields_.exchange({&outputs.data[n * outputs.component_stride], outputs.origin, outputs.stride});
      for (const Box& part : difference(domain_.owned(), clear))
        for_each(domain_.stream, part, DifferenceAdjoint<Real, R>{operator_of<R>(pass), a, outputs, pass.now});
    }
  }

  std::array<View<Real>, 3> added() const { return {outputs_[0].view(), outputs_[1].view(), outputs_[2].view()}; }

 private:
  const Domain& domain_;
  GhostedFields<Real, R>& fields_;
  std::array<Buffer<Stretch<Real>>, 6> filters_;
  std::array<Field<Real>, 6> memory_;
  std::array<Field<Real>, 3> outputs_;
};

/// The derivatives by the medium at the nodes; empty for a field that has none.
struct MediumDerivatives {
  Nodes speed;
  Nodes density;
  Nodes loss;
};

template <class Real, int R>
class Imaging {
 public:
  /// With `stretches`, the adjoint run has ordinary layers.
  Imaging(const Setup& setup, GhostedFields<Real, R>& fields, std::int64_t stride, bool with_density, bool stretches)
      : setup_(setup),
        domain_(setup.domain),
        fields_(fields),
        stride_(static_cast<double>(stride)),
        simple_(domain_.owned()) {
    const Medium& medium = setup.input.medium;
    kernel_.sums.mass = own(domain_.owned());
    if (with_density) {
      kernel_.sums.density = own(domain_.owned());
      kernel_.adjoint = held_.emplace_back(fields.make()).view();
    }
    for (int side = 0; side < 2 * domain_.grid.dimension() && stretches; ++side) add_layer(side);
    if (with_density || medium.has_loss()) simple_ = {};
    if (!medium.has_loss()) return;
    kernel_.sums.lossy_mass = own(domain_.owned());
    kernel_.relaxed = own(domain_.owned(), kMechanisms);
    for (int n = 0; n < kMechanisms; ++n) {
      const double rate = medium.mechanisms.rates[n] * setup.timeline.step;
      kernel_.mechanisms[n] = CoarseFilter<Real>::of(rate, stride_);
      kernel_.weights[n] = static_cast<Real>(medium.mechanisms.weights[n] * rate);
    }
  }

  const MediumSums<Real>& sums() const { return kernel_.sums; }

  /// `u` needs data only for the density.
  void add(const Pass<Real>& adjoint, const View<Real>& change, const View<Real>& u,
           const std::array<View<Real>, 3>& added) {
    kernel_.now = adjoint.now;
    kernel_.previous = adjoint.previous;
    kernel_.change = change;
    for_each(domain_.stream, simple_, CorrelateSimply<Real>{adjoint.now, adjoint.previous, change, kernel_.sums.mass});
    for (const Box& part : difference(domain_.owned(), simple_)) for_each(domain_.stream, part, kernel_);
    if (kernel_.sums.density.data == nullptr) return;
    fields_.exchange(kernel_.adjoint);
    add_density(adjoint, kernel_.adjoint, u, added);
  }

  /// Both fields need their ghost cells.
  void add_density(const Pass<Real>& medium, const View<Real>& adjoint, const View<Real>& u,
                   const std::array<View<Real>, 3>& added) {
    if (kernel_.sums.density.data == nullptr) return;
    Box continued = domain_.grid.whole();
    for (int a = 0; a < medium.dimension; ++a) {
      if (domain_.grid.axes[a].ends[0].layer == 0) --continued.lower[a];
      if (domain_.grid.axes[a].ends[1].layer == 0) ++continued.upper[a];
    }
    for_each(domain_.stream, domain_.owned(),
             CorrelateDensity<Real, R>{operator_of<R>(medium), u, adjoint, added, continued, kernel_.sums.density});
  }

  /// `scale` is that of the adjoint field. Collective.
  MediumDerivatives finish(const Pass<Real>& adjoint, double scale) {
    const Medium& medium = setup_.input.medium;
    const double factor =
        Differences<Real, R>::weights().unit * std::pow(setup_.timeline.step / domain_.grid.axes[0].spacing(), 2);
    for_each(domain_.stream, domain_.owned(), ToSpeedAndLoss<Real>{adjoint, medium.rule, factor, kernel_.sums});
    const auto gathered = [&](const View<Real>& sums, double unit) {
      return sums.data != nullptr ? gather_nodes(domain_, sums, scale * stride_ / unit, true) : Nodes();
    };
    return {gathered(kernel_.sums.mass, 1), gathered(kernel_.sums.density, medium.density.constant().value_or(1)),
            gathered(kernel_.sums.lossy_mass, 1)};
  }

 private:
  View<Real> own(const Box& box, int components = 1) {
    return held_.emplace_back(domain_.device(), box, components).view();
  }

  void add_layer(int side) {
    const int a = side / 2;
    if (domain_.grid.axes[a].ends[side % 2].layer == 0) return;
    const LayerProfile layer(domain_.grid.axes[a], side % 2, setup_.fastest_speed);
    const Box box = layer_box(domain_.grid, a, side % 2);
    std::vector<Real> sigmas;
    for (int node = box.lower[a]; node < box.upper[a]; ++node)
      sigmas.push_back(static_cast<Real>(layer.sigma(node) * setup_.timeline.step));
    sigmas_[side] = {domain_.stream, sigmas};
    kernel_.layers[side] = {box.lower[a], box.upper[a], sigmas_[side].data(),
                            CoarseFilter<Real>::of(layer.shift * setup_.timeline.step, stride_),
                            own(domain_.owned() & box)};
    if (side % 2 == 0) simple_.lower[a] = std::max(simple_.lower[a], box.upper[a]);
    if (side % 2 == 1) simple_.upper[a] = std::min(simple_.upper[a], box.lower[a]);
  }

  const Setup& setup_;
  const Domain& domain_;
  GhostedFields<Real, R>& fields_;
  double stride_;
  Box simple_;
  Correlate<Real> kernel_{};
  std::vector<Field<Real>> held_;
  std::array<Buffer<Real>, 6> sigmas_;
};

}  // namespace undula::wave
