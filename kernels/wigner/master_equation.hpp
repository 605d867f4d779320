// The master equation among number states, as a stencil on the density matrix: a polynomial in the ladder operators
// has only a few diagonals. Matrices lie column by column, and the kernels run over (row, column).
#pragma once

#include "kernels/core/box.hpp"
#include "kernels/core/complex.hpp"

namespace undula::wigner {

using Element = Complex<double>;

/// Some columns of a square matrix, from `first` on.
struct Columns {
  Element* data = nullptr;
  int rows = 0;
  int first = 0;

  HOST_DEVICE Element* operator[](int column) const { return data + std::int64_t{column - first} * rows; }
};

/// Matrices by their diagonals. Matrix n has those from `starts[n]` up to `starts[n + 1]`, and diagonal d holds the
/// element (row, row + offsets[d]) in `values[d][row]`.
struct Diagonals {
  const int* starts = nullptr;
  const int* offsets = nullptr;
  Columns values;
  int count = 0;
};

/// Takes a kernel's `run<kRows>(row, count, column)` over one element, or over a column in runs that the CPU
/// vectorises.
template <class Kernel>
struct InRuns {
  static constexpr int kRunRows = 128;
  Kernel kernel;

  HOST_DEVICE void operator()(const Index& at) const { kernel.template run<1>(at[0], 1, at[1]); }
  void along_row(const Index& start, int end) const {
    for (int row = start[0]; row < end; row += kRunRows)
      kernel.template run<kRunRows>(row, std::min(end - row, int{kRunRows}), start[1]);
  }
};

template <int kRows, class Work>
HOST_DEVICE void for_rows(int begin, int end, const Work& work) {
  if constexpr (kRows == 1) {
    if (begin < end) work(0);
  } else {
    for (int i = begin; i < end; ++i) work(i);
  }
}

/// slope ← U (Dρ + ρD† + Σ AρB†) U†, where D is the first of the `operators`, and the pairs (A, B) follow. U is
/// diagonal.
struct Differentiate {
  Columns rho;
  Diagonals operators;
  const Element* phases;
  Columns slope;

  template <int kRows>
  HOST_DEVICE void run(int row, int count, int column) const {
    std::array<Element, kRows> sum;
    for_rows<kRows>(0, count, [&](int i) { sum[i] = {0, 0}; });
    // Gives `add` each term of a matrix times a column of ρ.
    const auto from_left = [&](int matrix, const Element* of_rho, const auto& add) {
      for (int d = operators.starts[matrix]; d < operators.starts[matrix + 1]; ++d) {
        const int first = row + operators.offsets[d];
        const Element* values = operators.values[d] + row;
        for_rows<kRows>(std::max(0, -first), std::min(count, rho.rows - first),
                        [&](int i) { add(i, values[i] * of_rho[first + i]); });
      }
    };
    // Gives `add` each column of ρ that counts in ρ times a matrix's adjoint, and its weight.
    const auto from_right = [&](int matrix, const auto& add) {
      for (int d = operators.starts[matrix]; d < operators.starts[matrix + 1]; ++d) {
        const Element weight = operators.values[d][column].conjugate();
        if (weight.re != 0 || weight.im != 0) add(rho[column + operators.offsets[d]], weight);
      }
    };
    from_left(0, rho[column], [&](int i, Element term) { sum[i] = sum[i] + term; });
    from_right(0, [&](const Element* of_rho, Element weight) {
      for_rows<kRows>(0, count, [&](int i) { sum[i] = sum[i] + weight * of_rho[row + i]; });
    });
    for (int left = 1; left < operators.count; left += 2) {
      from_right(left + 1, [&](const Element* of_rho, Element weight) {
        from_left(left, of_rho, [&](int i, Element term) { sum[i] = sum[i] + weight * term; });
      });
    }
    const Element of_column = phases[column].conjugate();
    Element* to = slope[column] + row;
    for_rows<kRows>(0, count, [&](int i) { to[i] = phases[row + i] * of_column * sum[i]; });
  }
};

/// sum ← U† (Σ weight × term) U
struct AddTerms {
  static constexpr int kMostTerms = 7;
  std::array<Columns, kMostTerms> terms;
  std::array<double, kMostTerms> weights;
  int term_count;
  const Element* phases;
  Columns sum;

  template <int kRows>
  HOST_DEVICE void run(int row, int count, int column) const {
    std::array<Element, kRows> total;
    for_rows<kRows>(0, count, [&](int i) { total[i] = {0, 0}; });
    UNROLL
    for (int n = 0; n < kMostTerms; ++n) {
      if (n >= term_count) break;
      const Element* term = terms[n][column] + row;
      const double weight = weights[n];
      for_rows<kRows>(0, count, [&](int i) { total[i] = total[i] + weight * term[i]; });
    }
    const Element of_column = phases[column];
    Element* to = sum[column] + row;
    for_rows<kRows>(0, count, [&](int i) { to[i] = phases[row + i].conjugate() * of_column * total[i]; });
  }
};

/// The largest error of a step, and the highest state of each mode in which its result has an element above a floor.
struct JudgeStep {
  struct Total {
    double squared_error = 0;  ///< Infinite if an element is NaN.
    std::array<int, 2> highest{};

    HOST_DEVICE void merge(const Total& other) {
      squared_error = std::max(squared_error, other.squared_error);
      highest = {std::max(highest[0], other.highest[0]), std::max(highest[1], other.highest[1])};
    }
  };

  Columns error;
  Columns result;
  double squared_floor;
  const std::array<int, 2>* quanta;  ///< Of each state.

  HOST_DEVICE void operator()(Total& total, const Index& at) const {
    const double square = error[at[1]][at[0]].norm();
    if (!(square <= total.squared_error)) total.squared_error = square >= 0 ? square : INFINITY;
    if (result[at[1]][at[0]].norm() <= squared_floor) return;
    total.merge({0, quanta[at[0]]});
    total.merge({0, quanta[at[1]]});
  }
};

}  // namespace undula::wigner
