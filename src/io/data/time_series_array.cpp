// A TimeSeries whose values are an array.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <utility>

#include "src/io/data/array_file.hpp"
#include "src/io/data/time_series.hpp"
#include "src/io/dates.hpp"
#include "src/io/units.hpp"

namespace undula {

void TimeSeries::describe_samples(Section& section) {
  section.optional("every", every_, "An array: the time between its samples.").above(0);
  section.optional("start", start_, "With `every`: the time of the first sample. By default `time.start`.");
  section.optional("array_unit", array_unit_, "An array: the unit of its values, as a column's heading would give it.");
  Key& key = section.optional("times", times_, "An array: the time or date of each sample.").instead_of("every");
  key.read = [this](const Value& value) {
    if (value.node.children.empty()) value.reject("a list of times");
    const std::optional<Date> origin = start_date(value.document);
    for (Node& item : value.node.children) {
      const std::optional<Date> date = date_in(item);
      has_dates_ = has_dates_ || date;
      if (date && !origin) throw InputError("they are dates, so time.start must be one too");
      times_.push_back(date ? seconds_since(*origin, *date)
                            : Value{item, value.path, value.key, value.document}.number());
    }
  };
}

void TimeSeries::load_samples(ArrayFile& array, Document& document) {
  if (column_ || date_order_) throw InputError("column and date_order are for text tables");
  if (given_time_unit_) {
    if (has_dates_) throw InputError("its times are dates, which take no time_unit");
    // As in a table, a run without units counts in seconds.
    const double factor = required_unit_factor(*given_time_unit_, units_.time.empty() ? "s" : units_.time);
    if (every_) *every_ *= factor;
    if (start_) *start_ *= factor;
    for (double& time : times_) time *= factor;
  }
  ArrayIndex shape;
  for (const ArrayAxis& axis : array.axes()) shape.push_back(axis.count);
  if (shape.empty() || shape.size() > (may_have_rows_ ? 2 : 1) || std::ranges::min(shape) < 1)
    throw InputError(fmt::format("the array has shape [{}]; expected one axis of samples{}", fmt::join(shape, ", "),
                                 may_have_rows_ ? ", or a row of them for each element" : ""));
  if (!every_ && times_.empty()) throw InputError("an array needs `every`, the time between its samples, or `times`");
  const double first = start_.value_or(start_date(document) ? 0 : document.root().find("time")->find("start")->number);
  for (std::int64_t n = 0; every_ && n < shape.back(); ++n) times_.push_back(first + static_cast<double>(n) * *every_);
  if (std::ssize(times_) != shape.back())
    throw InputError(fmt::format("it has {} times for {} samples", times_.size(), shape.back()));
  if (std::ranges::adjacent_find(times_, std::greater_equal()) != times_.end()) throw InputError("its times must rise");

  if (array_unit_) heading_ = Heading(fmt::format("values ({})", *array_unit_));
  const double factor = factor_of_values("the array", document);
  factor_ = scale_ * factor;
  const ArrayWindow window = array.read(ArrayIndex(shape.size()), shape);
  for (std::int64_t row = 0; row < (shape.size() == 2 ? shape[0] : 1); ++row) {
    for (std::int64_t n = 0; n < shape.back(); ++n) {
      const double value = window.values[row * window.strides[0] + n * window.strides.back()];
      if (!std::isfinite(value))
        throw InputError(fmt::format("sample {} of the array, counted from 0, is {}", n, value));
      values_.push_back(value * scale_ * factor);
    }
  }
}

std::vector<TimeSeries> TimeSeries::take_rows() {
  if (values_.size() == times_.size()) return {};
  const std::vector<double> all = std::exchange(values_, {});
  std::vector<TimeSeries> rows;
  for (auto row = all.begin(); row != all.end(); row += std::ssize(times_))
    rows.emplace_back(*this).values_.assign(row, row + std::ssize(times_));
  values_ = rows[0].values_;
  return rows;
}

}  // namespace undula
