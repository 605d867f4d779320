#include "src/solvers/wigner/potential.hpp"

#include <fmt/format.h>

#include "src/formula/algebra.hpp"
#include "src/formula/spelling.hpp"
#include "src/io/data/text_table.hpp"

namespace undula::wigner {
namespace {

constexpr std::size_t kFewestKnots = 4;
constexpr double kMostKnots = 1 << 24;

/// The solver has no units but those that the input names. Chemists give energies as wavenumbers, or for a mole.
std::vector<double> converted(const TextTable& table, std::size_t column, const std::optional<std::string>& unit,
                              bool is_energy) {
  if (!unit) return table.column(column);
  std::vector<std::string> measures{is_energy ? "eV" : "m"};
  if (is_energy) measures.insert(measures.end(), {"8065.543937 cm-1", "96.48533212 kJ/mol"});
  const std::optional<Conversion> to = Conversion::find(*unit, measures);
  if (!to) throw InputError(fmt::format("{} is not a unit of {}", quote(*unit), is_energy ? "energy" : "length"));
  const double factor = table.unit(column, measures).value_or(*to).factor / to->factor;
  std::vector<double> values = table.column(column);
  for (double& value : values) value *= factor;
  return values;
}

void require_spline(const Samples& samples, const Grid& grid) {
  for (int n = 0; n < freedoms_of(grid); ++n) {
    if (samples.knots[n].size() >= kFewestKnots) continue;
    throw InputError(fmt::format("it has {} samples along {}, and a spline needs {}", samples.knots[n].size(),
                                 grid.axes[n].name(), kFewestKnots));
  }
  if (!std::ranges::all_of(samples.values, [](double value) { return std::isfinite(value); }))
    throw InputError("some of its samples are missing, NaN or infinite");
}

}  // namespace

Samples read_position_samples(RasterInput input, const Grid& grid) {
  const std::shared_ptr<ArrayFile> array = input.open();
  const bool is_placed = !array->axes().empty() && array->axes().back().step;
  if (!is_placed && (input.origin.empty() || input.spacing.empty()))
    throw InputError("the file does not say where its samples lie; give it origin and spacing");
  std::vector<std::string> names(freedoms_of(grid));
  for (std::size_t n = 0; n < names.size(); ++n) names[n] = grid.axes[n].name();
  const Grid own = Raster::pixels(input, array, names);
  if (own.cell_count() > kMostKnots)
    throw InputError(fmt::format("it has {:.0f} samples; the limit is {:.0f}", own.cell_count(), kMostKnots));
  Samples samples;
  for (int a = 0; a < own.dimension(); ++a) {
    samples.knots[a].resize(own.axes[a].cells());
    for (int i = 0; i < own.axes[a].cells(); ++i) samples.knots[a][i] = own.axes[a].coordinate(Place::half, i);
  }
  const Location centres{Place::half, Place::half};
  const Box cells = own.whole(centres);
  samples.values.resize(cells.size());
  input.interpolation = "nearest";
  Raster(input, array, own, centres).sample(cells, View<double>::dense(samples.values.data(), cells));
  require_spline(samples, grid);
  return samples;
}

void Potential::read_plain(const Value& value) {
  if (!value.node.is_number() && value.node.type != Node::Type::string)
    value.reject("a number, a formula or { file = ... }");
  formula_ = value.formula(true, true);
}

void Potential::describe(Section& section) {
  section.about("A formula of the positions and t, or a table with these keys, through which a cubic spline runs.");
  file_.emplace().describe_samples(section);
  section.key("file").help =
      "A text table of x and V, at any spacing; or an array over the positions, in HDF5, NumPy or raw form.";
  section
      .optional("outside", outside_, "Past the samples: stop, hold the value at the edge, or follow the tangent there.")
      .one_of({"error", "edge", "linear"});
  section.optional("length_unit", length_unit_, "The input's, as in `bohr`. A text table's x is converted to it.");
  section.optional("energy_unit", energy_unit_, "The input's, as in `hartree`. A text table's V is converted to it.");
}

void Potential::place(const Grid& grid) {
  if (!file_) return;
  const std::string extension = lower_case(file_->file.extension().string());
  const bool is_text = !file_->memory && !file_->type && !file_->dataset &&
                       !std::set<std::string>{".h5", ".hdf5", ".nc", ".npy"}.contains(extension);
  const int freedoms = freedoms_of(grid);
  if (is_text && freedoms > 1) throw InputError("a potential of two positions is an array, in HDF5, NumPy or raw form");
  if (!is_text && (length_unit_ || energy_unit_)) throw InputError("length_unit and energy_unit are for text tables");
  if (is_text) {
    samples_.values = read_text_table();
    require_spline(samples_, grid);
  } else {
    samples_ = read_position_samples(*file_, grid);
  }
  if (outside_ != "error") samples_.beyond = outside_ == "edge" ? Spline::Beyond::edge : Spline::Beyond::tangent;
  formula_ = lookup(0, variable(0), freedoms > 1 ? variable(1) : 0);
}

std::vector<double> Potential::read_text_table() {
  if (file_->index || file_->nodata || !file_->origin.empty() || !file_->spacing.empty())
    throw InputError("a text table gives its own positions; leave out the keys for arrays");
  const TextTable table = TextTable::load(file_->file);
  const std::optional<std::size_t> named = table.column_headed({"v", "u", "potential", "energy"});
  const std::optional<std::size_t> placed = table.column_headed({"x", "r", "q", "position"});
  if (table.width() > 2 && (!named || !placed))
    throw InputError(fmt::format("{} has {} columns; head two of them x and V", table.name(), table.width()));
  const std::size_t positions = placed.value_or(named == 0 ? 1 : 0);
  const std::size_t energies = named.value_or(positions == 0 ? 1 : 0);
  std::vector<double>& x = samples_.knots[0] = converted(table, positions, length_unit_, false);
  std::vector<double> samples = converted(table, energies, energy_unit_, true);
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

std::string Potential::advice() const {
  if (!file_) return {};
  return fmt::format(R"(; the table runs from {:.6g} to {:.6g}{}, and outside = "edge" or "linear" would continue it)",
                     samples_.knots[0].front(), samples_.knots[0].back(),
                     samples_.knots[1].size() > 1 ? fmt::format(" and from {:.6g} to {:.6g}", samples_.knots[1].front(),
                                                                samples_.knots[1].back())
                                                  : "");
}

}  // namespace undula::wigner
