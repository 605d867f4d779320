#pragma once

#include "src/mesh/courier.hpp"
#include "src/mesh/field.hpp"

namespace undula {

/// Moves a field between the domain's split and slabs across another axis, in which the axes that the domain cuts are
/// whole. The order of the axes in memory stays. Messages take a bounded amount of memory.
class Transpose {
 public:
  /// The slabs start at even indices along `axis`, and are as uneven as the split. Where it is short, some ranks have
  /// none.
  Transpose(const Domain& domain, int axis);

  /// This rank's.
  const Box& slab() const { return slabs_[domain_.communicator.rank()]; }
  double waited_seconds() const { return courier_->waited_seconds(); }

  /// Collective.
  void to_slabs(const AnyView& owned, const AnyView& slab) { move(owned, owned_, slab, slabs_); }
  void from_slabs(const AnyView& slab, const AnyView& owned) { move(slab, slabs_, owned, owned_); }

 private:
  using Boxes = std::vector<Box>;

  void move(const AnyView& from, const Boxes& sources, const AnyView& to, const Boxes& targets);
  template <class Real>
  void exchange(const View<Real>& from, const Box& sent, int receiver, const View<Real>& to, const Box& received,
                int sender);

  const Domain& domain_;
  Boxes owned_;
  Boxes slabs_;
  std::unique_ptr<Courier> courier_;
};

}  // namespace undula
