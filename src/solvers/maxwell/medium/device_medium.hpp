#pragma once

#include <climits>

#include "kernels/maxwell/readout.hpp"
#include "src/device/launch.hpp"
#include "src/io/output/archive.hpp"
#include "src/solvers/maxwell/medium/site_lists.hpp"
#include "src/solvers/maxwell/stepping/axis_data.hpp"
#include "src/solvers/maxwell/stepping/streaming_pass.hpp"

namespace undula::maxwell {

/// The cells of a rank that HalfStep covers, `lanes` at a time, and those that its fields store.
struct Layout {
  Box updated;
  Box stored;
  int lanes;

  /// Short rows that are not streamed are `packed`: the last group of one may read the margin of the next.
  Layout(const Box& owned, int dimension, int lanes_at_once, bool packed = false) : lanes(lanes_at_once) {
    // Rows start on a sector of a GPU's memory. A tile that writes only part of one makes the L2 cache fetch the rest.
    constexpr int kMargin = 8;
    updated = owned.with(0, round_down(owned.lower[0], lanes), round_up(owned.upper[0], lanes));
    stored =
        owned.grown(kPassDepth, dimension)
            .with(0, updated.lower[0] - kMargin, updated.lower[0] + round_up(updated.extent(0), kMargin) + kMargin);
    if (packed) stored = stored.with(0, updated.lower[0] - lanes, round_up(owned.upper[0] + 1, lanes));
  }
};

inline constexpr int kLayerValues = 4;

/// What a pass reads from one copy and writes to another.
template <class Real>
struct State {
  Field<Real> fields;
  std::array<Field<Real>, 3> layers;  ///< The CPML's state along each axis.
  Field<Real> poles;                  ///< That of the bulk poles.
};

/// A rank's materials and layers in device memory, with the state of its CPML, interfaces and poles.
template <class Real>
class DeviceMedium {
 public:
  DeviceMedium(const Structure& structure, const Domain& domain, const Layout& layout, const LayerTuning& tuning,
               double step)
      : stream_(domain.stream),
        parts_(structure.parts()),
        stored_(Field<Real>::padded(layout.stored)),
        material_(domain.device(), layout.stored) {
    Painting<Real> painting = paint<Real>(structure, domain, step, layout.updated, material_.view());
    const Palette<Real>& palette = painting.palette;
    features_ = std::move(painting.features);
    lists_ = {stream_, painting, parts_};
    const Box inner = domain.owned().grown(-1, domain.grid.dimension());
    couples_at_faces_ = std::ranges::any_of(painting.couplings, [&](const std::vector<CoupledEdge>& part) {
      return std::ranges::any_of(part, [&](const CoupledEdge& edge) { return !inner.contains(edge.at()); });
    });
    for (const int kind : {kE, kH}) tables_[kind] = {stream_, palette.tables[kind]};
    view_ = {material_.view(), {tables_[kE].data(), tables_[kH].data()}, static_cast<Real>(step)};
    if (const Box rows = layout.stored & palette.bulk_rows.with(0, INT_MIN, INT_MAX); !rows.empty()) {
      responses_ = {stream_, palette.responses};
      view_.poles = {responses_.data(), static_cast<std::uint32_t>(responses_.size() - 1), palette.bulk_states, rows};
    }
    bulk_states_ = palette.bulk_states;
    for (int a = 0; a < 3; ++a) {
      const AxisData<Real>& data =
          axes_.emplace_back(structure, domain, a, layout.stored, layout.updated, layout.lanes, tuning, step);
      for (const int kind : {kE, kH}) view_.axes[kind][a] = data.coefficients(kind);

      view_.layer_slot[a] = data.layer_slots();
      if (a >= domain.grid.dimension()) continue;
      view_.stride[a] = view_.material.stride[a];
      view_.has_absorber =
          view_.has_absorber || structure.side(a, 0).kind == "absorber" || structure.side(a, 1).kind == "absorber";
    }
  }

  const Medium<Real>& view() const { return view_; }
  const SiteLists<Real>& lists() const { return lists_; }
  /// Whether an interface's terms may read any ghost cell of H, and not only those that the curl does.
  bool couples_at_faces() const { return couples_at_faces_; }
  bool has_bulk_poles() const { return view_.poles.table != nullptr; }
  /// The box by which sites number their cells.
  const Box& stored() const { return stored_; }
  int parts() const { return parts_; }
  int layer_slots(int axis) const { return axes_[axis].memory_box().extent(axis); }

  State<Real> make_state(const Layout& layout) const {
    State<Real> state{{stream_.device(), layout.stored, kComponents * parts_}};
    for (int a = 0; a < 3; ++a) state.layers[a] = {stream_.device(), axes_[a].memory_box(), kLayerValues * parts_};
    if (view_.poles.states > 0) state.poles = {stream_.device(), view_.poles.rows, 3 * bulk_states_ * parts_};
    return state;
  }

  /// Once the cells' indices have their last marks.
  void share() {
    material_.share(stream_);
    lists_.couplings.share(stream_);
    lists_.weights.share(stream_);
    for (const int kind : {kE, kH}) tables_[kind].share(stream_);
    view_.material = material_.view();
    view_.tables = {tables_[kE].data(), tables_[kH].data()};
  }

  /// Only the first call gives them.
  Features take_features() { return std::move(features_); }

  /// The update of one part of `kind` from `from` into `to`. E is advanced from the H that is already in `to`.
  template <int V, int kKind>
  HalfStep<Real, V, kKind> half_step(const State<Real>& from, const State<Real>& to, int part) const {
    const std::int64_t stride = to.fields.view().component_stride;
    const auto first = [&](const State<Real>& state, int kind) {
      return state.fields.view().data + (part * kComponents + 3 * kind) * stride;
    };
    HalfStep<Real, V, kKind> step{view_, kKind == kE ? first(to, kH) : first(from, kE), first(from, kKind),
                                  first(to, kKind), stride};
    for (int a = 0; a < 3; ++a) {
      step.memory[a] = from.layers[a].view().component(kLayerValues * part + 2 * kKind);
      step.memory[a].stride[3] = kLayerValues * step.memory[a].component_stride;
      step.next_memory[a] = to.layers[a].view().data;
    }
    step.pole_states = from.poles.view().component(3 * bulk_states_ * part);
    step.pole_states.stride[3] = 3 * bulk_states_ * step.pole_states.component_stride;
    step.next_pole_states = to.poles.view().data;
    return step;
  }

  StreamingPass<Real> streaming_pass(const State<Real>& from, const State<Real>& to, int part) const {
    const HalfStep<Real, kLanes, kE> electric = half_step<kLanes, kE>(from, to, part);
    return {view_,           electric.from,        electric.to,          electric.component_stride,
            electric.memory, electric.next_memory, electric.pole_states, electric.next_pole_states};
  }

  /// For an initial E; see FastRelaxation.
  void start_poles(const Box& owned, const State<Real>& state, bool is_before_start) const {
    for_each(stream_, lists_.all_of(lists_.pole_sites),
             StartPoles<Real>{lists_.polariser(state.fields.view()), is_before_start});
    for (int part = 0; part < parts_; ++part) {
      for_each(stream_, owned & view_.poles.rows,
               StartBulkPoles<Real>{view_.poles, view_.material, state.fields.view().component(part * kComponents),
                                    state.poles.view().component(3 * bulk_states_ * part), is_before_start});
    }
  }

  /// Twice the energy of the cells of `box`.
  FixedPointSum energy(const View<Real>& fields, const Box& box, const Volumes& volumes) const {
    FixedPointSum sum = reduce(stream_, lists_.all_of(lists_.couplings),
                               SumCouplingEnergy<Real>{lists_.coupler(view_, fields), volumes});
    for (int part = 0; part < parts_; ++part)
      sum.merge(reduce(stream_, box, SumEnergy<Real>{view_, fields.component(part * kComponents), volumes}));
    return sum;
  }

  void checkpoint_layers(Archive& archive, const Structure& structure, const Box& owned,
                         const State<Real>& state) const {
    for (int side = 0; side < 2 * structure.grid().dimension(); ++side) {
      const int a = side / 2;
      const Axis& axis = structure.grid().axes[a];
      if (structure.side(a, side % 2).kind != "pml") continue;
      const Box box =
          owned & (side % 2 == 0 ? owned.with(a, axis.begin(), 0) : owned.with(a, axis.cells(), axis.end(Place::node)));
      View<Real> by_index = state.layers[a].view();
      if (!box.empty()) by_index.origin += (axes_[a].layer_slot(box.lower[a]) - box.lower[a]) * by_index.stride[a];
      for (int n = 0; n < kLayerValues * parts_; ++n)
        archive.field("layer" + std::to_string(side) + "." + std::to_string(n), by_index.component(n), box);
    }
  }

  void checkpoint_bulk_poles(Archive& archive, const Box& owned, const State<Real>& state) const {
    for (int n = 0; n < 3 * bulk_states_ * parts_; ++n)
      archive.field("bulk_pole" + std::to_string(n), state.poles.view().component(n), owned & view_.poles.rows);
  }

 private:
  Stream& stream_;
  int parts_;
  Box stored_;
  Field<std::uint32_t> material_;
  std::array<Buffer<Coefficients<Real>>, 2> tables_;
  std::deque<AxisData<Real>> axes_;
  Medium<Real> view_;
  Features features_;
  bool couples_at_faces_ = false;

  Buffer<BulkResponse<Real>> responses_;
  int bulk_states_ = 0;  ///< The same on all ranks, though some may hold no such cell.
  SiteLists<Real> lists_;
};

}  // namespace undula::maxwell
