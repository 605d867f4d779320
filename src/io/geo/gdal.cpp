#include "src/io/geo/gdal.hpp"

#include <cpl_http.h>
#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>

#include "src/formula/spelling.hpp"
#include "src/mesh/failure.hpp"

namespace undula::gdal {
namespace {

void* library() {
  static void* const loaded = dlopen(UNDULA_GDAL_LIBRARY, RTLD_LAZY | RTLD_LOCAL);
  return loaded;
}

/// A file may name a web address for its data or its coordinate system; a run reads only what is on the disk.
CPLHTTPResult* refuse_fetch(const char* /*url*/, CSLConstList /*options*/, GDALProgressFunc /*progress*/,
                            void* /*progress_data*/, CPLHTTPFetchWriteFunc /*write*/, void* /*write_data*/,
                            void* /*data*/) {
  auto* result = static_cast<CPLHTTPResult*>(GDAL(CPLCalloc)(1, sizeof(CPLHTTPResult)));
  result->nStatus = 1;
  return result;
}

void start() {
  GDAL(CPLSetErrorHandler)(GDAL(CPLQuietErrorHandler));
  GDAL(CPLHTTPSetFetchCallback)(refuse_fetch, nullptr);
  GDAL(CPLSetConfigOption)("CPL_VSIL_CURL_ALLOWED_FILENAME", "none");
  GDAL(CPLSetConfigOption)("AAIGRID_DATATYPE", "Float64");
  GDAL(CPLSetConfigOption)("GTIFF_REPORT_COMPD_CS", "YES");
  GDAL(CPLSetConfigOption)("OGR_GEOJSON_MAX_OBJ_SIZE", "0");
  GDAL(GDALSetCacheMax64)(256 << 20);  // Its own limit is a share of the node's memory, which each rank would take.
  GDAL(GDALAllRegister)();
}

}  // namespace

bool is_installed() { return library() != nullptr; }

void* symbol(const char* name) {
  if (void* found = is_installed() ? dlsym(library(), name) : nullptr) return found;
  throw InputError("geographic data needs GDAL, but " UNDULA_GDAL_LIBRARY " cannot be loaded; see docs/install.md");
}

std::unique_lock<std::recursive_mutex> lock() {
  auto held = hdf5::lock();
  static std::once_flag started;
  GDAL(CPLErrorReset)();
  std::call_once(started, [] { start(), GDAL(CPLErrorReset)(); });
  return held;
}

void check(bool succeeded, const std::string& problem) {
  if (succeeded && GDAL(CPLGetLastErrorType)() < CE_Failure) return;
  std::string reason = GDAL(CPLGetLastErrorMsg)();
  std::ranges::replace(reason, '\n', ' ');
  throw InputError(reason.empty() ? problem : fmt::format("{}: {}", problem, reason));
}

Handle open(const std::string& path, unsigned kind) {
  Handle file =
      own(GDAL(GDALOpenEx)(path.c_str(), kind | GDAL_OF_VERBOSE_ERROR, nullptr, nullptr, nullptr), GDAL(GDALClose));
  check(file != nullptr, "cannot read " + quote(path));
  return file;
}

std::vector<std::filesystem::path> files_of(const Handle& dataset) {
  char** names = GDAL(GDALGetFileList)(dataset.get());
  const Handle owner = own(names, GDAL(CSLDestroy));
  return {names, names + GDAL(CSLCount)(names)};
}

}  // namespace undula::gdal
