// What lets one function serve the CPU loops and the CUDA kernels.
#pragma once

#ifdef __CUDACC__
#define HOST_DEVICE __host__ __device__ __forceinline__
#else
#define HOST_DEVICE [[gnu::always_inline]] inline
#endif

// For a long function that a kernel uses in many places.
#ifdef __CUDA_ARCH__
#define HOST_DEVICE_CALLED inline __host__ __device__ __noinline__
#else
#define HOST_DEVICE_CALLED HOST_DEVICE
#endif

#ifdef __CUDA_ARCH__
#define UNROLL _Pragma("unroll")
#elif defined(__CUDACC__)
#define UNROLL
#else
#define UNROLL _Pragma("GCC unroll 16")
#endif

#ifdef __CUDA_ARCH__
#define NO_UNROLL _Pragma("unroll 1")
#else
#define NO_UNROLL
#endif
