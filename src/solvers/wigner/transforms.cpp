#include "src/solvers/wigner/transforms.hpp"

#include "kernels/wigner/multiplier.hpp"
#include "src/solvers/wigner/damper.hpp"
#include "src/solvers/wigner/fused_filter.hpp"
#include "src/solvers/wigner/halved_lines.hpp"

namespace undula::wigner {
namespace {

/// On a GPU, a table that is not kept is worked out for this many of the library's slabs at a time.
constexpr int kSlabsPerPart = 16;

/// Multiplies spectra along the axes of one side.
template <class Real>
class Filter {
 public:
  Filter(PhaseSpace& space, Side side, bool may_fuse)
      : space_(space),
        stream_(space.domain().stream),
        side_(side),
        first_axis_(space.axis(side, 0)),
        last_axis_(space.axis(side, space.freedoms() - 1)),
        modes_{first_axis_ < last_axis_ ? space.grid().axes[first_axis_].cells() : 1,
               space.grid().axes[last_axis_].cells()},
        lines_(space.lines(side, first_axis_, last_axis_)),
        ranges_(variable_ranges()),
        variables_(stream_, ranges_, [this](int variable, int index) { return value_of(variable, index); }),
        pairs_(stream_, lines_, modes_) {
    if (may_fuse && stream_.on_gpu() && lines_.count > 1) fused_ = FusedFilter<Real>::make(stream_, lines_, modes_);
    if (!fused_ && HalvedLines<Real>::serves(modes_) && lines_.count > 0) {
      halved_.emplace(stream_, lines_, pairs_);
    }
  }

  void count_updates(KernelUpdates& updates) const {
    const std::string kernel = fused_ ? "fused" : "library";
    updates[kernel] += cell_updates_ - shifted_cells_;
    updates[kernel + "_shifted"] += shifted_cells_;
  }

  std::int64_t table_size() const { return std::int64_t{lines_.count} * modes_.kept(); }

  void tabulate(const Multiplier& multiplier, double time, Complex<Real>* table) {
    upload(multiplier, time);
    tabulate(0, lines_.count, table);
  }

  void multiply(const State& state, const Complex<Real>* table) { multiply(data_of(state), 0, lines_.count, table); }

  void multiply(const State& state, const Multiplier& multiplier, double time, Buffer<Complex<Real>>& scratch) {
    upload(multiplier, time);
    multiply_in_parts(state, scratch, [&](int first, int end, Complex<Real>* part) { tabulate(first, end, part); });
  }

  /// By a table that is turned by these `shifts` for each freedom.
  void multiply(const State& state, const Complex<Real>* table, std::array<double, 2> shifts,
                Buffer<Complex<Real>>& scratch) {
    shifted_cells_ += static_cast<double>(lines_.count) * static_cast<double>(modes_.count());
    if (space_.freedoms() == 1) shifts = {0, shifts[0]};
    multiply_in_parts(state, scratch, [&](int first, int end, Complex<Real>* part) {
      for_each(stream_, Box::plane(0, 0, modes_.kept(), ceil_div(end - first, ShiftTable<Real>::kLinesAtOnce)),
               ShiftTable<Real>{shifts, variables_.view(), modes_, end - first,
                                table + std::int64_t{first} * modes_.kept(), part});
    });
  }

  std::vector<double> tails(const State& state) {
    const auto [fast, slow, anywhere] = space_.domain().communicator.merged(pairs_.peaks(data_of(state))).squares;
    std::vector<double> tails{fast, slow};
    if (space_.freedoms() == 1) tails.erase(tails.begin());
    for (double& tail : tails) tail = anywhere > 0 ? std::sqrt(tail / anywhere) : 0;
    return tails;
  }

 private:
  Real* data_of(const State& state) { return std::get<View<Real>>(space_.view(state, side_)).data; }

  /// `fill(first, end, table)` gives the rows of those lines.
  template <class Fill>
  void multiply_in_parts(const State& state, Buffer<Complex<Real>>& scratch, const Fill& fill) {
    Real* data = data_of(state);
    const int part = std::min(lines_.count, 2 * pairs_.count() * (stream_.on_gpu() ? kSlabsPerPart : 1));
    Complex<Real>* table = scratch.reserve(stream_.device(), std::int64_t{part} * modes_.kept());
    for (int first = 0; first < lines_.count; first += part) {
      const int end = std::min(first + part, lines_.count);
      fill(first, end, table);
      multiply(data, first, end, table);
    }
  }

  Box variable_ranges() const {
    const Box cells = space_.box(side_);
    Box ranges{{}, {1, 1, modes_.fast, modes_.slow}};
    for (int n = 0; n < space_.freedoms(); ++n) {
      const int a = space_.axis(other(side_), n);
      ranges = ranges.with(line_variable(n), cells.lower[a], cells.upper[a]);
    }
    return ranges;
  }

  double value_of(int variable, int index) const {
    const std::vector<Axis>& axes = space_.grid().axes;
    if (variable >= 2) return wave_number(axes[variable == 2 ? first_axis_ : last_axis_], index);
    return variable < space_.freedoms() ? axes[space_.axis(other(side_), variable)].coordinate(Place::node, index) : 0;
  }

  void upload(const Multiplier& multiplier, double time) {
    size_ = uploads_[0](stream_, {multiplier.size, multiplier.table}, time);
    phase_ = uploads_[1](stream_, {multiplier.phase, multiplier.table}, time);
    is_shallow_ = std::max(uploads_[0].values_held(), uploads_[1].values_held()) <= kShallowStack;
  }

  void tabulate(int first, int end, Complex<Real>* table) const {
    const auto launch = [&]<int kCount>() {
      const Tabulate<Real, kCount> work{size_, phase_, variables_.view(), ranges_.extent(0), modes_, first, table};
      for_each(stream_, Box::plane(0, 0, work.width(), end - first), work);
    };
    is_shallow_ ? launch.template operator()<4>() : launch.template operator()<1>();
  }

  void multiply(Real* data, int first, int end, const Complex<Real>* table) {
    cell_updates_ += static_cast<double>(end - first) * static_cast<double>(modes_.count());
    if constexpr (kHasCuda) {
      if (fused_) {
        for (const FusedPass<Real>& pass : fused_->passes(data, first, end, table)) run_on_gpu(stream_, pass);
        return;
      }
    }
    halved_ ? halved_->multiply(data, first, end, table) : pairs_.multiply(data, first, end, table);
  }

  PhaseSpace& space_;
  Stream& stream_;
  Side side_;
  int first_axis_;
  int last_axis_;
  Modes modes_;
  Lines lines_;
  Box ranges_;
  AxisTableSet variables_;
  LinePairs<Real> pairs_;
  std::optional<FusedFilter<Real>> fused_;
  std::optional<HalvedLines<Real>> halved_;
  std::array<Upload, 2> uploads_;
  Code size_;
  Code phase_;
  bool is_shallow_ = true;
  double cell_updates_ = 0;
  double shifted_cells_ = 0;  ///< Among those.
};

template <class Real>
class Multiplication final : public Operator {
 public:
  Multiplication(Filter<Real>& filter, Multiplier multiplier, Stream& stream, bool keeps_table,
                 Buffer<Complex<Real>>& scratch)
      : filter_(filter),
        stream_(stream),
        multiplier_(std::move(multiplier)),
        keeps_table_(keeps_table),
        scratch_(scratch),
        table_(stream.device(), keeps_table ? filter.table_size() : 0) {
    if (keeps_table && multiplier_.drift) multiplier_.phase = multiplier_.drift->steady;
    varies_ = multiplier_.size.uses(kTimeVariable) || multiplier_.phase.uses(kTimeVariable);
  }

  void apply(const State& state, double time) override {
    if (!keeps_table_) return filter_.multiply(state, multiplier_, time, scratch_);
    if (!tabulated_ || (varies_ && time != *tabulated_)) filter_.tabulate(multiplier_, time, table_.data());
    if (!tabulated_ && !varies_) table_.share(stream_);
    tabulated_ = time;
    if (!multiplier_.drift) return filter_.multiply(state, table_.data());
    const auto shift = [&](int n) {
      return evaluate(multiplier_.drift->shifts[n], {0, 0, 0, 0, time}, multiplier_.drift->host_table);
    };
    filter_.multiply(state, table_.data(), {shift(0), shift(1)}, scratch_);
  }

 private:
  Filter<Real>& filter_;
  Stream& stream_;
  Multiplier multiplier_;
  bool keeps_table_;
  bool varies_ = false;
  Buffer<Complex<Real>>& scratch_;
  Buffer<Complex<Real>> table_;
  std::optional<double> tabulated_;  ///< The time for which the table holds.
};

template <class Real>
class TypedTransforms final : public Transforms {
 public:
  TypedTransforms(PhaseSpace& space, const Options& options)
      : space_(space),
        options_(options),
        along_x_(space, Side::x, options.may_fuse),
        along_p_(space, Side::p, options.may_fuse) {}

  std::shared_ptr<Operator> make(Multiplier multiplier) override {
    Filter<Real>& filter = along(multiplier.side);
    return std::make_shared<Multiplication<Real>>(filter, std::move(multiplier), space_.domain().stream,
                                                  options_.keeps_tables, scratch_);
  }
  std::shared_ptr<Operator> make(const Damping& damping, double duration) override {
    return std::make_shared<Damper<Real>>(space_, damping, duration, options_.may_fuse, damped_);
  }
  void apply(Multiplier multiplier, const State& state) override {
    along(multiplier.side).multiply(state, multiplier, 0, scratch_);
  }
  std::vector<double> spectrum_tails(const State& state, Side side) override { return along(side).tails(state); }

  KernelUpdates kernel_updates() const override {
    KernelUpdates updates = damped_;
    for (const Filter<Real>* filter : {&along_x_, &along_p_}) filter->count_updates(updates);
    return updates;
  }

 private:
  Filter<Real>& along(Side side) { return side == Side::x ? along_x_ : along_p_; }

  PhaseSpace& space_;
  Options options_;
  Filter<Real> along_x_;
  Filter<Real> along_p_;
  Buffer<Complex<Real>> scratch_;
  KernelUpdates damped_;
};

}  // namespace

double transform_bytes(double state_bytes) {
  constexpr double kSlabBytes = 32 << 20;
  constexpr int kMostSlabs = 32;  // Two filters have one each, and ten dampers three.
  return std::min(state_bytes, kSlabsPerPart * kSlabBytes) + kMostSlabs * std::min(state_bytes, kSlabBytes);
}

std::unique_ptr<Transforms> make_transforms(PhaseSpace& space, const Transforms::Options& options) {
  if (space.is_double()) return std::make_unique<TypedTransforms<double>>(space, options);
  return std::make_unique<TypedTransforms<float>>(space, options);
}

}  // namespace undula::wigner
