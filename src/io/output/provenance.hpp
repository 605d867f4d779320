#pragma once

#include <string>

#include "src/io/output/journal.hpp"

namespace undula {

/// Of every HDF5 and JSON file. It rises when a reader of the old layout would misread the new.
inline constexpr int kFormatVersion = 1;

inline constexpr const char* kVersion = UNDULA_VERSION;

/// What each result file records of the run that made it.
struct Provenance {
  std::string solver;
  std::string input;  ///< The resolved input.
  Journal* journal = nullptr;
  /// Of each array and coordinate, by name.
  std::function<std::string(const std::string&)> unit_of = {};
};

}  // namespace undula
