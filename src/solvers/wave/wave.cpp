#include "src/solvers/wave/wave.hpp"

#include "src/device/launch.hpp"
#include "src/device/test_settings.hpp"
#include "src/mesh/axis_tables.hpp"
#include "src/mesh/boxes.hpp"
#include "src/mesh/halo.hpp"
#include "src/solvers/wave/due_sums.hpp"
#include "src/solvers/wave/front.hpp"
#include "src/solvers/wave/layers.hpp"
#include "src/solvers/wave/single_step.hpp"
#include "src/solvers/wave/sources.hpp"
#include "src/solvers/wave/tile_set.hpp"

namespace undula::wave {
namespace {

constexpr int kSides = 6;  ///< Numbered 2 * axis + end.
constexpr double kCellsWorthFullPasses = 3e6;

/// All that a step changes.
template <class Real>
struct State {
  Field<Real> now;
  Field<Real> previous;
  std::array<Field<Real>, kSides> memory;
  Field<Real> relaxed;  ///< The loss's memory.

  State() = default;
  State(const Domain& domain, const Box& stored, bool has_loss)
      : now(domain.device(), stored), previous(domain.device(), stored) {
    if (has_loss) relaxed = Field<Real>(domain.device(), stored, kMechanisms);
    for (int side = 0; side < kSides; ++side) {
      memory[side] = Field<Real>(domain.device(), stored & layer_box(domain.grid, side / 2, side % 2), kFilters);
    }
  }

  void clear(Stream& stream) const {
    now.clear(stream);
    previous.clear(stream);
    relaxed.clear(stream);
    for (const Field<Real>& layer : memory) layer.clear(stream);
  }

  std::vector<View<Real>> views() const {
    std::vector<View<Real>> all{now.view(), previous.view()};
    for (const Field<Real>& layer : memory) all.push_back(layer.view());
    if (relaxed.view().data != nullptr) all.push_back(relaxed.view());
    return all;
  }

  std::vector<FieldShape> shapes(const Grid& grid, const Parity& odd) const {
    std::vector<FieldShape> all(2, {.odd = odd});
    for (int side = 0; side < kSides; ++side) all.push_back({{}, odd, kFilters, layer_box(grid, side / 2, side % 2)});
    if (relaxed.view().data != nullptr) all.push_back({{}, odd, kMechanisms});
    return all;
  }
};

template <class Real, int R>
class Wave final : public WaveStepper {
 public:
  explicit Wave(const Setup& setup)
      : setup_(setup),
        domain_(setup.domain),
        stream_(setup.domain.stream),
        depth_(depth_for(setup)),
        stored_(domain_.grid.with_ghosts(domain_.owned(), R * depth_, R)),
        laid_out_(laid_out(stored_, domain_.owned(), domain_.grid.dimension(), stream_.on_gpu())),
        courant_(domain_.device(), laid_out_),
        state_(domain_, laid_out_, setup.input.medium.has_loss()),
        weights_(quadrature_weights(domain_, {}, domain_.grid.whole())),
        front_(domain_, R, dimension() == 3 ? 8 : kStepMultiple,
               !setup.numerics.is_textbook && test_setting("FRONT").value_or(1) != 0),
        step_halo_(domain_, {R, R}, {{.odd = setup.input.field().odd}}, {state_.now.view()}) {
    tune_layers();
    sample_input();
    if (depth_ == 1) return;
    next_ = State<Real>(domain_, laid_out_, setup.input.medium.has_loss());
    pass_halo_.emplace(domain_, HaloDepth{R * depth_, R}, state_.shapes(domain_.grid, setup.input.field().odd),
                       state_.views());
    if (!stream_.on_gpu())
      scratch_ = Buffer<Real>(domain_.device(), domain_.device().info().processors * CpuTile<Real, R>::kScratchSize);
  }

  void start(const std::vector<Tap>& taps) override {
    medium_halo_.emplace(domain_, HaloDepth{R * depth_, R}, std::vector<FieldShape>(1), std::vector{courant_.view()});
    tapped_ = taps;
    taps_ = Buffer<Tap>(stream_, taps);
    step_back();
    place_sources();
    for (Field<Real>* field : {&courant_, &density_, &loss_}) field->share(stream_);
    relaxation_.strength = loss_.view();
  }

  void take_input(const Input& input, double fastest_speed, double transformed_band) override {
    settle_sums();
    const bool is_retuned = fastest_speed != setup_->fastest_speed;
    const std::vector<DrivenCell> driven = sources_->cells();
    setup_.emplace(Setup{input, domain_, setup_->timeline, setup_->numerics, fastest_speed, transformed_band});
    if (is_retuned) tune_layers();
    state_.clear(stream_);
    next_.clear(stream_);
    step_ = 0;
    sample_input();
    step_back();
    if (domain_.communicator.max(driven == sources_->cells() ? 0 : 1) > 0) place_sources();
  }

  int enqueue(int steps, const View<double>& samples) override {
    steps = sources_->tabulate(step_, steps);
    for (int done = 0; done < steps;) {
      Pass<Real> update = arguments();
      const int wanted = std::min(depth_, steps - done);
      const bool in_one_pass = depth_ > 1 && (wanted == depth_ || !uses_strips_);
      update.steps = in_one_pass ? wanted : 1;
      update.reach = front_.reach(update, update.steps);
      update.signals = sources_->signals(done);
      update.samples = samples;
      update.samples.origin += done * samples.stride[1];
      in_one_pass ? pass(update) : step_once(update);
      done += update.steps;
    }
    step_ += steps;
    return steps;
  }

  void checkpoint(Archive& archive) override {
    settle_sums();
    archive.value("step", step_);
    // Sources and monitors must go on as they began.
    if (archive.restores() && !archive.has("transformed_band")) {
      setup_->transformed_band = 0;
    } else {
      archive.value("transformed_band", setup_->transformed_band);
    }
    if (archive.restores()) {
      sources_->rewind();
      next_.clear(stream_);
      front_.restart(sources_->cells());
    }
    archive.field("u", state_.now.view(), domain_.owned());
    archive.field("previous_u", state_.previous.view(), domain_.owned());
    for (int n = 0; n < kMechanisms && relaxation_.is_on(); ++n)
      archive.field("relaxation" + std::to_string(n), state_.relaxed.view().component(n), domain_.owned());
    for (int n = 0; n < 2 * dimension() * kFilters; ++n) {
      const int side = n / kFilters;
      archive.field("layer" + std::to_string(n), state_.memory[side].view().component(n % kFilters),
                    domain_.owned() & layer_box(domain_.grid, side / 2, side % 2));
    }
  }

  void add_to(const AnyVolumeSum& sum, std::shared_ptr<const void> owner) override {
    due_sums_.add(std::get<VolumeSum<Real>>(sum), std::move(owner), state_.now.view());
  }
  void settle_sums() override { due_sums_.settle(state_.now.view()); }

  std::variant<Pass<float>, Pass<double>> state() const override { return arguments(); }
  AnyView view(int /*field*/) override { return state_.now.view(); }

  std::vector<CellWeight> cells_at(const Grid& /*grid*/, const FieldInfo& /*field*/,
                                   const std::vector<double>& point) override {
    return points_->receiver(point);
  }

  double transformed_band() const override { return setup_->transformed_band; }

  void record_taps(double* row) override {
    for_each(stream_, Box::line(static_cast<int>(taps_.size())),
             RecordTaps<Real>{state_.now.view(), taps_.data(), row});
  }

  std::vector<Diagnostic> diagnostics() override {
    return {{"energy", "integral of (u_t^2 / c^2 + |grad u|^2) / (2 rho), absorbing layers included",
             [this] { return energy(); }}};
  }

  double waited_seconds() const override {
    return step_halo_.waited_seconds() + (pass_halo_ ? pass_halo_->waited_seconds() : 0);
  }

  KernelUpdates kernel_updates() const override { return updates_; }

 private:
  static constexpr double kUnit = Differences<Real, R>::weights().unit;

  static int depth_for(const Setup& setup) {
    const bool is_member =
        setup.domain.device().info().members > 1 && setup.domain.grid.cell_count() < kCellsWorthFullPasses;
    const bool is_rich = setup.input.medium.has_density() || setup.input.medium.has_loss();
    return is_member && !is_rich ? std::min(setup.numerics.pass_depth, short_depth<Real>(R))
                                 : setup.numerics.pass_depth;
  }

  void tune_layers() {
    for (int side = 0; side < 2 * dimension(); ++side) {
      if (domain_.grid.axes[side / 2].ends[side % 2].layer == 0) continue;
      filters_[side] = {stream_, layer_filters<Real, R>(domain_.grid, side / 2, side % 2, setup_->fastest_speed,
                                                        setup_->timeline.step)};
    }
  }

  void sample_input() {
    points_.emplace(domain_.grid, setup_->input.field(), setup_->input.medium);
    // Ghost cells advance through a pass too, so a source's images must drive them.
    sources_.emplace(*setup_, *points_, depth_ > 1 ? stored_ : domain_.owned(), spacing(0) * spacing(0) / kUnit);
    sample_medium();
    if (setup_->forcing == nullptr) sample_initial();
  }

  void step_back() {
    exchange(*medium_halo_, courant_);
    if (setup_->input.medium.has_density()) exchange(*medium_halo_, density_);
    if (relaxation_.is_on() && depth_ > 1) exchange(*medium_halo_, loss_);
    front_.restart(sources_->cells());
    exchange(step_halo_, state_.now);
    for_each(stream_, domain_.owned(), StepBack<Real, R>{arguments(), setup_->timeline.step});
  }

  void place_sources() {
    std::vector<DrivenCell> owned_cells = sources_->cells();
    std::erase_if(owned_cells, [&](const DrivenCell& cell) { return !domain_.owned().contains(cell.at); });
    driven_ = Buffer<DrivenCell>(stream_, owned_cells);
    if (pass_halo_) cut(pass_halo_->core(), tapped_);
  }

  void pass(const Pass<Real>& update) {
    settle_sums();
    pass_halo_->begin(state_.views());
    core_.advance(update, scratch_);  // Needs no other rank's cells, so it runs during the exchange.
    pass_halo_->finish();
    rim_.advance(update, scratch_);
    std::swap(state_, next_);
    const auto in_strips = static_cast<double>(core_.cells_in_strips() + rim_.cells_in_strips()) /
                           static_cast<double>(domain_.owned().size());
    count_updates(update, "strips", in_strips);
    count_updates(update, stream_.on_gpu() ? "tiles" : "cpu_tiles", 1 - in_strips);
  }

  void count_updates(const Pass<Real>& update, const std::string& kernel, double share) {
    const std::int64_t reached = (update.reach & domain_.owned()).size();
    updates_[kernel] += share * static_cast<double>(reached * update.steps);
    updates_["skipped"] += share * static_cast<double>((domain_.owned().size() - reached) * update.steps);
  }

  void step_once(Pass<Real> update) {
    const bool is_plain = setup_->numerics.is_textbook || !has_single_step<Real, R>(domain_.device().info(), update);
    if (is_plain) settle_sums();
    update.sums = due_sums_.take();
    const std::string kernel = is_plain ? "plain" : stream_.on_gpu() ? "columns" : "cpu_rows";
    count_updates(update, update.sums.count > 0 ? kernel + "_with_sums" : kernel, 1);
    const auto advance_box = [&](const Box& cells) {
      const Box box = cells & update.reach;
      is_plain ? textbook_step<Real, R>(stream_, update, box, clear_of_layers(0))
               : single_step<Real, R>(stream_, update, box);
    };
    step_halo_.begin({state_.now.view()});
    advance_box(step_halo_.core());
    step_halo_.finish();
    for (const Box& box : difference(domain_.owned(), step_halo_.core())) advance_box(box);
    for_each(stream_, Box::line(static_cast<int>(driven_.size())), PlainDrive<Real>{update, driven_.data()});
    std::swap(state_.now, state_.previous);
    if (taps_.size() > 0) record_taps(&update.samples(0, 0));
  }

  void cut(const Box& core, const std::vector<Tap>& taps) {
    const TilingRules rules = TileSet<Real, R>::rules(domain_.device(), depth_, arguments().is_rich());
    core_ = {stream_, cut_tiles({core}, clear_of_layers(rules.halo), sources_->cells(), taps, rules)};
    rim_ = {stream_, cut_tiles(difference(domain_.owned(), core), {}, sources_->cells(), taps, rules)};
    uses_strips_ = domain_.communicator.max(core_.has_strips() ? 1 : 0) > 0;  // All ranks must take the same passes.
  }

  /// The cells at least `margin` away from every layer.
  Box clear_of_layers(int margin) const {
    Box box = domain_.grid.whole();
    for (int a = 0; a < dimension(); ++a) {
      if (domain_.grid.axes[a].ends[0].layer > 0) box.lower[a] = layer_box(domain_.grid, a, 0).upper[a] + margin;
      if (domain_.grid.axes[a].ends[1].layer > 0) box.upper[a] = layer_box(domain_.grid, a, 1).lower[a] - margin;
    }
    return box;
  }

  Pass<Real> arguments() const {
    Pass<Real> update;
    update.stored = stored_;
    update.now = state_.now.view();
    update.previous = state_.previous.view();
    update.next_now = next_.now.view();
    update.next_previous = next_.previous.view();
    update.courant = courant_.view();
    const auto aspect = [&](int a) {
      return static_cast<Real>(a < dimension() ? spacing(0) * spacing(0) / (spacing(a) * spacing(a)) : 0);
    };
    update.aspect = aspect(1);
    update.aspect_z = aspect(2);
    update.dimension = dimension();
    update.density = density_.view();
    update.relaxation = relaxation_;
    update.relaxation.memory = state_.relaxed.view();
    update.next_relaxed = next_.relaxed.view();
    update.terms = sources_->terms();
    for (int side = 0; side < 2 * dimension() && (setup_->forcing == nullptr || setup_->forcing->has_layers); ++side) {
      const int a = side / 2;
      const Box box = layer_box(domain_.grid, a, side % 2);
      update.layers[a].sides[side % 2] = {box.lower[a], box.upper[a], filters_[side].data(), state_.memory[side].view(),
                                          next_.memory[side].view()};
    }
    return update;
  }

  void sample(const Quantity& quantity, const Box& box, const Field<Real>& field) {
    quantity.fill(domain_, box, setup_->timeline.start, field.view());
  }

  void sample_medium() {
    const Medium& medium = setup_->input.medium;
    const double factor = kUnit * std::pow(setup_->timeline.step / spacing(0), 2);
    if (medium.has_density()) {
      density_ = {};
      density_ = Field<Real>(domain_.device(), laid_out_);
      sample(medium.density, domain_.owned(), density_);
      // No exchange fills the ghost cells past an absorbing layer.
      for (const Box& ghosts : difference(stored_, domain_.grid.whole())) sample(medium.density, ghosts, density_);
    }
    if (medium.loss) {
      sample(medium.speed, domain_.owned(), courant_);
      loss_ = {};
      loss_ = Field<Real>(domain_.device(), laid_out_);
      relaxation_ = medium.mechanisms.discretised<Real>(setup_->timeline.step);
      relaxation_.strength = loss_.view();
    }
    (medium.loss ? *medium.loss : medium.speed)
        .sample(
            domain_, domain_.owned(), setup_->timeline.start, [&](const Box& block, const View<const double>& values) {
              medium.loss
                  ? for_each(stream_, block, SetLoss<Real>{values, medium.rule, relaxation_, courant_.view(), factor})
                  : for_each(stream_, block, SetCourant<Real>{values, courant_.view(), factor});
            });
  }

  /// Leaves u_t in `previous`, from which `start` steps back.
  void sample_initial() {
    const Box moving = free_cells(domain_.grid, setup_->input.field());
    if (setup_->input.u.constant() != 0) sample(setup_->input.u, domain_.owned() & moving, state_.now);
    if (setup_->input.u_t.constant() != 0) sample(setup_->input.u_t, domain_.owned() & moving, state_.previous);
  }

  double energy() {
    exchange(step_halo_, state_.now);
    const FixedPointSum mine = reduce(stream_, domain_.owned(), SumEnergy<Real, R>{arguments(), weights_.view()});
    return domain_.communicator.merged(mine).value() * kUnit /
           (2 * spacing(0) * spacing(0) * setup_->input.medium.density.constant().value_or(1));
  }

  static void exchange(Halo<Real>& halo, const Field<Real>& field) {
    halo.begin({field.view()});
    halo.finish();
  }

  int dimension() const { return domain_.grid.dimension(); }
  double spacing(int axis) const { return domain_.grid.axes[axis].spacing(); }

  std::optional<Setup> setup_;
  const Domain& domain_;
  Stream& stream_;
  int depth_;
  Box stored_;
  Box laid_out_;
  Field<Real> courant_;
  Field<Real> density_;
  Field<Real> loss_;
  Relaxation<Real> relaxation_;
  State<Real> state_;
  std::optional<PointWeights> points_;
  std::optional<Sources<Real>> sources_;
  std::optional<Halo<Real>> medium_halo_;
  std::vector<Tap> tapped_;
  AxisTableSet weights_;
  std::array<Buffer<Stretch<Real>>, kSides> filters_;
  std::int64_t step_ = 0;
  KernelUpdates updates_;
  Front front_;
  DueSums<Real> due_sums_{stream_, domain_.owned()};

  // For single steps.
  Halo<Real> step_halo_;
  Buffer<DrivenCell> driven_;
  Buffer<Tap> taps_;

  // For passes.
  State<Real> next_;
  std::optional<Halo<Real>> pass_halo_;
  TileSet<Real, R> core_;
  TileSet<Real, R> rim_;
  Buffer<Real> scratch_;
  bool uses_strips_ = false;
};

template <class Real, int R = kMaxRadius>
std::unique_ptr<Stepper> make_of_order(const Setup& setup) {
  if constexpr (R > 1) {
    if (setup.input.radius() < R) return make_of_order<Real, R - 1>(setup);
  }
  return std::make_unique<Wave<Real, R>>(setup);
}

}  // namespace

std::unique_ptr<Stepper> make_stepper(const Setup& setup) {
  return setup.numerics.is_double ? make_of_order<double>(setup) : make_of_order<float>(setup);
}

}  // namespace undula::wave
