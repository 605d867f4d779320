#include "src/io/data/raster.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <mutex>

#include "src/device/launch.hpp"
#include "src/formula/spelling.hpp"
#include "src/io/data/memory_array.hpp"
#include "src/io/data/spreading.hpp"
#include "src/io/input/geometry.hpp"
#include "src/io/units.hpp"
#include "src/mesh/boxes.hpp"

namespace undula {
namespace {

constexpr double kMostSamplesAtOnce = 4e6;
constexpr std::size_t kMostBytesSent = 1U << 28U;
constexpr double kFarthestSample = 1e15;  ///< In samples from zero.
constexpr double kSlack = 1e-7;           ///< In samples: what rounding may move a position by.

}  // namespace

struct Raster::Reach {
  std::array<std::int64_t, kMaxAxes> least{INT64_MAX, INT64_MAX, INT64_MAX, INT64_MAX};
  std::array<std::int64_t, kMaxAxes> most{};

  const Blend& add(int a, const Blend& blend) {
    least[a] = std::min({least[a], blend.low, blend.high});
    most[a] = std::max({most[a], blend.low, blend.high});
    return blend;
  }
  bool is_too_wide(int dimension) const {
    double samples = 1;
    for (int a = 0; a < dimension; ++a) samples *= static_cast<double>(most[a] - least[a] + 1);
    return samples > kMostSamplesAtOnce;
  }
};

double coordinate_in_box(const Axis& axis, Place place, int index) {
  if (axis.is_periodic()) index = axis.image(place, index).index;
  return std::clamp(axis.coordinate(place, index), axis.lower(), axis.upper());
}

Raster::Raster(const RasterInput& input, std::shared_ptr<ArrayFile> file, const Grid& grid, const Location& location)
    : file_(std::move(file)),
      grid_(grid),
      location_(location),
      is_linear_(input.interpolation == "linear"),
      may_have_gaps_(input.may_have_gaps),
      keeps_slope_(input.keeps_slope && input.outside == "error"),
      continues_edge_(input.outside == "edge"),
      nodata_(input.nodata),
      fill_(input.fill),
      rounding_(input.rounding),
      factor_(input.factor_of(*file_)) {
  file_->arrange(grid.dimension());
  if (input.may_be_extruded && grid.dimension() == 3 && file_->axes().size() == 2) grid_.axes.pop_back();
  RasterInput fitted = input;
  if (!input.origin.empty()) require_coordinates(grid_, input.origin);
  fit_to_axes(fitted.spacing, "spacing", grid_.axes.size());
  choose_slice(input);
  const std::vector<std::size_t> file_axes = match_axes(input);
  for (int a = 0; a < grid_.dimension(); ++a) placings_.push_back(place(fitted, a, file_axes[a]));
  if (input.converts) choose_system(input);
  for (int a = 0; a < grid_.dimension() && !continues_edge_ && !system_; ++a) require_cover(a);
}

Grid Raster::pixels(RasterInput input, const std::shared_ptr<ArrayFile>& file, const std::vector<std::string>& axes,
                    const std::string& length_unit) {
  Grid grid{.length_unit = length_unit};
  input.may_be_in_degrees = true;
  input.unit.reset();
  for (const std::string& name : axes) grid.axes.emplace_back(name, 0, 1, 1);
  input.outside = "edge";
  const Raster raster(input, file, grid, {});
  for (std::size_t a = 0; a < axes.size(); ++a) {
    const Placing& placing = raster.placings_[a];
    const ArrayAxis& own = file->axes()[placing.file_axis];
    if (!own.step && input.spacing.empty())
      throw InputError("the file does not say where it lies; give it origin and spacing, or give the whole [mesh]");
    if (placing.count > kMostCellsPerAxis) {
      throw InputError(
          fmt::format("the file has {} samples along {}; the limit is {}", placing.count, axes[a], kMostCellsPerAxis));
    }
    const double size = std::abs(placing.step);
    const double lower =
        std::min(placing.first, placing.first + static_cast<double>(placing.count - 1) * placing.step) - size / 2;
    grid.axes[a] = {axes[a], lower, lower + static_cast<double>(placing.count) * size, static_cast<int>(placing.count)};
  }
  return grid;
}

void Raster::choose_slice(const RasterInput& input) {
  const std::vector<ArrayAxis>& axes = file_->axes();
  ArrayIndex shape;
  for (const ArrayAxis& axis : axes) shape.push_back(axis.count);
  const bool sliced = input.index || (!axes.empty() && (axes[0].count == 1 || axes[0].name == "time"));
  // Weather models give their one level an axis too.
  const bool has_one_level = axes.size() == grid_.axes.size() + 2 && axes[1].count == 1 && grid_.dimension() == 2;
  if (sliced && (axes.size() == grid_.axes.size() + 1 || has_one_level)) {
    const int index = input.index.value_or(-1);
    slice_ = index < 0 ? shape[0] + index : index;
    if (*slice_ < 0 || *slice_ >= shape[0]) {
      throw InputError(fmt::format("index {} is not among the array's {} slices", index, shape[0]));
    }
  } else if (axes.size() != grid_.axes.size() || input.index) {
    throw InputError(fmt::format("the array has shape [{}]; expected {} axes, or one more and an index",
                                 fmt::join(shape, ", "), grid_.dimension()));
  }
  if (std::ranges::min(shape) < 1)
    throw InputError(fmt::format("the array of shape [{}] is empty", fmt::join(shape, ", ")));
}

std::vector<std::size_t> Raster::match_axes(const RasterInput& input) const {
  const std::size_t skipped = file_->axes().size() - grid_.axes.size();
  std::vector<std::string> usual;
  std::vector<std::string> own;
  for (std::size_t n = 0; n < grid_.axes.size(); ++n) {
    usual.insert(usual.begin(), grid_.axes[n].name());
    const std::string& name = file_->axes()[skipped + n].name;
    own.push_back(name.substr(0, name.find("_half")));
  }
  if (!input.axes.empty() && !std::ranges::is_permutation(input.axes, usual)) {
    throw InputError(
        fmt::format("axes is [{}]; expected each of {} once", fmt::join(input.axes, ", "), fmt::join(usual, ", ")));
  }
  // Where the file names only some of its axes as the mesh does, as in (x, depth), those settle the order.
  std::vector<std::string> order = usual;
  for (std::size_t n = 0; n < own.size(); ++n) {
    if (const auto named = std::ranges::find(order, own[n]); named != order.end()) std::swap(order[n], *named);
  }
  if (!input.axes.empty()) order = input.axes;
  std::vector<std::size_t> file_axes;
  for (const Axis& axis : grid_.axes)
    file_axes.push_back(skipped + (std::ranges::find(order, axis.name()) - order.begin()));
  return file_axes;
}

Raster::Placing Raster::place(const RasterInput& input, int a, std::size_t file_axis) {
  const Axis& axis = grid_.axes[a];
  const ArrayAxis& own = file_->axes()[file_axis];
  const auto gaps = static_cast<double>(own.count - 1);
  const double length = axis.upper() - axis.lower();
  if (own.is_uneven && input.spacing.empty()) {
    throw InputError(fmt::format("the file's {} coordinates are not evenly spaced; resample it", axis.name()));
  }
  double spacing = length / std::max(1.0, axis.is_periodic() ? gaps + 1 : gaps);
  double inset = 0;
  const auto [of_file, of_keys] = length_factors(input, own);
  if (!input.spacing.empty() || own.step) {
    spacing = input.spacing.empty() ? std::abs(*own.step) * of_file : input.spacing[a] * of_keys;
  } else if (!input.origin.empty()) {
    throw InputError("origin needs a spacing too, since the file states none");
  } else if (location_[a] == Place::half && own.count == axis.cells() && axis.is_uniform()) {
    spacing = axis.spacing();
    inset = spacing / 2;
  } else if (own.count != axis.box_end(Place::node)) {
    if (!file_->may_be_stretched()) {
      throw InputError(
          fmt::format("its shape does not match: it has {} samples along {} and the mesh {} nodes; spacing and origin "
                      "would place it",
                      own.count, axis.name(), axis.box_end(Place::node)));
    }
    doubt_ = fmt::format(
        "the array has {} samples along {} and the mesh {} nodes, so it was stretched over the mesh; "
        "origin, spacing and axes would place it",
        own.count, axis.name(), axis.box_end(Place::node));
  }
  const bool falls = own.step ? *own.step < 0 : file_->rows_fall() && own.name == "y";
  double lowest = own.first ? (*own.first + (falls ? gaps * *own.step : 0)) * of_file : axis.lower() + inset;
  if (!input.origin.empty()) lowest = input.origin[a] * of_keys;
  if (const double middle = (axis.lower() + axis.upper()) / 2 * of_file;
      of_file > 100 && !grid_.georeference && !input.may_be_in_degrees && length < 4 * spacing && middle > lowest &&
      middle < lowest + gaps * spacing && length * of_file > gaps * spacing / 10) {
    throw InputError(
        fmt::format("its coordinates are in {0} and the run's in {1}, but the mesh seems to be in {0} too; "
                    "set the run's units, or convert = false",
                    own.unit, grid_.length_unit));
  }
  if (!std::isnormal(spacing) || !((std::abs(lowest) + (gaps + 1) * spacing) / spacing < kFarthestSample)) {
    throw InputError(fmt::format(
        "double precision cannot hold samples {} apart from {} = {} on; origin and spacing would place them anew",
        spacing, axis.name(), lowest));
  }
  const bool wraps = axis.is_periodic() && std::abs((gaps + 1) - length / spacing) < kSlack;
  return {file_axis, own.count, falls ? lowest + gaps * spacing : lowest, falls ? -spacing : spacing, wraps};
}

/// For the file's own coordinates, and for `origin` and `spacing`, which are in the unit of its coordinate system.
std::array<double, 2> Raster::length_factors(const RasterInput& input, const ArrayAxis& own) const {
  if (!input.converts || grid_.length_unit == "1") return {1, 1};
  const std::optional<Crs> crs = input.crs_of(*file_);
  if (crs ? crs->is_geographic() : own.unit == "degree" && input.spacing.empty()) {
    if (grid_.georeference || input.may_be_in_degrees) return {1, 1};
    throw InputError(
        "it is in longitude and latitude, but the mesh has no coordinate system to bring it into; in shallow water, "
        "terrain.crs gives it one");
  }
  const double of_system = crs ? crs->metres() * required_unit_factor("m", grid_.length_unit) : 1;
  if (own.unit.empty() || own.unit == "1" || (!input.origin.empty() && !input.spacing.empty()))
    return {of_system, of_system};
  if (const auto factor = is_known_unit(own.unit) ? unit_factor(own.unit, grid_.length_unit) : std::nullopt)
    return {*factor, of_system};
  throw InputError(
      fmt::format("its coordinate {} is in {}, which is no known length; origin and spacing would place it", own.name,
                  quote(own.unit)));
}

void Raster::choose_system(const RasterInput& input) {
  if (!grid_.georeference || (!file_->axes().back().step && input.origin.empty())) return;
  const Georeference& place = *grid_.georeference;
  std::array<Vertex, 2> corners{};
  const auto find_corners = [&] {
    for (int a = 0; a < 2; ++a) {
      corners[0][a] = placings_[a].first - placings_[a].step / 2;
      corners[1][a] = corners[0][a] + static_cast<double>(placings_[a].count) * placings_[a].step;
    }
    return extent_of(corners);
  };
  std::optional<Crs> own = input.crs_of(*file_);
  if (!own) {
    own = system_of(find_corners(), place, extent_of(grid_));
    for (Placing& placing : placings_) placing.first *= own->metres(), placing.step *= own->metres();
  }
  const Crs system = own->in_metres();
  // A mesh on the sphere may lie a turn away, or across the file's seam.
  const bool needs_turning = grid_.sphere_radius > 0 && overlap(extent_of(grid_), find_corners()) != extent_of(grid_) &&
                             (turned_toward(extent_of(grid_), find_corners()) != extent_of(grid_) ||
                              find_corners()[1][0] - find_corners()[0][0] > 359);
  if (!place.is_warped && !needs_turning && agree(place.mesh, system, extent_of(grid_))) return;
  system_ = system;
  Extent mesh = transformed(extent_of(grid_), place.mesh, system);
  if (system.is_geographic()) {
    placings_[0].wraps = std::abs(std::abs(placings_[0].step) * static_cast<double>(placings_[0].count) - 360) < 1e-3;
    mesh = turned_toward(mesh, find_corners());
  }
  if (placings_[0].wraps || !is_empty(overlap(mesh, find_corners()))) return;
  throw InputError(fmt::format(
      "it lies nowhere on the mesh: in {} it runs from {::.9g} to {::.9g}, and the mesh from {::.9g} to {::.9g}",
      system.name(), find_corners()[0], find_corners()[1], mesh[0], mesh[1]));
}

void Raster::require_cover(int a) const {
  const Axis& axis = grid_.axes[a];
  const Placing& placing = placings_[a];
  const auto gaps = static_cast<double>(placing.count - 1);
  for (const int index : {0, axis.box_end(location_[a]) - 1}) {
    const double position = (axis.coordinate(location_[a], index) - placing.first) / placing.step;
    if (placing.count == 1 && !doubt_.empty()) continue;
    if ((position >= -0.5 - kSlack && position <= gaps + 0.5 + kSlack) ||
        (placing.wraps && position > -1 && position < gaps + 1)) {
      continue;
    }
    const double last = placing.first + gaps * placing.step;
    throw InputError(fmt::format(
        "the file covers {} from {:.9g} to {:.9g}, but the mesh runs from {} to {}; outside = \"edge\" would continue "
        "it",
        axis.name(), std::min(placing.first, last), std::max(placing.first, last), axis.lower(), axis.upper()));
  }
}

std::optional<Lattice> Raster::lattice(int a) const {
  const Placing& placing = placings_[a];
  return placing.count > 1 && !system_ ? std::optional(Lattice{placing.first, std::abs(placing.step)}) : std::nullopt;
}

Blend Raster::blend(int a, double coordinate) const {
  const Placing& placing = placings_[a];
  const auto count = static_cast<double>(placing.count);
  double position = (coordinate - placing.first) / placing.step;
  if (!is_linear_ || std::abs(position - std::round(position)) < kSlack) position = std::floor(position + 0.5 + kSlack);
  if (keeps_slope_ && !placing.wraps && placing.count > 1 && (position < 0 || position > count - 1)) {
    const std::int64_t edge = position < 0 ? 0 : placing.count - 1;
    return {edge, position < 0 ? 1 : edge - 1, -std::abs(position - static_cast<double>(edge))};
  }
  position = placing.wraps ? position - count * std::floor(position / count) : std::clamp(position, 0.0, count - 1);
  const auto low = static_cast<std::int64_t>(position);
  const double weight = position - static_cast<double>(low);
  return {low, weight > 0 ? (low + 1) % placing.count : low, weight};
}

ArrayWindow Raster::read(const ArrayIndex& start, const ArrayIndex& count) const {
  static std::mutex one_at_a_time;  // HDF5 is not thread-safe, even across files.
  const std::lock_guard lock(one_at_a_time);
  ArrayWindow window = file_->read(start, count);
  if (!nodata_ && !fill_ && factor_ == 1 && rounding_ == 0) return window;
  for (double& value : window.values) {
    value = (std::isnan(value) || is_missing(value, nodata_) ? fill_.value_or(NAN) : value) * factor_;
    if (value < 0 && value >= -rounding_) value = 0;
  }
  return window;
}

void Raster::sample(const Box& box, const View<double>& out) const {
  sample([this](int a, int index) { return coordinate_in_box(grid_.axes[a], location_[a], index); }, box, out);
}

void Raster::sample(const Positions& positions, const Box& box, const View<double>& out) const {
  if (system_) return sample_reprojected(positions, box, out);
  std::array<std::vector<Blend>, kMaxAxes> blends;
  Reach reach;
  for (int a = 0; a < grid_.dimension(); ++a) {
    for (int index = box.lower[a]; index < box.upper[a]; ++index)
      blends[a].push_back(reach.add(a, blend(a, positions(a, index))));
  }
  if (!reach.is_too_wide(grid_.dimension()) || box.size() == 1)
    return interpolate(
        box, reach, [&](int a, const Index& at) { return blends[a][at[a] - box.lower[a]]; }, out);
  for (const Box& half : halves(box)) sample(positions, half, out);
}

Derivative Raster::spread(const Positions& positions, const Box& box, std::vector<double> values) const {
  if (system_ || (slice_ && file_->axes()[0].count > 1))
    throw InputError("a slice of a stack, or a reprojected raster, cannot be differentiated by");
  std::vector<AxisBlends> axes;
  for (int a = 0; a < grid_.dimension(); ++a) {
    const Placing& placing = placings_[a];
    AxisBlends& axis = axes.emplace_back(
        AxisBlends{{grid_.axes[a].name(), {}}, {}, placing.file_axis - (file_->axes().size() - grid_.axes.size())});
    for (std::int64_t n = 0; n < placing.count; ++n)
      axis.samples.coordinates.push_back(placing.first + static_cast<double>(n) * placing.step);
    for (int index = box.lower[a]; index < box.upper[a]; ++index) axis.blends.push_back(blend(a, positions(a, index)));
  }
  const std::size_t plane = values.size() / (grid_.dimension() == 2 ? box.extent(2) : 1);
  for (std::size_t n = plane; n < values.size(); ++n) values[n % plane] += values[n];
  values.resize(plane);
  Derivative found = spread_onto_samples(std::move(values), axes);
  for (std::size_t n = 0; n < found.values.size() && factor_ != 1; ++n) found.values[n] *= factor_;
  return found;
}

Strides Raster::strides_along_grid(const ArrayIndex& of_file) const {
  Strides strides{};
  for (int a = 0; a < grid_.dimension(); ++a) strides[a] = of_file[placings_[a].file_axis];
  return strides;
}

std::function<void(const Box&, const View<double>&)> Raster::gpu_sampler(Stream& stream, const Box& box) const {
  const MemoryArray* array = file_->in_memory();
  if (array == nullptr || !stream.on_gpu() || system_ || nodata_ || fill_ || rounding_ != 0) return {};
  // The host's array is sent over if it is small, and much of it is needed.
  const bool is_here = array->gpu == stream.device().info().number;
  if (!is_here && (array->gpu || array->bytes() > std::min<std::size_t>(kMostBytesSent, 32 * box.size()))) return {};
  struct Tables {
    Buffer<Blend> blends;
    Buffer<char> sent;
  };
  const auto tables = std::make_shared<Tables>();
  if (!is_here) {
    tables->sent = {stream.device(), array->bytes()};
    tables->sent.copy_from(stream, static_cast<const char*>(array->values), array->bytes());
  }
  std::vector<Blend> blends;
  for (int a = 0; a < grid_.dimension(); ++a) {
    for (int index = box.lower[a]; index < box.upper[a]; ++index)
      blends.push_back(blend(a, coordinate_in_box(grid_.axes[a], location_[a], index)));
  }
  tables->blends = {stream, blends};
  return [this, &stream, box, array, tables, values = is_here ? array->values : tables->sent.data()](
             const Box& block, const View<double>& out) {
    std::array<const Blend*, kMaxAxes> along{tables->blends.data()};
    for (int a = 1; a < grid_.dimension(); ++a) along[a] = along[a - 1] + box.extent(a - 1);
    const auto launch = [&]<class Real>(const Real* all) {
      for_each(stream, block,
               Interpolate<Real>{all + slice_.value_or(0) * array->strides[0], strides_along_grid(array->strides),
                                 along, box.lower, grid_.dimension(), factor_, may_have_gaps_, out});
    };
    array->is_double ? launch(static_cast<const double*>(values)) : launch(static_cast<const float*>(values));
  };
}

void Raster::sample_reprojected(const Positions& positions, const Box& box, const View<double>& out) const {
  std::array<std::vector<double>, 2> along;
  for (int a = 0; a < 2; ++a) {
    for (int index = box.lower[a]; index < box.upper[a]; ++index) along[a].push_back(positions(a, index));
  }
  const auto middle = [&](int a) {
    return placings_[a].first + placings_[a].step * static_cast<double>(placings_[a].count - 1) / 2;
  };
  const auto is_within = [&](const Vertex& point, int a) {
    const double half = static_cast<double>(placings_[a].count) / 2 + kSlack;
    return std::abs((point[a] - middle(a)) / placings_[a].step) <=
           (continues_edge_ || placings_[a].wraps ? kFarthestSample : half);
  };
  const bool is_geographic = system_->is_geographic();
  std::vector<std::array<Blend, 2>> blends;
  Reach reach;
  for (Vertex point : reprojected(grid_, along[0], along[1], *system_)) {
    if (is_geographic) point[0] += 360 * std::round((middle(0) - point[0]) / 360);
    if (is_within(point, 0) && is_within(point, 1)) {
      blends.push_back({reach.add(0, blend(0, point[0])), reach.add(1, blend(1, point[1]))});
    } else {
      blends.push_back({Blend{-1}, Blend{-1}});
    }
  }
  if (reach.least[0] > reach.most[0]) reach.least = {};
  if (!reach.is_too_wide(2) || box.size() == 1) {
    const auto all = View<const std::array<Blend, 2>>::dense(blends.data(), box);
    return interpolate(
        box, reach, [&](int a, const Index& at) { return all[at][a]; }, out);
  }
  for (const Box& half : halves(box)) sample_reprojected(positions, half, out);
}

template <class BlendAt>
void Raster::interpolate(const Box& box, const Reach& reach, const BlendAt& blend_at, const View<double>& out) const {
  ArrayIndex start(file_->axes().size(), 0);
  start[0] = slice_.value_or(0);
  ArrayIndex count(start.size(), 1);
  for (int a = 0; a < grid_.dimension(); ++a) {
    start[placings_[a].file_axis] = reach.least[a];
    count[placings_[a].file_axis] = reach.most[a] - reach.least[a] + 1;
  }
  const ArrayWindow window = read(start, count);
  struct Samples {
    const BlendAt& blend;
    const double* values;
    const Reach& reach;
    Strides stride;
    bool may_have_gaps;

    std::int64_t offset(int a, std::int64_t sample) const { return (sample - reach.least[a]) * stride[a]; }
    double value(std::int64_t place) const { return values[place]; }
  };
  const Samples samples{blend_at, window.values.data(), reach, strides_along_grid(window.strides), may_have_gaps_};
#pragma omp parallel for schedule(static) if (box.size() > 4096)
  for (std::int64_t row = 0; row < box.rows(); ++row) {
    for (Index at = box.row_start(row); at[0] < box.upper[0]; ++at[0])
      out[at] = blended<kMaxAxes>(samples, grid_.dimension(), at);
  }
}

}  // namespace undula
