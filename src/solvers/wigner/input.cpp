#include "src/solvers/wigner/input.hpp"

#include <fmt/format.h>

#include "src/formula/algebra.hpp"
#include "src/formula/jumps.hpp"
#include "src/formula/spelling.hpp"
#include "src/io/monitors/monitor.hpp"

namespace undula {

void Codec<wigner::Observables>::read(const Value& value, wigner::Observables& target) {
  std::vector<std::string> taken = value.document.scope().coordinates();
  if (taken.size() > 2) taken.insert(taken.end(), {"purity1", "purity2"});
  taken.insert(taken.end(),
               {"time", "beta", "level", "norm", "energy", "purity", "entropy", "log_partition", "negativity"});
  Scope scope = value.document.scope();
  try {
    wigner::Expression::define_names(scope);
  } catch (const FormulaError&) {  // A parameter has one of those names, and keeps it.
    scope = value.document.scope();
  }
  if (value.node.type != Node::Type::table) value.reject(R"(a table of formulas, as in { x_squared = "x^2" })");
  for (Node& entry : value.node.children) {
    value.document.attempt(value.path + "." + entry.name, [&] {
      require_plain_name(entry.name, "_");
      if (std::ranges::count(taken, entry.name) > 0 || entry.name.starts_with("ehrenfest_"))
        throw InputError(
            fmt::format("{} is the name of one of Undula's own columns; choose another", quote(entry.name)));
      target.emplace_back(entry.name, Value{entry, value.path, value.key, value.document}.formula_in(scope));
    });
  }
}

namespace wigner {
namespace {

const std::vector<std::string> kKinds{"gaussian", "wavefunction", "function", "homodyne", "ket",    "matrix",
                                      "steady",   "gibbs",        "fermi",    "bose",     "ground", "excited"};
constexpr int kHighestLevel = 50;
constexpr double kMostCoolingSteps = 1e8;

void fit_to_freedoms(std::vector<double>& values, int count, const std::string& path, Document& document) {
  if (values.size() == 1) values.resize(count, values[0]);
  if (!values.empty() && std::ssize(values) != count)
    document.complain(path, fmt::format("it has {} entries; expected {}", values.size(), count));
}

void require_inside(const std::vector<double>& center, const Grid& grid, Document& document) {
  for (int a = 0; a < grid.dimension(); ++a) {
    const Axis& axis = grid.axes[a];
    if (center[a] > axis.lower() && center[a] < axis.upper()) continue;
    return document.complain(
        "initial",
        fmt::format("the state does not fit the box: its centre has {} = {:g}, and the box runs from {:g} to "
                    "{:g}; set initial.center, or move the box",
                    axis.name(), center[a], axis.lower(), axis.upper()));
  }
}

void place_hamiltonian(HamiltonianInput& input, const Grid& grid, const std::string& table, Document& document) {
  fit_to_freedoms(input.mass, freedoms_of(grid), table + ".mass", document);
  if (input.kinetic) require_only(*input.kinetic, Side::p, grid, table + ".kinetic", document);
  if (!input.potential) return;
  document.attempt(table + ".potential", [&] { input.potential->place(grid); });
  require_only(input.potential->formula(), Side::x, grid, table + ".potential", document);
}

}  // namespace

void HamiltonianInput::describe(Section& section, const std::string& unless_given) {
  section.optional("mass", mass, "K = p² / 2m, with one m or one for each degree of freedom. " + unless_given).above(0);
  section.optional("kinetic", kinetic, "Any K, of the momenta.").of_time().instead_of("mass");
  section.optional("potential", potential, "V, of the positions.").of_time();
}

void Initial::describe(Section& section) {
  kind = static_cast<Kind>(std::ranges::find(kKinds, section.kind(kKinds, kKinds[0])) - kKinds.begin());
  if (kind == Kind::gaussian) {
    section.about("A Gaussian, which is a pure state unless `momentum_width` says otherwise.");
    section.optional("center", center, "Its centre, in the order of the mesh's axes. It does not follow a well.");
    section.optional("width", width, "The standard deviation of x. By default `system.vacuum_width`.").above(0);
    section.optional("momentum_width", momentum_width, "That of p. By default ħ / (2 width).").above(0);
  } else if (kind == Kind::wavefunction) {
    psi.describe(section);
  } else if (kind == Kind::function) {
    section.about("W itself: a formula, or an array on any even grid, such as a snapshot of another run.");
    section.required("W", w, "The Wigner function.").of_time();
    section.optional("normalize", normalizes, "Scale it to a norm of 1.");
  } else if (kind == Kind::homodyne) {
    homodyne.describe(section);
  } else if (kind == Kind::ket || kind == Kind::matrix) {
    number_states.describe(section, kind == Kind::ket);
  } else if (kind == Kind::steady) {
    section.about("The state that H and the environment, as they are at the start, leave unchanged.");
  } else {
    describe_cooling(section);
  }
}

void Initial::describe_cooling(Section& section) {
  if (kind == Kind::gibbs)
    section.about("exp(−βH) / Z. Of several temperatures, each goes into `states.h5`, and the lowest starts the run.");
  if (kind == Kind::fermi)
    section.about("1 / (exp(β(H − μ)) + 1), scaled to a norm of 1. The result `particles` is its trace.");
  if (kind == Kind::bose) section.about("1 / (exp(β(H − μ)) − 1), likewise.");
  if (kind == Kind::ground) section.about("The lowest eigenstate.");
  if (kind == Kind::excited) section.about("An eigenstate. Those up to it go into `states.h5`.");
  section
      .optional("step", step,
                "The step in β. By default trial runs choose it. None is needed on a ring, or for an H with `terms`.")
      .above(0)
      .fallback.reset();
  if (kind < Kind::ground) {
    section.optional("beta", betas, "1 / kT.").above(0);
    section.optional("temperature", temperatures, "kT, as an energy.").above(0).instead_of("beta");
    section.then([this] {
      for (const double each : temperatures) betas.push_back(1 / each);
      std::ranges::sort(betas);
      betas.erase(std::unique(betas.begin(), betas.end()), betas.end());
      if (betas.empty()) throw InputError("needs beta or temperature");
      if (kind != Kind::gibbs && betas.size() > 1) throw InputError("only a Gibbs state takes several temperatures");
      if (step == 0 || betas.back() / step <= kMostCoolingSteps) return;
      throw InputError(fmt::format(
          "beta = {:g} is {:.3g} steps away, and the limit is {:g}; kind = \"ground\" goes only as far as it must",
          betas.back(), betas.back() / step, kMostCoolingSteps));
    });
  }
  if (kind == Kind::fermi || kind == Kind::bose)
    section.required("chemical_potential", chemical_potential, "μ, which must lie below the ground level.");
  if (kind == Kind::excited)
    section.optional("level", level = 1, "Counted from 0, the ground level.").at_least(0).at_most(kHighestLevel);
  hamiltonian.describe(section,
                       "This and the next two are for a quench; by default they are those of [system], at the start.");
  if (!has_ladder()) return;
  section.optional("observables", observables, "Further means for `states.h5`, by name.");
  section.optional("keep", keeps_states, "Also write each state's W to `states-W.h5`.");
}

void Input::describe(Section& section) {
  section.table("scheme", "Split-operator steps, with Fourier transforms between them.", [this](Section& table) {
    table
        .optional("order", order,
                  "In time and in β. Order 4 needs a quadratic K. It is the default where it serves and `time.step` is "
                  "left out.")
        .one_of({"2", "4"});
    table.optional("transforms", transforms, "On a GPU, the fused kernels where the sizes allow, or always cuFFT.")
        .one_of({"fused", "library"});
    table.optional("tail_warning", tail_warning, "The tail above which a run warns.").above(0);
    table
        .optional("tolerance", tolerance,
                  "The error in W, over its peak, for which a step is chosen if it is left out.")
        .at_least(1e-10)
        .at_most(0.1);
    table.optional("tail_limit", tail_limit, "The tail above which it fails.").above(0);
  });
  section.named_tables("signal", "Functions of time for H, such as the samples of a control pulse.",
                       [this](const std::string& name, Section& table) {
                         signals.emplace_back().name = name;
                         signals.back().describe(table);
                       });
  section.table("system", "H = K(p, t) + V(x, t), and any further terms.",
                [this](Section& table) { describe_system(table); });
  section.table("environment", "Each number is one value, or one for each degree of freedom.",
                [this](Section& table) { describe_environment(table); });
  section.table("initial", "The state at `time.start`.", [this](Section& table) { initial.describe(table); });
  section.table("boundary", "Every side is periodic.", [this](Section& table) {
    boundaries_.describe(table, {"x", "p"}, "periodic");
  });
}

void Input::describe_mesh(Section& section) {
  section
      .optional("frame", frame_,
                "With `follow`, the box is that at the start, and then moves, leans and stretches with the state.")
      .one_of({"fixed", "follow"});
  section
      .optional("memory_limit", memory_limit,
                "The GiB that W may take, if the box or the cells are left to trial runs.")
      .above(0);
  section.then([this] { follows = frame_ == "follow"; });
}

void Input::allow_signals(Key& key) const {
  key.read = [this, read = key.read](const Value& value) {
    Scope with_signals = value.document.scope();
    for (int n = 0; n < std::ssize(signals); ++n)
      with_signals.define(signals[n].name, lookup(n, variable(kTimeVariable), 0));
    std::swap(with_signals, value.document.scope());
    value.document.attempt(value.path, [&] { read(value); });
    std::swap(with_signals, value.document.scope());
  };
}

void Input::describe_system(Section& section) {
  section.optional("hbar", hbar, "ħ.").above(0);
  system.describe(section, "By default 1; but there is no K if `terms` use `a` and no V is given.");
  section
      .optional("terms", terms,
                "Added to H: polynomials in `a`, `adag`, `x` and `p`, in the order written, or in `a1`, `a1dag` and so "
                "on. Coefficients may have `t` and `i`.")
      .of_time();
  allow_signals(section.key("potential"));
  allow_signals(section.key("terms"));
  section.optional("absorber", absorber, "Γ ≥ 0, of the positions, in V − iΓ.").of_time();
  section.optional("periodic", is_periodic,
                   "V repeats with the box, as in a lattice, so the state may fill it along x.");
  section.optional("offset_charge", offset_charge,
                   "Makes x a ring of the box's length L, with whole charges n = pL / 2πħ, and K a function of n less "
                   "this. It sets the cells along p.");
  section.optional("classical", is_classical,
                   "Take the limit ħ → 0: Liouville's equation, and Boltzmann's distribution.");
  section
      .optional("vacuum_width", vacuum_width,
                "The standard deviation of x in the vacuum to which `a`, number states, photon loss, `husimi` and "
                "homodyne data refer: √(ħ "
                "/ 2mω). By default that of the oscillator at the minimum of H; where H has none, those need it.")
      .above(0);
}

void Input::describe_environment(Section& section) {
  section.optional("friction", friction, "γ in ∂W/∂t = {{H, W}} + 2γ ∂(pW)/∂p + D ∂²W/∂p².").at_least(0);
  section
      .optional("diffusion", diffusion, "D. Without friction it is decoherence, by the Lindblad operator √(2D) x / ħ.")
      .at_least(0);
  section.optional("temperature", temperature, "kT, for D = 2mγkT.").at_least(0).instead_of("diffusion");
  section.optional("photon_loss", photon_loss, "κ, for the Lindblad operators √(κ (n + 1)) a and √(κ n) a†.")
      .at_least(0);
  section.optional("occupation", occupation, "n, the mean photon number of that bath.").at_least(0);
  allow_signals(
      section
          .optional("collapse", collapse,
                    "Further Lindblad operators, written as `system.terms` are, each with the root of its rate.")
          .of_time());
}

void Input::place(const Grid& grid, Document& document) {
  freedoms_ = freedoms_of(grid);
  if (!system.sets_kinetic()) choose_kinetic(document);
  if (offset_charge) {
    is_periodic = true;
    charge_momentum_ = 2 * std::numbers::pi * hbar * *offset_charge / (grid.axes[0].upper() - grid.axes[0].lower());
  }
  if (!system.potential) system.potential.emplace();
  for (const ControlSignal& signal : signals) system.potential->add_signal(signal.samples());
  place_hamiltonian(system, grid, "system", document);
  place_hamiltonian(initial.hamiltonian, grid, "initial", document);
  for (const auto& [path, values] : {std::pair{"system.vacuum_width", &vacuum_width},
                                     {"environment.friction", &friction},
                                     {"environment.diffusion", &diffusion},
                                     {"environment.temperature", &temperature},
                                     {"environment.photon_loss", &photon_loss},
                                     {"environment.occupation", &occupation},
                                     {"initial.width", &initial.width},
                                     {"initial.momentum_width", &initial.momentum_width}})
    fit_to_freedoms(*values, freedoms_, path, document);
  if (initial.center == std::vector{0.0}) initial.center.resize(grid.axes.size());
  if (initial.center.size() != grid.axes.size())
    document.complain("initial.center", fmt::format("it has {} entries; expected one for each of the {} axes",
                                                    initial.center.size(), grid.dimension()));
  require_only(absorber, Side::x, grid, "system.absorber", document);
  refuse_clashes(document);
  initial.psi.place(grid, offset_charge.has_value(), "initial", document);
  if (initial.kind == Kind::ket || initial.kind == Kind::matrix)
    document.attempt("initial", [&] { initial.number_states.place(freedoms_); });
  if (initial.kind == Kind::function) initial.w.place(grid, document);
  if (initial.kind == Kind::homodyne) {
    if (freedoms_ > 1) document.complain("initial.kind", "homodyne data give one mode, and this mesh has two");
    document.attempt("initial.file", [&] { initial.homodyne.load(document); });
  }
  document.raise_complaints();
  if (initial.kind == Kind::gaussian && !is_periodic) require_inside(initial.center, grid, document);
  document.attempt("system", [&] { complete(document); });
}

void Input::complete(Document& document) {
  for (int n = 0; n < freedoms_; ++n) {
    if (std::ssize(diffusion) == n)
      diffusion.push_back(temperature.empty() ? 0 : 2 * friction[n] * temperature[n] / inverse_mass(n).value_or(1));
    if (!temperature.empty() && !inverse_mass(n))
      document.complain("environment.temperature",
                        "D = 2mγkT needs a mass, and this kinetic energy has none; give diffusion");
    if (n == 0 && !temperature.empty() && std::ranges::max(friction) == 0)
      document.warn("environment.temperature", "it does nothing without friction");
    if (n == 0 && std::ranges::max(occupation) > 0 && std::ranges::max(photon_loss) == 0)
      document.warn("environment.occupation", "it does nothing without photon_loss");
  }
  for (const bool cooling : {false, true}) {
    if (order == 2 || hamiltonian(cooling, nullptr).inverse_mass()) continue;
    document.complain(
        "scheme.order",
        fmt::format(
            "order 4 needs a kinetic energy that is quadratic in p and constant in t, which {} is not; use order 2",
            path_of(Side::p, cooling)));
  }
  if (is_periodic && !offset_charge && initial.kind > Kind::gibbs)
    document.complain("initial.kind", "a lattice has bands and no levels; cool it with \"gibbs\"");
  if (is_classical && may_jump_in_space(system.potential->formula()))
    document.warn(
        "system.potential",
        "in the classical limit only its slope acts, so the state passes through any jump; smooth those, as with tanh");
  if (is_classical && initial.kind > Kind::gibbs)
    document.complain("initial.kind",
                      "the classical limit has no levels and no statistics; its thermal state is \"gibbs\"");
}

void Input::settle_widths(const Grid& grid, double start, Document& document) {
  const HostSplines table = potential(false).host_table();
  try {
    oscillators = find_oscillators(hamiltonian(false, table.splines()), grid, start);
  } catch (const FormulaError&) {  // Too long to differentiate, which order 2 does not need.
    oscillators.assign(freedoms_, {});
  }
  has_own_vacuum_ = !vacuum_width.empty();
  for (auto n = static_cast<int>(vacuum_width.size()); n < freedoms_; ++n) {
    // Without an oscillator, x and p are the quadratures themselves, if those are measured or H has no other scale.
    const Hamiltonian split = hamiltonian(false, nullptr);
    const bool is_bare = evolves_in_number_states() && !uses_coordinates(split.kinetic + split.potential);
    const double otherwise =
        initial.kind == Kind::homodyne || is_bare ? std::sqrt(hbar * inverse_mass(n).value_or(1) / 2) : NAN;
    vacuum_width.push_back(oscillators[n] ? oscillators[n]->width : otherwise);
  }
  if (!has_own_vacuum_ && lack_of_vacuum({}).empty())
    document.root().find("system")->set("vacuum_width", Node::of(vacuum_width));
  has_own_width_ = !initial.width.empty();
  if (!has_own_width_) initial.width = vacuum_width;
  for (auto n = std::ssize(initial.momentum_width); n < freedoms_; ++n)
    initial.momentum_width.push_back(hbar / (2 * initial.width[n]));
  settle_operators(grid, document);
}

void Input::require_widths(Document& document) const {
  const char* const path = "environment.photon_loss";
  for (int n = 0; n < freedoms_ && !has_own_vacuum_; ++n) {
    if (photon_loss[n] == 0) continue;
    if (std::isnan(vacuum_width[n])) return document.complain(path, lack_of_vacuum("it"));
    const Oscillator own = oscillators[n].value_or(Oscillator{});
    if (own.has_twins) {
      return document.complain(path,
                               "it draws the state to the vacuum of one oscillator at 0, and V has several wells "
                               "elsewhere; set system.vacuum_width");
    }
    if (std::abs(own.position) > 0.1 * own.width) {
      document.warn(path, fmt::format("it draws the state to 0, and the well of V is at {:.4g}, which acts as a steady "
                                      "drive; measure positions from the well if that is not meant",
                                      own.position));
    }
  }
  if (initial.kind == Kind::gaussian &&
      std::ranges::any_of(initial.width, [](double each) { return std::isnan(each); }))
    document.complain("initial", lack_of_vacuum("the default state") + ", or initial.width");
}

std::string Input::lack_of_vacuum(const std::string& what) const {
  if (std::ranges::none_of(vacuum_width, [](double width) { return std::isnan(width); })) return {};
  return what +
         " needs an oscillator, and H has no one parabolic minimum to give it; set system.vacuum_width, which is "
         "sqrt(hbar / (2 m omega))";
}

std::string Input::use_of_first_potential() const {
  if (initial.is_cooled() && !initial.hamiltonian.potential)
    return "the initial state is cooled in it; give initial.potential";
  if (!has_own_vacuum_ && std::ranges::max(photon_loss) > 0)
    return "it gives photon loss its oscillator; give system.vacuum_width";
  if (!has_own_vacuum_ && (initial.kind == Kind::homodyne || (initial.kind == Kind::gaussian && !has_own_width_)))
    return "it gives the initial state its width; give system.vacuum_width";
  return {};
}

std::optional<double> Input::inverse_mass(int freedom) const {
  const auto inverse = hamiltonian(false, nullptr).inverse_mass();
  return inverse && (*inverse)[freedom][freedom] > 0 ? std::optional((*inverse)[freedom][freedom]) : std::nullopt;
}

Hamiltonian Input::hamiltonian(bool cooling, const Spline* table) const {
  const HamiltonianInput& input = cooling && initial.hamiltonian.sets_kinetic() ? initial.hamiltonian : system;
  Formula kinetic = input.kinetic.value_or(0);
  for (int n = 0; n < std::ssize(input.mass); ++n)
    kinetic += squared(variable(axis_of(freedoms_, Side::p, n))) / (2 * input.mass[n]);
  if (offset_charge) kinetic = substitute(kinetic, {std::nullopt, variable(1) - charge_momentum_});
  return {freedoms_, hbar, is_classical, kinetic, potential(cooling).formula(), table};
}

std::string Input::path_of(Side side, bool cooling) const {
  const bool is_own =
      cooling && (side == Side::x ? initial.hamiltonian.potential.has_value() : initial.hamiltonian.sets_kinetic());
  return fmt::format("{}.{}", is_own ? "initial" : "system", side == Side::x ? "potential" : "kinetic");
}

Environment Input::environment() const {
  Environment environment{absorber, std::vector<Damping>(2 * freedoms_)};
  for (int n = 0; n < freedoms_; ++n) {
    // Photon loss draws each quadrature at the rate κ/2 towards 2n + 1 times the vacuum's variance.
    const double drag = photon_loss[n] / 2;
    const double noise = drag * (2 * occupation[n] + 1);
    const int p = axis_of(freedoms_, Side::p, n);
    const double width = drag > 0 ? vacuum_width[n] : 1;
    environment.axes[n] = {n, drag, noise * width * width};
    environment.axes[p] = {p, drag + 2 * friction[n], diffusion[n] + noise * std::pow(hbar / (2 * width), 2)};
  }
  return environment;
}

}  // namespace wigner
}  // namespace undula
