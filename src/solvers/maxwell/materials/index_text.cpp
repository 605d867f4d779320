// Text tables of optical constants, whose headings say what each column is.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <numbers>
#include <regex>

#include "src/formula/spelling.hpp"
#include "src/io/data/text_table.hpp"
#include "src/solvers/maxwell/materials/optical_constants.hpp"

namespace undula::maxwell {
namespace {

constexpr double kTurn = 2 * std::numbers::pi;

enum class Role { other, n, k, epsilon_real, epsilon_imaginary, loss_tangent, absorption };

struct Column {
  std::size_t index = 0;
  Role role = Role::other;
  std::string which = {};  ///< What tells it from others of its role, as the "o" of "n_o".
};

Column column_of(const TextTable& table, std::size_t index) {
  const auto rule = [](Role role, std::string names) {
    names = std::regex_replace(names, std::regex("EPS"), "(?:eps|epsilon|ε|ϵ|(?:relative )?permittivity)");
    return std::pair(role, std::regex("(?:" + names + ")(?: (.+)|([oexyz]))?"));
  };
  // Imaginary parts come first, since their names start as those of real parts do.
  static const std::vector kRules{
      rule(Role::epsilon_imaginary, "EPS(?: ?r)? ?(?:2|''|i|im|imag|imaginary)|im(?:ag)? ?EPS(?: ?r)?|e ?(?:2|'')"),
      rule(Role::epsilon_real, "EPS(?: ?r)? ?(?:1|'|re|real)|re(?:al)? ?EPS(?: ?r)?|EPS ?r|EPS|e ?(?:1|')"),
      rule(Role::loss_tangent, "tan ?(?:d|δ|delta)|loss tangent"),
      rule(Role::absorption, "alpha|α|absorption coefficient"),
      rule(Role::k,
           "(?:extinction(?: coefficient| coeff)?)(?: k)?|kappa|κ|k|(?:n|(?:refractive )?index) "
           "?(?:''|i|im|imag|imaginary)|"
           "im(?:ag)? ?(?:n|index)"),
      rule(Role::n,
           "(?:(?:refractive )?index(?: of refraction)?|ri)(?: n)?|n ?(?:'|r|re|real)|re(?:al)? ?(?:n|index)|n")};
  static const std::regex kMarks(R"([\s_(),.-]+)");
  static const std::regex kTwoPrimes("″|\"|′′");
  static const std::regex kPrime("′");
  static const std::regex kError(".*(err|std|sigma|unc|group|\\bg\\b).*");
  std::string name = std::regex_replace(lower_case(table.heading(index).text()), kMarks, " ");
  name = std::string(trimmed(std::regex_replace(std::regex_replace(name, kTwoPrimes, "''"), kPrime, "'")));
  if (index == 0 && name == "index") return {index};  // It numbers the rows.
  for (const auto& [role, pattern] : kRules) {
    if (std::smatch match; std::regex_match(name, match, pattern) && !std::regex_match(name, kError))
      return {index, role, match.str(1) + match.str(2)};
  }
  return {index};
}

/// The sheet of one block of rows.
class Sheet {
 public:
  Sheet(TextTable table, const Units& units, const IndexColumns& given) : table_(std::move(table)), units_(units) {
    constexpr std::size_t kMostColumns = 1000;
    if (table_.width() > kMostColumns) throw InputError(fmt::format("{} has over 1000 columns", table_.name()));
    for (std::size_t n = 0; n < table_.width(); ++n) columns_.push_back(column_of(table_, n));
    const auto named = table_.column_headed(
        {"wl", "wavelength", "lambda", "λ", "energy", "photon", "f", "freq", "frequency", "omega", "ω", "wavenumber"});
    const auto has_unit = [&](const Column& each) {
      return each.role == Role::other && table_.heading(each.index).find_unit(kMeasures);
    };
    auto unnamed = named ? columns_.end() : std::ranges::find_if(columns_, has_unit);
    if (unnamed == columns_.end()) unnamed = std::ranges::find(columns_, Role::other, &Column::role);
    if (!named && unnamed == columns_.end())
      throw InputError(fmt::format("{} has no column of wavelengths, frequencies or energies", table_.name()));
    spectral_ = named ? *named : unnamed->index;
    const bool is_headed = !table_.header().empty() &&
                           (named || !table_.header_may_be_title() ||
                            std::ranges::any_of(columns_, [](const Column& each) { return each.role != Role::other; }));
    for (std::size_t n = 1; n < std::min<std::size_t>(columns_.size(), 3) && !is_headed; ++n)
      columns_[n].role = n == 1 ? Role::n : Role::k;
    std::erase_if(columns_, [&](const Column& each) { return each.index == spectral_; });
    read_frequencies(given.unit);
  }

  /// `may_lack_n` for the block of k alone, and `may_lack_k` for the one above it.
  void read(const std::optional<std::string>& choice, bool may_lack_n, bool may_lack_k, OpticalConstants& found) const {
    const Column* real = real_part(choice, found);
    if (real == nullptr && !may_lack_n) {
      throw InputError(
          fmt::format("{} has the columns {}, none of which is n or a permittivity; head them n and k, or "
                      "eps1 and eps2",
                      table_.name(), quote(fmt::format("{}", fmt::join(table_.header(), ", ")))));
    }
    const Column* loss = loss_for(real);
    if (real != nullptr && real->role == Role::epsilon_real) {
      read_permittivity(*real, loss, found);
    } else {
      read_index(real, loss, found);
    }
    for (const Column& column : columns_) {
      if (loss != nullptr || may_lack_k || (real != nullptr && column.role == real->role)) continue;
      if (!table_.has_numbers(column.index)) continue;
      found.doubts.push_back(fmt::format("the column {} of {} is not k or eps2, so the material has no loss",
                                         quote(table_.heading(column.index).text()), table_.name()));
      break;
    }
  }

 private:
  inline static const std::vector<std::string> kMeasures{"m", "Hz", "eV", "m-1"};

  /// refractiveindex.info heads its micrometres "wl", and others their own unit: the reading nearer to light wins.
  bool is_in_microns(std::vector<double> places) const {
    std::ranges::sort(places);
    const double middle = places[places.size() / 2];
    return table_.heading(spectral_).name() == "wl" && units_.metres > 0 &&
           std::abs(std::log(middle)) < std::abs(std::log(middle * units_.metres / 1e-6));
  }

  void read_frequencies(const std::optional<std::string>& given) {
    const std::vector<double> places = table_.column(spectral_);
    const auto is_headed = [&](std::initializer_list<std::string_view> words) {
      return table_.column_headed(words) == spectral_;
    };
    const bool is_angular = is_headed({"omega", "ω"});
    const bool is_frequency = is_angular || is_headed({"f", "freq", "frequency"});
    std::optional<Conversion> unit = units_.metres > 0 ? table_.unit(spectral_, kMeasures, given, "unit")
                                                       : table_.heading(spectral_).find_unit(kMeasures);
    if (units_.metres == 0 && unit && unit->to != "m")
      throw InputError(
          fmt::format("{} is in {}, but the input in natural units; set units", table_.name(), unit->from));
    if (units_.metres == 0) unit.reset();
    if (!unit && is_headed({"energy", "photon", "wavenumber"}))
      throw InputError(fmt::format("{} of {} needs a unit", quote(table_.heading(spectral_).text()), table_.name()));
    if (!unit && is_in_microns(places)) unit = {"um", "m", 1e-6};
    const std::string written = unit ? lower_case(unit->from) : "";
    const bool has_radians = written.find("rad") != std::string::npos || (is_angular && !written.ends_with("hz"));
    for (std::size_t row = 0; row < places.size(); ++row) {
      const double value = places[row] * (unit ? unit->factor : 1);
      const double cycles = has_radians ? value / kTurn : value;
      const double wavelength = !unit              ? (is_frequency ? kTurn / units_.angular(cycles) : value)
                                : unit->to == "m"  ? value / units_.metres
                                : unit->to == "Hz" ? kLightSpeed / cycles / units_.metres
                                : unit->to == "eV" ? kElectronVoltWavelength / value / units_.metres
                                                   : 1 / cycles / units_.metres;
      omegas_.push_back(kTurn / wavelength);
      if (!(omegas_.back() > 0) || !std::isfinite(omegas_.back()))
        table_.refuse(row, fmt::format("column {} must be positive", spectral_ + 1));
    }
  }

  /// The one that is chosen; or else the first n, or the first permittivity.
  const Column* real_part(const std::optional<std::string>& choice, OpticalConstants& found) const {
    std::vector<const Column*> all;
    std::vector<std::string> names;
    for (const Role role : {Role::n, Role::epsilon_real}) {
      for (const Column& column : columns_) {
        if (column.role != role) continue;
        all.push_back(&column);
        names.push_back(lower_case(table_.heading(column.index).text()));
      }
    }
    if (all.empty()) return nullptr;
    if (choice) {
      const auto name = std::ranges::find(names, lower_case(*choice));
      if (name != names.end()) return all[name - names.begin()];
      throw InputError(fmt::format("{} has no index or permittivity headed {}{}", table_.name(), quote(*choice),
                                   suggest(lower_case(*choice), names)));
    }
    // The ordinary index is the one that light along the optic axis meets.
    const auto rank = [](const Column* each) {
      return std::pair(each->role, each->which.empty() ? 0 : each->which.starts_with('o') ? 1 : 2);
    };
    const auto best = std::ranges::min_element(all, {}, rank);
    if (!(*best)->which.empty() && std::ranges::count(all, (*best)->role, &Column::role) > 1)
      found.doubts.push_back(fmt::format("{} has {}; the material is isotropic, with {}, unless column names another",
                                         table_.name(), fmt::join(names, " and "), names[best - all.begin()]));
    return *best;
  }

  /// The one that is told apart as `real` is, or else the only one.
  const Column* loss_for(const Column* real) const {
    const bool is_permittivity = real != nullptr && real->role == Role::epsilon_real;
    for (const Role role : is_permittivity ? std::array{Role::epsilon_imaginary, Role::loss_tangent}
                                           : std::array{Role::k, Role::absorption}) {
      const bool is_only = std::ranges::count(columns_, role, &Column::role) == 1;
      for (const Column& column : columns_) {
        if (column.role == role && (is_only || real == nullptr || column.which == real->which)) return &column;
      }
    }
    return nullptr;
  }

  std::string where(std::size_t row) const { return fmt::format("{}, line {}", table_.name(), table_.line_of(row)); }

  double number(std::size_t row, const Column& column) const {
    return parse_number(table_.cell(row, column.index)).value_or(NAN);
  }

  void add(SpectralColumn& to, std::size_t row, const Column& column, double value) const {
    if (std::isfinite(number(row, column))) return to.add_index(omegas_[row], value, where(row));
    to.add(omegas_[row], value, where(row),
           fmt::format("expected a finite number in column {}, found {}", column.index + 1,
                       quote(table_.cell(row, column.index))));
  }

  void read_index(const Column* n, const Column* loss, OpticalConstants& found) const {
    const bool is_absorption = loss != nullptr && loss->role == Role::absorption;
    const auto unit = is_absorption ? table_.unit(loss->index, {"m-1"}) : std::nullopt;
    if (is_absorption && (!unit || units_.metres == 0))
      throw InputError(
          fmt::format("the absorption of {} needs a unit, as in (1/cm), and the input units", table_.name()));
    for (std::size_t row = 0; row < omegas_.size(); ++row) {
      if (n != nullptr) add(found.n, row, *n, number(row, *n));
      // The power falls as exp(−αx), with α = 2kω/c.
      const double scale = unit ? unit->factor * units_.metres / (2 * omegas_[row]) : 1;
      if (loss != nullptr) add(found.k, row, *loss, number(row, *loss) * scale);
    }
  }

  void read_permittivity(const Column& real, const Column* loss, OpticalConstants& found) const {
    for (std::size_t row = 0; row < omegas_.size(); ++row) {
      const double scale = loss != nullptr && loss->role == Role::loss_tangent ? number(row, real) : 1;
      const Phasor epsilon(number(row, real), loss != nullptr ? scale * number(row, *loss) : 0);
      const Phasor index = std::sqrt(Phasor(epsilon.real(), std::abs(epsilon.imag())));
      const Column& doubtful = loss != nullptr && std::isfinite(epsilon.real()) ? *loss : real;
      if (epsilon.imag() < 0) {
        found.n.add(omegas_[row], 0, where(row),
                    "the permittivity's imaginary part is negative; loss is a positive one");
      } else {
        add(found.n, row, doubtful, index.real());
        add(found.k, row, doubtful, index.imag());
      }
    }
  }

  TextTable table_;
  const Units& units_;
  std::vector<Column> columns_;  ///< All but the spectral one.
  std::size_t spectral_ = 0;
  std::vector<double> omegas_;
};

/// refractiveindex.info saves k as a second table, with a header of its own, under that of n.
std::size_t start_of_second_table(const std::string& text, const std::string& name) {
  bool is_below_numbers = false;
  bool is_below_header = false;
  for (const std::string_view line : lines_of(text, name)) {
    const std::string start = lower_case(line.substr(std::min(line.find_first_not_of(" \t\""), line.size()), 10));
    const bool is_header = start.starts_with("wl") || start.starts_with("wavelength");
    if (is_header && is_below_numbers) return line.data() - text.data();
    is_below_header = is_below_header || is_header;
    is_below_numbers = is_below_numbers || (is_below_header && start.find_first_of("0123456789") == 0);
  }
  return std::string::npos;
}

}  // namespace

OpticalConstants read_index_text(const std::string& text, const std::string& name, const Units& units,
                                 const IndexColumns& given) {
  OpticalConstants found;
  const std::size_t second = start_of_second_table(text, name);
  const std::string_view first_part = std::string_view(text).substr(0, second);
  Sheet({first_part, name}, units, given).read(given.column, false, second != std::string::npos, found);
  if (second == std::string::npos) return found;
  const std::string blank_lines(std::ranges::count(first_part, '\n'), '\n');  // So that lines keep their numbers.
  Sheet({blank_lines + text.substr(second), name}, units, given).read({}, true, false, found);
  return found;
}

}  // namespace undula::maxwell
