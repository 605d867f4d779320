// Permittivities whose principal axes are not the mesh's.
#pragma once

#include <array>
#include <vector>

#include "src/mesh/vector.hpp"

namespace undula::maxwell {

/// Entry n of `off_diagonal` couples the two axes other than n.
inline Matrix symmetric_matrix(const Vector& diagonal, const Vector& off_diagonal) {
  const auto& [yz, zx, xy] = off_diagonal;
  return {{{diagonal[0], xy, zx}, {xy, diagonal[1], yz}, {zx, yz, diagonal[2]}}};
}

/// Turned as an object is by its `rotation`. Throws InputError.
Matrix turned(const Matrix& tensor, const std::vector<double>& rotation);
/// Its eigenvalues, rising.
Vector principal_values(const Matrix& tensor);

}  // namespace undula::maxwell
