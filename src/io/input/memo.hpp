#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>

namespace undula {

/// What the cases of a sweep have read from files, so that each group of ranks reads it once. Any thread may use it.
class Memo {
 public:
  /// The host memory that sampled fields may still take. There is none outside a sweep.
  double room = 0;

  /// What `make` gave for `name`, if it was of the same `version`. Other versions are forgotten.
  template <class T>
  std::shared_ptr<T> of(const std::string& name, const std::string& version, const std::function<T()>& make) {
    const std::shared_ptr<Entry> entry = entry_for(name, version);
    const std::lock_guard lock(entry->making);
    if (!entry->value) entry->value = std::make_shared<T>(make());
    return std::static_pointer_cast<T>(entry->value);
  }

 private:
  struct Entry {
    std::string version;
    std::mutex making;
    std::shared_ptr<void> value;
  };

  std::shared_ptr<Entry> entry_for(const std::string& name, const std::string& version) {
    const std::lock_guard lock(mutex_);
    std::shared_ptr<Entry>& entry = entries_[name];
    if (!entry || entry->version != version) (entry = std::make_shared<Entry>())->version = version;
    return entry;
  }

  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Entry>> entries_;
};

}  // namespace undula
