#include "src/device/commons.hpp"

#include "kernels/core/hash.hpp"
#include "src/device/launch.hpp"

namespace undula {

std::shared_ptr<void> Commons::share(Stream& stream, std::shared_ptr<void> own, std::size_t bytes) {
  const HashWords hash{static_cast<const std::uint32_t*>(own.get()), bytes / sizeof(std::uint32_t)};
  const WordHash found = reduce(stream, hash.box(), hash);
  const std::lock_guard lock(mutex_);
  std::erase_if(arrays_, [](const auto& each) { return each.second.expired(); });
  std::weak_ptr<void>& known = arrays_[{bytes, found.sums[0], found.sums[1]}];
  if (std::shared_ptr<void> theirs = known.lock()) {
    stream.device().note_borrowed(bytes);
    return theirs;
  }
  known = own;
  return own;
}

}  // namespace undula
