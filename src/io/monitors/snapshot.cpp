#include "src/io/monitors/snapshot.hpp"

#include "kernels/core/field_ops.hpp"
#include "src/device/host.hpp"
#include "src/device/launch.hpp"
#include "src/io/geo/georeference.hpp"
#include "src/io/input/geometry.hpp"
#include "src/io/monitors/region.hpp"
#include "src/io/output/sidecars.hpp"
#include "src/mesh/boxes.hpp"
#include "src/mesh/folding.hpp"
#include "src/mesh/stopwatch.hpp"

namespace undula {
namespace {

constexpr std::int64_t kCellsPerWrite = 1 << 23;
constexpr std::size_t kMostStagedBytes = std::size_t{4} << 30U;

struct Plan {
  std::string name;
  std::vector<FieldInfo> fields;
  std::vector<int> field_numbers;
  std::vector<Selection> selections;
  SeriesLayout layout;
  bool wants_the_end = false;
};

class Snapshot final : public Monitor, public Snapshots {
 public:
  Snapshot(Plan plan, const Schedule& schedule, const MonitorContext& context)
      : plan_(std::move(plan)),
        schedule_(schedule),
        context_(context),
        writer_(context.sink.journal().writer),
        file_(context.sink.open(plan_.name, plan_.layout, context.domain.communicator)) {
    std::int64_t largest = 1;
    std::size_t count = 0;
    for (std::size_t n = 0; n < plan_.fields.size(); ++n) {
      const FieldInfo& field = plan_.fields[n];
      std::vector<Slab>& parts = slabs_.emplace_back();
      for (const Reflection& image :
           reflections(context.domain.grid, context.domain.owned(field.location), field.location, field.odd)) {
        for (const Box& part : slabs(plan_.selections[n].samples_in(image.cells), kCellsPerWrite))
          parts.push_back({part, image});
      }
      for (const Slab& part : parts) largest = std::max(largest, part.samples.size());
      parts.resize(std::ranges::max(context.domain.communicator.all_gather(parts.size())));  // Writes are collective.
      count += parts.size();
    }
    // With room for one whole snapshot, stepping goes on while a file is written.
    const std::size_t bytes = largest * bytes_of(plan_.layout.arrays[0].type);
    const std::size_t room =
        context.sink.folder()
            ? std::min(kMostStagedBytes, host_free_bytes() / 4 / context.domain.communicator.node().size())
            : 0;
    stages_.resize(std::clamp<std::size_t>(room / bytes, 1, count));
    for (Stage& stage : stages_) stage.memory = Buffer<char>(context.domain.device(), bytes, Space::pinned);
  }

  std::int64_t next_pause() const override {
    return context_.timeline.adaptive ? kNever : schedule_.nearest_step(next_);
  }
  double next_landing() const override { return schedule_.landing(next_); }

  void observe(std::int64_t step) override {
    if (pass_samples(step)) take(step);
  }

  void checkpoint(Archive& archive) override {
    archive.list("times", times_);
    pass_samples(context_.clock.step());
  }

  void conclude(std::int64_t step, Findings& /*findings*/) override {
    if (plan_.wants_the_end && times_.back() < context_.clock.time()) take(step);
  }

  void close() override { update_sidecars(); }

  const std::vector<std::int64_t>& steps() const override { return steps_; }
  const Selection& selection(const std::string& field) const override {
    return plan_.selections[std::ranges::find(plan_.fields, field, &FieldInfo::name) - plan_.fields.begin()];
  }

 private:
  /// Whether any were due.
  bool pass_samples(std::int64_t step) {
    const std::int64_t first = next_;
    while (std::round(context_.clock.position(schedule_, next_)) <= static_cast<double>(step)) ++next_;
    return next_ > first;
  }

  void take(std::int64_t step) {
    steps_.push_back(step);
    writer_.submit([this] { file_->add_rows(1); });
    for (std::size_t n = 0; n < plan_.fields.size(); ++n) {
      std::visit([&](const auto& view) { write(n, view); }, context_.source.view(plan_.field_numbers[n]));
    }
    writer_.submit([this, time = context_.clock.time(step)] {
      times_.push_back(time);
      file_->commit({&time, 1});
      // The sidecars are rewritten whole, so with many snapshots they may lag.
      if (since_sidecars_.seconds() > 20 * sidecar_seconds_) update_sidecars();
    });
  }

  template <class Real>
  void write(std::size_t n, const View<Real>& field) {
    const Selection& selection = plan_.selections[n];
    for (const Slab& part : slabs_[n]) {
      const Box& slab = part.samples;
      Index stride = selection.stride;
      for (int a = 0; a < kMaxAxes; ++a) stride[a] *= part.image.direction[a];
      Stage& stage = stages_[staged_++ % stages_.size()];
      writer_.wait_for(stage.written);
      Real* values = reinterpret_cast<Real*>(stage.memory.data());
      for_each(context_.domain.stream, slab,
               Extract<Real>{field, View<Real>::dense(values, slab), part.image.source(selection.first), stride});
      context_.domain.stream.synchronize();
      if (part.image.negates)
        std::transform(values, values + slab.size(), values, [](Real value) { return 0 - value; });
      stage.written = writer_.submit([this, n, slab, values] {
        write_samples(*file_, n, context_.domain.grid, plan_.fields[n].location, slab, plan_.layout.arrays[n].type,
                      values);
      });
    }
  }

  void update_sidecars() {
    const std::optional<std::filesystem::path> folder = context_.sink.folder();
    if (!folder || !context_.domain.communicator.is_root() || in_sidecars_ == times_.size()) return;
    since_sidecars_ = {};
    write_sidecars(*folder / plan_.name, context_.domain.grid, plan_.fields, plan_.layout, times_,
                   context_.sink.provenance());
    sidecar_seconds_ = since_sidecars_.lap();
    in_sidecars_ = times_.size();
  }

  struct Slab {
    Box samples;
    Reflection image;
  };

  struct Stage {
    Buffer<char> memory;
    Writer::Ticket written = 0;
  };

  Plan plan_;
  Schedule schedule_;
  MonitorContext context_;
  Writer& writer_;
  std::vector<std::vector<Slab>> slabs_;
  std::vector<Stage> stages_;
  std::size_t staged_ = 0;
  std::vector<std::int64_t> steps_;
  std::int64_t next_ = 0;

  // The writer's.
  std::unique_ptr<Series> file_;
  std::vector<double> times_;
  std::size_t in_sidecars_ = 0;
  double sidecar_seconds_ = 0;
  Stopwatch since_sidecars_;
};

class SnapshotSpec final : public MonitorSpec {
 public:
  void describe(Section& section, const std::vector<std::string>& known) override {
    section.about("Whole fields, without absorbing layers, at the step nearest to each sample time.");
    describe_fields(section, known);
    section
        .optional("every", every, "The time between snapshots. Left out, there is one at the start and one at the end.")
        .above(0);
    region_.describe(section);
    section.optional("stride", stride_, "Keep every so many points, along each axis or all.").at_least(1).at_most(1e8);
    section.optional("compress", is_compressed_,
                     "Compress it without loss. That pays on fields that are mostly zero or level.");
  }

  void resolve(const MonitorSetting& setting, Document& document) override {
    const Grid& grid = setting.grid;
    resolve_fields(setting);
    if (!document.attempt(path("stride"), [&] { fit_to_axes(stride_, "it", grid.axes.size()); })) return;
    plan_ = {name, fields(), field_numbers(), {}, {}, !every};
    file_names_ = sidecar_names(name, grid, fields());
    file_names_.push_back(name + ".h5");
    document.attempt("monitor." + name, [&] {
      bring_onto(grid, region_.lower, region_.upper);
      for (const FieldInfo& field : fields()) {
        plan_.selections.push_back(region_.select(grid, field.location, stride_));
        add_array(plan_.layout, grid, field, plan_.selections.back(), real_type(setting.is_double));
        plan_.layout.arrays.back().is_compressed = is_compressed_;
      }
    });
  }

  bool compresses() const override { return is_compressed_; }
  bool takes_whole_steps() const override { return true; }
  std::vector<std::string> file_names() const override { return file_names_; }

  double disk_bytes(const Timeline& timeline) const override {
    double values = 0;
    for (const Selection& selection : plan_.selections) values += static_cast<double>(selection.samples.size());
    return values * static_cast<double>(bytes_of(plan_.layout.arrays[0].type) * schedule(timeline).count());
  }

  std::unique_ptr<Monitor> open(const MonitorContext& context) const override {
    return std::make_unique<Snapshot>(plan_, schedule(context.timeline), context);
  }

 private:
  Schedule schedule(const Timeline& timeline) const {
    const double apart = every.value_or(timeline.end - timeline.start);
    return {timeline, timeline.adaptive && apart > 0 ? apart : std::max(apart, timeline.step)};
  }

  Region region_;
  std::vector<int> stride_{1};
  bool is_compressed_ = false;
  Plan plan_;
  std::vector<std::string> file_names_;
};

}  // namespace

std::unique_ptr<MonitorSpec> make_snapshot_spec() { return std::make_unique<SnapshotSpec>(); }

}  // namespace undula
