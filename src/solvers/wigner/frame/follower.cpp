#include "src/solvers/wigner/frame/follower.hpp"

namespace undula::wigner {
namespace {

/// Shares of the way to the edge: that a state fills once it is fitted, at most with room for one push, and at most
/// before it must be fitted again, which is where the tails begin.
constexpr double kFitted = 0.7;
constexpr double kPushed = 0.82;
constexpr double kFull = 0.875;
/// The steepest shear of a square mesh at one go.
constexpr double kMostShear = 0.15;
/// The standard deviations within which diffusion stays.
constexpr double kDeviations = 6;
/// Of a kick, to each side of the middle of the state.
constexpr int kSamples = 64;
constexpr int kWave = 3;  ///< θ or λ, as a Multiplier's variable.

class Call final : public Operator {
 public:
  explicit Call(std::function<void(const State&, double)> work) : work_(std::move(work)) {}
  void apply(const State& state, double time) override { work_(state, time); }

 private:
  std::function<void(const State&, double)> work_;
};

/// As it is written, in the first variable. Infinite unless it is a polynomial.
double degree_of(const Formula& formula) {
  std::vector<double> stack;
  for (const Instruction& step : formula.code()) {
    const int count = operand_count(step.op);
    const std::span<const double> of = std::span(stack).last(count);
    double degree = count == 0 ? (step.op == Op::variable && step.variable == 0 ? 1 : 0) : std::ranges::max(of);
    if (step.op == Op::multiply || step.op == Op::square || step.op == Op::cube)
      degree = (step.op == Op::cube ? 2 : 1) * of.front() + of.back();
    else if (degree > 0 && step.op != Op::variable && step.op != Op::add && step.op != Op::subtract &&
             step.op != Op::negate && (step.op != Op::divide || of.back() > 0))
      degree = INFINITY;
    stack.resize(stack.size() - count);
    stack.push_back(degree);
  }
  return stack.back();
}

/// As a Gaussian state has it.
double weight_of_sample(int n) { return std::exp(-0.5 * std::pow(kDeviations * n / kSamples, 2)); }

/// The box round all cells whose magnitude is above a `share` of the largest. Collective.
Box cells_above(PhaseSpace& space, const State& state, double share) {
  const Communicator& ranks = space.domain().communicator;
  const Box owned = space.domain().owned();
  const std::vector<double> values = space.read(state);
  double peak = 0;
  for (const double value : values) peak = std::max(peak, std::abs(value));
  const double least = share * ranks.max(peak);
  Box box{space.grid().whole().upper, {}};
  for (std::int64_t cell = 0; cell < owned.size(); ++cell) {
    if (std::abs(values[cell]) <= least) continue;
    const Index at = owned.index(cell);
    for (const int a : {0, 1}) box = box.with(a, std::min(box.lower[a], at[a]), std::max(box.upper[a], at[a] + 1));
  }
  for (const int a : {0, 1})
    box = box.with(a, -static_cast<int>(ranks.max(-box.lower[a])), static_cast<int>(ranks.max(box.upper[a])));
  return box;
}

}  // namespace

Follower::Follower(const Toolkit& toolkit, Reading& reading)
    : toolkit_(toolkit),
      mesh_(toolkit.transforms),
      frame_(reading.frame()),
      on_mesh_(toolkit.read(reading.state())),
      table_(toolkit.input.potential(false).host_table()) {}

double Follower::middle(int axis) const { return toolkit_.space.grid().axes[axis].lower() + half(axis); }

double Follower::half(int axis) const {
  const Axis& along = toolkit_.space.grid().axes[axis];
  return (along.upper() - along.lower()) / 2;
}

double Follower::reach_along_v(double push, double variance) const {
  return reach_[1] + (push + kDeviations * std::sqrt(variance_ + variance)) / (frame_.dp_dv * half(1));
}

std::shared_ptr<Operator> Follower::make(Multiplier multiplier) {
  return std::make_shared<Call>([this, own = std::move(multiplier)](const State& state, double time) {
    apply({own.side, at_time(own.size, time), at_time(own.phase, time), own.table}, state);
  });
}

/// Only friction comes here, along p.
std::shared_ptr<Operator> Follower::make(const Damping& damping, double duration) {
  const double factor = std::exp(-damping.drag * duration);
  const Multiplier noise{Side::p, call(Op::exp, -damping.spread(duration) * squared(variable(kWave)))};
  return std::make_shared<Call>([this, factor, noise](const State& /*state*/, double /*time*/) {
    for (double* each : {&frame_.p0, &frame_.dp_du, &frame_.dp_dv}) *each *= factor;
    variance_ *= factor * factor;
    kick(noise);
  });
}

/// A phase of k F moves the state by −F. K is quadratic, so its F is linear in p.
void Follower::apply(Multiplier multiplier, const State& /*state*/) {
  if (multiplier.side == Side::p) return kick(multiplier);
  const double momentum = half(1);
  const double at_rest = -multiplier.phase({0, 0, 0, 1});
  frame_.x0 += at_rest;
  drift((-multiplier.phase({momentum, 0, 0, 1}) - at_rest) / momentum);
}

void Follower::kick(const Multiplier& multiplier) {
  const double center = frame_.x(middle(0));
  const double apart = frame_.dx_du * half(0) * std::min(reach_[0], 1.0) / kSamples;
  const double theta = kDeviations / (frame_.dp_dv * half(1));
  const auto at = [&](const Formula& f, int n, double wave) {
    return evaluate(f, {center + n * apart, 0, 0, wave}, table_.splines());
  };

  // The line that fits the impulse best where a Gaussian state lies.
  std::array<double, 2 * kSamples + 1> impulses{};
  std::array<double, 4> sums{};
  for (int n = -kSamples; n <= kSamples; ++n) {
    const double impulse = impulses[n + kSamples] = at(multiplier.phase, n, theta) / theta;
    const double weight = weight_of_sample(n);
    sums = {sums[0] + weight * impulse, sums[1] + weight, sums[2] + weight * n * impulse, sums[3] + weight * n * n};
  }
  if (!std::isfinite(sums[0])) throw RunFailure("system.potential is NaN or infinite where the box has gone");
  const double mean = sums[0] / sums[1];
  const double slope = sums[2] / (sums[3] * apart);
  // The difference of a quadratic V across two points is written as a quadratic, but is linear.
  const bool is_linear = degree_of(multiplier.phase) <= (toolkit_.input.is_classical ? 1 : 2);
  double push = 0;
  for (int n = -kSamples; n <= kSamples && !is_linear; ++n)
    push = std::max(push, std::abs(impulses[n + kSamples] - mean - slope * n * apart));
  if (!toolkit_.input.is_classical && std::isinf(degree_of(multiplier.phase)))
    push += toolkit_.input.hbar * grating_wave_number(multiplier.phase, center, apart);
  const double slight = 1e-3 * theta;
  const double damped = at(multiplier.size, 0, slight) / at(multiplier.size, 0, 0);
  const double variance = damped > 0 && damped < 1 ? -2 * std::log(damped) / (slight * slight) : 0;

  if (reach_[0] > kFull || reach_along_v(push, variance) > kFull) refit(push + kDeviations * std::sqrt(variance));
  reach_[1] += push / (frame_.dp_dv * half(1));
  variance_ += variance;
  if (!is_linear || !multiplier.size.equals(1)) {
    const Formula rest = is_linear ? 0 : multiplier.phase - variable(kWave) * (mean + slope * (variable(0) - center));
    Substitutes on_mesh{frame_.x(variable(0))};
    on_mesh[kWave] = variable(kWave) / frame_.dp_dv;
    mesh_.apply({Side::p, substitute(multiplier.size, on_mesh), substitute(rest, on_mesh), multiplier.table},
                on_mesh_.state());
  }
  frame_.p0 -= mean + slope * (frame_.x0 - center);
  frame_.dp_du -= slope * frame_.dx_du;
}

/// A ripple of wave number k in V diffracts by ħk, however weak its force is. The fifth differences of V are (k d)²
/// times the third, for a step d that is well below a cell.
double Follower::grating_wave_number(const Formula& phase, double center, double apart) const {
  constexpr double kFaintestPhase = 1e-9;
  const double step = frame_.dx_du * toolkit_.space.grid().axes[0].spacing() / 4;
  double third = 0;
  double fifth = 0;
  for (int n = -kSamples; n <= kSamples; ++n) {
    std::array<double, 5> first{};
    for (int m = 0; m < 5; ++m) {
      const double x = center + (n + std::fmod(n * std::numbers::phi, 1)) * apart + (m - 2) * step;
      first[m] = weight_of_sample(n) * evaluate(phase, {x, 0, 0, step / toolkit_.input.hbar}, table_.splines());
    }
    third = std::max(third, std::abs(first[1] - 2 * first[2] + first[3]));
    fifth = std::max(fifth, std::abs(first[0] - 4 * first[1] + 6 * first[2] - 4 * first[3] + first[4]));
  }
  const double turn = std::min(std::sqrt(fifth / third), 2.0);
  return third > kFaintestPhase * turn * turn * turn ? turn / step : 0;
}

/// x moves by p times this. Near a focus the shear is steep, and is taken in parts.
void Follower::drift(double time_per_mass) {
  const double steepest = std::copysign(kMostShear * half(0) / half(1), time_per_mass);
  for (double left = time_per_mass; left != 0;) {
    const auto next_part = [&] {
      const double longest = steepest * frame_.dx_du / (frame_.dp_dv - steepest * frame_.dp_du);
      return longest / left > 0 && longest / left < 1 ? longest : left;
    };
    const auto shear_of = [&](double part) { return frame_.dp_dv * part / (frame_.dx_du + frame_.dp_du * part); };
    const auto growth = [&] { return std::abs(shear_of(next_part())) * half(1) / half(0) * reach_along_v(); };
    if (reach_[0] + growth() > kFull) refit(0);
    reach_[0] += growth();
    const double part = next_part();
    const double shear = shear_of(part);
    mesh_.apply({Side::x, 1, -shear * variable(kWave) * (variable(0) - middle(1))}, on_mesh_.state());
    frame_.x0 += part * frame_.p(0.0, middle(1));
    frame_.dx_du += part * frame_.dp_du;
    frame_.p0 += frame_.dp_du * shear * middle(1);
    frame_.dp_dv -= frame_.dp_du * shear;
    left -= part;
  }
}

/// It leaves room for a push in the laboratory's p.
void Follower::refit(double push) {
  on_mesh_.forget();
  const double norm = on_mesh_.norm();
  const auto mean = [&](const Formula& f) { return on_mesh_.integral({f}, 0) / norm; };
  const double center = mean(variable(0));
  const Formula u = variable(0) - center;
  const double slope = mean(u * (variable(1) - middle(1))) / mean(squared(u));
  if (!std::isfinite(slope)) throw RunFailure("nothing is left of the state for the box to follow");
  mesh_.apply({Side::p, 1, slope * u * variable(kWave)}, on_mesh_.state());
  frame_.p0 -= frame_.dp_dv * slope * center;
  frame_.dp_du += frame_.dp_dv * slope;

  // What the cells cannot resolve rings all over the mesh, and must not be taken for the state.
  on_mesh_.forget();
  const double ringing = std::ranges::find_if(on_mesh_.tails(), &Tail::is_spectral)->size;
  const double floor = std::min(std::max(toolkit_.tail_warning() / 100, 2 * ringing), 1e-3);
  const Box filled = cells_above(toolkit_.space, on_mesh_.state(), floor);
  stretch(0, filled, 0);
  stretch(1, filled, push / frame_.dp_dv);
  variance_ = 0;
}

void Follower::stretch(int axis, const Box& filled, double push) {
  const Side side = axis == 0 ? Side::x : Side::p;
  const Axis& along = toolkit_.space.grid().axes[axis];
  const double first = filled.lower[axis];
  const double end = filled.upper[axis];
  const double center = along.lower() + (first + end - 1) / 2 * along.spacing();
  const double reach = (end - first + 1) / 2 * along.spacing();

  double factor = half(axis) / std::max(reach / kFitted, (reach + push) / kPushed);
  if (std::abs(factor - 1) < 0.04) factor = 1;
  if (factor != 1) {
    const std::shared_ptr<Operator> dilation = mesh_.make(Damping{axis, -std::log(factor), 0}, 1);
    dilation->apply(on_mesh_.state(), 0);
    toolkit_.space.domain().stream.synchronize();  // Its buffers go with it.
  }
  // A wider state has nothing in the modes for which the dilation looked past the end of the spectrum.
  const Formula is_known =
      call(Op::less, call(Op::abs, variable(kWave)), std::numbers::pi / (factor * along.spacing()));
  mesh_.apply({side, is_known, (factor * center - middle(axis)) * variable(kWave)}, on_mesh_.state());
  reach_[axis] = factor * reach / half(axis);

  const double origin = center - middle(axis) / factor;
  if (axis == 0) {
    frame_ = {frame_.x(origin), frame_.dx_du / factor, frame_.p(origin, 0.0), frame_.dp_du / factor, frame_.dp_dv};
  } else {
    frame_.p0 += frame_.dp_dv * origin;
    frame_.dp_dv /= factor;
  }
}

void Follower::checkpoint(Archive& archive) {
  std::vector frames{frame_};
  std::vector reaches{std::array{reach_[0], reach_[1], variance_}};
  archive.doubles("frame", frames);
  archive.doubles("reach", reaches);
  frame_ = frames.at(0);
  reach_ = {reaches.at(0)[0], reaches[0][1]};
  variance_ = reaches[0][2];
}

}  // namespace undula::wigner
