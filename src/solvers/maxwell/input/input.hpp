// The Maxwell solver's own tables.
#pragma once

#include "src/solvers/maxwell/ports/element.hpp"
#include "src/solvers/maxwell/ports/port.hpp"
#include "src/solvers/solver.hpp"

namespace undula::maxwell {

struct Input {
  Structure structure;
  std::array<std::optional<Quantity>, kComponents> initial;
  std::vector<std::unique_ptr<Source>> sources;
  std::deque<Port> ports;
  std::deque<Element> elements;
  std::optional<double> decay;
  std::map<std::string, FrequencyRange> spectra;  ///< What each monitor's path asks for.

  void describe(Section& section);
  /// One that will be read in the input's units.
  Signal blank_signal() const;

  /// The source that spectra take their phase from: the first plane wave, else the first wave, else the first current.
  const Source* reference() const;
  /// When the last source has ended; infinite if one never does.
  double sources_end(const Timeline& timeline) const;
  /// All that the sources' bands and the spectra cover; from 0 to infinity if none is known.
  FrequencyRange frequency_range() const;
  /// That of the reference source, or else of the spectra; zero if neither is known.
  double central_frequency() const;
  /// Complains of a spectrum or a signal's centre outside a material's range, and warns of a band that reaches outside.
  void check_ranges(Document& document) const;
  bool has_initial_fields() const;
  /// Of the lumped ports and elements, with their paths.
  std::vector<std::pair<std::string, const Gap*>> gaps() const;
};

}  // namespace undula::maxwell
