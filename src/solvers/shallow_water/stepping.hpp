#pragma once

#include <fmt/format.h>

#include "src/mesh/halo.hpp"
#include "src/solvers/shallow_water/earth/surroundings.hpp"
#include "src/solvers/shallow_water/ledger.hpp"
#include "src/solvers/shallow_water/rainfall.hpp"
#include "src/solvers/shallow_water/structures/plant.hpp"
#include "src/solvers/shallow_water/tiling.hpp"
#include "src/stencil/running_sums.hpp"

namespace undula::shallow_water {

/// As a share of the run.
inline constexpr double kShortestStep = 1e-12;

/// What both schemes do: the choice of steps, the forcing, the ledger and the checkpoint. `Store` is the scheme's
/// Storage.
template <class Real, class Store>
class Stepping : public Flow {
 public:
  explicit Stepping(const Setup& setup)
      : setup_(setup),
        domain_(setup.domain),
        stream_(domain_.stream),
        storage_(setup),
        fields_(storage_.fields),
        surroundings_(setup_, storage_),
        rainfall_(setup_, storage_, surroundings_.forces().rows),
        plant_(setup_),
        halo_(domain_, {kReach, kReach}, std::vector<FieldShape>(storage_.state().size(), {kCentres}),
              storage_.state()),
        inflows_(stream_, setup.outline.inflows),
        marks_(mark_edges(setup.outline.marks)),
        tiling_(setup_, fields_, marks_, halo_.core()),
        time_steps_(domain_.device(), 2),
        time_step_(domain_.device(), 1, Space::pinned),
        times_(domain_.device(), kLongestBatch, Space::pinned) {}

  void start(const std::vector<Tap>& taps) override {
    std::vector<Tap> folded = taps;
    for (Tap& tap : folded) {
      for (int a = 0; a < fields_.dimension; ++a) tap.at[a] = domain_.grid.axes[a].image(Place::half, tap.at[a]).index;
    }
    Halo<Real> bed_halo(domain_, {kReach, kReach}, {{kCentres}}, {storage_.view(fields_.bed)});
    bed_halo.begin({storage_.view(fields_.bed)});
    bed_halo.finish();
    exchange();

    const std::vector<OpenFace> open_faces = find_open_faces(setup_, take_soundings(), marks_);
    marks_ = mark_edges(marks_);
    drives_.emplace(setup_, marks_, open_faces, storage_.shores());
    surroundings_.find_seas(*drives_, setup_.timeline.start);
    edges_ = {stream_, drives_->edges()};
    sort_taps(folded);
    begin();
    const Timeline& timeline = setup_.timeline;
    const double steepest =
        domain_.communicator.merged(reduce(stream_, fields_.owned, Measure<Real>{fields_, nullptr})).peak;
    rules_ = {timeline.adaptive->courant, std::min(timeline.adaptive->longest, drives_->longest_step()),
              std::sqrt(timeline.adaptive->courant / (kGravity * steepest)),
              kShortestStep * (timeline.end - timeline.start)};
    const Census first = census();
    first_debts_ = storage_.debts();
    first_volume_ = first.stored.value();
    time_step() = {.time = timeline.start, .tally = drives_->tally()};
    time_step().tally.rate = Tally::bits_of(first.rate);
    share_tally();
    set_first_boundaries();
    operate_links();
    storage_.share_ground();
  }

  void set_landing(double time) override { landing_ = time; }
  std::span<const double> step_times() const override { return {times_.data(), times_.size()}; }

  int enqueue(int steps, const View<double>& samples) override {
    const std::int64_t first = time_step().step + 1;
    int taken = 0;
    while (taken < steps && time_step().time < landing_ && !time_step().is_stuck) {
      const double landing = drives_->next_jump(
          time_step().time,
          std::min({landing_, rainfall_.prepare(time_step().time), surroundings_.prepare(time_step().time)}));
      // A lone GPU is given about as many steps as reach the landing, without waiting for any.
      const bool runs_ahead = stream_.on_gpu() && domain_.communicator.size() == 1 && time_step().step > 0;
      const double ahead =
          runs_ahead ? std::min<double>(steps - taken, (landing - time_step().time) / time_step().length + 1) : 1;
      for (int n = 0; n < static_cast<int>(ahead); ++n) take_step(landing, first, samples);
      stream_.copy(&time_step(), present(), sizeof(TimeStep));
      stream_.synchronize();
      if (domain_.communicator.size() > 1) share_tally();
      taken = static_cast<int>(time_step().step + 1 - first);
    }
    exchange();
    if (taken > 0 && taps_[0].size() + taps_[1].size() > 0) record_taps(&samples(0, taken - 1));
    steps_taken_ += taken;
    return taken;
  }

  void checkpoint(Archive& archive) override {
    checkpoint_arrays(archive, {{"depth", fields_.now.depth},
                                {"discharge_x", fields_.now.x},
                                {"discharge_y", fields_.now.y},
                                {"carry", fields_.carry}});
    if (fields_.soaked != nullptr) archive.field("infiltrated", storage_.soaked(), fields_.owned);
    archive.value("first_volume", first_volume_);
    checkpoint_time_step(archive);
    checkpoint_edges(archive);
    drives_->checkpoint(archive);
    plant_.checkpoint(archive);
    if (!archive.restores()) return;
    stream_.copy(present(), &time_step(), sizeof(TimeStep));
    tiling_.wake_all(time_step().step);
    rainfall_.rewind();
    ledger_step_ = -1;
    exchange();
    if (time_step().step == 0) set_first_boundaries();
  }

  void checkpoint_envelope(int envelope, Archive& archive) override {
    const Envelope<Real>& own = fields_.envelopes[envelope];
    checkpoint_arrays(archive,
                      {{"depth", own.depth}, {"speed", own.speed}, {"hazard", own.hazard}, {"arrival", own.arrival}});
    if (const FloodTimes<Real>& times = flood_times_[envelope]; times.duration != nullptr) {
      checkpoint_arrays(archive, {{"peak", times.peak}, {"peak_time", times.peak_time}});
      archive.field("duration", View<double>::dense(times.duration, storage_.stored()), fields_.owned);
    }
  }

  std::string fault() override {
    if (!time_step().is_stuck) return {};
    const Census now = census();
    if (rules_.courant >= now.rate * rules_.shortest)
      return "the forcing is so strong, or the bed so steep, that the run would never end";
    return fmt::format("the time step has collapsed to {:.3g}, at {}", rules_.courant / now.rate,
                       domain_.grid.describe(now.fastest.at, kCentres));
  }

  AnyView view(int field) override {
    if (field == kDepth || field == kDischargeX || field == kDischargeY)
      return storage_.view(field == kDepth ? fields_.now.depth : field == kDischargeX ? fields_.now.x : fields_.now.y);
    if (derived_ == nullptr) derived_ = storage_.add_array();
    for_each(stream_, fields_.owned, Derive<Real>{fields_, field, derived_});
    return storage_.view(derived_);
  }

  void record_taps(double* row) override { read(taps_into({row}, nullptr, 0)); }

  std::vector<Diagnostic> diagnostics() override {
    std::vector<Diagnostic> all;
    for (const LedgerEntry& entry : kLedgerEntries) {
      if (entry.value != &Ledger::limiting_y || fields_.dimension == 2)
        all.push_back({entry.name, entry.meaning, [this, entry] { return ledger().*entry.value; }});
    }
    return all;
  }

  double waited_seconds() const override { return halo_.waited_seconds(); }

  void open_envelope(int number, double wet_depth, bool keeps_times) override {
    if (number == 0) maxima_.clear(), durations_.clear();
    const View<Real> maxima = maxima_.emplace_back(stream_, storage_.stored(), 4 + (keeps_times ? 2 : 0)).view();
    const auto array = [&](int n) { return maxima.data + n * maxima.component_stride; };
    fields_.envelopes.at(number) = {array(0), array(1), array(2), array(3), static_cast<Real>(wet_depth)};
    for_each(stream_, fields_.owned, OpenEnvelope<Real>{fields_, fields_.envelopes[number]});
    if (!setup_.input.faults.empty()) count_uplift(fields_.envelopes[number]);
    fields_.has_extras = true;
    fields_.envelope_count = number + 1;
    if (!keeps_times) return;
    flood_times_[number] = {durations_.emplace_back(domain_.device(), storage_.stored().size()).data(), array(4),
                            array(5)};
    note_flood_times(number, nullptr);
  }

  std::vector<double> read_envelope(int envelope, int field, const Box& cells) override {
    const Buffer<double> values(domain_.device(), cells.size());
    const auto out = View<double>::dense(values.data(), cells);
    if (field <= kArrivalTime) {
      for_each(stream_, cells, ReadEnvelope<Real>{fields_, fields_.envelopes[envelope], field, out});
    } else {
      for_each(stream_, cells, ReadFloodTimes<Real>{fields_, flood_times_[envelope], field, out});
    }
    return values.to_host(stream_);
  }

 protected:
  /// Water arrives by its rise above where it stood before the faults slipped.
  void count_uplift(const Envelope<Real>& envelope) const {
    const Box& cells = fields_.owned;
    std::vector<double> uplift(cells.size());
    uplift_of(setup_.input.faults, domain_.grid)
        .sample_on_host(domain_.grid, cells, View<double>::dense(uplift.data(), cells));
    const std::size_t count = envelope.speed - envelope.depth;
    std::vector<Real> depths(count);
    std::vector<Real> arrivals(count);
    stream_.copy(depths.data(), envelope.depth, count * sizeof(Real));
    stream_.copy(arrivals.data(), envelope.arrival, count * sizeof(Real));
    stream_.synchronize();
    for (std::int64_t n = 0; n < cells.size(); ++n) {
      const std::int64_t cell = fields_.cell(cells.index(n));
      if (depths[cell] >= 0) continue;
      arrivals[cell] -= static_cast<Real>(uplift[n]);
      if (arrivals[cell] < -depths[cell]) depths[cell] = -depths[cell], arrivals[cell] = 0;
    }
    stream_.copy(envelope.depth, depths.data(), count * sizeof(Real));
    stream_.copy(envelope.arrival, arrivals.data(), count * sizeof(Real));
    stream_.synchronize();
  }

  /// Once the Drives are there, and before the first census.
  virtual void begin() {}
  /// The rest of a step, once it has been chosen. It reads the `taps` of the step before.
  virtual void advance(const ReadTaps<Real>& taps) = 0;
  virtual void operate_links() = 0;
  virtual Census own_census() const = 0;
  /// For a tap of a face that ReadTaps cannot read, what the scheme's `flow` needs to. `edge` is −1 for an inner cell.
  virtual std::optional<int> own_face(const Tap& tap, int edge) const = 0;
  virtual void read_other(const ReadTaps<Real>& taps) const = 0;

  /// The host's copy, as of the last wait for the device; and the device's newest.
  TimeStep& time_step() const { return *time_step_.data(); }
  TimeStep* present() const { return time_steps_.data() + newest_; }
  TimeStep* previous() const { return time_steps_.data() + 1 - newest_; }

  template <bool kSecond>
  Stage<Real, kSecond> stage() const {
    return {fields_, tiling_.tiles(), present()};
  }
  Edges edges() const { return {edges_.data(), static_cast<int>(edges_.size()), drives_->data(), inflows_.data()}; }

  void checkpoint_arrays(Archive& archive, std::initializer_list<std::pair<const char*, Real*>> arrays) const {
    for (const auto& [name, array] : arrays) archive.field(name, storage_.view(array), fields_.owned);
  }

  void checkpoint_time_step(Archive& archive) const {
    if (archive.restores()) time_step() = {};
    archive.value("time", time_step().time);
    archive.value("length", time_step().length);
    archive.value("step", time_step().step);
    archive.value("rain_fallen", time_step().rain_fallen);
    archive.value("rain", time_step().rain_sum[0]);
    archive.value("rain_carry", time_step().rain_sum[1]);
    archive.value("rate", time_step().tally.rate);
    for (int n = 0; n < kMostSections; ++n) archive.value("area" + std::to_string(n), time_step().tally.areas[n]);
  }

  void checkpoint_edges(Archive& archive) {
    std::vector<EdgeCell> edges = edges_.to_host(stream_);
    std::vector<std::int64_t> keys;
    std::vector<double> passed;
    for (const EdgeCell& edge : edges) {
      keys.push_back(archive.key(edge.at));
      passed.insert(passed.end(), {edge.gained, edge.lost});
    }
    archive.records("passed", keys, passed, 2);
    for (std::size_t n = 0; n < edges.size(); ++n) {
      edges[n].gained = passed[2 * n];
      edges[n].lost = passed[2 * n + 1];
    }
    edges_.copy_from(stream_, edges.data(), edges.size());
    stream_.synchronize();
  }

  std::vector<EdgeMark> mark_edges(const std::vector<EdgeMark>& wanted) const {
    const Buffer<EdgeMark> marks(stream_, wanted);
    for_each(stream_, Box::line(static_cast<int>(marks.size())), MarkEdges<Real>{fields_, marks.data()});
    return marks.to_host(stream_);
  }

  std::vector<Sounding> take_soundings() const {
    const Buffer<Sounding> soundings(stream_, plan_soundings(setup_));
    for_each(stream_, Box::line(static_cast<int>(soundings.size())), TakeSoundings<Real>{fields_, soundings.data()});
    return soundings.to_host(stream_);
  }

  /// Taps at the start need the boundaries' values too.
  void set_first_boundaries() { tick(present(), previous(), setup_.timeline.end, 1); }

  void share_tally() {
    time_step().tally = domain_.communicator.merged(time_step().tally);
    stream_.copy(present(), &time_step(), sizeof(TimeStep));
  }

  void exchange() {
    halo_.begin(storage_.state());
    halo_.finish();
  }

  /// Into those that ReadTaps knows, and the others.
  void sort_taps(const std::vector<Tap>& taps) {
    std::map<Index, int> edge_numbers;
    if (std::ranges::any_of(taps, [](const Tap& tap) { return tap.field >= kFirstFlux; })) {
      for (int n = 0; const EdgeCell& edge : drives_->edges()) edge_numbers[edge.at] = n++;
    }
    std::array<std::vector<Tap>, 2> sorted;
    std::array<std::vector<int>, 2> sides;
    for (const Tap& tap : taps) {
      const bool is_flow = tap.field >= kFirstFlux && tap.field < kFirstLinkField;
      const int edge = edge_numbers.contains(tap.at) ? edge_numbers.at(tap.at) : -1;
      const std::optional<int> own = is_flow ? own_face(tap, edge) : std::nullopt;
      const int list = own || tap.field >= kFirstLinkField ? 1 : 0;
      sorted[list].push_back(tap);
      sides[list].push_back(
          own.value_or(is_flow && edge >= 0 ? drives_->edges()[edge].sides[tap.field - kFirstFlux] : 0));
    }
    for (int list = 0; list < 2; ++list) {
      taps_[list] = {stream_, sorted[list]};
      tapped_sides_[list] = {stream_, sides[list]};
    }
  }

  void tick(const TimeStep* before, TimeStep* after, double landing, std::int64_t first) {
    for_each_group(stream_, 1 + ceil_div(drives_->timed_count(), Tick<Real>::kDrivesInGroup),
                   Tick<Real>{before, after, rules_, landing, rainfall_.drives(), rainfall_.count(), drives_->data(),
                              drives_->timed_count(), times_.data(), first});
  }

  void take_step(double landing, std::int64_t first, const View<double>& samples) {
    const TimeStep* before = present();
    newest_ = 1 - newest_;
    tick(before, present(), landing, first);
    surroundings_.press_on_seas(drives_->data(), present());
    advance(taps_into(samples, present(), first));
    for (int n = 0; n < fields_.envelope_count; ++n) {
      if (flood_times_[n].duration != nullptr) note_flood_times(n, present());
    }
  }

  void note_flood_times(int envelope, const TimeStep* in_hand) const {
    for_each(stream_, fields_.owned,
             NoteFloodTimes<Real>{fields_, flood_times_[envelope], fields_.envelopes[envelope].wet_depth, in_hand});
  }

  ReadTaps<Real> taps_into(const View<double>& samples, const TimeStep* in_hand, std::int64_t first) const {
    const int stage = in_hand != nullptr || time_step().step > 0 ? 1 : 0;
    return {fields_,
            taps_[0].data(),
            static_cast<int>(taps_[0].size()),
            tapped_sides_[0].data(),
            drives_->data(),
            stage,
            samples,
            in_hand,
            first};
  }
  void read(const ReadTaps<Real>& taps) const {
    for_each(stream_, Box::line(taps.count), taps);
    read_other(taps);
  }
  /// Of the same row as `taps`.
  template <class Cells>
  void read_other_with(ReadTaps<Real> taps, const Cells& cells) const {
    taps.taps = taps_[1].data();
    taps.sides = tapped_sides_[1].data();
    for_each(stream_, Box::line(static_cast<int>(taps_[1].size())),
             ReadOtherTaps<Real, Cells>{taps, cells, plant_.states()});
  }

  Census census() const { return domain_.communicator.merged(own_census()); }

  const Ledger& ledger() {
    if (std::exchange(ledger_step_, time_step().step) == time_step().step) return ledger_;
    const Census now = census();
    std::array<FixedPointSum, 2> passed;
    for (const EdgeCell& edge : edges_.to_host(stream_)) {
      passed[0].add(area_share(domain_.grid, edge.at[1]) * edge.gained);
      passed[1].add(area_share(domain_.grid, edge.at[1]) * edge.lost);
    }
    const Grid& grid = domain_.grid;
    const double area = cell_area(grid);
    ledger_ = {area * now.stored.value(), area * domain_.communicator.merged(passed[0]).value(),
               area * domain_.communicator.merged(passed[1]).value() + plant_.sunk(), area * time_step().rain_sum[0],
               area * now.soaked.value()};
    ledger_.imbalance =
        (ledger_.stored - area * first_volume_) - (ledger_.in - ledger_.out + ledger_.rain - ledger_.infiltrated);
    const double debts = storage_.debts();
    ledger_.stored += area * debts;
    ledger_.infiltrated += area * (first_debts_ - debts);
    if (!now.fastest.found) return ledger_;
    ledger_.stable_step = rules_.courant / now.rate;
    ledger_.limiting_x = grid.axes[0].coordinate(Place::half, now.fastest.at[0]);
    ledger_.limiting_y = grid.axes.back().coordinate(Place::half, now.fastest.at[1]);
    return ledger_;
  }

  Setup setup_;
  const Domain& domain_;
  Stream& stream_;
  Store storage_;
  Fields<Real>& fields_;
  Surroundings<Real> surroundings_;
  Rainfall<Real> rainfall_;
  Plant plant_;
  Halo<Real> halo_;
  Buffer<EdgeCell> edges_;
  Buffer<Term<double>> inflows_;
  std::vector<EdgeMark> marks_;
  Tiling tiling_;
  std::optional<Drives> drives_;
  std::array<Buffer<Tap>, 2> taps_;
  std::array<Buffer<int>, 2> tapped_sides_;
  std::vector<RunningSums<Real>> maxima_;  ///< Of each envelope. The steps raise them.
  std::vector<Buffer<double>> durations_;
  std::array<FloodTimes<Real>, kMostEnvelopes> flood_times_{};
  Real* derived_ = nullptr;

  StepRules rules_;
  double landing_ = 0;
  std::int64_t steps_taken_ = 0;  ///< Since it was built.
  Buffer<TimeStep> time_steps_;
  int newest_ = 0;
  Buffer<TimeStep> time_step_;
  Buffer<double> times_;

  double first_volume_ = 0;  ///< As a sum of depths.
  double first_debts_ = 0;
  Ledger ledger_;
  std::int64_t ledger_step_ = -1;
};

}  // namespace undula::shallow_water
