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

}  // namespace undula
