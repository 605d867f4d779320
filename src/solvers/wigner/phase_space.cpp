#include "src/solvers/wigner/phase_space.hpp"

#include <fmt/format.h>

#include "kernels/wigner/sums.hpp"
#include "src/device/launch.hpp"
#include "src/formula/algebra.hpp"

namespace undula::wigner {

Location location_of(const Grid& grid, Side side) {
  Location location{};
  for (int n = 0; n < freedoms_of(grid); ++n) location[axis_of(freedoms_of(grid), other(side), n)] = Place::absent;
  return location;
}

Location location_of(const Grid& grid, int freedom) {
  Location location{};
  for (int a = 0; a < grid.dimension(); ++a)
    location[a] = a % freedoms_of(grid) == freedom ? Place::node : Place::absent;
  return location;
}

double wave_number(const Axis& axis, int k) {
  return 2 * std::numbers::pi * signed_mode(k, axis.cells()) / (axis.upper() - axis.lower());
}

double fourier_weight(double distance, int count) {
  const double angle = std::numbers::pi * distance;
  if (std::abs(distance) < 1e-9) return 1;
  return std::sin(angle) / (count * (count % 2 == 0 ? std::tan(angle / count) : std::sin(angle / count)));
}

void require_only(const Formula& formula, Side side, const Grid& grid, const std::string& path, Document& document) {
  for (int n = 0; n < freedoms_of(grid); ++n) {
    const int a = axis_of(freedoms_of(grid), other(side), n);
    if (!formula.uses(a)) continue;
    document.complain(path, fmt::format("it depends on {}, but may only depend on {}", grid.axes[a].name(),
                                        side == Side::x ? "position" : "momentum"));
  }
}

Code Upload::operator()(Stream& stream, const Function& function, double time) {
  const Formula bound = at_time(function.formula, time);
  const std::vector<Instruction>& code = bound.code();
  values_held_ = bound.values_held();
  if (values_held_ > kStackSize) throw RunFailure("a formula is nested too deeply to be differentiated");
  // A copy from pageable memory has read it all by the time that it returns.
  stream.copy(code_.reserve(stream.device(), std::max<std::size_t>(code.size(), 256)), code.data(),
              code.size() * sizeof(Instruction));
  return {code_.data(), static_cast<int>(code.size()), function.table};
}

PhaseSpace::PhaseSpace(const Domain& domain, bool is_double)
    : domain_(domain), is_double_(is_double), coordinates_(domain.stream, domain.grid.whole(), [&](int a, int index) {
        return a < domain.grid.dimension() ? domain.grid.axes[a].coordinate(Place::node, index) : 0;
      }) {
  if (domain.communicator.size() == 1) return;
  transpose_.emplace(domain, freedoms() - 1);
  turned_array_ = make_array(transpose_->slab());
}

double PhaseSpace::volume(const Location& location) const {
  double volume = 1;
  for (int a = 0; a < grid().dimension(); ++a) volume *= location[a] == Place::absent ? 1 : grid().axes[a].spacing();
  return volume;
}

Lines PhaseSpace::lines(Side side, int first, int last) const {
  const Box cells = box(side);
  int length = 1;
  for (int a = first; a <= last; ++a) length *= grid().axes[a].cells();
  return {static_cast<int>(cells.dense_strides()[first]), length, static_cast<int>(cells.size() / length)};
}

State PhaseSpace::make_array(const Box& box) const {
  return std::make_shared<Buffer<char>>(domain_.device(), box.size() * (is_double_ ? sizeof(double) : sizeof(float)));
}

AnyView PhaseSpace::view_of(const State& array, const Box& box) const {
  if (is_double_) return View<double>::dense(reinterpret_cast<double*>(array->data()), box);
  return View<float>::dense(reinterpret_cast<float*>(array->data()), box);
}

AnyView PhaseSpace::view(const State& state, Side side) {
  const AnyView own = view_of(state, domain_.owned());
  if (!transpose_) return own;
  const AnyView slab = view_of(turned_array_, transpose_->slab());
  const State turned = turned_.lock();
  if ((turned == state) == (side == Side::p)) return side == Side::p ? slab : own;
  if (turned) transpose_->from_slabs(slab, view_of(turned, domain_.owned()));
  turned_.reset();
  if (side == Side::x) return own;
  transpose_->to_slabs(own, slab);
  turned_ = state;
  return slab;
}

void PhaseSpace::combine(const State& state, double kept, double added, const State& other, std::optional<Box> cells) {
  const auto work = [&]<class Real>(const View<Real>& w) {
    const View<Real> term = other ? std::get<View<Real>>(view(other)) : View<Real>{};
    for_each(domain_.stream, domain_.owned() & cells.value_or(grid().whole()), Combine<Real>{w, kept, term, added});
  };
  std::visit(work, view(state));
}

void PhaseSpace::fill(const State& state, const Function& function, double time) {
  const Box owned = domain_.owned();
  const Buffer<double> values(domain_.device(), owned.size());
  for_each(domain_.stream, owned,
           SampleFormula{upload_(domain_.stream, function, time), coordinates(), time,
                         View<double>::dense(values.data(), owned)});
  std::visit(
      [&]<class Real>(const View<Real>& to) {
        for_each(domain_.stream, owned, Convert<Real>{View<const double>::dense(values.data(), owned), to});
      },
      view(state));
  domain_.stream.synchronize();
}

std::vector<double> PhaseSpace::read(const State& state) {
  const auto download = [&]<class Real>(const View<Real>& from) {
    std::vector<Real> own(domain_.owned().size());
    domain_.stream.copy(own.data(), from.data, own.size() * sizeof(Real));
    domain_.stream.synchronize();
    return std::vector<double>(own.begin(), own.end());
  };
  return std::visit(download, view(state));
}

void PhaseSpace::write(const State& state, std::span<const double> values) {
  const auto upload = [&]<class Real>(const View<Real>& to) {
    const std::vector<Real> rounded(values.begin(), values.end());
    domain_.stream.copy(to.data, rounded.data(), rounded.size() * sizeof(Real));
    domain_.stream.synchronize();
  };
  std::visit(upload, view(state));
}

double PhaseSpace::sum_of_products(const State& first, const State& second) {
  const auto sum = [&]<class Real>(const View<Real>& own) {
    return reduce(domain_.stream, domain_.owned(), SumProducts<Real>{own, std::get<View<Real>>(view(second))});
  };
  return domain_.communicator.merged(std::visit(sum, view(first))).value();
}

double PhaseSpace::absolute_integral(const State& state) {
  const auto sum = [&]<class Real>(const View<Real>& w) {
    return reduce(domain_.stream, domain_.owned(), SumMagnitudes<Real>{w});
  };
  return volume() * domain_.communicator.merged(std::visit(sum, view(state))).value();
}

double PhaseSpace::integral(const Function& function, double time, const Location& location, const AnyView& weights) {
  const Code code = upload_(domain_.stream, function, time);
  const auto sum = [&]<class Real>(const View<Real>& each) {
    return reduce(domain_.stream, domain_.owned(location), SumFormula<Real>{code, coordinates(), each});
  };
  return volume(location) * domain_.communicator.merged(std::visit(sum, weights)).value();
}

}  // namespace undula::wigner
