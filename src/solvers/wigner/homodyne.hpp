#pragma once

#include "src/io/input/section.hpp"

namespace undula::wigner {

struct NumberMatrix;

/// A table of homodyne measurements, and the state of one mode that makes them most likely.
class Homodyne {
 public:
  void describe(Section& section);
  /// Throws InputError.
  void load(Document& document);

  struct Fit {
    std::shared_ptr<const NumberMatrix> rho;
    double chi_squared = 0;      ///< Over its degrees of freedom: 1 or less, if the state explains the data.
    double log_likelihood = 0;   ///< The mean over the samples, in quadratures whose vacuum has variance ½.
    std::string doubt;           ///< Empty if the state explains the data.
    bool is_impossible = false;  ///< No state comes near to that.
  };

  Fit reconstruct() const;

 private:
  struct Sample {
    double angle;       ///< In [0, π).
    double quadrature;  ///< Of which the vacuum has variance ½.
  };

  /// `densities` has a column for each bin of angles, over quadratures up to `reach`.
  void judge(const std::vector<double>& densities, double reach, bool has_converged, Fit& fit) const;

  std::filesystem::path file_;
  std::optional<std::string> angle_unit_;
  double efficiency_ = 1;
  double vacuum_variance_ = 0.5;
  std::optional<int> photons_;
  int iterations_ = 1000;
  std::vector<Sample> samples_;
  double reach_ = 0;
  int size_ = 0;
  bool is_cut_short_ = false;  ///< By `photons`.
};

}  // namespace undula::wigner
