#include "src/mesh/transpose.hpp"

#include "kernels/core/field_ops.hpp"
#include "src/device/launch.hpp"
#include "src/mesh/boxes.hpp"

namespace undula {
namespace {

constexpr std::int64_t kCellsPerMessage = 1 << 22;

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
  std::int64_t cells_before = 0;
  const auto cut = [&] {
    const double share = static_cast<double>(cells_before) / static_cast<double>(whole.size());
    return std::min(whole.lower[axis] + 2 * static_cast<int>(std::lround(share * ceil_div(whole.extent(axis), 2))),
                    whole.upper[axis]);
  };
  for (int rank = 0; rank < ranks; ++rank) {
    const int from = cut();
    cells_before += owned_.emplace_back(domain.partition.owned(rank)).size();
    slabs_.push_back(whole.with(axis, from, cut()));
  }
  const std::size_t bytes = sizeof(double) * std::min(kCellsPerMessage, domain.partition.largest().size());
  courier_ = std::make_unique<Courier>(domain, domain.stream, bytes, bytes);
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
  const auto listed = [](int rank, const Box& cells) {
    return cells.empty() ? Courier::Messages() : Courier::Messages{{rank, 0, cells.size() * sizeof(Real)}};
  };
  const auto packed = [](char* memory, const Box& cells) {
    return View<Real>::dense(reinterpret_cast<Real*>(memory), cells);
  };
  courier_->begin([&] { copy_cells(domain_.stream, sent, from, packed(courier_->outgoing(), sent)); },
                  listed(receiver, sent), listed(sender, received));
  courier_->finish();
  copy_cells(domain_.stream, received, packed(courier_->incoming(), received), to);
}

}  // namespace undula
