#include "src/io/monitors/snapshot.hpp"

#include <fmt/format.h>

#include "kernels/core/field_ops.hpp"
#include "src/device/launch.hpp"
#include "src/io/input/geometry.hpp"
#include "src/io/output/sidecars.hpp"
#include "src/mesh/boxes.hpp"
#include "src/mesh/stopwatch.hpp"

namespace undula {
namespace {

constexpr std::int64_t kCellsPerChunk = 1 << 20;
constexpr std::int64_t kCellsPerWrite = 1 << 23;

/// The cells of one field that a snapshot keeps: sample n is cell first + n * stride.
struct Selection {
  Index first{};
  Index stride{1, 1, 1, 1};
  Box samples = Box::line(1);

  Box samples_in(const Box& cells) const {
    Box part;
    for (int a = 0; a < kMaxAxes; ++a) {
      const auto from = [&](int cell) { return round_up(cell - first[a], stride[a]) / stride[a]; };
      part = part.with(a, from(cells.lower[a]), from(cells.upper[a]));
    }
    return part & samples;
  }
};

struct Plan {
  std::string name;
  std::vector<FieldInfo> fields;
  std::vector<int> field_numbers;
  std::vector<Selection> selections;
  SeriesLayout layout;
};

class Snapshot final : public Monitor {
 public:
  Snapshot(Plan plan, const Schedule& schedule, const MonitorContext& context)
      : plan_(std::move(plan)),
        schedule_(schedule),
        context_(context),
        file_(context.folder / (plan_.name + ".h5"), plan_.layout, context.provenance, context.domain.communicator) {
    std::int64_t largest = 1;
    for (std::size_t n = 0; n < plan_.fields.size(); ++n) {
      const Box mine = plan_.selections[n].samples_in(context.domain.owned(plan_.fields[n].location));
      std::vector<Box>& parts = slabs_.emplace_back(slabs(mine, kCellsPerWrite));
      for (const Box& part : parts) largest = std::max(largest, part.size());
      parts.resize(std::ranges::max(context.domain.communicator.all_gather(parts.size())));  // Writes are collective.
    }
    staging_ = Buffer<char>(context.domain.device(), largest * H5Tget_size(plan_.layout.arrays[0].type), Space::pinned);
  }

  std::int64_t next_pause() const override {
    return next_ < schedule_.count() ? std::llround(schedule_.position(next_)) : kNever;
  }

  void observe(std::int64_t step) override {
    if (step != next_pause()) return;
    while (next_pause() == step) ++next_;
    file_.add_rows(1);
    for (std::size_t n = 0; n < plan_.fields.size(); ++n) {
      std::visit([&](const auto& view) { write(n, view); }, context_.source.view(plan_.field_numbers[n]));
    }
    times_.push_back(context_.timeline.time(step));
    file_.commit(std::span(times_).last(1));
    // The sidecars are rewritten whole, so with many snapshots they may lag.
    if (since_sidecars_.seconds() > 20 * sidecar_seconds_) update_sidecars();
  }

  void close(Results& /*results*/) override { update_sidecars(); }

 private:
  template <class Real>
  void write(std::size_t n, const View<Real>& field) {
    Real* staged = reinterpret_cast<Real*>(staging_.data());
    for (const Box& slab : slabs_[n]) {
      const Selection& selection = plan_.selections[n];
      for_each(context_.domain.stream, slab,
               Extract<Real>{field, View<Real>::dense(staged, slab), selection.first, selection.stride});
      context_.domain.stream.synchronize();
      hdf5::Shape start{0};
      hdf5::Shape count{1};
      for (int a = context_.domain.grid.dimension() - 1; a >= 0; --a) {
        start.push_back(slab.lower[a]);
        count.push_back(slab.extent(a));
      }
      file_.write(n, start, count, plan_.layout.arrays[n].type, staged);
    }
  }

  void update_sidecars() {
    if (!context_.domain.communicator.is_root() || in_sidecars_ == times_.size()) return;
    since_sidecars_ = {};
    write_sidecars(context_.folder / plan_.name, context_.domain.grid, plan_.fields, plan_.layout, times_,
                   context_.provenance);
    sidecar_seconds_ = since_sidecars_.lap();
    in_sidecars_ = times_.size();
  }

  Plan plan_;
  Schedule schedule_;
  MonitorContext context_;
  SeriesFile file_;
  std::vector<std::vector<Box>> slabs_;
  Buffer<char> staging_;
  std::int64_t next_ = 0;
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
    section.optional("lower", lower_, "The lowest corner of the part to keep.");
    section.optional("upper", upper_, "Its opposite corner.");
    section.optional("stride", stride_, "Keep every so many points, along each axis or all.").at_least(1).at_most(1e8);
  }

  void resolve(const MonitorSetting& setting, Document& document) override {
    const Grid& grid = setting.grid;
    resolve_fields(setting);
    bool sound = document.attempt(path("stride"), [&] { fit_to_axes(stride_, "it", grid.axes.size()); });
    if (!lower_.empty()) sound &= document.attempt(path("lower"), [&] { require_coordinates(grid, lower_); });
    if (!upper_.empty()) sound &= document.attempt(path("upper"), [&] { require_coordinates(grid, upper_); });
    if (!sound) return;
    plan_ = {name, fields(), field_numbers(), {}, {}};
    file_names_ = sidecar_names(name, grid, fields());
    file_names_.push_back(name + ".h5");
    document.attempt("monitor." + name, [&] {
      for (const FieldInfo& field : fields()) add_array(setting, field);
    });
  }

  bool takes_whole_steps() const override { return true; }
  std::vector<std::string> file_names() const override { return file_names_; }

  double disk_bytes(const Timeline& timeline) const override {
    double values = 0;
    for (const Selection& selection : plan_.selections) values += static_cast<double>(selection.samples.size());
    return values * static_cast<double>(H5Tget_size(plan_.layout.arrays[0].type) * schedule(timeline).count());
  }

  std::unique_ptr<Monitor> open(const MonitorContext& context) const override {
    return std::make_unique<Snapshot>(plan_, schedule(context.timeline), context);
  }

 private:
  Schedule schedule(const Timeline& timeline) const {
    return {timeline, std::max(every.value_or(timeline.end - timeline.start), timeline.step)};
  }

  /// The indices from the first to the last that lie in the wanted range, or else the one nearest to it.
  std::array<int, 2> index_range(const Axis& axis, Place place, int a) const {
    const double lower = lower_.empty() ? axis.lower() : lower_[a];
    const double upper = upper_.empty() ? axis.upper() : upper_[a];
    if (lower > upper || lower > axis.upper() || upper < axis.lower()) {
      throw InputError(fmt::format("{} from {} to {} holds nothing of the mesh, which runs from {} to {}", axis.name(),
                                   lower, upper, axis.lower(), axis.upper()));
    }
    const double from = axis.locate(place, std::max(lower, axis.lower()));
    const double to = axis.locate(place, std::min(upper, axis.upper()));
    const auto held = [&](double index) { return std::clamp(static_cast<int>(index), 0, axis.box_end(place) - 1); };
    if (std::ceil(from - 1e-6) <= std::floor(to + 1e-6))
      return {held(std::ceil(from - 1e-6)), held(std::floor(to + 1e-6))};
    return {held(std::round((from + to) / 2)), held(std::round((from + to) / 2))};
  }

  void add_array(const MonitorSetting& setting, const FieldInfo& field) {
    Selection& selection = plan_.selections.emplace_back();
    SeriesLayout::Array array{
        field.name, field.meaning, setting.is_double ? H5T_NATIVE_DOUBLE : H5T_NATIVE_FLOAT, {}, {1}};
    for (int a = 0; a < setting.grid.dimension(); ++a) {
      const Axis& axis = setting.grid.axes[a];
      const auto [first, last] = index_range(axis, field.location[a], a);
      selection.first[a] = first;
      selection.stride[a] = stride_[a];
      selection.samples.upper[a] = (last - first) / stride_[a] + 1;
      SeriesLayout::Coordinate scale{axis.name() + (field.location[a] == Place::half ? "_half" : ""), {}};
      array.dimensions.insert(array.dimensions.begin(), scale.name);
      if (std::ranges::count(plan_.layout.coordinates, scale.name, &SeriesLayout::Coordinate::name) > 0) continue;
      for (int index = first; index <= last; index += stride_[a])
        scale.values.push_back(axis.coordinate(field.location[a], index));
      plan_.layout.coordinates.push_back(std::move(scale));
    }
    const Index most = slab_extent(selection.samples, kCellsPerChunk);
    for (int a = setting.grid.dimension() - 1; a >= 0; --a) {
      array.chunk.push_back(ceil_div(selection.samples.extent(a), ceil_div(selection.samples.extent(a), most[a])));
    }
    plan_.layout.arrays.push_back(std::move(array));
  }

  std::vector<double> lower_;
  std::vector<double> upper_;
  std::vector<int> stride_{1};
  Plan plan_;
  std::vector<std::string> file_names_;
};

}  // namespace

std::unique_ptr<MonitorSpec> make_snapshot_spec() { return std::make_unique<SnapshotSpec>(); }

}  // namespace undula
