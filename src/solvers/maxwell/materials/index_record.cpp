// The YAML records of the refractiveindex.info database (Polyanskiy, Sci. Data 11, 94). Wavelengths are in µm.
#include <fmt/format.h>
#include <yaml-cpp/yaml.h>

#include <cmath>
#include <numbers>

#include "src/formula/spelling.hpp"
#include "src/io/data/text_cells.hpp"
#include "src/solvers/maxwell/materials/optical_constants.hpp"

namespace undula::maxwell {
namespace {

constexpr std::size_t kMostEntries = 8;
/// A formula is sampled this far apart in the logarithm of the wavelength.
constexpr double kFormulaStep = 0.002;
constexpr double kMostFormulaRows = 10'000;

std::vector<double> numbers_in(std::string_view line) {
  std::vector<double> numbers;
  for (const std::string& cell : cells_of(line, ' ')) numbers.push_back(parse_number(cell).value_or(NAN));
  return numbers;
}

/// n by the database's formula of that number. Its coefficients count from 1, and those left out are zero.
double formula_index(int formula, const std::vector<double>& coefficients, double lambda) {
  const auto c = [&](std::size_t n) { return n <= coefficients.size() ? coefficients[n - 1] : 0; };
  const auto sum_from = [&](std::size_t first, const auto& term) {
    double sum = 0;
    for (std::size_t n = first; n <= coefficients.size(); n += 2) sum += c(n) == 0 ? 0 : c(n) * term(c(n + 1));
    return sum;
  };
  const double square = lambda * lambda;
  const auto power = [&](double exponent) { return std::pow(lambda, exponent); };
  const auto pole = [&](std::size_t n) {
    return c(n) == 0 ? 0 : c(n) * power(c(n + 1)) / (square - std::pow(c(n + 2), c(n + 3)));
  };
  switch (formula) {
    case 1: return std::sqrt(1 + c(1) + sum_from(2, [&](double at) { return square / (square - at * at); }));
    case 2: return std::sqrt(1 + c(1) + sum_from(2, [&](double at) { return square / (square - at); }));
    case 3: return std::sqrt(c(1) + sum_from(2, power));
    case 4: return std::sqrt(c(1) + pole(2) + pole(6) + sum_from(10, power));
    case 5: return c(1) + sum_from(2, power);
    case 6: return 1 + c(1) + sum_from(2, [&](double at) { return 1 / (at - 1 / square); });
    case 7: {
      const double l = 1 / (square - 0.028);
      return c(1) + c(2) * l + c(3) * l * l + c(4) * square + c(5) * power(4) + c(6) * power(6);
    }
    case 8: {
      const double ratio = c(1) + c(2) * square / (square - c(3)) + c(4) * square;  // (n² − 1) / (n² + 2)
      return std::sqrt((1 + 2 * ratio) / (1 - ratio));
    }
    default:
      return std::sqrt(c(1) + c(2) / (square - c(3)) + c(4) * (lambda - c(5)) / (std::pow(lambda - c(5), 2) + c(6)));
  }
}

class RecordReader {
 public:
  RecordReader(std::string name, const Units& units)
      : name_(std::move(name)), micron_(units.metres > 0 ? 1e-6 / units.metres : 1) {}

  OpticalConstants read(const YAML::Node& entries) {
    if (!entries || !entries.IsSequence() || entries.size() > kMostEntries)
      throw InputError(name_ + " has no short list DATA, as the records of refractiveindex.info have");
    for (const YAML::Node& entry : entries) {
      const std::string type = text_of(entry, "type");
      if (type == "tabulated nk" || type == "tabulated n" || type == "tabulated k") {
        read_rows(text_of(entry, "data"), type.substr(type.find(' ') + 1));
      } else if (type.starts_with("formula ") && type.size() == 9 && type[8] >= '1' && type[8] <= '9') {
        read_formula(entry, type[8] - '0');
      } else {
        throw InputError(fmt::format("{} has data of type {}; expected tabulated n, k or nk, or formula 1 to 9", name_,
                                     quote(type)));
      }
    }
    return std::move(constants_);
  }

 private:
  std::string text_of(const YAML::Node& entry, const char* key) const {
    if (entry.IsMap() && entry[key] && entry[key].IsScalar()) return entry[key].Scalar();
    throw InputError(fmt::format("an entry of DATA in {} has no {}", name_, key));
  }

  double omega_of(double lambda) const {
    const double omega = 2 * std::numbers::pi / (lambda * micron_);
    if (std::isnormal(omega) && omega > 0) return omega;
    throw InputError(fmt::format("{} has the wavelength {}; expected a positive number", name_, lambda));
  }

  std::string where(double lambda) const { return fmt::format("{}, at {:.6g} µm", name_, lambda); }

  void read_rows(const std::string& data, const std::string& letters) {
    for (const std::string_view line : lines_of(data, name_)) {
      std::vector<double> row = numbers_in(line);
      if (row.empty()) continue;
      if (row.size() != letters.size() + 1) row = {row[0], NAN, NAN};
      for (std::size_t n = 0; n < letters.size(); ++n)
        (letters[n] == 'n' ? constants_.n : constants_.k).add_index(omega_of(row[0]), row[n + 1], where(row[0]));
    }
  }

  void read_formula(const YAML::Node& entry, int formula) {
    constexpr std::size_t kMostCoefficients = 100;
    const std::vector<double> range = numbers_in(text_of(entry, entry["range"] ? "range" : "wavelength_range"));
    const std::vector<double> coefficients = numbers_in(text_of(entry, "coefficients"));
    if (range.size() != 2 || !(omega_of(range[0]) > omega_of(range[1])) || coefficients.size() > kMostCoefficients)
      throw InputError(name_ + " has a formula without a rising wavelength_range, or with over 100 coefficients");
    const double span = std::log(range[1]) - std::log(range[0]);
    const int parts = static_cast<int>(std::clamp(span / kFormulaStep, 1.0, kMostFormulaRows));
    for (int n = 0; n <= parts; ++n) {
      const double lambda = n == parts ? range[1] : range[0] * std::exp(span * n / parts);
      constants_.n.add_index(omega_of(lambda), formula_index(formula, coefficients, lambda), where(lambda));
    }
  }

  std::string name_;
  double micron_;  ///< In the input's unit of length.
  OpticalConstants constants_;
};

}  // namespace

OpticalConstants read_index_record(const std::string& text, const std::string& name, const Units& units) {
  try {
    const YAML::Node record = YAML::Load(text);
    return RecordReader(name, units).read(record.IsMap() ? record["DATA"] : YAML::Node());
  } catch (const YAML::Exception& error) {
    throw fault_in_line(name, error.mark.line + 1, "this is not valid YAML: " + error.msg);
  }
}

}  // namespace undula::maxwell
