// The lines along which W is transformed, and their Fourier modes. With two degrees of freedom a "line" may be a plane.
#pragma once

#include "kernels/core/box.hpp"

namespace undula::wigner {

/// The lines of a dense array, numbered in the order of their first cells.
struct Lines {
  int stride = 1;
  int length = 0;
  int count = 0;

  HOST_DEVICE std::int64_t offset(int line, int n) const {
    const int outer = stride == 1 ? line : line < stride ? 0 : line / stride;
    return line - outer * stride + (std::int64_t{outer} * length + n) * stride;
  }
};

/// The signed number of mode `k` of `count`.
HOST_DEVICE int signed_mode(int k, int count) { return 2 * k <= count ? k : k - count; }

/// How many points at each end of an axis, or of its spectrum, make its tail.
HOST_DEVICE int tail_width(int count) { return std::max(1, count / 16); }

/// The shape of a line's spectrum; `fast` is 1 for a true line. A real line is known from the modes 0 ≤ k < slow / 2 of
/// its slow axis, which come first. Nyquist modes are dropped: a complex multiplier would not leave them real.
struct Modes {
  int fast = 1;
  int slow = 1;

  HOST_DEVICE int count() const { return fast * slow; }
  HOST_DEVICE int kept() const { return fast * ((slow + 1) / 2); }
  HOST_DEVICE int kept_and_nyquist() const { return fast * (slow / 2 + 1); }

  /// A mode's place along the fast axis and the slow one.
  HOST_DEVICE std::array<int, 2> place(int mode) const {
    return fast == 1 ? std::array{0, mode} : std::array{mode % fast, mode / fast};
  }
  HOST_DEVICE int mirror(int mode) const {
    const auto [a, b] = place(mode);
    return (a == 0 ? 0 : fast - a) + (b == 0 ? 0 : slow - b) * fast;
  }
};

}  // namespace undula::wigner
