#pragma once

#include "src/solvers/maxwell/input/structure.hpp"

namespace undula::maxwell {

/// The edges between two conductors, over which a lumped port or element is spread.
class Gap {
 public:
  std::vector<double> lower;
  std::vector<double> upper;
  Direction direction;

  void describe(Section& section);
  /// Throws InputError. What follows needs this to have passed.
  void resolve(const Structure& structure);
  /// Throws InputError unless each end touches a conductor, or one of the structure's loads.
  void require_contacts(const Structure& structure) const;

  /// The circuit whose charge, for each volt, is the sum of these poles. Charges are in units of ε₀.
  Load load(const std::string& path, std::vector<Susceptibility> charges) const;
  int component() const { return component_; }
  const Box& edges() const { return edges_; }
  /// Whether its direction is toward higher coordinates, as 1 or −1.
  int sign() const { return sign_; }
  double area() const { return area_; }
  /// The weights of its edges, x fastest, in the voltage: ∫ E along its direction, averaged across it.
  const std::vector<double>& voltage_weights() const { return voltage_weights_; }

 private:
  int component_ = 0;
  Box edges_;
  int sign_ = 1;
  double length_ = 0;
  double area_ = 0;
  std::vector<double> voltage_weights_;
};

}  // namespace undula::maxwell
