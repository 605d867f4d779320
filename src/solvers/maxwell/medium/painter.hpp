// Turns a structure into what the kernels read: an index a cell, tables of coefficients, and sparse lists.
#pragma once

#include "src/solvers/maxwell/input/structure.hpp"
#include "src/stencil/cell_set.hpp"

namespace undula::maxwell {

inline void require_room(std::size_t entries) {
  if (entries >= kBusyBit)
    throw InputError("a rank has over 2^30 cells with poles or a permittivity of their own; use more ranks");
}

/// What cells' indices and lists point into.
template <class Real>
struct Palette {
  std::array<std::vector<Coefficients<Real>>, 2> tables;  ///< That of H is empty if μ = 1 everywhere.
  std::vector<CouplingWeights<Real>> weights;
  std::vector<Pole<Real>> poles;
  std::vector<BulkResponse<Real>> responses;
  int bulk_states = 0;
  Box bulk_rows{};  ///< Those of all ranks.
};

/// The cells that have more to them than a diagonal ε and bulk poles.
struct Features {
  CellSet coupled{Box{}};  ///< Those with an edge of a smoothed interface.
  CellSet others{Box{}};
};

template <class Real>
struct Painting {
  Features features;
  Palette<Real> palette = {};
  std::vector<std::vector<CoupledEdge>> couplings = {};  ///< In parts.
  std::vector<Site> pole_sites = {};
  std::vector<Term<Real>> pole_terms = {};
};

/// Paints this rank's cells on all its threads, and writes their indices to `material` on the device. Its features are
/// sets of the `updated` cells.
template <class Real>
Painting<Real> paint(const Structure& structure, const Domain& domain, double step, const Box& updated,
                     const View<std::uint32_t>& material);

}  // namespace undula::maxwell
