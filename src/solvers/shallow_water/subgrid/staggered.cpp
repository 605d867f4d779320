// The staggered scheme, over sub-grid terrain.
#include "kernels/shallow_water/subgrid_columns.hpp"
#include "kernels/shallow_water/subgrid_shores.hpp"
#include "kernels/shallow_water/subgrid_tile.hpp"
#include "src/device/threads.hpp"
#include "src/solvers/shallow_water/stepping.hpp"
#include "src/solvers/shallow_water/subgrid/fine_depths.hpp"
#include "src/solvers/shallow_water/subgrid/storage.hpp"

namespace undula::shallow_water {
namespace {

template <class T>
void copy_samples(const Samples& part, const View<T>& whole) {
  for (int j = part.box.lower[1]; j < part.box.upper[1]; ++j)
    std::copy_n(&part.view()(part.box.lower[0], j), part.box.extent(0), &whole(part.box.lower[0], j));
}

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
    return {{stream_.on_gpu() ? "subgrid_columns" : "subgrid_tiles", in_tiles}, {"skipped", all - in_tiles}};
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
    using Pass = typename FindHighWater<Real>::Pass;
    const Field<Real> scratch(domain_.device(), storage_.stored(), 2);
    FindHighWater<Real> find{cells(), envelope, scratch.view().data,
                             scratch.view().data + scratch.view().component_stride, Pass::pooled};
    for_each(stream_, fields_.owned, find);
    share({find.pooled, own_.peaks[envelope][0], own_.peaks[envelope][1]});
    find.pass = Pass::standing;
    for_each(stream_, fields_.owned, find);
    share({find.standing});
    find.pass = Pass::all;
    const Box samples = land_.samples_of(fields_.owned);
    depths_.resize(samples.size());
    const double rain = heaviest_rain(setup_);
    for (const Box& batch : survey_batches(setup_.input, fields_.owned)) {
      const Box near = batch.grown(1, fields_.dimension) & domain_.grid.interior(kCentres);
      const Buffer<HighWater> found(domain_.device(), near.size());
      find.out = View<HighWater>::dense(found.data(), near);
      for_each(stream_, near, find);
      const std::vector<HighWater> waters = found.to_host(stream_);
      const std::vector<Box> blocks = survey_blocks(setup_.input, batch);
      in_parallel(blocks.size(), [&](std::size_t n) {
        copy_samples(
            fine_depths(land_, domain_.grid, blocks[n], View<const HighWater>::dense(waters.data(), near), rain),
            View<float>::dense(depths_.data(), samples));
      });
    }
  }

  /// A sample has the speed and the times of its cell.
  std::vector<double> read_envelope(int envelope, int field, const Box& cells) override {
    if (cells.empty()) return {};
    Samples fine{land_.samples_of(cells)};
    const std::vector<Box> blocks = field == kMaxLevel ? survey_blocks(setup_.input, cells) : std::vector<Box>();
    in_parallel(blocks.size(), [&](std::size_t n) {
      Samples bed = land_.bed(blocks[n]);
      land_.lift(blocks[n], bed);
      copy_samples(bed, fine.view());
    });
    const Samples coarse{cells, Base::read_envelope(envelope, field, cells)};
    const Samples heads{cells,
                        field == kMaxHazard ? Base::read_envelope(envelope, kMaxDepth, cells) : std::vector<double>()};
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
    } else if (!advance_columns(VolumeColumns<Real>{all})) {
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
    if (kPushes == Pushes::none && fields_.dimension == 2 && advance_columns(AllFaceColumns<Real>{all})) return;
    move_faces<0, kPushes>(all);
    if (fields_.dimension == 1) return;
    if (kPushes != Pushes::none) share_next();
    move_faces<1, kPushes>(all);
  }

  template <int kAxis, Pushes kPushes>
  void move_faces(const SubgridCells<Real>& all) const {
    if (setup_.numerics.is_textbook) return for_each(stream_, fields_.owned, AdvanceFaces<Real, kAxis, kPushes>{all});
    if (advance_columns(FaceColumns<Real, kAxis, kPushes>{all})) return;
    each_active_tile([&](int /*tile*/, const Box& box) { advance_faces<Real, kAxis, kPushes>(all, box); });
  }

  /// Does nothing, and says so, unless the fast GPU kernels are in use.
  template <class Work>
  bool advance_columns(const Work& work) const {
    if (!stream_.on_gpu() || setup_.numerics.is_textbook) return false;
    if constexpr (kHasCuda) advance_columns_on_gpu(stream_, work);
    return true;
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
