#pragma once

#include <tiffio.h>

#include <filesystem>
#include <memory>
#include <string>

namespace undula {

/// An open TIFF file that knows the tags of GeoTIFF and GDAL, and keeps libtiff's messages to itself.
class Tiff {
 public:
  /// It is null if the file cannot be opened.
  Tiff(const std::filesystem::path& path, const char* mode);
  Tiff(const Tiff&) = delete;
  Tiff& operator=(const Tiff&) = delete;
  ~Tiff() = default;

  operator TIFF*() const { return file_.get(); }
  const std::string& last_error() const { return error_; }

 private:
  std::string error_;
  std::unique_ptr<TIFF, decltype(&TIFFClose)> file_{nullptr, TIFFClose};
};

}  // namespace undula
