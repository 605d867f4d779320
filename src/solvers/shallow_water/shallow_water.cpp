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
    std::vector<EdgeCell> edges = this->edges_.to_host(stream_);
    std::vector<ForcedEdge> forced;
    for (int n = 0; n < std::ssize(edges); ++n) {
      ForcedEdge own{n, {}};
      for (int face = 0; face < 4; ++face)
        own.crossed[face] = setup_.works.barrier_at(setup_.domain.grid, edges[n].at, face);
      edges[n].is_forced = forces().rows != nullptr || std::ranges::max(own.crossed) >= 0;
      if (edges[n].is_forced) forced.push_back(own);
    }
    // Neighbours along a row share their reads.
    std::ranges::sort(forced, {}, [&](const ForcedEdge& each) { return fields_.cell(edges[each.number].at); });
    this->edges_ = {stream_, edges};
    forced_ = {stream_, forced};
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
      return AdvanceForcedEdges<Real, kSecond>{stage,          some,
                                               forces(),       plant_.barriers(),
                                               forced_.data(), some.count > 0 ? static_cast<int>(forced_.size()) : 0};
    };
    halo_.begin(this->storage_.views(stage.from()));
    if (halo_.has_messages() && !is_plain()) tiling_.advance(forced({}), 0);
    halo_.finish();
    if (!is_plain()) {
      tiling_.advance(forced(edges), halo_.has_messages() ? Tiles::kRim : 0,
                      taps != nullptr ? *taps : ReadTaps<Real>{});
      return taps != nullptr ? read_other(*taps) : void();
    }
    if (taps != nullptr) this->read(*taps);
    forces().rows != nullptr ? for_each(stream_, fields_.owned, AdvanceForcedInner<Real, kSecond>{stage, forces()})
                             : for_each(stream_, fields_.owned, AdvanceInner<Real, kSecond>{stage, edges});
    for_each(stream_, Box::line(edges.count), AdvanceEdges<Real, kSecond>{stage, edges});
    for_each(stream_, Box::line(forced(edges).count), forced(edges));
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

  Buffer<ForcedEdge> forced_;
};

}  // namespace

std::unique_ptr<Flow> make_collocated_stepper(const Setup& setup) {
  if (setup.numerics.is_double) return std::make_unique<Collocated<double>>(setup);
  return std::make_unique<Collocated<float>>(setup);
}

}  // namespace undula::shallow_water
