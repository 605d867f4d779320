// The keys of a Case that its solver chooses by trial runs.
#include <fmt/format.h>

#include "src/engine/run.hpp"
#include "src/engine/solvers.hpp"

namespace undula {
namespace {

const SolverInfo* solver_with_trials(const Document& document) {
  const Node* name = document.find("solver");
  for (const SolverInfo& solver : all_solvers()) {
    if (name != nullptr && name->text == solver.name && !solver.tried_keys.empty()) return &solver;
  }
  return nullptr;
}

std::string kind_of(const Node* table) {
  const Node* kind = table != nullptr && table->type == Node::Type::table ? table->find("kind") : table;
  return kind != nullptr ? kind->text : "";
}

}  // namespace

void keep_choices(Document& document, const Node& earlier) {
  const SolverInfo* solver = solver_with_trials(document);
  for (const std::string& path : solver != nullptr ? solver->tried_keys : std::vector<std::string>()) {
    const std::string name = path.substr(0, path.find('.'));
    const Node* table = earlier.find(name);
    const Node* value = table != nullptr ? table->find(path.substr(name.size() + 1)) : nullptr;
    if (value == nullptr || document.find(path) != nullptr || kind_of(table) != kind_of(document.find(name))) continue;
    if (path != "mesh.cells" || document.find("mesh.spacing") == nullptr) document.set(path, *value, "");
  }
}

void Case::choose_by_trials(const Communicator& communicator, Options options) {
  if (solver_with_trials(document_) == nullptr) return;
  Document read = document_;
  std::unique_ptr<Input> input;
  communicator.agree([&] { input = read_input(read); });
  if (options.rehearsed_ranks) options.rehearsed_ranks = 1;
  const auto make_trial = [&](Document document) {
    const auto plan = std::make_shared<const Case>(std::move(document), communicator, options);
    if (options.note)
      options.note(fmt::format("trial runs have grown to {:.0f} cells", plan->domain().grid.cell_count()));
    return Trial{plan, build_stepper(*plan, false)};
  };
  const TimeInput& time = input->time;
  for (Assignment& key : input->planner->choose_by_trials(read, {document_,
                                                                 communicator,
                                                                 input->mesh.box(),
                                                                 {time.start, time.end},
                                                                 time.step,
                                                                 input->run.precision == "double",
                                                                 make_trial}))
    document_.set(key.path, std::move(key.value), "");
  if (options.note) options.note("");
}

}  // namespace undula
