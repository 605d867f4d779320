#pragma once

#include "src/io/data/quantity.hpp"

namespace undula::maxwell {

/// A formula or an array over a box, which may be flat. An array has only the axes along which the box has a length.
class Profile {
 public:
  explicit Profile(double value = 0) : values_(value) {}

  Key& describe(Section& section, const std::string& name, const std::string& help);
  void place(const Grid& grid, const std::vector<double>& lower, const std::vector<double>& upper);
  bool is_zero() const { return values_.constant() == 0.0; }
  /// At all points with these coordinates, x fastest. Past the box it keeps the values of its edge. Throws InputError
  /// if one is not finite.
  std::vector<double> sample(const std::array<std::vector<double>, 3>& coordinates) const;

 private:
  Quantity values_;
  Document* document_ = nullptr;
  std::vector<double> lower_;
  std::vector<double> upper_;
  std::vector<int> axes_;  ///< Those of the values.
};

}  // namespace undula::maxwell
