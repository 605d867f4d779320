// The Wigner solver's own tables.
#pragma once

#include <deque>

#include "src/io/input/boundaries.hpp"
#include "src/solvers/wigner/given_function.hpp"
#include "src/solvers/wigner/homodyne.hpp"
#include "src/solvers/wigner/number/given_matrix.hpp"
#include "src/solvers/wigner/number/polynomial.hpp"
#include "src/solvers/wigner/oscillator.hpp"
#include "src/solvers/wigner/potential.hpp"
#include "src/solvers/wigner/signals.hpp"
#include "src/solvers/wigner/system.hpp"
#include "src/solvers/wigner/wavefunction.hpp"

namespace undula::wigner {

inline constexpr const char* kNeedsFixedBox =
    R"(it needs a fixed box; with mesh.frame = "follow", take an expectation, or a snapshot of W or its marginals)";

/// Formulas by the names of their columns.
struct Observables : std::vector<std::pair<std::string, Formula>> {};

/// The keys of H. Those of [initial] fall back on those of [system].
struct HamiltonianInput {
  std::vector<double> mass;
  std::optional<Formula> kinetic;
  std::optional<Potential> potential;

  void describe(Section& section, const std::string& unless_given);
  bool sets_kinetic() const { return kinetic || !mass.empty(); }
};

enum class Kind {
  gaussian,
  wavefunction,
  function,
  homodyne,
  ket,
  matrix,
  steady,
  gibbs,
  fermi,
  bose,
  ground,
  excited
};

struct Initial {
  Kind kind = Kind::gaussian;

  std::vector<double> center{0};
  std::vector<double> width;
  std::vector<double> momentum_width;

  GivenWavefunction psi;
  GivenMatrix number_states;

  GivenFunction w;
  bool normalizes = true;

  Homodyne homodyne;

  HamiltonianInput hamiltonian;
  double step = 0;
  std::vector<double> betas;  ///< Rising, once the table has been read.
  std::vector<double> temperatures;
  double chemical_potential = 0;
  int level = 0;
  Observables observables;
  bool keeps_states = false;

  void describe(Section& section);
  bool is_cooled() const { return kind >= Kind::gibbs; }
  /// Whether it comes with a table of states, and their count.
  bool has_ladder() const { return kind == Kind::gibbs || kind >= Kind::ground; }
  int ladder_size() const { return kind == Kind::gibbs ? static_cast<int>(betas.size()) : level + 1; }

 private:
  void describe_cooling(Section& section);
};

struct Input {
  int order = 2;
  std::string transforms = "fused";
  double tail_warning = 1e-6;
  double tail_limit = 1e-3;
  double tolerance = 1e-4;
  double memory_limit = 0.25;  ///< In GiB.
  bool follows = false;        ///< The mesh follows the state.

  double hbar = 1;
  std::deque<ControlSignal> signals;
  HamiltonianInput system;
  std::vector<Expression> terms;
  Formula absorber;
  bool is_classical = false;
  bool is_periodic = false;
  std::optional<double> offset_charge;  ///< With one, x is a ring.
  std::vector<double> vacuum_width;     ///< Once settled, NaN where there is none.
  std::vector<std::optional<Oscillator>> oscillators;

  std::vector<double> friction{0};
  std::vector<double> diffusion;
  std::vector<double> temperature;
  std::vector<double> photon_loss{0};
  std::vector<double> occupation{0};
  std::vector<Expression> collapse;

  Initial initial;

  /// A bound on the rate at which friction and photon loss shrink an axis.
  double strongest_drag() const { return std::ranges::max(photon_loss) / 2 + 2 * std::ranges::max(friction); }

  void describe(Section& section);
  void describe_mesh(Section& section);
  /// Gives lists an entry for each degree of freedom, reads files, and complains of what does not suit the mesh.
  void place(const Grid& grid, Document& document);
  /// Takes the widths that were left out from H at `start`.
  void settle_widths(const Grid& grid, double start, Document& document);
  /// Complains where one of those is needed and H has none.
  void require_widths(Document& document) const;
  /// Why H gives no vacuum to `what`; or empty, if there is one for each degree of freedom.
  std::string lack_of_vacuum(const std::string& what) const;
  /// Why the state cannot be expanded in number states that mean something; else empty.
  std::string lack_of_number_states() const;
  /// What takes the potential at the start, other than the steps; else empty.
  std::string use_of_first_potential() const;

  /// These need it placed. They are that of the run or, if it has its own, of the `cooling` that prepares it.
  const Potential& potential(bool cooling) const {
    return *(cooling && initial.hamiltonian.potential ? initial.hamiltonian : system).potential;
  }
  Hamiltonian hamiltonian(bool cooling, const Spline* table) const;
  std::string path_of(Side side, bool cooling) const;
  Environment environment() const;

  bool evolves_in_number_states() const { return !terms.empty() || !collapse.empty(); }
  /// Whether a state that would be cooled is found from the matrix of H.
  bool diagonalises() const { return offset_charge || (!terms.empty() && !initial.hamiltonian.potential); }
  bool lacks_cooling_step() const { return initial.is_cooled() && !diagonalises() && initial.step == 0; }
  /// These need the widths settled. Where there is no vacuum, the number states are those that fit the box best.
  const Vacua& vacua() const { return vacua_; }
  const Polynomial& sum_of_terms() const { return sum_of_terms_; }
  /// Replaces those that have ladder operators by their Weyl symbols, or complains of the key at `path`.
  void to_symbols(Observables& observables, const std::string& path, Document& document) const;

 private:
  struct Periodic {
    static constexpr const char* kTypeName = "side";
    void describe(Section& section) { section.kind({"periodic"}); }
  };

  void describe_system(Section& section);
  void describe_environment(Section& section);
  void allow_signals(Key& key) const;
  void choose_kinetic(Document& document);
  void complete(Document& document);
  void refuse_clashes(Document& document) const;
  void settle_operators(const Grid& grid, Document& document);
  std::optional<double> inverse_mass(int freedom) const;

  int freedoms_ = 1;
  std::string frame_ = "fixed";
  double charge_momentum_ = 0;  ///< That of the offset charge.
  Vacua vacua_;
  Polynomial sum_of_terms_;
  bool has_own_vacuum_ = false;
  bool has_own_width_ = false;
  Boundaries<Periodic> boundaries_;
};

}  // namespace undula::wigner

namespace undula {

template <>
struct Codec<wigner::Observables> {
  static void declare(Key& key, const wigner::Observables& /*target*/) { key.of_time().type = "table of formulas"; }
  static void read(const Value& value, wigner::Observables& target);
};

}  // namespace undula
