// The unknowns of a gradient, as changes of η = ε⁻¹. With D = η⁻¹ E of the forward and the adjoint run, an objective
// changes by the real part of the sum of −iΩ D δη D over the frequencies and the volume.
#pragma once

#include "src/solvers/adjoint.hpp"
#include "src/solvers/maxwell/adjoint/spectra.hpp"

namespace undula::maxwell {

class Targets {
 public:
  /// Frequencies are in radians per length, and `step` is in lengths. Throws InputError for an unknown that has no
  /// gradient.
  Targets(const Structure& structure, const std::vector<Unknown>& unknowns, const std::vector<double>& omegas,
          double step);

  const std::map<std::string, std::vector<double>>& left_to_runs() const { return left_to_runs_; }
  /// Where the spectra are needed.
  const Box& region() const { return region_; }
  /// Refuses the first unknown for whose cells `follows` is true, since `what` then changes too.
  void require_clear_of(const std::function<bool(const Box&)>& follows, const std::string& what) const;

  Derivatives derivatives(const std::vector<double>& omegas, const Spectra& forward, const Spectra& adjoint) const;

 private:
  /// One number, or one array.
  struct Change {
    const Unknown* unknown = nullptr;
    std::array<const Structure*, 2> ends{};
    Bracket bracket = {};
    Nudge nudge = {};
    Box cells = {};
  };
  struct Extent {
    double size = 0;
    Box cells = {};
    bool is_coupled = false;
    bool is_magnetic = false;
  };

  void add_array(const Unknown& unknown);
  void add_numbers(const Unknown& unknown);
  /// False if the mesh does not follow it smoothly.
  bool add_number(const Unknown& unknown, std::size_t number);
  bool touches(const Change& change, const Box& cells, const std::function<bool(const Box&)>& follows) const;
  void add(Change change, const Extent& extent);
  Extent measure(const Change& change, const Box& candidates) const;
  /// By component and cell of the change's box.
  std::vector<double> contributions(const Change& change, const std::vector<double>& omegas, const Spectra& forward,
                                    const Spectra& adjoint) const;
  Derivative by_array(const Change& change, const std::vector<double>& contributions) const;

  const Structure& structure_;
  std::vector<Unknown> unknowns_;
  std::array<double, 2> band_;
  double step_;
  std::vector<Change> changes_;
  std::map<std::string, std::vector<double>> left_to_runs_;
  Box region_{};
  bool is_coupled_ = false;
};

}  // namespace undula::maxwell
