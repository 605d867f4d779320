// Operations that take few instructions on a GPU and vectorise on the CPU. Reciprocals and roots are within a few units
// in the last place, so results that use them are the same to the bit on one kind of device only.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <type_traits>

#include "kernels/core/portable.hpp"

namespace undula {

/// What these give for NaN is not defined.
template <class Real>
HOST_DEVICE Real lesser(Real a, Real b) {
#ifdef __CUDA_ARCH__
  if constexpr (std::is_same_v<Real, float>) return fminf(a, b);
#endif
  return a < b ? a : b;
}
template <class Real>
HOST_DEVICE Real greater(Real a, Real b) {
#ifdef __CUDA_ARCH__
  if constexpr (std::is_same_v<Real, float>) return fmaxf(a, b);
#endif
  return a > b ? a : b;
}

/// The lesser magnitude of two numbers if they have one sign, and else 0.
template <class Real>
HOST_DEVICE Real common_size(Real a, Real b) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 860
  if constexpr (std::is_same_v<Real, float>) {
    asm("min.ftz.xorsign.abs.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return fmaxf(a, 0);
  } else {
    return (__double2hiint(a) ^ __double2hiint(b)) < 0 ? 0 : fabs(fabs(a) < fabs(b) ? a : b);
  }
#else
  return greater(greater(lesser(a, b), -greater(a, b)), Real{0});
#endif
}

/// `value`, cut down to a magnitude of `size`.
template <class Real>
HOST_DEVICE Real capped(Real value, Real size) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 860
  if constexpr (std::is_same_v<Real, float>) {
    asm("min.ftz.xorsign.abs.f32 %0, %0, %1;" : "+f"(value) : "f"(size));
    return value;
  } else {
    return fabs(value) < size ? value : copysign(size, value);
  }
#else
  return greater(-size, lesser(size, value));
#endif
}

/// For a normal number.
template <class Real>
HOST_DEVICE Real reciprocal(Real a) {
#ifdef __CUDA_ARCH__
  Real guess;
  if constexpr (std::is_same_v<Real, float>) {
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(guess) : "f"(a));
    return guess;
  } else {
    asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(guess) : "d"(a));
    const double error = fma(-a, guess, 1.0);
    return fma(guess, fma(error, error, error), guess);
  }
#else
  return 1 / a;
#endif
}

/// For a finite number that is not negative.
template <class Real>
HOST_DEVICE Real root(Real a) {
#ifdef __CUDA_ARCH__
  Real guess;
  if constexpr (std::is_same_v<Real, float>) {
    asm("sqrt.approx.ftz.f32 %0, %1;" : "=f"(guess) : "f"(a));
    return guess;
  } else {
    asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(guess) : "d"(a + 1e-300));
    const double first = a * guess;
    const double error = fma(-first, guess, 1.0);
    return fma(first * error, fma(0.375, error, 0.5), first);
  }
#else
  return std::sqrt(a);
#endif
}

/// a^(−1/3), for a number in the normal range of a float.
template <class Real>
HOST_DEVICE Real inverse_cube_root(Real a) {
  const auto refined = []<class T>(T guess, T of) {
    const T error = std::fma(-of * guess, guess * guess, T{1});
    return std::fma(guess * error, std::fma(T{2} / 9, error, T{1} / 3), guess);
  };
  const auto single = static_cast<float>(a);
#ifdef __CUDA_ARCH__
  const float guess = exp2f(__log2f(single) * (-1.0F / 3));
#else
  // A float's bits are nearly a multiple of its logarithm, plus a constant.
  const auto third = static_cast<std::int32_t>(static_cast<float>(std::bit_cast<std::int32_t>(single)) * (1.0F / 3));
  const float guess = refined(refined(std::bit_cast<float>(0x54a232a3 - third), single), single);
#endif
  if constexpr (std::is_same_v<Real, float>) {
    return guess;
  } else {
    return refined(double{guess}, a);
  }
}

/// Integers, unlike floating-point numbers, give the same total in any order.
HOST_DEVICE void add_atomically(std::uint64_t& total, std::uint64_t term) {
#ifdef __CUDA_ARCH__
  atomicAdd(reinterpret_cast<unsigned long long*>(&total), term);
#else
  __atomic_fetch_add(&total, term, __ATOMIC_RELAXED);
#endif
}

HOST_DEVICE void raise_atomically(std::uint64_t& highest, std::uint64_t value) {
#ifdef __CUDA_ARCH__
  if (value > highest) atomicMax(reinterpret_cast<unsigned long long*>(&highest), value);
#else
  std::uint64_t seen = __atomic_load_n(&highest, __ATOMIC_RELAXED);
  while (value > seen &&
         !__atomic_compare_exchange_n(&highest, &seen, value, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
  }
#endif
}

}  // namespace undula
