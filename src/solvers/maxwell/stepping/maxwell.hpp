#pragma once

#include "src/solvers/maxwell/input/input.hpp"
#include "src/solvers/maxwell/sources/illumination.hpp"
#include "src/solvers/maxwell/stepping/axis_data.hpp"
#include "src/solvers/solver.hpp"

namespace undula::maxwell {

struct Setup {
  const Input& input;
  const Domain& domain;
  Timeline timeline;
  Numerics numerics;
  LayerTuning tuning;
  const Source* adjoint_source = nullptr;  ///< It takes the place of the input's.
};

/// What this solver's own monitors see of it.
class Fields : public Stepper {
 public:
  /// A component as the scheme holds it, with the ghost cells that the curls read: tangential H below a rank's cells,
  /// and tangential E above. H is half a step behind E.
  virtual AnyView raw(int component) const = 0;
  /// Of the electric and magnetic fields between two corners, with ε₀ = 1. Collective.
  virtual double energy(const Vector& lower, const Vector& upper) = 0;
  virtual const Illumination& illumination() const = 0;
  /// Those that may have a field, as bits. Collective.
  virtual unsigned excited_components() = 0;
  /// Whether any of those cells is driven by a source that has been fitted to the medium there. Collective.
  virtual bool launches_waves_in(const Box& cells) const = 0;

  double total_energy() { return energy({-kEndless, -kEndless, -kEndless}, {kEndless, kEndless, kEndless}); }
};

using Observed = ObservedSolver<Input, Fields>;

std::unique_ptr<Fields> make_stepper(const Setup& setup);

}  // namespace undula::maxwell
