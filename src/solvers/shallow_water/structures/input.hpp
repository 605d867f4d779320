// The tables of breaklines and structures.
#pragma once

#include "kernels/shallow_water/culvert.hpp"
#include "src/io/geo/features.hpp"
#include "src/solvers/shallow_water/values.hpp"

namespace undula::shallow_water {

/// Points as the input has them: of two coordinates, or of one on a mesh of one axis, and perhaps with a height.
using LineInput = std::vector<std::vector<double>>;

struct Breach {
  std::vector<double> position;
  double width = 0;
  double bottom = 0;
  std::optional<double> time;
  std::optional<double> level;
  double duration = 0;

  void describe(Section& section);
};

/// Free flow over a broad crest, as a share of critical flow.
inline constexpr double kBroadCrest = 0.95;

struct Breakline {
  std::string path;
  LineInput line;
  Features file;
  std::optional<FeatureValue> crest;
  std::optional<std::string> height_unit;
  double coefficient = kBroadCrest;
  std::vector<Breach> breaches;

  void describe(Section& section);
};

struct Structure {
  enum class Kind { culvert, weir, bridge, pump };

  std::string name;
  std::string path;
  Kind kind = Kind::culvert;
  std::optional<double> every;
  std::optional<Series> series;  ///< A pump's discharge, or a gate's opening.

  std::vector<double> inlet;
  std::vector<double> outlet;
  Barrel barrel;  ///< Its length is 0 if it was left out.
  int barrels = 1;
  std::vector<double> inverts;
  bool has_flap = false;
  std::array<std::vector<double>, 2> pump_curve;  ///< Lifts, and discharges.
  std::optional<double> start_level;
  std::optional<double> stop_level;

  LineInput line;
  std::optional<double> crest;
  std::optional<double> soffit;
  std::optional<double> deck;
  std::optional<double> width;
  double piers = 0;
  std::optional<double> form_loss;
  double coefficient = kBroadCrest;

  void describe(const std::string& its_name, Section& section);
  bool lies_along_line() const { return kind == Kind::weir || kind == Kind::bridge; }

 private:
  void describe_culvert(Section& section);
  void describe_pump(Section& section);
  void describe_line(Section& section);
};

}  // namespace undula::shallow_water
