#pragma once

#include "src/io/input/section.hpp"

namespace undula {

/// The key `band`, and where there is a speed to convert with, `wavelength_band`.
class BandInput {
 public:
  /// `frequency_scale` turns the user's frequencies into cycles per time. `wave_speed` is zero if there is none.
  void describe(Section& section, const std::string& help, double frequency_scale, double wave_speed) {
    section.optional("band", ends_, help).at_least(0);
    if (wave_speed > 0)
      section.optional("wavelength_band", wavelengths_, "The same, as wavelengths in vacuum.")
          .above(0)
          .instead_of("band");
    section.then([=, this] {
      for (double& end : ends_) end *= frequency_scale;
      for (const double wavelength : wavelengths_) ends_.push_back(wave_speed / wavelength);
      std::ranges::sort(ends_);
      if (!ends_.empty() && !is_given()) throw InputError("a band is two different numbers, [lowest, highest]");
    });
  }

  bool is_given() const { return ends_.size() == 2 && ends_[0] < ends_[1]; }
  /// In cycles per time.
  double lowest() const { return ends_[0]; }
  double highest() const { return ends_[1]; }

 private:
  std::vector<double> ends_;
  std::vector<double> wavelengths_;
};

}  // namespace undula
