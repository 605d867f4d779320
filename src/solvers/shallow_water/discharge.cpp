#include "kernels/shallow_water/readout.hpp"
#include "src/io/geo/georeference.hpp"
#include "src/io/input/geometry.hpp"
#include "src/io/monitors/root_table.hpp"
#include "src/solvers/shallow_water/monitors.hpp"

namespace undula::shallow_water {
namespace {

class Discharge final : public Monitor {
 public:
  Discharge(const MonitorSpec& spec, const std::vector<FaceCrossing>& faces, const MonitorContext& context)
      : result_(spec.result_names()[0]),
        communicator_(context.domain.communicator),
        sampler_(context, spec.every),
        file_(context, spec.name, {{}, {{"discharge", "to the right of the line"}}}) {
    sample_discharge(context.domain.grid, faces, sampler_);
  }

  void observe(std::int64_t step) override {
    if (!file_.is_here()) return;
    sampler_.observe(step, [this](double time, const std::vector<double>& parts) {
      const double discharge = parts[0] + parts[1] + parts[2] + parts[3];
      file_.append(time, {&discharge, 1});
      peak_ = std::max(peak_, std::abs(discharge));
    });
  }

  void checkpoint(Archive& archive) override {
    sampler_.checkpoint(archive);
    archive.value("peak", peak_);
  }

  void conclude(std::int64_t /*step*/, Findings& findings) override {
    findings.results[result_] = communicator_.max(peak_);
  }

  void close() override { file_.close(); }

 private:
  std::string result_;
  Communicator communicator_;
  Sampler sampler_;
  RootTable file_;
  double peak_ = 0;
};

class DischargeSpec final : public MonitorSpec {
 public:
  void describe(Section& section, const std::vector<std::string>& /*fields*/) override {
    section.about(
        "The scheme's own flow through the faces along a line, positive to its right: east, for a line that runs "
        "north.");
    section.required(
        "line", line_,
        "Its points, which may lie outside the mesh or along a boundary. In 1D, the one point, as in `[[5]]`.");
    section.optional("every", every, "The time between samples. By default every step.").above(0);
  }

  void resolve(const MonitorSetting& setting, Document& document) override {
    const Grid& grid = setting.grid;
    document.attempt(path("line"), [&] {
      if (grid.dimension() == 2) {
        std::vector<Vertex> line = vertices_of(line_, 2);
        bring_onto(grid, line);
        faces_ = faces_crossed(grid, line);
      } else if (line_.size() == 1) {
        require_coordinates(grid, line_[0]);
        faces_ = faces_crossed(grid, {{line_[0][0], 0}});
      }
      if (faces_.empty()) throw InputError("it follows no face of the mesh, which has " + grid.describe_box());
    });
  }

  std::vector<std::string> file_names() const override { return {name + ".h5", name + ".csv"}; }
  std::vector<std::string> result_names() const override { return {name + ".peak_discharge"}; }
  double disk_bytes(const Timeline& timeline) const override { return 50 * Sampler::count(timeline, every); }
  std::unique_ptr<Monitor> open(const MonitorContext& context) const override {
    return std::make_unique<Discharge>(*this, faces_, context);
  }

 private:
  std::vector<std::vector<double>> line_;
  std::vector<FaceCrossing> faces_;
};

}  // namespace

void sample_discharge(const Grid& grid, const std::vector<FaceCrossing>& faces, Sampler& sampler) {
  for (int face = 0; face < 4; ++face) {
    sampler.add(kFirstFlux + face, [&] {
      std::vector<CellWeight> cells;
      for (const FaceCrossing& each : faces) {
        // A face on a boundary counts for whichever of its two cells has water.
        const std::optional<Index> at = cell_beside(grid, each, 1 - face % 2);
        if (at && each.axis == face / 2) cells.push_back({*at, each.width});
      }
      return cells;
    });
  }
}

std::unique_ptr<MonitorSpec> make_discharge_spec() { return std::make_unique<DischargeSpec>(); }

}  // namespace undula::shallow_water
