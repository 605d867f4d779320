// The operations on a state that go through its Fourier transform.
#pragma once

#include "src/solvers/solver.hpp"
#include "src/solvers/wigner/phase_space.hpp"

namespace undula::wigner {

/// size exp(i phase), in the space where the axes of `side` are transformed. The formulas are of `t` and the variables
/// below, and the multiplier at −k must be the conjugate of that at k.
struct Multiplier {
  Side side = Side::x;
  Formula size = 1;
  Formula phase = 0;
  const Spline* table = nullptr;

  /// The same phase as a part that stays, and each freedom's wave number times a formula of `t`. Then no table need be
  /// worked out again.
  struct Drift {
    Formula steady;
    std::array<Formula, 2> shifts;
    const Spline* host_table = nullptr;
  };
  std::optional<Drift> drift = {};
};

/// For degree of freedom `n`: the coordinate that is not transformed, and the wave number, θ or λ.
inline int line_variable(int n) { return n; }
inline int wave_variable(int freedoms, int n) { return 4 - freedoms + n; }

/// ∂W/∂t = drag ∂(qW)/∂q + diffusion ∂²W/∂q², along one axis q.
struct Damping {
  int axis = 0;
  double drag = 0;
  double diffusion = 0;
  bool is_transposed = false;  ///< For an adjoint run.

  /// Half the variance that it adds over a time h, with a drag that is not zero.
  double spread(double h) const { return -diffusion * std::expm1(-2 * drag * h) / (2 * drag); }
};

class Operator {
 public:
  virtual ~Operator() = default;
  /// Collective.
  virtual void apply(const State& state, double time) = 0;
};

class Transforms {
 public:
  struct Options {
    bool may_fuse = true;
    bool keeps_tables = true;  ///< Else each use works them out again, a slab at a time.
  };

  virtual ~Transforms() = default;

  /// These must not outlive it.
  virtual std::shared_ptr<Operator> make(Multiplier multiplier) = 0;
  virtual std::shared_ptr<Operator> make(const Damping& damping, double duration) = 0;
  /// For a multiplier that is not worth a table of its own.
  virtual void apply(Multiplier multiplier, const State& state) = 0;

  /// For each axis of `side`, the largest magnitude in the tail of its spectrum over the largest anywhere. Collective.
  virtual std::vector<double> spectrum_tails(const State& state, Side side) = 0;

  /// The cells that multipliers have been applied to.
  virtual KernelUpdates kernel_updates() const = 0;
};

/// The device memory that they take besides their tables, at most, where a state takes `state_bytes`.
double transform_bytes(double state_bytes);

std::unique_ptr<Transforms> make_transforms(PhaseSpace& space, const Transforms::Options& options);

}  // namespace undula::wigner
