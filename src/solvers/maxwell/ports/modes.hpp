// The guided modes of a cross-section, which go as exp(iβw − iωt) along its normal w.
#pragma once

#include "src/solvers/maxwell/ports/cross_section.hpp"

namespace undula::maxwell {

inline constexpr int kMostModes = 50;

/// It goes toward higher w, and is scaled so that ∫ e·h / 2 = 1, which is its power if it has no loss.
struct GuidedMode {
  double omega = 0;    ///< In radians per length.
  Phasor wave_number;  ///< β, as it would be with no step in time or along the guide.
  double group_index = 0;
  double share_along_a = 0;  ///< Of ∫ |e|², that of Ea.
  std::vector<Phasor> e;     ///< Ea, then Eb.
  std::vector<Phasor> h;     ///< Hb, then −Ha.
  std::vector<Phasor> normal_e;
  std::vector<Phasor> normal_h;

  Phasor index() const { return wave_number / omega; }
  /// What the mesh multiplies it by over half a cell of this length along the guide.
  Phasor half_cell_factor(double spacing) const {
    const Phasor sine = wave_number * spacing / 2.0;
    return std::sqrt(1.0 - sine * sine) + Phasor(0, 1) * sine;
  }
};

/// ∫ e·h / 2, with no conjugate: zero between different modes.
Phasor overlap(const CrossSection& section, const std::vector<Phasor>& e, const std::vector<Phasor>& h);

/// Up to `count` modes that propagate, the highest index first; with `near_index`, those nearest to it. They may be
/// the window's own, and not a guide's. It may run on many threads at once, and gives the same bits on any.
std::vector<GuidedMode> solve_modes(const CrossSection& section, double omega, int count,
                                    std::optional<double> near_index = {});

/// The same, but not solved again if this process has lately done so.
std::vector<GuidedMode> recall_modes(const CrossSection& section, double omega, int count,
                                     std::optional<double> near_index = {});

/// What a mode of the `closed` section becomes in the `open` one, on the `window` that lies between the two. None if no
/// mode there is like it.
std::optional<GuidedMode> solve_leaky_mode(const CrossSection& window, const CrossSection& open,
                                           const CrossSection& closed, const GuidedMode& parent);

/// Some of a transmission line's current returns in the electric walls of its window, which the mesh does not have. A
/// source would pile that up as charge, the more so the lower the frequency; a wire round the window takes it away.
void add_frame(const CrossSection& section, const std::string& path, Structure& structure);

/// A window, and which of its modes are wanted.
struct ModeSearch {
  std::vector<double> lower;
  std::vector<double> upper;
  std::optional<double> near_index;
  std::optional<std::string> polarization;
  std::optional<double> bend_radius;

  void describe(Section& section);
};

class ModeStore;

class Guide {
 public:
  Guide(const Structure& structure, const ModeSearch& search);
  Guide shifted(int by) const;

  const CrossSection& section() const { return section_; }
  /// Throws InputError unless `direction` is along the normal; returns its sign.
  int sign_of(const Direction& direction) const;
  /// Up to `count` modes. A guided one is slower than any wave that could leave through the window's edges. A leaky one
  /// would be guided, but for a substrate or the bend.
  std::vector<GuidedMode> modes(double omega, int count) const;
  /// Mode `number` at each frequency. Throws InputError if it does not exist at one.
  std::vector<GuidedMode> require_mode(const std::vector<double>& omegas, int number) const;
  /// Lets any spare threads start on what `modes` will be asked for. That changes no value.
  void foresee(std::vector<double> omegas, int count) const;

 private:
  struct Leak;

  void find_leak();
  std::vector<GuidedMode> guided_modes(const CrossSection& section, const std::vector<CrossSection>& open_edges,
                                       double omega, int count) const;

  CrossSection section_;
  std::vector<CrossSection> open_edges_;
  std::optional<double> near_index_;
  std::optional<int> electric_part_;  ///< That of a or b, along which the wanted modes have most of their E.
  std::optional<Bend> bend_;
  std::shared_ptr<const Leak> leak_;  ///< With a bend or a substrate.
  mutable std::shared_ptr<ModeStore> store_;
};

}  // namespace undula::maxwell
