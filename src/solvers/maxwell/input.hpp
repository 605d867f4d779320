// The Maxwell solver's own tables.
#pragma once

#include "src/solvers/maxwell/sources/source.hpp"

namespace undula::maxwell {

struct Input {
  Structure structure;
  std::array<std::optional<Quantity>, kComponents> initial;
  std::vector<std::unique_ptr<Source>> sources;
  std::optional<double> decay;
  bool has_spectra = false;  ///< Set by the monitors that need the fields to die away.

  void describe(Section& section);

  /// The source that spectra are normalised by: the first plane wave, or else the first of any kind.
  const Source* reference() const;
  /// When the last source has ended; infinite if one never does.
  double sources_end(const Timeline& timeline) const;
  bool has_initial_fields() const;
};

}  // namespace undula::maxwell
