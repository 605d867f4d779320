#pragma once

#include "src/io/monitors/monitor.hpp"

namespace undula::wigner {

/// A monitor's file of whole arrays, a chunk each. The root writes it, and on other ranks it does nothing.
class RootArrays {
 public:
  RootArrays(const MonitorContext& context, const std::string& name, SeriesLayout layout)
      : writer_(context.sink.journal().writer) {
    for (SeriesLayout::Array& array : layout.arrays) {
      array.chunk = {1};
      for (const std::string& dimension : array.dimensions)
        array.chunk.push_back(
            std::ranges::find(layout.coordinates, dimension, &SeriesLayout::Coordinate::name)->values.size());
      shapes_.push_back(array.chunk);
    }
    if (context.domain.communicator.is_root()) file_ = context.sink.open(name, layout, Communicator::self());
  }

  void append(double time, std::vector<std::vector<double>> arrays) {
    if (!file_) return;
    writer_.wait_for(last_write_);
    last_write_ = writer_.submit([this, time, arrays = std::move(arrays)] {
      file_->add_rows(1);
      for (std::size_t n = 0; n < arrays.size(); ++n)
        file_->write(n, Shape(shapes_[n].size()), shapes_[n], ValueType::float64, arrays[n].data());
      file_->commit({&time, 1});
    });
  }

 private:
  Writer& writer_;
  Writer::Ticket last_write_ = 0;
  std::vector<Shape> shapes_;
  std::unique_ptr<Series> file_;
};

}  // namespace undula::wigner
