// Keeps the ghost cells of the fields up to date: other ranks' cells, images in walls, and Bloch phases.
#pragma once

#include "kernels/maxwell/ghost_column.hpp"
#include "src/mesh/halo.hpp"
#include "src/solvers/maxwell/medium/device_medium.hpp"

namespace undula::maxwell {

template <class Real>
class Ghosts {
 public:
  /// `layout` is a view of the fields. With `has_whole_halo`, every ghost cell of H is filled, and not only those that
  /// the curl reads.
  Ghosts(const Structure& structure, const Domain& domain, const View<Real>& layout, bool has_whole_halo)
      : structure_(structure),
        domain_(domain),
        has_whole_halo_(has_whole_halo),
        halos_{make_halo(kE, layout), make_halo(kH, layout)} {}

  bool travel() const { return halos_[kE].has_messages() || halos_[kH].has_messages(); }
  double waited_seconds() const { return halos_[kE].waited_seconds() + halos_[kH].waited_seconds(); }

  /// `meanwhile` may give the stream other work.
  void fill(int kind, const View<Real>& fields, const std::function<void()>& meanwhile = {}) {
    halos_[kind].begin(views_of(kind, fields));
    if (meanwhile) meanwhile();
    halos_[kind].finish();
  }

  /// Of the ghost cells among those that are `updated`, clears all that no exchange refreshes.
  void clear_unread(const State<Real>& state, const Medium<Real>& medium, const Box& updated) const {
    const Box owned = domain_.owned();
    for (const int end : {0, 1}) {
      if (!has_neighbour(0, end)) continue;
      const int x = end == 0 ? owned.lower[0] - 1 : owned.upper[0];
      unsigned unread = 0;
      for (int c = 0; c < kComponents; ++c) unread |= is_unread(c, 0)[end] ? 1U << c : 0;
      for_each(domain_.stream, updated & updated.with(0, x, x + 1),
               ClearGhostColumn<Real>{state.fields.view(),
                                      unread,
                                      structure_.parts(),
                                      {state.layers[0].view(), state.layers[1].view(), state.layers[2].view()},
                                      medium.layer_slot,
                                      kLayerValues});
    }
  }

  /// `cells` less the layer at each face whose ghost cells are not always zero.
  Box clear_of_faces(Box cells) const {
    for (int a = 0; a < domain_.grid.dimension(); ++a) {
      if (has_neighbour(a, 0) || is_mirror(a, 0)) ++cells.lower[a];
      if (has_neighbour(a, 1) || is_mirror(a, 1)) --cells.upper[a];
    }
    return cells;
  }

  /// The groups whose E reads no ghost cell of H, but for those that are always zero. Short rows are not worth cutting.
  Box clear_of_magnetic(const Layout& layout) const {
    constexpr int kFewestGroups = 12;
    Box box = layout.updated;
    if ((has_neighbour(0, 0) || is_mirror(0, 0)) && box.extent(0) < kFewestGroups * layout.lanes) return {};
    for (int a = 0; a < domain_.grid.dimension(); ++a) {
      const int width = a == 0 ? layout.lanes : 1;
      if (has_neighbour(a, 0) || is_mirror(a, 0)) box.lower[a] += width;
      if (!has_neighbour(a, 1) && is_mirror(a, 1)) box.upper[a] -= width;
    }
    return box.empty() ? Box{} : box;
  }

 private:
  bool is_mirror(int a, int end) const { return domain_.grid.axes[a].ends[end].edge == Edge::mirror; }

  bool has_neighbour(int a, int end) const {
    const Axis& axis = domain_.grid.axes[a];
    const Box owned = domain_.owned();
    return axis.is_periodic() || (end == 0 ? owned.lower[a] > axis.begin() : owned.upper[a] < axis.end(Place::node));
  }

  /// Whether nothing has a use for a component's ghost cells at each end of an axis.
  std::array<bool, 2> is_unread(int component, int axis) const {
    if (component >= 3 && has_whole_halo_) return {};
    return {axis == component % 3 || component < 3, axis == component % 3 || component >= 3};
  }

  std::vector<View<Real>> views_of(int kind, const View<Real>& fields) const {
    std::vector<View<Real>> views(3 * structure_.parts());
    for (int n = 0; n < std::ssize(views); ++n) views[n] = fields.component(n / 3 * kComponents + 3 * kind + n % 3);
    return views;
  }

  Halo<Real> make_halo(int kind, const View<Real>& layout) const {
    std::vector<FieldShape> shapes;
    for (int n = 0; n < 3 * structure_.parts(); ++n) {
      const FieldInfo info = structure_.field(3 * kind + n % 3);
      FieldShape& shape = shapes.emplace_back(FieldShape{info.location, info.odd});
      for (int a = 0; a < 3; ++a) shape.is_unread[a] = is_unread(3 * kind + n % 3, a);
      const int to_partner = n < 3 ? 1 : -1;
      shape.partner = to_partner * kComponents * layout.component_stride;
      for (int a = 0; a < domain_.grid.dimension(); ++a) {
        const Axis& axis = domain_.grid.axes[a];
        shape.phase[a] = -to_partner * structure_.bloch_vector()[a] * (axis.upper() - axis.lower());
      }
    }
    return {domain_, {1, 1}, shapes, views_of(kind, layout)};
  }

  const Structure& structure_;
  const Domain& domain_;
  bool has_whole_halo_;
  std::array<Halo<Real>, 2> halos_;
};

}  // namespace undula::maxwell
