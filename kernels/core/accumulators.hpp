// Totals for reductions. None depends on the order of its terms, so none depends on threads or ranks.
#pragma once

#include <cmath>
#include <cstring>
#include <limits>

#include "kernels/core/box.hpp"

namespace undula {

/// A sum of doubles in fixed point, with a scale that follows the largest term.
///
/// Terms are cut at fixed binary places into digits of 28 bits, and the four highest places that any term reaches
/// are summed as integers. Each term is thus cut off below 2^-83 of the largest, and 2^35 terms cannot overflow.
class FixedPointSum {
 public:
  HOST_DEVICE void add(double term) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, &term, sizeof bits);
    const int exponent = static_cast<int>(bits >> 52U & 0x7ffU);
    if (exponent == 0) return;
    finite_ = finite_ && exponent != 0x7ff;
    if (exponent + 52 >= (top_ + 1) * kBits) raise_to((exponent + 52) / kBits);
    const std::uint64_t mantissa = (bits & ((1ULL << 52U) - 1)) | 1ULL << 52U;
    UNROLL
    for (int d = 0; d < kDigits; ++d) {
      const int shift = (top_ - d) * kBits - exponent;
      const std::uint64_t moved = shift >= 0 ? mantissa >> std::min(shift, 63) : mantissa << std::min(-shift, 63);
      const auto digit = static_cast<std::int64_t>(moved & ((1ULL << kBits) - 1));
      digits_[d] += term < 0 ? -digit : digit;
    }
  }

  HOST_DEVICE void merge(FixedPointSum other) {
    raise_to(other.top_);
    other.raise_to(top_);
    for (int d = 0; d < kDigits; ++d) digits_[d] += other.digits_[d];
    finite_ = finite_ && other.finite_;
  }

  /// NaN if any term was not finite.
  double value() const {
    long double sum = 0;
    for (int d = 0; d < kDigits; ++d)
      sum += std::ldexp(static_cast<long double>(digits_[d]), (top_ - d) * kBits - 1075);
    return finite_ ? static_cast<double>(sum) : std::numeric_limits<double>::quiet_NaN();
  }

 private:
  static constexpr int kBits = 28;
  static constexpr int kDigits = 4;

  HOST_DEVICE void raise_to(int top) {
    for (int n = 0; n < kDigits && top_ + n < top; ++n) digits_ = {0, digits_[0], digits_[1], digits_[2]};
    top_ = std::max(top_, top);
  }

  std::array<std::int64_t, kDigits> digits_{};
  int top_ = 0;
  bool finite_ = true;
};

/// The first of the cells that were marked, with x running fastest.
struct FirstCell {
  Index at{};
  bool found = false;

  HOST_DEVICE void mark(const Index& cell) {
    bool earlier = false;
    for (int a = 0; a < kMaxAxes; ++a) earlier = cell[a] == at[a] ? earlier : cell[a] < at[a];
    if (!found || earlier) at = cell;
    found = true;
  }
  HOST_DEVICE void merge(const FirstCell& other) {
    if (other.found) mark(other.at);
  }
};

/// The smallest and largest of the values that were accepted, and the first cell whose value was not.
struct ValueRange {
  double least = std::numeric_limits<double>::infinity();
  double most = -std::numeric_limits<double>::infinity();
  FirstCell refused;

  HOST_DEVICE void merge(const ValueRange& other) {
    least = std::fmin(least, other.least);
    most = std::fmax(most, other.most);
    refused.merge(other.refused);
  }
};

/// The weighted sums behind the 1-, 2- and maximum norms.
struct NormSums {
  FixedPointSum absolute;
  FixedPointSum squared;
  double largest = 0;

  HOST_DEVICE void add(double value, double weight) {
    absolute.add(weight * std::fabs(value));
    squared.add(weight * value * value);
    largest = std::fmax(largest, std::fabs(value));
  }
  HOST_DEVICE void merge(const NormSums& other) {
    absolute.merge(other.absolute);
    squared.merge(other.squared);
    largest = std::fmax(largest, other.largest);
  }
};

struct ErrorSums {
  NormSums error;
  NormSums exact;
  FixedPointSum volume;

  HOST_DEVICE void merge(const ErrorSums& other) {
    error.merge(other.error);
    exact.merge(other.exact);
    volume.merge(other.volume);
  }
};

}  // namespace undula
