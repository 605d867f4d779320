#include "src/solvers/adjoint.hpp"

#include <fmt/format.h>

namespace undula {
namespace {

constexpr double kWidening = 30;
constexpr int kMostTurns = 7;
/// A bracket so much narrower has so much less change, or thrice that, unless there is a jump in it.
constexpr double kNarrowing = 0.01;

}  // namespace

void Unknown::refuse(const std::string& why) const {
  throw InputError(fmt::format("{}: there is no gradient by this key: {}", key, why));
}

void Unknown::refuse_moved_jumps(const std::string& remedy, const std::string& fitted) const {
  for (const std::string& moved : moved_jumps) {
    if (!is_under(moved, fitted)) refuse(fmt::format("it moves a jump in the formula of {}; {}", moved, remedy));
  }
}

std::optional<Bracket> Unknown::fit_bracket(std::size_t number, const std::function<double(const Bracket&)>& change,
                                            double least, double ample, bool heeds_small_jumps) const {
  // Where the coefficients jump at the number itself, their slope is that just above it.
  for (const double centre : {0, 2}) {
    double reach = numbers[number] == 0 ? 1e-7 : 1e-4 * std::abs(numbers[number]);
    const auto next = [&] { return bracket(number, {(centre - 1) * reach, (centre + 1) * reach}); };
    Bracket found = next();
    bool was_too_wide = false;
    for (int turn = 0; turn <= kMostTurns; ++turn) {
      const double size = found.changed.empty() ? least : change(found) / (found.is_one_sided ? kOneSidedShare : 1);
      was_too_wide = was_too_wide || size > kMostChange;
      if (size >= least && size <= kMostChange) {
        const bool jumps = heeds_small_jumps && centre == 0 && !found.changed.empty() &&
                           change(bracket(number, {-kNarrowing * reach, kNarrowing * reach})) > 3 * kNarrowing * size;
        if (jumps) break;
        return found;
      }
      if (!was_too_wide && (turn == kMostTurns || (size == 0 && reach >= ample))) return found;
      if (was_too_wide && size == 0) break;
      reach *= std::clamp(std::sqrt(least * kMostChange) / size, 1e-3, kWidening);
      if (reach < 1e-10 * std::abs(numbers[number])) break;
      try {
        found = next();
      } catch (const InputError&) {
        if (was_too_wide) throw;
        return found;
      }
    }
  }
  return std::nullopt;
}

double relative_change(std::span<const double> lower, std::span<const double> upper, std::span<const double> between) {
  double change = 0;
  double size = 0;
  for (std::size_t n = 0; n < lower.size(); ++n) change = std::max(change, std::abs(upper[n] - lower[n]));
  for (const double value : between) size = std::max(size, std::abs(value));
  return size > 0 ? change / size : change > 0 ? Unknown::kMostChange * Unknown::kOneSidedShare / 2 : 0;
}

}  // namespace undula
