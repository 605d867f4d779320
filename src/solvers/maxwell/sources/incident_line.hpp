#pragma once

#include "src/solvers/maxwell/medium/layers.hpp"
#include "src/solvers/maxwell/sources/total_field.hpp"

namespace undula::maxwell {

/// A plane wave on a grid of one axis with the mesh's own spacing and step, so that it obeys the mesh's equations to
/// rounding. Across the axis it goes as the Bloch factor. A sheet upstream launches it, and thick layers end it.
class IncidentLine {
 public:
  /// With `has_layers`, it meets those of the background that lie beyond its entrance.
  IncidentLine(const Structure& structure, const TotalField& region, const Entrance& entrance, double step,
               bool has_layers);

  /// The time by which the sheet must lead the signal at the entrance, in length / c.
  double lead() const { return lead_; }

  Phasor operator()(int component, int index) const { return fields_[component][index - first_]; }
  void advance_magnetic() { advance(kH); }
  void advance_electric(double signal);
  void checkpoint(Archive& archive, const std::string& prefix);

 private:
  void set_layers(const Structure& structure, const TotalField& region, double step);
  void advance(int kind);
  void polarise();

  int axis_;
  int first_;
  int sheet_;
  double lead_ = 0;
  Vector sheet_current_{};
  std::array<Phasor, 3> derivative_{};  ///< What a difference across the axis multiplies by.
  std::array<std::vector<double>, kComponents> coefficients_;
  std::array<std::vector<double>, 2> inverse_spacing_;
  std::array<std::vector<CpmlPoint>, 2> layer_;
  std::array<std::vector<std::array<Phasor, 2>>, 2> memory_;
  std::array<std::vector<Phasor>, kComponents> fields_;

  std::vector<Pole<double>> poles_;
  std::array<std::vector<std::vector<Term<double>>>, 3> terms_;  ///< Of each value of E.
  // For the real and the imaginary part of each value of E in turn.
  std::vector<double> last_field_;
  std::vector<PoleState<double>> states_;
};

}  // namespace undula::maxwell
