#include "src/mesh/transpose.hpp"

#include "kernels/core/field_ops.hpp"
#include "src/device/launch.hpp"
#include "src/mesh/boxes.hpp"
#include "src/mesh/stopwatch.hpp"

namespace undula {
namespace {

constexpr std::int64_t kCellsPerMessage = 1 << 22;
constexpr int kTag = 2;

template <class Real>
void copy_cells(Stream& stream, const Box& cells, const View<Real>& from, const View<Real>& to) {
  for_each(stream, cells, Extract<Real>{from, to, {}, {1, 1, 1, 1}});
}

std::vector<Box> messages(const Box& cells) {
  return cells.empty() ? std::vector<Box>() : slabs(cells, kCellsPerMessage);
}

}  // namespace

Transpose::Transpose(const Domain& domain, int axis) : domain_(domain) {
  const Box whole = domain.grid.whole();
  const int ranks = domain.communicator.size();
  const auto cut = [&](int rank) {
    return std::min(whole.lower[axis] + 2 * cut_point(0, ceil_div(whole.extent(axis), 2), rank, ranks),
                    whole.upper[axis]);
  };
  for (int rank = 0; rank < ranks; ++rank) {
    owned_.push_back(domain.partition.owned(rank));
    slabs_.push_back(whole.with(axis, cut(rank), cut(rank + 1)));
  }
}

void Transpose::move(const AnyView& from, const Boxes& sources, const AnyView& to, const Boxes& targets) {
  const int me = domain_.communicator.rank();
  const int ranks = domain_.communicator.size();
  const auto move_all = [&]<class Real>(const View<Real>& source) {
    const auto& target = std::get<View<Real>>(to);
    copy_cells(domain_.stream, sources[me] & targets[me], source, target);
    for (int apart = 1; apart < ranks; ++apart) {
      const int receiver = (me + apart) % ranks;
      const int sender = (me + ranks - apart) % ranks;
      std::vector<Box> sent = messages(sources[me] & targets[receiver]);
      std::vector<Box> received = messages(sources[sender] & targets[me]);
      sent.resize(std::max(sent.size(), received.size()));
      received.resize(sent.size());
      for (std::size_t n = 0; n < sent.size(); ++n) exchange(source, sent[n], receiver, target, received[n], sender);
    }
  };
  std::visit(move_all, from);
}

template <class Real>
void Transpose::exchange(const View<Real>& from, const Box& sent, int receiver, const View<Real>& to,
                         const Box& received, int sender) {
  const auto bytes = [](const Box& cells) { return static_cast<int>(cells.size() * sizeof(Real)); };
  const auto staged = [&](int n, const Box& cells) {
    return View<Real>::dense(
        reinterpret_cast<Real*>(staging_[n].reserve(domain_.device(), bytes(cells), Space::pinned)), cells);
  };
  const View<Real> outgoing = staged(0, sent);
  copy_cells(domain_.stream, sent, from, outgoing);
  domain_.stream.synchronize();  // The last message has now been unpacked, too.
  const View<Real> incoming = staged(1, received);
  const Stopwatch watch;
  MPI_Sendrecv(outgoing.data, bytes(sent), MPI_BYTE, sent.empty() ? MPI_PROC_NULL : receiver, kTag, incoming.data,
               bytes(received), MPI_BYTE, received.empty() ? MPI_PROC_NULL : sender, kTag,
               domain_.communicator.native(), MPI_STATUS_IGNORE);
  waited_seconds_ += watch.seconds();
  copy_cells(domain_.stream, received, incoming, to);
}

}  // namespace undula
