#include <fmt/format.h>
#include <geo_normalize.h>
#include <geovalues.h>
#include <xtiffio.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <span>

#include "src/formula/spelling.hpp"
#include "src/io/data/array_file.hpp"
#include "src/io/geo/tiff.hpp"
#include "src/mesh/failure.hpp"

namespace undula {
namespace {

/// Lower codes name only a datum, in the first version of GeoTIFF, or a system in metres.
constexpr int kFirstHeightSystem = 5200;
constexpr std::int64_t kLargestBlock = std::int64_t{1} << 32;

template <class T>
T tag(TIFF* file, ttag_t name) {
  T value{};
  TIFFGetFieldDefaulted(file, name, &value);
  return value;
}

template <class T>
std::span<const T> list_tag(TIFF* file, ttag_t name) {
  std::uint16_t count = 0;
  T* values = nullptr;
  return TIFFGetField(file, name, &count, &values) != 0 ? std::span<const T>(values, count) : std::span<const T>();
}

std::string text_tag(TIFF* file, ttag_t name) {
  const char* text = nullptr;
  return TIFFGetField(file, name, &text) != 0 ? text : "";
}

template <class T>
double sample_at(const char* bytes, std::int64_t n) {
  T value;
  std::memcpy(&value, bytes + n * sizeof(T), sizeof(T));
  return static_cast<double>(value);
}

using SampleReader = double (*)(const char*, std::int64_t);

SampleReader reader_for(int format, int bits) {
  const auto pick = [&]<class Signed>(Signed /*type*/) -> SampleReader {
    return format == SAMPLEFORMAT_INT ? sample_at<Signed> : sample_at<std::make_unsigned_t<Signed>>;
  };
  if (format == SAMPLEFORMAT_IEEEFP) return bits == 32 ? sample_at<float> : bits == 64 ? sample_at<double> : nullptr;
  if (format != SAMPLEFORMAT_INT && format != SAMPLEFORMAT_UINT) return nullptr;
  if (bits == 8 || bits == 16) return bits == 8 ? pick(std::int8_t{}) : pick(std::int16_t{});
  return bits == 32 ? pick(std::int32_t{}) : bits == 64 ? pick(std::int64_t{}) : nullptr;
}

std::string unit_name(int code) {
  if (code == 0 || code == KvUserDefined) return "";
  return code == Linear_Meter                                   ? "metre"
         : code == Linear_Foot || code == Linear_Foot_US_Survey ? "foot"
                                                                : "another unit";
}

bool has_mask(const std::filesystem::path& path) {
  const Tiff file(path, "r");
  while (TIFFReadDirectory(file) != 0) {
    if ((tag<std::uint32_t>(file, TIFFTAG_SUBFILETYPE) & FILETYPE_MASK) != 0) return true;
  }
  return std::filesystem::exists(path.string() + ".msk");
}

class GeoTiffFile final : public ArrayFile {
 public:
  explicit GeoTiffFile(const std::filesystem::path& path) : name_(quote(path.string())), file_(path, "rm") {
    if (file_ == nullptr) fail("it is damaged, cut short or no TIFF: " + file_.last_error());
    bands_ = tag<std::uint16_t>(file_, TIFFTAG_SAMPLESPERPIXEL);
    axes_ = {{.count = tag<std::uint32_t>(file_, TIFFTAG_IMAGELENGTH), .name = "y"},
             {.count = tag<std::uint32_t>(file_, TIFFTAG_IMAGEWIDTH), .name = "x"}};
    lay_out_blocks(std::filesystem::file_size(path));
    read_place(path);
    if (const std::string text = text_tag(file_, TIFFTAG_GDAL_NODATA); !text.empty())
      missing_ = std::atof(text.c_str());
    if (!missing_ && has_mask(path)) {
      fail(
          fmt::format("a mask marks its missing pixels; this makes them NODATA: gdalwarp -ot Float32 -dstnodata -9999 "
                      "{} marked.tif",
                      shell_word(path.string())));
    }
    if (bands_ > 1) axes_.insert(axes_.begin(), {.count = bands_, .name = "band"});
  }

  ArrayWindow read(const ArrayIndex& start, const ArrayIndex& count) override {
    ArrayWindow window{{}, strides_of(count)};
    window.values.resize(window.strides[0] * count[0]);
    const std::size_t y = bands_ > 1 ? 1 : 0;
    for (std::int64_t band = 0; band < (y > 0 ? count[0] : 1); ++band) {
      read_band(y > 0 ? start[0] + band : 0, {start[y], start[y + 1]}, {count[y], count[y + 1]},
                &window.values[band * count[y] * count[y + 1]]);
    }
    return window;
  }

 private:
  using Pair = std::array<std::int64_t, 2>;  ///< Row, column.

  [[noreturn]] void fail(const std::string& problem) const {
    throw InputError(fmt::format("cannot read {}: {}", name_, problem));
  }

  void lay_out_blocks(std::uintmax_t file_bytes) {
    const int bits = tag<std::uint16_t>(file_, TIFFTAG_BITSPERSAMPLE);
    sample_ = reader_for(tag<std::uint16_t>(file_, TIFFTAG_SAMPLEFORMAT), bits);
    if (sample_ == nullptr) fail(fmt::format("its {}-bit samples are no plain integers or floats", bits));
    is_interleaved_ = tag<std::uint16_t>(file_, TIFFTAG_PLANARCONFIG) == PLANARCONFIG_CONTIG;
    is_tiled_ = TIFFIsTiled(file_) != 0;
    block_ = is_tiled_
                 ? Pair{tag<std::uint32_t>(file_, TIFFTAG_TILELENGTH), tag<std::uint32_t>(file_, TIFFTAG_TILEWIDTH)}
                 : Pair{tag<std::uint32_t>(file_, TIFFTAG_ROWSPERSTRIP), axes_[1].count};
    const std::int64_t bytes = is_tiled_ ? TIFFTileSize(file_) : TIFFStripSize(file_);
    if (bytes <= 0 || bytes > kLargestBlock)
      fail("its strips or tiles are empty or over 4 GiB; save it with smaller tiles");
    bytes_.resize(bytes);
    for (std::uint32_t n = 0; n < (is_tiled_ ? TIFFNumberOfTiles(file_) : TIFFNumberOfStrips(file_)); ++n) {
      int damaged = 0;
      const std::uint64_t end = TIFFGetStrileOffsetWithErr(file_, n, &damaged) + TIFFGetStrileByteCount(file_, n);
      if (damaged != 0 || end > file_bytes) fail(fmt::format("it is truncated, at {} bytes", file_bytes));
    }
  }

  void read_place(const std::filesystem::path& path) {
    const std::unique_ptr<GTIF, decltype(&GTIFFree)> keys(GTIFNewEx(file_, ignore_message, nullptr), GTIFFree);
    if (!keys) fail("its GeoTIFF keys are damaged");
    const auto key = [&](geokey_t name) {
      unsigned short value = 0;
      GTIFKeyGetSHORT(keys.get(), name, &value, 0, 1);
      return int{value};
    };
    read_transform(key(GTRasterTypeGeoKey) == RasterPixelIsPoint ? 0 : 0.5, path);

    Crs crs;
    const bool is_geographic = key(GTModelTypeGeoKey) == ModelTypeGeographic;
    const int code = key(is_geographic ? GeographicTypeGeoKey : ProjectedCSTypeGeoKey);
    if (code > 0 && code != KvUserDefined) {
      crs.definition = fmt::format("EPSG:{}", code);
    } else if (GTIFDefn parts; GTIFGetDefn(keys.get(), &parts) != 0) {
      const std::unique_ptr<char, decltype(&GTIFFreeMemory)> text(GTIFGetProj4Defn(&parts), GTIFFreeMemory);
      if (text && std::strstr(text.get(), "+proj") != nullptr) crs.definition = std::string(text.get()) + " +type=crs";
    }
    crs.stated_unit = is_geographic ? "degree" : unit_name(key(ProjLinearUnitsGeoKey));
    crs.height_unit = unit_name(key(VerticalUnitsGeoKey));
    if (const int heights = key(VerticalCSTypeGeoKey);
        crs.height_unit.empty() && heights >= kFirstHeightSystem && heights != KvUserDefined)
      crs.height_unit = Crs{fmt::format("EPSG:{}", heights)}.unit();
    if (const std::string unit = lower_case(metadata("unittype", 0));
        unit.starts_with('f') || unit.ends_with("foot") || unit.ends_with("ft"))
      crs.height_unit = "foot";
    const auto directory = list_tag<std::uint16_t>(file_, TIFFTAG_GEOKEYDIRECTORY);
    const auto numbers = list_tag<double>(file_, TIFFTAG_GEODOUBLEPARAMS);
    crs.keys = {{directory.begin(), directory.end()},
                {numbers.begin(), numbers.end()},
                text_tag(file_, TIFFTAG_GEOASCIIPARAMS)};
    if (!(crs.definition + crs.stated_unit + crs.height_unit).empty()) crs_ = crs;
  }

  /// `centre` is where a sample lies in its pixel.
  void read_transform(double centre, const std::filesystem::path& path) {
    const auto matrix = list_tag<double>(file_, TIFFTAG_GEOTRANSMATRIX);
    const auto scale = list_tag<double>(file_, TIFFTAG_GEOPIXELSCALE);
    const auto tie = list_tag<double>(file_, TIFFTAG_GEOTIEPOINTS);
    if (scale.size() >= 2 && tie.size() >= 6) {
      axes_[1].step = scale[0];
      axes_[0].step = -scale[1];
      axes_[1].first = tie[3] + (centre - tie[0]) * scale[0];
      axes_[0].first = tie[4] - (centre - tie[1]) * scale[1];
    } else if (matrix.size() == 16 && matrix[1] == 0 && matrix[4] == 0) {
      axes_[1].step = matrix[0];
      axes_[0].step = matrix[5];
      axes_[1].first = matrix[3] + centre * matrix[0];
      axes_[0].first = matrix[7] + centre * matrix[5];
    } else if (!matrix.empty() || !tie.empty()) {
      fail(fmt::format("it is rotated or warped; this sets it upright: gdalwarp -r bilinear {} upright.tif",
                       shell_word(path.string())));
    } else if (std::filesystem::exists(std::filesystem::path(path).replace_extension(".tfw"))) {
      fail(fmt::format("a world file holds its place; this moves that inside: gdal_translate {} placed.tif",
                       shell_word(path.string())));
    } else {
      rows_fall_ = true;
      return;
    }
    for (const ArrayAxis& axis : axes_) {
      if (!std::isnormal(*axis.step) || !std::isfinite(*axis.first)) fail("its pixels have no size or place");
    }
  }

  /// An item of GDAL's, such as `<Item name="SCALE" sample="0" role="scale">0.01</Item>`.
  std::string metadata(const std::string& role, std::int64_t band) const {
    const std::string text = text_tag(file_, TIFFTAG_GDAL_METADATA);
    const std::string opening = fmt::format(R"(sample="{}" role="{}">)", band, role);
    const std::size_t at = text.find(opening);
    return at == std::string::npos ? "" : text.substr(at + opening.size(), text.find('<', at) - at - opening.size());
  }

  void read_band(std::int64_t band, const Pair& start, const Pair& count, double* values) {
    const std::string scale_text = metadata("scale", band);
    const double scale = scale_text.empty() ? 1 : std::atof(scale_text.c_str());
    const double offset = std::atof(metadata("offset", band).c_str());
    const std::int64_t apart = is_interleaved_ ? bands_ : 1;
    for (std::int64_t top = start[0] - start[0] % block_[0]; top < start[0] + count[0]; top += block_[0]) {
      for (std::int64_t left = start[1] - start[1] % block_[1]; left < start[1] + count[1]; left += block_[1]) {
        const bool is_stored = load(top, left, is_interleaved_ ? 0 : band);
        for (std::int64_t j = std::max(top, start[0]); j < std::min(top + block_[0], start[0] + count[0]); ++j) {
          for (std::int64_t i = std::max(left, start[1]); i < std::min(left + block_[1], start[1] + count[1]); ++i) {
            const std::int64_t n = ((j - top) * block_[1] + i - left) * apart + (is_interleaved_ ? band : 0);
            const double value = is_stored ? sample_(bytes_.data(), n) : missing_.value_or(0);
            values[(j - start[0]) * count[1] + i - start[1]] =
                is_missing(value, missing_) ? NAN : value * scale + offset;
          }
        }
      }
    }
  }

  /// False for a block that a sparse file leaves out.
  bool load(std::int64_t row, std::int64_t column, std::int64_t plane) {
    const std::uint32_t n =
        is_tiled_ ? TIFFComputeTile(file_, column, row, 0, plane) : TIFFComputeStrip(file_, row, plane);
    if (TIFFGetStrileByteCount(file_, n) == 0) return false;
    if (loaded_ == n) return true;
    loaded_.reset();
    if ((is_tiled_ ? TIFFReadEncodedTile : TIFFReadEncodedStrip)(file_, n, bytes_.data(), std::ssize(bytes_)) < 0)
      fail("it is damaged or truncated: " + file_.last_error());
    loaded_ = n;
    return true;
  }

  static void ignore_message(GTIF* /*keys*/, int /*level*/, const char* /*format*/, ...) {}

  std::string name_;
  Tiff file_;
  std::int64_t bands_ = 1;
  SampleReader sample_ = nullptr;
  bool is_interleaved_ = true;
  bool is_tiled_ = false;
  Pair block_{};
  std::optional<double> missing_;
  std::vector<char> bytes_;
  std::optional<std::uint32_t> loaded_;
};

}  // namespace

std::unique_ptr<ArrayFile> open_geotiff(const std::filesystem::path& path) {
  return std::make_unique<GeoTiffFile>(path);
}

}  // namespace undula
