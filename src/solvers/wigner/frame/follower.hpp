// Takes the stages of a step in the laboratory's coordinates, and carries them out in a frame that follows the state.
//
// The part of a kick that is linear in x, and friction, move only the frame. So does a drift, but for the shear that
// keeps the columns upright. What is left for the mesh may carry the state outwards. Before that could take it to the
// edge, the state is measured, and is centred, levelled and stretched to fill the mesh again. Each of these is exact,
// so the frame changes no result.
#pragma once

#include "src/solvers/wigner/setup.hpp"

namespace undula::wigner {

class Follower final : public Transforms {
 public:
  /// It moves the frame of `reading`, and takes only that state.
  Follower(const Toolkit& toolkit, Reading& reading);

  std::shared_ptr<Operator> make(Multiplier multiplier) override;
  std::shared_ptr<Operator> make(const Damping& damping, double duration) override;
  void apply(Multiplier multiplier, const State& state) override;
  std::vector<double> spectrum_tails(const State& state, Side side) override {
    return mesh_.spectrum_tails(state, side);
  }
  KernelUpdates kernel_updates() const override { return mesh_.kernel_updates(); }

  void checkpoint(Archive& archive);

 private:
  double middle(int axis) const;
  double half(int axis) const;
  /// How far the state may reach along v, after a further push and spread in the laboratory's p.
  double reach_along_v(double push = 0, double variance = 0) const;
  void kick(const Multiplier& multiplier);
  double grating_wave_number(const Formula& phase, double center, double apart) const;
  void drift(double time_per_mass);
  void refit(double push);
  void stretch(int axis, const Box& filled, double push);

  const Toolkit& toolkit_;
  Transforms& mesh_;
  Frame& frame_;
  Reading on_mesh_;
  HostSplines table_;
  /// Bounds on how far the state reaches from the middle, as shares of the way to the edge.
  std::array<double, 2> reach_{1, 1};
  double variance_ = 0;  ///< In p, that diffusion has added since it was measured.
};

}  // namespace undula::wigner
