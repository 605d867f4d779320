// A [port.NAME] table: a guide's mode, or a resistor across a gap.
#pragma once

#include "src/solvers/maxwell/ports/gap.hpp"
#include "src/solvers/maxwell/ports/modes.hpp"
#include "src/solvers/maxwell/sources/source.hpp"

namespace undula::maxwell {

class Port {
 public:
  std::string name;
  std::string path;
  ModeSearch search;
  Gap gap;  ///< Of a lumped one.
  int mode = 0;
  double resistance = 50;  ///< In ohms. That of a mode port is only nominal.

  void describe(Section& section);
  /// Adds a lumped port's load to the structure. Throws InputError. What follows needs this to have passed.
  void resolve(Structure& structure);

  bool is_lumped() const { return kind_ == "lumped"; }
  /// Whether a mode port's direction is toward higher coordinates, as 1 or −1.
  int sign() const { return sign_; }
  bool seems_to_face_out() const;
  const Guide& guide() const { return *guide_; }

  /// What turns a voltage into the amplitude of a wave whose square is its power.
  double wave_scale() const { return 1 / std::sqrt(2 * resistance / kVacuumImpedance); }

 private:
  std::string kind_;
  Direction direction_;
  int sign_ = 1;
  std::optional<Guide> guide_;
};

/// These drive a port, which must outlive them. A mode's shape is fitted over `band`.
std::unique_ptr<Source> make_lumped_source(const Port& port);
std::unique_ptr<Source> make_port_mode_source(const Port& port, const FrequencyRange& band);

}  // namespace undula::maxwell
