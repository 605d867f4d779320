#include "src/io/units.hpp"

#include <fmt/format.h>
#include <udunits2.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <mutex>
#include <regex>
#include <vector>

#include "src/formula/spelling.hpp"
#include "src/mesh/failure.hpp"

namespace undula {
namespace {

constexpr std::size_t kLongestUnit = 80;

using Unit = std::unique_ptr<ut_unit, decltype(&ut_free)>;

/// `text` in the grammar of UDUNITS, with the spellings that it lacks or reads otherwise than people mean them.
std::string respelled(std::string text) {
  using Rule = std::pair<std::regex, const char*>;
  const auto rule = [](const char* from, const char* to) { return Rule{std::regex(from, std::regex::icase), to}; };
  static const std::vector<Rule> kRules{
      rule("⁻|−", "-"),
      rule("¹", "1"),
      rule("²", "2"),
      rule("³", "3"),
      rule("\u00a0", " "),
      rule(R"(\^\{(-?\d)\})", "^$1"),
      rule(R"(\b(us[ _-]?survey[ _]f(oo|ee)t|ft[ _-]?us|us[ _-]ft|foot[ _]us)\b)", "US_survey_foot"),
      // A height's datum is no part of its unit.
      rule(R"(^(m|ft|feet|met(?:er|re)s) ?(a\.?s\.?l\.?|a?msl|a?odn?|ahd|nap|nh?n|n[ag]vd ?\d*|mllw)$)", "$1"),
      rule(R"(\b(cms|cumecs?|m3s)$)", "m3/s"),
      rule(R"(\b(k?)(cfs|cusecs?)$)", "1$1 ft3/s"),
      rule("^1k ", "1000 "),
      rule(R"(\blps$)", "L/s"),
      rule(R"(\bgpm$)", "gallon/min"),
      rule(R"(\bmgd$)", "1e6 gallon/day"),
      rule(R"(\b(?:cubic|cu\.?) ([a-z]+))", "$1^3"),
      rule(R"(\b(mm|cm|in)(h|hr|d|day)-1)", "$1/$2"),
      rule(R"(\b(m|ft)([23])([a-z]))", "$1$2 $3"),
      rule(R"((/|\bper) ?(\d+(?:\.\d+)?) ?([a-z]+))", "/($2 $3)"),
      rule(R"(\b(hr|min)s\b)", "$1"),
      rule("^mb$", "millibar"),
      rule(R"(\bmillis\b)", "ms"),
      rule(R"(\bdegs?\b)", "degree"),
      rule(R"(\bhartrees?\b)", "(27.211386245988 eV)"),
      rule(R"(\bbohrs?\b)", "(5.29177210903e-11 m)"),
      rule(R"(\bev\b)", "eV"),
      rule(R"(\bmev\b)", "meV"),
      rule(R"(\bhz\b)", "Hz"),
      rule(R"(\bkhz\b)", "kHz"),
      rule(R"(\bmhz\b)", "MHz"),
      rule(R"(\bghz\b)", "GHz"),
      rule(R"(\bthz\b)", "THz"),
      {std::regex(R"(\bM[Ll]/D\b)"), "ML/d"},  // In small letters it would be millilitres.
      {std::regex(R"(\bM([ms])\b)"), "m$1"},   // A capital at the start of a word, rather than mega.
  };
  for (const auto& [from, to] : kRules) text = std::regex_replace(text, from, to);
  text.erase(text.find_last_not_of(' ') + 1);
  return text.erase(0, text.find_first_not_of(' '));
}

/// The library keeps its parser's state and its handler of messages in globals. This holds both while it lives.
class Library {
 public:
  Library() : lock_(mutex()), handler_(ut_set_error_message_handler(ut_ignore)) {}
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;
  ~Library() { ut_set_error_message_handler(handler_); }

  /// Null if it is no unit.
  Unit parse(std::string_view text) const {
    const bool is_plain = text.size() <= kLongestUnit &&
                          std::ranges::count(text, '(') == std::ranges::count(text, ')') &&
                          std::ranges::none_of(text, [](unsigned char c) { return c < ' '; });
    return {is_plain ? ut_parse(system(), respelled(std::string(text)).c_str(), UT_UTF8) : nullptr, ut_free};
  }

 private:
  static std::mutex& mutex() {
    static std::mutex mutex;
    return mutex;
  }

  static const ut_system* system() {
    static const std::unique_ptr<ut_system, decltype(&ut_free_system)> kSystem(ut_read_xml(nullptr), ut_free_system);
    if (kSystem) return kSystem.get();
    ut_status source{};
    throw InputError(fmt::format("cannot read {}, the database of UDUNITS-2; install it, or set UDUNITS2_XML_PATH",
                                 quote(ut_get_path_xml(nullptr, &source))));
  }

  std::scoped_lock<std::mutex> lock_;
  ut_error_message_handler handler_;
};

/// UDUNITS also converts by reciprocals, offsets and logarithms, which are no factors.
std::optional<double> factor_between(const Unit& from, const Unit& to) {
  if (!from) return {};
  const std::unique_ptr<cv_converter, decltype(&cv_free)> converter(ut_get_converter(from.get(), to.get()), cv_free);
  if (!converter) return {};
  const double factor = cv_convert_double(converter.get(), 1);
  if (!std::isnormal(factor) || factor < 0 || cv_convert_double(converter.get(), 2) != 2 * factor) return {};
  // From µs to ms is 0.001, and not its neighbour.
  const double round = std::stod(fmt::format("{:.11e}", factor));
  return std::abs(round - factor) < 1e-15 * factor ? round : factor;
}

}  // namespace

std::optional<double> unit_factor(std::string_view from, std::string_view to) {
  if (from == to) return 1;
  const Library library;
  const Unit target = library.parse(to);
  const Unit as_written = library.parse(from);
  const Unit lowered = library.parse(lower_case(from));
  if (!target || (!as_written && !lowered))
    throw InputError(fmt::format("{} is not a unit that UDUNITS-2 knows", quote(target ? from : to)));
  const std::optional<double> factor = factor_between(as_written, target);
  return factor ? factor : factor_between(lowered, target);
}

std::optional<double> water_unit_factor(std::string_view from, std::string_view to) {
  if (const std::optional<double> factor = unit_factor(from, to)) return factor;
  if (const std::optional<double> factor = unit_factor(from, fmt::format("({}) (1000 kg/m3)", to))) return factor;
  return unit_factor(from, fmt::format("({}) / (1000 kg/m3)", to));
}

double required_unit_factor(std::string_view from, std::string_view to) {
  if (const std::optional<double> factor = unit_factor(from, to)) return *factor;
  throw InputError(fmt::format("{} cannot be converted to {}", quote(from), to));
}

bool is_known_unit(std::string_view text) {
  const Library library;
  return library.parse(text) || library.parse(lower_case(text));
}

}  // namespace undula
