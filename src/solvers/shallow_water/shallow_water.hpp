#pragma once

#include "src/solvers/shallow_water/outline.hpp"
#include "src/solvers/solver.hpp"

namespace undula::shallow_water {

struct Setup {
  const Input& input;
  const Works& works;
  const Outline& outline;
  const Domain& domain;
  Timeline timeline;
  Numerics numerics;
  std::vector<double> map_peaks;  ///< For each rain, the highest value in its maps.
};

/// What the solver's own monitors see of it.
class Flow : public Stepper {
 public:
  /// Starts an envelope from the present state. They are numbered from 0, and opened in that order.
  virtual void open_envelope(int envelope, double wet_depth, bool keeps_times) = 0;
  virtual void checkpoint_envelope(int envelope, Archive& archive) = 0;
  /// Before an envelope is read. Collective.
  virtual void close_envelope(int /*envelope*/) {}
  /// An EnvelopeField or a FloodTimeField on the `terrain.subgrid` samples of some of this rank's cells.
  virtual std::vector<double> read_envelope(int envelope, int field, const Box& cells) = 0;
};

using Observed = ObservedSolver<Input, Flow>;

std::unique_ptr<Flow> make_collocated_stepper(const Setup& setup);
std::unique_ptr<Flow> make_subgrid_stepper(const Setup& setup);

}  // namespace undula::shallow_water
