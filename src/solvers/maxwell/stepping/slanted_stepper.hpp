// A periodic cell under a plane wave at a fixed angle. The method is in kernels/maxwell/slant.hpp.
#pragma once

#include "kernels/maxwell/slant.hpp"
#include "src/solvers/maxwell/materials/tensor.hpp"
#include "src/solvers/maxwell/stepping/yee_stepper.hpp"

namespace undula::maxwell {

/// It is itself the copy whose E lies on whole steps. Its twin has H there, and E half a step before.
template <class Real>
class SlantedStepper final : public YeeStepper<Real> {
 public:
  using Copy = YeeStepper<Real>;

  explicit SlantedStepper(const Setup& setup)
      : Copy(setup),
        twin_(setup),
        normal_(setup.input.structure.slant()->normal),
        rounds_(rounds_for(setup.input.structure)),
        gains_(setup.domain.device(), this->medium_.stored(), 2),
        last_magnetic_{Field<Real>(setup.domain.device(), this->medium_.stored(), 3),
                       Field<Real>(setup.domain.device(), this->medium_.stored(), 3)},
        last_electric_(this->structure_, setup.domain, this->medium_.stored(), 0, 3, true),
        normal_change_(this->structure_, setup.domain, this->medium_.stored(), normal_, 1, true),
        change_(this->structure_, setup.domain, this->medium_.stored(), 3, 3, true) {
    // By reciprocity, an adjoint run has the opposite slant.
    const Vector slowness = (setup.adjoint_source != nullptr ? -1.0 : 1.0) * this->structure_.slowness();
    for (int a = 0; a < 3; ++a) slowness_[a] = static_cast<Real>(slowness[a]);
  }

  void start(const std::vector<Tap>& taps) override {
    Copy::start(taps);
    twin_.start({});
    added_.emplace(this->structure_, this->domain_, this->medium_, kComponents, this->structure_.slowness());
    if (added_->is_coupled()) crossed_.emplace(this->structure_, this->domain_, this->medium_.stored(), 0, 3, true);
    with_normal<FindGains>(arrays(*this, twin_));
  }

  void record_taps(double* row) override {
    Copy::record_taps(row);
    for_each(this->stream_, Box::line(static_cast<int>(this->taps_.size())),
             RecordMagneticTaps<Real>{twin_.now_.fields.view(), this->taps_.data(), row});
  }

  int enqueue(int steps, const View<double>& samples) override {
    steps = this->drives_.tabulate(this->step_, std::min(steps, kLongestBatch - 1));
    twin_.drives_.tabulate(this->step_, steps + 1, -0.5);
    for (int n = 0; n < steps; ++n) {
      half_step(twin_, n, *this, n);
      half_step(*this, n, twin_, n + 1);
      if (this->taps_.size() > 0) record_taps(&samples(0, n));
    }
    twin_.step_ = this->step_ += steps;
    this->count_updates(steps, {{"slanted", 1}});
    return steps;
  }

  void checkpoint(Archive& archive) override {
    Copy::checkpoint(archive);
    archive.enter("twin");
    for (int n = 0; n < kComponents; ++n)
      archive.field("last" + std::to_string(n), last_magnetic_[n / 3].view().component(n % 3), this->owned(3 + n % 3));
    twin_.checkpoint(archive);
  }

  AnyView view(int field) override { return field / 3 == kH ? twin_.raw(field) : Copy::view(field); }

 private:
  SlantArrays<Real> arrays(const Copy& electric, const Copy& magnetic) const {
    return {{added_->means(), slowness_},
            added_->inverses(),
            gains_.view(),
            electric.now_.fields.view(),
            magnetic.now_.fields.view().component(3),
            last_electric_.view(),
            last_magnetic_[&magnetic == this ? 0 : 1].view(),
            normal_change_.view(),
            change_.view(),
            crossed_ ? crossed_->view() : View<Real>{}};
  }

  /// The change is solved for with the diagonal of η. What a crystal's other terms then add to E asks for a further
  /// one, which is smaller by a known share.
  static int rounds_for(const Structure& structure) {
    constexpr double kLeft = 1e-3;
    constexpr double kMostRounds = 24;
    const double lean = dot(structure.slowness(), structure.slowness());
    double rounds = 1;
    for (const Material* material : structure.used_materials()) {
      if (!material->has_off_diagonal()) continue;
      const Vector values =
          principal_values(symmetric_matrix(material->constant_permittivity(), material->off_diagonal));
      const double share = lean * (1 / values[0] - 1 / values[2]) / (2 - lean / values[0] - lean / values[2]);
      rounds = std::max(rounds, std::min(std::ceil(std::log(kLeft) / std::log(share)), kMostRounds));
    }
    return static_cast<int>(rounds);
  }

  void keep_electric(const SlantArrays<Real>& all) const {
    this->stream_.copy(all.last_electric.data, all.electric.data, 3 * all.electric.component_stride * sizeof(Real));
  }

  template <template <class, int> class Kernel>
  void with_normal(const SlantArrays<Real>& all) const {
    if (normal_ == 0) for_each(this->stream_, this->domain_.owned(), Kernel<Real, 0>{all});
    if (normal_ == 1) for_each(this->stream_, this->domain_.owned(), Kernel<Real, 1>{all});
    if (normal_ == 2) for_each(this->stream_, this->domain_.owned(), Kernel<Real, 2>{all});
  }

  /// E of one copy and H of the other, each with a step of its own signals.
  void half_step(Copy& electric, int electric_step, Copy& magnetic, int magnetic_step) {
    const SlantArrays<Real> all = arrays(electric, magnetic);
    magnetic.drives_.apply(kH, magnetic_step, magnetic.medium_.view(), magnetic.now_.fields.view());
    magnetic.template advance_alone<kH>();
    keep_electric(all);
    electric.template advance_alone<kE>();
    electric.couple();
    electric.advance_lists(electric.now_, electric_step);

    for (int left = rounds_ - 1; left >= 0; --left) {
      with_normal<BeginChange>(all);
      change_.fill_ghosts();
      with_normal<FindNormalChange>(all);
      normal_change_.fill_ghosts();
      with_normal<FinishChange>(all);
      change_.fill_ghosts();
      if (!crossed_) {
        for_each(this->stream_, this->domain_.owned(), TakeCrossed<Real, false>{all});
        break;
      }
      for_each(this->stream_, this->domain_.owned(), TakeCrossed<Real, true>{all});
      crossed_->fill_ghosts();
      if (left > 0) {
        electric.ghosts_->fill(kE, all.electric);
        keep_electric(all);
      }
      added_->add_off_diagonal(electric.medium_.lists(), all.electric, all.crossed, -1);
      if (left > 0) electric.ghosts_->fill(kE, all.electric);
    }
    added_->repolarise(electric.medium_.lists(), all.electric);
    electric.ghosts_->fill(kE, all.electric);
    magnetic.ghosts_->fill(kH, magnetic.now_.fields.view());
  }

  Copy twin_;
  int normal_;
  int rounds_;
  std::array<Real, 3> slowness_{};
  std::optional<AddedPolarisation<Real>> added_;
  Field<Real> gains_;
  std::array<Field<Real>, 2> last_magnetic_;  ///< Its own and the twin's, as the last half step left them.
  HaloedArrays<Real> last_electric_;
  HaloedArrays<Real> normal_change_;
  HaloedArrays<Real> change_;
  std::optional<HaloedArrays<Real>> crossed_;
};

}  // namespace undula::maxwell
