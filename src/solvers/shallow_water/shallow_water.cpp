// The collocated scheme.
#include "src/solvers/shallow_water/shallow_water.hpp"

#include "kernels/shallow_water/forced.hpp"
#include "src/solvers/shallow_water/collocated_storage.hpp"
#include "src/solvers/shallow_water/stepping.hpp"

namespace undula::shallow_water {
namespace {

template <class Real>
class Collocated final : public Stepping<Real, CollocatedStorage<Real>> {
  using Base = Stepping<Real, CollocatedStorage<Real>>;
  using Base::fields_, Base::halo_, Base::plant_, Base::setup_, Base::stream_, Base::tiling_;

 public:
  using Base::Base;

  KernelUpdates kernel_updates() const override {
    const auto steps = static_cast<double>(this->steps_taken_);
    const double all = steps * static_cast<double>(fields_.owned.size());
    if (is_plain()) return {{"plain", all}};
    const double edges = steps * static_cast<double>(this->edges_.size());
    const double in_tiles = std::min(tiling_.cell_updates(fields_.owned), all - edges);
    return {{"plain", edges},
            {tiling_.lists_weirs() ? "streaming_with_lists"
             : stream_.on_gpu()    ? (forces().rows != nullptr ? "streaming_with_forces" : "streaming")
                                   : "cpu_tiles",
             in_tiles},
            {"skipped", all - edges - in_tiles}};
  }

 private:
  bool is_plain() const { return setup_.numerics.is_textbook || fields_.dimension == 1; }
  const Forces<Real>& forces() const { return this->surroundings_.forces(); }
  bool is_forced() const { return forces().rows != nullptr || !setup_.works.barriers.empty(); }
  CollocatedCells<Real> cells() const { return {this->template stage<true>(), forces(), plant_.barriers()}; }

  void begin() override {
    if (!is_forced()) return;
    std::vector<std::array<int, 4>> crossed;
    for (const EdgeCell& edge : setup_.outline.edges) {
      std::array<int, 4>& own = crossed.emplace_back();
      for (int face = 0; face < 4; ++face) own[face] = setup_.works.barrier_at(setup_.domain.grid, edge.at, face);
    }
    crossed_ = {stream_, crossed};
  }

  void advance(const ReadTaps<Real>& taps) override {
    take_stage<false>(&taps);
    take_stage<true>(nullptr);
    operate_links();
  }

  /// The first stage brings the ghost cells that `taps` need, and leaves the state as it was.
  template <bool kSecond>
  void take_stage(const ReadTaps<Real>* taps) {
    const Stage<Real, kSecond> stage = this->template stage<kSecond>();
    const Edges edges = this->edges();
    const auto forced = [&](const Edges& some) {
      return AdvanceForcedEdges<Real, kSecond>{stage, some, forces(), plant_.barriers(), crossed_.data()};
    };
    halo_.begin(this->storage_.views(stage.from()));
    const auto advance_tiles = [&](const Edges& some, int rim, const ReadTaps<Real>& due) {
      is_forced() ? tiling_.advance(forced(some), rim, due)
                  : tiling_.advance(AdvanceEdges<Real, kSecond>{stage, some}, rim, due);
    };
    if (halo_.has_messages() && !is_plain()) advance_tiles({}, 0, {});
    halo_.finish();
    if (!is_plain()) {
      advance_tiles(edges, halo_.has_messages() ? Tiles::kRim : 0, taps != nullptr ? *taps : ReadTaps<Real>{});
      return taps != nullptr ? read_other(*taps) : void();
    }
    if (taps != nullptr) this->read(*taps);
    if (is_forced()) {
      for_each(stream_, fields_.owned, AdvanceForcedInner<Real, kSecond>{stage, forces()});
      return for_each(stream_, Box::line(edges.count), forced(edges));
    }
    for_each(stream_, fields_.owned, AdvanceInner<Real, kSecond>{stage, edges});
    for_each(stream_, Box::line(edges.count), AdvanceEdges<Real, kSecond>{stage, edges});
  }

  void operate_links() override { plant_.operate(cells()); }

  Census own_census() const override {
    return forces().rows == nullptr
               ? reduce(stream_, fields_.owned, TakeCensus<Real>{fields_})
               : reduce(stream_, fields_.owned, TakeWeightedCensus<CollocatedCells<Real>>{cells()});
  }

  std::optional<int> own_face(const Tap& tap, int /*edge*/) const override {
    const int face = tap.field - kFirstFlux;
    const int barrier = face % 2 == 1 ? setup_.works.barrier_at(setup_.domain.grid, tap.at, face) : -1;
    return barrier >= 0 ? std::optional(barrier) : std::nullopt;
  }
  void read_other(const ReadTaps<Real>& taps) const override { this->read_other_with(taps, cells()); }

  Buffer<std::array<int, 4>> crossed_;  ///< For each edge, the barrier at each face.
};

}  // namespace

std::unique_ptr<Flow> make_collocated_stepper(const Setup& setup) {
  if (setup.numerics.is_double) return std::make_unique<Collocated<double>>(setup);
  return std::make_unique<Collocated<float>>(setup);
}

}  // namespace undula::shallow_water
