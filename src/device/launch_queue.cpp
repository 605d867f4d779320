#include "src/device/launch_queue.hpp"

#include <algorithm>
#include <cstring>

#include "kernels/core/box.hpp"

namespace undula {

void LaunchQueue::add(const Launch& launch) {
  const std::size_t bytes = round_up(static_cast<int>(launch.type->bytes), alignof(std::max_align_t));
  if (used_ + bytes > kPageBytes) {
    ++page_;
    used_ = 0;
  }
  if (page_ == pages_.size()) pages_.emplace_back(kPageBytes);
  launches_.emplace_back(launch).functor = std::memcpy(&pages_[page_][used_], launch.functor, launch.type->bytes);
  used_ += bytes;
}

void LaunchQueue::clear() {
  launches_.clear();
  page_ = used_ = 0;
}

std::span<const Launch* const> LaunchMerger::next(std::span<LaunchCursor* const> cursors) {
  constexpr int kPatience = 256;
  const auto are_alike = [](const Launch& a, const Launch& b) { return a.type == b.type && a.threads == b.threads; };
  const auto is_owed = [](const LaunchCursor* cursor) { return cursor->turns > 0 && !cursor->rest.empty(); };
  const bool any_is_owed = std::ranges::any_of(cursors, is_owed);
  votes_.clear();
  for (const LaunchCursor* cursor : cursors) {
    if (cursor->rest.empty() || (any_is_owed && !is_owed(cursor))) continue;
    const auto known =
        std::ranges::find_if(votes_, [&](const auto& vote) { return are_alike(*vote.first, cursor->rest[0]); });
    ++(known != votes_.end() ? *known : votes_.emplace_back(cursor->rest.data(), 0)).second;
  }
  const Launch& chosen = *std::ranges::max(votes_, {}, &std::pair<const Launch*, int>::second).first;
  alike_.clear();
  for (LaunchCursor* cursor : cursors) {
    if (cursor->rest.empty()) continue;
    if (are_alike(cursor->rest[0], chosen)) {
      alike_.push_back(cursor->rest.data());
      *cursor = {cursor->rest.subspan(1), 0, std::max(0, cursor->turns - 1)};
    } else if (!any_is_owed && ++cursor->passed_over >= kPatience) {
      cursor->turns = kPatience;
    }
  }
  return alike_;
}

}  // namespace undula
