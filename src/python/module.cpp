// The module `undula._engine`. scripts/undula/simulation.py is its one user.
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

#include "src/engine/cases.hpp"
#include "src/engine/gradient.hpp"
#include "src/engine/solvers.hpp"
#include "src/io/input/reference.hpp"
#include "src/python/conversion.hpp"

namespace undula::python {
namespace {

namespace nb = nanobind;

/// Calls `work(observer)` without the GIL. Now and then the observer takes it, to heed signals and to call `progress`.
/// What either raises stops the work, and is raised in place of its own exception.
template <class Work>
void observed(const nb::object& progress, const Work& work) {
  constexpr double kInterval = 0.05;
  std::exception_ptr raised;
  Stopwatch since_look;
  const auto observer = [&](std::optional<double> share) {
    if (raised || since_look.seconds() < kInterval) return static_cast<bool>(raised);
    const nb::gil_scoped_acquire gil;
    try {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
      if (share && !progress.is_none()) progress(*share);
    } catch (const nb::python_error&) {
      raised = std::current_exception();
    }
    since_look = {};
    return static_cast<bool>(raised);
  };
  try {
    const nb::gil_scoped_release released;
    work(observer);
  } catch (const Interrupted&) {
    if (raised) std::rethrow_exception(raised);
    PyErr_SetString(PyExc_KeyboardInterrupt, "another rank was interrupted");
    throw nb::python_error();
  }
}

/// From its handle in Fortran, which every MPI library has.
Communicator communicator_of(std::optional<int> handle) {
  if (!handle) return Communicator::self();
  if (!Communicator::world().has_mpi())
    throw InputError(
        "communicator: mpi4py uses another MPI library than Undula was built with; build it with that one");
  return Communicator::duplicate(MPI_Comm_f2c(*handle));
}

std::unique_ptr<Simulation> make(const nb::object& source, const nb::list& overrides, const nb::dict& arrays,
                                 std::optional<int> handle) {
  const Overrides values = to_values(overrides, arrays, true);
  const bool is_path = nb::isinstance<nb::str>(source);
  const Node tree = to_node(source);
  std::unique_ptr<Simulation> simulation;
  observed(nb::none(), [&](const Simulation::Observer& observer) {
    const Communicator communicator = communicator_of(handle);
    std::optional<Document> input;
    communicator.agree([&] {
      input = is_path ? Document::load(tree.text) : Document(tree, "source");
      values.apply(*input, "overrides");
    });
    simulation = std::make_unique<Simulation>(std::move(*input), communicator, observer);
  });
  return simulation;
}

nb::tuple to_tuple(Simulation::Result&& result) {
  return nb::make_tuple(to_python(std::move(result.records)), result.summary, result.input, result.warnings);
}

nb::tuple to_tuple(Simulation::Results&& results) {
  nb::list each;
  for (const Simulation::Result& result : results.cases)
    each.append(nb::make_tuple(result.summary, result.input, result.warnings));
  nb::dict repeated;
  if (const auto& own = results.repeated)
    repeated[own->name.c_str()] = own->texts.empty() ? nb::cast(own->values) : nb::cast(own->texts);
  return nb::make_tuple(to_python(std::move(results.records)), each, repeated);
}

nb::tuple run(Simulation& simulation, const nb::list& keys, const nb::dict& arrays, const nb::object& progress) {
  const Overrides values = to_values(keys, arrays, false);
  Simulation::Result result;
  observed(progress, [&](const Simulation::Observer& observer) { result = simulation.run(values, observer); });
  return to_tuple(std::move(result));
}

/// `cases` has the keys of each, and the `dimensions` are names and lengths.
nb::tuple run_all(Simulation& simulation, const std::vector<nb::list>& cases, const nb::dict& arrays,
                  const nb::dict& dimensions, const nb::object& progress) {
  const Overrides lent = to_values(nb::list(), arrays, false);
  std::vector<Overrides> values;
  for (const nb::list& keys : cases) {
    Overrides& own = values.emplace_back(to_values(keys, nb::dict(), false));
    for (const Assignment& key : own.keys) own.take_named_arrays(key.value, lent);
  }
  std::vector<SeriesLayout::Coordinate> numberings;
  for (const auto& [name, length] : dimensions)
    numberings.push_back(
        SeriesLayout::Coordinate::numbering(nb::cast<std::string>(name), nb::cast<std::size_t>(length)));
  Simulation::Results results;
  observed(progress,
           [&](const Simulation::Observer& observer) { results = simulation.run_all(values, numberings, observer); });
  return to_tuple(std::move(results));
}

/// The Gradient, and what `run` or `run_all` would give.
nb::tuple vjp(Simulation& simulation, const nb::list& keys, const nb::dict& arrays, const std::vector<std::string>& by,
              const nb::object& progress) {
  const Overrides values = to_values(keys, arrays, true);
  std::unique_ptr<Gradient> gradient;
  Simulation::Result result;
  Simulation::Results results;
  observed(progress, [&](const Simulation::Observer& observer) {
    gradient = std::make_unique<Gradient>(simulation, values, by, observer);
    if (gradient->is_repeated()) {
      results = gradient->run_all(observer);
    } else {
      result = gradient->run(observer);
    }
  });
  const nb::tuple outputs = gradient->is_repeated() ? to_tuple(std::move(results)) : to_tuple(std::move(result));
  return nb::make_tuple(std::move(gradient), outputs);
}

/// Each of the `arrays` is (monitor, array, values). Gives the derivatives, the warnings and the kernels' shares.
nb::tuple pull(Gradient& gradient, const nb::list& arrays, const Results& results, const nb::object& progress) {
  Seeds seeds{{}, results};
  for (const nb::handle entry : arrays)
    seeds.arrays[{nb::cast<std::string>(entry[0]), nb::cast<std::string>(entry[1])}] = borrow(entry[2]);
  Gradient::Found found;
  observed(progress, [&](const Simulation::Observer& observer) { found = gradient.pull(seeds, observer); });
  return nb::make_tuple(to_python(std::move(found.derivatives)), found.warnings, found.kernels);
}

/// For each column of a table of cases: its name, whether it is a key, and its cells.
nb::list read_cases(const Simulation& simulation, const std::string& file) {
  nb::list columns;
  const Factor table = Factor::reading(file, simulation.input());
  for (const Factor::Column& column : table.columns)
    columns.append(nb::make_tuple(column.name, column.is_key, column.cells));
  return columns;
}

std::string all_keys() {
  std::string text;
  for (const SolverInfo& solver : all_solvers()) {
    Input input(solver);
    text += key_reference(
        solver.name, [&](Section& section) { input.describe(section); }, Markup::markdown);
  }
  return text;
}

/// Its start, end, step and count of steps; None if the steps are adaptive.
nb::object timeline_of(const Simulation& simulation) {
  const Timeline& timeline = simulation.plan().timeline();
  if (timeline.adaptive) return nb::none();
  return nb::make_tuple(timeline.start, timeline.end, timeline.step, timeline.steps);
}

/// By the name of each axis, the coordinates of its nodes, or of its cells' centres if all fields lie there.
nb::dict axes_of(const Simulation& simulation) {
  nb::dict all;
  for (const Axis& axis : simulation.plan().domain().grid.axes) {
    const Place place = axis.is_centred ? Place::half : Place::node;
    std::vector<double> coordinates(axis.box_end(place));
    for (int n = 0; n < std::ssize(coordinates); ++n) coordinates[n] = axis.coordinate(place, n);
    all[axis.name().c_str()] = coordinates;
  }
  return all;
}

}  // namespace
}  // namespace undula::python

NB_MODULE(_engine, module) {  // NOLINT(performance-unnecessary-value-param)
  namespace nb = nanobind;
  using namespace undula;
  nb::set_leak_warnings(false);  // A notebook may hold a Simulation to its end.
  const nb::exception<InputError> input_error(module, "InputError");
  module.attr("version") = kVersion;
  module.attr("format_version") = kFormatVersion;
  module.attr("most_cases") = Cases::kMost;
  module.def("keys", python::all_keys);
  nb::class_<Gradient>(module, "Gradient")
      .def("pull", python::pull, nb::arg(), nb::arg(), nb::arg().none())
      .def_prop_ro("is_repeated", &Gradient::is_repeated)
      .def_prop_ro("storage", &Gradient::storage);
  nb::class_<Simulation>(module, "Simulation")
      .def(nb::new_(&python::make), nb::arg(), nb::arg(), nb::arg(), nb::arg().none())
      .def("run", python::run, nb::arg(), nb::arg(), nb::arg().none())
      .def("run_all", python::run_all, nb::arg(), nb::arg(), nb::arg(), nb::arg().none())
      .def("vjp", python::vjp, nb::arg(), nb::arg(), nb::arg(), nb::arg().none())
      .def_static("is_label", is_label)
      .def("read_cases", python::read_cases)
      .def("spelled", [](const Simulation& self, const std::string& key) { return spelled_key(key, self.input()); })
      .def_prop_ro("repetition_key", &Simulation::repetition_key)
      .def_prop_ro("warnings", &Simulation::warnings)
      .def_prop_ro("solver", [](const Simulation& self) { return self.plan().input().solver.name; })
      .def_prop_ro("devices", [](const Simulation& self) { return self.plan().placement().descriptions; })
      .def_prop_ro("timeline", python::timeline_of)
      .def_prop_ro("axes", python::axes_of);
}
