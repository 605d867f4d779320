#include "src/solvers/maxwell/materials/tensor.hpp"

#include <Eigen/Eigenvalues>

#include "src/solvers/maxwell/geometry/solid.hpp"

namespace undula::maxwell {

Matrix turned(const Matrix& tensor, const std::vector<double>& rotation) {
  Solid crystal;
  crystal.turn(rotation);
  Matrix result{};
  for (int n = 0; n < 9; ++n) {
    for (int row = 0; row < 3; ++row)
      result[row] = result[row] + (tensor[n / 3][n % 3] * crystal.axes[n / 3][row]) * crystal.axes[n % 3];
  }
  return result;
}

Vector principal_values(const Matrix& tensor) {
  Eigen::SelfAdjointEigenSolver<Eigen::Matrix3d> solver;
  solver.computeDirect(Eigen::Matrix3d::NullaryExpr([&](Eigen::Index a, Eigen::Index b) { return tensor[a][b]; }),
                       Eigen::EigenvaluesOnly);
  return {solver.eigenvalues()[0], solver.eigenvalues()[1], solver.eigenvalues()[2]};
}

}  // namespace undula::maxwell
