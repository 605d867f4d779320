// A solver is its Tables, which read the input; a Planner, which checks it; a Stepper; and a Sketcher.
#pragma once

#include "src/solvers/planner.hpp"

namespace undula {

/// In the order of their values.
struct FinishedRuns {
  std::vector<std::filesystem::path> folders;  ///< None if they are in memory.
  std::function<std::vector<double>(std::size_t run, const std::string& monitor, const std::string& array)> read;
};

/// The runs that one input stands for, such as the shots of a survey. They are taken as a sweep.
struct Repetition {
  std::string key;        ///< With this set to one of the values, the input is an ordinary run.
  std::string dimension;  ///< What results in memory call it.
  std::vector<Node> values;
  /// If there is one, it is called on a single rank once all are done. A sink with a folder gets `file_names`. The
  /// input has been read, but not laid out.
  std::function<void(const FinishedRuns& runs, Sink& sink)> combine = {};
  std::vector<std::string> file_names = {};
  /// The transpose of `combine`: takes the cotangents of what that writes, and adds to those of each run.
  std::function<void(const FinishedRuns& runs, Cotangents& combined, std::span<Cotangents> each)> pull = {};
};

/// What a solver's mesh is filled with, at the cell centres of a coarse grid, for a picture of the set-up.
struct Sketch {
  FieldInfo field;
  std::vector<double> values;            ///< x runs fastest.
  std::vector<std::string> legend = {};  ///< The names of the values, if those count things.
};

/// Describes an input that has been laid out, for `undula check --sketch`.
class Sketcher {
 public:
  virtual ~Sketcher() = default;

  /// `coarse` spans the same box. `stream` is a CPU's.
  virtual std::vector<Sketch> sketch(const Grid& coarse, Stream& stream) const = 0;
  /// Puts into a copy of the input, as plain lists, the positions that came from files.
  virtual void list_positions(Node& /*input*/) const {}
};

/// A solver's own part of the input. It must outlive all that it makes.
class Tables {
 public:
  virtual ~Tables() = default;

  virtual void describe(Section& section) = 0;
  /// These declare its own keys of [mesh] and [time], and name its own kinds of monitor.
  virtual void describe_mesh(Section& /*section*/) {}
  virtual void describe_time(Section& /*section*/) {}
  virtual MonitorKinds monitor_kinds() = 0;

  // These need it to have been read.
  /// None if the input is a single run. Throws InputError.
  virtual std::optional<Repetition> repetition() const { return {}; }
  /// Of an array or coordinate in its files, or of a result, by its name less any `_half`, `_re`, `_im` or `peak_`.
  virtual std::string unit_of(const std::string& /*name*/) const { return "1"; }
  virtual std::unique_ptr<Planner> make_planner() = 0;
  virtual std::unique_ptr<Sketcher> make_sketcher() const = 0;
};

enum class Stepping {
  limited,  ///< Equal steps within a stable limit.
  given,    ///< Equal steps of any length, which the user or trial runs choose.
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
  std::vector<std::string> tried_keys = {};  ///< Those that its planner may choose by trial runs.
  std::vector<BenchCase> bench_cases;
  std::function<std::unique_ptr<Tables>()> make_tables;
};

}  // namespace undula
