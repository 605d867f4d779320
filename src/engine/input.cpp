#include "src/engine/input.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "src/engine/recorded_input.hpp"
#include "src/engine/solvers.hpp"
#include "src/formula/spelling.hpp"
#include "src/io/dates.hpp"

namespace undula {

void TimeInput::describe(Section& section, Stepping stepping) {
  Key& first = section.optional("start", start, "The time of the initial state. A date makes that time 0.");
  first.read = [this](const Value& value) { start = date_in(value.node) ? 0 : value.number(); };
  Key& last = section.required("end", end, "The time at which the run ends. It may be a date if `start` is one.");
  last.read = [this](const Value& value) {
    const std::optional<Date> date = date_in(value.node);
    const std::optional<Date> origin = date ? start_date(value.document) : std::nullopt;
    if (date && !origin) throw InputError("it is a date, so time.start must be one too");
    end = date ? seconds_since(*origin, *date) : value.number();
  };
  first.type = last.type = "number or date";
  if (stepping == Stepping::adaptive) {
    section.optional("step", step, "The longest step. Steps shorten wherever `courant` needs it.").above(0);
    section.optional("courant", courant, "Each step times the highest sum over the axes of wave speed over spacing.")
        .defaults_to(Node::of(0.45))
        .above(0)
        .at_most(0.5);
  } else if (stepping == Stepping::given) {
    section
        .optional("step", step, "The time step; it shrinks until it divides the run. By default trial runs choose it.")
        .above(0);
  } else {
    section
        .optional("step", step,
                  "The time step; it shrinks until it divides the run. By default the largest stable "
                  "step that divides the run and, where it can, each monitor's `every`.")
        .above(0);
    section.optional("courant", courant, "The step as a multiple of the smallest spacing over the highest speed.")
        .above(0)
        .instead_of("step");
  }
  section.then([this] {
    if (end < start) throw InputError(fmt::format("end is {}, which is before the start, {}", end, start));
  });
}

void RunInput::describe(Section& section) {
  section.optional("precision", precision, "Of the fields.").one_of({"single", "double"});
  section.optional("device", device,
                   "`cpu`, `gpu`, `gpu:N` for one card, or `auto`: a GPU where there is one. With `cpu+gpu`, each GPU "
                   "gets one rank and the others take the CPU.");
  section.optional("share_gpu", share_gpu,
                   "Give cells to every rank, also where several have one GPU. That is far slower than one rank a GPU, "
                   "and is for tests. `split` and `weights` imply it.");
  section.optional("split", split, "Ranks along each axis. By default the split that cuts the fewest cells apart.")
      .at_least(1);
  section
      .optional("weights", weights, "Each rank's share of the cells, for unequal devices. It cuts only the last axis.")
      .above(0)
      .at_most(1e15)
      .instead_of("split");
  section
      .optional("transport", transport,
                "How cells travel between GPUs. `auto` takes the first of the others that works. `cuda_aware` trusts "
                "that the MPI library is.")
      .one_of(kTransportNames);
  section.optional("loopback", loopback,
                   "Send a rank's own periodic wraps through MPI too, to time an exchange on one device.");
  section.optional(
      "stress", stress,
      "To test a transport: poison cells in transit with NaN, and delay ranks at random. It must change no result.");
  section
      .optional("pass_depth", pass_depth,
                "The most steps for each trip through memory. It changes speed and memory, "
                "never results; 1 runs the textbook kernel. By default the deepest that fits.")
      .at_least(1);
  section.optional("checkpoint_every", checkpoint_every,
                   "The wall time between checkpoints, as in `30m`. There is then one at the end too.");
  section
      .optional("gradient_storage", gradient_storage,
                "How often a gradient keeps the forward field: as its `band` needs, which is the default, or at "
                "`every_step`, which is exact to rounding.")
      .one_of({"band", "every_step"});
  section
      .optional("gradient_memory", gradient_memory,
                "The GiB that a rank may give to that field. By default a quarter of what is free. It changes speed, "
                "never results.")
      .at_least(0);
  section.optional("data", data, "A folder in which to look for files that are not beside the input.");
  section.then([this] {
    const std::optional<DeviceRequest> parsed = DeviceRequest::parse(device);
    if (!parsed)
      throw InputError(fmt::format("device is {}; expected auto, cpu, gpu, gpu:N or cpu+gpu", quote(device)));
    request = *parsed;
    if (checkpoint_every) checkpoint_seconds = parse_duration(*checkpoint_every);
  });
}

Input::Input(const SolverInfo& info) : solver(info), tables(info.make_tables()), exact(info.fields.size()) {
  run.precision = info.is_double_by_default ? "double" : "single";
}

void Input::describe(Section& section) {
  section.about("Solves " + solver.equation + ". Any number may be a formula, in quotes, of the parameters.");
  section.mention("solver", "text", "The solver.").one_of({solver.name}).is_required = true;
  section.mention("parameters", "table", "Named numbers and formulas, for use in other formulas.");
  section.table("mesh", "The box and its cells. Absorbing layers are added outside it.", [this](Section& table) {
    mesh.describe(table, solver.mesh);
    tables->describe_mesh(table);
  });
  section.table("time", "The span of the run and its step.", [this](Section& table) {
    time.describe(table, solver.stepping);
    tables->describe_time(table);
  });
  section.table("run", "How the work is done.", [this](Section& table) { run.describe(table); });
  tables->describe(section);
  section.then([this, document = section.document()] {
    if (start_date(*document) && tables->unit_of("time") != "s")
      document->complain("time.start", "a date needs a run whose unit of time is the second");
  });
  describe_monitors(section, solver.fields, solver.usual_fields, tables->monitor_kinds(), monitors);
  section.table("exact", "A known solution. The error at the end goes into the summary and drives `converge`.",
                [this](Section& table) {
                  for (std::size_t n = 0; n < exact.size(); ++n)
                    table.optional(solver.fields[n], exact[n], "The exact field.").of_time();
                });
}

std::unique_ptr<Input> read_input(Document& document) {
  std::unique_ptr<Input> input;
  document.attempt("solver", [&] {
    const Node* name = document.root().find("solver");
    if (name == nullptr || name->type != Node::Type::string) {
      throw InputError(fmt::format("the file must start by naming one of: {}; as in solver = \"{}\"",
                                   fmt::join(solver_names(), ", "), solver_names()[0]));
    }
    input = std::make_unique<Input>(solver_named(name->text));
  });
  if (input) {
    const Node* mesh = document.root().find("mesh");
    const Node* corner = mesh != nullptr ? mesh->find("lower") : nullptr;
    const MeshRules& rules = input->solver.mesh;
    document.define_parameters(rules.axes_of(corner != nullptr  ? corner->children.size()
                                             : rules.count_axes ? rules.count_axes(document.root())
                                                                : 0));
    read_document(document, [&](Section& section) { input->describe(section); });
  }
  document.raise_complaints();
  input->planner = input->tables->make_planner();
  return input;
}

Provenance provenance_of(const Input& input, const Document& document) {
  const auto unit_of = [&input, start = start_date(document)](std::string name) {
    if (start && name == "time") return cf_time_units("seconds", *start);
    for (const std::string_view ending : {"_half", "_re", "_im"}) {
      if (name.ends_with(ending)) name.resize(name.size() - ending.size());
    }
    return input.tables->unit_of(name.starts_with("peak_") ? name.substr(5) : name);
  };
  return {input.solver.name, recorded_input(document), nullptr, unit_of};
}

}  // namespace undula
