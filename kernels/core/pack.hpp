// Neighbouring cells of a row, with arithmetic on all at once: one thread's on a GPU, a vector register on the CPU.
#pragma once

#include <cstring>
#include <type_traits>

#include "kernels/core/portable.hpp"

namespace undula {

#ifdef __CUDACC__

template <class T, int V>
struct alignas(V * sizeof(T) < 16 ? V * sizeof(T) : 16) Pack {
  T cells[V];

  HOST_DEVICE T& operator[](int v) { return cells[v]; }
  HOST_DEVICE T operator[](int v) const { return cells[v]; }

#define UNDULA_PACK_OPERATOR(op)                               \
  HOST_DEVICE friend Pack operator op(Pack a, const Pack& b) { \
    UNROLL                                                     \
    for (int v = 0; v < V; ++v) a[v] = a[v] op b[v];           \
    return a;                                                  \
  }                                                            \
  HOST_DEVICE friend Pack operator op(Pack a, T b) {           \
    UNROLL                                                     \
    for (int v = 0; v < V; ++v) a[v] = a[v] op b;              \
    return a;                                                  \
  }
  UNDULA_PACK_OPERATOR(+)
  UNDULA_PACK_OPERATOR(-)
  UNDULA_PACK_OPERATOR(*)
#undef UNDULA_PACK_OPERATOR
};

/// On a GPU, `from` and `to` must be aligned as a Pack is.
template <int V, class T>
HOST_DEVICE Pack<T, V> load(const T* from) {
  return *reinterpret_cast<const Pack<T, V>*>(from);
}
template <int V, class T>
HOST_DEVICE void store(T* to, const Pack<T, V>& values) {
#ifdef __CUDA_ARCH__
  // Intrinsics, since the compiler splits a plain store into words when another branch stores single cells.
  if constexpr (std::is_same_v<T, float> && V == 4) {
    __stwb(reinterpret_cast<float4*>(to), float4{values[0], values[1], values[2], values[3]});
  } else {
    static_assert(std::is_same_v<T, double> && V % 2 == 0);
    UNROLL
    for (int v = 0; v < V; v += 2) __stwb(reinterpret_cast<double2*>(to + v), double2{values[v], values[v + 1]});
  }
#endif
}

/// The cells `kShift` (1 or -1) along from `here`, which were loaded from `from`.
template <int V, int kShift, class T>
HOST_DEVICE Pack<T, V> load_shifted(const T* from, const Pack<T, V>& here) {
  Pack<T, V> moved;
  UNROLL
  for (int v = 0; v < V; ++v) moved[v] = v + kShift >= 0 && v + kShift < V ? here[v + kShift] : from[v + kShift];
  return moved;
}

#else

template <class T, int V>
struct VectorOf {
  typedef T Type __attribute__((vector_size(V * sizeof(T))));  // NOLINT(modernize-use-using): GCC needs a typedef.
};
template <class T, int V>
using Pack = typename VectorOf<T, V>::Type;

template <int V, class T>
HOST_DEVICE Pack<T, V> load(const T* from) {
  Pack<T, V> values;
  std::memcpy(&values, from, sizeof values);
  return values;
}
template <int V, class T>
HOST_DEVICE void store(T* to, const Pack<T, V>& values) {
  // Through the vector's own type, which unlike memcpy cannot change the compiler's idea of any pointer or index.
  typedef T Unaligned __attribute__((vector_size(V * sizeof(T)), aligned(sizeof(T))));  // NOLINT(modernize-use-using)
  *reinterpret_cast<Unaligned*>(to) = values;
}
template <int V, int kShift, class T>
HOST_DEVICE Pack<T, V> load_shifted(const T* from, const Pack<T, V>& /*here*/) {
  return load<V>(from + kShift);
}

#endif

}  // namespace undula
