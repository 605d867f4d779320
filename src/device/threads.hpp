#pragma once

#include <cstddef>
#include <exception>

namespace undula {

/// Calls `work(n)` for each n below `count`, on all threads. If any call throws, it throws what the lowest n did.
template <class Work>
void in_parallel(std::size_t count, const Work& work) {
  std::exception_ptr fault;
  std::size_t faulty = count;
#pragma omp parallel for schedule(dynamic) if (count > 1)
  for (std::size_t n = 0; n < count; ++n) {
    try {
      work(n);
    } catch (...) {
#pragma omp critical
      if (n < faulty) {
        fault = std::current_exception();
        faulty = n;
      }
    }
  }
  if (fault) std::rethrow_exception(fault);
}

}  // namespace undula
