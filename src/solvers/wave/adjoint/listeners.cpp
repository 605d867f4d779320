#include "src/solvers/wave/adjoint/listeners.hpp"

#include "src/solvers/wave/adjoint/nodes.hpp"
#include "src/solvers/wave/layers.hpp"

namespace undula::wave {

int Listeners::add(std::vector<CellWeight> cells) {
  weigh_by_density(setup_, cells, -1);
  for (const auto& group : by_depth(setup_.domain.grid, cells)) {
    taps_.add(0, [&] { return group.second; });
    parts_.push_back({count_, stretches_ ? group.first : Index{}});
  }
  return count_++;
}

TapRecorder& Listeners::seal() {
  series_.resize(count_ * (last_ + 1));
  taps_.seal(kStepMultiple, kLongestBatch);
  return taps_;
}

void Listeners::collect(int steps) {
  taps_.collect(steps);
  for (int reading = 0; reading < std::ssize(parts_) && setup_.domain.communicator.is_root(); ++reading) {
    Part& part = parts_[reading];
    std::array<Filter<double>, 3> stretches{};
    for (int a = 0; a < 3; ++a) {
      if (part.depth[a] == 0) continue;
      const LayerProfile layer(setup_.domain.grid.axes[a], part.depth[a] > 0 ? 1 : 0, setup_.fastest_speed);
      stretches[a] = layer.filter<double>(layer.edge, layer.sigma(part.depth[a]), setup_.timeline.step);
    }
    // A step of the adjoint run gives the field of the one before that which it took its sources from.
    for (int row = 0; row < steps && taken_ + row < last_; ++row) {
      double value = taps_.reading(row, reading);
      for (int a = 0; a < 3; ++a) value += stretches[a](value, part.memory[a]);
      series_[part.listener * (last_ + 1) + last_ - 1 - taken_ - row] += value;
    }
  }
  taken_ += steps;
}

void Listeners::finish(double scale) {
  setup_.domain.communicator.sum(series_);
  for (double& value : series_) value *= scale;
}

}  // namespace undula::wave
