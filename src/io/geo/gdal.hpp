// GDAL takes longer to load than a small run takes, so it is loaded at the first call, which is `GDAL(name)(...)`.
#pragma once

#include <cpl_string.h>
#include <gdal.h>

#include <filesystem>
#include <memory>
#include <string>

#include "src/io/hdf5.hpp"

#define GDAL(name) (reinterpret_cast<decltype(&::name)>(undula::gdal::symbol(#name)))

namespace undula::gdal {

/// Whether it can be loaded.
bool is_installed();
/// Throws InputError if it cannot.
void* symbol(const char* name);

/// Held round every use, since GDAL may share our HDF5. It forgets earlier errors.
[[nodiscard]] std::unique_lock<std::recursive_mutex> lock();
/// Throws InputError with `problem` and GDAL's own words, if it has reported an error or not `succeeded`.
void check(bool succeeded, const std::string& problem);

using Handle = std::shared_ptr<void>;
/// Owns `object`, unless it is null.
template <class Object, class Release>
Handle own(Object* object, Release release) {
  return object == nullptr ? Handle() : Handle(object, [release](Object* it) { hdf5::lock(), release(it); });
}
/// `kind` is one of the GDAL_OF flags.
Handle open(const std::string& path, unsigned kind);
/// All that a dataset draws on.
std::vector<std::filesystem::path> files_of(const Handle& dataset);

inline std::string text(const char* nullable) { return nullable != nullptr ? nullable : ""; }

}  // namespace undula::gdal
