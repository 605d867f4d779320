#include "src/solvers/wigner/drive.hpp"

#include <fmt/format.h>

#include <numbers>

#include "src/formula/algebra.hpp"
#include "src/mesh/failure.hpp"
#include "src/solvers/wigner/signals.hpp"

namespace undula::wigner {
namespace {

/// Steps are planned in blocks, each in view of half a block to either side.
constexpr int kStepsPerBlock = 16;
constexpr int kSamplesPerTerm = 32;
constexpr std::size_t kMostPiecesPerStep = 1 << 16;
/// Limits on length² |f″| over the range of f. Past the first, which for a sine is 9 steps a period, a step does not
/// resolve f. Pieces within the second give the area of a pulse to a few parts in 10⁵.
constexpr double kUnresolved = 0.25;
constexpr double kResolved = 0.01;
constexpr double kRounding = std::numeric_limits<double>::epsilon();

}  // namespace

Drive::Drive(const Hamiltonian& hamiltonian, const Formula& absorber, const Grid& grid, const Timeline& timeline,
             int order)
    : timeline_(timeline), order_(order), faintest_(1e-9 * hamiltonian.hbar / timeline.step) {
  // A signal is smooth, and a step that is too long for it has been warned of.
  const Formula potential =
      with_signals(hamiltonian.potential, [](int /*number*/, const Formula& /*lookup*/) { return 1; });
  for (const Formula* term : {&potential, &hamiltonian.kinetic, &absorber}) {
    if (!term->uses(kTimeVariable)) continue;
    const Jumps jumps(*term);
    if (!jumps.empty()) jumps_.push_back(jumps);
    for (int n = 0; n < kSamplesPerTerm; ++n) {
      // A Fibonacci lattice, which keeps clear of round numbers.
      const std::array shares{(n + std::numbers::inv_pi) / kSamplesPerTerm, std::fmod((n + 1) * std::numbers::phi, 1)};
      Substitutes point;
      for (int a = 0; a < grid.dimension(); ++a)
        point[a] = std::lerp(grid.axes[a].lower(), grid.axes[a].upper(), shares[a % hamiltonian.freedoms]);
      Formula value = substitute(*term, point);
      if (jumps.has_moving_jumps()) jumps_.emplace_back(value);
      Formula curvature = derivative(derivative(value, kTimeVariable), kTimeVariable);
      if (!curvature.equals(0)) samples_.push_back({std::move(value), std::move(curvature)});
    }
  }
}

std::span<const Substep> Drive::substeps(std::int64_t step) {
  if (jumps_.empty() && samples_.empty()) return {};
  if (step / kStepsPerBlock != block_) plan(step / kStepsPerBlock);
  return planned_[step % kStepsPerBlock];
}

void Drive::plan(std::int64_t block) {
  const std::int64_t first = block * kStepsPerBlock;
  const std::vector<Demand> all = demands({timeline_.time(std::max<std::int64_t>(0, first - kStepsPerBlock / 2)),
                                           timeline_.time(first + kStepsPerBlock + kStepsPerBlock / 2)});
  planned_.assign(kStepsPerBlock, {});
  for (int n = 0; n < kStepsPerBlock && first + n < timeline_.steps; ++n) {
    const Interval step{timeline_.time(first + n), timeline_.time(first + n + 1)};
    // A jump at an end of the step needs no cut, but the value there may be that of the other side.
    std::vector<double> cuts;
    for (const Jumps& jumps : jumps_) {
      const auto found = jumps.within({step.lower - margin(step), step.upper + margin(step)}, kMostPiecesPerStep);
      if (!found) give_up(step.lower);
      cuts.insert(cuts.end(), found->begin(), found->end());
    }
    std::ranges::sort(cuts);
    double from = step.lower;
    for (const double cut : cuts) {
      if (std::min(cut - from, step.upper - cut) <= 8 * kRounding * std::abs(cut) + 1e-300) continue;
      add({from, cut}, all, planned_[n]);
      from = cut;
    }
    add({from, step.upper}, all, planned_[n]);
    if (cuts.empty() && planned_[n].size() == 1) planned_[n].clear();
  }
  block_ = block;
}

std::vector<Drive::Demand> Drive::demands(Interval window) const {
  const double share = kUnresolved / (timeline_.step * timeline_.step);
  std::vector<Demand> all;
  for (const auto& [value, curvature] : samples_) {
    // Most drives are cleared by a few of their values.
    const double middle = value({0, 0, 0, 0, window.middle()});
    double range = std::max(faintest_, 1e3 * kRounding * std::abs(middle));
    for (const double end : {window.lower, window.upper})
      range = std::max(range, std::abs(value({0, 0, 0, 0, end}) - middle));
    if (bounds(curvature, window).magnitude() <= share * range) continue;
    range = std::max(range, extremes(value, window).width());
    if (exceeds(curvature, window, share * range)) all.push_back({&curvature, kResolved * range});
  }
  return all;
}

void Drive::add(Interval piece, const std::vector<Demand>& demands, std::vector<Substep>& to) const {
  if (to.size() > kMostPiecesPerStep) give_up(piece.lower);
  const double length = piece.width();
  const double middle = piece.middle();
  const Interval inside{piece.lower + margin(piece), piece.upper - margin(piece)};
  const auto is_unmet = [&](const Demand& each) {
    return exceeds(*each.curvature, inside, each.most / length / length);
  };
  if (length > 1e-13 * std::max(piece.magnitude(), 1e-6 * timeline_.step) && std::ranges::any_of(demands, is_unmet)) {
    add({piece.lower, middle}, demands, to);
    add({middle, piece.upper}, demands, to);
  } else if (order_ == 4 || demands.empty()) {
    to.push_back({length, inside.lower, inside.upper});
  } else {
    // The pieces of a pulse do not shrink with the step, so its area needs a better rule than the trapezoid: Gauss's.
    for (const double side : {-0.5, 0.5}) {
      const double node = middle + side * std::numbers::inv_sqrt3 * length;
      to.push_back({length / 2, node, node});
    }
  }
}

/// Clear of the rounding in the time of a jump, and too short to matter.
double Drive::margin(Interval piece) const {
  return std::min(piece.width() / 4, std::max(1e-10 * piece.width(), 64 * kRounding * piece.magnitude()));
}

void Drive::give_up(double time) const {
  throw RunFailure(
      fmt::format("near t = {:.6g}, H or the absorber changes so fast that a step of {:.3g} would take over {} parts; "
                  "shorten time.step",
                  time, timeline_.step, kMostPiecesPerStep));
}

}  // namespace undula::wigner
