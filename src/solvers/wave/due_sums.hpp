// The sums of volume monitors that wait for the next step.
#pragma once

#include <span>
#include <utility>

#include "kernels/wave/volume_sums.hpp"
#include "src/device/launch.hpp"

namespace undula::wave {

template <class Real>
class DueSums {
 public:
  DueSums(Stream& stream, const Box& owned) : stream_(stream), owned_(owned) {}

  /// The pointer keeps the sum's memory until then.
  void add(const VolumeSum<Real>& sum, std::shared_ptr<const void> owner, const View<Real>& u) {
    if (due_.count == VolumeSums<Real>::kMost) settle(u);
    owners_.push_back(std::move(owner));
    due_.each[due_.count++] = sum;
  }

  /// For a kernel that adds them itself. Their memory lasts until the next call.
  VolumeSums<Real> take() {
    taken_ = std::exchange(owners_, {});
    return std::exchange(due_, {});
  }

  /// In launches of their own.
  void settle(const View<Real>& u) {
    const VolumeSums<Real> sums = take();
    for (const VolumeSum<Real>& sum : std::span(sums.each, sums.count))
      sum.with_functor(u, [&](const auto& functor) { for_each(stream_, sum.cells & owned_, functor); });
  }

 private:
  Stream& stream_;
  Box owned_;
  VolumeSums<Real> due_;
  std::vector<std::shared_ptr<const void>> owners_;
  std::vector<std::shared_ptr<const void>> taken_;
};

}  // namespace undula::wave
