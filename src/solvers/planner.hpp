#pragma once

#include "src/io/input/geometry.hpp"
#include "src/solvers/adjoint.hpp"

namespace undula {

/// What a solver asks of the split and offers to `run.pass_depth`.
struct Needs {
  int least_nodes_per_rank = 1;
  int deepest_pass = 1;
  int deepest_pass_on_cpu = 1;
  bool cuts_only_last_axis = false;
  int longest_batch = kLongestBatch;  ///< Fewer where `fault` has to look often.
};

struct Span {
  double start = 0;
  double end = 0;
};

struct StepLimit {
  double stable = 0;                      ///< The longest stable step.
  double courant_unit = 0;                ///< The step whose Courant number is 1.
  std::string cause = {};                 ///< What sets the limit, if not just the mesh and the speed.
  double preparing = 0;                   ///< The step that prepares the state, if there is one.
  double preparing_steps = 0;             ///< About how many of those it may take.
  double accurate = INFINITY;             ///< The longest default step that the outputs allow.
  std::string room_key = "time.courant";  ///< What leaves room in a Simulation's step for later values.
};

/// A standard case of `undula bench`: overrides of a file of inputs/bench/ for each kind of device.
struct BenchCase {
  std::vector<std::string> on_gpu;
  std::vector<std::string> on_cpu;
  std::string title = {};
  std::string input = {};  ///< The file's stem, if it is not the solver's name.
};

/// The monitors that no table asks for, and the files and results that they add.
struct OwnMonitors {
  std::function<void(const MonitorContext&, Monitors&)> open = [](const MonitorContext&, Monitors&) {};
  std::vector<std::string> file_names = {};
  std::vector<std::string> result_names = {};
};

/// A stepper that has not been prepared, with the case that it needs.
struct Trial {
  std::shared_ptr<const void> plan;
  std::unique_ptr<Stepper> stepper;
};

/// For a solver that chooses keys by trial runs.
struct TrialSetting {
  const Document& given;  ///< It has not been read.
  Communicator communicator;
  Grid box;  ///< No axes if that was left out.
  Span span;
  std::optional<double> step;
  bool is_double = false;
  /// For an input that leaves nothing out. Collective; throws InputError.
  std::function<Trial(Document)> make_trial;
};

/// Fits a solver's input to a mesh and a time step, and then builds its stepper. The methods that are given the
/// document complain or warn there.
class Planner {
 public:
  virtual ~Planner() = default;

  /// Those of its solver's `tried_keys` that the input leaves out and needs. The planner is of no use afterwards.
  /// Collective; throws InputError.
  virtual std::vector<Assignment> choose_by_trials(Document& /*document*/, const TrialSetting& /*setting*/) {
    return {};
  }
  /// Lets a solver whose mesh may be graded, or may follow its data, have a say in its cells.
  virtual void shape_mesh(MeshInput& /*mesh*/, Document& /*document*/) {}
  /// Sets the ends of the axes, and checks what the input places on the grid. For later values of a Simulation, the
  /// axes come with the layers that they must keep.
  virtual Needs lay_out(Grid& grid, bool is_double, Document& document) = 0;

  // These need `lay_out`.
  virtual std::vector<FieldInfo> fields() const = 0;
  virtual OwnMonitors own_monitors() const { return {}; }
  /// The device memory of a rank that owns `owned`, at most.
  virtual double memory_bytes(const Grid& grid, const Box& owned, const Numerics& numerics) const = 0;
  /// How the work lies, if it is not even. Collective; throws InputError.
  virtual std::optional<Workload> workload(const Domain& /*domain*/) const { return {}; }
  /// A case that takes a moment and is as fast a cell as this input, by which to share cells between unequal devices.
  virtual BenchCase calibration_case() const = 0;
  /// Looks through the fields of the input without keeping them. Collective; throws InputError.
  virtual StepLimit step_limit(const Domain& domain, Span span, const Numerics& numerics) = 0;

  // These need `step_limit`.
  virtual void review(const Grid& /*grid*/, const Timeline& /*timeline*/, Document& /*document*/) const {}
  /// The keys with which later values of a Simulation get the same mesh and absorbing layers as the `resolved` input.
  virtual std::vector<Assignment> reservations(const Document& /*resolved*/) const { return {}; }
  /// Makes no collective call. The stepper must not outlive the planner or the domain.
  virtual std::unique_ptr<Stepper> build(const Domain& domain, const Timeline& timeline,
                                         const Numerics& numerics) const = 0;
  /// Has a stepper that was built and started for other values of the `changed` keys begin again with these, and the
  /// same taps. False if it cannot, and another must be built. Collective.
  virtual bool renew(Stepper& /*stepper*/, const Timeline& /*timeline*/,
                     const std::set<std::string>& /*changed*/) const {
    return false;
  }

  /// The tables whose numbers its adjoint can differentiate by. With none, two more runs do that for each number.
  virtual std::vector<std::string> differentiable_tables() const { return {}; }
  /// It must not outlive the planner. Collective; throws InputError for an unknown that it cannot serve.
  virtual std::unique_ptr<Adjoint> make_adjoint(const AdjointSetup& /*setup*/) const {
    throw InputError("this solver has no gradients; calibrate it with a sweep, whose cases run as an ensemble");
  }
};

}  // namespace undula
