// The wave solver's own tables.
#pragma once

#include "src/io/data/quantity.hpp"
#include "src/io/data/signal.hpp"
#include "src/io/input/boundaries.hpp"

namespace undula::wave {

inline const std::vector<std::string> kAxes{"x", "y"};

struct Side {
  static constexpr const char* kTypeName = "side";

  std::string kind;
  int cells = 20;

  void describe(Section& section);
};

struct PointSource {
  std::string path;
  std::vector<double> position;
  Signal signal;

  void describe(Section& section);
};

struct Input {
  std::string units = "si";
  int order = 4;
  Quantity speed;
  Boundaries<Side> boundaries;
  Quantity u;
  Quantity u_t;
  std::deque<PointSource> sources;

  void describe(Section& section);

  int radius() const { return order / 2; }
  FieldInfo field() const;
};

}  // namespace undula::wave
