#pragma once

#include "kernels/wave/pass.hpp"
#include "src/solvers/solver.hpp"
#include "src/solvers/wave/input.hpp"

namespace undula::wave {

/// What drives an adjoint run, in place of the input's sources and initial fields.
struct Forcing {
  std::vector<std::vector<CellWeight>> cells;  ///< For each signal, its terms beside the second differences.
  AnyView signals;                             ///< By (signal, step), on the device.
  bool has_layers = true;                      ///< If not, their cells are not stretched.
};

struct Setup {
  const Input& input;
  const Domain& domain;
  Timeline timeline;
  Numerics numerics;
  double fastest_speed = 0;
  double transformed_band = 0;  ///< As FieldSource has it.
  const Forcing* forcing = nullptr;
};

/// The box of the fields, which holds the `stored` cells. Single steps on a GPU write whole lines of memory only if a
/// long row's own cells start on one.
inline Box laid_out(const Box& stored, const Box& owned, int dimension, bool on_gpu) {
  if (!on_gpu || dimension < 3 || stored.extent(0) < 256) return stored;
  const int unit = stored.extent(0) < 512 ? 16 : 32;
  const int lower = round_down(owned.lower[0], kLanes) - unit;
  return stored.with(0, lower, lower + round_up(stored.upper[0] - lower, unit));
}

using AnyVolumeSum = std::variant<VolumeSum<float>, VolumeSum<double>>;

class WaveStepper : public Stepper {
 public:
  /// Begins again with another speed, other signals and other initial fields. Collective.
  virtual void take_input(const Input& input, double fastest_speed, double transformed_band) = 0;

  /// Adds the present u to a sum in the run's precision: within the next step, if its kernel can. `owner` holds the
  /// sum's memory.
  virtual void add_to(const AnyVolumeSum& sum, std::shared_ptr<const void> owner) = 0;
  /// Adds what was left for that step.
  virtual void settle_sums() = 0;

  /// Its fields and its medium, until it advances.
  virtual std::variant<Pass<float>, Pass<double>> state() const = 0;
};

std::unique_ptr<Stepper> make_stepper(const Setup& setup);

}  // namespace undula::wave
