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

void merge_launches(std::span<const LaunchQueue* const> queues,
                    const std::function<void(std::span<const Launch* const>)>& start) {
  struct Count {
    const KernelType* type;
    std::size_t uses;
  };
  std::vector<Count> counts;
  std::vector<std::span<const Launch>> rests;
  for (const LaunchQueue* queue : queues) {
    for (const Launch& launch : rests.emplace_back(queue->launches())) {
      const auto known = std::ranges::find(counts, launch.type, &Count::type);
      ++(known != counts.end() ? *known : counts.emplace_back(Count{launch.type, 0})).uses;
    }
  }
  std::ranges::stable_sort(counts, {}, &Count::uses);

  std::vector<const Launch*> alike;
  while (std::erase_if(rests, [](const auto& rest) { return rest.empty(); }), !rests.empty()) {
    const Launch* first = rests[0].data();
    for (const std::span<const Launch>& rest : rests) {
      const auto rank_of = [&](const Launch& launch) { return std::ranges::find(counts, launch.type, &Count::type); };
      if (rest[0].type != first->type && rank_of(rest[0]) < rank_of(*first)) first = rest.data();
    }
    alike.clear();
    for (std::span<const Launch>& rest : rests) {
      if (rest[0].type != first->type || rest[0].threads != first->threads) continue;
      alike.push_back(rest.data());
      rest = rest.subspan(1);
    }
    start(alike);
  }
}

}  // namespace undula
