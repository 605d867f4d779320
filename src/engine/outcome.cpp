#include "src/engine/outcome.hpp"

#include "src/engine/json.hpp"

namespace undula {
namespace {

Json to_json(const std::optional<Norms>& norms) {
  if (!norms) return {{"l1", nullptr}, {"l2", nullptr}, {"max", nullptr}};
  return {{"l1", norms->l1}, {"l2", norms->l2}, {"max", norms->max}};
}

}  // namespace

std::string summary_json(const Case& plan, const Outcome& outcome) {
  const Grid& grid = plan.domain().grid;
  const PhaseSeconds& seconds = outcome.seconds;
  Json json = json_header();
  json["solver"] = plan.input().solver.name;
  json["status"] = outcome.status();
  if (!outcome.stopped_by.empty()) json["stopped_by"] = outcome.stopped_by;
  if (outcome.first_step > 0) json["resumed_at_step"] = outcome.first_step;
  if (!outcome.failure.empty()) json["failure"] = outcome.failure;
  json["steps"] = outcome.steps;
  json["time"] = outcome.time;
  json["step"] = mean_step(plan.timeline(), outcome);
  json["cells"] = static_cast<std::int64_t>(grid.cell_count());
  for (int a = 0; a < grid.dimension(); ++a) {
    json["spacing"].push_back(grid.axes[a].spacing_range()[0]);
    json["split"].push_back(plan.partition().split()[a]);
  }
  json["ranks"] = plan.partition().ranks();
  json["precision"] = plan.input().run.precision;
  json["pass_depth"] = plan.numerics().pass_depth;
  json["kernels"] = Json(outcome.kernels);
  if (plan.placement().members > 1) {
    json["ensemble"] = {{"members", plan.placement().members},
                        {"members_per_launch", outcome.members_a_launch},
                        {"borrowed_bytes", outcome.borrowed_bytes}};
  }
  json["step_seconds"] = outcome.step_seconds;
  json["cell_updates_per_second"] = outcome.cell_updates_per_second;
  json["seconds"] = {
      {"setup", seconds.setup},       {"stepping", seconds.stepping},       {"halo_wait", seconds.halo_wait},
      {"monitors", seconds.monitors}, {"diagnostics", seconds.diagnostics}, {"checkpoints", seconds.checkpoints},
      {"finish", seconds.finish}};
  json["memory"] = {{"device_bytes", outcome.device_bytes},
                    {"device_bytes_per_cell", static_cast<double>(outcome.device_bytes) / grid.cell_count()},
                    {"largest_rank_device_bytes", outcome.largest_rank_device_bytes},
                    {"largest_rank_host_bytes", outcome.largest_rank_host_bytes}};
  json["devices"] = plan.placement().descriptions;
  json["transport"] = plan.domain().transport.description;
  for (int rank = 0; rank < plan.partition().ranks(); ++rank)
    json["nodes_by_rank"].push_back(plan.partition().owned(rank).size());
  json["data_files"] = Json::object();
  for (const DataFile& file : plan.data_files()) json["data_files"][file.key] = file.checksum;
  json["input_checksum"] = plan.checksum();
  json["files"] = Json(outcome.files);
  json["warnings"] = plan.document().warnings();
  for (const std::string& warning : outcome.findings.warnings) json["warnings"].push_back(warning);
  json["errors"] = Json::object();
  for (const auto& [field, error] : outcome.errors) {
    json["errors"][field] = to_json(error.relative);
    json["errors"][field]["absolute"] = to_json(error.absolute);
  }
  json["results"] = Json::object();
  for (const auto& [name, value] : outcome.findings.results) {
    const std::size_t dot = name.find('.');
    Json& entry = json["results"][name.substr(0, dot)];
    (dot == std::string::npos ? entry : entry[name.substr(dot + 1)]) = value;
  }
  return json_text(json);
}

double mean_step(const Timeline& timeline, const Outcome& outcome) {
  if (!timeline.adaptive || outcome.steps == 0) return timeline.step;
  return (outcome.time - timeline.start) / static_cast<double>(outcome.steps);
}

}  // namespace undula
