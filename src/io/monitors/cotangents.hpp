#pragma once

#include <complex>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

namespace undula {

/// The derivatives of an objective by the arrays of a run's monitors, each in the order of its array. All ranks have
/// the same. Those who can carry one further back take it, so that what is left can be refused.
class Cotangents {
 public:
  /// Adds to any that it has. Zeros are not kept. Throws InputError unless all are finite.
  void add(const std::string& monitor, const std::string& array, std::vector<double> values);
  void add(const Cotangents& others) {
    for (const auto& [name, values] : others.arrays_) add(name.first, name.second, values);
  }

  bool empty() const { return arrays_.empty(); }
  bool has(const std::string& monitor) const;
  /// Empty if there is none.
  std::vector<double> take(const std::string& monitor, const std::string& array);
  /// Those of several arrays of one shape, as a function of a place and of each array's value there, which gives their
  /// sum with the cotangents as weights. It passes over arrays with no name, and over values whose weight is zero.
  using Weighing = std::function<double(std::size_t place, std::span<const double> values)>;
  Weighing take_all(const std::string& monitor, const std::vector<std::string>& arrays);
  /// ∂J/∂Re + i ∂J/∂Im, from those of NAME_re and NAME_im; `count` zeros if there are none.
  std::vector<std::complex<double>> take_complex(const std::string& monitor, const std::string& name,
                                                 std::size_t count);
  /// Throws InputError, which names the first that is left and says what would do.
  void require_all_taken(const std::string& differentiable) const;

 private:
  std::map<std::pair<std::string, std::string>, std::vector<double>> arrays_;
};

}  // namespace undula
