#pragma once

#include "src/engine/case.hpp"
#include "src/io/output/memory_sink.hpp"

namespace undula {

/// Throws InputError if there is none.
double result_named(const Results& results, const std::string& name);

/// The derivatives of a run's scalar results by the arrays that they are taken from.
class ResultWeights {
 public:
  ResultWeights() = default;
  /// Collective.
  ResultWeights(const Case& plan, const Results& results, const Records& records);

  /// Adds `factor` times those of one result. Throws InputError if it has none.
  void add(const std::string& result, double factor, Cotangents& cotangents) const;

 private:
  std::map<std::string, ArrayWeights> weights_;
  Results results_;
};

}  // namespace undula
