#include "src/io/data/time_series.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "src/formula/jumps.hpp"
#include "src/formula/spelling.hpp"
#include "src/io/data/memory_array.hpp"
#include "src/io/data/time_column.hpp"
#include "src/io/data/value_column.hpp"

namespace undula {
namespace {

Measure measure_of(const SeriesUnits& units) {
  if (!units.is_strict) return Measure::amplitude;
  return units.values.empty() ? Measure::rain : units.values[0] == "m" ? Measure::level : Measure::discharge;
}

std::optional<Conversion> unit_of(const std::string& name, const Heading& heading,
                                  const std::vector<std::string>& targets, const std::optional<std::string>& given) {
  try {
    return heading.unit(targets, given, "unit");
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", name, error.what()));
  }
}

/// Its first and last time. [time] is read before any series.
std::array<double, 2> span_of_run(const Document& document) {
  const Node* time = document.root().find("time");
  const auto find = [&](const char* key) { return time != nullptr ? time->find(key) : nullptr; };
  const std::optional<Date> start = start_date(document);
  const double first = start || find("start") == nullptr ? 0 : find("start")->number;
  if (find("end") == nullptr) return {first, INFINITY};
  const std::optional<Date> end = start ? date_in(*find("end")) : std::nullopt;
  return {first, end ? seconds_since(*start, *end) : find("end")->number};
}

/// A gauge's record has rows that are empty, say "Ice" or have a mark such as -9999. They are NaN here, and matter only
/// next to the run. There they are refused, unless the input has given `nodata`.
std::vector<double> values_with_gaps(const TextTable& table, std::size_t column, const TimeColumn& times,
                                     Measure measure, const std::vector<double>& nodata, const std::string& path,
                                     Document& document) {
  std::vector<double> values = times.are_dates || !nodata.empty() ? std::vector<double>() : table.column(column);
  for (std::size_t row = values.size(); row < table.rows(); ++row)
    values.push_back(parse_number(table.cell(row, column)).value_or(NAN));
  const std::vector<double> marks = nodata.empty() ? marks_of_gaps(values, measure) : nodata;
  std::vector<std::size_t> gaps;
  for (std::size_t row = 0; row < values.size(); ++row) {
    if (std::isfinite(values[row]) && std::ranges::count(marks, values[row]) == 0) continue;
    values[row] = NAN;
    gaps.push_back(row);
  }
  if (gaps.empty()) return values;
  std::erase_if(gaps, [&, run = span_of_run(document)](std::size_t row) {
    const auto [from, to] =
        std::minmax(times.values[row > 0 ? row - 1 : 0], times.values[std::min(row + 1, values.size() - 1)]);
    return to <= run[0] || from >= run[1];
  });
  if (gaps.empty()) return values;
  const std::string& cell = table.cell(gaps[0], column);
  if (!nodata.empty()) {
    document.warn(path, fmt::format("the run passes over rows without a value: {} of {}, from line {}", gaps.size(),
                                    table.name(), table.line_of(gaps[0])));
    return values;
  }
  if (const std::optional<double> mark = parse_number(cell); mark && std::isfinite(*mark))
    table.refuse(gaps[0], fmt::format("{} looks like a mark for a missing value, which the run needs; nodata = {} "
                                      "passes over such rows, and any other nodata takes it as it is",
                                      quote(cell), *mark));
  table.refuse(gaps[0],
               fmt::format("the run needs a number in column {}, found {}{}", column + 1, quote(cell),
                           measure == Measure::amplitude ? "" : "; with nodata, as -9999, it passes over such rows"));
}

}  // namespace

void TimeSeries::describe(Section& section) {
  path_ = section.path();
  section.required("file", file_,
                   "A text table. Times are in its column of dates, the one headed `t` or `time`, or else the first. "
                   "Or an array of values: a NumPy file (.npy), or one from Python.");
  describe_samples(section);
  section
      .optional("column", column_,
                "The values' column, by header or counted from 1. By default the one headed as what is wanted, or else "
                "the next one of numbers after the times.")
      .at_least(1);
  const auto nodata = std::make_shared<std::vector<double>>();
  if (units_.is_strict) {
    section.optional("unit", given_unit_, "Of the values, if their heading has none. By default SI. Not for rain.");
    section.optional("nodata", *nodata,
                     "Marks for a missing value. With it, rows that have one or no number are passed over.");
  }
  section.optional("time_unit", given_time_unit_,
                   "Of the times, if their heading has none, as in `min` or `days since 2021-07-01`. By default the "
                   "run's.");
  section.optional("date_order", date_order_, "For dates such as 01/02/2021, if no row of the table settles it.")
      .one_of({"day_first", "month_first"});
  section.optional("scale", scale_, "A factor on the values, beside that of their unit.");
  section.optional("interpolation", interpolation_, "With `step`, a value holds until the next row's time.")
      .one_of({"linear", "step"});
  section.optional("outside", outside_, "Before the first time and after the last.").one_of({"error", "hold", "zero"});
  section.then([this, nodata, document = section.document()] {
    if (const auto array = document->array_named(file_)) return load_samples(*open_in_memory(array), *document);
    if (file_.extension() == ".npy") return load_samples(*open_numpy(file_), *document);
    if (every_ || start_ || array_unit_ || !times_.empty())
      throw InputError("every, start, times and array_unit are for an array; a text table has its own");
    // Many series may be columns of one table.
    load(*document->memo().of<TextTable>("table " + file_.string(), "", [this] { return TextTable::load(file_); }),
         *nodata, *document);
  });
}

std::size_t TimeSeries::named_column(const TextTable& table, const std::vector<std::size_t>& time_columns) const {
  const std::size_t times = time_columns[0];
  const auto is_free = [&](std::size_t n) { return n < table.width() && std::ranges::count(time_columns, n) == 0; };
  if (column_->number) {
    const auto index = static_cast<std::size_t>(*column_->number - 1);
    if (is_free(index)) return index;
    throw InputError(fmt::format("column {} holds no values: {} has columns 1 to {}, with the times in column {}",
                                 index + 1, table.name(), table.width(), times + 1));
  }
  const std::string name = lower_case(column_->name);
  std::vector<std::string> names = table.header();
  if (std::ranges::count(names, name) == 0) {
    for (std::size_t n = 0; n < names.size(); ++n) names[n] = table.heading(n).name();
  }
  const auto matches = std::ranges::count(names, name);
  if (matches == 1) return std::ranges::find(names, name) - names.begin();
  throw InputError(fmt::format("{} has {} column {}{}", table.name(), matches == 0 ? "no" : "more than one",
                               quote(column_->name), matches == 0 ? suggest(name, table.header()) : ""));
}

/// From the unit of its heading, beside `scale`.
double TimeSeries::factor_of_values(const std::string& name, Document& document) {
  if (given_unit_ && units_.values.empty()) throw InputError("its unit goes beside it, in the table of the source");
  const Conversion conversion =
      (units_.is_strict && !units_.values.empty() ? unit_of(name, heading_, units_.values, given_unit_)
                                                  : heading_.find_unit(units_.values))
          .value_or(Conversion{});
  unit_ = conversion.to;
  if (unit_.empty() && !units_.values.empty() && !heading_.notes().empty())
    document.warn(path_, fmt::format("{} is no unit of {}, so the values of {} are taken as they are",
                                     quote(heading_.notes().back()), fmt::join(units_.values, " or "), name));
  // A scale of 0.0283 beside "Q (cfs)" says the same as the heading, and both together would be a slip.
  const bool is_converted_by_scale =
      conversion.factor != 1 && std::abs(std::abs(scale_) / conversion.factor - 1) < 0.02;
  if (is_converted_by_scale)
    document.warn(path_, fmt::format("scale is taken as the conversion from {}, which is made only once; leave it out",
                                     conversion.from));
  return is_converted_by_scale ? 1 : conversion.factor;
}

void TimeSeries::load(const TextTable& table, const std::vector<double>& nodata, Document& document) {
  const DateOrder order = !date_order_                  ? DateOrder::none
                          : *date_order_ == "day_first" ? DateOrder::day_first
                                                        : DateOrder::month_first;
  const std::optional<Date> start = start_date(document);
  TimeColumn times = TimeColumn::read(table, {units_.time, given_time_unit_, order, start});
  if (!times.doubt.empty()) document.warn(path_, times.doubt);
  const Measure measure = measure_of(units_);
  const auto [column, doubt] =
      column_ ? ValueColumn{named_column(table, times.columns)} : ValueColumn::choose(table, times.columns, measure);
  if (!doubt.empty()) document.warn(path_, doubt);
  heading_ = heading_of_values(table, column);
  const double factor = factor_of_values(table.name(), document);
  factor_ = scale_ * factor;
  values_ = values_with_gaps(table, column, times, measure, nodata, path_, document);
  times_ = std::move(times.values);
  // Gauge services often put the newest row first.
  const bool falls = times.are_dates && times_.back() < times_.front();
  for (std::size_t row = 0; row < times_.size(); ++row) {
    values_[row] = values_[row] * scale_ * factor;
    if (!std::isfinite(times_[row] - times_[0]) || std::isinf(values_[row]))
      table.refuse(row, "with time_unit and scale, this row is past the range of double precision");
    if (row > 0 && (falls ? times_[row] >= times_[row - 1] : times_[row] <= times_[row - 1]))
      table.refuse(row, fmt::format("times must {}, but {} follows {}", falls ? "keep falling" : "rise",
                                    times.text(table, row), times.text(table, row - 1)));
  }
  std::vector<std::size_t> rows;
  for (std::size_t row = 0; row < times_.size(); ++row) {
    if (!std::isnan(values_[row])) rows.push_back(row);
  }
  if (rows.empty()) throw InputError(fmt::format("{} has no number in column {}", table.name(), column + 1));
  if (falls) std::ranges::reverse(rows);
  if (times.are_dates) dates_ = fmt::format(" ({} to {})", times.text(table, rows[0]), times.text(table, rows.back()));
  for (std::vector<double>* all : {&times_, &values_}) {
    std::vector<double> kept(rows.size());
    std::ranges::transform(rows, kept.begin(), [&](std::size_t row) { return (*all)[row]; });
    *all = std::move(kept);
  }
}

void TimeSeries::replace_by_steps(std::vector<double> times, std::vector<double> values) {
  times_ = std::move(times);
  values_ = std::move(values);
  interpolation_ = "step";
}

Curve TimeSeries::curve() const {
  return {formula_.code().data(), static_cast<int>(formula_.code().size()), times_.data(),
          values_.data(),         static_cast<int>(times_.size()),          interpolation_ == "step",
          outside_ == "zero"};
}

void TimeSeries::spread(double time, double weight, std::span<double> samples) const {
  // The curve through the nearest rows tells the share of each.
  const auto after = std::ranges::upper_bound(times_, time) - times_.begin();
  const std::ptrdiff_t first = std::max<std::ptrdiff_t>(after - 2, 0);
  Curve near = curve();
  near.times += first;
  near.rows = static_cast<int>(std::min(after + 2, std::ssize(times_)) - first);
  for (int n = 0; n < near.rows; ++n) {
    std::array<double, 4> unit{};
    unit[n] = 1;
    near.values = unit.data();
    samples[first + n] += weight * near(time);
  }
}

std::array<double, 2> TimeSeries::range(double start, double end) const {
  const int samples = is_table() ? 1 : 1 << 14;  // A table has its extremes at its rows.
  std::vector<double> values;
  for (int n = 0; n <= samples; ++n) values.push_back((*this)(std::lerp(start, end, static_cast<double>(n) / samples)));
  for (std::size_t row = 0; row < times_.size(); ++row) {
    if (times_[row] >= start && times_[row] <= end) values.push_back(values_[row]);
  }
  if (times_.empty() && end > start) {  // Samples miss a short pulse.
    const Interval seen = extremes(formula_, {start, end});
    values.insert(values.end(), {seen.lower, seen.upper});
  }
  if (!std::ranges::all_of(values, [](double value) { return std::isfinite(value); })) return {NAN, NAN};
  return {std::ranges::min(values), std::ranges::max(values)};
}

std::vector<double> TimeSeries::jumps(double start, double end) const {
  constexpr std::size_t kMost = 1'000'000;
  if (end <= start) return {};
  if (auto times = Jumps(formula_).within({start, end}, kMost)) return std::move(*times);
  throw InputError(fmt::format("it jumps more than {} times during the run", kMost));
}

void TimeSeries::require_cover(double start, double end) const {
  if (times_.empty() || outside_ != "error") return;
  const double slack = 1e-6 * (end - start);
  if (start >= times_.front() - slack && end <= times_.back() + slack) return;
  throw InputError(fmt::format(
      R"({} covers times from {} to {}{}, but the run goes from {} to {}; outside = "zero" or "hold" would continue it)",
      quote(file_.string()), times_.front(), times_.back(), dates_, start, end));
}

bool TimeSeries::warn_if_zero(double start, double end, Document& document) const {
  if (path_.empty() || end <= start || varies_in_space() || range(start, end) != std::array{0.0, 0.0}) return false;
  std::string doubt = "it is zero for the whole run";
  if (std::ranges::any_of(values_, [](double value) { return value != 0; })) {
    doubt += fmt::format(", from {} to {}; the times of its table go from {} to {}{}", start, end, times_.front(),
                         times_.back(), dates_.empty() ? ", so check their unit, or give their time_unit" : dates_);
  }
  document.warn(path_, doubt);
  return true;
}

}  // namespace undula
