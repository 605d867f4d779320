#include "src/app/converge.hpp"

#include <fmt/format.h>

#include <fstream>

#include "src/formula/spelling.hpp"
#include "src/io/data/text_cells.hpp"
#include "src/io/text_file.hpp"

namespace undula {
namespace {

constexpr double kOrderTolerance = 0.2;
constexpr const char* kOrigin = "converge";
constexpr const char* kFinalFields = "converge-fields";

struct Level {
  Document document;
  std::string name;
  std::string cells;
  double cell_count = 0;
  double step = 0;
  Outcome outcome = {};
};

struct Row {
  const Level* level;
  std::string field;
  double error;
  std::optional<double> order;
};

Node multiplied(const Node& value, int factor) {
  return value.is_number() ? Node::of(value.number * factor) : Node::of(fmt::format("{} * ({})", factor, value.text));
}

class Study {
 public:
  Study(const Document& document, StudyOptions options, OutputFolder folder, Communicator communicator,
        Supervisor& supervisor)
      : options_(std::move(options)),
        folder_(std::move(folder)),
        communicator_(std::move(communicator)),
        supervisor_(supervisor),
        given_(document),
        base_(document, communicator_),
        has_exact_(std::ranges::any_of(base_.input().exact, [](const auto& exact) { return exact.has_value(); })) {
    keep_choices(given_, base_.document().root());
    check_options();
    plan_levels();
  }

  void run() {
    OutputPlan output{{kStudyTableName}, base_.document().files_read(), disk_bytes_};
    for (const Level& level : levels_) output.names.push_back(level.name + "/");
    FolderLock lock(communicator_, folder_.path);
    folder_.check(communicator_, output);
    if (folder_.resume) require_same_study();
    supervisor_.commit(communicator_);
    lock.secure();
    folder_.claim(communicator_, output);
    if (communicator_.is_root()) {
      fmt::print("{}: {} levels, refining {}, against {}\n{}", given_.file().string(), options_.levels, options_.refine,
                 compares_levels() ? "the next finer level" : "[exact]", describe_devices(base_.placement()));
      print_warnings(base_.document().warnings());
    }
    // A level that is compared with the next finer one needs that to have run.
    for (int n = 0; n < options_.levels; ++n)
      run_level(compares_fields_of_levels() ? options_.levels - 1 - n : n, lock);
    lock.require_in_place();
    const std::vector<Row> rows = tabulate();
    if (communicator_.is_root()) report(rows);
    if (options_.expected_order) judge(rows, *options_.expected_order);
  }

 private:
  bool compares_levels() const { return options_.result || !has_exact_; }
  bool compares_fields_of_levels() const { return !options_.result && !has_exact_; }

  const Node* preparing_step() const {
    const std::optional<std::string>& key = base_.input().solver.preparing_step;
    return key ? base_.document().root().find("initial")->find(*key) : nullptr;
  }

  std::vector<std::string> compared_fields() const {
    std::vector<std::string> names;
    for (const FieldInfo& field : base_.fields()) {
      if (!field.is_derived) names.push_back(field.name);
    }
    return names;
  }

  void check_options() const {
    const int fewest = compares_levels() ? 3 : 2;
    if (options_.levels < fewest) {
      throw InputError(fmt::format("--levels is {}, but an order takes {}{}", options_.levels, fewest,
                                   compares_levels() ? " when levels are compared with each other" : ""));
    }
    if (base_.timeline().steps == 0 && preparing_step() == nullptr && (!options_.result || options_.refine == "time"))
      throw InputError(given_.where("time.end") + ": a study needs a run of some length");
    if (compares_fields_of_levels() && !base_.domain().grid.is_uniform()) {
      throw InputError(given_.where("mesh") + ": a study on a graded mesh needs [exact] or --result");
    }
    if (!options_.result) return;
    std::vector<std::string> names = base_.solver_results();
    for (const auto& monitor : base_.input().monitors)
      std::ranges::copy(monitor->result_names(), std::back_inserter(names));
    if (std::ranges::count(names, *options_.result) > 0) return;
    throw InputError(fmt::format("--result: this input has no result {}{}", quote(*options_.result),
                                 suggest(*options_.result, names)));
  }

  /// Its table may grow, but must lose no row.
  void require_same_study() {
    communicator_.agree([&] {
      const auto refuse = [&](const std::string& what) {
        throw InputError(
            fmt::format("--resume: {} holds a study {}; replace it with --overwrite, or choose another --output",
                        quote(folder_.path.string()), what));
      };
      if (std::ranges::count(folder_.listed_names(), fmt::format("level_{}/", options_.levels)) > 0)
        refuse("of more levels");
      std::ifstream table(folder_.path / kStudyTableName);
      std::string row;
      std::getline(table, row);  // The headings.
      if (!std::getline(table, row)) return;
      const std::string studied = cells_of(row, ',').at(2);
      const std::vector<std::string>& fields = base_.input().solver.fields;
      if (options_.result ? studied != *options_.result : std::ranges::count(fields, studied) == 0)
        refuse("of " + quote(studied));
    });
    for (int n = 0; n < options_.levels; ++n) {
      communicator_.agree([&] { FolderLock::require_free(folder_of(n).path); });
      if (communicator_.max(folder_of(n).listed_names().empty() ? 0 : 1) == 0) continue;
      const std::unique_ptr<Case> plan = plan_level(n);
      communicator_.agree([&] { find_finished_run(*plan, folder_of(n).path); });
    }
  }

  OutputFolder folder_of(int level) const {
    return {folder_.path / levels_[level].name, folder_.overwrite, folder_.resume};
  }

  /// The input with `factor` times the cells, in the mesh and in its absorbing layers.
  Document refined(int factor) const {
    Document document = given_;
    std::vector<double> cells;
    for (const Axis& axis : base_.domain().grid.axes) cells.push_back(static_cast<double>(axis.cells()) * factor);
    if (const Node* parts = base_.document().root().find("mesh")->find("subdivide")) {
      document.set("mesh.subdivide", multiplied(*parts, factor), kOrigin);
    } else {
      document.set("mesh.cells", Node::of(cells), kOrigin);
    }
    // Fields can only be compared at the same time.
    if (!options_.result) document.root().find("time")->erase("decay");
    for (Node side : base_.document().root().find("boundary")->children) {
      const Node* layer = side.find("cells");
      if (layer == nullptr) continue;
      side.set("cells", multiplied(*layer, factor));
      document.set("boundary." + side.name, side, kOrigin);
    }
    return document;
  }

  /// How many of a level's steps make one of the unrefined input.
  int shortening_of(int level) const { return 1 << (options_.refine == "space" ? options_.levels - 1 : level); }

  /// The step of the unrefined input: `own`, or that which the study in the folder began with. Throws InputError if
  /// that study cannot be taken to this `time.end`.
  double step_to_go_on_with(double own) const {
    const TimeInput& time = base_.input().time;
    for (int n = 0; folder_.resume && n < options_.levels; ++n) {
      const std::optional<RecordedInput> earlier = input_in(folder_.path / fmt::format("level_{}", n));
      if (!earlier) continue;
      const double stored = earlier->step() ? *earlier->step() * shortening_of(n) : own;
      const double steps = (time.end - time.start) / stored;
      const bool fits = own == 0 || (time.step || time.courant ? std::abs(stored - own) < 1e-12 * own
                                                               : std::abs(steps - std::round(steps)) < 1e-12 * steps);
      const double end = earlier->end(base_.document());
      if (end == time.end || (fits && !compares_fields_of_levels())) return fits ? stored : own;
      throw InputError(fmt::format(
          "{}: it is {}, but {} holds a study to {}, {}; replace it with --overwrite, or choose another --output",
          given_.where("time.end"), time.end, quote(folder_.path.string()), end,
          compares_fields_of_levels()
              ? "whose levels are compared with each other's fields at that time"
              : fmt::format("whose step of {:.9g} {}", stored,
                            time.step || time.courant ? "would change with the end" : "does not divide the new run")));
    }
    return own;
  }

  void plan_levels() {
    const int finest = 1 << (options_.levels - 1);
    const bool refines_space = options_.refine != "time";
    std::int64_t steps = base_.timeline().steps;
    const bool follows_courant = base_.timeline().adaptive && !base_.input().time.step;
    if (refines_space && steps > 0 && !base_.input().time.step && !follows_courant) {
      // A finer mesh may find a higher speed, and then needs more than its share of steps.
      const Case fine(refined(finest), communicator_);
      const double needed = static_cast<double>(steps) * base_.timeline().step / (fine.step_limit().stable * finest);
      steps = std::max(steps, static_cast<std::int64_t>(std::ceil(needed * 1.001)));
    }
    const double duration = base_.timeline().end - base_.timeline().start;
    double longest = steps > 0 && !follows_courant ? duration / static_cast<double>(steps) : 0;
    communicator_.agree([&] { longest = step_to_go_on_with(longest); });
    for (int n = 0; n < options_.levels; ++n) {
      Document document = refined(refines_space ? 1 << n : 1);
      const int shortening = shortening_of(n);
      if (follows_courant) {
        const double courant = base_.timeline().adaptive->courant * (refines_space ? 1 << n : 1) / shortening;
        document.set("time.courant", Node::of(courant), kOrigin);
      } else if (steps > 0) {
        document.set("time.step", Node::of(longest / shortening), kOrigin);
      }
      if (const Node* step = preparing_step())
        document.set("initial." + step->name, Node::of(base_.step_limit().preparing / shortening), kOrigin);
      if (compares_fields_of_levels() && n > 0) {
        document.set(fmt::format("monitor.{}.kind", kFinalFields), Node::of("snapshot"), kOrigin);
        document.set(fmt::format("monitor.{}.fields", kFinalFields), Node::of(compared_fields()), kOrigin);
      }
      const Case plan(document, communicator_);
      disk_bytes_ += plan.least_disk_bytes();
      levels_.push_back(
          {document, fmt::format("level_{}", n), describe_cells(plan.domain().grid), plan.domain().grid.cell_count()});
    }
  }

  std::unique_ptr<Case> plan_level(int n) {
    Level& level = levels_[n];
    if (compares_fields_of_levels() && n + 1 < options_.levels) {
      const auto finer =
          std::filesystem::absolute(folder_.path / levels_[n + 1].name / (std::string(kFinalFields) + ".h5"));
      for (const std::string& field : compared_fields()) {
        level.document.set("exact." + field + ".file", Node::of(finer.string()), kOrigin);
        level.document.set("exact." + field + ".dataset", Node::of(field), kOrigin);
      }
    }
    return plan_for(folder_of(n), level.document, communicator_);
  }

  void run_level(int n, const FolderLock& lock) {
    lock.require_in_place();
    Level& level = levels_[n];
    if (communicator_.is_root()) fmt::print("{}: {} cells\n", level.name, level.cells);
    supervisor_.enter("set-up");
    const std::unique_ptr<Case> plan = plan_level(n);
    level.outcome = run_case(*plan, folder_of(n), Voice::progress, supervisor_, 0, &lock);
    supervisor_.leave();
    level.step = mean_step(plan->timeline(), level.outcome);
    if (plan->timeline().steps == 0) level.step = plan->step_limit().preparing;
  }

  /// Relative, unless what it is compared with is zero.
  std::map<std::string, double> errors_of(int n) const {
    std::map<std::string, double> errors;
    if (!options_.result) {
      for (const auto& [field, error] : levels_[n].outcome.errors)
        errors[field] = error.relative.value_or(error.absolute).l2;
    } else if (n + 1 < options_.levels) {
      const double finer = levels_[n + 1].outcome.findings.results.at(*options_.result);
      errors[*options_.result] = std::abs(levels_[n].outcome.findings.results.at(*options_.result) - finer) /
                                 (finer != 0 ? std::abs(finer) : 1);
    }
    return errors;
  }

  std::vector<Row> tabulate() const {
    std::vector<Row> rows;
    for (int n = 0; n < options_.levels; ++n) {
      for (const auto& [field, error] : errors_of(n)) {
        if (error == 0 && errors_of(0).at(field) == 0 && errors_of(0).size() > 1)
          continue;  // A component that stays zero.
        const double order = n > 0 ? std::log2(errors_of(n - 1).at(field) / error) : NAN;
        rows.push_back({&levels_[n], field, error, std::isfinite(order) ? std::optional(order) : std::nullopt});
      }
    }
    return rows;
  }

  void report(const std::vector<Row>& rows) const {
    std::string csv = "cells,step,field,error,order\n";
    fmt::print("\n{:>18}  {:>12}  {:>14}  {:>10}  {:>6}\n", "cells", "step", "field", "error", "order");
    for (const auto& [level, field, error, order] : rows) {
      csv += fmt::format("{:.0f},{},{},{},{}\n", level->cell_count, level->step, field, error,
                         order ? fmt::format("{}", *order) : "");
      fmt::print("{:>18}  {:>12.6g}  {:>14}  {:>10.3e}  {:>6}\n", level->cells, level->step, field, error,
                 order ? fmt::format("{:.2f}", *order) : "");
    }
    write_text(folder_.path / kStudyTableName, csv);
    fmt::print("\nwritten to {}\n", (folder_.path / kStudyTableName).string());
  }

  static void judge(const std::vector<Row>& rows, double expected) {
    for (const Row& row : rows) {
      if (row.level != rows.back().level || row.order.value_or(-INFINITY) >= expected - kOrderTolerance) continue;
      throw RunFailure(fmt::format(
          "the observed order of {} between the finest levels is {}; expected {}, less {} at most", row.field,
          row.order ? fmt::format("{:.2f}", *row.order) : "undefined", expected, kOrderTolerance));
    }
  }

  StudyOptions options_;
  OutputFolder folder_;
  Communicator communicator_;
  Supervisor& supervisor_;
  Document given_;
  Case base_;
  bool has_exact_;
  std::vector<Level> levels_;
  double disk_bytes_ = 0;
};

}  // namespace

void converge(const Document& document, const StudyOptions& options, const OutputFolder& folder,
              const Communicator& communicator, Supervisor& supervisor) {
  Study(document, options, folder, communicator, supervisor).run();
}

}  // namespace undula
