#include <fmt/format.h>

#include "src/formula/spelling.hpp"
#include "src/io/data/raster.hpp"

namespace undula {

void RasterInput::describe_samples(Section& section) {
  section.required("file", file,
                   "HDF5 or netCDF-4 (.h5, .hdf5, .nc), GeoTIFF (.tif, .tiff), ESRI ASCII (.asc, .txt, .dem, .grd), "
                   "NumPy (.npy), SEG-Y (.sgy, .segy), or else raw numbers.");
  section.optional("dataset", dataset, "HDF5: the array's name, unless the file has only one.");
  section.optional("index", index, "The slice of an array with one more, leading axis; by default the last snapshot.");
  section.optional("type", type, "Raw: the kind of number.").one_of(raw_type_names());
  section
      .optional("shape", shape, "Raw, and 3D SEG-Y without line numbers: the samples along each axis, slowest first.")
      .at_least(1);
  section.optional("byte_order", byte_order, "Raw: little if left out.").one_of({"little", "big"});
  section.optional("header_bytes", header_bytes, "Raw: bytes to skip at the start.").at_least(0);
  section.optional("axes", axes,
                   "The array's axes, slowest first. By default those that the file names, or else z, y, x.");
  section.optional("origin", origin,
                   "The sample with the lowest coordinates. By default the file's own, or else `mesh.lower`.");
  section
      .optional("spacing", spacing,
                "The distance between samples. By default the file's own, or else they span the mesh.")
      .above(0);
  section.optional("nodata", nodata, "A value that marks missing samples, besides any that the file names.");
}

void RasterInput::describe(Section& section) {
  describe_samples(section);
  section.optional("interpolation", interpolation, "How values between samples are found.")
      .one_of({"linear", "nearest"});
  section.optional("outside", outside, "More than half a sample past the array: stop, or continue its edge values.")
      .one_of({"error", "edge"});
}

std::unique_ptr<ArrayFile> RasterInput::open() const {
  const std::string extension = lower_case(file.extension().string());
  const auto is_one_of = [&](std::initializer_list<std::string_view> all) {
    return std::ranges::count(all, extension) > 0;
  };
  if (is_one_of({".sgy", ".segy"}) && !type && !byte_order && !header_bytes)
    return open_segy(file, {shape.begin(), shape.end()});
  const bool is_hdf5 = dataset || is_one_of({".h5", ".hdf5", ".nc"});
  if (is_hdf5 || is_one_of({".npy", ".tif", ".tiff", ".asc"})) {
    if (type || !shape.empty() || byte_order || header_bytes) {
      throw InputError(
          fmt::format("{} states its own type and shape; leave out the keys for raw files", quote(file.string())));
    }
    if (is_hdf5) return open_hdf5(file, dataset);
    return extension == ".npy" ? open_numpy(file) : extension == ".asc" ? open_ascii_grid(file) : open_geotiff(file);
  }
  if (!type && shape.empty() && is_one_of({".txt", ".dem", ".grd"})) return open_ascii_grid(file);
  if (!type || shape.empty()) {
    throw InputError(
        fmt::format("{} is not named .h5, .hdf5, .nc, .tif, .asc, .sgy or .npy; as a raw file it needs type and shape",
                    quote(file.string())));
  }
  return open_raw(file, {*type, {shape.begin(), shape.end()}, byte_order == "big", false, header_bytes.value_or(0)});
}

}  // namespace undula
