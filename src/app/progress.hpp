#pragma once

#include "src/mesh/clock.hpp"
#include "src/mesh/stopwatch.hpp"

namespace undula {

/// On a terminal, one line that is redrawn. Elsewhere, plain lines that grow rarer as the run goes on.
class Progress {
 public:
  /// Unless `starts_at_once`, a short run shows nothing.
  Progress(const Clock& clock, bool is_shown, bool starts_at_once);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void update();

 private:
  const Clock& clock_;
  double first_share_;
  bool is_shown_;
  bool is_terminal_;
  Stopwatch elapsed_;
  double next_report_;
};

/// The same for the cases of an ensemble, between the lines that each prints at its end.
class EnsembleProgress {
 public:
  EnsembleProgress(std::size_t cases, bool is_shown) : cases_(static_cast<double>(cases)), is_shown_(is_shown) {}

  /// `done` counts cases, and the shares of those that are running.
  void update(double done);

 private:
  double cases_;
  bool is_shown_;
  double next_report_ = 2;
  Stopwatch elapsed_;
};

}  // namespace undula
