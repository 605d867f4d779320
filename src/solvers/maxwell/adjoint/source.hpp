// The source of an adjoint run, which has a given spectrum at each of some frequencies, in each of some cells.
#pragma once

#include <Eigen/Core>

#include "src/solvers/maxwell/adjoint/readings.hpp"
#include "src/solvers/maxwell/input/input.hpp"

namespace undula::maxwell {

class AdjointSource final : public Source {
 public:
  /// The readings must not be empty. Throws InputError if their frequencies are too close for the run to tell apart.
  AdjointSource(const Input& input, const Timeline& timeline, const Readings& readings, bool is_double);

  /// The numbers of the frequencies that it drives.
  const std::vector<std::size_t>& driven() const { return driven_; }
  /// The run's spectrum at the n-th of those is to be multiplied by this.
  Phasor scale(std::size_t n) const { return scales_[n] * std::polar(1 / (width_ + plateau_), -rates_[n] * middle()); }
  /// Its steps, and those by which it is longer than a pulse.
  std::int64_t steps() const { return steps_; }
  std::int64_t added_steps() const { return added_steps_; }

  void describe(Section& /*section*/) override {}
  void resolve(const Structure& /*structure*/) override {}
  std::unique_ptr<Emitter> emitter(const Structure& structure, const Box& cells,
                                   const Timeline& timeline) const override;

 private:
  class Signals;

  /// Scales each frequency's currents to be like those of the one below, and finds the shapes that they are sums of.
  void find_shapes(const Grid& grid);
  /// Of the window. Phases are measured from it, or a smooth spectrum would ask for a pulse outside the window.
  double middle() const;
  /// Returns by how much the currents are stronger than a plain pulse, in the mean square's root.
  double design(double width, double plateau);
  /// A cosine and a sine for each frequency, under the window, and differenced so that they leave no charge.
  void carriers(double time, double* values) const;
  void add_couplings(const Structure& structure, const Box& cells, std::vector<Current>& currents) const;

  const Readings& readings_;
  Timeline timeline_;
  double most_error_;
  double light_speed_;
  std::vector<std::size_t> driven_;
  std::vector<double> rates_;  ///< In radians per time.
  std::vector<Phasor> scales_;
  double width_ = 0;
  double plateau_ = 0;
  std::int64_t steps_ = 0;
  std::int64_t added_steps_ = 0;
  Eigen::MatrixXd shapes_;    ///< Orthogonal columns, with a row for each place.
  Eigen::MatrixXd wanted_;    ///< The spectrum of each shape's signal, by column: real and imaginary parts in turn.
  Eigen::MatrixXd mixtures_;  ///< Of the carriers in each shape's signal, by column.
};

}  // namespace undula::maxwell
