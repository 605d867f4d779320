#pragma once

#include <cstdint>
#include <string>

namespace undula {

/// Shard I of N has the cases whose number is I modulo N, so that I may count from 0 or from 1.
struct Shard {
  std::size_t number = 0;
  std::size_t count = 1;

  /// From I/N. Throws InputError.
  static Shard parse(const std::string& text);
  bool has(std::size_t case_number) const { return case_number % count == number; }

  /// One that has any case, as a single number.
  std::int64_t code() const;
  static Shard decode(std::int64_t code);
};

}  // namespace undula
