#include "src/io/monitors/probe.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "src/io/geo/georeference.hpp"
#include "src/io/input/geometry.hpp"
#include "src/io/monitors/root_table.hpp"
#include "src/io/monitors/sampler.hpp"
#include "src/io/monitors/transformed_sampler.hpp"

namespace undula {
namespace {

constexpr int kMostPoints = 100'000;

std::string peak_name(const std::string& monitor, const FieldInfo& field) { return monitor + ".peak_" + field.name; }

SeriesLayout layout_of(const Grid& grid, const std::vector<FieldInfo>& fields, const Points& points, ValueType type) {
  SeriesLayout layout{{SeriesLayout::Coordinate::numbering("point", points.size())}, {}};
  for (int a = 0; a < grid.dimension(); ++a) {
    layout.coordinates.push_back({grid.axes[a].name(), {}, "point"});
    for (const std::vector<double>& point : points) layout.coordinates.back().values.push_back(point[a]);
  }
  for (const FieldInfo& field : fields) layout.arrays.push_back({field.name, field.meaning, type, {"point"}, {}});
  if (grid.georeference) layout.crs = grid.georeference->mesh.wkt();
  return layout;
}

class Probe final : public Monitor {
 public:
  Probe(std::string name, std::vector<FieldInfo> fields, const std::vector<int>& field_numbers, const Points& points,
        std::optional<double> every, const MonitorContext& context, ValueType type = ValueType::float64,
        std::function<void()> exporter = {})
      : name_(std::move(name)),
        fields_(std::move(fields)),
        sampler_(context, every),
        context_(context),
        file_(context, name_, layout_of(context.domain.grid, fields_, points, type), !exporter),
        points_(points.size()),
        peaks_(fields_.size()),
        exporter_(std::move(exporter)) {
    const Grid& grid = context.domain.grid;
    for (std::size_t n = 0; n < fields_.size(); ++n) {
      for (const std::vector<double>& point : points)
        sampler_.add(field_numbers[n], [&] { return context.source.cells_at(grid, fields_[n], point); });
    }
    for (const FieldInfo& field : fields_) {
      for (std::size_t n = 0; n < points.size() && field.weighting; ++n) {
        for (const int part : *field.weighting)
          sampler_.add(part, [&] { return interpolation_weights(grid, field, points[n]); });
      }
    }
    if (context.source.transformed_band() > 0) transformed_.emplace(context, every, sampler_.readings());
  }

  int steps_past_end() const override { return transformed_ ? transformed_->steps_past_end() : 0; }

  void observe(std::int64_t step) override {
    if (!file_.is_here()) return;
    const auto use = [this](double time, std::span<double> values) { record(time, values); };
    transformed_ ? transformed_->observe(step, use) : sampler_.observe(step, use);
  }

  void checkpoint(Archive& archive) override {
    if (context_.source.transformed_band() == 0) transformed_.reset();
    transformed_ ? transformed_->checkpoint(archive) : sampler_.checkpoint(archive);
    archive.list("peaks", peaks_);
  }

  void close() override {
    file_.close();
    if (exporter_ && context_.domain.communicator.is_root()) exporter_();
  }

  void conclude(std::int64_t /*step*/, Findings& findings) override {
    for (std::size_t n = 0; n < fields_.size(); ++n) {
      findings.results[peak_name(name_, fields_[n])] = context_.domain.communicator.max(peaks_[n]);
    }
  }

 private:
  /// After the fields' own readings come the weights and the products of those that have them.
  void record(double time, std::span<double> values) {
    std::size_t weight = fields_.size() * points_;
    for (std::size_t field = 0; field < fields_.size(); ++field) {
      const std::span<double> own(&values[field * points_], points_);
      for (std::size_t n = 0; n < points_ && fields_[field].weighting; ++n, weight += 2) {
        if (values[weight] > 0) own[n] = values[weight + 1] / values[weight];
      }
      double peak = peaks_[field];
      for (const double value : own) peak = std::max(peak, std::abs(value));
      peaks_[field] = peak;
    }
    file_.append(time, values);
  }

  std::string name_;
  std::vector<FieldInfo> fields_;
  Sampler sampler_;
  std::optional<TransformedSampler> transformed_;  ///< It takes the sampler's place.
  MonitorContext context_;
  RootTable file_;
  std::size_t points_;
  std::vector<double> peaks_;
  std::function<void()> exporter_;
};

struct Line {
  std::vector<double> from;
  std::vector<double> to;
  int count = 0;

  void describe(Section& section) {
    section.required("from", from, "The first point.");
    section.required("to", to, "The last point.");
    section.required("count", count, "The number of points.").at_least(1).at_most(kMostPoints);
  }

  Points points() const { return points_along(from, to, count); }
};

class ProbeSpec final : public TraceSpec {
 public:
  const Points& receivers() const override { return points_; }

  void describe(Section& section, const std::vector<std::string>& known) override {
    section.about("Fields at points, interpolated in space and in time. Give `points` or `line`.");
    section.optional("points", points_, "Positions anywhere in the mesh.");
    describe_fields(section, known);
    section.optional("every", every, "The time between samples. By default every step.").above(0);
    section.optional("line", line_, "Evenly spaced points, instead of `points`.").instead_of("points");
    section.then([this] {
      if (points_.empty() && !line_) throw InputError("a probe needs points or a line");
      if (std::ssize(points_) > kMostPoints)
        throw InputError(fmt::format("a probe takes at most {} points", kMostPoints));
    });
  }

  void resolve(const MonitorSetting& setting, Document& document) override {
    resolve_fields(setting);
    document.attempt(path(line_ ? "line" : "points"), [&] {
      for (std::vector<double>& point : points_) bring_onto(setting.grid, point);
      if (line_) {
        bring_onto(setting.grid, line_->from);
        bring_onto(setting.grid, line_->to);
        require_inside(setting.grid, line_->from);
        require_inside(setting.grid, line_->to);
        points_ = line_->points();
      }
      if (setting.grid.dimension() > 1 && points_[0].size() == 1) {
        throw InputError("expected a list of points, each a list of coordinates, as in [[0, 1]]");
      }
      for (const std::vector<double>& point : points_) {
        require_inside(setting.grid, point);
        if (!fields()[0].has_value || fields()[0].has_value(setting.grid.cell_at(point))) continue;
        throw InputError(fmt::format("[{}] lies on NODATA", fmt::join(point, ", ")));
      }
      warn_if_silent(setting.grid, fields(), points_, path(line_ ? "line" : "points"), document);
    });
  }

  std::vector<std::string> file_names() const override { return {name + ".h5", name + ".csv"}; }

  std::vector<std::string> result_names() const override {
    std::vector<std::string> names;
    for (const FieldInfo& field : fields()) names.push_back(peak_name(name, field));
    return names;
  }

  double disk_bytes(const Timeline& timeline) const override {
    constexpr double kCsvBytesPerValue = 22;
    const double values = Sampler::count(timeline, every) * static_cast<double>(points_.size() * fields().size());
    return values * (sizeof(double) + (values <= TableSeries::kMostCsvValues ? kCsvBytesPerValue : 0));
  }

  std::unique_ptr<Monitor> open(const MonitorContext& context) const override {
    return std::make_unique<Probe>(name, fields(), field_numbers(), points_, every, context);
  }

 private:
  Points points_;
  std::optional<Line> line_;
};

}  // namespace

void warn_if_silent(const Grid& grid, const std::vector<FieldInfo>& fields, const Points& points,
                    const std::string& path, Document& document) {
  const auto is_silent = [&](const std::vector<double>& point) {
    return std::ranges::all_of(fields, [&](const FieldInfo& field) {
      bool is_held = false;
      for (int a = 0; a < grid.dimension() && !is_held; ++a) {
        const double position = grid.axes[a].locate(Place::node, point[a]);
        is_held =
            std::abs(position - std::round(position)) < 1e-7 &&
            is_held_at_zero(grid.axes[a], field.location[a], field.odd[a], static_cast<int>(std::lround(position)));
      }
      return is_held;
    });
  };
  if (const auto silent = std::ranges::count_if(points, is_silent); 2 * silent > std::ssize(points))
    document.warn(path,
                  fmt::format("{} of {} lie on a side that holds {} at zero, and so record nothing; move them inside",
                              silent, points.size(), fields[0].name));
}

std::unique_ptr<Monitor> open_probe(const std::string& name, const std::vector<FieldInfo>& fields,
                                    const std::vector<int>& field_numbers, const Points& points,
                                    std::optional<double> every, const MonitorContext& context, ValueType type,
                                    std::function<void()> exporter) {
  return std::make_unique<Probe>(name, fields, field_numbers, points, every, context, type, std::move(exporter));
}

std::unique_ptr<MonitorSpec> make_probe_spec() { return std::make_unique<ProbeSpec>(); }

}  // namespace undula
