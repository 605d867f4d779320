#include "src/mesh/halo.hpp"

#include <algorithm>
#include <cmath>

#include "src/device/launch.hpp"
#include "src/mesh/boxes.hpp"

namespace undula {
namespace {

constexpr int kOutgoingArray = 0;
constexpr int kIncomingArray = 1;
constexpr int kFirstFieldArray = 2;
/// A thread of a GPU waits for each cell in turn, so on a small mesh it has only one.
constexpr std::int64_t kCellsPerBlock = 2048;
constexpr std::int64_t kCellsPerSmallBlock = 256;
constexpr double kSmallMesh = 1e7;

/// The copies of one transfer, as if both its ends lay in this rank's field.
template <class Real>
void add_copies(const Transfer& transfer, int field, const View<Real>& layout, const FieldShape& shape,
                const Grid& grid, std::vector<CopyBlock>& copies) {
  double phase = 0;
  for (int a = 0; a < grid.dimension(); ++a) {
    const int periods = (transfer.target.lower[a] - transfer.source[a]) / grid.axes[a].cells();
    phase += periods * shape.phase[a];
  }
  const double sign = transfer.negate ? -1 : 1;
  for (const Box& block :
       slabs(transfer.target, grid.cell_count() < kSmallMesh ? kCellsPerSmallBlock : kCellsPerBlock)) {
    CopyBlock copy{{kFirstFieldArray + field},
                   {kFirstFieldArray + field, 0, layout.stride},
                   {},
                   sign * std::cos(phase),
                   sign * std::sin(phase),
                   phase == 0 ? 0 : shape.partner};
    Index source{};
    for (int a = 0; a < kMaxAxes; ++a) {
      source[a] = transfer.source[a] + transfer.direction[a] * (block.lower[a] - transfer.target.lower[a]);
      copy.from.stride[a] = transfer.direction[a] * layout.stride[a];
      copy.extent[a] = block.extent(a);
    }
    for (int n = 0; n < shape.components; ++n) {
      copy.from.offset = layout.component(n).offset(source);
      copy.to.offset = layout.component(n).offset(block.lower);
      copies.push_back(copy);
    }
  }
}

/// `owned` less the cells within `depth` of a face behind which another rank's cells may be needed.
Box core_of(const Domain& domain, int depth) {
  const Box owned = domain.owned();
  const Box whole = domain.grid.whole();
  Box core = owned;
  for (int a = 0; a < domain.grid.dimension(); ++a) {
    const bool wraps = domain.grid.axes[a].is_periodic();
    if (domain.partition.split()[a] == 1 && !(wraps && domain.transport.loops_back)) continue;
    if (wraps || owned.lower[a] > whole.lower[a]) core.lower[a] += depth;
    if (wraps || owned.upper[a] < whole.upper[a]) core.upper[a] -= depth;
  }
  return core;
}

/// The cells of `rank` and the ghost cells that it reads.
Box read_by(int rank, const Domain& domain, HaloDepth depth, const FieldShape& shape) {
  const Box owned = domain.partition.owned(rank);
  Box box = domain.grid.with_ghosts(owned, depth.cells, depth.past_closed_end);
  for (int a = 0; a < domain.grid.dimension(); ++a) {
    const Axis& axis = domain.grid.axes[a];
    if (shape.is_unread[a][0] && (owned.lower[a] > axis.begin() || axis.is_periodic())) box.lower[a] = owned.lower[a];
    if (shape.is_unread[a][1] && (owned.upper[a] < axis.end(Place::node) || axis.is_periodic()))
      box.upper[a] = owned.upper[a];
  }
  return box;
}

bool is_wrap(const Transfer& transfer, const Grid& grid) {
  bool wraps = false;
  for (int a = 0; a < grid.dimension(); ++a)
    wraps = wraps || (grid.axes[a].is_periodic() && transfer.source[a] != transfer.target.lower[a]);
  return wraps;
}

}  // namespace

template <class Real>
Halo<Real>::Halo(const Domain& domain, HaloDepth depth, const std::vector<FieldShape>& shapes,
                 const std::vector<View<Real>>& layouts)
    : domain_(domain), core_(core_of(domain, depth.cells)) {
  if (kFirstFieldArray + shapes.size() > arrays_.size()) throw std::logic_error("too many fields for one halo");
  const int me = domain.communicator.rank();
  std::vector<CopyBlock> local;
  CopiesByRank sends;
  CopiesByRank receives;
  for (int rank = 0; rank < domain.partition.ranks(); ++rank) {
    for (int field = 0; field < std::ssize(shapes); ++field) {
      const FieldShape& shape = shapes[field];
      for (const Transfer& transfer :
           transfers_into(rank, read_by(rank, domain, depth, shape), shape, domain.grid, domain.partition)) {
        const auto add_to = [&](std::vector<CopyBlock>& copies) {
          add_copies(transfer, field, layouts[field], shape, domain.grid, copies);
        };
        const bool travels =
            transfer.source_rank != rank || (domain.transport.loops_back && is_wrap(transfer, domain.grid));
        if (transfer.source_rank == me) add_to(travels ? sends[rank] : local);
        if (rank == me && travels) add_to(receives[transfer.source_rank]);
      }
    }
  }
  // In the order of the planes, so that a CPU's threads copy the cells that they have in their caches.
  std::ranges::stable_sort(local, {}, [&](const CopyBlock& copy) {
    const std::int64_t cells = layouts[copy.to.array - kFirstFieldArray].component_stride;
    return static_cast<double>(copy.to.offset % cells) / static_cast<double>(cells);
  });
  local_ = Buffer<CopyBlock>(domain.stream, local);
  outgoing_ = arrange(std::move(sends), true);
  incoming_ = arrange(std::move(receives), false);
  if (outgoing_.messages.empty() && incoming_.messages.empty()) return;
  stream_ = domain.device().make_stream(true);
  courier_ = std::make_unique<Courier>(domain, *stream_, outgoing_.bytes, incoming_.bytes);
  arrays_[kOutgoingArray] = reinterpret_cast<Real*>(courier_->outgoing());
  arrays_[kIncomingArray] = reinterpret_cast<Real*>(courier_->incoming());
}

/// Sender and receiver list the same copies in the same order, and each puts the message at the other's end.
template <class Real>
// NOLINTNEXTLINE(performance-unnecessary-value-param): the check misses changes made through a structured binding.
typename Halo<Real>::Traffic Halo<Real>::arrange(CopiesByRank by_rank, bool outgoing) const {
  Traffic traffic;
  std::vector<CopyBlock> all;
  std::int64_t size = 0;
  for (auto& [rank, copies] : by_rank) {
    const std::int64_t start = size;
    for (CopyBlock& copy : copies) {
      const Box box{{}, copy.extent};
      (outgoing ? copy.to : copy.from) =
          CopyBlock::End{outgoing ? kOutgoingArray : kIncomingArray, size, box.dense_strides()};
      if (!outgoing) copy = {copy.from, copy.to, copy.extent};
      size += box.size();
      all.push_back(copy);
    }
    traffic.messages.push_back({rank, start * sizeof(Real), (size - start) * sizeof(Real)});
  }
  traffic.copies = Buffer<CopyBlock>(domain_.stream, all);
  traffic.bytes = size * sizeof(Real);
  return traffic;
}

template <class Real>
void Halo<Real>::launch(Stream& stream, const Buffer<CopyBlock>& copies) const {
  for_each_group(stream, static_cast<int>(copies.size()), CopyBlocks<Real>{copies.data(), arrays_});
}

template <class Real>
void Halo<Real>::begin(const std::vector<View<Real>>& fields) {
  for (std::size_t n = 0; n < fields.size(); ++n) arrays_[kFirstFieldArray + n] = fields[n].data;
  if (courier_) {
    stream_->wait_for(domain_.stream);
    const auto pack = [&] {
      if (domain_.transport.is_stressed) {
        launch(*stream_, incoming_.copies);  // The poison.
        domain_.stream.wait_for(*stream_);
      }
      launch(*stream_, outgoing_.copies);
    };
    courier_->begin(pack, outgoing_.messages, incoming_.messages);
  }
  launch(domain_.stream, local_);
}

template <class Real>
void Halo<Real>::finish() {
  if (!courier_) return;
  courier_->finish();
  launch(*stream_, incoming_.copies);
  domain_.stream.wait_for(*stream_);
}

template class Halo<float>;
template class Halo<double>;

}  // namespace undula
