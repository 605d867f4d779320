#include "src/solvers/maxwell/maxwell.hpp"

#include "src/mesh/axis_tables.hpp"
#include "src/mesh/folding.hpp"
#include "src/mesh/halo.hpp"
#include "src/solvers/maxwell/busy_cells.hpp"
#include "src/solvers/maxwell/cpu_sweep.hpp"
#include "src/solvers/maxwell/device_medium.hpp"
#include "src/solvers/maxwell/drives.hpp"

namespace undula::maxwell {
namespace {

/// Past this share of cells for the plain kernels, a pass is no faster than two plain steps.
constexpr double kMostBusyShare = 0.5;

template <class Real>
class Maxwell final : public Fields {
 public:
  explicit Maxwell(const Setup& setup)
      : setup_(setup),
        structure_(setup.input.structure),
        domain_(setup.domain),
        stream_(setup.domain.stream),
        parts_(structure_.parts()),
        layout_(domain_.owned(), domain_.grid.dimension(), stream_.on_gpu() ? kLanes : kCpuLanes<Real>),
        medium_(structure_, domain_, layout_, setup.tuning, setup.timeline.step * structure_.units().light_speed),
        now_(medium_.make_state(layout_)),
        drives_(setup.input, domain_, setup.timeline, medium_.view().material) {
    if (setup.numerics.pass_depth > 1) next_ = medium_.make_state(layout_);
    for (int c = 0; c < kComponents; ++c) {
      if (setup.input.initial[c]) sample_initial(c);
    }
  }

  void start(const std::vector<Tap>& taps) override {
    has_whole_halo_ = domain_.communicator.max(medium_.couples_at_faces() ? 1 : 0) > 0;
    halos_.push_back(make_halo(kE, false));
    halos_.push_back(make_halo(kH, has_whole_halo_));
    for (const int kind : {kE, kH}) {
      for (int c = 3 * kind; c < 3 * kind + 3 && setup_.input.has_initial_fields(); ++c) {
        for (int part = 0; part < parts_; ++part) {
          for_each(stream_, owned(c),
                   Stagger<Real>{medium_.view(), now_.fields.view().component(part * kComponents), c});
        }
      }
      exchange(kind, now_.fields.view());
    }
    medium_.polarise(now_.fields.view(), true);

    std::vector<PhasedTap<Real>> phased;
    for (Tap tap : taps) {
      const Phasor factor = tap.field == kPermittivity ? std::abs(structure_.fold(tap.at)) : structure_.fold(tap.at);
      phased.push_back(
          {tap.at, tap.field, tap.slot, static_cast<Real>(factor.real()), static_cast<Real>(factor.imag())});
    }
    taps_ = {stream_, phased};
    std::vector<Box> features = medium_.take_features();
    for (const Index& at : drives_.take_cells()) features.push_back(Box::cell(at));
    for (const PhasedTap<Real>& tap : phased) features.push_back(Box::cell(tap.at));
    if (setup_.numerics.pass_depth > 1) sort_cells(features);
    stream_.synchronize();
  }

  void record_taps(double* row) override { record_taps(now_.fields.view(), row); }

  int advance(int steps, const View<double>& samples) override {
    steps = drives_.tabulate(step_, steps);
    int done = 0;
    for (; !quiet_.empty() && done + kPassDepth <= steps; done += kPassDepth) pass(done, samples);
    for (; done < steps; ++done) step(now_, now_, nullptr, done, samples);
    step_ += steps;
    return steps;
  }

  void keep(Archive& archive) override {
    archive.value("step", step_);
    for (int n = 0; n < kComponents * parts_; ++n)
      archive.field("field" + std::to_string(n), now_.fields.view().component(n), owned(n % kComponents));
    medium_.keep_layers(archive, structure_, domain_.owned(), now_);
    medium_.keep_sites(archive, Field<Real>::padded(layout_.stored));
    drives_.keep(archive);
    for (const int kind : {kE, kH}) exchange(kind, now_.fields.view());
  }

  AnyView view(int field) override {
    if (field < 3) return raw(field);
    if (next_.fields.view().data == nullptr && derived_.view().data == nullptr)
      derived_ = Field<Real>(domain_.device(), layout_.stored);
    const View<Real> out = next_.fields.view().data != nullptr
                               ? next_.fields.view().component(field == kPermittivity ? 2 : field)
                               : derived_.view();
    for_each(stream_, owned(field == kPermittivity ? 2 : field),
             Synchronise<Real>{medium_.view(), now_.fields.view(), field, out});
    return out;
  }

  AnyView raw(int component) const override { return now_.fields.view().component(component); }
  const Emitter* reference() const override { return drives_.reference(); }

  double energy(const Vector& lower, const Vector& upper) override {
    const auto lengths = [&](Place place) {
      return AxisTableSet(stream_, domain_.owned(), [&](int a, int index) {
        if (a >= domain_.grid.dimension()) return 1.0;
        const Axis& axis = structure_.grid().axes[a];
        const auto within = [&](int cell) {
          return overlap(axis, place, cell, std::max(lower[a], axis.lower()), std::min(upper[a], axis.upper()));
        };
        if (!structure_.is_mirrored(a)) return within(index);
        // A cell stands for its image too, unless it is its own.
        const int image = axis.image(place, index_sum(axis, place) - index).index;
        return image < index ? 0 : within(index) + (image > index ? within(image) : 0);
      });
    };
    const AxisTableSet node = lengths(Place::node);
    const AxisTableSet half = lengths(Place::half);
    const FixedPointSum mine =
        medium_.energy(now_.fields.view(), domain_.owned() & domain_.grid.interior(), {node.view(), half.view()});
    return domain_.communicator.merged(mine).value() / 2;
  }

  std::vector<Diagnostic> diagnostics() override {
    return {{"energy", "integral of (E.D + H.B) / 2 over the mesh", [this] { return total_energy(); }}};
  }

  double waited_seconds() const override { return halos_[kE].waited_seconds() + halos_[kH].waited_seconds(); }

 private:
  /// The plain steps leave rubbish in the cells around the busy ones, so the tiles that hold those come last. The
  /// others are shared out among the exchanges, to hide them.
  void pass(int first_step, const View<double>& samples) {
    for (int n = 0; n < kPassDepth; ++n) step(n == 0 ? now_ : next_, next_, &busy_[2 * n], first_step + n, samples);
    stream_tiles(quiet_tiles_.size());
    streamed_ = 0;
    std::swap(now_, next_);
  }

  /// Up to `count` more of this pass's.
  void stream_tiles(std::size_t count) {
    const std::span<const Group> tiles(quiet_tiles_.data() + streamed_,
                                       std::min(count, quiet_tiles_.size() - streamed_));
    streamed_ += tiles.size();
    if constexpr (kHasCuda) {
      for (int part = 0; part < parts_; ++part)
        QuietKernel<Real>::launch(stream_, medium_.quiet_pass(now_, next_, part, quiet_), tiles, streams_layers_);
    }
  }

  /// `lists`, unless null, are the only cells whose H and whose E are to be advanced.
  void step(const State<Real>& from, const State<Real>& to, const Buffer<Group>* lists, int in_batch,
            const View<double>& samples) {
    const View<Real>& fields = to.fields.view();
    const std::size_t tiles = lists != nullptr ? tiles_per_exchange_ : 0;
    drives_.apply(kH, in_batch, medium_.view(), from.fields.view());
    if (stream_.on_gpu()) {
      half_step_on_gpu<kH>(from, to, lists);
      exchange(kH, fields, tiles);
      half_step_on_gpu<kE>(from, to, lists != nullptr ? lists + 1 : nullptr);
    } else {
      both_halves_on_cpu();
    }
    medium_.couple(fields);
    drives_.apply(kE, in_batch, medium_.view(), fields);
    medium_.polarise(fields);
    exchange(kE, fields, tiles);
    if ((step_ + in_batch) % 4 == 0) clear_ghosts_in_groups(fields);
    if (taps_.size() > 0) record_taps(fields, &samples(0, in_batch));
  }

  template <int kKind>
  void half_step_on_gpu(const State<Real>& from, const State<Real>& to, const Buffer<Group>* list) {
    const Box& box = layout_.updated;
    for (int part = 0; part < parts_; ++part) {
      const auto update = medium_.template half_step<kLanes, kKind>(from, to, part);
      if constexpr (kHasCuda) {
        if (list != nullptr) {
          cuda::for_each(stream_, Box::line(static_cast<int>(list->size())),
                         HalfStepOnList<Real, kKind>{update, list->data(), box.lower});
        } else {
          cuda::for_each(stream_, box.with(0, box.lower[0] / kLanes, box.upper[0] / kLanes),
                         HalfStepOnBox<Real, kKind>{update});
        }
      }
    }
  }

  template <int kKind>
  CpuHalfStep<Real, kKind> half_step_on_cpu(int part) const {
    auto update = medium_.template half_step<kCpuLanes<Real>, kKind>(now_, now_, part);
    update.is_textbook = setup_.numerics.is_textbook;
    return update;
  }

  void both_halves_on_cpu() {
    const auto electric = [&](int part) { return half_step_on_cpu<kE>(part); };
    const Box inner = needing_no_ghosts();
    for (int part = 0; part < parts_; ++part)
      sweep<Real>(half_step_on_cpu<kH>(part), electric(part), layout_.updated, inner);
    exchange(kH, now_.fields.view());
    for (int part = 0; part < parts_; ++part) {
      for (const Box& rim : difference(layout_.updated, inner)) advance_box<Real, kE>(electric(part), rim);
    }
  }

  /// The groups whose E reads no ghost cell of H, but for those that are always zero.
  Box needing_no_ghosts() const {
    Box box = layout_.updated;
    for (int a = 0; a < domain_.grid.dimension(); ++a) {
      const Axis& axis = domain_.grid.axes[a];
      const int width = a == 0 ? layout_.lanes : 1;
      if (domain_.owned().lower[a] > axis.begin() || axis.ends[0].edge != Edge::closed) box.lower[a] += width;
      if (domain_.owned().upper[a] == axis.end(Place::node) && axis.ends[1].edge == Edge::mirror) box.upper[a] -= width;
    }
    return box.empty() ? Box{} : box;
  }

  /// Ghost cells along x are advanced with their groups. Those that no exchange refreshes could grow until they
  /// overflow, and NaN would spread from them even through a factor of zero.
  void clear_ghosts_in_groups(const View<Real>& fields) const {
    const Axis& axis = domain_.grid.axes[0];
    const Box owned = domain_.owned();
    for (const int x : {owned.lower[0] - 1, owned.upper[0]}) {
      if (!axis.is_periodic() && (x < axis.begin() || x >= axis.end(Place::node))) continue;
      const Box face = layout_.updated & layout_.updated.with(0, x, x + 1);
      for (int n = 0; n < kComponents * parts_; ++n) {
        if (is_unread(n % kComponents, 0)[x < owned.lower[0] ? 0 : 1] && !(n % kComponents >= 3 && has_whole_halo_))
          for_each(stream_, face, Convert<Real>{{zero_.data(), -x}, fields.component(n)});
      }
    }
  }

  /// Whether the curls have no use for a component's ghost cells at each end of an axis.
  static std::array<bool, 2> is_unread(int component, int axis) {
    return {axis == component % 3 || component < 3, axis == component % 3 || component >= 3};
  }

  void exchange(int kind, const View<Real>& fields, std::size_t tiles_meanwhile = 0) {
    halos_[kind].begin(views_of(kind, fields));
    if (tiles_meanwhile > 0) stream_tiles(tiles_meanwhile);
    halos_[kind].finish();
    const Box held = domain_.owned().grown(1, domain_.grid.dimension());
    for (int a = 0; a < domain_.grid.dimension(); ++a) {
      const Axis& axis = domain_.grid.axes[a];
      const double phase = structure_.bloch_vector()[a] * (axis.upper() - axis.lower());
      for (int end = 0; end < 2 && phase != 0; ++end) {
        const int ghost = end == 0 ? -1 : axis.cells();
        for_each(stream_, held & held.with(a, ghost, ghost + 1),
                 TurnPhase<Real>{fields.component(3 * kind), static_cast<Real>(std::cos(phase)),
                                 static_cast<Real>((2 * end - 1) * std::sin(phase))});
      }
    }
  }

  void record_taps(const View<Real>& fields, double* row) {
    for_each(stream_, Box::line(static_cast<int>(taps_.size())),
             RecordPhasedTaps<Real>{medium_.view(), fields, taps_.data(), row});
  }

  /// Ghost cells are filled after every half step, so the rank's faces are features like any other.
  void sort_cells(const std::vector<Box>& features) {
    const Box cells = layout_.updated;
    const Axis& x = domain_.grid.axes[0];
    Box plain = domain_.owned().grown(-1, 3) & domain_.grid.interior({Place::half, Place::half, Place::half});
    if constexpr (kHasCuda) {
      if (!QuietKernel<Real>::can_run(0)) return;
      // The ends of rows are slow to reach on their own, so the streaming kernel takes their layers if it can.
      streams_layers_ = medium_.layer_slots_x() > 0 && QuietKernel<Real>::can_run(medium_.layer_slots_x());
    }
    if (streams_layers_ && structure_.side(0, 0).kind == "pml")
      plain.lower[0] = domain_.owned().lower[0] == x.begin() ? cells.lower[0] : domain_.owned().lower[0] + 1;
    if (streams_layers_ && structure_.side(0, 1).kind == "pml")
      plain.upper[0] = domain_.owned().upper[0] == x.end(Place::node) ? cells.upper[0] : domain_.owned().upper[0] - 1;
    CellSet set(cells);
    for (const Box& box : difference(cells, plain)) set.insert(box);
    for (const Box& box : features) set.insert(box);
    widen_to_busy(set);
    const Buffer<std::uint64_t> words(stream_, set.words());
    for_each(stream_, cells,
             MarkBusy{View<const std::uint64_t>::dense(words.data(), set.word_box()), cells.lower[0],
                      medium_.view().material});
    const Box quiet = set.around_the_rest();
    const auto groups = needed_groups(set);
    const bool fits_groups = std::max({cells.extent(0) / kLanes, cells.extent(1), cells.extent(2)}) <= 0xffff;
    stream_.synchronize();
    if (!fits_groups ||
        static_cast<double>(groups[0].size() * kLanes) > kMostBusyShare * static_cast<double>(cells.size()))
      return;
    for (std::size_t half = 0; half < busy_.size(); ++half) busy_[half] = {stream_, groups[half]};
    quiet_ = quiet;
    if constexpr (kHasCuda) {
      if (quiet.empty()) return;
      const bool hides = halos_[kE].has_messages() || halos_[kH].has_messages();
      auto [tiles, last] =
          sort_tiles(quiet, QuietKernel<Real>::tile(quiet), hides ? groups[0] : std::vector<Group>(), cells.lower);
      tiles_per_exchange_ = hides ? tiles.size() / busy_.size() : 0;
      tiles.insert(tiles.end(), last.begin(), last.end());
      quiet_tiles_ = {stream_, tiles};
    }
  }

  void sample_initial(int c) {
    Box box = domain_.grid.interior(location_of(c, domain_.grid)) & domain_.grid.whole(location_of(c, domain_.grid));
    const FieldInfo info = structure_.field(c);
    for (int a = 0; a < domain_.grid.dimension(); ++a) {
      if (info.location[a] == Place::node)
        box = box.with(a, info.odd[a][0] ? 1 : 0, box.upper[a] - (info.odd[a][1] ? 1 : 0));
    }
    setup_.input.initial[c]->sample(domain_, box & domain_.owned(), setup_.timeline.start,
                                    [&](const Box& block, const View<const double>& values) {
                                      for_each(stream_, block, Convert<Real>{values, now_.fields.view().component(c)});
                                    });
  }

  std::vector<View<Real>> views_of(int kind, const View<Real>& fields) const {
    std::vector<View<Real>> views(3 * parts_);
    for (int n = 0; n < 3 * parts_; ++n) views[n] = fields.component(n / 3 * kComponents + 3 * kind + n % 3);
    return views;
  }

  Halo<Real> make_halo(int kind, bool is_whole) const {
    std::vector<FieldShape> shapes;
    for (int n = 0; n < 3 * parts_; ++n) {
      const FieldInfo info = structure_.field(3 * kind + n % 3);
      FieldShape& shape = shapes.emplace_back(FieldShape{info.location, info.odd});
      for (int a = 0; a < 3 && !is_whole; ++a) shape.is_unread[a] = is_unread(3 * kind + n % 3, a);
    }
    return {domain_, {1, 1}, shapes, views_of(kind, now_.fields.view())};
  }

  Box owned(int component) const { return domain_.owned(location_of(component, domain_.grid)); }

  Setup setup_;
  const Structure& structure_;
  const Domain& domain_;
  Stream& stream_;
  int parts_;
  Layout layout_;
  DeviceMedium<Real> medium_;
  State<Real> now_;
  Drives<Real> drives_;
  std::vector<Halo<Real>> halos_;
  bool has_whole_halo_ = false;  ///< Of H.
  Buffer<double> zero_{domain_.device(), 1};
  Buffer<PhasedTap<Real>> taps_;
  Field<Real> derived_;
  std::int64_t step_ = 0;

  // For passes.
  State<Real> next_;
  std::array<Buffer<Group>, 2 * kPassDepth> busy_;
  Box quiet_;
  Buffer<Group> quiet_tiles_;
  std::size_t tiles_per_exchange_ = 0;
  std::size_t streamed_ = 0;
  bool streams_layers_ = false;
};

}  // namespace

std::unique_ptr<Solver> make_solver(const Setup& setup) {
  if (setup.numerics.is_double) return std::make_unique<Maxwell<double>>(setup);
  return std::make_unique<Maxwell<float>>(setup);
}

}  // namespace undula::maxwell
