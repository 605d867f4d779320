// The arrays that members of an ensemble have in common, such as a medium. One copy then serves all, in memory and in
// the cache. They are told by their contents, so no solver has to know what its arrays depend on.
#pragma once

#include <array>
#include <map>

#include "src/device/device.hpp"

namespace undula {

class Commons {
 public:
  /// An array with the same bytes that another member holds; else `own`, which is then offered to the others.
  std::shared_ptr<void> share(Stream& stream, std::shared_ptr<void> own, std::size_t bytes);

 private:
  std::mutex mutex_;
  std::map<std::array<std::uint64_t, 3>, std::weak_ptr<void>> arrays_;  ///< By their sizes and hashes.
};

}  // namespace undula
