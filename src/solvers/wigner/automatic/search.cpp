// A trial takes up to three runs side by side, in steps that are far longer than those of the final run. That with half
// the step shows the tails. Its difference from the plain one gives the error of a step. One on a padded mesh shows
// what has gone round the box without crossing its edges, as a kick or a grating can send it.
#include "src/solvers/wigner/automatic/search.hpp"

#include <fmt/format.h>

#include <bit>

#include "src/formula/algebra.hpp"
#include "src/formula/jumps.hpp"
#include "src/solvers/wigner/automatic/growing_mesh.hpp"
#include "src/solvers/wigner/automatic/padding.hpp"
#include "src/solvers/wigner/wigner.hpp"

namespace undula::wigner {
namespace {

constexpr const char* kTrialOrigin = "a trial run";
constexpr int kFewestSteps = 96;
constexpr int kOutputs = 100;  ///< That monitors have by default.
/// On a mesh that may well fail again, as it does beside a jump.
constexpr double kMostCellsInVain = 1 << 18;
constexpr double kMostTrialSteps = 1e7;
/// Up to this difference between a step and half of it, errors go as the scheme's order says.
constexpr double kMostDifference = 0.03;
constexpr double kSafety = 1.5;
/// Steps between looks. They are uneven, so that no motion can keep time with them.
constexpr std::array kGaps{2, 5, 3, 7, 4};
constexpr int kLooksBetweenComparisons = 6;

/// Of a look at a trial: it goes on as it is, or from the last look on a mesh that has grown, or it starts again.
enum class Verdict { fits, outgrown, spoilt };

struct LeftOut {
  bool box;
  bool cells;
  bool step;
  bool cooling_step;
};

Wigner& solver_of(const Trial& trial) { return static_cast<Wigner&>(*trial.stepper); }

/// The largest difference, over the largest value. Collective.
double difference(Wigner& one, Wigner& other) {
  PhaseSpace& space = one.toolkit().space;
  const State apart = space.make_state();
  PhaseSpace& of_other = other.toolkit().space;
  space.domain().stream.synchronize();
  of_other.combine(apart, 0, 1, other.reading().state());
  of_other.domain().stream.synchronize();
  space.combine(apart, 1, -1, one.reading().state());
  return one.toolkit().read(apart).peak() / std::max(one.reading().peak(), std::numeric_limits<double>::min());
}

bool has_jumps(const Input& input) {
  return !input.is_classical &&
         (may_jump_in_space(input.potential(false).formula()) || may_jump_in_space(input.absorber) ||
          may_jump_in_space(input.potential(true).formula()));
}

bool suits_order_4(const Input& input) {
  if (input.evolves_in_number_states()) return false;
  return std::ranges::all_of(std::array{false, true}, [&](bool cooling) {
    const Hamiltonian h = input.hamiltonian(cooling, nullptr);
    try {
      return h.inverse_mass() && !input.potential(cooling).is_table() && !has_jumps(input) &&
             !may_kink_in_space(h.potential, h.freedoms);
    } catch (const FormulaError&) {
      return false;
    }
  });
}

class Search {
 public:
  Search(const Input& input, const Document& document, const TrialSetting& setting, const LeftOut& left_out,
         const FirstGuess& guess)
      : input_(input),
        document_(document),
        setting_(setting),
        left_out_(left_out),
        dimension_(static_cast<int>(guess.axes.size())),
        duration_(setting.span.end - setting.span.start),
        mesh_(guess.axes, left_out.box,
              duration_ > 0 && !input.follows && !input.is_classical &&
                  !is_quadratic(input.potential(false).formula(), dimension_ / 2)),
        order_(!setting.given.find("scheme.order") && (left_out.step || (left_out.cooling_step && duration_ == 0)) &&
                       suits_order_4(input)
                   ? 4
                   : input.order),
        cooling_step_(input.initial.step) {
    const double floor = std::max(setting.is_double ? 0 : 1e-4, has_jumps(input) ? input.tail_limit : 0);
    goal_ = std::max(std::min(input.tail_warning, input.tolerance), floor) / 4;
    tolerance_ = std::max(input.tolerance, floor);
    if (left_out.cooling_step)
      cooling_step_ =
          std::min(0.5 / guess.quantum, input.initial.betas.empty() ? INFINITY : input.initial.betas[0] / 4);
  }

  std::vector<Assignment> choose() {
    if (grows() || left_out_.cooling_step) settle_start();
    if (duration_ > 0 && (grows() || (left_out_.step && !input_.evolves_in_number_states()))) settle_run();
    std::vector<Assignment> chosen = common_keys(false, cooling_step_);
    if (!left_out_.cells) std::erase_if(chosen, [](const Assignment& key) { return key.path == "mesh.cells"; });
    const double steps = input_.evolves_in_number_states() ? kOutputs : steps_;
    if (left_out_.step) chosen.push_back({"time.step", Node::of(duration_ / steps)});
    return chosen;
  }

 private:
  bool grows() const { return left_out_.box || left_out_.cells; }
  /// By which a step must shrink, if it differs so much from twice itself. A longer one could leave larger tails.
  double shrinking_for(double difference) const {
    return std::max(1.0, std::pow(kSafety * difference / ((1 << order_) - 1) / tolerance_, 1.0 / order_));
  }

  void repeat(bool (Search::*trial)()) {
    while (!(this->*trial)()) require_no_flaw();
  }
  void require_no_flaw() const {
    if (!flaw_.empty()) throw InputError(flaw_);
  }

  void settle_start() {
    for (const bool is_hottest : {true, false}) {
      if (is_hottest && (input_.initial.betas.size() < 2 || !grows())) continue;
      is_hottest_ = is_hottest;
      repeat(&Search::try_start);
    }
    if (left_out_.cooling_step) cooling_step_ = std::stod(fmt::format("{:.2g}", cooling_step_ / shrinking_for(error_)));
    if (duration_ > 0) mesh_.tighten();  // The trials of the run test what is left.
  }

  void settle_run() {
    steps_ = std::min(std::max<double>(kFewestSteps, std::ceil(input_.strongest_drag() * duration_)), most_steps());
    if (input_.evolves_in_number_states()) return follow_number_states();
    if (input_.follows) steps_ = most_steps();
    repeat(&Search::try_run);
    steps_ = kOutputs * std::ceil(2 * steps_ * shrinking_for(error_) / kOutputs);
  }

  /// Those of the plain run, if the one with half its step is to be no finer than the user's.
  double most_steps() const { return setting_.step ? std::ceil(duration_ / *setting_.step / 2) : INFINITY; }

  std::vector<Assignment> common_keys(bool is_padded, double cooling_step) const {
    std::vector<Assignment> keys = grows() ? mesh_.keys(is_padded) : std::vector<Assignment>();
    if (order_ != input_.order) keys.push_back({"scheme.order", Node::of(order_)});
    if (left_out_.cooling_step) keys.push_back({"initial.step", Node::of(cooling_step)});
    return keys;
  }

  /// Without `steps`, it ends at its start.
  Trial make_trial(double steps, bool is_padded = false, double cooling_factor = 1) const {
    const double bytes = mesh_.cell_count() * (setting_.is_double ? 8 : 4);
    if (grows() && bytes > std::ldexp(input_.memory_limit, 30)) {
      throw InputError(fmt::format(
          "{}: at t = {:.4g} the state needs {} cells, or {} for W, and mesh.memory_limit is {:g} GiB; raise that. A "
          "state that runs away or spreads far may need system.absorber, or mesh.frame = \"follow\"",
          document_.where("mesh"), time_, to_toml(mesh_.keys().back().value), format_bytes(bytes),
          input_.memory_limit));
    }
    Document document = setting_.given;
    for (const char* table : {"monitor", "exact"}) document.root().erase(table);
    std::vector<Assignment> keys = common_keys(is_padded, cooling_factor * cooling_step_);
    keys.push_back({"scheme.tail_limit", Node::of(1e9)});
    if (steps > 0) keys.push_back({"time.step", Node::of(duration_ / steps)});
    if (steps == 0) keys.push_back({"time.end", Node::of(setting_.span.start)});
    if (is_hottest_) {
      document.root().find("initial")->erase("temperature");
      keys.push_back({"initial.beta", Node::of(input_.initial.betas[0])});
    }
    for (const auto& [path, value] : keys) document.set(path, value, kTrialOrigin);
    return setting_.make_trial(std::move(document));
  }

  Trial start_trial(double steps, bool is_padded = false, double cooling_factor = 1) const {
    Trial trial = make_trial(steps, is_padded, cooling_factor);
    trial.stepper->prepare();
    return trial;
  }

  /// These are false if something had to change.
  bool try_start() {
    time_ = setting_.span.start;
    const Trial fine = start_trial(0);
    first_norm_ = solver_of(fine).reading().norm();
    if (!holds(solver_of(fine))) return false;
    if (left_out_.box && !matches_padded(solver_of(fine), solver_of(fine), solver_of(start_trial(0, true))))
      return false;
    if (left_out_.cooling_step) error_ = difference(solver_of(fine), solver_of(start_trial(0, false, 2)));
    if (error_ > kMostDifference) cooling_step_ /= 2;
    if (error_ <= kMostDifference) note_extents(solver_of(fine));
    return error_ <= kMostDifference;
  }

  /// Calls `look` every few steps with their count, until it returns false.
  bool walk(double steps, const std::function<bool(int gap, bool compares)>& look) {
    for (std::int64_t n = 0, left = std::llround(steps); left > 0; ++n) {
      const auto gap = static_cast<int>(std::min<std::int64_t>(kGaps[n % kGaps.size()], left));
      left -= gap;
      time_ = setting_.span.end - duration_ * static_cast<double>(left) / steps;
      if (!look(gap, left == 0 || n % kLooksBetweenComparisons == 0)) return false;
    }
    return true;
  }

  /// The runs of a trial, of which some may be missing.
  struct Runs {
    Trial fine;
    Trial plain;
    Trial padded;
  };

  std::unique_ptr<Runs> make_runs() const {
    return std::make_unique<Runs>(Runs{make_trial(2 * steps_), input_.follows ? Trial{} : make_trial(steps_),
                                       input_.follows || !left_out_.box ? Trial{} : make_trial(steps_, true)});
  }

  bool try_run() {
    std::unique_ptr<Runs> runs = make_runs();
    for (const Trial* trial : {&runs->fine, &runs->plain, &runs->padded}) {
      if (trial->stepper) trial->stepper->prepare();
    }
    first_norm_ = solver_of(runs->fine).reading().norm();
    error_ = 0;
    looks_ = 0;
    // A following box, and a ring, have no Fourier series that a wider one could take over.
    const bool may_go_on = grows() && !input_.follows && !input_.is_periodic;
    return walk(steps_, [&](int gap, bool compares) {
      for (const Trial* trial : {&runs->fine, &runs->plain}) {
        if (may_go_on) solver_of(*trial).keep_state();
      }
      const double error = error_;
      Verdict verdict = look_further(*runs, gap, compares);
      for (std::unique_ptr<Runs> kept; verdict == Verdict::outgrown && may_go_on;) {
        if (!kept) kept = std::move(runs);
        runs.reset();
        runs = make_runs();
        solver_of(runs->fine).take_over(solver_of(kept->fine));
        solver_of(runs->plain).take_over(solver_of(kept->plain));
        if (runs->padded.stepper) solver_of(runs->padded).take_over(solver_of(kept->plain));
        error_ = error;
        verdict = look_further(*runs, gap, compares);
      }
      return verdict == Verdict::fits;
    });
  }

  /// Takes `gap` more steps, and changes the mesh or the step if they ask for that.
  Verdict look_further(const Runs& runs, int gap, bool compares) {
    const auto& [fine, plain, padded] = runs;
    advance(fine, 2 * gap);
    advance(plain, gap);
    advance(padded, gap);
    Wigner& solver = solver_of(fine);
    const GrowingMesh before = mesh_;
    // A misfit stays once it is there, so it is looked for ever more seldom.
    const bool is_due = std::has_single_bit(++looks_) || time_ == setting_.span.end || largest_tail(solver) > goal_;
    const bool matches = !padded.stepper || !is_due || matches_padded(solver, solver_of(plain), solver_of(padded));
    const bool fits = matches && holds(solver);
    if (plain.stepper && (!fits || compares)) {
      const bool blames_mesh = !fits && is_mesh_at_fault(before);
      error_ = std::max(error_, surviving_share(solver) * difference(solver, solver_of(plain)));
      if (error_ > kMostDifference && steps_ < most_steps() && !blames_mesh) {
        mesh_ = fits ? before : last_advanced_;
        furthest_ = -INFINITY;
        flaw_.clear();
        shorten_step();
        return Verdict::spoilt;
      }
    }
    if (fits && !input_.follows) note_extents(solver);
    if (fits) return Verdict::fits;
    // What the tails do not show may have been wrong at the last look too.
    return matches && flaw_.empty() && largest_tail(solver) > goal_ ? Verdict::outgrown : Verdict::spoilt;
  }

  /// Too long a step sends the state astray, and a poor mesh makes steps differ. A sudden fault is put down to the
  /// `mesh` while better ones take the trial further or, early in the run, are still cheap to try.
  bool is_mesh_at_fault(const GrowingMesh& mesh) {
    const bool advances = time_ > furthest_;
    if (advances) last_advanced_ = mesh;
    furthest_ = std::max(furthest_, time_);
    const bool is_cheap = time_ - setting_.span.start < duration_ / 8 &&
                          mesh.cell_count() < 16 * last_advanced_.cell_count() && mesh.cell_count() < kMostCellsInVain;
    return error_ < kMostDifference / 30 && (advances || is_cheap);
  }

  /// The mesh has no say in these, so the run goes on after each change to it.
  void follow_number_states() {
    constexpr int kSteps = 211;
    Trial trial = start_trial(kSteps);
    first_norm_ = solver_of(trial).reading().norm();
    walk(kSteps, [&](int gap, bool /*compares*/) {
      advance(trial, gap);
      while (!holds(solver_of(trial))) {
        require_no_flaw();
        Trial next = make_trial(kSteps);
        solver_of(trial).keep_state();
        solver_of(next).take_over(solver_of(trial));
        std::swap(trial, next);
      }
      note_extents(solver_of(trial));
      return true;
    });
  }

  void advance(const Trial& trial, int steps) const {
    if (!trial.stepper) return;
    solver_of(trial).toolkit().space.domain().check_interrupt();
    try {
      trial.stepper->enqueue(steps, {});
    } catch (const RunFailure& failure) {
      throw InputError(fmt::format("{}: in {}, {}", document_.where("mesh"), kTrialOrigin, failure.what()));
    }
  }

  double error_at_end() const { return error_ * duration_ / (time_ - setting_.span.start); }

  void shorten_step() {
    const double factor = std::clamp(std::pow(2 * error_at_end() / kMostDifference, 1.0 / order_), 1.5, 4.0);
    steps_ = std::min(std::ceil(steps_ * factor), most_steps());
    if (steps_ <= kMostTrialSteps) return;
    throw InputError(fmt::format("{}: {:g} steps are too few to follow the state; give time.step, or a nearer time.end",
                                 document_.where("time"), kMostTrialSteps));
  }

  /// The faults of what an absorber has left count for as little as it does.
  double surviving_share(Wigner& solver) const {
    return std::clamp(std::abs(solver.reading().norm() / first_norm_), goal_, 1.0);
  }

  double largest_tail(Wigner& solver) const {
    return solver.toolkit().largest_tail(solver.reading()).size * surviving_share(solver);
  }

  bool holds(Wigner& solver) {
    const Tail largest = solver.toolkit().largest_tail(solver.reading());
    const double size = largest_tail(solver);
    const bool has_moved = input_.follows && time_ > setting_.span.start;
    if (size <= goal_) return !grows() || has_moved || resolves_coherences(solver);
    const bool is_futile = grows() && dimension_ == 2 && mesh_.cell_count() > kMostCellsInVain && has_jumps(input_);
    if (is_futile && size > input_.tail_limit) {
      flaw_ = fmt::format(
          "{}: no mesh was found that resolves the jump in V or in the absorber. Smooth it, as with (1 + tanh(x / "
          "width)) / 2 for x > 0, or give the box and the cells",
          document_.where("system"));
      return false;
    }
    if (is_futile || !(largest.is_spectral || has_moved ? grows() : left_out_.box)) {
      if (size <= input_.tail_limit) return true;
      flaw_ = fmt::format("{}: at t = {:.4g}, {}", document_.where("mesh"), time_,
                          solver.toolkit().explain(largest, time_ == setting_.span.start));
      return false;
    }
    // Smaller tails may follow from the largest.
    for (const Tail& tail : solver.reading().tails()) {
      const bool is_filled = input_.is_periodic && tail.is_spectral == (tail.axis >= dimension_ / 2);
      if (tail.size < largest.size / 3 || (is_filled && (!tail.is_spectral || input_.offset_charge))) continue;
      if (tail.is_spectral || has_moved) {
        mesh_.refine(tail.axis, size > kMostDifference ? 1.5 : 1.1);
      } else if (left_out_.box) {
        mesh_.widen(tail.axis, time_ > setting_.span.start && size < kMostDifference ? 1.3 : 1.7,
                    density_along(solver.reading(), tail.axis, dimension_));
      }
    }
    return false;
  }

  /// Fringes between far parts of a state may be finer than the cells and leave no tail. A state that is nearly pure
  /// has them, as fine as its extent says.
  bool resolves_coherences(Wigner& solver) {
    const Kind kind = input_.initial.kind;
    const bool is_pure = time_ == setting_.span.start && (kind == Kind::wavefunction || kind >= Kind::ground);
    if (input_.is_classical || input_.is_periodic || (!is_pure && solver.reading().purity() < 0.3)) return true;
    const GrowingMesh now = mesh_;
    bool resolves = true;
    for (int a = 0; a < dimension_; ++a) {
      const int other = (a + dimension_ / 2) % dimension_;
      const double share = std::min(0.5, 100 * goal_ / surviving_share(solver));
      const double excess = now.spacing(other) * now.extent(a, density_along(solver.reading(), a, dimension_), share) /
                            (std::numbers::pi * input_.hbar);
      if (excess > 1) mesh_.refine(other, 1.1 * excess);
      resolves = resolves && excess <= 1;
    }
    return resolves;
  }

  /// A misfit that the tails account for is left to them.
  bool matches_padded(Wigner& fine, Wigner& plain, Wigner& padded) {
    const auto shows = [&](double misfit, Wigner& run) {
      return surviving_share(plain) * misfit > 100 * goal_ + 10 * run.toolkit().largest_tail(run.reading()).size;
    };
    const Misfits misfits = misfits_between(plain, padded);
    const double worst = std::ranges::max(misfits.marginals);
    if (!shows(worst, fine) && !(shows(misfits.state, fine) && shows(misfits.state, plain))) return true;
    // A wrong momentum soon gives a wrong position, so it is mended whenever it may be the cause. What is faint is
    // mostly a grating's, whose orders need finer cells too.
    const bool is_faint = worst < kMostDifference;
    const bool blames_grating = is_faint && ++faint_misfits_ % 6 != 0;
    for (int a = 0; a < dimension_; ++a) {
      const bool is_momentum = a >= dimension_ / 2;
      if (blames_grating) {
        is_momentum ? mesh_.widen(a, 1.6) : mesh_.refine(a, 1.3);
      } else if (misfits.marginals[a] > (is_momentum ? 0.1 : 0.999) * worst) {
        mesh_.widen(a, 2);
      }
    }
    return false;
  }

  void note_extents(Wigner& solver) {
    for (int a = 0; a < dimension_ && left_out_.box; ++a)
      mesh_.note_extent(a, density_along(solver.reading(), a, dimension_),
                        std::min(0.5, goal_ / surviving_share(solver)));
  }

  const Input& input_;
  const Document& document_;
  const TrialSetting& setting_;
  LeftOut left_out_;
  int dimension_;
  double duration_;
  GrowingMesh mesh_;
  GrowingMesh last_advanced_ = mesh_;  ///< The first that failed at `furthest_`.
  int order_;
  double cooling_step_;
  double goal_ = 0;  ///< For the tails.
  double tolerance_ = 0;
  double steps_ = kFewestSteps;
  int faint_misfits_ = 0;
  double furthest_ = -INFINITY;  ///< The latest time at which a mesh has failed.

  // Of the present trial.
  bool is_hottest_ = false;  ///< It has the first of several temperatures alone.
  double time_ = 0;
  double first_norm_ = 1;
  double error_ = 0;
  unsigned looks_ = 0;
  std::string flaw_;  ///< Of a mesh that the user gave.
};

}  // namespace

std::vector<Assignment> choose_by_trials(Input& input, Document& document, const TrialSetting& setting) {
  const Document& given = setting.given;
  const LeftOut left_out{.box = !given.find("mesh.lower"),
                         .cells = !given.find("mesh.cells") && !given.find("mesh.spacing"),
                         .step = !setting.step && setting.span.end > setting.span.start,
                         .cooling_step = input.lacks_cooling_step()};
  if (!left_out.box && !left_out.cells && !left_out.step && !left_out.cooling_step) return {};
  if (left_out.box && given.find("mesh.spacing")) document.complain("mesh.spacing", "it needs lower and upper");
  if (left_out.step && input.follows) document.complain("time", "a box that follows the state needs time.step");
  for (const Node& monitor : document.find("monitor") ? document.find("monitor")->children : std::vector<Node>()) {
    if (left_out.step && monitor.find("later") != nullptr)
      document.complain("time", "a correlation needs time.step, since its spectrum reaches to pi over that");
  }
  FirstGuess guess;
  setting.communicator.agree([&] {
    document.raise_complaints();
    guess = guess_first(input, setting.box, setting.span.start, document);
  });
  return Search(input, document, setting, left_out, guess).choose();
}

}  // namespace undula::wigner
