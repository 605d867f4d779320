#include "src/io/output/geotiff_writer.hpp"

#include <fmt/format.h>
#include <geotiff.h>
#include <geovalues.h>
#include <xtiffio.h>

#include <cmath>

#include "src/formula/spelling.hpp"
#include "src/io/output/provenance.hpp"
#include "src/io/text_file.hpp"

namespace undula {
namespace {

constexpr float kNoData = -9999;
constexpr double kMostCellsOfClassicTiff = 5e8;

}  // namespace

GeoTiffWriter::GeoTiffWriter(std::filesystem::path path, const Grid& grid, const std::optional<Crs>& crs,
                             const std::string& meaning)
    : path_(std::move(path)), file_(draft_of(path_), grid.cell_count() > kMostCellsOfClassicTiff ? "w8" : "w") {
  check(file_ != nullptr);
  const auto& [x, y] = std::tie(grid.axes[0], grid.axes[1]);
  for (const auto& [tag, value] :
       std::initializer_list<std::pair<ttag_t, int>>{{TIFFTAG_IMAGEWIDTH, x.cells()},
                                                     {TIFFTAG_IMAGELENGTH, y.cells()},
                                                     {TIFFTAG_BITSPERSAMPLE, 32},
                                                     {TIFFTAG_SAMPLESPERPIXEL, 1},
                                                     {TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_IEEEFP},
                                                     {TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG},
                                                     {TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK},
                                                     {TIFFTAG_COMPRESSION, COMPRESSION_ADOBE_DEFLATE},
                                                     {TIFFTAG_ROWSPERSTRIP, 16}}) {
    TIFFSetField(file_, tag, value);
  }
  TIFFSetField(file_, TIFFTAG_IMAGEDESCRIPTION, meaning.c_str());
  TIFFSetField(file_, TIFFTAG_SOFTWARE, fmt::format("Undula {}", kVersion).c_str());
  TIFFSetField(file_, TIFFTAG_GDAL_NODATA, fmt::format("{}", kNoData).c_str());
  const std::array<double, 3> scale{x.spacing(), y.spacing(), 0};
  const std::array<double, 6> tie{0, 0, 0, x.lower(), y.upper(), 0};
  TIFFSetField(file_, TIFFTAG_GEOPIXELSCALE, 3, scale.data());
  TIFFSetField(file_, TIFFTAG_GEOTIEPOINTS, 6, tie.data());
  if (crs) crs->keys.directory.empty() ? write_keys(*crs) : copy_keys(crs->keys);
}

void GeoTiffWriter::copy_keys(GeoKeys keys) {
  for (std::size_t entry = 4; entry + 3 < keys.directory.size(); entry += 4) {
    if (keys.directory[entry] == GTRasterTypeGeoKey) keys.directory[entry + 3] = RasterPixelIsArea;
  }
  TIFFSetField(file_, TIFFTAG_GEOKEYDIRECTORY, static_cast<int>(keys.directory.size()), keys.directory.data());
  if (!keys.numbers.empty())
    TIFFSetField(file_, TIFFTAG_GEODOUBLEPARAMS, static_cast<int>(keys.numbers.size()), keys.numbers.data());
  if (!keys.text.empty()) TIFFSetField(file_, TIFFTAG_GEOASCIIPARAMS, keys.text.c_str());
}

void GeoTiffWriter::write_keys(const Crs& crs) {
  const std::unique_ptr<GTIF, decltype(&GTIFFree)> keys(GTIFNew(file_), GTIFFree);
  const std::optional<int> code = crs.epsg_code();
  const bool has_code = code && *code < KvUserDefined;
  GTIFKeySet(keys.get(), GTModelTypeGeoKey, TYPE_SHORT, 1, has_code ? int{ModelTypeProjected} : KvUserDefined);
  GTIFKeySet(keys.get(), GTRasterTypeGeoKey, TYPE_SHORT, 1, RasterPixelIsArea);
  if (has_code) {
    GTIFKeySet(keys.get(), ProjectedCSTypeGeoKey, TYPE_SHORT, 1, *code);
  } else {
    GTIFKeySet(keys.get(), PCSCitationGeoKey, TYPE_ASCII, 0, ("ESRI PE String = " + crs.esri_text()).c_str());
  }
  GTIFKeySet(keys.get(), ProjLinearUnitsGeoKey, TYPE_SHORT, 1, Linear_Meter);
  check(GTIFWriteKeys(keys.get()) != 0);
}

void GeoTiffWriter::add_row(std::span<const double> values) {
  std::vector<float> row(values.size());
  std::ranges::transform(values, row.begin(),
                         [](double value) { return std::isnan(value) ? kNoData : static_cast<float>(value); });
  check(TIFFWriteScanline(file_, row.data(), rows_++, 0) > 0);
}

void GeoTiffWriter::finish() {
  check(TIFFFlush(file_) != 0);
  std::filesystem::rename(draft_of(path_), path_);
}

void GeoTiffWriter::check(bool succeeded) const {
  if (!succeeded)
    throw std::runtime_error(fmt::format("cannot write {}: {}", quote(path_.string()), file_.last_error()));
}

}  // namespace undula
