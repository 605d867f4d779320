#include "src/solvers/shallow_water/terrain.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "src/io/geo/gdal.hpp"
#include "src/io/geo/local_system.hpp"
#include "src/solvers/shallow_water/rasters.hpp"

namespace undula::shallow_water {
namespace {

/// A mesh wider than about 3,500 km misses the first in any projection.
constexpr double kTrueScale = 0.01;
constexpr double kWorstScale = 0.05;

/// Some samples of a raster's last two axes.
std::vector<double> samples_of(ArrayFile& array, std::array<std::int64_t, 2> start, std::array<std::int64_t, 2> count) {
  ArrayIndex from(array.axes().size() - 2, 0);
  ArrayIndex size(from.size(), 1);
  from.insert(from.end(), start.begin(), start.end());
  size.insert(size.end(), count.begin(), count.end());
  return array.read(from, size).values;
}

/// A grid with no system is in degrees if it would else be far higher than it is wide.
bool seems_in_degrees(Quantity& bed, const Grid& pixels) {
  if (!may_be_degrees(extent_of(pixels)) || pixels.axes[0].spacing() > 0.5) return false;
  const auto rows = bed.array()->axes().end()[-2].count;
  const auto columns = bed.array()->axes().back().count;
  const std::array count{std::min<std::int64_t>(rows, 256), std::min<std::int64_t>(columns, 256)};
  std::vector<double> middle = samples_of(*bed.array(), {(rows - count[0]) / 2, (columns - count[1]) / 2}, count);
  std::erase_if(middle, [&](double value) { return !(value > -9999) || is_missing(value, bed.file()->nodata); });
  const double width = static_cast<double>(std::max(count[0], count[1])) * pixels.axes[0].spacing();
  return !middle.empty() && std::ranges::max(middle) - std::ranges::min(middle) > 10 * width;
}

/// A raster that was warped with no NODATA has a wedge of zeros in each corner, and ground that reaches each side well
/// above or below them. A coast has neither.
bool has_zeros_for_collar(ArrayFile& array) {
  const auto rows = array.axes().end()[-2].count;
  const auto columns = array.axes().back().count;
  if (!array.crs() || std::min(rows, columns) < 8) return false;
  for (const auto& [row, column] :
       {std::array<std::int64_t, 2>{0, 0}, {0, columns - 1}, {rows - 1, 0}, {rows - 1, columns - 1}}) {
    if (samples_of(array, {row, column}, {1, 1})[0] != 0) return false;
  }
  const auto is_cliff = [](std::vector<double> rim) {
    std::erase(rim, 0);
    return !rim.empty() && std::ranges::all_of(rim, [](double height) { return std::abs(height) > 5; });
  };
  return is_cliff(samples_of(array, {0, 0}, {2, columns})) &&
         is_cliff(samples_of(array, {rows - 2, 0}, {2, columns})) && is_cliff(samples_of(array, {0, 0}, {rows, 2})) &&
         is_cliff(samples_of(array, {0, columns - 2}, {rows, 2}));
}

/// That of the first other raster which has a projected one.
std::optional<Crs> system_of_layers(Input& input) {
  std::vector<Quantity*> layers = layers_of(input);
  for (Rain& rain : input.rains) {
    if (!rain.maps.empty()) layers.push_back(rain.maps.data());
  }
  for (Quantity* layer : layers) {
    try {
      std::optional<Crs> own = layer->array() ? layer->file()->crs_of(*layer->array()) : std::nullopt;
      if (own && !own->is_geographic()) return own;
    } catch (const InputError&) {
      continue;  // It is reported under its own key.
    }
  }
  return {};
}

std::shared_ptr<const Georeference> as_given(const std::optional<Crs>& system) {
  if (!system) return nullptr;
  if (system->is_geographic() || system->metres() != 1)
    throw InputError(fmt::format("the mesh is in metres, but {} is not", system->name()));
  return std::make_shared<Georeference>(Georeference{*system, *system});
}

/// A terrain that has a place on the Earth.
class Terrain {
 public:
  /// `pixels` are in metres or degrees.
  Terrain(const Crs& own, const Grid& pixels, std::optional<Crs> asked)
      : own_(own), source_(own.in_metres()), pixels_(pixels), region_(extent_of(pixels)), asked_(std::move(asked)) {
    if (asked_ && agree(source_, asked_->in_metres(), region_)) asked_.reset();
    if (asked_ && asked_->is_geographic())
      throw InputError(fmt::format("terrain.crs is {}, but a mesh needs a projection; leave it out", asked_->name()));
  }

  /// In metres, once it has been laid.
  const Vertex& pixel() const { return pixel_; }

  std::shared_ptr<const Georeference> lay(MeshInput& mesh, Document& document) {
    const std::optional<Crs> box_system = mesh.lower().empty() ? std::nullopt : std::optional(crop(box_of(mesh)));
    const Crs system = choose();
    const bool is_warped = system.definition != source_.definition;
    review_scale(system, document);
    const Grid data = is_warped ? warped_pixels(system) : pixels_;
    pixel_ = {data.axes[0].spacing(), data.axes[1].spacing()};
    if (box_system ? !agree(system, *box_system, extent_of(data)) : is_warped) {
      const Extent box =
          box_system ? overlap(transformed(box_of(mesh), *box_system, system), extent_of(data)) : extent_of(data);
      mesh.move_box({box[0][0], box[0][1]}, {box[1][0], box[1][1]}, is_warped, document);
    }
    if (mesh.follows_data()) document.attempt("mesh", [&] { mesh.complete(data, document); });
    return std::make_shared<Georeference>(Georeference{system, own_, is_warped});
  }

 private:
  static Extent box_of(const MeshInput& mesh) {
    Extent box{{{mesh.lower()[0], mesh.lower()[1]}, {mesh.upper()[0], mesh.upper()[1]}}};
    if (may_be_degrees(box) && box[0][0] > 0 && box[1][0] < 0) box[1][0] += 360;  // Across the date line.
    if (is_empty(box)) throw InputError("mesh.upper must exceed mesh.lower");
    return box;
  }

  Crs choose() const {
    if (asked_) return asked_->in_metres();
    if (!source_.is_geographic() && scale_error(source_, region_) <= kTrueScale) return source_;
    return local_system(source_, region_, kTrueScale);
  }

  /// Keeps the part of the terrain that lies in `box`, and gives the system in which that is.
  Crs crop(const Extent& box) {
    Crs whole = choose();
    for (const Crs& each : {own_.is_geographic() ? own_ : Crs::longitude_latitude(), whole, own_}) {
      if (each.is_geographic() && !may_be_degrees(box)) continue;
      Extent part = transformed(box, each, source_);
      if (source_.is_geographic()) {
        part = turned_toward(part, region_);
        if (region_[1][0] - region_[0][0] > 359) region_[0][0] -= 360, region_[1][0] += 360;
      }
      if (is_empty(overlap(part, region_))) continue;
      region_ = overlap(part, region_);
      if (each.definition == whole.definition && !asked_ && whole.definition != source_.definition) asked_ = whole;
      return each;
    }
    if (whole.definition == source_.definition) return whole;
    throw InputError(
        fmt::format("the mesh from {} to {} is no part of the raster, which runs from {::.9g} to {::.9g} in {}", box[0],
                    box[1], region_[0], region_[1], source_.name()));
  }

  void review_scale(const Crs& system, Document& document) const {
    const double error = scale_error(system, transformed(region_, source_, system));
    if (error <= kTrueScale) return;
    const std::string problem =
        fmt::format("lengths in {} are up to {:.2g}% from true on this terrain; {}", system.name(), 100 * error,
                    asked_ ? "leave terrain.crs out for a local system"
                           : R"(crop it with mesh.lower and mesh.upper, or set mesh.coordinates = "degrees")");
    error > kWorstScale ? throw InputError(problem) : document.warn("terrain.bed", problem);
  }

  /// Square cells of about the pixels' area, at round coordinates.
  Grid warped_pixels(const Crs& system) const {
    const Vertex middle{(region_[0][0] + region_[1][0]) / 2, (region_[0][1] + region_[1][1]) / 2};
    std::array<Vertex, 3> p{
        middle, {middle[0] + pixels_.axes[0].spacing(), middle[1]}, {middle[0], middle[1] + pixels_.axes[1].spacing()}};
    source_.transform(p, system);
    const double area = std::abs((p[1][0] - p[0][0]) * (p[2][1] - p[0][1]) - (p[2][0] - p[0][0]) * (p[1][1] - p[0][1]));
    const double size = std::stod(fmt::format("{:.2g}", std::sqrt(area)));
    const Extent box = transformed(region_, source_, system);
    Grid grid;
    for (int a = 0; a < 2; ++a) {
      const double from = std::floor(box[0][a] / size);
      const double cells = std::ceil(box[1][a] / size) - from;
      if (!(cells >= 1 && cells <= kMostCellsPerAxis))
        throw InputError(fmt::format("its coordinates have no place in {}; is that its system?", source_.name()));
      grid.axes.emplace_back(kAxes[a], from * size, (from + cells) * size, static_cast<int>(cells));
    }
    return grid;
  }

  Crs own_;
  Crs source_;
  Grid pixels_;
  Extent region_;  ///< The part that is used.
  std::optional<Crs> asked_;
  Vertex pixel_{};
};

/// What a bed with coordinates and no system of its own is taken to be in.
std::optional<Crs> presumed_system(Input& input, const Grid& pixels, Document& document) {
  const std::optional<Crs> stated = input.stated_crs ? std::optional(Crs{*input.stated_crs}) : std::nullopt;
  if ((stated && stated->is_geographic()) || !seems_in_degrees(input.bed, pixels))
    return stated ? stated : system_of_layers(input);
  document.warn("terrain.bed",
                "it states no coordinate system, and by its slopes is taken to be in degrees; "
                R"(crs = "EPSG:4326" beside its file would say so, and convert = false would deny it)");
  return Crs::longitude_latitude();
}

void review_heights(Quantity& bed, const Crs& own, Document& document) {
  RasterInput& file = *bed.file();
  if (own.metres() != 1 && file.unit_of(*bed.array()).empty() && !own.metres_up()) {
    throw InputError(R"(its coordinates are in feet, but it does not say what its heights are in; give unit = "ft" or )"
                     R"(unit = "m" beside its file)");
  }
  if (file.nodata || !has_zeros_for_collar(*bed.array())) return;
  file.nodata = 0;
  document.warn("terrain.bed", "its corners are filled with zeros, as a warp leaves them, so zero is taken for NODATA");
}

/// `pixel` gets the raster's spacing, in the mesh's units.
std::shared_ptr<const Georeference> lay_on_raster(Input& input, MeshInput& mesh, Vertex& pixel, Document& document) {
  Quantity& bed = input.bed;
  RasterInput& file = *bed.file();
  const bool is_profile = bed.array()->axes().size() == 1;
  const auto find_pixels = [&] {
    return Raster::pixels(file, bed.array(), {kAxes.begin(), kAxes.end() - (is_profile ? 1 : 0)}, "m");
  };
  const Grid pixels = find_pixels();
  pixel = {pixels.axes[0].spacing(), pixels.axes.back().spacing()};
  std::optional<Crs> own = is_profile ? std::nullopt : file.crs_of(*bed.array());
  const bool is_presumed = !own && !is_profile && file.converts;
  if (is_presumed) own = presumed_system(input, pixels, document);
  if (!own || !file.converts) {
    if (mesh.follows_data()) document.attempt("mesh", [&] { mesh.complete(pixels, document); });
    if (input.stated_crs && !is_profile) own = Crs{*input.stated_crs};
    return own && !own->is_geographic() && own->metres() == 1 ? as_given(own) : nullptr;
  }
  if (is_presumed) file.crs = own->definition;
  review_heights(bed, *own, document);
  if (!mesh.lower().empty()) require_coordinates(pixels, mesh.lower());
  const auto asked = input.stated_crs ? std::optional(Crs{*input.stated_crs}) : std::nullopt;
  Terrain terrain(*own, find_pixels(), asked);
  auto place = terrain.lay(mesh, document);
  pixel = terrain.pixel();
  if (place->is_warped) {
    // So that the resolved input, whose box is in this system, repeats the run.
    Node& table = *document.root().find("terrain");
    if (is_presumed) table.find("bed")->set("crs", Node::of(own->definition));
    if (input.stated_crs != place->mesh.definition) table.set("crs", Node::of(place->mesh.definition));
  }
  return place;
}

/// The pixels of a raster in degrees, whole turns along so that they hold a mesh's box if they can.
Grid turned_pixels(Grid pixels, const MeshInput& mesh) {
  const Axis axis = pixels.axes[0];
  if (mesh.lower().size() != 2) return pixels;
  const bool is_global = axis.upper() - axis.lower() > 360 - axis.spacing() / 2;
  const int each_turn = static_cast<int>(std::lround(360 / axis.spacing()));
  const double turn = 360 * std::floor((mesh.lower()[0] - axis.lower() + axis.spacing() / 2) / 360);
  pixels.axes[0] = is_global ? Axis("x", axis.lower() + turn, axis.lower() + turn + 720, 2 * each_turn)
                             : Axis("x", axis.lower() + turn, axis.upper() + turn, axis.cells());
  return pixels;
}

std::shared_ptr<const Georeference> lay_on_sphere(Input& input, MeshInput& mesh, Vertex& pixel, Document& document) {
  std::optional<Crs> own;
  if (const auto& array = input.bed.array();
      array && !array->axes().empty() && (array->axes().back().step || !input.bed.file()->origin.empty())) {
    const Grid pixels = Raster::pixels(*input.bed.file(), array, kAxes, "m");
    if (input.bed.file()->converts) own = input.bed.file()->crs_of(*array);
    const bool is_projected = own && !own->is_geographic();
    const double degree = is_projected ? input.earth.radius * std::numbers::pi / 180 : 1;
    pixel = {pixels.axes[0].spacing() / degree, pixels.axes[1].spacing() / degree};
    if (own) review_heights(input.bed, *own, document);
    if (mesh.follows_data() && !is_projected) mesh.complete(turned_pixels(pixels, mesh), document);
  }
  if (mesh.follows_data())
    throw InputError(
        "a mesh in degrees needs lower, upper, and cells or spacing, unless terrain.bed is a raster in degrees");
  const Grid& grid = mesh.grid();
  if (grid.dimension() != 2) throw InputError("a mesh in degrees needs two axes");
  if (std::max(-grid.axes[1].lower(), grid.axes[1].upper()) > 90 - 1e-6) {
    throw InputError(fmt::format(
        "it runs from latitude {} to {}, and so reaches a pole, where cells have no width; end it short of that",
        grid.axes[1].lower(), grid.axes[1].upper()));
  }
  if (grid.axes[0].upper() - grid.axes[0].lower() > 360 + 1e-6)
    throw InputError("it spans more than 360° of longitude");
  if (input.stated_crs && !Crs{*input.stated_crs}.is_geographic())
    throw InputError("it is in degrees, but terrain.crs is a projection");
  if (!own && !gdal::is_installed()) return nullptr;
  const Crs system = input.stated_crs              ? Crs{*input.stated_crs}
                     : own && own->is_geographic() ? *own
                                                   : Crs::longitude_latitude();
  return std::make_shared<Georeference>(Georeference{system, own.value_or(system)});
}

/// Unless the input says, a cell has a sample for each pixel of a raster that is clearly finer.
void choose_subgrid(Input& input, const Grid& grid, const Vertex& pixel, Document& document) {
  constexpr double kClearlyFiner = 1.2;
  double ratio = 0;
  for (int a = 0; a < grid.dimension() && pixel[a] > 0; ++a) ratio = std::max(ratio, grid.axes[a].spacing() / pixel[a]);
  if (input.subgrid == 0) {
    input.subgrid =
        ratio < kClearlyFiner ? 1 : static_cast<int>(std::min<double>(std::ceil(ratio - 1e-3), kMostSubgrid));
    if (input.subgrid > 1) document.root().find("terrain")->set("subgrid", Node::of(input.subgrid));
  }
  // A blend of pixels would lower a bank that is one of them wide.
  if (input.subgrid > 1 && ratio >= kClearlyFiner && input.subgrid < 2 * ratio && !input.states_interpolation)
    document.root().find("terrain")->find("bed")->set("interpolation",
                                                      Node::of(input.bed.file()->interpolation = "nearest"));
  for (const Axis& axis : grid.axes) {
    if (static_cast<double>(axis.cells()) * input.subgrid > kMostCellsPerAxis)
      document.complain("terrain.subgrid",
                        fmt::format("it makes more than {} samples along {}", kMostCellsPerAxis, axis.name()));
  }
}

std::shared_ptr<const Georeference> lay_flat(Input& input, MeshInput& mesh, Vertex& pixel, Document& document) {
  std::shared_ptr<const Georeference> place;
  if (!input.bed.file() && mesh.follows_data()) {
    document.complain("mesh", "needs lower, upper, and cells or spacing, unless terrain.bed is a raster");
    return place;
  }
  document.attempt(input.bed.file() ? "terrain.bed" : "terrain.crs", [&] {
    const auto& array = input.bed.array();
    const bool is_placed =
        array && !array->axes().empty() && (array->axes().back().step || !input.bed.file()->origin.empty());
    if (mesh.follows_data() || (is_placed && mesh.grid().dimension() == 2)) {
      place = lay_on_raster(input, mesh, pixel, document);
    } else if (mesh.grid().dimension() == 2) {
      for (int a = 0; a < 2 && array && array->axes().size() == 2 && input.bed.file()->axes.empty(); ++a) {
        const Axis& axis = mesh.grid().axes[a];
        const bool is_transposed = array->axes()[0].name == "x";
        pixel[a] = (axis.upper() - axis.lower()) / static_cast<double>(array->axes()[is_transposed ? a : 1 - a].count);
      }
      place = as_given(input.stated_crs ? Crs{*input.stated_crs} : system_of_layers(input));
    }
  });
  return place;
}

}  // namespace

std::shared_ptr<const Georeference> lay_mesh(Input& input, MeshInput& mesh, Document& document) {
  std::shared_ptr<const Georeference> place;
  Vertex pixel{};
  if (input.earth.is_sphere) {
    document.attempt("mesh", [&] { place = lay_on_sphere(input, mesh, pixel, document); });
  } else {
    place = lay_flat(input, mesh, pixel, document);
  }
  choose_subgrid(input, mesh.grid(), pixel, document);
  return place;
}

}  // namespace undula::shallow_water
