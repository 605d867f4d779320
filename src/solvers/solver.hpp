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
  bool is_textbook = false;  ///< The user asked for the plain kernels.
  bool is_on_cpu = false;
};

/// Cell updates, by the name of the kernel that made them.
using KernelUpdates = std::map<std::string, double>;

class Solver : public FieldSource {
 public:
  /// Computes an initial state that may prove the input bad, before any output is touched. Collective; throws
  /// InputError.
  virtual void prepare() {}
  /// The part of the set-up that needs other ranks. From here on, `taps` are recorded after every step.
  virtual void start(const std::vector<Tap>& taps) = 0;

  /// Gives the device `steps` steps, after the n-th of which tap `slot` goes to `samples(slot, n)`. Returns how many
  /// it took: fewer only if the last of them ends in a fault or on the landing. Collective.
  virtual int advance(int steps, const View<double>& samples) = 0;

  /// Stores or restores all that steps have changed. A resumed run calls it after `start`, and never calls `prepare`.
  /// Collective.
  virtual void keep(Archive& archive) = 0;

  /// For adaptive steps: the time that `advance` must not pass, and the time after each step that it last took.
  virtual void set_landing(double /*time*/) {}
  virtual std::span<const double> step_times() const { return {}; }
  /// Why the run cannot go on although its fields are finite; else empty. Collective.
  virtual std::string fault() { return {}; }
  /// Those that `prepare` and `fault` have come upon since the last call.
  virtual std::vector<std::string> take_warnings() { return {}; }

  virtual std::vector<Diagnostic> diagnostics() = 0;
  /// The time so far spent waiting for other ranks' cells.
  virtual double waited_seconds() const = 0;
  /// This rank's so far.
  virtual KernelUpdates kernel_updates() const = 0;
};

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
  double stable = 0;           ///< The longest stable step.
  double courant_unit = 0;     ///< The step whose Courant number is 1.
  std::string cause = {};      ///< What sets the limit, if not just the mesh and the speed.
  double preparing = 0;        ///< The step that prepares the state, if there is one.
  double preparing_steps = 0;  ///< About how many of those it may take.
  double accurate = INFINITY;  ///< The longest default step that the outputs allow.
};

/// A standard case of `undula bench`: overrides of a file of inputs/bench/ for each kind of device.
struct BenchCase {
  std::vector<std::string> on_gpu;
  std::vector<std::string> on_cpu;
  std::string title = {};
  std::string input = {};  ///< The file's stem, if it is not the solver's name.
};

/// The runs that one input stands for, such as the shots of a survey. They are taken as a sweep.
struct Repetition {
  std::string key;  ///< With this set to one of the values, the input is an ordinary run.
  std::vector<Node> values;
  /// If there is one, it is called on a single rank once all are done, with their folders in the order of the values.
  /// It writes `file_names` into `folder`. The model has been read, but not laid out.
  std::function<void(const std::vector<std::filesystem::path>& runs, const std::filesystem::path& folder,
                     const Provenance&)>
      combine = {};
  std::vector<std::string> file_names = {};
};

/// What a solver's mesh is filled with, at the cell centres of a coarse grid, for a picture of the set-up.
struct Sketch {
  FieldInfo field;
  std::vector<double> values;            ///< x runs fastest.
  std::vector<std::string> legend = {};  ///< The names of the values, if those count things.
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
  /// None if the input is a single run. Throws InputError.
  virtual std::optional<Repetition> repetition() const { return {}; }
  /// Of an array or coordinate in its files, or of a result, by its name less any `_half`, `_re`, `_im` or `peak_`.
  virtual std::string unit_of(const std::string& /*name*/) const { return "1"; }
  /// A case that takes a moment and is as fast a cell as this input, by which to share cells between unequal devices.
  virtual BenchCase likeness() const = 0;
  /// Lets a solver whose mesh may be graded, or may follow its data, have a say in its cells.
  virtual void shape_mesh(MeshInput& /*mesh*/, Document& /*document*/) {}
  /// Sets the ends of the axes, and checks what the input places on the grid.
  virtual Needs lay_out(Grid& grid, bool is_double, Document& document) = 0;
  virtual std::vector<FieldInfo> fields() const = 0;
  /// The device memory of a rank that owns `owned`, at most.
  virtual double memory_bytes(const Grid& grid, const Box& owned, const Numerics& numerics) const = 0;
  /// How the work lies, if it is not even. Collective; throws InputError.
  virtual std::optional<Workload> workload(const Domain& /*domain*/) const { return {}; }
  /// Looks through the fields of the input without keeping them. Collective; throws InputError.
  virtual StepLimit survey(const Domain& domain, Span span, const Numerics& numerics) = 0;
  virtual void review(const Grid& /*grid*/, const Timeline& /*timeline*/, Document& /*document*/) const {}
  /// `coarse` spans the same box. `stream` is a CPU's.
  virtual std::vector<Sketch> sketch(const Grid& coarse, Stream& stream) const = 0;
  /// Puts into a copy of the input, as plain lists, the positions that came from files.
  virtual void list_positions(Node& /*input*/) const {}
  /// Makes no collective call. The solver must not outlive the model or the domain.
  virtual std::unique_ptr<Solver> build(const Domain& domain, const Timeline& timeline,
                                        const Numerics& numerics) const = 0;
  /// The monitors that no table asks for, and the files and results that they add.
  virtual void open_own_monitors(const MonitorContext& /*context*/, Monitors& /*monitors*/) const {}
  virtual std::vector<std::string> own_file_names() const { return {}; }
  virtual std::vector<std::string> own_result_names() const { return {}; }
};

enum class Stepping {
  limited,  ///< Equal steps within a stable limit.
  given,    ///< Equal steps of any length, which the user must choose.
  adaptive  ///< The solver chooses each from a Courant number. Its StepLimit is a guess.
};

struct SolverInfo {
  std::string name;
  std::string equation;
  MeshRules mesh;
  std::vector<std::string> fields;
  std::vector<std::string> usual_fields = {};  ///< What monitors record by default, if not all.
  std::vector<std::string> results;
  bool is_double_by_default = false;
  Stepping stepping = Stepping::limited;
  /// For a solver that prepares its state: the key of [initial] with the step that it takes for that.
  std::optional<std::string> preparing_step = {};
  std::vector<BenchCase> bench_cases;
  std::function<std::unique_ptr<Model>()> make_model;
};

}  // namespace undula
