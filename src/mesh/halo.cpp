#include "src/mesh/halo.hpp"

#include "src/device/launch.hpp"
#include "src/mesh/boxes.hpp"
#include "src/mesh/stopwatch.hpp"

namespace undula {
namespace {

constexpr int kOutgoingArray = 0;
constexpr int kIncomingArray = 1;
constexpr int kFirstFieldArray = 2;
constexpr std::int64_t kCellsPerBlock = 2048;

template <class Real>
MPI_Datatype mpi_type() {
  return std::is_same_v<Real, float> ? MPI_FLOAT : MPI_DOUBLE;
}

/// The copies of one transfer, as if both its ends lay in this rank's field.
template <class Real>
void add_copies(const Transfer& transfer, int field, const View<Real>& layout, int components,
                std::vector<CopyBlock>& copies) {
  for (const Box& block : slabs(transfer.target, kCellsPerBlock)) {
    CopyBlock copy{{kFirstFieldArray + field}, {kFirstFieldArray + field, 0, layout.stride}, {}, transfer.negate};
    Index source{};
    for (int a = 0; a < kMaxAxes; ++a) {
      source[a] = transfer.source[a] + transfer.direction[a] * (block.lower[a] - transfer.target.lower[a]);
      copy.from.stride[a] = transfer.direction[a] * layout.stride[a];
      copy.extent[a] = block.extent(a);
    }
    for (int n = 0; n < components; ++n) {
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
    if (domain.partition.split()[a] == 1) continue;
    const bool wraps = domain.grid.axes[a].is_periodic();
    if (wraps || owned.lower[a] > whole.lower[a]) core.lower[a] += depth;
    if (wraps || owned.upper[a] < whole.upper[a]) core.upper[a] -= depth;
  }
  return core;
}

}  // namespace

template <class Real>
Halo<Real>::Halo(const Domain& domain, HaloDepth depth, const std::vector<FieldShape>& shapes,
                 const std::vector<View<Real>>& layouts)
    : domain_(domain), core_(core_of(domain, depth.cells)), stream_(domain.device().make_stream(true)) {
  if (kFirstFieldArray + shapes.size() > arrays_.size()) throw std::logic_error("too many fields for one halo");
  const int me = domain.communicator.rank();
  std::vector<CopyBlock> local;
  CopiesByRank sends;
  CopiesByRank receives;
  for (int rank = 0; rank < domain.partition.ranks(); ++rank) {
    const Box stored = domain.grid.with_ghosts(domain.partition.owned(rank), depth.cells, depth.past_closed_end);
    for (int field = 0; field < std::ssize(shapes); ++field) {
      for (const Transfer& transfer : transfers_into(rank, stored, shapes[field], domain.grid, domain.partition)) {
        if (rank != me && transfer.source_rank != me) continue;
        auto& copies = rank != me ? sends[rank] : transfer.source_rank != me ? receives[transfer.source_rank] : local;
        add_copies(transfer, field, layouts[field], shapes[field].components, copies);
      }
    }
  }
  local_ = Buffer<CopyBlock>(domain.stream, local);
  outgoing_ = arrange(std::move(sends), true);
  incoming_ = arrange(std::move(receives), false);
  arrays_[kOutgoingArray] = outgoing_.packed.data();
  arrays_[kIncomingArray] = incoming_.packed.data();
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
      copy.negate = copy.negate && outgoing;
      size += box.size();
      all.push_back(copy);
    }
    constexpr std::int64_t kLongest = 1 << 30;  // MPI counts are int.
    for (std::int64_t offset = start; offset < size; offset += kLongest) {
      traffic.messages.push_back({rank, offset, std::min(kLongest, size - offset)});
    }
  }
  traffic.copies = Buffer<CopyBlock>(domain_.stream, all);
  traffic.packed = Buffer<Real>(domain_.device(), size);
  if (domain_.stream.on_gpu()) traffic.staged = Buffer<Real>(domain_.device(), size, Space::pinned);
  return traffic;
}

template <class Real>
void Halo<Real>::launch(Stream& stream, const Buffer<CopyBlock>& copies) const {
  for_each_group(stream, static_cast<int>(copies.size()), CopyBlocks<Real>{copies.data(), arrays_});
}

template <class Real>
void Halo<Real>::begin(const std::vector<View<Real>>& fields) {
  for (std::size_t n = 0; n < fields.size(); ++n) arrays_[kFirstFieldArray + n] = fields[n].data;
  if (!outgoing_.messages.empty() || !incoming_.messages.empty()) {
    stream_->wait_for(domain_.stream);
    launch(*stream_, outgoing_.copies);
    outgoing_.staged.copy_from(*stream_, outgoing_.packed.data(), outgoing_.staged.size());
    if (!stream_->on_gpu()) send();  // A GPU is first given the core's work.
  }
  launch(domain_.stream, local_);
}

template <class Real>
void Halo<Real>::send() {
  stream_->synchronize();  // This also ends the last exchange's use of the incoming buffer.
  MPI_Comm ranks = domain_.communicator.native();
  for (const Message& message : incoming_.messages) {
    MPI_Irecv(incoming_.on_host() + message.offset, static_cast<int>(message.size), mpi_type<Real>(), message.rank, 0,
              ranks, &requests_.emplace_back());
  }
  for (const Message& message : outgoing_.messages) {
    MPI_Isend(outgoing_.on_host() + message.offset, static_cast<int>(message.size), mpi_type<Real>(), message.rank, 0,
              ranks, &requests_.emplace_back());
  }
}

template <class Real>
void Halo<Real>::finish() {
  if (outgoing_.messages.empty() && incoming_.messages.empty()) return;
  if (stream_->on_gpu()) send();
  const Stopwatch waiting;
  MPI_Waitall(static_cast<int>(requests_.size()), requests_.data(), MPI_STATUSES_IGNORE);
  waited_seconds_ += waiting.seconds();
  requests_.clear();
  incoming_.packed.copy_from(*stream_, incoming_.staged.data(), incoming_.staged.size());
  launch(*stream_, incoming_.copies);
  domain_.stream.wait_for(*stream_);
}

template class Halo<float>;
template class Halo<double>;

}  // namespace undula
