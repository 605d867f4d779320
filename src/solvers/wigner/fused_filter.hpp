#pragma once

#include "kernels/wigner/fused_pass.hpp"
#include "src/device/buffer.hpp"
#include "src/solvers/wigner/stages.hpp"

namespace undula::wigner {

template <class Real>
void run_on_gpu(Stream& stream, const FusedPass<Real>& pass);

/// A LinePlan in device memory.
template <class Real>
struct LineTables {
  Buffer<Complex<Real>> twiddles;
  Buffer<std::uint16_t> places;
  Stages stages;

  LineTables(Stream& stream, const LinePlan& plan) : places(stream, plan.places), stages(plan.stages) {
    std::vector<Complex<Real>> rounded(plan.twiddles.size());
    std::ranges::transform(plan.twiddles, rounded.begin(), [](const std::complex<long double>& exact) {
      return Complex<Real>{static_cast<Real>(exact.real()), static_cast<Real>(exact.imag())};
    });
    twiddles = {stream, rounded};
    stages.places = places.data();
  }
};

/// Multiplies the spectra of lines with the fused kernels: a true line in one launch, and a plane in three.
template <class Real>
class FusedFilter {
 public:
  /// None where they do not serve these sizes.
  static std::optional<FusedFilter> make(Stream& stream, const Lines& lines, const Modes& modes) {
    const bool is_plane = modes.fast > 1;
    const bool is_aligned = lines.stride == 1 || lines.stride % 2 == 0;
    if (is_plane && (!is_aligned || modes.fast % 2 != 0 || modes.slow % 2 != 0)) return {};
    const auto plan = [&](int length, bool is_strided) {
      return plan_line({length, is_strided, is_aligned, sizeof(Complex<Real>)}, stream.device().info().shared_bytes);
    };
    const std::optional<LinePlan> slow = plan(modes.slow, is_plane || lines.stride > 1);
    const std::optional<LinePlan> fast = is_plane ? plan(modes.fast, lines.stride > 1) : LinePlan{};
    if (!slow || !fast) return {};
    return FusedFilter(lines, modes, {stream, *slow}, {stream, *fast});
  }

  /// For the lines from the even `first` up to `end`, which have a row of `table` each.
  std::vector<FusedPass<Real>> passes(Real* data, int first, int end, const Complex<Real>* table) const {
    const int count = end - first;
    const std::int64_t stride = lines_.stride;
    const int fast = modes_.fast;
    const bool is_strided = stride > 1;
    FusedPass<Real> slow{.length = modes_.slow,
                         .stride = stride * fast,
                         .apart = 1,
                         .data = data + lines_.offset(first, 0),
                         .twiddles = slow_.twiddles.data(),
                         .stages = slow_.stages};
    if (fast == 1) {
      slow.work = Work::whole;
      slow.apart = lines_.offset(1, 0);
      slow.units = slow.across = ceil_div(count, 2);
      slow.in_data = {2 * slow.apart};
      slow.table = table;
      slow.in_table = {2 * modes_.kept()};
      slow.last_is_single = count % 2 == 1;
      return {slow};
    }
    // Neighbours in memory pair up along the slow axis. That leaves real and imaginary parts in alternate rows.
    slow.work = Work::forward;
    slow.units = count * fast / 2;
    slow.across = (is_strided ? count : fast) / 2;
    slow.in_data = {2, is_strided ? stride : modes_.count()};
    FusedPass<Real> middle{Work::complex,
                           fast,
                           stride,
                           slow.stride,
                           count * (modes_.slow / 2),
                           is_strided ? count : 1,
                           slow.data,
                           {1, 2 * slow.stride},
                           table,
                           {modes_.kept(), fast},
                           false,
                           fast_.twiddles.data(),
                           fast_.stages};
    FusedPass<Real> back = slow;
    back.work = Work::inverse;
    return {slow, middle, back};
  }

 private:
  using Tables = LineTables<Real>;

  FusedFilter(const Lines& lines, const Modes& modes, Tables slow, Tables fast)
      : lines_(lines), modes_(modes), slow_(std::move(slow)), fast_(std::move(fast)) {}

  Lines lines_;
  Modes modes_;
  Tables slow_;
  Tables fast_;
};

}  // namespace undula::wigner
