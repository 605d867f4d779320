#pragma once

#include "src/solvers/maxwell/ports/gap.hpp"

namespace undula::maxwell {

/// A [lumped.NAME] table: a resistor, an inductor and a capacitor, or any of them.
struct Element {
  std::string path;
  Gap gap;
  std::optional<double> resistance;
  std::optional<double> inductance;
  std::optional<double> capacitance;
  std::optional<std::string> connection;

  void describe(Section& section);
  /// Adds its load to the structure. Throws InputError.
  void resolve(Structure& structure);
};

}  // namespace undula::maxwell
