#include "src/solvers/wigner/automatic/first_guess.hpp"

#include "src/formula/algebra.hpp"
#include "src/formula/jumps.hpp"
#include "src/solvers/wigner/number/number_matrix.hpp"

namespace undula::wigner {
namespace {

/// Lengths are looked for from 2 to minus this power up to 2 to this power, which serves any units.
constexpr int kOctaves = 64;
/// A state ends where its amplitude is below exp(−kDepth) of its peak.
constexpr double kDepth = 16;

using OfPosition = std::function<double(const Variables& at)>;

/// Visits lattices over boxes about the origin, each four times as wide as the last.
void visit_all_scales(int freedoms, const std::function<void(const Variables& at, double spacing)>& visit) {
  const int along = freedoms == 1 ? 1024 : 32;
  const int across = freedoms == 1 ? 0 : along;
  for (int octave = -kOctaves; octave <= kOctaves; octave += 2) {
    const double spacing = std::ldexp(1.0 / along, octave);
    for (int j = -across; j <= across; ++j) {
      for (int i = -along; i <= along; ++i) {
        if (4 * std::max(std::abs(i), std::abs(j)) > along) visit({i * spacing, j * spacing}, spacing);
      }
    }
  }
}

bool is_endless(double position) { return std::abs(position) > std::ldexp(1, kOctaves - 2); }

/// Where a function is lowest, and where it is within some height of that. NaN counts for nothing.
class Valley {
 public:
  Valley(OfPosition f, int freedoms) : f_(std::move(f)), freedoms_(freedoms) {
    double highest = -INFINITY;  // Since the bottom was found.
    visit_all_scales(freedoms, [&](const Variables& at, double /*spacing*/) {
      const double value = f_(at);
      if (std::isfinite(value)) highest = std::max(highest, value);
      // Of equal wells, the nearest. Among the many of a lattice, some far one is always sampled nearer to its bottom.
      const bool is_far = std::hypot(at[0], at[1]) > 2 * std::hypot(bottom_[0], bottom_[1]);
      const double doubt = 1e-9 * std::abs(value) + (is_far ? 3e-5 * (highest - value) : 0);
      if (value + doubt < least_) highest = least_ = value, bottom_ = at;
    });
  }

  const Variables& bottom() const { return bottom_; }
  bool has_bottom() const { return std::isfinite(least_) && !is_endless(std::hypot(bottom_[0], bottom_[1])); }

  /// The mean rise at a distance on both sides of the bottom.
  double rise(int freedom, double distance) const {
    double sum = 0;
    for (const double sign : {-1, 1}) {
      Variables at = bottom_;
      at[freedom] += sign * distance;
      sum += (f_(at) - least_) / 2;
    }
    return sum;
  }

  /// With as many cells as find each of its parts. None if it has no end.
  std::optional<std::array<AxisGuess, 2>> below(double height) const {
    std::array<AxisGuess, 2> axes;
    double area = 0;
    visit_all_scales(freedoms_, [&](const Variables& at, double spacing) {
      if (!(f_(at) <= least_ + height)) return;
      area += std::pow(spacing, freedoms_);
      for (int n = 0; n < 2; ++n) axes[n].box.hold({at[n] - spacing, at[n] + spacing});
    });
    for (AxisGuess& axis : axes) {
      if (is_endless(axis.box.length())) return {};
      axis.cells = 16 * axis.box.length() / std::pow(area, 1.0 / freedoms_);
    }
    return axes;
  }

 private:
  OfPosition f_;
  int freedoms_;
  double least_ = INFINITY;
  Variables bottom_{};
};

/// The lowest levels of H, roughly: V rises over a length by as much as K does over ħ / length.
struct Well {
  std::array<AxisGuess, 2> positions;
  std::array<double, 2> lengths{};
  double quantum = 0;
  bool has_bottom = false;
};

/// Its positions hold `levels` quanta, or the thermal `energy`.
Well find_well(const Input& input, bool cooling, double time, int levels, double energy) {
  const HostSplines table = input.potential(cooling).host_table();
  const Hamiltonian h = input.hamiltonian(cooling, table.splines());
  const Formula potential = at_time(h.potential, time);
  const Valley valley([&](const Variables& at) { return evaluate(potential, at, h.table); }, h.freedoms);
  Well well{.has_bottom = valley.has_bottom()};
  for (int n = 0; n < h.freedoms; ++n) {
    const auto kinetic = [&](double momentum) {
      Variables at{0, 0, 0, 0, time};
      at[h.axis(Side::p, n)] = momentum;
      return evaluate(h.kinetic, at, nullptr);
    };
    const auto quantum = [&](double length) { return std::abs(kinetic(h.hbar / length) - kinetic(0)); };
    double length = std::ldexp(1, -kOctaves);
    while (!is_endless(length) && !(valley.rise(n, length) > quantum(length))) length *= std::numbers::sqrt2;
    well.lengths[n] = is_endless(length) || !well.has_bottom || quantum(length) == 0 ? std::sqrt(h.hbar) : length;
    well.quantum = std::max(well.quantum, 2 * quantum(well.lengths[n]));
    const double middle = well.has_bottom ? valley.bottom()[n] : 0;
    const double reach = (std::sqrt(2.0 * levels) + 5) * well.lengths[n];
    well.positions[n] = {{middle - reach, middle + reach}, 0, {middle - well.lengths[n], middle + well.lengths[n]}};
  }
  if (const auto all = valley.below((levels + kDepth) * well.quantum + kDepth * energy); all && well.has_bottom) {
    for (int n = 0; n < h.freedoms; ++n) well.positions[n] = {(*all)[n].box, (*all)[n].cells, well.positions[n].well};
  }
  return well;
}

std::array<AxisGuess, 2> find_wavefunction(const GivenWavefunction& psi, int freedoms, const Document& document) {
  const HostSplines table = psi.host_table();
  const Formula depth = -call(Op::log, call(Op::hypot, psi.formulas().real, psi.formulas().imaginary));
  const Valley valley([&](const Variables& at) { return evaluate(depth, at, table.splines()); }, freedoms);
  if (const auto found = valley.below(kDepth); found && valley.has_bottom()) return *found;
  throw InputError(document.where("initial") +
                   ": no box was found that holds this wavefunction; give mesh.lower and mesh.upper");
}

Grid grid_of(const std::vector<AxisGuess>& axes, const Document& document) {
  Grid grid;
  for (std::size_t a = 0; a < axes.size(); ++a)
    grid.axes.emplace_back(document.scope().coordinates()[a], axes[a].box.lower, axes[a].box.upper, 8);
  return grid;
}

void require_box_for(const Input& input, Document& document) {
  const auto is_table = [](const HamiltonianInput& h) { return h.potential && h.potential->is_table(); };
  const std::vector<std::pair<bool, const char*>> obstacles{
      {input.is_periodic || input.offset_charge, "the period of a lattice or a ring"},
      {is_table(input.system) || is_table(input.initial.hamiltonian), "how much of a table of V is used"},
      {input.initial.kind == Kind::function, "where to look for initial.W"},
      {input.initial.kind == Kind::steady, "how far to look for branches of the steady state"}};
  for (const auto& [is_there, what] : obstacles) {
    if (is_there) document.complain("mesh", std::string("needs lower and upper, which say ") + what);
  }
  document.raise_complaints();
}

/// With the momenta of a packet of this length.
void lay(FirstGuess& guess, int freedom, const AxisGuess& positions, double length, double hbar) {
  guess.axes[freedom].box = positions.box;
  guess.axes[freedom].cells = positions.cells;
  guess.axes[freedom + guess.axes.size() / 2].box = {-6 * hbar / length, 6 * hbar / length};
}

void find_state(const Input& input, const Well& cooling, FirstGuess& guess, const Document& document) {
  const Initial& initial = input.initial;
  const int freedoms = static_cast<int>(guess.axes.size()) / 2;
  if (initial.kind == Kind::wavefunction) {
    const std::array<AxisGuess, 2> found = find_wavefunction(initial.psi, freedoms, document);
    for (int n = 0; n < freedoms; ++n)
      lay(guess, n, found[n], 1.5 * found[n].box.length() / found[n].cells, input.hbar);
    return;
  }
  if (initial.is_cooled()) {
    if (!cooling.has_bottom) {
      throw InputError(document.where(input.path_of(Side::x, true)) +
                       ": it has no lowest point; give mesh.lower and mesh.upper, round the well that you mean");
    }
    const double quanta =
        initial.betas.empty() || cooling.quantum == 0 ? initial.level : 1 / (initial.betas[0] * cooling.quantum);
    for (int n = 0; n < freedoms; ++n) {
      lay(guess, n, cooling.positions[n], cooling.lengths[n] / std::sqrt(1 + quanta), input.hbar);
      guess.axes[n].cells = std::max(guess.axes[n].cells, 4.0 * initial.level / freedoms);
    }
    return;
  }
  for (int a = 0; a < 2 * freedoms; ++a) {
    constexpr int kMostStatesOfFit = 100;
    const int n = a % freedoms;
    if (initial.kind == Kind::gaussian) {
      const double reach = 7 * (a == n ? initial.width[n] : initial.momentum_width[n]);
      guess.axes[a].box = {initial.center[a] - reach, initial.center[a] + reach};
    } else {
      const int states = initial.kind == Kind::homodyne ? kMostStatesOfFit : initial.number_states.matrix()->sizes[n];
      const double reach = (std::sqrt(2.0 * states) + 3.5) * input.vacua().unit(a);
      guess.axes[a].box = {-reach, reach};
    }
  }
}

}  // namespace

bool is_quadratic(const Formula& potential, int freedoms) {
  try {
    for (int n = 0; n < freedoms; ++n) {
      const Formula slope = derivative(potential, n);
      if (may_jump_in_space(potential + slope) || uses_coordinates(derivative(slope, n))) return false;
    }
  } catch (const FormulaError&) {
    return false;
  }
  return true;
}

FirstGuess guess_first(Input& input, const Grid& given, double start, Document& document) {
  const bool has_box = !given.axes.empty();
  const int freedoms = static_cast<int>(document.scope().coordinates().size()) / 2;
  FirstGuess guess{std::vector<AxisGuess>(2 * freedoms, {{-1e100, 1e100}})};
  if (!has_box) require_box_for(input, document);
  input.place(has_box ? given : grid_of(guess.axes, document), document);
  document.raise_complaints();
  const Initial& initial = input.initial;
  Well cooling;
  if (initial.is_cooled())
    cooling = find_well(input, true, start, initial.level, initial.betas.empty() ? 0 : 1 / initial.betas[0]);
  if (cooling.quantum > 0) guess.quantum = cooling.quantum;
  if (has_box) {
    for (int a = 0; a < 2 * freedoms; ++a) guess.axes[a].box = {given.axes[a].lower(), given.axes[a].upper()};
    return guess;
  }

  const Well own = find_well(input, false, start, 0, 0);
  for (int n = 0; n < freedoms; ++n) lay(guess, n, own.positions[n], own.lengths[n], input.hbar);
  const bool searches_wells = input.vacuum_width.empty() && !is_quadratic(input.potential(false).formula(), freedoms);
  input.settle_widths(grid_of(guess.axes, document), start, document);
  input.require_widths(document);
  document.raise_complaints();
  find_state(input, cooling, guess, document);
  for (int n = 0; n < freedoms && searches_wells; ++n) {
    if (input.oscillators[n]) guess.axes[n].well = own.positions[n].well;
  }
  return guess;
}

}  // namespace undula::wigner
