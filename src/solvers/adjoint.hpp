// The gradient of one run: a solver keeps what it needs of the forward field, and then runs its scheme's transpose.
#pragma once

#include <set>

#include "src/io/data/derivative.hpp"
#include "src/io/monitors/cotangents.hpp"
#include "src/solvers/stepper.hpp"

namespace undula {

class Planner;

/// Whether a dotted path is that of `table` or of a key in it.
inline bool is_under(const std::string& path, const std::string& table) {
  return (path + ".").starts_with(table + ".");
}

/// The input laid out with one number a little lower and a little higher. The difference of the scheme's coefficients
/// between the two, times the derivatives by those coefficients, is the derivative by that number.
struct Bracket {
  std::array<std::shared_ptr<const Planner>, 2> ends;
  double width = 0;
  bool is_one_sided = false;      ///< The number lies at a limit.
  std::set<std::string> changed;  ///< The keys that differ, or whose formulas do.

  bool changes(const std::string& table) const {
    return std::ranges::any_of(changed, [&](const std::string& path) { return is_under(path, table); });
  }
};

/// What a solver's planner shows to its own adjoint.
template <class Input>
class PlannerOf {
 public:
  virtual ~PlannerOf() = default;
  virtual const Input& input() const = 0;
};

/// A key to differentiate by: a field or a signal, or else a number or a list of them.
struct Unknown {
  /// The error of a bracket is about the square of its change, or that itself if it is one-sided.
  static constexpr double kMostChange = 3e-3;
  static constexpr double kOneSidedShare = 3e-3;

  std::string key;   ///< As the user names it.
  std::string path;  ///< Of the field or the signal.
  std::vector<double> numbers = {};
  std::vector<Derivative::Dimension> dimensions = {};  ///< Of the numbers.
  /// With these two added to one number. Throws InputError if it can have neither, or moves what must stay.
  std::function<Bracket(std::size_t number, std::array<double, 2> shifts)> bracket = {};

  std::set<std::string> moved_jumps = {};  ///< The keys whose formulas have a jump in space that it moves.

  bool is_array() const { return numbers.empty(); }
  /// One so wide that the coefficients differ by far more than rounding, and so narrow that they do so in proportion.
  /// `change` gives their largest relative difference, which is to be from `least` to kMostChange. None at all is
  /// believed from `ample` on. Empty if they jump. With `heeds_small_jumps`, its last call may be for another bracket.
  std::optional<Bracket> fit_bracket(std::size_t number, const std::function<double(const Bracket&)>& change,
                                     double least, double ample, bool heeds_small_jumps) const;
  /// A jump that the mesh only samples has no derivative by its place. Those in the table `fitted` are not refused.
  void refuse_moved_jumps(const std::string& remedy, const std::string& fitted = "") const;
  [[noreturn]] void refuse(const std::string& why = "the mesh does not follow it smoothly") const;
};

/// Of `lower` and `upper`, over the largest of the values `between`. Where those are all zero, any is as good as small.
double relative_change(std::span<const double> lower, std::span<const double> upper, std::span<const double> between);

struct AdjointSetup {
  const Domain& domain;
  Timeline timeline;
  Numerics numerics;
  const MonitorSpecs& monitors;
  std::vector<Unknown> unknowns;
  bool keeps_every_step = false;
  double room = 0;  ///< The device memory that a rank may give to the forward field.
};

struct Pulled {
  Derivatives derivatives;
  std::vector<std::string> warnings = {};
  KernelUpdates kernels = {};  ///< Of this rank's adjoint steps.
};

/// All methods are collective.
class Adjoint {
 public:
  /// It is told the share of the adjoint steps that are done, and may throw.
  using Heed = std::function<void(double share)>;

  virtual ~Adjoint() = default;

  /// On a rank's device, beside the forward run's own: to keep the forward field whole, and to take the adjoint steps.
  virtual double kept_bytes() const = 0;
  /// How the forward field is kept, in words.
  virtual std::string storage() const = 0;
  /// The unknowns that the mesh follows too roughly for an adjoint, by key. Each of their numbers is to be moved so far
  /// either way, in two more runs; by as little as serves, if that is zero.
  virtual std::map<std::string, std::vector<double>> left_to_runs() const { return {}; }
  /// The monitor that keeps it. The forward run's stepper and monitors must last until the last `pull`.
  virtual std::unique_ptr<Monitor> open(const MonitorContext& context) = 0;
  /// Whether `pull` looks at the input's own monitors for these.
  virtual bool needs_monitors(const Cotangents& /*cotangents*/) const { return true; }
  /// `monitors` start with those of the input. All ranks get all derivatives. Throws InputError.
  virtual Pulled pull(const Monitors& monitors, Cotangents cotangents, const Heed& heed) = 0;
};

}  // namespace undula
