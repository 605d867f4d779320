#pragma once

#include "src/solvers/solver.hpp"
#include "src/solvers/wigner/frame/follower.hpp"
#include "src/solvers/wigner/propagator.hpp"
#include "src/solvers/wigner/setup.hpp"

namespace undula::wigner {

class Evolution;

enum FieldNumber { kW, kHusimi, kDensityX, kDensityP, kW1, kW2 };

Location location_of(const Grid& grid, FieldNumber field);

class Wigner final : public Stepper {
 public:
  Wigner(const Input& input, const InputFacts& facts, const Domain& domain, const Timeline& timeline,
         const Numerics& numerics);
  ~Wigner() override;

  void prepare() override;
  void start(const std::vector<Tap>& taps) override;
  int enqueue(int steps, const View<double>& samples) override;
  void checkpoint(Archive& archive) override;
  std::string fault() override;
  std::vector<std::string> take_warnings() override { return std::exchange(warnings_, {}); }
  AnyView view(int field) override;
  void record_taps(double* row) override;
  std::vector<Diagnostic> diagnostics() override;
  double waited_seconds() const override { return space_.waited_seconds(); }
  KernelUpdates kernel_updates() const override;

  /// In place of `prepare`: goes on from what `other`, on another mesh, had when it was last told to keep its state.
  /// Both are collective.
  void take_over(Wigner& other);
  void keep_state();

  /// For its own monitors.
  const Toolkit& toolkit() const { return toolkit_; }
  const Hamiltonian& hamiltonian() const { return hamiltonian_; }
  Reading& reading() { return reading_; }
  Prepared& prepared() { return prepared_; }
  /// A copy of the state, until the next call or the next `view`. Collective.
  const State& copy();
  /// These are collective too.
  double energy();
  NumberMatrix number_matrix(const std::array<int, 2>& sizes);

 private:
  double time() const { return timeline_.time(step_); }
  void split();
  AnyView husimi();
  void warn_once(int topic, const std::string& doubt);

  const Timeline& timeline_;
  PhaseSpace space_;
  std::unique_ptr<Transforms> transforms_;
  std::vector<std::string> warnings_;
  Toolkit toolkit_;
  SplineTable potential_;
  HostSplines signals_;
  Hamiltonian hamiltonian_;
  Reading reading_;
  State copy_;
  Prepared prepared_;
  std::optional<Follower> follower_;
  std::optional<Propagator> propagator_;
  std::unique_ptr<Evolution> evolution_;  ///< In place of the propagator. W is then only drawn from its matrix.
  std::int64_t step_ = 0;
  std::int64_t kept_step_ = 0;
  std::optional<double> energy_;
  double first_energy_ = 0;
  double first_norm_ = 1;
  std::map<int, Buffer<Tap>> taps_;  ///< Of each field that any rank taps.
  std::set<int> warned_;
};

using Observed = ObservedSolver<Input, Wigner>;

}  // namespace undula::wigner
