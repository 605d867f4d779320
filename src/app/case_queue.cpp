#include "src/app/case_queue.hpp"

#include <set>
#include <utility>

#include "src/engine/cases.hpp"

namespace undula {

CaseQueue::CaseQueue(std::vector<std::size_t> left, std::vector<std::size_t> own,
                     std::optional<std::filesystem::path> marks, Communicator group)
    : left_(std::move(left)), own_(std::move(own)), marks_(std::move(marks)), group_(std::move(group)) {}

std::optional<std::size_t> CaseQueue::take() {
  return group_.all_gather(group_.is_root() ? take_on_root() : std::nullopt)[0];
}

std::optional<std::size_t> CaseQueue::take_on_root() {
  if (next_own_ < own_.size() && claim(own_[next_own_])) return own_[next_own_++];
  // If another group has taken that one, it has taken all later ones too.
  next_own_ = own_.size();
  if (!marks_) return {};
  if (!std::exchange(has_looked_, true)) {
    std::set<std::string> taken;
    for (const auto& mark : std::filesystem::directory_iterator(*marks_)) taken.insert(mark.path().filename());
    std::erase_if(left_, [&](std::size_t number) { return taken.contains(Cases::name(number)); });
  }
  while (!left_.empty()) {
    const std::size_t number = left_.back();
    left_.pop_back();
    if (claim(number)) return number;
  }
  return {};
}

bool CaseQueue::claim(std::size_t number) const {
  return !marks_ || std::filesystem::create_directory(*marks_ / Cases::name(number));
}

}  // namespace undula
