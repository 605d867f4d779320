#pragma once

#include "src/device/launch.hpp"
#include "src/solvers/shallow_water/shallow_water.hpp"

namespace undula::shallow_water {

/// The Works on the device, and their state.
class Plant {
 public:
  explicit Plant(const Setup& setup);

  Barriers barriers() const { return {barriers_.data(), states_.data()}; }
  const LinkState* states() const { return states_.data(); }

  /// After a step, or for the initial state. Collective.
  template <class Cells>
  void operate(const Cells& cells) {
    if (links_.size() == 0) return;
    Stream& stream = domain_.stream;
    const auto all = [](const auto& buffer) { return Box::line(static_cast<int>(buffer.size())); };
    for_each(stream, all(ports_), ReadPorts<Cells>{cells, ports_.data(), waters_.data()});
    share_waters();
    operate_links(cells.stage.time_step);
    for_each(stream, all(mine_), FillPorts<Cells>{cells, mine_.data(), numbers_.data(), gains_.data()});
  }

  /// The volume that has left the run through pumps with no outlet.
  double sunk() const;
  void checkpoint(Archive& archive);

 private:
  void share_waters();
  void operate_links(const TimeStep* time_step) const;

  const Domain& domain_;
  const Works& works_;
  bool is_textbook_;
  std::deque<DeviceCurve> curves_;
  std::vector<Buffer<double>> tables_;
  Buffer<Barrier> barriers_;
  Buffer<Link> links_;
  Buffer<LinkState> states_;
  Buffer<PortCell> ports_;
  Buffer<PortWater> waters_;
  Buffer<double> gains_;
  Buffer<SharedPort> mine_;
  Buffer<int> numbers_;
};

}  // namespace undula::shallow_water
