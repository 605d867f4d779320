// What monitors of the field outside a box or beyond a plane have in common.
#pragma once

#include "src/solvers/maxwell/monitors/huygens_surface.hpp"
#include "src/solvers/maxwell/monitors/radiation.hpp"
#include "src/solvers/maxwell/monitors/spectrum.hpp"

namespace undula::maxwell {

class HuygensSpec : public SpectralSpec {
 public:
  using SpectralSpec::SpectralSpec;

  HuygensSurface surface;
  std::array<bool, 2> is_open{};  ///< Below the background's layers, and above them.

  double memory_bytes() const override;

 protected:
  /// Throws InputError.
  void resolve_surface(Document& document);
};

class HuygensMonitor : public SurfaceMonitor {
 public:
  HuygensMonitor(const HuygensSpec& spec, const MonitorContext& context);

 protected:
  /// The equivalent currents at frequency `n`, with their images in walls. Collective.
  Radiator radiator_at(std::size_t n) const;
  /// The transpose of that.
  void spread_sheets(Radiator weights, std::size_t n, Readings& readings) const;

 private:
  bool is_electric(const HuygensSurface::Side& wall) const;
  static void scale_by_area(const HuygensSurface::Side& face, const Pair& pair, std::vector<Phasor>& values);
  CurrentSheet sheet_of(const HuygensSurface::Side& face, const Pair& pair, bool is_magnetic, std::size_t n) const;

  const HuygensSurface& surface_;
  std::array<bool, 2> is_open_;
  std::vector<std::array<Pair, 2>> pairs_;
};

}  // namespace undula::maxwell
