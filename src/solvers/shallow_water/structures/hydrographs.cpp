#include "kernels/shallow_water/cell_views.hpp"
#include "src/io/output/alike_tables.hpp"
#include "src/solvers/shallow_water/monitors.hpp"

namespace undula::shallow_water {
namespace {

std::string peak_of(const Structure& structure) { return structure.name + ".peak_discharge"; }

/// It keeps its rows until the end, since a model may have more structures than a process may have open files.
class Hydrograph {
 public:
  Hydrograph(const Structure& structure, const Works& works, const Works::Site& site, const MonitorContext& context)
      : structure_(structure), sampler_(context, structure.every.value()) {
    if (!structure.lies_along_line()) {
      for (int part = 0; part < kLinkFields; ++part) {
        sampler_.add(kFirstLinkField + kLinkFields * site.link + part, [&] {
          return std::vector<CellWeight>{{works.ports[works.links[site.link].ports[0]].at, 1}};
        });
      }
      return;
    }
    const Grid& grid = context.domain.grid;
    sample_discharge(grid, site.faces, sampler_);
    for (const bool is_right : {false, true}) {
      std::vector<CellWeight> cells;
      cells.reserve(site.faces.size());
      for (const FaceCrossing& face : site.faces)
        cells.push_back({*cell_beside(grid, face, (face.width > 0) == is_right ? 1 : 0), 1});
      for (const int field : {kDepth, kDepthTimesLevel}) sampler_.add(field, [&] { return cells; });
    }
  }

  const Structure& structure() const { return structure_; }
  double peak() const {
    double peak = 0;
    for (const Row& row : rows_) peak = std::max(peak, std::abs(row.values[0]));
    return peak;
  }

  void observe(std::int64_t step) {
    sampler_.observe(step, [this](double time, const std::vector<double>& parts) {
      if (!structure_.lies_along_line()) return rows_.push_back({time, {parts[0], parts[1], parts[2]}});
      const double discharge = parts[0] + parts[1] + parts[2] + parts[3];
      const std::array levels{parts[4] > 0 ? parts[5] / parts[4] : NAN, parts[6] > 0 ? parts[7] / parts[6] : NAN};
      const int up = discharge > 0 || (discharge == 0 && !(levels[1] > levels[0]) && parts[4] > 0) ? 0 : 1;
      rows_.push_back({time, {discharge, levels[up], levels[1 - up]}});
    });
  }

  void checkpoint(Archive& archive) {
    archive.enter("structure." + structure_.name);
    sampler_.checkpoint(archive);
    archive.doubles("rows", rows_);
  }

  std::vector<double> times() const {
    std::vector<double> all(rows_.size());
    std::ranges::transform(rows_, all.begin(), &Row::time);
    return all;
  }
  NamedTable table() const {
    NamedTable table{structure_.name, std::vector(3, std::vector<double>(rows_.size()))};
    for (std::size_t row = 0; row < rows_.size(); ++row) {
      for (int n = 0; n < 3; ++n) table.columns[n][row] = rows_[row].values[n];
    }
    return table;
  }

 private:
  struct Row {
    double time;
    std::array<double, 3> values;
  };

  const Structure& structure_;
  Sampler sampler_;
  std::vector<Row> rows_;
};

class Hydrographs final : public Monitor {
 public:
  Hydrographs(const Input& input, const Works& works, const MonitorContext& context) : context_(context) {
    for (std::size_t n = 0; n < input.structures.size(); ++n)
      each_.emplace_back(input.structures[n], works, works.sites[n], context);
  }

  void observe(std::int64_t step) override {
    if (!context_.domain.communicator.is_root()) return;
#pragma omp parallel for schedule(static) if (each_.size() > 64)
    for (Hydrograph& hydrograph : each_) hydrograph.observe(step);
  }
  void checkpoint(Archive& archive) override {
    for (Hydrograph& hydrograph : each_) hydrograph.checkpoint(archive);
  }
  void conclude(std::int64_t /*step*/, Findings& findings) override {
    for (const Hydrograph& hydrograph : each_)
      findings.results[peak_of(hydrograph.structure())] = context_.domain.communicator.max(hydrograph.peak());
  }
  void close() override {
    if (!context_.domain.communicator.is_root()) return;
    std::map<std::pair<bool, std::vector<double>>, std::vector<NamedTable>> alike;
    for (; !each_.empty(); each_.pop_front())
      alike[{each_.front().structure().lies_along_line(), each_.front().times()}].push_back(each_.front().table());
    for (const auto& [kind, tables] : alike) {
      const auto& [is_line, times] = kind;
      write_alike_tables(context_.sink,
                         {{},
                          {{"discharge", is_line ? "to the right of the line" : "from the inlet to the outlet"},
                           {"headwater", is_line ? "water level upstream" : "water level at the inlet"},
                           {"tailwater", is_line ? "water level downstream" : "water level at the outlet"}}},
                         times, tables);
    }
  }

 private:
  MonitorContext context_;
  std::deque<Hydrograph> each_;
};

}  // namespace

OwnMonitors structure_monitors(const Input& input, const Works& works) {
  OwnMonitors own;
  if (input.structures.empty()) return own;
  own.open = [&](const MonitorContext& context, Monitors& monitors) {
    monitors.push_back(std::make_unique<Hydrographs>(input, works, context));
  };
  for (const Structure& structure : input.structures) {
    own.file_names.insert(own.file_names.end(), {structure.name + ".h5", structure.name + ".csv"});
    own.result_names.push_back(peak_of(structure));
  }
  return own;
}

}  // namespace undula::shallow_water
