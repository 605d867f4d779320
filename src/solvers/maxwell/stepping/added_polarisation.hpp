// What the nonlinear medium and the slant share: arrays beside the fields, and adding to D.
#pragma once

#include "kernels/maxwell/added_polarisation.hpp"
#include "src/mesh/halo.hpp"
#include "src/solvers/maxwell/medium/device_medium.hpp"

namespace undula::maxwell {

/// Arrays that lie as some components do, with all their ghost cells.
template <class Real>
class HaloedArrays {
 public:
  /// Unless they `are_fields`, they keep their signs in all walls.
  HaloedArrays(const Structure& structure, const Domain& domain, const Box& stored, int first, int count,
               bool are_fields)
      : values_(domain.device(), stored, count) {
    std::vector<FieldShape> shapes;
    for (int n = 0; n < count; ++n) {
      const FieldInfo info = structure.field(first + n);
      shapes.push_back({info.location, are_fields ? info.odd : Parity{}});
      views_.push_back(values_.view().component(n));
    }
    halo_.emplace(domain, HaloDepth{1, 1}, shapes, views_);
  }

  const View<Real>& view() const { return values_.view(); }
  /// Collective.
  void fill_ghosts() {
    halo_->begin(views_);
    halo_->finish();
  }

 private:
  Field<Real> values_;
  std::vector<View<Real>> views_;
  std::optional<Halo<Real>> halo_;
};

template <class Real>
class AddedPolarisation {
 public:
  /// It keeps the inverses of the first `components`. Means are taken `along` the axes that are not zero there.
  /// Collective.
  AddedPolarisation(const Structure& structure, const Domain& domain, const DeviceMedium<Real>& medium, int components,
                    const Vector& along)
      : stream_(domain.stream),
        medium_(medium),
        inverses_(structure, domain, medium.stored(), 0, components, false),
        is_coupled_(domain.communicator.max(medium.lists().couplings.size() > 0 ? 1 : 0) > 0) {
    for_each(stream_, domain.owned(), FindInverses<Real>{medium.view(), inverses(), components});
    for_each(stream_, medium.lists().all_of(medium.lists().pole_sites),
             ScreenInverses<Real>{medium.lists().polariser(inverses())});
    inverses_.fill_ghosts();
    const Box nodes = domain.owned().grown(1, 3);
    for (int a = 0; a < 3; ++a) {
      std::vector<Real> shares(nodes.extent(a));
      for (int n = 0; n < nodes.extent(a) && a < domain.grid.dimension(); ++n) {
        const Axis& axis = structure.grid().axes[a];
        const int node = nodes.lower[a] + n;
        shares[n] = static_cast<Real>(axis.spacing(node - 1) / (2 * cell_width(axis, Place::node, node)));
      }
      shares_[a] = {stream_, shares};
      means_.share_below[a] = shares_[a].data() - nodes.lower[a];
      means_.stride[a] = along[a] != 0 ? medium.view().stride[a] : 0;
    }
  }

  const View<Real>& inverses() const { return inverses_.view(); }
  const Means<Real>& means() const { return means_; }
  /// On any rank.
  bool is_coupled() const { return is_coupled_; }

  /// `added` must have its ghost cells.
  void add_off_diagonal(const SiteLists<Real>& lists, const View<Real>& fields, const View<Real>& added,
                        Real sign) const {
    for_each(stream_, lists.all_of(lists.couplings),
             AddOffDiagonal<Real>{lists.coupler(medium_.view(), fields), added, sign});
  }

  void repolarise(const SiteLists<Real>& lists, const View<Real>& fields) const {
    for_each(stream_, lists.all_of(lists.pole_sites), Repolarise<Real>{lists.polariser(fields)});
  }

 private:
  Stream& stream_;
  const DeviceMedium<Real>& medium_;
  HaloedArrays<Real> inverses_;
  bool is_coupled_;
  std::array<Buffer<Real>, 3> shares_;
  Means<Real> means_;
};

}  // namespace undula::maxwell
