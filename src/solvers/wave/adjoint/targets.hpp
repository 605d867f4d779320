#pragma once

#include "src/solvers/wave/adjoint/source_terms.hpp"

namespace undula::wave {

/// The fields of an input that have derivatives at the nodes, in this order.
enum NodeField { kSpeed, kDensity, kLoss, kInitial, kInitialRate, kNodeFields };
using NodeDerivatives = std::array<Nodes, kNodeFields>;

/// The unknowns of a gradient: what each needs of the adjoint run, and how it follows from that.
class Targets {
 public:
  /// Throws InputError for one that has no gradient.
  Targets(const Setup& setup, const AdjointSetup& asked);

  bool need(NodeField field) const { return needed_[field]; }
  bool need_medium() const { return need(kSpeed) || need(kDensity) || need(kLoss); }
  bool need_start() const { return need(kInitial) || need(kInitialRate); }
  /// Whether any needs the adjoint field outside the band of the sources.
  bool need_all_frequencies() const { return need_start() || changes_sources_; }

  /// Places listeners, and returns what gives the derivatives once the adjoint run is over.
  std::function<Derivatives(const NodeDerivatives&)> listen(SourceTerms& terms) const;

 private:
  struct Target {
    Unknown unknown;
    std::optional<NodeField> field = {};
    const Source* source = nullptr;
    std::vector<Bracket> brackets = {};
  };

  void add_array(Target& target, const MonitorSpecs& monitors);
  void add_number(Target& target, std::size_t number, const MonitorSpecs& monitors);
  std::function<Derivative(const NodeDerivatives&)> listen_for_numbers(const Target& target, SourceTerms& terms) const;

  const Setup& setup_;
  std::vector<Target> targets_;
  std::array<bool, kNodeFields> needed_{};
  bool changes_sources_ = false;
};

}  // namespace undula::wave
