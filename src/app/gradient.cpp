#include "src/app/gradient.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "src/app/report.hpp"
#include "src/app/resuming.hpp"
#include "src/engine/gradient.hpp"
#include "src/engine/json.hpp"
#include "src/formula/spelling.hpp"
#include "src/io/output/folder_lock.hpp"
#include "src/io/text_file.hpp"

namespace undula {
namespace {

constexpr const char* kGradientStem = "gradient";

bool is_of_numbers(const Derivative& derivative) {
  return derivative.dimensions.empty() || derivative.dimensions[0].name == "index";
}

/// In lists like those of its key.
Json nested(std::span<const Derivative::Dimension> dimensions, std::span<const double> values) {
  if (dimensions.empty()) return values[0];
  Json list = Json::array();
  const std::size_t each = values.size() / dimensions[0].coordinates.size();
  for (std::size_t first = 0; first < values.size(); first += each)
    list.push_back(nested(dimensions.subspan(1), values.subspan(first, each)));
  return list;
}

/// An array for each key. Those that lie on other coordinates than an earlier one have their own dimensions.
void write_arrays(const Derivatives& derivatives, Sink& sink) {
  SeriesLayout layout{.leading = ""};
  for (const auto& [key, derivative] : derivatives) {
    if (is_of_numbers(derivative)) continue;
    SeriesLayout::Array& array = layout.arrays.emplace_back(SeriesLayout::Array{key, "the derivative by each sample"});
    for (auto [name, coordinates] : derivative.dimensions) {
      auto known = std::ranges::find(layout.coordinates, name, &SeriesLayout::Coordinate::name);
      if (known != layout.coordinates.end() && known->values != coordinates) {
        name += "_" + key;
        known = layout.coordinates.end();
      }
      if (known == layout.coordinates.end()) layout.coordinates.push_back({name, coordinates});
      array.dimensions.push_back(name);
    }
  }
  if (layout.arrays.empty()) return;
  const std::unique_ptr<Series> file = sink.open(kGradientStem, layout, Communicator::self());
  for (std::size_t n = 0; n < layout.arrays.size(); ++n) {
    const Derivative& derivative = derivatives.at(layout.arrays[n].name);
    Shape shape;
    for (const Derivative::Dimension& dimension : derivative.dimensions) shape.push_back(dimension.coordinates.size());
    file->write(n, Shape(shape.size()), shape, ValueType::float64, derivative.values.data());
  }
}

void require_result(const Case& plan, const std::string& result) {
  std::vector<std::string> names = plan.solver_results();
  for (const auto& monitor : plan.input().monitors)
    std::ranges::copy(monitor->result_names(), std::back_inserter(names));
  if (std::ranges::count(names, result) == 0)
    throw InputError(fmt::format("--of: the run has no result {}; it has {}", quote(result), fmt::join(names, ", ")));
}

}  // namespace

void gradient(const Document& input, const GradientRequest& request, const OutputFolder& folder,
              const Communicator& communicator, Supervisor& supervisor) {
  const bool speaks = communicator.is_root();
  Simulation simulation(input, communicator, {});
  const Case& plan = simulation.plan();
  require_result(plan, request.result);
  FolderLock lock(communicator, folder.path);
  const OutputPlan output{{kInputName, kSummaryName, std::string(kGradientStem) + ".h5"}, plan.document().files_read()};
  folder.check(communicator, output);
  Gradient gradient(simulation, {}, request.keys, {});
  if (speaks) {
    fmt::print("{}{}  gradient  {}\n", describe_plan(plan), describe_devices(plan.placement()), gradient.storage());
    print_warnings(plan.document().warnings());
  }

  // It leaves nothing to resume, so a signal may end it at once.
  supervisor.enter("gradient");
  const Stopwatch watch;
  Simulation::Result run = gradient.is_repeated() ? Simulation::Result() : gradient.run({});
  const Gradient::Found found = gradient.pull({{}, {{request.result, 1}}}, {});
  const double value = (gradient.is_repeated() ? found.results : run.results).at(request.result);
  supervisor.commit(communicator);
  lock.secure();
  folder.claim(communicator, output);
  supervisor.leave();
  if (!speaks) return;

  std::erase_if(run.warnings, [&](const std::string& warning) {
    return std::ranges::count(plan.document().warnings(), warning) > 0;
  });
  print_warnings(run.warnings);
  print_warnings(found.warnings);
  Json summary = Json::parse(gradient.is_repeated() ? summary_json(plan, {}) : run.summary);
  for (const std::string& warning : found.warnings) summary["warnings"].push_back(warning);
  summary["gradient"] = {{"of", request.result},
                         {"value", value},
                         {"storage", gradient.storage()},
                         {"kernels", found.kernels},
                         {"seconds", watch.seconds()}};
  summary["gradients"] = Json::object();
  fmt::print("{} = {:.9g}{}\n", request.result, value, gradient.is_repeated() ? ", summed over the runs" : "");
  for (const std::string& key : request.keys) {
    const Derivative& derivative = found.derivatives.at(key);
    if (is_of_numbers(derivative)) summary["gradients"][key] = nested(derivative.dimensions, derivative.values);
    fmt::print("  by {}: {}\n", key,
               is_of_numbers(derivative) ? fmt::format("{:.9g}", fmt::join(derivative.values, ", "))
                                         : fmt::format("{} values, in {}.h5", derivative.values.size(), kGradientStem));
  }
  Provenance provenance = provenance_of(plan.input(), plan.document());
  write_text(folder.path / kInputName, provenance.input);
  FolderSink sink(folder.path, std::move(provenance));
  write_arrays(found.derivatives, sink);
  write_text(folder.path / kSummaryName, summary.dump(2) + "\n");
  fmt::print("  output    {}\n", folder.path.string());
}

}  // namespace undula
