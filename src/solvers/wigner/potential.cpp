#include "src/solvers/wigner/potential.hpp"

#include <fmt/format.h>

#include "src/formula/algebra.hpp"
#include "src/formula/spelling.hpp"
#include "src/io/data/text_table.hpp"

namespace undula::wigner {
namespace {

constexpr std::size_t kFewestKnots = 4;
constexpr double kMostKnots = 1 << 24;

/// The slopes of the not-a-knot cubic spline, which is exact for a cubic.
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

}  // namespace

void Potential::read_plain(const Value& value) {
  if (!value.node.is_number() && value.node.type != Node::Type::string)
    value.reject("a number, a formula or { file = ... }");
  formula_ = value.formula(true, true);
}

void Potential::describe(Section& section) {
  section.about("A formula of the positions and t, or a table with these keys, through which a cubic spline runs.");
  file_.emplace().describe_samples(section);
  section.key("file").help =
      "A text table of x and V (.csv, .tsv, .txt, .dat), at any spacing; or an array over the positions, as for a "
      "field.";
  section
      .optional("outside", outside_, "Past the samples: stop, hold the value at the edge, or follow the tangent there.")
      .one_of({"error", "edge", "linear"});
}

void Potential::place(const Grid& grid) {
  if (!file_) return;
  const std::string extension = lower_case(file_->file.extension().string());
  const bool is_text =
      !file_->type && (extension == ".csv" || extension == ".tsv" || extension == ".txt" || extension == ".dat");
  const int freedoms = freedoms_of(grid);
  if (is_text && freedoms > 1) throw InputError("a potential of two positions is an array, in HDF5, NumPy or raw form");
  const std::vector<double> samples = is_text ? read_text_table() : read_array(grid);
  for (int n = 0; n < freedoms; ++n) {
    if (knots_[n].size() >= kFewestKnots) continue;
    throw InputError(fmt::format("it has {} samples along {}, and a spline needs {}", knots_[n].size(),
                                 grid.axes[n].name(), kFewestKnots));
  }
  if (!std::ranges::all_of(samples, [](double value) { return std::isfinite(value); }))
    throw InputError("some of its samples are missing, NaN or infinite");
  fit(samples);
  formula_ = lookup(variable(0), freedoms > 1 ? variable(1) : 0);
}

std::vector<double> Potential::read_text_table() {
  if (file_->index || file_->nodata || !file_->origin.empty() || !file_->spacing.empty())
    throw InputError("a text table gives its own positions; leave out the keys for arrays");
  const TextTable table = TextTable::load(file_->file);
  const std::optional<std::size_t> named = table.column_headed({"v", "u", "potential", "energy"});
  if (!named && table.width() > 2)
    throw InputError(fmt::format("{} has {} columns; head the potential's V", table.name(), table.width()));
  const std::size_t positions = table.column_headed({"x", "r", "q", "position"}).value_or(named == 0 ? 1 : 0);
  std::vector<double>& x = knots_[0] = table.column(positions);
  std::vector<double> samples = table.column(named.value_or(positions == 0 ? 1 : 0));
  const bool falls = x.back() < x.front();
  for (std::size_t row = 1; row < x.size(); ++row) {
    if (falls ? x[row] < x[row - 1] : x[row] > x[row - 1]) continue;
    throw InputError(fmt::format("{}, line {}: positions must be in order, but {} follows {}", table.name(),
                                 table.line_of(row), x[row], x[row - 1]));
  }
  if (falls) {
    std::ranges::reverse(x);
    std::ranges::reverse(samples);
  }
  return samples;
}

std::vector<double> Potential::read_array(const Grid& grid) {
  const std::shared_ptr<ArrayFile> array = file_->open();
  RasterInput input = *file_;
  const bool is_placed = !array->axes().empty() && array->axes().back().step;
  if (!is_placed && (input.origin.empty() || input.spacing.empty()))
    throw InputError("the file does not say where its samples lie; give it origin and spacing");
  std::vector<std::string> names(freedoms_of(grid));
  for (std::size_t n = 0; n < names.size(); ++n) names[n] = grid.axes[n].name();
  const Grid own = Raster::pixels(input, array, names);
  if (own.cell_count() > kMostKnots)
    throw InputError(fmt::format("it has {:.0f} samples; the limit is {:.0f}", own.cell_count(), kMostKnots));
  for (int a = 0; a < own.dimension(); ++a) {
    knots_[a].resize(own.axes[a].cells());
    for (int i = 0; i < own.axes[a].cells(); ++i) knots_[a][i] = own.axes[a].coordinate(Place::half, i);
  }
  const Location centres{Place::half, Place::half};
  const Box cells = own.whole(centres);
  std::vector<double> samples(cells.size());
  input.interpolation = "nearest";
  Raster(input, array, own, centres).sample(cells, View<double>::dense(samples.data(), cells));
  return samples;
}

void Potential::fit(const std::vector<double>& samples) {
  values_.assign(samples.size(), {});
  for (std::size_t n = 0; n < samples.size(); ++n) values_[n][0] = samples[n];
  const auto differentiate = [&](int axis, int from, int to) {
    const std::size_t apart = axis == 0 ? 1 : knots_[0].size();
    std::vector<double> line(knots_[axis].size());
    for (std::size_t across = 0; across < knots_[1 - axis].size() && line.size() > 1; ++across) {
      const std::size_t first = across * (axis == 0 ? line.size() : 1);
      for (std::size_t n = 0; n < line.size(); ++n) line[n] = values_[first + n * apart][from];
      line = spline_slopes(knots_[axis], line);
      for (std::size_t n = 0; n < line.size(); ++n) values_[first + n * apart][to] = line[n];
    }
  };
  differentiate(0, 0, 1);
  differentiate(1, 0, 2);
  differentiate(1, 1, 3);
}

std::string Potential::advice() const {
  if (!file_) return {};
  return fmt::format(
      R"(; the table runs from {:.6g} to {:.6g}{}, and outside = "edge" or "linear" would continue it)",
      knots_[0].front(), knots_[0].back(),
      knots_[1].size() > 1 ? fmt::format(" and from {:.6g} to {:.6g}", knots_[1].front(), knots_[1].back()) : "");
}

Potential::OnDevice::OnDevice(Stream& stream, const Potential& potential) {
  if (!potential.file_) return;
  Spline spline;
  for (int a = 0; a < 2; ++a) {
    knots_[a] = {stream, potential.knots_[a]};
    spline.knots[a] = knots_[a].data();
    spline.counts[a] = static_cast<int>(knots_[a].size());
  }
  values_ = {stream, potential.values_};
  spline.values = values_.data();
  if (potential.outside_ != "error")
    spline.beyond = potential.outside_ == "edge" ? Spline::Beyond::edge : Spline::Beyond::tangent;
  spline_ = {stream, std::vector{spline}};
}

}  // namespace undula::wigner
