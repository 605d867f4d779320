// What passes foils that lie across the whole mesh.
//
// A few layers of edges cannot fall off with frequency as a foil of many skin depths does. But next to nothing comes
// back through one, so all that is behind it goes as its transfer impedance, and spectra there are scaled by the ratio
// of the true one to that of the mesh.
#pragma once

#include "src/solvers/maxwell/input/input.hpp"
#include "src/solvers/maxwell/medium/response.hpp"

namespace undula::maxwell {

/// Foils on neighbouring nodes, and what is between them. They have no holes, and all the sources lie on one side.
class Shield {
 public:
  struct Layer {
    const Material* material;
    double thickness;
  };

  /// `step` is in lengths.
  static std::vector<Shield> find(const Input& input, double step);

  /// Those of the cells that are behind it.
  Box shaded(const Box& cells, const Location& location) const;
  /// The transfer admittances of the layers and of the mesh, at a frequency in radians per length.
  Phasor admittance(double omega) const;
  Phasor mesh_admittance(double omega) const;

 private:
  Shield(const Structure& structure, std::vector<Layer> layers, int axis, const Box& nodes, bool shades_above,
         double step)
      : layers_(std::move(layers)),
        along_(&structure.grid().axes[axis]),
        axis_(axis),
        nodes_(nodes),
        shades_above_(shades_above),
        step_(step),
        response_(structure, nodes, step) {}

  std::vector<Layer> layers_;
  const Axis* along_;
  int axis_;
  Box nodes_;  ///< A line through it.
  bool shades_above_;
  double step_;
  Response response_;
};

}  // namespace undula::maxwell
