#include "src/io/monitors/tap_recorder.hpp"

#include <algorithm>

#include "src/device/launch.hpp"

namespace undula {
namespace {

constexpr std::size_t kSampleBytes = 32U << 20U;
/// Members of an ensemble divide that among them.
constexpr int kMostSharing = 16;

}  // namespace

int TapRecorder::slot_of(int field, const Index& at) {
  const auto [entry, is_new] = slots_.try_emplace({field, at}, static_cast<int>(taps_.size()));
  if (is_new) taps_.push_back({at, field, entry->second});
  return entry->second;
}

int TapRecorder::add(int field, const Cells& find_cells) {
  if (capacity_ > 0) return added_++;
  const std::vector<CellWeight> cells = find_cells();
  const auto owner = [&](CellWeight cell) {
    for (int a = 0; a < domain_.grid.dimension(); ++a)
      cell.at[a] = domain_.grid.axes[a].image(Place::node, cell.at[a]).index;
    return domain_.partition.owner(cell.at);
  };
  const bool on_one_rank =
      std::ranges::all_of(cells, [&](const CellWeight& cell) { return owner(cell) == owner(cells[0]); });
  for (std::size_t n = 0; n < cells.size(); ++n) {
    const int rank = owner(cells[n]);
    const bool mine = rank == domain_.communicator.rank();
    if (mine) terms_.push_back({slot_of(field, cells[n].at), cells[n].weight});
    if (on_one_rank && n + 1 < cells.size()) continue;
    if (mine) term_starts_.push_back(static_cast<int>(terms_.size()));
    reading_channels_.push_back({rank, channel_counts_[rank]++});
  }
  reading_starts_.push_back(static_cast<int>(reading_channels_.size()));
  return added_++;
}

void TapRecorder::seal(int step_multiple, int most_steps) {
  slots_.clear();
  const std::size_t widest = std::ranges::max(domain_.communicator.all_gather(taps_.size()));
  const std::size_t fitting = kSampleBytes / std::min(domain_.device().info().members, kMostSharing) / sizeof(double) /
                              std::max({widest, reading_channels_.size(), std::size_t{1}});
  capacity_ =
      std::max(step_multiple, round_down(static_cast<int>(std::min<std::size_t>(fitting, most_steps)), step_multiple));
  device_term_starts_ = Buffer<int>(domain_.stream, term_starts_);
  device_terms_ = Buffer<TapWeight>(domain_.stream, terms_);
  samples_ = Buffer<double>(domain_.device(), taps_.size() * capacity_);
  channels_ = Buffer<double>(domain_.device(), (term_starts_.size() - 1) * capacity_, Space::pinned);
}

View<double> TapRecorder::samples(int skipped) const {
  return View<double>::dense(samples_.data() + skipped * taps_.size(),
                             Box::plane(0, 0, static_cast<int>(taps_.size()), capacity_));
}

void TapRecorder::collect_present(FieldSource& source) {
  if (!reading_channels_.empty()) source.record_taps(samples_.data());
  collect(1);
}

void TapRecorder::collect(int steps) {
  rows_ = steps;
  if (reading_channels_.empty()) return;
  const Box mine = Box::plane(0, 0, channel_counts_[domain_.communicator.rank()], steps);
  const auto raw = View<const double>::dense(samples_.data(), Box::plane(0, 0, static_cast<int>(taps_.size()), steps));
  for_each(
      domain_.stream, mine,
      SumChannels{raw, device_term_starts_.data(), device_terms_.data(), View<double>::dense(channels_.data(), mine)});
  domain_.stream.synchronize();
  std::vector<int> counts;
  rank_starts_ = {0};
  for (const int channels : channel_counts_)
    rank_starts_.push_back(rank_starts_.back() + counts.emplace_back(channels * steps));
  values_ = channels_.data();
  if (domain_.communicator.size() == 1) return;
  gathered_ = domain_.communicator.gather({values_, static_cast<std::size_t>(mine.size())}, counts);
  values_ = gathered_.data();
}

double TapRecorder::reading(int row, int number) const {
  double sum = 0;
  for (int n = reading_starts_[number]; n < reading_starts_[number + 1]; ++n) {
    const auto [rank, index] = reading_channels_[n];
    sum += values_[rank_starts_[rank] + static_cast<std::size_t>(row) * channel_counts_[rank] + index];
  }
  return sum;
}

}  // namespace undula
