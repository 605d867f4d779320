#pragma once

#include <omp.h>

#include "kernels/wave/cpu_tile.hpp"
#include "src/device/buffer.hpp"
#include "src/device/denormals.hpp"
#include "src/solvers/wave/gpu_passes.hpp"
#include "src/solvers/wave/tiling.hpp"

namespace undula::wave {

/// A tiling in device memory, and the launches that take it through a pass.
template <class Real, int R>
class TileSet {
 public:
  TileSet() = default;
  TileSet(Stream& stream, const Tiling& tiling)
      : stream_(&stream),
        strips_(stream, tiling.strips),
        tiles_(stream, tiling.tiles),
        driven_(stream, tiling.driven),
        taps_(stream, tiling.taps) {
    for (const Tile& strip : tiling.strips) cells_in_strips_ += strip.box.size();
  }

  static TilingRules rules(const Device& device, int depth, bool is_rich) {
    if constexpr (kHasCuda) {
      if (device.info().is_gpu) {
        const std::array depths{full_depth<Real>(R), short_depth<Real>(R)};
        const bool has_strips = is_rich ? depth == kRichDepth : std::ranges::count(depths, depth) > 0;
        const int resident = has_strips ? GpuPasses<Real, R>::resident_strips(device, depth, is_rich) : 0;
        return {R * depth, kGpuWindow<Real>, resident, 1, strip_width(R * depth), device.info().members};
      }
    }
    const int threads = device.info().processors;
    return {R * depth, kCpuWindow<Real>, 0, threads == 1 ? 1 : 2 * threads};
  }

  /// Strips take full passes only; tiles take any that is not deeper than they were cut for.
  bool has_strips() const { return strips_.size() > 0; }
  std::int64_t cells_in_strips() const { return cells_in_strips_; }

  /// On the CPU, `scratch` holds CpuTile::kScratchSize values for each thread.
  void advance(const Pass<Real>& pass, const Buffer<Real>& scratch) const {
    const TileSpan span{tiles_.data(), static_cast<int>(tiles_.size()), driven_.data(), taps_.data()};
    if constexpr (kHasCuda) {
      if (stream_->on_gpu()) {
        GpuPasses<Real, R>::launch_tiles(*stream_, pass, span);
        GpuPasses<Real, R>::launch_strips(*stream_, pass, strips_.data(), static_cast<int>(strips_.size()));
        return;
      }
    }
#pragma omp parallel num_threads(stream_->device().info().processors) if (span.count > 1)
    {
      const FlushDenormals flush;
      Real* mine = scratch.data() + omp_get_thread_num() * CpuTile<Real, R>::kScratchSize;
#pragma omp for schedule(dynamic)
      for (int n = 0; n < span.count; ++n) {
        pass.reaches(span.tiles[n].box) ? CpuTile<Real, R>(pass, span, span.tiles[n], mine).advance()
                                        : clear_taps(pass, span, span.tiles[n], 0, 1);
      }
    }
  }

 private:
  Stream* stream_ = nullptr;
  Buffer<Tile> strips_;
  Buffer<Tile> tiles_;
  Buffer<DrivenCell> driven_;
  Buffer<Tap> taps_;
  std::int64_t cells_in_strips_ = 0;
};

}  // namespace undula::wave
