// Shot gathers, and the survey that joins them.
#include <fmt/format.h>

#include "src/io/input/geometry.hpp"
#include "src/io/monitors/probe.hpp"
#include "src/io/monitors/sampler.hpp"
#include "src/io/output/segy_writer.hpp"
#include "src/solvers/wave/monitors.hpp"

namespace undula::wave {
namespace {

constexpr std::size_t kMostReceivers = 1'000'000;

class GatherSpec final : public TraceSpec {
 public:
  explicit GatherSpec(const Input& input) : input_(input) {}

  const Points& receivers() const override { return points_; }

  void describe(Section& section, const std::vector<std::string>& /*fields*/) override {
    section.about("A probe that also writes NAME.sgy, with the source and the receivers in its headers.");
    section.required("receivers", receivers_, "In a file with a column `shot`, each row serves that shot alone.");
    section.optional(
        "relative", is_relative_,
        "They are offsets from the shot, along all axes but the last. Those that fall outside the mesh are left out.");
    section.optional("every", every, "The time between samples: whole microseconds, for SEG-Y.").above(0).is_required =
        true;
    field_names = {"u"};
    section.then([this] {
      const double microseconds = *every * input_.unit_system().seconds * 1e6;
      if (std::abs(microseconds - std::round(microseconds)) > 1e-9 * microseconds || microseconds > kMostSegySamples)
        throw InputError(
            fmt::format("every is {:.9g} µs, and SEG-Y takes whole ones up to {}; a probe takes any, "
                        "and units = \"ms\" makes times milliseconds",
                        microseconds, kMostSegySamples));
    });
  }

  void resolve(const MonitorSetting& setting, Document& document) override {
    resolve_fields(setting);
    type_ = real_type(setting.is_double);
    const Grid& grid = setting.grid;
    if (!input_.sources.empty() && input_.sources[0].elements.empty()) return;  // It has been complained of.
    shot_ = {input_.survey.shot.value_or(1),
             input_.sources.empty() ? std::vector<double>(grid.dimension()) : input_.sources[0].elements[0].centre,
             {}};
    scales_ = {input_.unit_system().seconds, input_.unit_system().metres, INFINITY};
    for (const Axis& axis : grid.axes) scales_.spacing = std::min(scales_.spacing, axis.spacing());
    if (scales_.spacing * scales_.length() < 10 / kFinestSegyScale)
      document.warn(
          path("receivers"),
          fmt::format("SEG-Y holds positions to {} at best, which is coarse beside the spacing; {}.h5 has them in full",
                      1 / kFinestSegyScale, name));
    document.attempt(path("receivers"), [&] {
      receivers_.complete(grid.dimension(), input_.run_units(), document);
      const std::vector<double> shots = receivers_.column("shot");
      for (std::size_t n = 0; n < receivers_.points().size(); ++n) {
        if (!shots.empty() && shots[n] != shot_.number) continue;
        std::vector<double> point = receivers_.points()[n];
        for (int a = 0; a + 1 < grid.dimension() && is_relative_; ++a) point[a] += shot_.source[a];
        if (grid.contains(point)) {
          points_.push_back(point);
        } else if (!is_relative_) {
          throw InputError(
              fmt::format("{} lies outside the mesh, which has {}", receivers_.origin_of(n), grid.describe_box()));
        }
      }
      if (points_.empty()) throw InputError(fmt::format("shot {} has no receiver in the mesh", shot_.number));
      if (points_.size() > kMostReceivers)
        throw InputError(fmt::format("a shot has at most {} receivers", kMostReceivers));
      warn_if_silent(grid, fields(), points_, path("receivers"), document);
    });
  }

  void review(const Timeline& timeline, Document& document) const override {
    if (const double samples = Sampler::count(timeline, every); samples > kMostSegySamples)
      document.complain(path("every"),
                        fmt::format("it makes {} samples, and SEG-Y takes {}", samples, kMostSegySamples));
  }

  std::vector<std::string> file_names() const override { return {name + ".h5", name + ".sgy"}; }
  std::vector<std::string> result_names() const override { return {name + ".peak_u"}; }
  double disk_bytes(const Timeline& timeline) const override {
    return static_cast<double>(bytes_of(type_) + sizeof(float)) * Sampler::count(timeline, every) *
           static_cast<double>(points_.size());
  }

  std::unique_ptr<Monitor> open(const MonitorContext& context) const override {
    const auto export_segy = [this, folder = context.sink.folder()] {
      if (folder)
        write_segy(*folder / (name + ".sgy"), {shot_.number, shot_.source, *folder / (name + ".h5")}, *every, scales_);
    };
    return open_probe(name, fields(), field_numbers(), points_, every, context, type_, export_segy);
  }

 private:
  const Input& input_;
  PointList receivers_;
  bool is_relative_ = false;
  Points points_;
  ValueType type_ = ValueType::float64;
  ShotRecord shot_;
  SegyScales scales_;
};

}  // namespace

std::unique_ptr<MonitorSpec> make_gather_spec(const Input& input, Gathers& gathers) {
  auto spec = std::make_unique<GatherSpec>(input);
  gathers.push_back(spec.get());
  return spec;
}

std::optional<Repetition> shots_of(const Input& input, const Gathers& gathers) {
  const Survey& survey = input.survey;
  if (survey.numbers.empty() || survey.shot) return {};
  Repetition shots{"survey.shot", "shot", Node::of(survey.numbers).children};
  for (const TraceSpec* gather : gathers) shots.file_names.push_back(gather->name + ".sgy");
  shots.combine = [names = shots.file_names](const FinishedRuns& runs, Sink& sink) {
    for (const std::string& name : sink.folder() ? names : std::vector<std::string>()) {
      std::vector<std::filesystem::path> parts = runs.folders;
      for (std::filesystem::path& part : parts) part /= name;
      join_segy(*sink.folder() / name, parts);
    }
  };
  return shots;
}

}  // namespace undula::wave
