// Running Fourier transforms, with the convention that amplitudes go as exp(−iωt).
#pragma once

#include "kernels/maxwell/readout.hpp"
#include "src/io/input/number_list.hpp"
#include "src/io/monitors/cotangents.hpp"
#include "src/solvers/maxwell/adjoint/readings.hpp"
#include "src/solvers/maxwell/monitors/settling.hpp"
#include "src/solvers/maxwell/monitors/shielding.hpp"
#include "src/solvers/maxwell/stepping/maxwell.hpp"
#include "src/stencil/running_sums.hpp"

namespace undula::maxwell {

/// The base of the monitors that take `frequencies`.
class SpectralSpec : public MonitorSpec {
 public:
  explicit SpectralSpec(const Observed& observed) : observed_(observed), input_(observed.input) {}

  const Input& input() const { return input_; }
  const Fields& stepper() const { return *observed_.stepper; }
  const std::vector<double>& frequencies() const { return frequencies_; }
  double wavelength(std::size_t n) const;
  /// In radians per length: frequency `n`; and the lowest, followed by the highest if that differs.
  double angular(std::size_t n) const { return input_.structure.units().angular(frequencies_[n]); }
  std::vector<double> extreme_frequencies() const;

  /// Once it is read: the source that it needs, if any, and the runs that it makes the input stand for. Throws
  /// InputError.
  virtual std::unique_ptr<Source> make_source() const { return nullptr; }
  virtual std::optional<Repetition> repetition() const { return {}; }

  /// Whether spectra are measured against a plane wave, and so have cross-sections.
  bool is_lit() const { return input_.reference() != nullptr && input_.reference()->entrance(); }
  /// Whether it works under a plane wave at a fixed angle.
  virtual bool takes_slant() const { return false; }
  void review(const Timeline& timeline, Document& document) const override;
  std::vector<std::string> file_names() const override { return {name + ".h5", name + ".csv"}; }
  double disk_bytes(const Timeline& /*timeline*/) const override {
    return 100.0 * static_cast<double>(frequencies_.size());
  }

 protected:
  void describe_frequencies(Section& section);
  void set_frequencies(std::vector<double> frequencies) { frequencies_ = std::move(frequencies); }
  /// Whether light at these frequencies goes freely through it.
  bool is_clear(const Material& material) const;
  /// Throws InputError otherwise, which says that `who` is in it.
  void require_clear(const Material& material, const std::string& who) const;
  /// Keeps a box, or a flat one, on its own side of each wave's box or plane where rounding to nodes would put it on
  /// that. Warns of one that has no side.
  void keep_off_sources(std::vector<double>& lower, std::vector<double>& upper, Document& document) const;

 private:
  const Observed& observed_;
  const Input& input_;
  std::vector<double> frequencies_;
};

/// Transforms parts of the fields, and the incident waves alike, at the coarsest stride that the sources allow.
class SpectralMonitor : public Monitor, public Settling {
 public:
  SpectralMonitor(const SpectralSpec& spec, const MonitorContext& context);

  std::int64_t next_pause() const override { return next_; }
  bool only_accumulates() const override { return true; }
  void observe(std::int64_t step) override;
  void checkpoint(Archive& archive) override;

  void start_watching() override { is_watched_ = true; }
  bool is_ready() const override { return tails_.is_known(); }
  Unsettled unsettled(double noise) const override;

  /// Takes the cotangents of its arrays that it can, and adds what they make of the spectra. Collective.
  virtual void pull(Cotangents& /*cotangents*/, Readings& /*readings*/) const {}
  /// Whether its arrays depend on the medium of those cells in any other way than through the fields.
  virtual bool follows_medium_in(const Box& cells) const;

 protected:
  /// A component on a box of the whole mesh. With `across`, the mean of each cell and the one below on that axis.
  struct Patch {
    int component = 0;
    Box cells;
    std::optional<int> across;
    Location location{};
    Box held;  ///< The cells of this rank that the box or its mirror images take in.
    RunningSums<Complex<double>> sums;
  };

  struct Piece {
    Box cells;
    std::vector<Phasor> values;  ///< x runs fastest.
  };

  const Patch& add_patch(int component, const Box& cells, std::optional<int> across = {});
  /// This rank's share of the patch at frequency `n`. All ranks have as many pieces, some of them empty.
  std::vector<Piece> pieces(const Patch& patch, std::size_t n) const;
  /// All of it, on all ranks; zero in cells that the mesh lacks. Collective.
  std::vector<Phasor> gathered(const Patch& patch, std::size_t n) const;
  /// The transpose of that: the objective changes by the real part of the sum of `weights` times its values.
  void spread(const Patch& patch, std::size_t n, const std::vector<Phasor>& weights, Readings& readings) const;
  void ignore_shields() { shields_.clear(); }
  Incidence incidence(std::size_t n) const;
  /// The same transform of a source's signal, up to that step.
  Phasor transform_of(const Source& source, std::size_t n, std::int64_t last_step) const;

  const SpectralSpec& spec() const { return spec_; }
  const MonitorContext& context() const { return context_; }
  const Structure& structure() const { return spec_.input().structure; }

 private:
  Phasor weight(double omega, double time) const;
  /// The weights of E at each frequency, and then those of H.
  std::vector<Complex<double>> phases_at(double time) const;
  /// The frequency at which the sources are measured for frequency `n`: the central one, if the run makes others.
  double emitted_at(std::size_t n) const;
  /// Adds the samples of member `m` of the illumination at `time`.
  void add_emitted(std::size_t m, const Emitter& emitter, double time);
  void replay(std::size_t m);
  /// The transform at frequency `n`, until the next call.
  View<Phasor> on_host(const Patch& patch, std::size_t n) const;
  /// Gives those of its `cells` that are behind shields their true values.
  void shade(const Patch& patch, const Box& cells, std::size_t n, const View<Phasor>& values) const;
  void add_to_digest(std::size_t number, std::size_t n, Digest& digest) const;
  void update_tails(std::int64_t step);

  const SpectralSpec& spec_;
  MonitorContext context_;
  const Fields& fields_;
  std::vector<Shield> shields_;
  bool is_nonlinear_;
  std::int64_t stride_;
  std::int64_t next_ = 0;
  std::deque<Patch> patches_;
  SumFactors<Complex<double>> phases_;
  std::vector<std::vector<Emitter::Samples>> emitted_;  ///< By member of the illumination, and then by frequency.
  bool is_watched_ = false;
  TailEstimate tails_;
  mutable Buffer<Complex<double>> staged_;
};

/// The tangential fields on part of a plane of nodes, as the two pairs whose products are the flux that the scheme
/// conserves: (Ea, Hb) and (Eb, Ha), where the normal, a and b are in cyclic order.
class SurfaceMonitor : public SpectralMonitor {
 public:
  using SpectralMonitor::SpectralMonitor;

 protected:
  struct Pair {
    const Patch* electric;
    const Patch* magnetic;
    double sign;
    std::array<std::vector<double>, 3> lengths;  ///< For each axis, by index from the patch's corner.

    double area(const Index& at) const {
      const Index& corner = electric->cells.lower;
      return lengths[0][at[0] - corner[0]] * lengths[1][at[1] - corner[1]] * lengths[2][at[2] - corner[2]];
    }
  };

  std::array<Pair, 2> add_surface(int normal, int node, const std::vector<double>& lower,
                                  const std::vector<double>& upper);
};

/// The memory for the transforms on a surface between two corners, at most.
double surface_bytes(const Grid& grid, const std::vector<double>& lower, const std::vector<double>& upper, int normal,
                     std::size_t frequencies);

}  // namespace undula::maxwell
