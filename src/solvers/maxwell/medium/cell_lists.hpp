// What painting finds in a box of cells besides their indices.
#pragma once

#include <vector>

#include "kernels/maxwell/sparse.hpp"

namespace undula::maxwell {

inline Index shifted(Index at, const Index& shift) {
  for (int a = 0; a < 3; ++a) at[a] += shift[a];
  return at;
}
inline Box shifted(const Box& box, const Index& shift) {
  return {shifted(box.lower, shift), shifted(box.upper, shift)};
}

template <class Real>
struct CellLists {
  struct PoleSite {
    Index at{};
    int component = 0;
    int first_term = 0;
    int last_term = 0;
    bool is_foil = false;
  };

  std::vector<CoupledEdge> couplings;
  std::vector<PoleSite> pole_sites;
  std::vector<Term<Real>> pole_terms;
  std::vector<Box> irregular;  ///< Cells with a permeability, or with a full tensor.

  /// Those of `other`, moved by `shift`, that then lie `within` a box.
  void add(const CellLists& other, const Index& shift, const Box& within) {
    for (CoupledEdge edge : other.couplings) {
      for (int a = 0; a < 3; ++a) edge.cell[a] += shift[a];
      if (within.contains(edge.at())) couplings.push_back(edge);
    }
    for (const auto& [at, component, first_term, last_term, is_foil] : other.pole_sites) {
      if (!within.contains(shifted(at, shift))) continue;
      const auto first = static_cast<int>(pole_terms.size());
      pole_sites.push_back({shifted(at, shift), component, first, first + last_term - first_term, is_foil});
      pole_terms.insert(pole_terms.end(), other.pole_terms.begin() + first_term, other.pole_terms.begin() + last_term);
    }
    for (const Box& box : other.irregular) {
      if (const Box part = shifted(box, shift) & within; !part.empty()) irregular.push_back(part);
    }
  }
};

}  // namespace undula::maxwell
