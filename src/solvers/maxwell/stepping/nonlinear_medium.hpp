#pragma once

#include "kernels/maxwell/nonlinear.hpp"
#include "src/device/threads.hpp"
#include "src/solvers/maxwell/medium/brush.hpp"
#include "src/solvers/maxwell/stepping/added_polarisation.hpp"

namespace undula::maxwell {

/// A rank's χ⁽²⁾ and χ⁽³⁾, and the polarisation that they have.
template <class Real>
class NonlinearMedium {
 public:
  /// Collective.
  NonlinearMedium(const Structure& structure, const Domain& domain, const DeviceMedium<Real>& medium)
      : domain_(domain),
        lists_(medium.lists()),
        added_(structure, domain, medium, 3, {1, 1, 1}),
        stored_(medium.stored()),
        strengths_(domain.device(), medium.stored(), kNonlinearities),
        squares_(structure, domain, medium.stored(), 0, 3, false),
        polarisation_(structure, domain, medium.stored(), 0, 3, true) {
    for (const Material* material : structure.used_materials()) {
      has_chi2_ = has_chi2_ || !material->chi2.empty();
      saturation_ = std::max(
          saturation_, 3 * std::sqrt(material->chi3.value_or(0)) / std::ranges::min(material->constant_permittivity()));
    }
    const auto is_nonlinear = [&](int material) { return structure.materials()[material].is_nonlinear(); };
    cells_ = is_nonlinear(structure.scene().background) ? domain.owned() : Box{};
    for (const Solid* solid : structure.scene().solids) {
      if (is_nonlinear(solid->material))
        cells_ = bounding(cells_, cells_round(structure, *solid).grown(1, domain.grid.dimension()) & domain.owned());
    }
    paint(structure);
  }

  /// Gives initial fields their polarisation. That goes by the field that D would give without it, so it is found by
  /// iteration. Collective.
  void start(const View<Real>& fields) {
    constexpr int kRounds = 12;
    const Field<Real> linear(domain_.device(), stored_, 3);
    for (int round = 0; round < kRounds; ++round) {
      domain_.stream.copy(linear.view().data, fields.data, 3 * fields.component_stride * sizeof(Real));
      for_each(domain_.stream, cells_, AddOnDiagonal<Real>{linear.view(), added_.inverses(), polarisation_.view(), 1});
      find(linear.view());
    }
  }

  /// After the linear part of a step. Collective.
  void polarise(const View<Real>& fields) {
    add(fields, 1);
    find(fields);
    add(fields, -1);
    added_.repolarise(lists_, fields);
  }

  void checkpoint(Archive& archive) {
    for (int c = 0; c < 3; ++c)
      archive.field("nonlinear" + std::to_string(c), polarisation_.view().component(c),
                    domain_.owned(location_of(c, domain_.grid)));
    polarisation_.fill_ghosts();
  }

 private:
  static constexpr std::int64_t kCellsPerBlock = 1 << 11;

  void paint(const Structure& structure) {
    std::vector<Real> values(kNonlinearities * strengths_.view().component_stride);
    View<Real> on_host = strengths_.view();
    on_host.data = values.data();
    const std::vector<Box> parts = cells_.empty() ? std::vector<Box>() : blocks(cells_, kCellsPerBlock);
    in_parallel(parts.size(), [&](std::size_t n) {
      const CellBlock block(structure, parts[n]);
      for (int c = 0; c < 3; ++c) {
        for_each_index(parts[n] & domain_.owned(location_of(c, domain_.grid)), [&](const Index& at) {
          const auto [chi2, root_of_chi3] = block.nonlinearity(c, at);
          on_host.component(c)[at] = static_cast<Real>(chi2);
          on_host.component(3 + c)[at] = static_cast<Real>(root_of_chi3);
        });
      }
    });
    domain_.stream.copy(strengths_.view().data, values.data(), values.size() * sizeof(Real));
    domain_.stream.synchronize();
  }

  void add(const View<Real>& fields, Real sign) const {
    for_each(domain_.stream, cells_, AddOnDiagonal<Real>{fields, added_.inverses(), polarisation_.view(), sign});
    added_.add_off_diagonal(lists_, fields, polarisation_.view(), sign);
  }

  template <bool kChi2, bool kChi3>
  void find_polarisation(const View<Real>& fields) const {
    for_each(
        domain_.stream, cells_,
        FindPolarisation<Real, kChi2, kChi3>{added_.means(), fields, strengths_.view(), added_.inverses(),
                                             squares_.view(), polarisation_.view(), static_cast<Real>(saturation_)});
  }

  void find(const View<Real>& fields) {
    if (saturation_ > 0) {
      for_each(domain_.stream, cells_, FindSquares<Real>{fields, strengths_.view(), squares_.view()});
      squares_.fill_ghosts();
      has_chi2_ ? find_polarisation<true, true>(fields) : find_polarisation<false, true>(fields);
    } else {
      find_polarisation<true, false>(fields);
    }
    if (added_.is_coupled()) polarisation_.fill_ghosts();
  }

  const Domain& domain_;
  const SiteLists<Real>& lists_;
  AddedPolarisation<Real> added_;
  Box stored_;
  Box cells_;
  bool has_chi2_ = false;
  double saturation_ = 0;
  Field<Real> strengths_;
  HaloedArrays<Real> squares_;
  HaloedArrays<Real> polarisation_;
};

}  // namespace undula::maxwell
