#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

namespace undula {

/// What the cases of a sweep have read from files, so that each group of ranks reads it once.
class Memo {
 public:
  /// The host memory that sampled fields may still take. There is none outside a sweep.
  double room = 0;

  /// What `make` gave for `name`, if it was of the same `version`. Other versions are forgotten.
  template <class T>
  std::shared_ptr<T> of(const std::string& name, const std::string& version, const std::function<T()>& make) {
    Entry& entry = entries_[name];
    if (!entry.value || entry.version != version) entry = {version, std::make_shared<T>(make())};
    return std::static_pointer_cast<T>(entry.value);
  }

 private:
  struct Entry {
    std::string version;
    std::shared_ptr<void> value;
  };
  std::map<std::string, Entry> entries_;
};

}  // namespace undula
