#pragma once

#include "kernels/wave/volume_sums.hpp"
#include "src/solvers/solver.hpp"
#include "src/solvers/wave/input.hpp"

namespace undula::wave {

struct Setup {
  const Input& input;
  const Domain& domain;
  Timeline timeline;
  Numerics numerics;
  double fastest_speed = 0;
  double transformed_band = 0;  ///< As FieldSource has it.
};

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
};

std::unique_ptr<Stepper> make_stepper(const Setup& setup);

}  // namespace undula::wave
