// What a solver gives the run loop. A Model is its input, checked step by step; a Solver is its fields in motion.
#pragma once

#include "kernels/core/taps.hpp"
#include "src/io/input/geometry.hpp"
#include "src/io/monitors/diagnostics.hpp"

namespace undula {

/// Every full pass depth divides this, so pauses that are multiples of it apart leave no steps over.
inline constexpr int kStepMultiple = 24;
/// The most steps that a solver is asked for at once.
inline constexpr int kLongestBatch = 40 * kStepMultiple;

struct Numerics {
  bool is_double = false;
  int pass_depth = 1;
};

class Solver : public FieldSource {
 public:
  /// The part of the set-up that needs other ranks. From here on, `taps` are recorded after every step.
  virtual void start(const std::vector<Tap>& taps) = 0;

  /// Gives the device `steps` steps, after the n-th of which tap `slot` goes to `samples(slot, n)`. Returns how many
  /// it took: fewer only if the last of them makes a field infinite or NaN. Collective.
  virtual int advance(int steps, const View<double>& samples) = 0;

  virtual std::vector<Diagnostic> diagnostics() = 0;
  /// The time so far spent waiting for other ranks' cells.
  virtual double waited_seconds() const = 0;
};

/// What a solver asks of the split and offers to `run.pass_depth`.
struct Needs {
  int least_nodes_per_rank = 1;
  int deepest_pass = 1;
  int deepest_pass_on_cpu = 1;
};

struct StepLimit {
  double stable = 0;        ///< The longest stable step.
  double courant_unit = 0;  ///< The step whose Courant number is 1.
  std::string cause = {};   ///< What sets the limit, if not just the mesh and the speed.
};

/// The methods are called in this order. Those given the document complain or warn there.
class Model {
 public:
  virtual ~Model() = default;

  /// Declares the solver's own tables.
  virtual void describe(Section& section) = 0;
  /// Declares its own keys of [time], and names its own kinds of monitor.
  virtual void describe_time(Section& /*section*/) {}
  virtual MonitorKinds monitor_kinds() { return {}; }
  /// Sets the ends of the axes, and checks what the input places on the grid.
  virtual Needs lay_out(Grid& grid, bool is_double, Document& document) = 0;
  virtual std::vector<FieldInfo> fields() const = 0;
  /// The device memory of a rank that owns `owned`, at most.
  virtual double memory_bytes(const Grid& grid, const Box& owned, const Numerics& numerics) const = 0;
  /// Looks through the fields of the input without keeping them. Collective; throws InputError.
  virtual StepLimit survey(const Domain& domain, double start, const Numerics& numerics) = 0;
  virtual void review(const Grid& grid, const Timeline& timeline, Document& document) const = 0;
  /// Makes no collective call. The solver must not outlive the model or the domain.
  virtual std::unique_ptr<Solver> build(const Domain& domain, const Timeline& timeline,
                                        const Numerics& numerics) const = 0;
  /// A monitor that no table asks for, or null.
  virtual std::unique_ptr<Monitor> open_own_monitor(const MonitorContext& /*context*/) const { return nullptr; }
};

/// A standard case of `undula bench`: overrides of inputs/bench/SOLVER.toml for each kind of device.
struct BenchCase {
  std::vector<std::string> on_gpu;
  std::vector<std::string> on_cpu;
  std::string title;
};

struct SolverInfo {
  std::string name;
  std::string equation;
  MeshRules mesh;
  std::vector<std::string> fields;
  std::vector<std::string> results;
  bool is_double_by_default = false;
  std::vector<BenchCase> bench_cases;
  std::function<std::unique_ptr<Model>()> make_model;
};

}  // namespace undula
