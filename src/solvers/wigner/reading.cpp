#include "src/solvers/wigner/reading.hpp"

#include <fmt/format.h>

#include <numeric>

#include "src/device/launch.hpp"

namespace undula::wigner {

std::string Tail::explain(const Grid& grid) const {
  const Axis& along = grid.axes[axis];
  if (!is_spectral) {
    return fmt::format(
        "the state reaches the edge of the box in {0}, where it has {1:.2g} of its peak; move mesh.lower and "
        "mesh.upper apart along {0}",
        along.name(), size);
  }
  return fmt::format(
      "the state is too fine for the spacing in {0}: the tail of its spectrum in {1}{2} has {3:.2g} of its peak; raise "
      "mesh.cells along {0}",
      along.name(), axis < freedoms_of(grid) ? "lambda" : "theta", along.name().substr(1), size);
}

void Reading::forget() {
  census_.reset();
  tails_.clear();
  for (auto& [location, marginal] : marginals_) marginal.values.clear();
}

const Census& Reading::census() {
  if (census_) return *census_;
  Box clear = space_.grid().whole();
  for (int a = 0; a < space_.grid().dimension(); ++a)
    clear = clear.with(a, tail_width(clear.upper[a]), clear.upper[a] - tail_width(clear.upper[a]));
  const Domain& domain = space_.domain();
  const auto take = [&]<class Real>(const View<Real>& w) {
    return reduce(domain.stream, domain.owned(), TakeCensus<Real>{w, clear});
  };
  return census_.emplace(domain.communicator.merged(std::visit(take, space_.view(state_))));
}

double Reading::survivor_scale() {
  constexpr double kNothing = 1e-150;  // Its square is still a number.
  if (!is_absorbed_) return 1;
  return std::abs(norm()) > kNothing ? 1 / norm() : 0;
}

double Reading::purity(int freedom) {
  const Location location = location_of(space_.grid(), freedom);
  const std::vector<double>& w = marginal(location);
  return planck_cell(1) * space_.volume(location) * std::inner_product(w.begin(), w.end(), w.begin(), 0.0) *
         std::pow(survivor_scale(), 2);
}

double Reading::integral(const Function& function, double time) {
  const Function f{frame_.on_mesh(function.formula), function.table};
  const auto uses = [&](Side side) {
    return f.formula.uses(space_.axis(side, 0)) || f.formula.uses(space_.axis(side, space_.freedoms() - 1));
  };
  const Location location =
      uses(Side::x) && uses(Side::p) ? Location{} : location_of(space_.grid(), uses(Side::p) ? Side::p : Side::x);
  return space_.integral(f, time, location, reduced(location));
}

const std::vector<Tail>& Reading::tails() {
  if (!tails_.empty()) return tails_;
  for (const Side side : {Side::p, Side::x}) {
    const std::vector<double> spectral = transforms_.spectrum_tails(state_, side);
    for (int n = 0; n < space_.freedoms(); ++n) {
      const int a = space_.axis(side, n);
      tails_.push_back({a, false, census().peak > 0 ? census().tail_peaks[a] / census().peak : 0});
      tails_.push_back({a, true, spectral[n]});
    }
  }
  std::ranges::stable_sort(tails_, std::greater{}, &Tail::size);
  return tails_;
}

AnyView Reading::reduced(const Location& location) {
  if (location == Location{}) return space_.view(state_);
  const Box whole = space_.grid().whole(location);
  Marginal& marginal = marginals_[location];
  if (!marginal.array) marginal.array = space_.make_array(whole);
  const AnyView view = space_.view_of(marginal.array, whole);
  if (!marginal.values.empty()) return view;
  marginal.values = sum_over_absent(location);
  const auto upload = [&]<class Real>(const View<Real>& to) {
    const std::vector<Real> rounded(marginal.values.begin(), marginal.values.end());
    space_.domain().stream.copy(to.data, rounded.data(), rounded.size() * sizeof(Real));
  };
  std::visit(upload, view);
  return view;
}

std::vector<double> Reading::sum_over_absent(const Location& location) {
  constexpr int kLongestSum = 256;
  const Domain& domain = space_.domain();
  Box box = domain.owned();
  AnyView from = space_.view(state_);
  int turn = 0;
  for (int a = space_.grid().dimension() - 1; a >= 0; --a) {
    // Long axes take several rounds, so that there is work for many threads.
    for (bool more = location[a] == Place::absent; more; more = box.extent(a) > 1) {
      const int end = box.upper[a];
      const int step = ceil_div(box.extent(a), kLongestSum);
      box.upper[a] = box.lower[a] + step;
      const auto to = View<double>::dense(folds_[turn++ % 2].reserve(domain.device(), box.size()), box);
      std::visit(
          [&]<class Real>(const View<Real>& cells) {
            for_each(domain.stream, box, Fold<Real>{cells, to, a, step, end});
          },
          from);
      from = to;
    }
  }
  for (int a = 0; a < kMaxAxes; ++a) box = location[a] == Place::absent ? box.with(a, 0, 1) : box;

  // Only the slowest axis is shared out, so this rank's part is in one piece.
  const Box whole = space_.grid().whole(location);
  std::vector<double> values(whole.size());
  domain.stream.copy(&View<double>::dense(values.data(), whole)[box.lower], std::get<View<double>>(from).data,
                     box.size() * sizeof(double));
  domain.stream.synchronize();
  domain.communicator.sum(values);
  const double scale = space_.volume() / space_.volume(location);
  for (double& value : values) value *= scale;
  return values;
}

}  // namespace undula::wigner
