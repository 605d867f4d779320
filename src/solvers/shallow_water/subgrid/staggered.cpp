// The staggered scheme, over sub-grid terrain.
#include "kernels/shallow_water/subgrid_tile.hpp"
#include "src/device/threads.hpp"
#include "src/solvers/shallow_water/stepping.hpp"
#include "src/solvers/shallow_water/subgrid/fine_depths.hpp"
#include "src/solvers/shallow_water/subgrid/storage.hpp"

namespace undula::shallow_water {
namespace {

template <class Real>
class Staggered final : public Stepping<Real, SubgridStorage<Real>> {
  using Base = Stepping<Real, SubgridStorage<Real>>;
  using Base::domain_, Base::fields_, Base::plant_, Base::setup_, Base::storage_, Base::stream_, Base::tiling_;

 public:
  explicit Staggered(const Setup& setup)
      : Base(setup),
        own_(storage_.own),
        next_halo_(domain_, {1, 0}, std::vector<FieldShape>(4, {kCentres}), storage_.views_of(own_.next)),
        land_(setup.input, domain_.grid) {
    std::vector<Shore<Real>> shores(storage_.shores().size());
    for (std::size_t n = 0; n < shores.size(); ++n) {
      for (int face = 0; face < 4; ++face)
        shores[n].profiles[face] = storage_.rounded(storage_.shores()[n].profiles[face]);
    }
    shores_ = {stream_, shores};
    std::vector<CrossedFace> crossed;
    for (const auto& [face, barrier] : setup.works.crossed) {
      if (fields_.owned.contains(face.first)) crossed.push_back({face.first, face.second, barrier});
    }
    crossed_ = {stream_, crossed};
  }

  void checkpoint(Archive& archive) override {
    this->checkpoint_arrays(archive, {{"stored", own_.stored},
                                      {"wet", own_.wet},
                                      {"velocity_x", own_.now[0].plane(0)},
                                      {"area_x", own_.now[0].plane(1)},
                                      {"velocity_y", own_.now[1].plane(0)},
                                      {"area_y", own_.now[1].plane(1)}});
    Base::checkpoint(archive);
  }

  void record_taps(double* row) override {
    if (this->time_step().step == 0) feed_shores(true);
    Base::record_taps(row);
  }

  double waited_seconds() const override { return Base::waited_seconds() + next_halo_.waited_seconds(); }

  KernelUpdates kernel_updates() const override {
    const double all = static_cast<double>(this->steps_taken_) * static_cast<double>(fields_.owned.size());
    if (setup_.numerics.is_textbook) return {{"subgrid_plain", all}};
    const double in_tiles = std::min(tiling_.cell_updates(fields_.owned), all);
    return {{"subgrid_tiles", in_tiles}, {"skipped", all - in_tiles}};
  }

  void open_envelope(int number, double wet_depth, bool keeps_times) override {
    Base::open_envelope(number, wet_depth, keeps_times);
    const View<Real> peaks = this->maxima_.emplace_back(stream_, storage_.stored(), 2).view();
    own_.peaks.at(number) = {peaks.data, peaks.data + peaks.component_stride};
  }

  void checkpoint_envelope(int envelope, Archive& archive) override {
    Base::checkpoint_envelope(envelope, archive);
    this->checkpoint_arrays(archive,
                            {{"discharge_x", own_.peaks[envelope][0]}, {"discharge_y", own_.peaks[envelope][1]}});
  }

  void close_envelope(int envelope) override {
    const Field<Real> scratch(domain_.device(), storage_.stored(), 2);
    const std::array<Real*, 2> heads{scratch.view().data, scratch.view().data + scratch.view().component_stride};
    const auto each_cell = [&](const auto& work) {
      for (std::int64_t n = 0; n < fields_.owned.size(); ++n)
        work(fields_.owned.index(n), fields_.cell(fields_.owned.index(n)));
    };
    each_cell([&](const Index& /*at*/, std::int64_t cell) {
      heads[0][cell] = std::fabs(fields_.envelopes[envelope].depth[cell]);
    });
    share({heads[0], own_.peaks[envelope][0], own_.peaks[envelope][1]});
    each_cell([&](const Index& at, std::int64_t cell) {
      heads[1][cell] = static_cast<Real>(std::fmax(high_water(envelope, heads[0], at).level - fields_.bed[cell], 0));
    });
    share({heads[1]});
    const auto high = [&](const Index& at) {
      const std::int64_t cell = fields_.cell(at);
      HighWater water = fields_.owned.contains(at) ? high_water(envelope, heads[0], at) : HighWater{};
      water.level = heads[1][cell] > 0 ? double{fields_.bed[cell]} + heads[1][cell] : NAN;
      return water;
    };
    const Box samples = land_.samples_of(fields_.owned);
    depths_.resize(samples.size());
    const std::vector<Box> blocks = survey_blocks(setup_.input, fields_.owned);
    const double rain = heaviest_rain(setup_);
    in_parallel(blocks.size(), [&](std::size_t n) {
      const Samples part = fine_depths(land_, domain_.grid, blocks[n], high, rain);
      for (std::int64_t m = 0; const double depth : part.values)
        View<float>::dense(depths_.data(), samples)[part.box.index(m++)] = static_cast<float>(depth);
    });
  }

  /// A sample has the speed and the times of its cell.
  std::vector<double> read_envelope(int envelope, int field, const Box& cells) override {
    if (cells.empty()) return {};
    Samples fine = field == kMaxLevel ? land_.bed(cells) : Samples{land_.samples_of(cells)};
    if (field == kMaxLevel) land_.lift(cells, fine);
    const Samples heads{cells, Base::read_envelope(envelope, kMaxDepth, cells)};
    const Samples coarse{cells, Base::read_envelope(envelope, field, cells)};
    const auto depths = View<const float>::dense(depths_.data(), land_.samples_of(fields_.owned));
    const int parts = setup_.input.subgrid;
#pragma omp parallel for schedule(static)
    for (int j = fine.box.lower[1]; j < fine.box.upper[1]; ++j) {
      for (int i = fine.box.lower[0]; i < fine.box.upper[0]; ++i) {
        const double depth = depths(i, j) >= fields_.envelopes[envelope].wet_depth ? depths(i, j) : NAN;
        const double own = coarse.view()(i / parts, j / parts);
        double& value = fine.view()(i, j);
        value = field <= kMaxLevel    ? value + depth
                : field == kMaxHazard ? own * depth / heads.view()(i / parts, j / parts)
                                      : own + 0 * depth;
      }
    }
    return std::move(fine.values);
  }

 private:
  SubgridCells<Real> cells() const {
    return {this->template stage<true>(), this->surroundings_.forces(), own_, shores_.data(), this->previous()};
  }

  void share(std::initializer_list<Real*> arrays) const {
    std::vector<View<Real>> views;
    for (Real* array : arrays) views.push_back(storage_.view(array));
    Halo<Real> halo(domain_, {1, 0}, std::vector<FieldShape>(views.size(), {kCentres}), views);
    halo.begin(views);
    halo.finish();
  }

  /// The pool of a cell on a slope stands higher than its running water did, as in `next_current`.
  HighWater high_water(int envelope, const Real* heads, const Index& at) const {
    const std::int64_t cell = fields_.cell(at);
    HighWater water;
    if (heads[cell] == 0) return water;
    water.level = double{fields_.bed[cell]} + heads[cell];
    for (int face = 0; face < 2 * fields_.dimension; ++face) {
      const Real* peaks = own_.peaks[envelope][face / 2];
      water.inward[face] = face % 2 == 0 ? peaks[cell - cells().stride(face / 2)] : -peaks[cell];
    }
    const auto outlet = static_cast<int>(std::ranges::min_element(water.inward) - water.inward.begin());
    water.running = heads[cell];
    water.ceiling = water.level;
    if (water.inward[outlet] >= 0) return water;
    const auto beyond = [&](int face) { return cell + (face % 2 == 0 ? -1 : 1) * cells().stride(face / 2); };
    const std::int64_t other = beyond(outlet);
    const double drop = std::max(water.level - fields_.bed[other] - heads[other], 0.0);
    const Profile<Real> profile = own_.profiles[outlet / 2][outlet % 2 == 0 ? other : cell];
    const double datum = fields_.bed[outlet % 2 == 0 ? other : cell];
    const double pooled = profile.area(static_cast<Real>(water.level - datum));
    if (pooled <= 0) return water;
    const double sill = datum + profile.height[0];
    const double thinning = std::min(own_.hypsometry[cell].depth(heads[cell]) / pooled, 1.0);
    for (int face = 0; face < 4; ++face) {
      const double upstream = double{fields_.bed[beyond(face)]} + heads[beyond(face)];
      if (water.inward[face] > 0)
        water.ceiling = std::max(water.ceiling, std::lerp(upstream, water.level, thinning / 2));
    }
    water.level = std::max(water.level - drop / 2, sill + thinning * (water.level - sill));
    water.running = water.level - sill;
    water.fall = drop / domain_.grid.cell_length(outlet / 2, at[1]);
    return water;
  }

  void begin() override {
    for (int axis = 0; axis < fields_.dimension; ++axis) {
      for (std::size_t m = 0; m < own_.profiles[axis].kMembers; ++m) share({own_.profiles[axis].plane(m)});
    }
    for_each(stream_, fields_.owned, StartCurrents<Real>{cells()});
    this->exchange();
  }

  void feed_shores(bool only_looks) const {
    for_each(stream_, Box::line(this->edges().count),
             FeedShores<Real>{cells(), this->edges(), shores_.data(), only_looks});
  }

  void advance(const ReadTaps<Real>& taps) override {
    this->exchange();
    this->read(taps);
    feed_shores(false);
    const SubgridCells<Real> all = cells();
    all.forces.air.exists()     ? move_faces<Pushes::turning_and_air>(all)
    : setup_.input.has_forces() ? move_faces<Pushes::turning>(all)
                                : move_faces<Pushes::none>(all);
    for_each(stream_, Box::line(static_cast<int>(crossed_.size())),
             ThrottleFaces<Real>{all, plant_.barriers(), crossed_.data()});
    share_next();
    if (setup_.numerics.is_textbook) {
      for_each(stream_, fields_.owned, AdvanceVolumes<Real>{all});
    } else {
      const bool has_extras = fields_.soaked != nullptr || fields_.rain_map_count > 0;
      each_active_tile([&](int tile, const Box& box) {
        all.stage.report(tile,
                         has_extras ? advance_volumes<Real, true>(all, box) : advance_volumes<Real, false>(all, box));
        ++all.stage.tiles.steps_taken[tile];
      });
    }
    operate_links();
  }

  void share_next() {
    next_halo_.begin(storage_.views_of(own_.next));
    next_halo_.finish();
  }

  template <Pushes kPushes>
  void move_faces(const SubgridCells<Real>& all) {
    move_faces<0, kPushes>(all);
    if (fields_.dimension == 1) return;
    if (kPushes != Pushes::none) share_next();
    move_faces<1, kPushes>(all);
  }

  template <int kAxis, Pushes kPushes>
  void move_faces(const SubgridCells<Real>& all) const {
    if (setup_.numerics.is_textbook) return for_each(stream_, fields_.owned, AdvanceFaces<Real, kAxis, kPushes>{all});
    each_active_tile([&](int /*tile*/, const Box& box) { advance_faces<Real, kAxis, kPushes>(all, box); });
  }

  template <class Work>
  void each_active_tile(const Work& work) const {
    const TimeStep& time_step = *this->present();
#pragma omp parallel if (fields_.owned.size() > 2048)
    {
      const FlushDenormals flush;
      tiling_.share_out(fields_.owned, [&](int tile, const Box& box) {
        if (time_step.is_running && tiling_.tiles().is_active(tile, time_step)) work(tile, box);
      });
    }
  }

  void operate_links() override { plant_.operate(cells()); }
  Census own_census() const override {
    return reduce(stream_, fields_.owned, TakeWeightedCensus<SubgridCells<Real>>{cells()});
  }
  std::optional<int> own_face(const Tap& /*tap*/, int edge) const override { return edge; }
  void read_other(const ReadTaps<Real>& taps) const override { this->read_other_with(taps, cells()); }

  SubgridFields<Real>& own_;
  Halo<Real> next_halo_;
  Land land_;
  Buffer<Shore<Real>> shores_;
  Buffer<CrossedFace> crossed_;
  std::vector<float> depths_;  ///< On this rank's samples, of the envelope that was closed last.
};

}  // namespace

std::unique_ptr<Flow> make_subgrid_stepper(const Setup& setup) {
  if (setup.numerics.is_double) return std::make_unique<Staggered<double>>(setup);
  return std::make_unique<Staggered<float>>(setup);
}

}  // namespace undula::shallow_water
