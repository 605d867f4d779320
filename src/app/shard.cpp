#include "src/app/shard.hpp"

#include <fmt/format.h>

#include <regex>

#include "src/engine/cases.hpp"
#include "src/formula/spelling.hpp"

namespace undula {

Shard Shard::parse(const std::string& text) {
  if (std::smatch parts; text.size() < 16 && std::regex_match(text, parts, std::regex(R"((\d+)/(\d+))"))) {
    const Shard given{std::stoul(parts[1]), std::stoul(parts[2])};
    if (given.count > 0 && given.number <= given.count) return {given.number % given.count, given.count};
  }
  throw InputError(fmt::format("--shard: expected I/N with I up to N, as in 2/4; found {}", quote(text)));
}

std::int64_t Shard::code() const {
  return static_cast<std::int64_t>((std::min(count, Cases::kMost) - 1) * Cases::kMost + number);
}

Shard Shard::decode(std::int64_t code) {
  const auto both = static_cast<std::size_t>(code);
  return {both % Cases::kMost, both / Cases::kMost + 1};
}

}  // namespace undula
