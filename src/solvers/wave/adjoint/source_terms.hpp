// What a gradient has through the sources: by their signals and their numbers, and by the medium where they lie.
#pragma once

#include "src/solvers/wave/adjoint/listeners.hpp"
#include "src/solvers/wave/adjoint/nodes.hpp"

namespace undula::wave {

/// Each method places the listeners that it needs, and returns what is to be called once those have finished.
class SourceTerms {
 public:
  /// `by_reference` has, for each step, the derivative by the signal that spectra are divided by.
  SourceTerms(const Setup& setup, Listeners& listeners, const std::vector<double>& by_reference)
      : setup_(setup), listeners_(listeners), by_reference_(by_reference) {}

  /// The objective, as far as it is linear in the sources of another input.
  std::function<double()> of_input(const Input& input);
  std::function<Derivative()> by_signal(const Source& source);
  /// These add to the derivatives at the nodes.
  std::function<void(Nodes&)> by_speed();
  std::function<void(Nodes&)> by_density();

  /// The largest relative difference between the sources of two inputs, which lie either side of the run's.
  static double change(const Setup& setup, const Input& lower, const Input& upper);

 private:
  int listen(const Input& input, const Source& source, const Element& element);
  double heard(int listener, const Source& source, const Element& element) const;

  const Setup& setup_;
  Listeners& listeners_;
  const std::vector<double>& by_reference_;
};

}  // namespace undula::wave
