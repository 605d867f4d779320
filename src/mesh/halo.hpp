#pragma once

#include <map>

#include "kernels/core/copy.hpp"
#include "src/mesh/courier.hpp"
#include "src/mesh/field.hpp"
#include "src/mesh/halo_plan.hpp"

namespace undula {

struct HaloDepth {
  int cells = 0;
  int past_closed_end = 0;
};

/// Fills the ghost cells of a set of fields, with one message to each neighbour. Messages have a stream of their
/// own, so work given between `begin` and `finish` runs meanwhile.
template <class Real>
class Halo {
 public:
  /// `layouts` are views of fields with these shapes, each stored at least `depth` deep. Makes no collective call.
  Halo(const Domain& domain, HaloDepth depth, const std::vector<FieldShape>& shapes,
       const std::vector<View<Real>>& layouts);

  /// The owned cells whose neighbourhood of `depth` needs nothing from another rank.
  const Box& core() const { return core_; }
  /// The host time spent waiting for other ranks.
  double waited_seconds() const { return courier_ ? courier_->waited_seconds() : 0; }
  bool has_messages() const { return courier_ != nullptr; }

  /// Ghost cells that this rank fills from its own cells are ready after `begin`, and the rest after `finish`.
  void begin(const std::vector<View<Real>>& fields);
  void finish();

 private:
  /// The messages of one direction, and the copies between them and the fields.
  struct Traffic {
    Courier::Messages messages;
    Buffer<CopyBlock> copies;
    std::size_t bytes = 0;
  };
  using CopiesByRank = std::map<int, std::vector<CopyBlock>>;

  Traffic arrange(CopiesByRank by_rank, bool outgoing) const;
  void launch(Stream& stream, const Buffer<CopyBlock>& copies) const;

  const Domain& domain_;
  Box core_;
  Buffer<CopyBlock> local_;
  Traffic outgoing_;
  Traffic incoming_;
  std::unique_ptr<Stream> stream_;
  std::array<Real*, CopyBlocks<Real>::kMaxArrays> arrays_{};
  std::unique_ptr<Courier> courier_;
};

}  // namespace undula
