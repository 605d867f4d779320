#include "src/solvers/wigner/spline_table.hpp"

namespace undula::wigner {
namespace {

std::vector<double> spline_slopes(const std::vector<double>& x, const std::vector<double>& f) {
  const std::size_t n = x.size();
  const auto h = [&](std::size_t i) { return x[i + 1] - x[i]; };
  const auto chord = [&](std::size_t i) { return (f[i + 1] - f[i]) / h(i); };
  const auto at_end = [&](std::size_t outer, std::size_t inner) {
    return ((3 * h(outer) + 2 * h(inner)) * h(inner) * chord(outer) + h(outer) * h(outer) * chord(inner)) /
           (h(outer) + h(inner));
  };
  std::vector<double> above{(h(0) + h(1)) / h(1)};
  std::vector<double> slopes{at_end(0, 1) / h(1)};
  const auto eliminate = [&](double below, double diagonal, double next, double right) {
    const double pivot = diagonal - below * above.back();
    slopes.push_back((right - below * slopes.back()) / pivot);
    above.push_back(next / pivot);
  };
  for (std::size_t i = 1; i + 1 < n; ++i)
    eliminate(h(i), 2 * (h(i - 1) + h(i)), h(i - 1), 3 * (h(i) * chord(i - 1) + h(i - 1) * chord(i)));
  eliminate(h(n - 2) + h(n - 3), h(n - 3), 0, at_end(n - 2, n - 3));
  for (std::size_t i = n - 1; i-- > 0;) slopes[i] -= above[i] * slopes[i + 1];
  return slopes;
}

std::vector<std::array<double, 4>> values_and_slopes(const Samples& samples) {
  const auto& knots = samples.knots;
  std::vector<std::array<double, 4>> values(samples.values.size());
  for (std::size_t n = 0; n < values.size(); ++n) values[n][0] = samples.values[n];
  const auto differentiate = [&](int axis, int from, int to) {
    const std::size_t apart = axis == 0 ? 1 : knots[0].size();
    std::vector<double> line(knots[axis].size());
    for (std::size_t across = 0; across < knots[1 - axis].size() && line.size() > 1; ++across) {
      const std::size_t first = across * (axis == 0 ? line.size() : 1);
      for (std::size_t n = 0; n < line.size(); ++n) line[n] = values[first + n * apart][from];
      line = spline_slopes(knots[axis], line);
      for (std::size_t n = 0; n < line.size(); ++n) values[first + n * apart][to] = line[n];
    }
  };
  differentiate(0, 0, 1);
  differentiate(1, 0, 2);
  differentiate(1, 1, 3);
  return values;
}

}  // namespace

HostSplines::HostSplines(std::span<const Samples> functions) {
  for (const Samples& samples : functions) {
    splines_.push_back({{samples.knots[0].data(), samples.knots[1].data()},
                        {static_cast<int>(samples.knots[0].size()), static_cast<int>(samples.knots[1].size())},
                        values_.emplace_back(values_and_slopes(samples)).data(),
                        samples.beyond});
  }
}

SplineTable::SplineTable(Stream& stream, std::span<const Samples> functions) {
  std::vector<Spline> splines;
  for (const Samples& samples : functions) {
    Spline& spline = splines.emplace_back();
    for (int a = 0; a < 2; ++a) {
      spline.knots[a] = knots_.emplace_back(stream, samples.knots[a]).data();
      spline.counts[a] = static_cast<int>(samples.knots[a].size());
    }
    spline.values = values_.emplace_back(stream, values_and_slopes(samples)).data();
    spline.beyond = samples.beyond;
  }
  splines_ = {stream, splines};
}

}  // namespace undula::wigner
