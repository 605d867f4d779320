#pragma once

#include "kernels/shallow_water/cpu_tile.hpp"
#include "src/device/launch.hpp"
#include "src/solvers/shallow_water/gpu_stage.hpp"
#include "src/solvers/shallow_water/shallow_water.hpp"
#include "src/stencil/tile_grid.hpp"

namespace undula::shallow_water {

/// Owns a rank's Tiles, and runs the fast kernels over them.
class Tiling {
 public:
  /// Cells outside `core` need other ranks' cells. The fields' edges must have been marked.
  template <class Real>
  Tiling(const Setup& setup, const Fields<Real>& fields, const std::vector<EdgeMark>& marks, const Box& core)
      : stream_(setup.domain.stream) {
    const Box& owned = fields.owned;
    tiles_.width = stream_.on_gpu() ? kGpuTileWidth : kCpuTileWidth;
    tiles_.height = stream_.on_gpu() ? gpu_height(owned) : 16;
    const bool is_staggered = setup.input.subgrid > 1;
    // Its many arrays stream only from long rows.
    if (is_staggered) tiles_.width = stream_.on_gpu() ? kGpuSubgridWidth : 256;
    if (is_staggered) tiles_.height = std::min(tiles_.height, 8);
    const TileGrid grid{owned, {tiles_.width, tiles_.height, 1, 1}};
    tiles_.columns = grid.tiles().extent(0);
    tiles_.rows = grid.tiles().extent(1);
    // A launch has only so many rows of blocks.
    if (stream_.device().info().members > 1 && tiles_.rows < 1 << 16 && !is_staggered && !setup.input.has_forces()) {
      weir_cells_ = {stream_.device(), static_cast<std::size_t>(owned.size())};
      weir_counts_ = {stream_.device(), 2};
    }
    if (stream_.on_gpu() && stream_.device().info().members == 1 && !setup.works.barriers.empty())
      aside_ = stream_.device().make_stream(true);
    tiles_.halvings = stream_.on_gpu() && !lists_weirs() && !is_staggered ? gpu_halvings() : 0;
    kinds_ = {stream_, sort_tiles(setup, marks, grid, core)};
    wet_at_ = {stream_.device(), kinds_.size()};
    steps_taken_ = {stream_.device(), kinds_.size()};
    tiles_.steps_taken = steps_taken_.data();
    tiles_.kinds = kinds_.data();
    tiles_.wet_at = wet_at_.data();
    for_each(stream_, Box::plane(0, 0, tiles_.columns, tiles_.rows), MarkTiles<Real>{fields, tiles_});
  }

  const Tiles& tiles() const { return tiles_; }
  bool lists_weirs() const { return weir_counts_.size() > 0; }

  /// Of the tiles that were not skipped, edges and masked cells included.
  double cell_updates(const Box& owned) const {
    const std::vector<unsigned long long> steps = steps_taken_.to_host(stream_);
    double sum = 0;
    for (int row = 0; row < tiles_.rows; ++row) {
      for (int column = 0; column < tiles_.columns; ++column)
        sum += static_cast<double>(steps[tiles_.number(column, row)] * tiles_.cells(column, row, owned).size());
    }
    return sum;
  }

  /// Has the step after `step` look at every tile.
  void wake_all(std::int64_t step) {
    const std::vector<std::int64_t> marks(wet_at_.size(), step);
    wet_at_.copy_from(stream_, marks.data(), marks.size());
    stream_.synchronize();
  }

  /// The edges of `work`, and the tiles whose kind has `rim` as its kRim bit. A first stage may read `taps` too.
  template <class Real, bool kSecond>
  void advance(const AdvanceForcedEdges<Real, kSecond>& work, int rim, const ReadTaps<Real>& taps = {}) const {
    const bool has_forces = work.forces.rows != nullptr;
    if (!stream_.on_gpu() || has_forces || lists_weirs()) for_each(stream_, Box::line(taps.count), taps);
    if (!stream_.on_gpu()) return advance_on_cpu(work, rim);
    if constexpr (kHasCuda) {
      const AdvanceEdges<Real, kSecond> plain{work.stage, work.edges};
      const bool has_barriers = !has_forces && work.count > 0;
      Stream& aside = aside_ ? *aside_ : stream_;
      if (has_barriers && aside_) aside.wait_for(stream_);
      if (has_barriers) advance_on_gpu(aside, work);
      has_forces      ? advance_on_gpu(stream_, AdvanceForcedInner<Real, kSecond>{work.stage, work.forces}, rim)
      : lists_weirs() ? advance_member_on_gpu(stream_, plain, {weir_cells_.data(), weir_counts_.data()})
                      : advance_on_gpu(stream_, plain, taps, rim);
      if (has_barriers && aside_) stream_.wait_for(aside);
      if (has_barriers) return;
    }
    for_each(stream_, Box::line(work.count), work);
  }

  /// Calls `work(tile, cells)` for each tile, among the threads of the team that calls it.
  template <class Work>
  void share_out(const Box& owned, const Work& work) const {
#pragma omp for schedule(dynamic) collapse(2) nowait
    for (int row = 0; row < tiles_.rows; ++row) {
      for (int column = 0; column < tiles_.columns; ++column)
        work(tiles_.number(column, row), tiles_.cells(column, row, owned));
    }
  }

 private:
  /// Members of an ensemble fill the card together. Lower tiles would skip more, but cost more blocks.
  static constexpr int kMembersHeight = 12;

  template <class Real, bool kSecond>
  void advance_on_cpu(const AdvanceForcedEdges<Real, kSecond>& work, int rim) const {
    const Forces<Real>& forces = work.forces;
    const AdvanceEdges<Real, kSecond> plain{work.stage, work.edges};
    const Stage<Real, kSecond>& stage = work.stage;
    if (!stage.time_step->is_running) return;
#pragma omp parallel if (stage.fields.owned.size() > 1024)
    {
      const FlushDenormals flush;
#pragma omp for schedule(dynamic, 256) nowait
      for (int n = 0; n < work.edges.count; ++n) plain({n, 0, 0, 0});
#pragma omp for schedule(dynamic, 256) nowait
      for (int n = 0; n < work.count; ++n) work({n, 0, 0, 0});
      share_out(stage.fields.owned, [&](int tile, const Box& cells) {
        if (!tiles_.is_due(tile, rim, *stage.time_step)) return;
        stage.report(tile, (tiles_.kinds[tile] & Tiles::kHasSteps) != 0
                               ? CpuTile<Real, kSecond, true>(stage, forces, cells).advance()
                               : CpuTile<Real, kSecond, false>(stage, forces, cells).advance());
        if (kSecond) ++tiles_.steps_taken[tile];
      });
    }
  }

  /// Tall tiles repeat less work at their ends, but a small mesh needs many to fill the card.
  int gpu_height(const Box& owned) const {
    const DeviceInfo& gpu = stream_.device().info();
    if (gpu.members > 1) return kMembersHeight;
    const std::int64_t wanted = 128 * gpu.processors;
    return static_cast<int>(
        std::clamp<std::int64_t>(owned.size() / (kGpuTileWidth * wanted) / 2 * 2, 4, Tiles::kTallest));
  }

  int gpu_halvings() const {
    const int warps_a_tile = 64 * stream_.device().info().processors / (tiles_.columns * tiles_.rows);
    return tiles_.height % 4 != 0 || warps_a_tile < 2 ? 0 : warps_a_tile < 4 ? 1 : 2;
  }

  std::vector<std::uint8_t> sort_tiles(const Setup& setup, const std::vector<EdgeMark>& marks, const TileGrid& tiles,
                                       const Box& core) const {
    const Box& owned = tiles.box;
    const Grid& grid = setup.domain.grid;
    Box sheltered = owned;
    for (int a = 0; a < grid.dimension(); ++a) {
      const bool wraps = grid.axes[a].is_periodic();
      if (wraps || owned.lower[a] > 0) sheltered.lower[a] += 2 * kReach;
      if (wraps || owned.upper[a] < grid.axes[a].cells()) sheltered.upper[a] -= 2 * kReach;
    }
    std::vector<std::uint8_t> kinds(tiles_.number(tiles_.columns, tiles_.rows) + 1);
    const auto kind_of = [&](const Index& tile) -> std::uint8_t& { return kinds[tiles_.number(tile[0], tile[1])]; };
    tiles.for_each_touching(owned, [&](const Index& tile) {
      const Box cells = tiles.cells(tile);
      const bool may_skip = setup.input.skips_dry && (cells & sheltered) == cells;
      kind_of(tile) = (may_skip ? 0 : Tiles::kAlways) | ((cells & core) == cells ? 0 : Tiles::kRim);
    });
    const std::vector<const Side*> sides = setup.input.sides();
    for (std::size_t n = 0; n < setup.outline.edges.size(); ++n) {
      const EdgeCell& edge = setup.outline.edges[n];
      bool is_fed = edge.inflows > 0;
      for (int face = 0; face < 4; ++face) {
        const Across beyond = across(marks[n].flags, face / 2, face % 2);
        is_fed = is_fed || beyond == kImposed ||
                 (beyond == kFree && (marks[n].depth > 0 || sides[edge.sides[face]]->still_level));
      }
      // What the first stage brings in, the second may carry into the next tile.
      if (is_fed)
        tiles.for_each_touching(Box::cell(edge.at).grown(kReach, grid.dimension()),
                                [&](const Index& tile) { kind_of(tile) |= Tiles::kAlways; });
    }
    return kinds;
  }

  Stream& stream_;
  std::unique_ptr<Stream> aside_;  ///< Cells beside barriers mostly wait for memory, so they run along with the tiles.
  Tiles tiles_;
  Buffer<std::uint8_t> kinds_;
  Buffer<std::int64_t> wet_at_;
  Buffer<unsigned long long> steps_taken_;
  Buffer<std::array<int, 2>> weir_cells_;
  Buffer<int> weir_counts_;
};

}  // namespace undula::shallow_water
