// What acts between steps: culverts and pumps, which move water between two groups of cells, their ports; and the
// settings of gates and breaches. Every rank knows the water in all ports, and so finds the same for each link.
#pragma once

#include "kernels/shallow_water/barrier.hpp"
#include "kernels/shallow_water/culvert.hpp"
#include "kernels/shallow_water/stage.hpp"

namespace undula::shallow_water {

struct PortCell {
  Index at{};
  double area = 0;
  double floor = -kSkyHigh;  ///< Only the water above this can be taken,
  double share = 1;          ///< and only this much of it, since other links may take the rest.
};

/// It is zero on the ranks that do not own the cell, so a sum over the ranks gives it to all.
struct PortWater {
  double level, wet_area, volume;
};

enum class LinkKind { culvert, pump, gate, breach };

struct Link {
  LinkKind kind = LinkKind::culvert;
  std::array<int, 3> ports{};  ///< The inlet has the PortCells from the first to the second, and the outlet the rest.
  Barrel barrel;
  int barrels = 1;
  bool has_flap = false;
  std::array<double, 2> inverts{};
  Curve curve;                     ///< A gate's opening, or a pump's discharge;
  bool is_by_head = false;         ///< that may be of the lift, in place of the time.
  double start_level = -kSkyHigh;  ///< At which a pump starts, or a breach.
  double stop_level = -kSkyHigh;
  double start_time = INFINITY;
  double duration = 0;
};

struct LinkState {
  double discharge = 0;  ///< In the last step.
  std::array<double, 2> levels{};
  double volume = 0;   ///< Over the run.
  double setting = 0;  ///< A gate's opening, how far a breach has got, or whether a pump runs.
  double since = INFINITY;
};

/// The barriers that a rank's kernels meet.
struct Barriers {
  const Barrier* all = nullptr;
  const LinkState* links = nullptr;

  HOST_DEVICE StandingBarrier standing(int number, double datum) const {
    const Barrier& barrier = all[number];
    return {barrier, datum, barrier.gate >= 0 ? links[barrier.gate].setting : 0,
            barrier.breach >= 0 ? links[barrier.breach].setting : 0};
  }
};

/// `Cells` is a scheme's view of the water in its cells: see CollocatedCells and SubgridCells.
template <class Cells>
struct ReadPorts {
  Cells cells;
  const PortCell* ports;
  PortWater* waters;

  HOST_DEVICE void operator()(const Index& n) const {
    const PortCell& port = ports[n[0]];
    waters[n[0]] = {};
    if (!cells.fields().owned.contains(port.at)) return;
    const std::int64_t cell = cells.fields().cell(port.at);
    const double bed = cells.fields().bed[cell];
    waters[n[0]] = {bed + cells.fields().now.depth[cell], port.area * cells.wet_share(cell),
                    port.area * port.share * greater(cells.stored(cell) - cells.holds(cell, port.floor - bed), 0.0)};
  }
};

/// The water at one end of a link.
struct Port {
  int first, end;
  double level = INFINITY;
  double volume = 0;
  double area = 0;
  double drawn_area = 0;  ///< Of the cells that can give some.

  HOST_DEVICE Port(const PortWater* waters, int from, int to) : first(from), end(to) {
    double moment = 0;
    for (int n = first; n < end; ++n) {
      level = lesser(level, waters[n].level);
      moment += waters[n].volume * (waters[n].level - waters[first].level);
      volume += waters[n].volume;
      area += waters[n].wet_area;
      drawn_area += waters[n].volume > 0 ? waters[n].wet_area : 0;
    }
    if (volume > 0) level = waters[first].level + moment / volume;
  }
};

/// Finds each link's flow over the step that has ended, at the levels that this flow leaves. So it cannot overshoot.
struct OperateLinks {
  static constexpr int kCost = 1024;

  const Link* links;
  LinkState* states;
  const PortCell* cells;
  const PortWater* waters;
  double* gains;  ///< The depth that each PortCell is to gain.
  const TimeStep* time_step;

  HOST_DEVICE void operator()(const Index& n) const { operate(n[0], Bisection{}, true); }

  /// Several threads may share the `search` for a culvert's flow, of which one `is_writer`.
  template <class Search>
  HOST_DEVICE void operate(int number, const Search& search, bool is_writer) const {
    if (!time_step->is_running && time_step->step > 0) return;
    const Link& link = links[number];
    if (!is_writer && link.kind != LinkKind::culvert) return;
    LinkState& state = states[number];
    const std::array<Port, 2> ports{Port(waters, link.ports[0], link.ports[1]),
                                    Port(waters, link.ports[1], link.ports[2])};
    const double time = time_step->time;
    const double length = time_step->length;
    if (is_writer) state.levels = {ports[0].level, ports[1].end > ports[1].first ? ports[1].level : NAN};
    if (link.kind == LinkKind::gate) state.setting = link.curve(time);
    if (link.kind == LinkKind::breach) {
      const bool is_reached = (ports[0].volume > 0 && ports[0].level >= link.start_level) ||
                              (ports[1].volume > 0 && ports[1].level >= link.start_level);
      state.since = lesser(state.since, is_reached ? lesser(time, link.start_time) : link.start_time);
      state.setting = time < state.since                    ? 0
                      : time >= state.since + link.duration ? 1
                                                            : (time - state.since) / link.duration;
    }
    if (link.kind >= LinkKind::gate) return;

    const int from = link.kind == LinkKind::culvert && ports[1].level > ports[0].level ? 1 : 0;
    const Port& giver = ports[from];
    const Port& taker = ports[1 - from];
    const std::array<double, 2> yields{length / (giver.drawn_area + 1e-30), length / (taker.area + 1e-30)};
    double discharge = link.kind == LinkKind::pump ? pumped(link, state, ports)
                       : link.has_flap && from == 1
                           ? 0
                           : link.barrels * link.barrel.discharge({giver.level - link.inverts[from],
                                                                   taker.level - link.inverts[1 - from]},
                                                                  {link.barrels * yields[0], link.barrels * yields[1]},
                                                                  link.inverts[from] - link.inverts[1 - from], search);
    if (!is_writer) return;
    discharge = giver.volume > 0 ? lesser(discharge, giver.volume / length) : 0;
    const double volume = discharge * length;
    for (int m = giver.first; m < giver.end; ++m)
      gains[m] = volume > 0 ? -volume * (waters[m].volume / giver.volume) / cells[m].area : 0;
    for (int m = taker.first; m < taker.end; ++m) gains[m] = volume * (waters[m].wet_area / taker.area) / cells[m].area;
    state.discharge = from == 0 ? discharge : -discharge;
    state.volume += state.discharge * length;
    state.levels[from] -= yields[0] * discharge;
    state.levels[1 - from] += yields[1] * discharge;
  }

  HOST_DEVICE double pumped(const Link& link, LinkState& state, const std::array<Port, 2>& ports) const {
    if (ports[0].level >= link.start_level) state.setting = 1;
    if (ports[0].level < link.stop_level) state.setting = 0;
    return state.setting * (link.is_by_head ? link.curve(ports[1].level - ports[0].level)
                                            : link.curve.mean(time_step->time - time_step->length, time_step->time));
  }
};

/// One of a rank's cells, and where its numbers among the PortCells are listed.
struct SharedPort {
  Index at{};
  int first = 0;
  int end = 0;
};

template <class Cells>
struct FillPorts {
  Cells cells;
  const SharedPort* ports;
  const int* numbers;
  const double* gains;

  HOST_DEVICE void operator()(const Index& n) const {
    const SharedPort& port = ports[n[0]];
    double gain = 0;
    for (int m = port.first; m < port.end; ++m) gain += gains[numbers[m]];
    if (gain != 0 && cells.stage.time_step->is_running) cells.add(port.at, gain);
  }
};

/// Adds `gain` to a depth through its carry.
template <class Real>
HOST_DEVICE Real with_gain(Real depth, Real& carry, Real gain) {
  const Real sum = carry + gain;
  const Real next = non_negative(depth + sum);
  carry = sum - (next - depth);
  return next;
}

}  // namespace undula::shallow_water
