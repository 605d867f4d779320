#pragma once

#include "src/solvers/maxwell/monitors/spectrum.hpp"

namespace undula::maxwell {

/// The spectra of E in a box of the whole mesh, on all ranks.
struct Spectra {
  Box cells;
  std::vector<std::array<std::vector<Phasor>, 3>> values;  ///< By frequency and component; empty for one with no field.
};

/// Transforms E in a box, as the scheme holds it.
class RegionTransform final : public SpectralMonitor {
 public:
  class Spec final : public SpectralSpec {
   public:
    /// The frequencies are in radians per length, and may be negative.
    Spec(const Observed& observed, std::vector<double> omegas) : SpectralSpec(observed) {
      for (double& omega : omegas) omega /= observed.input.structure.units().angular(1);
      set_frequencies(std::move(omegas));
    }
    void describe(Section& /*section*/, const std::vector<std::string>& /*fields*/) override {}
    void resolve(const MonitorSetting& /*setting*/, Document& /*document*/) override {}
    std::unique_ptr<Monitor> open(const MonitorContext& /*context*/) const override { return nullptr; }
  };

  /// Only the `components`, as bits, have fields.
  RegionTransform(const Spec& spec, const MonitorContext& context, const Box& cells, unsigned components)
      : SpectralMonitor(spec, context), cells_(cells) {
    ignore_shields();
    for (int c = 0; c < 3; ++c)
      patches_[c] = (components >> c & 1U) != 0 && !cells.empty() ? &add_patch(c, cells) : nullptr;
  }

  /// At those of its frequencies. Collective.
  Spectra spectra(const std::vector<std::size_t>& numbers) const {
    Spectra found{cells_, decltype(Spectra::values)(numbers.size())};
    for (std::size_t n = 0; n < numbers.size(); ++n) {
      for (int c = 0; c < 3; ++c)
        found.values[n][c] = patches_[c] != nullptr ? gathered(*patches_[c], numbers[n]) : std::vector<Phasor>();
    }
    return found;
  }

 private:
  Box cells_;
  std::array<const Patch*, 3> patches_{};
};

}  // namespace undula::maxwell
