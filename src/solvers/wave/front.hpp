// Keeps steps to the box that a wave can have reached, which changes no bit of it.
#pragma once

#include "kernels/wave/reached.hpp"
#include "src/device/launch.hpp"
#include "src/mesh/domain.hpp"

namespace undula::wave {

class Front {
 public:
  /// It looks again after `interval` steps, each of which reaches `radius` cells. On a small mesh looking costs more
  /// than it saves.
  Front(const Domain& domain, int radius, int interval, bool is_wanted)
      : domain_(domain),
        radius_(radius),
        interval_(interval),
        is_on_(is_wanted &&
               domain.grid.cell_count() * std::min(domain.device().info().members, kMostMembers) >= kFewestCells) {}

  /// For a state that may be anything, and these sources.
  void restart(const std::vector<DrivenCell>& driven) {
    known_ = {};
    for (const DrivenCell& cell : driven) {
      if (domain_.owned().contains(cell.at)) known_.merge(CellBounds::of(cell.at));
    }
    reach_ = domain_.grid.whole();
    steps_left_ = is_on_ ? 0 : kForEver;
  }

  /// The cells that the next `steps` steps from this state must update. Collective.
  template <class Real>
  const Box& reach(const Pass<Real>& state, int steps) {
    if (steps_left_ < steps) look(state);
    steps_left_ -= steps;
    return reach_;
  }

 private:
  static constexpr double kFewestCells = 2e6;
  static constexpr int kMostMembers = 8;  ///< Of an ensemble, whose looks count as one.
  static constexpr std::int64_t kForEver = std::int64_t{1} << 62;

  template <class Real>
  void look(const Pass<Real>& state) {
    known_.merge(reduce(domain_.stream, reach_ & domain_.owned(), FindStirred<Real>{state, known_.box()}));
    known_ = domain_.communicator.merged(known_);
    const Box whole = domain_.grid.whole();
    reach_ = known_.box().grown(radius_ * interval_, domain_.grid.dimension());
    for (int a = 0; a < domain_.grid.dimension(); ++a) {
      if (domain_.grid.axes[a].is_periodic() && (reach_.lower[a] < whole.lower[a] || reach_.upper[a] > whole.upper[a]))
        reach_ = reach_.with(a, whole.lower[a], whole.upper[a]);
    }
    reach_ = reach_ & whole;
    steps_left_ = reach_ == whole ? kForEver : interval_;
  }

  const Domain& domain_;
  int radius_;
  int interval_;
  bool is_on_;
  CellBounds known_;
  Box reach_;
  std::int64_t steps_left_ = 0;
};

}  // namespace undula::wave
