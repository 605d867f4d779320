// The operators of a step, noted as a Propagator asks for them, so that they can be applied in reverse and transposed.
#pragma once

#include <utility>

#include "src/formula/algebra.hpp"
#include "src/solvers/wigner/transforms.hpp"

namespace undula::wigner {

class StageList final : public Transforms {
 public:
  /// A multiplier or a damper.
  class Noted final : public Operator, public std::enable_shared_from_this<Noted> {
   public:
    Noted(StageList& list, Multiplier multiplier) : list_(list), multiplier_(std::move(multiplier)) {}
    Noted(StageList& list, const Damping& damping, double duration)
        : list_(list), damping_(damping), duration_(duration) {}

    void apply(const State& /*state*/, double time) override { list_.stages_.push_back({shared_from_this(), time}); }

    /// None for a damper.
    const std::optional<Multiplier>& multiplier() const { return multiplier_; }
    /// That of a multiplier is its conjugate.
    Operator& real(bool is_transposed) {
      std::shared_ptr<Operator>& made = real_[is_transposed ? 1 : 0];
      if (made) return *made;
      damping_.is_transposed = is_transposed;
      if (!multiplier_) return *(made = list_.transforms_.make(damping_, duration_));
      Multiplier own = *multiplier_;
      if (is_transposed) own.phase = -own.phase;
      if (is_transposed && own.drift)
        own.drift = {-own.drift->steady, {-own.drift->shifts[0], -own.drift->shifts[1]}, own.drift->host_table};
      return *(made = list_.transforms_.make(std::move(own)));
    }

   private:
    StageList& list_;
    std::optional<Multiplier> multiplier_;
    Damping damping_;
    double duration_ = 0;
    std::array<std::shared_ptr<Operator>, 2> real_;
  };

  struct Stage {
    std::shared_ptr<Noted> operation;
    double time;
  };

  explicit StageList(Transforms& transforms) : transforms_(transforms) {}

  /// Those since the last call.
  std::vector<Stage> take() { return std::exchange(stages_, {}); }

  std::shared_ptr<Operator> make(Multiplier multiplier) override {
    return std::make_shared<Noted>(*this, std::move(multiplier));
  }
  std::shared_ptr<Operator> make(const Damping& damping, double duration) override {
    return std::make_shared<Noted>(*this, damping, duration);
  }
  void apply(Multiplier multiplier, const State& state) override { make(std::move(multiplier))->apply(state, 0); }
  std::vector<double> spectrum_tails(const State& state, Side side) override {
    return transforms_.spectrum_tails(state, side);
  }
  KernelUpdates kernel_updates() const override { return transforms_.kernel_updates(); }

 private:
  Transforms& transforms_;
  std::vector<Stage> stages_;
};

}  // namespace undula::wigner
