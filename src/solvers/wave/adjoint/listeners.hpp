#pragma once

#include "src/io/monitors/tap_recorder.hpp"
#include "src/solvers/wave/wave.hpp"

namespace undula::wave {

/// Records the adjoint field where sources lie, which gives the derivatives by their strengths at each step.
class Listeners {
 public:
  /// `stretches` says that the adjoint run has ordinary layers. Its first step is the forward run's `last`.
  Listeners(const Setup& setup, std::int64_t last, bool stretches)
      : setup_(setup), last_(last), stretches_(stretches), taps_(setup.domain) {}

  /// For a source with that density. Returns its number.
  int add(std::vector<CellWeight> cells);
  /// Ends the adding. Collective.
  TapRecorder& seal();
  /// After steps that the recorder has the samples of. Collective.
  void collect(int steps);
  /// After the last; `scale` is that of the adjoint field. Collective.
  void finish(double scale);

  /// By the step of the forward run.
  std::span<const double> series(int listener) const {
    return std::span(series_).subspan(listener * (last_ + 1), last_ + 1);
  }

 private:
  struct Part {
    int listener;
    Index depth;
    std::array<double, 3> memory = {};
  };

  const Setup& setup_;
  std::int64_t last_;
  bool stretches_;
  TapRecorder taps_;
  int count_ = 0;
  std::vector<Part> parts_;  ///< One for each reading.
  std::int64_t taken_ = 0;
  std::vector<double> series_;
};

}  // namespace undula::wave
