#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>

#include "src/io/output/writer.hpp"

namespace undula {

/// How far a run's growing files have got, by their names. A file that is listed when it is opened goes on from that
/// row, and loses any later ones. The root's journal has them all.
struct Journal {
  std::map<std::string, std::int64_t> rows;
  /// Each writes the rows that a file holds back.
  std::map<std::string, std::function<void()>> flushes;
  /// `rows` is its own until it has caught up.
  Writer writer;
};

}  // namespace undula
