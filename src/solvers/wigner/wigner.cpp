#include "src/solvers/wigner/wigner.hpp"

#include <fmt/format.h>

#include "src/device/launch.hpp"
#include "src/formula/algebra.hpp"
#include "src/solvers/wigner/automatic/resampling.hpp"
#include "src/solvers/wigner/initial.hpp"
#include "src/solvers/wigner/number/evolution.hpp"
#include "src/solvers/wigner/step_errors.hpp"

namespace undula::wigner {

Location location_of(const Grid& grid, FieldNumber field) {
  if (field >= kW1) return location_of(grid, field - kW1);
  return field >= kDensityX ? location_of(grid, field == kDensityX ? Side::x : Side::p) : Location{};
}

Wigner::Wigner(const Input& input, const InputFacts& facts, const Domain& domain, const Timeline& timeline,
               const Numerics& numerics)
    : timeline_(timeline),
      space_(domain, numerics.is_double),
      transforms_(
          make_transforms(space_, {input.transforms == "fused" && !numerics.is_textbook, numerics.pass_depth > 1})),
      toolkit_{input, facts, space_, *transforms_, {input.order, !numerics.is_textbook}, timeline.start, warnings_},
      potential_(input.potential(false).table(domain.stream)),
      signals_(input.signals.empty() ? HostSplines({}) : input.potential(false).host_table()),
      hamiltonian_(input.hamiltonian(false, potential_.splines())),
      reading_(toolkit_.read(space_.make_state())) {
  hamiltonian_.host_table = signals_.splines();
  if (input.follows) follower_.emplace(toolkit_, reading_);
}

Wigner::~Wigner() = default;

void Wigner::split() {
  const Input& input = toolkit_.input;
  if (input.evolves_in_number_states()) {
    if (!evolution_) evolution_ = std::make_unique<Evolution>(input, space_.domain(), timeline_);
  } else if (timeline_.steps > 0) {
    propagator_.emplace(space_.domain(), follower_ ? *follower_ : *transforms_, hamiltonian_, input.environment(),
                        toolkit_.scheme, timeline_);
  }
}

void Wigner::prepare() {
  try {
    prepared_ = prepare_state(toolkit_, reading_);
    split();
  } catch (const FormulaError& error) {
    throw InputError(error.what());
  }
  if (evolution_) evolution_->start(initial_matrix(toolkit_, reading_, prepared_));
  first_energy_ = energy();
  first_norm_ = reading_.norm();
  warn_of_long_steps(toolkit_, hamiltonian_, reading_, timeline_);
  fault();
}

void Wigner::take_over(Wigner& other) {
  split();
  if (evolution_) {
    evolution_->start(*other.evolution_);
    paint_matrix(space_, toolkit_.input.vacua(), evolution_->matrix(), reading_.state());
  } else {
    resample(other.space_, other.copy_, space_, reading_.state());
  }
  step_ = other.kept_step_;
  reading_.forget();
}

void Wigner::keep_state() {
  if (!evolution_) copy();
  kept_step_ = step_;
}

void Wigner::start(const std::vector<Tap>& taps) {
  for (int field = kW; field <= kW2; ++field) {
    std::vector<Tap> mine;
    std::ranges::copy_if(taps, std::back_inserter(mine), [&](const Tap& tap) { return tap.field == field; });
    if (space_.domain().communicator.max(static_cast<double>(mine.size())) > 0)
      taps_[field] = {space_.domain().stream, mine};
  }
}

int Wigner::enqueue(int steps, const View<double>& samples) {
  // Probes see the state after every step, so its halves cannot be merged.
  const int at_once = taps_.empty() ? steps : 1;
  for (int done = 0; done < steps; done += at_once) {
    if (evolution_) {
      evolution_->advance(step_, at_once);
      paint_matrix(space_, toolkit_.input.vacua(), evolution_->matrix(), reading_.state());
    } else {
      propagator_->advance(reading_.state(), step_, at_once);
    }
    step_ += at_once;
    reading_.forget();
    if (!taps_.empty()) record_taps(samples.data + samples.offset({0, done}));
  }
  energy_.reset();
  return steps;
}

void Wigner::checkpoint(Archive& archive) {
  archive.value("step", step_);
  archive.field("W", space_.view(reading_.state()), space_.domain().owned());
  archive.value("first_energy", first_energy_);
  archive.value("first_norm", first_norm_);
  std::vector<std::int64_t> topics(warned_.begin(), warned_.end());
  archive.list("warned", topics);
  if (archive.restores()) {
    warned_ = {topics.begin(), topics.end()};
    energy_.reset();
    reading_.forget();
    split();
  }
  if (follower_) follower_->checkpoint(archive);
  if (evolution_) evolution_->checkpoint(archive, "rho");
}

KernelUpdates Wigner::kernel_updates() const {
  KernelUpdates updates = transforms_->kernel_updates();
  if (evolution_) updates.insert(evolution_->updates().begin(), evolution_->updates().end());
  return updates;
}

double Wigner::energy() {
  if (!energy_)
    energy_ =
        evolution_ ? evolution_->energy(time()) * reading_.survivor_scale() : reading_.energy(hamiltonian_, time());
  return *energy_;
}

NumberMatrix Wigner::number_matrix(const Sizes& sizes) {
  return evolution_ ? evolution_->matrix().resized(sizes)
                    : project_state(space_, toolkit_.input.vacua(), reading_.state(), sizes);
}

void Wigner::record_taps(double* row) {
  for (const auto& [field, taps] : taps_) {
    const auto record = [&, &taps = taps]<class Real>(const View<Real>& values) {
      for_each(space_.domain().stream, Box::line(static_cast<int>(taps.size())),
               RecordTaps<Real>{values, taps.data(), row});
    };
    std::visit(record, view(field));
  }
}

void Wigner::warn_once(int topic, const std::string& doubt) {
  if (warned_.insert(topic).second) warnings_.push_back(fmt::format("at t = {:.6g}, {}", time(), doubt));
}

std::string Wigner::fault() {
  // The faults of what an absorber has left count for as little as it does.
  const double share = toolkit_.input.absorber.equals(0) ? 1 : std::min(1.0, std::abs(reading_.norm() / first_norm_));
  if (!hamiltonian_.is_classical && !toolkit_.input.is_periodic && share * (reading_.purity() - 1) > 1e-3) {
    warn_once(-1, fmt::format("the purity is {:.4g}, which no quantum state has{}", reading_.purity(),
                              step_ > 0 && std::ranges::max(toolkit_.input.friction) > 0
                                  ? "; friction is not of Lindblad form, and needs a higher temperature"
                                  : ""));
  }
  // The others may follow from the largest.
  Tail tail = toolkit_.largest_tail(reading_);
  if (tail.size > toolkit_.input.tail_limit && tail.size * share <= toolkit_.input.tail_limit)
    warn_once(-2, fmt::format("{:.2g} of the state survives, and its means and purity are in doubt from here on: {}",
                              share, tail.explain(space_.grid())));
  tail.size *= share;
  if (tail.size > toolkit_.tail_warning())
    warn_once(2 * tail.axis + (tail.is_spectral ? 1 : 0), toolkit_.explain(tail, step_ == 0));
  return tail.size > toolkit_.input.tail_limit ? toolkit_.explain(tail, step_ == 0) : std::string();
}

AnyView Wigner::view(int field) {
  return field == kHusimi ? husimi() : reading_.reduced(location_of(space_.grid(), static_cast<FieldNumber>(field)));
}

const State& Wigner::copy() {
  if (!copy_) copy_ = space_.make_state();
  space_.combine(copy_, 0, 1, reading_.state());
  return copy_;
}

/// W smoothed by the vacuum's own.
AnyView Wigner::husimi() {
  const State& smoothed = copy();
  for (const Side side : {Side::p, Side::x}) {
    Formula exponent;
    for (int n = 0; n < space_.freedoms(); ++n) {
      const double width = toolkit_.input.vacuum_width[n];
      exponent += squared((side == Side::x ? width : hamiltonian_.hbar / (2 * width)) *
                          variable(wave_variable(space_.freedoms(), n)));
    }
    transforms_->apply({side, call(Op::exp, -0.5 * exponent)}, smoothed);
  }
  return space_.view(smoothed);
}

std::vector<Diagnostic> Wigner::diagnostics() {
  const auto tail = [this](Side side, bool is_spectral) {
    return [this, side, is_spectral] {
      const auto matches = [&](const Tail& each) {
        return each.is_spectral == is_spectral && (each.axis < space_.freedoms()) == (side == Side::x);
      };
      return std::ranges::find_if(reading_.tails(), matches)->size;
    };
  };
  return {{"norm", "integral of W", [this] { return reading_.norm(); }},
          {"energy", "mean of H", [this] { return energy(); }},
          {"energy_drift", "the energy less that at the start", [this] { return energy() - first_energy_; }},
          {"purity", "trace of the square of the density matrix", [this] { return reading_.purity(); }},
          {"tail_x", "largest |W| in the outer sixteenths of x, over the largest anywhere", tail(Side::x, false)},
          {"tail_p", "the same of p", tail(Side::p, false)},
          {"tail_lambda", "the same of the spectrum along x", tail(Side::x, true)},
          {"tail_theta", "the same of the spectrum along p", tail(Side::p, true)}};
}

}  // namespace undula::wigner
