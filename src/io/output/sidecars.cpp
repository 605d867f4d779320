#include "src/io/output/sidecars.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "src/io/text_file.hpp"

namespace undula {
namespace {

using hdf5::check;
using hdf5::Handle;
using hdf5::Shape;

/// The array's extent after time, slowest first.
Shape extent_of(const SeriesLayout& layout, const SeriesLayout::Array& array) {
  Shape shape;
  for (const std::string& dimension : array.dimensions) {
    shape.push_back(std::ranges::find(layout.coordinates, dimension, &SeriesLayout::Coordinate::name)->values.size());
  }
  return shape;
}

/// A 2D mesh would land in ParaView's y-z plane, so every mesh is given three axes.
Shape in_three_axes(Shape shape) {
  shape.insert(shape.begin(), 3 - shape.size(), 1);
  return shape;
}

void add_views(hid_t file, const std::string& source, const SeriesLayout::Array& array, const Shape& extent,
               hsize_t count) {
  const Handle group(H5Gcreate2(file, array.name.c_str(), H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
  const Handle view = hdf5::space(in_three_axes(extent));
  Shape one = extent;
  one.insert(one.begin(), count);
  const Handle all = hdf5::space(one);
  one[0] = 1;
  for (Shape start(one.size(), 0); start[0] < count; ++start[0]) {
    check(H5Sselect_hyperslab(all, H5S_SELECT_SET, start.data(), nullptr, one.data(), nullptr));
    const Handle creation(H5Pcreate(H5P_DATASET_CREATE));
    check(H5Pset_virtual(creation, view, source.c_str(), array.name.c_str(), all));
    const Handle made(H5Dcreate2(group, std::to_string(start[0]).c_str(), stored_type(array.type), view, H5P_DEFAULT,
                                 creation, H5P_DEFAULT));
  }
}

std::string data_item(const Shape& shape, std::size_t bytes, const char* format, const std::string& content) {
  return fmt::format(R"(<DataItem Dimensions="{}" NumberType="Float" Precision="{}" Format="{}">{}</DataItem>)",
                     fmt::join(shape, " "), bytes, format, content);
}

/// Monitor names have no character that XML would need escaped.
std::string xdmf(const std::string& name, const SeriesLayout& layout,
                 const std::vector<const SeriesLayout::Array*>& arrays, std::span<const double> times) {
  const std::vector<std::string>& dimensions = arrays[0]->dimensions;
  const Shape shape = in_three_axes(extent_of(layout, *arrays[0]));
  std::string mesh =
      fmt::format("    <Topology TopologyType=\"3DRectMesh\" Dimensions=\"{}\"/>\n", fmt::join(shape, " "));
  mesh += "    <Geometry GeometryType=\"VXVYVZ\">\n";
  for (std::size_t a = 0; a < 3; ++a) {
    const bool exists = a < dimensions.size();
    const std::string content = exists ? fmt::format("{}.h5:/{}", name, dimensions[dimensions.size() - 1 - a]) : "0";
    mesh += fmt::format("     {}\n", data_item({shape[2 - a]}, 8, exists ? "HDF" : "XML", content));
  }
  mesh += "    </Geometry>\n";

  std::string text = fmt::format(
      "<?xml version=\"1.0\"?>\n<Xdmf Version=\"3.0\">\n <Domain>\n"
      "  <Grid Name=\"{}\" GridType=\"Collection\" CollectionType=\"Temporal\">\n",
      name);
  for (std::size_t n = 0; n < times.size(); ++n) {
    text +=
        fmt::format("   <Grid Name=\"{}\" GridType=\"Uniform\">\n    <Time Value=\"{}\"/>\n{}", name, times[n], mesh);
    for (const SeriesLayout::Array* array : arrays) {
      text += fmt::format(
          "    <Attribute Name=\"{}\" AttributeType=\"Scalar\" Center=\"Node\">\n     {}\n    </Attribute>\n",
          array->name,
          data_item(shape, bytes_of(array->type), "HDF", fmt::format("{}.views.h5:/{}/{}", name, array->name, n)));
    }
    text += "   </Grid>\n";
  }
  return text + "  </Grid>\n </Domain>\n</Xdmf>\n";
}

std::string xdmf_name(const std::string& name, const Grid& grid, const FieldInfo& field) {
  return fmt::format("{}.{}.xdmf", name, location_name(grid, field.location));
}

std::string vrt_name(const std::string& name, const std::string& field) { return name + "." + field + ".vrt"; }

/// A band for each snapshot. GDAL takes a file named .h5 for one with no coordinates, unless it is told otherwise.
std::string vrt(const std::string& name, const Grid& grid, const SeriesLayout& layout, const SeriesLayout::Array& array,
                std::span<const double> times) {
  const auto& x = std::ranges::find(layout.coordinates, "x", &SeriesLayout::Coordinate::name)->values;
  const auto& y = std::ranges::find(layout.coordinates, "y", &SeriesLayout::Coordinate::name)->values;
  const auto step = [&](const std::vector<double>& along, int a) {
    return along.size() > 1 ? (along.back() - along[0]) / static_cast<double>(along.size() - 1)
                            : grid.axes[a].spacing();
  };
  std::string system;
  for (const char c : layout.crs) system += c == '&' || c == '<' ? fmt::format("&#{};", int{c}) : std::string(1, c);
  std::string text = fmt::format(
      "<VRTDataset rasterXSize=\"{}\" rasterYSize=\"{}\">\n <SRS>{}</SRS>\n <GeoTransform>{}, {}, 0, {}, 0, "
      "{}</GeoTransform>\n",
      x.size(), y.size(), system, x[0] - step(x, 0) / 2, step(x, 0), y.back() + step(y, 1) / 2, -step(y, 1));
  for (std::size_t n = 0; n < times.size(); ++n) {
    text += fmt::format(
        " <VRTRasterBand dataType=\"Float{0}\" band=\"{1}\"><Description>{2} "
        "s</Description><NoDataValue>nan</NoDataValue>\n"
        "  <SimpleSource><SourceFilename relativeToVRT=\"1\">NETCDF:\"{3}.h5\":{4}</SourceFilename>"
        "<SourceBand>{1}</SourceBand></SimpleSource>\n </VRTRasterBand>\n",
        8 * bytes_of(array.type), n + 1, times[n], name, array.name);
  }
  return text + "</VRTDataset>\n";
}

}  // namespace

std::string location_name(const Grid& grid, const Location& location) {
  std::array<std::string, 3> names;  // Of the axes, by Place.
  for (int a = 0; a < grid.dimension(); ++a) names[static_cast<int>(location[a])] += grid.axes[a].name();
  const auto& [on_nodes, staggered, absent] = names;
  if (!absent.empty()) return on_nodes;
  return staggered.empty() ? "node" : on_nodes.empty() ? "cell" : staggered + "_half";
}

std::vector<std::string> sidecar_names(const std::string& name, const Grid& grid,
                                       const std::vector<FieldInfo>& fields) {
  if (grid.dimension() > 3) return {};
  std::vector<std::string> names{name + ".views.h5"};
  for (const FieldInfo& field : fields) {
    if (std::ranges::count(names, xdmf_name(name, grid, field)) == 0) names.push_back(xdmf_name(name, grid, field));
    if (grid.georeference) names.push_back(vrt_name(name, field.name));
  }
  return names;
}

void write_sidecars(const std::filesystem::path& stem, const Grid& grid, const std::vector<FieldInfo>& fields,
                    const SeriesLayout& layout, std::span<const double> times, const Provenance& provenance) {
  if (grid.dimension() > 3) return;
  const std::string name = stem.filename().string();
  const std::filesystem::path views = stem.string() + ".views.h5";
  {
    const auto library = hdf5::lock();
    const Handle file = create_result_file(draft_of(views), provenance);
    check(H5Fset_libver_bounds(file, H5F_LIBVER_V18, H5F_LIBVER_V110));  // For virtual datasets.
    for (const SeriesLayout::Array& array : layout.arrays) {
      add_views(file, name + ".h5", array, extent_of(layout, array), times.size());
    }
    check(H5Fflush(file, H5F_SCOPE_LOCAL));
  }
  std::filesystem::rename(draft_of(views), views);

  std::map<std::string, std::vector<const SeriesLayout::Array*>> by_file;
  for (std::size_t n = 0; n < fields.size(); ++n)
    by_file[xdmf_name(name, grid, fields[n])].push_back(&layout.arrays[n]);
  for (const auto& [file, arrays] : by_file) write_text(stem.parent_path() / file, xdmf(name, layout, arrays, times));
  for (const SeriesLayout::Array& array : layout.arrays) {
    if (grid.georeference)
      write_text(stem.parent_path() / vrt_name(name, array.name), vrt(name, grid, layout, array, times));
  }
}

}  // namespace undula
