// A matrix among number states and its slopes, on the ranks' devices.
#pragma once

#include "kernels/wigner/master_equation.hpp"
#include "src/mesh/courier.hpp"
#include "src/solvers/wigner/number/master_equation.hpp"

namespace undula::wigner {

/// Takes Dormand and Prince's steps of order 5. Each is in the interaction picture of some `frequencies`, which meets
/// Schrödinger's at its start (Lawson's method). Ranks share out the columns, unless those are too few to pay; then
/// each has them all. Every method is collective.
class SharedMatrix {
 public:
  /// The generator at a share of the step, less what the picture takes out; or none, if it is still the last one.
  using Generators = std::function<std::optional<Generator>(double share)>;
  struct Trial {
    double error;  ///< The largest of an element.
    Sizes filled;  ///< The fewest states that hold all elements above the floor.
  };

  SharedMatrix(const Domain& domain, const NumberMatrix& matrix, Eigen::ArrayXd frequencies);

  /// Finds the slope with which the next step starts.
  void begin(const Generators& generators);
  Trial try_step(double length, const Generators& generators, double floor);
  void accept_step();

  NumberMatrix whole();
  bool is_split() const { return courier_.has_value(); }
  /// This rank's elements.
  const Box& own() const { return own_; }

 private:
  static constexpr int kStages = 7;

  Columns whole_columns(const Buffer<Element>& array) const { return {array.data(), rows_}; }
  Columns slope(int stage) const { return {slopes_[stage].data(), rows_, own_.lower[1]}; }
  const Element* phases(int stage) const { return phases_.data() + std::int64_t{stage} * rows_; }
  Box columns_of(int rank, int reach = 0) const;
  void upload(const Generator& generator);
  void upload_phases(double length);
  void fetch_columns(const Columns& matrix, int reach);
  void differentiate(const Columns& at, int stage, const Generators& generators);
  void add_slopes(int stage, double length, const Columns& sum);

  const Domain& domain_;
  Sizes sizes_;
  int rows_;
  Eigen::ArrayXd frequencies_;
  Box own_;
  std::optional<Courier> courier_;
  Buffer<Element> matrix_;
  Buffer<Element> trial_;
  std::array<Buffer<Element>, kStages> slopes_;
  Buffer<Element> phases_;
  double phased_length_ = NAN;
  Buffer<std::array<int, 2>> quanta_;

  Buffer<int> indices_;
  Buffer<Element> values_;
  Diagonals operators_;
  int reach_ = 0;  ///< Of those, from the main diagonal.
};

}  // namespace undula::wigner
