// States that the user gives in number states.
#pragma once

#include "src/io/input/section.hpp"

namespace undula::wigner {

struct NumberMatrix;

/// Real numbers with any number of axes: lists within lists, or an array in a file.
struct NumberArray {
  static constexpr const char* kTypeName = "array";

  std::vector<std::int64_t> shape;
  std::vector<double> values;  ///< The last axis is the fastest.

  void read_plain(const Value& value);
  void describe(Section& section);

 private:
  void read_list(const Value& value, std::size_t depth);
};

/// A ket, or a density matrix.
class GivenMatrix {
 public:
  void describe(Section& section, bool is_ket);
  /// Throws InputError.
  void place(int freedoms);
  /// With a trace of 1.
  const std::shared_ptr<const NumberMatrix>& matrix() const { return matrix_; }

 private:
  bool is_ket_ = false;
  std::optional<NumberArray> real_;
  std::optional<NumberArray> imaginary_;
  std::shared_ptr<const NumberMatrix> matrix_;
};

}  // namespace undula::wigner
