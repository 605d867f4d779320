#include "src/solvers/wigner/planner.hpp"

#include <fmt/format.h>

#include "src/formula/algebra.hpp"
#include "src/solvers/wigner/adjoint/adjoint.hpp"
#include "src/solvers/wigner/automatic/search.hpp"
#include "src/solvers/wigner/function_range.hpp"
#include "src/solvers/wigner/initial.hpp"
#include "src/solvers/wigner/monitors.hpp"
#include "src/solvers/wigner/ring.hpp"
#include "src/solvers/wigner/step_errors.hpp"
#include "src/solvers/wigner/wigner.hpp"

namespace undula::wigner {
namespace {

constexpr int kFewestCells = 8;
constexpr double kMostCellsOfSide = 1 << 26;
constexpr double kMostKeptBytes = 8.0 * (1 << 30);
/// A look at the tails costs a few steps, and a state must not cross them unseen.
constexpr int kStepsBetweenLooks = 8 * kStepMultiple;

class WignerPlanner final : public Planner {
 public:
  WignerPlanner(Input& input, Observed& observed) : input_(input), observed_(observed) {}

  BenchCase calibration_case() const override {
    return {{"parameters.n=2048", "parameters.steps=480"}, {"parameters.n=256", "parameters.steps=480"}};
  }

  std::vector<Assignment> choose_by_trials(Document& document, const TrialSetting& setting) override {
    return wigner::choose_by_trials(input_, document, setting);
  }

  Needs lay_out(Grid& grid, bool is_double, Document& document) override {
    if (input_.offset_charge && !document.attempt("system.offset_charge", [&] { lay_out_ring(grid, input_.hbar); }))
      document.raise_complaints();
    for (Axis& axis : grid.axes) {
      axis.ends = {{{Edge::periodic}, {Edge::periodic}}};
      if (axis.cells() < kFewestCells)
        document.complain(
            "mesh", fmt::format("{} has {} cells, and each axis needs {}", axis.name(), axis.cells(), kFewestCells));
    }
    for (const Side side : {Side::x, Side::p}) {
      if (static_cast<double>(grid.whole(location_of(grid, side)).size()) <= kMostCellsOfSide) continue;
      document.complain(
          "mesh", fmt::format("the cells are too many for memory: the limit is {:.0f} positions, and as many momenta",
                              kMostCellsOfSide));
    }
    input_.place(grid, document);
    if (input_.lacks_cooling_step())
      document.complain("initial", "the Simulation was made for another kind of state, so this one needs step");
    if (const double peak = std::pow(std::numbers::pi * input_.hbar, -freedoms_of(grid));
        !is_double && std::abs(std::log10(peak)) > 15)
      document.complain(
          "run.precision",
          fmt::format("with this hbar, W is of the order of {:.0e}; use double precision, or other units", peak));
    grid_ = grid;
    const Node* start = document.root().find("time")->find("start");
    input_.settle_widths(grid, start->number, document);
    state_bytes_ = state_bytes({grid, {}, is_double});
    if (const double kept = state_bytes_ * input_.initial.ladder_size();
        input_.initial.keeps_states && kept > kMostKeptBytes)
      document.complain("initial.keep", fmt::format("the states take {}, and the limit is {}", format_bytes(kept),
                                                    format_bytes(kMostKeptBytes)));
    facts_.initial_where = document.where("initial");
    document_ = &document;
    return {
        .deepest_pass = 2, .deepest_pass_on_cpu = 2, .cuts_only_last_axis = true, .longest_batch = kStepsBetweenLooks};
  }

  std::vector<FieldInfo> fields() const override {
    std::vector<FieldInfo> all;
    all.reserve(kFields.size());
    for (int n = 0; n < std::ssize(kFields); ++n)
      all.push_back({kFields[n][0], kFields[n][1], location_of(grid_, static_cast<FieldNumber>(n)), {}, true, n != kW});
    all[kHusimi].bytes_to_derive = state_bytes_;
    all[kHusimi].refusal = input_.lack_of_vacuum("the Husimi function");
    if (freedoms_of(grid_) == 1) all[kW2].refusal = "W2 is of the second degree of freedom, and this mesh has one";
    if (input_.offset_charge) all[kHusimi].refusal = "a ring has no Husimi function";
    for (FieldInfo& field : all) field.refusal = input_.follows ? kNeedsFixedBox : field.refusal;
    return all;
  }

  double memory_bytes(const Grid& grid, const Box& owned, const Numerics& numerics) const override {
    const double state = state_bytes_ * static_cast<double>(owned.size()) / grid.cell_count();
    const Initial& initial = input_.initial;
    const int spare = sums_states(initial) ? 1 : 0;
    const int tables = numerics.pass_depth > 1 ? tables_of({input_.order}, input_.strongest_drag() > 0) : 0;
    constexpr double kShareOfSums = 0.05;
    return state * (1 + (owned == grid.whole() ? 0 : 1) + spare + tables + kShareOfSums) + transform_bytes(state);
  }

  StepLimit step_limit(const Domain& domain, Span span, const Numerics& numerics) override {
    const Initial& initial = input_.initial;
    if (initial.kind == Kind::function) initial.w.checked_range(domain, span.start, numerics.is_double);
    const bool is_cooled = initial.is_cooled() && !input_.diagonalises();
    if (initial.is_cooled() && !is_cooled) hamiltonian_range(domain, true, span.start);
    if (is_cooled) {
      const auto [of_v, of_k] = hamiltonian_range(domain, true, span.start);
      facts_.least = {of_v[0], of_k[0]};
      facts_.falls_outside = of_v[1] < of_v[0] && !input_.is_periodic;
    }
    const SplineTable amplitudes = initial.psi.table(domain.stream);
    const Hamiltonian frame{.freedoms = freedoms_of(grid_), .hbar = input_.hbar, .table = amplitudes.splines()};
    const Wavefunction& psi = initial.psi.formulas();
    for (const auto& [key, part] : {std::pair{"real", &psi.real}, {"imaginary", &psi.imaginary}, {"phase", &psi.phase}})
      explained(std::string("initial.") + key, "it", {},
                [&, part = part] { function_range(domain, frame, *part, Side::x, span.start); });
    check_terms(span);

    const Hamiltonian system = input_.hamiltonian(false, nullptr);
    const bool varies =
        (system.kinetic + system.potential + input_.absorber).uses(kTimeVariable) && span.end > span.start;
    constexpr int kIntervals = 8;
    for (int n = 0; n <= (varies ? kIntervals : 0); ++n) {
      const double time = std::lerp(span.start, span.end, static_cast<double>(n) / kIntervals);
      hamiltonian_range(domain, false, time);
      explained("system.absorber", "it", {},
                [&] { function_range(domain, system, input_.absorber, Side::x, time, 0); });
      if (input_.offset_charge)
        explained("system.absorber", "it", {},
                  [&] { require_periodic(input_.absorber, nullptr, grid_.axes[0], time); });
    }
    if (!is_cooled) return {};
    const double steps = cooling_steps(input_);
    if (initial.betas.empty()) return {.preparing = initial.step, .preparing_steps = steps};
    return {.preparing = initial.betas[0] / std::max(1.0, parts_needed(initial.betas[0] / initial.step)),
            .preparing_steps = steps};
  }

  void review(const Grid& /*grid*/, const Timeline& timeline, Document& document) const override {
    input_.require_widths(document);
    for (const ControlSignal& signal : input_.signals) signal.review(timeline, document);
    for (const std::string& warning : time_step_warnings(input_, timeline)) document.warn("time.step", warning);
  }

  std::unique_ptr<Stepper> build(const Domain& domain, const Timeline& timeline,
                                 const Numerics& numerics) const override {
    auto stepper = std::make_unique<Wigner>(input_, facts_, domain, timeline, numerics);
    observed_.stepper = stepper.get();
    return stepper;
  }

  std::unique_ptr<Adjoint> make_adjoint(const AdjointSetup& setup) const override {
    return wigner::make_adjoint(observed_, setup);
  }

  OwnMonitors own_monitors() const override {
    OwnMonitors own{[this](const MonitorContext& context, Monitors& monitors) {
                      monitors.push_back(open_states(*observed_.stepper, context));
                    },
                    states_file_names(input_.initial)};
    const Kind kind = input_.initial.kind;
    if (kind == Kind::homodyne) own.result_names = {"homodyne_chi_squared", "homodyne_log_likelihood"};
    if (kind == Kind::gibbs) own.result_names = {"log_partition"};
    if (kind == Kind::fermi || kind == Kind::bose) own.result_names = {"particles"};
    return own;
  }

 private:
  template <class Work>
  void explained(const std::string& path, const std::string& subject, const std::string& advice,
                 const Work& work) const {
    try {
      work();
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}: {} {}{}", document_->where(path), subject, error.what(), advice));
    } catch (const OutOfMemory&) {
      throw;
    } catch (const std::runtime_error& error) {
      throw InputError(fmt::format("{}: {}", document_->where(path), error.what()));
    }
  }

  void check_terms(Span span) const {
    const HostSplines signals = input_.potential(false).host_signals();
    for (const double share : {0.0, 0.013, 0.11, 0.47, 0.79}) {
      const std::string flaw =
          input_.sum_of_terms().flaw_as_observable(std::lerp(span.start, span.end, share), signals.splines());
      if (!flaw.empty()) throw InputError(document_->where("system.terms") + ": " + flaw);
    }
  }

  /// The least V and K, in the box and anywhere.
  std::array<std::array<double, 2>, 2> hamiltonian_range(const Domain& domain, bool cooling, double time) const {
    const SplineTable potential = input_.potential(cooling).table(domain.stream);
    const Hamiltonian hamiltonian = input_.hamiltonian(cooling, potential.splines());
    if (input_.offset_charge) {
      explained(input_.path_of(Side::x, cooling), "it", {}, [&] {
        require_periodic(hamiltonian.potential, input_.potential(cooling).host_table().splines(), grid_.axes[0], time);
      });
    }
    std::array<std::array<double, 2>, 2> least{};
    for (const Side side : {Side::x, Side::p}) {
      const std::string path = input_.path_of(side, cooling);
      const Formula& f = hamiltonian.energy(side);
      explained(path, "it", side == Side::x ? input_.potential(cooling).advice() : "",
                [&] { least[side == Side::x ? 0 : 1] = function_range(domain, hamiltonian, f, side, time); });
      for (int n = 0; n < hamiltonian.freedoms && (input_.order == 4 || input_.is_classical); ++n) {
        explained(path, input_.is_classical ? "its derivative" : "its derivative, which order 4 needs,", {}, [&] {
          function_range(domain, hamiltonian, far_derivative(f, hamiltonian.axis(side, n)), side, time);
        });
      }
    }
    return least;
  }

  Input& input_;
  Observed& observed_;
  Grid grid_;
  double state_bytes_ = 0;
  InputFacts facts_;
  const Document* document_ = nullptr;  ///< Until the step limit is known.
};

}  // namespace

std::unique_ptr<Planner> make_planner(Input& input, Observed& observed) {
  return std::make_unique<WignerPlanner>(input, observed);
}

}  // namespace undula::wigner
