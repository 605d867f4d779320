// An array in a file, placed in space.
#pragma once

#include "kernels/core/interpolate.hpp"
#include "src/device/buffer.hpp"
#include "src/io/data/derivative.hpp"
#include "src/io/data/raster_input.hpp"
#include "src/io/geo/georeference.hpp"

namespace undula {

/// Evenly spaced samples along an axis. `step` is positive, and the count is left open both ways.
struct Lattice {
  double first = 0;
  double step = 1;
};

/// The coordinate along an axis that an index stands for.
using Positions = std::function<double(int axis, int index)>;

/// That of the grid, wrapped round a periodic axis and else held at the ends of the user's box.
double coordinate_in_box(const Axis& axis, Place place, int index);

class Raster {
 public:
  /// Throws InputError unless the file can give a value at every `location` in the user's box.
  Raster(const RasterInput& input, std::shared_ptr<ArrayFile> file, const Grid& grid, const Location& location);

  /// The grid with a cell round each sample, in `length_unit` or in degrees. Throws InputError unless they have a
  /// place.
  static Grid pixels(RasterInput input, const std::shared_ptr<ArrayFile>& file, const std::vector<std::string>& axes,
                     const std::string& length_unit = "1");
  const Grid& grid() const { return grid_; }

  /// What had to be assumed about the file's place and may be wrong; else empty.
  const std::string& doubt() const { return doubt_; }

  /// Fills `box` of a host array, reading only the samples it needs. Past the user's box, edge values continue.
  void sample(const Box& box, const View<double>& out) const;
  /// The same at other places than the grid's.
  void sample(const Positions& positions, const Box& box, const View<double>& out) const;
  /// Fills blocks of `box` in a GPU's memory as `sample` would, if the array is in memory and that pays; else it is
  /// empty. It must not outlive the raster or the stream.
  std::function<void(const Box& block, const View<double>& out)> gpu_sampler(Stream& stream, const Box& box) const;
  /// The transpose of `sample`, for the values of `box`. Throws InputError if it is a slice or is reprojected.
  Derivative spread(const Positions& positions, const Box& box, std::vector<double> values) const;
  /// None if it has but one sample along that axis of the grid.
  std::optional<Lattice> lattice(int a) const;

 private:
  /// Where the samples lie along one axis of the grid.
  struct Placing {
    std::size_t file_axis = 0;
    std::int64_t count = 1;
    double first = 0;
    double step = 1;
    bool wraps = false;
  };

  /// The samples that some blends need along each axis of the grid.
  struct Reach;

  void choose_slice(const RasterInput& input);
  std::vector<std::size_t> match_axes(const RasterInput& input) const;
  Placing place(const RasterInput& input, int a, std::size_t file_axis);
  std::array<double, 2> length_factors(const RasterInput& input, const ArrayAxis& own) const;
  void choose_system(const RasterInput& input);
  void require_cover(int a) const;
  Blend blend(int a, double coordinate) const;
  ArrayWindow read(const ArrayIndex& start, const ArrayIndex& count) const;
  Strides strides_along_grid(const ArrayIndex& of_file) const;
  void sample_reprojected(const Positions& positions, const Box& box, const View<double>& out) const;
  /// `blend_at(a, at)` counts samples from the file's start, and `reach` holds all that it gives.
  template <class BlendAt>
  void interpolate(const Box& box, const Reach& reach, const BlendAt& blend_at, const View<double>& out) const;

  std::shared_ptr<ArrayFile> file_;
  Grid grid_;
  Location location_;
  bool is_linear_;
  bool may_have_gaps_;
  bool keeps_slope_;
  bool continues_edge_;
  std::optional<double> nodata_;
  std::optional<double> fill_;
  double rounding_;
  double factor_;
  std::optional<Crs> system_;  ///< Of the placings, if each point must be brought into it. Past the file is NaN then.
  std::optional<std::int64_t> slice_;  ///< Along the file's first axis, if it has one more than the grid.
  std::vector<Placing> placings_;
  std::string doubt_;
};

}  // namespace undula
