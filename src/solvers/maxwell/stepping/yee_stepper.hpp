// The Yee scheme on a rank's cells, by whichever kernels suit them.
#pragma once

#include "src/mesh/axis_tables.hpp"
#include "src/mesh/folding.hpp"
#include "src/solvers/maxwell/medium/site_checkpoint.hpp"
#include "src/solvers/maxwell/stepping/cpu_sweep.hpp"
#include "src/solvers/maxwell/stepping/drives.hpp"
#include "src/solvers/maxwell/stepping/ghosts.hpp"
#include "src/solvers/maxwell/stepping/gpu_passes.hpp"
#include "src/solvers/maxwell/stepping/maxwell.hpp"
#include "src/solvers/maxwell/stepping/nonlinear_medium.hpp"
#include "src/solvers/maxwell/stepping/window_passes.hpp"

namespace undula::maxwell {

/// Fewer do not repay the loading of a window.
inline constexpr int kFewestStepsInWindows = 3;

template <class Real>
class SlantedStepper;

template <class Real>
class YeeStepper : public Fields {
 public:
  explicit YeeStepper(const Setup& setup)
      : setup_(setup),
        structure_(setup.input.structure),
        domain_(setup.domain),
        stream_(setup.domain.stream),
        parts_(structure_.parts()),
        layout_(domain_.owned(), domain_.grid.dimension(), stream_.on_gpu() ? kLanes : kCpuLanes<Real>, packs_rows()),
        medium_(structure_, domain_, layout_, setup.tuning, setup.timeline.step * structure_.units().light_speed),
        now_(medium_.make_state(layout_)),
        drives_(setup.input, setup.adjoint_source, domain_, setup.timeline, medium_.view().material) {
    if (setup.numerics.pass_depth > 1 && stream_.on_gpu() && is_3d() &&
        !GpuPasses<Real>::is_cached(domain_.owned(), parts_))
      next_ = medium_.make_state(layout_);
    for (const int kind : {kE, kH}) sample_initial(kind);
  }

  void start(const std::vector<Tap>& taps) override {
    ghosts_.emplace(structure_, domain_, now_.fields.view(),
                    domain_.communicator.max(medium_.couples_at_faces() ? 1 : 0) > 0);
    if (setup_.input.has_initial_fields()) stagger_initial_fields();
    medium_.lists().polarise(now_.fields.view(), true);

    std::vector<PhasedTap<Real>> phased;
    for (Tap tap : taps) {
      const Phasor factor = tap.field == kPermittivity ? std::abs(structure_.fold(tap.at)) : structure_.fold(tap.at);
      phased.push_back(
          {tap.at, tap.field, tap.slot, static_cast<Real>(factor.real()), static_cast<Real>(factor.imag())});
    }
    taps_ = {stream_, phased};
    Features features = medium_.take_features();
    for (const Box& box : drives_.take_cells()) features.others.insert(box);
    for (const PhasedTap<Real>& tap : phased) features.others.insert(Box::cell(tap.at));
    choose_polarisation();
    if (setup_.numerics.pass_depth > 1 && is_3d()) plan_passes(std::move(features));
    medium_.share();
    if (setup_.numerics.pass_depth > 1) plan_windows(phased);
    if (structure_.is_nonlinear()) nonlinear_.emplace(structure_, domain_, medium_);
    if (nonlinear_ && setup_.input.has_initial_fields()) nonlinear_->start(now_.fields.view());
    stream_.synchronize();
  }

  void record_taps(double* row) override { record_taps(now_.fields.view(), row); }

  int enqueue(int steps, const View<double>& samples) override {
    steps = drives_.tabulate(step_, steps);
    const int depth = setup_.numerics.pass_depth;
    if (!windows_.empty() && steps >= kFewestStepsInWindows) {
      step_in_windows(steps, samples);
    } else {
      for (int done = 0; done < steps; done += depth) {
        const int count = std::min(depth, steps - done);
        stream_.on_gpu() ? pass_on_gpu(count, done, samples) : pass_on_cpu(count, done, samples);
      }
    }
    step_ += steps;
    return steps;
  }

  void checkpoint(Archive& archive) override {
    archive.value("step", step_);
    for (int n = 0; n < kComponents * parts_; ++n)
      archive.field("field" + std::to_string(n), now_.fields.view().component(n), owned(n % kComponents));
    medium_.checkpoint_layers(archive, structure_, domain_.owned(), now_);
    medium_.checkpoint_bulk_poles(archive, domain_.owned(), now_);
    if (SiteCheckpoint(medium_.lists())
            .checkpoint(archive, structure_, domain_, now_.fields.view(), medium_.stored())) {
      warnings_.emplace_back(
          "the checkpoint has an earlier model of metal surfaces and thin conductors, and the run goes on with the "
          "corrected surfaces; its results mix the two, so run it afresh for the accuracy of the new one");
    }
    if (nonlinear_) nonlinear_->checkpoint(archive);
    drives_.checkpoint(archive);
    for (const int kind : {kE, kH}) ghosts_->fill(kind, now_.fields.view());
  }

  AnyView view(int field) override {
    if (field < 3) return raw(field);
    const bool has_spare = is_3d() && next_.fields.view().data != nullptr;
    if (!has_spare && derived_.view().data == nullptr) derived_ = Field<Real>(domain_.device(), layout_.stored);
    const View<Real> out =
        has_spare ? next_.fields.view().component(field == kPermittivity ? 2 : field) : derived_.view();
    for_each(stream_, owned(field == kPermittivity ? 2 : field),
             Synchronise<Real>{medium_.view(), now_.fields.view(), field, out});
    return out;
  }

  AnyView raw(int component) const override { return now_.fields.view().component(component); }
  const Illumination& illumination() const override { return drives_.illumination(); }

  unsigned excited_components() override {
    choose_polarisation();
    return advanced_[kE] | advanced_[kH] << 3U;
  }

  bool launches_waves_in(const Box& cells) const override {
    const auto meets = [&](const Box& driven) { return !(driven & cells).empty(); };
    return domain_.communicator.max(std::ranges::any_of(drives_.wave_cells(), meets) ? 1 : 0) > 0;
  }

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
    return {{"energy", "integral of (E.D + H.B) / 2 over the mesh",
             [this] { return total_energy() * structure_.units().energy_scale(); }}};
  }

  std::vector<std::string> take_warnings() override { return std::exchange(warnings_, {}); }
  double waited_seconds() const override { return ghosts_->waited_seconds(); }
  KernelUpdates kernel_updates() const override { return updates_; }

 private:
  friend class SlantedStepper<Real>;

  bool is_3d() const { return domain_.grid.dimension() == 3; }

  bool packs_rows() const {
    constexpr int kLongRow = 112;
    return is_3d() && domain_.owned().extent(0) < kLongRow &&
           (!stream_.on_gpu() || GpuPasses<Real>::is_cached(domain_.owned(), parts_));
  }

  void sample_initial(int kind) {
    for (int c = 3 * kind; c < 3 * kind + 3; ++c) {
      if (!setup_.input.initial[c]) continue;
      setup_.input.initial[c]->fill(domain_, free_cells(domain_.grid, structure_.field(c)) & domain_.owned(),
                                    setup_.timeline.start, now_.fields.view().component(c));
    }
  }

  void stagger(int kind, bool is_before_start) {
    for (int c = 3 * kind; c < 3 * kind + 3; ++c) {
      for (int part = 0; part < parts_; ++part)
        for_each(stream_, owned(c), Stagger<Real>{medium_.view(), now_.fields.view().component(part * kComponents), c});
    }
    if (kind == kE) medium_.start_poles(domain_.owned(), now_, is_before_start);
    ghosts_->fill(kind, now_.fields.view());
  }

  /// Collective. Poles may make the E that takes H back differ from that at the start.
  void stagger_initial_fields() {
    for (const int kind : {kE, kH}) stagger(kind, true);
    if (std::ranges::all_of(structure_.used_materials(), [](const Material* each) { return each->poles.empty(); }) &&
        structure_.loads().empty())
      return;
    sample_initial(kE);
    stagger(kE, false);
  }

  /// Collective.
  void choose_polarisation() {
    if (is_3d() || setup_.numerics.is_textbook || structure_.mixes_polarisations()) return;
    unsigned excited = drives_.components();
    for (int c = 0; c < kComponents; ++c) excited |= setup_.input.initial[c] ? 1U << c : 0;
    const auto is_excited = [&](unsigned electric, unsigned magnetic) {
      return domain_.communicator.max((excited & (electric | magnetic << 3U)) != 0 ? 1 : 0) > 0;
    };
    if (!is_excited(kAlongZ, kInPlane)) {
      advanced_ = {kInPlane, kAlongZ};
    } else if (!is_excited(kInPlane, kAlongZ)) {
      advanced_ = {kAlongZ, kInPlane};
    }
  }

  void plan_passes(Features features) {
    if constexpr (kHasCuda) {
      if (stream_.on_gpu()) return passes_.plan(structure_, features, ghosts_->travel());
    }
    CellSet& all = features.others;
    all.insert(features.coupled, layout_.updated);
    // Rows that an exchange reads or feeds cannot run ahead.
    for (const Box& face : difference(layout_.updated, ghosts_->clear_of_faces(layout_.updated))) all.insert(face);
    leads_ = {layout_.updated, all.rows(), setup_.numerics.pass_depth};
  }

  /// A window holds real fields of one rank, and no ghost cell of E.
  void plan_windows(const std::vector<PhasedTap<Real>>& taps) {
    const auto is_ghost = [&](const PhasedTap<Real>& tap) {
      return !owned(tap.field == kPermittivity ? 2 : tap.field).contains(tap.at);
    };
    if (domain_.grid.dimension() != 2 || parts_ > 1 || domain_.communicator.size() > 1 ||
        structure_.mixes_polarisations() || std::ranges::any_of(taps, is_ghost))
      return;
    for (const unsigned electric : {kInPlane, kAlongZ}) {
      if ((advanced_[kE] & electric) == 0) continue;
      std::vector<PhasedTap<Real>> own = taps;
      std::erase_if(own, [&](const PhasedTap<Real>& tap) {
        const bool is_in_plane = tap.field != kPermittivity && tap.field / 3 == kind_along(kInPlane, tap.field % 3);
        return advanced_[kE] == kAll && is_in_plane != (electric == kInPlane);
      });
      if (!windows_.emplace_back(structure_, domain_, layout_.updated, medium_, drives_, electric, own).are_on())
        return windows_.clear();
    }
    next_ = medium_.make_state(layout_);
  }

  void step_in_windows(int steps, const View<double>& samples) {
    const int passes = ceil_div(steps, setup_.numerics.pass_depth);
    for (int n = 0; n < passes; ++n) {
      const int first = steps * n / passes;
      for (const WindowPasses<Real>& windows : windows_)
        windows.advance(now_, next_, steps * (n + 1) / passes - first, first, samples);
      std::swap(now_, next_);
    }
    for (const int kind : {kE, kH}) ghosts_->fill(kind, now_.fields.view());
    count_updates(steps, {{"windows", 1}});
  }

  void pass_on_gpu(int steps, int first_step, const View<double>& samples) {
    const bool streams = passes_.are_on() && steps == kPassDepth;
    const State<Real>& to = streams ? next_ : now_;
    const auto meanwhile = [&] {
      if (streams) passes_.fill_exchange(now_, next_);
    };
    for (int n = 0; n < steps; ++n) {
      const State<Real>& from = n == 0 ? now_ : to;
      drives_.apply(kH, first_step + n, medium_.view(), from.fields.view());
      half_step_on_gpu<kH>(from, to, streams ? &passes_.list(2 * n) : nullptr);
      ghosts_->fill(kH, to.fields.view(), meanwhile);
      const Buffer<Group>* list = streams ? &passes_.list(2 * n + 1) : nullptr;
      half_step_on_gpu<kE>(from, to, list);
      streams ? passes_.couple(to.fields.view()) : couple();
      finish_step(to, first_step + n, samples, meanwhile);
    }
    const double streamed = streams ? passes_.streamed_share() : 0;
    const double with_edges = streams ? passes_.edge_share() : 0;
    count_updates(steps, {{"streaming", streamed - with_edges}, {"plain", 1 - streamed}});
    updates_["streaming_with_interfaces"] += with_edges * static_cast<double>(domain_.owned().size()) * steps;
    if (!streams) return;
    passes_.finish(now_, next_);
    std::swap(now_, next_);
  }

  /// `list`, unless null, has the only cells that are to be advanced.
  template <int kKind, bool kPoles = false>
  void half_step_on_gpu(const State<Real>& from, const State<Real>& to, const Buffer<Group>* list) {
    if constexpr (kKind == kE && !kPoles) {
      if (medium_.has_bulk_poles()) return half_step_on_gpu<kE, true>(from, to, list);
    }
    const Box box = layout_.updated.with(3, 0, parts_);
    const auto update = medium_.template half_step<kLanes, kKind>(from, to, 0);
    if constexpr (kHasCuda) {
      if (list == nullptr) {
        with_components(advanced_[kKind], [&](auto of) {
          cuda::for_each(stream_, box.with(0, box.lower[0] / kLanes, box.upper[0] / kLanes),
                         HalfStepOnBox<Real, kKind, kPoles, of>{update});
        });
      } else if (list->size() > 0) {
        cuda::for_each(stream_, medium_.lists().all_of(*list),
                       HalfStepOnList<Real, kKind, kPoles>{update, list->data(), box.lower});
      }
    }
  }

  void pass_on_cpu(int steps, int first_step, const View<double>& samples) {
    const Box inner = ghosts_->clear_of_magnetic(layout_);
    std::vector<CpuSweep<Real>> sweeps;
    for (int part = 0; part < parts_; ++part) {
      sweeps.push_back({half_step_on_cpu<kH>(part), half_step_on_cpu<kE>(part), layout_.updated, leads_});
      sweeps.back().magnetic.is_alone = inner.empty();
      if (leads_.any()) sweeps.back().run_ahead(steps);
    }
    const View<Real>& fields = now_.fields.view();
    for (int n = 0; n < steps; ++n) {
      drives_.apply(kH, first_step + n, medium_.view(), fields);
      for (const CpuSweep<Real>& sweep : sweeps) sweep.advance(n, inner);
      ghosts_->fill(kH, fields);
      for (const CpuSweep<Real>& sweep : sweeps) sweep.finish(n, inner);
      couple();
      finish_step(now_, first_step + n, samples);
    }
    const double ahead = leads_.share_ahead(steps);
    count_updates(steps, {{"cpu_rows_ahead", ahead}, {setup_.numerics.is_textbook ? "plain" : "cpu_rows", 1 - ahead}});
  }

  /// One kind of a real field, in place and with no exchange.
  template <int kKind>
  void advance_alone() {
    if (stream_.on_gpu()) return half_step_on_gpu<kKind>(now_, now_, nullptr);
    CpuSweep<Real> sweep{half_step_on_cpu<kH>(0), half_step_on_cpu<kE>(0), layout_.updated, leads_};
    sweep.magnetic.is_alone = true;
    kKind == kH ? sweep.advance(0, {}) : sweep.finish(0, {});
  }

  void count_updates(int steps, const KernelUpdates& shares) {
    const std::string medium = std::string(advanced_[kE] != kAll ? "_polarised" : "") +
                               (medium_.has_bulk_poles() ? "_with_poles" : "") + (nonlinear_ ? "_nonlinear" : "");
    for (const auto& [kernel, share] : shares)
      updates_[kernel + medium] += share * static_cast<double>(domain_.owned().size()) * steps;
  }

  template <int kKind>
  CpuHalfStep<Real, kKind> half_step_on_cpu(int part) const {
    auto update = medium_.template half_step<kCpuLanes<Real>, kKind>(now_, now_, part);
    update.components = advanced_[kKind];
    update.is_textbook = setup_.numerics.is_textbook;
    return update;
  }

  void couple() const {
    if (advanced_[kE] != kAlongZ) medium_.lists().couple(medium_.view(), now_.fields.view());
  }

  void finish_step(const State<Real>& state, int in_batch, const View<double>& samples,
                   const std::function<void()>& meanwhile = {}) {
    advance_lists(state, in_batch, meanwhile);
    if (taps_.size() > 0) record_taps(state.fields.view(), &samples(0, in_batch));
  }

  /// All that follows the curl of H and its coupling.
  void advance_lists(const State<Real>& state, int in_batch, const std::function<void()>& meanwhile = {}) {
    const View<Real>& fields = state.fields.view();
    drives_.apply(kE, in_batch, medium_.view(), fields);
    medium_.lists().polarise(fields);
    if (nonlinear_) nonlinear_->polarise(fields);
    ghosts_->fill(kE, fields, meanwhile);
    if ((step_ + in_batch) % 4 == 0) ghosts_->clear_unread(state, medium_.view(), layout_.updated);
  }

  void record_taps(const View<Real>& fields, double* row) {
    for_each(stream_, Box::line(static_cast<int>(taps_.size())),
             RecordPhasedTaps<Real>{medium_.view(), fields, taps_.data(), row});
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
  std::optional<Ghosts<Real>> ghosts_;
  std::optional<NonlinearMedium<Real>> nonlinear_;
  Buffer<PhasedTap<Real>> taps_;
  Field<Real> derived_;
  std::array<unsigned, 2> advanced_{kAll, kAll};  ///< The components of E and of H.
  std::int64_t step_ = 0;
  KernelUpdates updates_;
  std::vector<std::string> warnings_;

  // For passes.
  State<Real> next_;
  GpuPasses<Real> passes_{domain_, medium_, layout_.updated};
  RowLeads leads_;
  std::deque<WindowPasses<Real>> windows_;  ///< One for each polarisation.
};

}  // namespace undula::maxwell
