#pragma once

#include <utility>

#include "src/solvers/wigner/input.hpp"
#include "src/solvers/wigner/reading.hpp"
#include "src/solvers/wigner/splitting.hpp"

namespace undula::wigner {

/// What the model has found of the input, for the solver.
struct InputFacts {
  std::string initial_where;      ///< As in "well.toml:20: initial".
  std::array<double, 2> least{};  ///< Of the V and the K that cool the state, in the box.
  bool falls_outside = false;     ///< That V is lower still somewhere that the method samples.
};

/// The tools with which a state is prepared and advanced.
struct Toolkit {
  const Input& input;
  const InputFacts& facts;
  PhaseSpace& space;
  Transforms& transforms;
  Scheme scheme;
  double start = 0;
  std::vector<std::string>& warnings;

  Reading read(State state) const {
    // A state on a ring is in W twice: there is a ghost on the far side, whose sign alternates from row to row.
    return {space, transforms, std::move(state), input.hbar / (input.offset_charge ? 2 : 1), !input.absorber.equals(0)};
  }
  /// Of those that should be small. Collective.
  Tail largest_tail(Reading& reading) const {
    return *std::ranges::find_if(reading.tails(), [this](const Tail& tail) {
      if (tail.axis < space.freedoms()) return tail.is_spectral || !input.is_periodic;
      return !tail.is_spectral || !input.offset_charge;
    });
  }
  /// What is wrong if it is large, with any cause in the input that a better mesh would hardly mend.
  std::string explain(const Tail& tail, bool is_initial) const;
  /// Single precision has tails of its own.
  double tail_warning() const { return std::max(input.tail_warning, space.is_double() ? 0 : 1e-4); }
  [[noreturn]] void refuse(const std::string& problem) const { throw InputError(facts.initial_where + ": " + problem); }
};

/// The states that cooling has passed through.
struct Ladder {
  std::string label;  ///< "beta" or "level".
  std::vector<std::string> columns;
  std::vector<double> labels;
  std::vector<std::vector<double>> rows;
  std::vector<std::vector<char>> states;  ///< This rank's cells, if they are kept.
};

struct Prepared {
  Ladder ladder;
  std::map<std::string, double> results;
  std::shared_ptr<const NumberMatrix> matrix = {};  ///< If the state was found in number states.
};

}  // namespace undula::wigner
