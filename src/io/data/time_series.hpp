// A quantity that varies in time: a number, a formula, or a table in a file.
#pragma once

#include "kernels/formula/curve.hpp"
#include "src/device/buffer.hpp"
#include "src/io/data/heading.hpp"
#include "src/io/input/section.hpp"

namespace undula {

class ArrayFile;
class TextTable;

/// A column of a table, by its number from 1 or its name in the header.
struct ColumnChoice {
  std::optional<int> number;
  std::string name;
};

template <>
struct Codec<ColumnChoice> {
  static void declare(Key& key, const ColumnChoice& /*target*/) { key.type = "integer or text"; }
  static void read(const Value& value, ColumnChoice& target) {
    if (value.node.is_number()) target.number = value.integer();
    if (!value.node.is_number()) target.name = value.text();
  }
};

/// What the columns of a series' table are converted to.
struct SeriesUnits {
  std::string time = "s";  ///< Empty if the run has no units.
  /// The values go to the first of these that fits their unit.
  std::vector<std::string> values = {};
  /// Whether they must fit one. Else they are an amplitude, and other units leave them as they are.
  bool is_strict = false;
};

class TimeSeries {
 public:
  explicit TimeSeries(double value = 0) : formula_(value) {}

  /// Before it is read.
  void convert_to(SeriesUnits units) { units_ = std::move(units); }
  void allow_rows() { may_have_rows_ = true; }
  void read_plain(const Value& value) { read_formula(value, false); }
  void describe(Section& section);

  /// Of an array of two axes, a series for each row. This one is then left as the first.
  std::vector<TimeSeries> take_rows();

  /// From here on, its table has these rows, each of which holds until the next.
  void replace_by_steps(std::vector<double> times, std::vector<double> values);

  /// It points into this series.
  Curve curve() const;
  double operator()(double time) const { return curve()(time); }
  /// For a table. The transpose of that: adds `weight` times what each of its values gives at that time.
  void spread(double time, double weight, std::span<double> samples) const;
  const std::vector<double>& times() const { return times_; }
  /// From the values in its file to its own.
  double factor() const { return factor_; }
  /// The lowest and highest value from `start` to `end`, both NaN if any is not finite.
  std::array<double, 2> range(double start, double end) const;
  /// The times between those at which a formula jumps or kinks. Throws InputError if they are too many.
  std::vector<double> jumps(double start, double end) const;
  bool varies_in_space() const { return formula_.uses(0) || formula_.uses(1); }
  /// Throws InputError unless it has a value at every time from `start` to `end`.
  void require_cover(double start, double end) const;
  /// Warns if it is zero all that while, and then returns true.
  bool warn_if_zero(double start, double end, Document& document) const;

  /// Its key; empty if the input does not have it.
  const std::string& path() const { return path_; }
  bool is_table() const { return !times_.empty(); }
  const std::string& time_unit() const { return units_.time; }
  /// Of a table's values, and which of the `SeriesUnits` they were converted to, if any.
  const Heading& heading() const { return heading_; }
  const std::string& unit() const { return unit_; }

 protected:
  void read_formula(const Value& value, bool of_space) {
    path_ = value.path;
    formula_ = value.formula(of_space, true);
  }

 private:
  void load(const TextTable& table, const std::vector<double>& nodata, Document& document);
  void describe_samples(Section& section);
  void load_samples(ArrayFile& array, Document& document);
  double factor_of_values(const std::string& name, Document& document);
  std::size_t named_column(const TextTable& table, const std::vector<std::size_t>& time_columns) const;

  SeriesUnits units_;
  std::string path_;
  Formula formula_;
  std::filesystem::path file_;
  std::optional<ColumnChoice> column_;
  std::optional<std::string> given_unit_;
  std::optional<std::string> given_time_unit_;
  std::optional<std::string> date_order_;
  std::optional<std::string> array_unit_;
  std::optional<double> every_;
  std::optional<double> start_;
  bool has_dates_ = false;  ///< Among an array's `times`.
  bool may_have_rows_ = false;
  double scale_ = 1;
  double factor_ = 1;
  std::string interpolation_ = "linear";
  std::string outside_ = "error";
  std::vector<double> times_;
  std::vector<double> values_;
  Heading heading_;
  std::string unit_;
  std::string dates_;  ///< The first and the last, for messages.
};

template <>
struct Codec<TimeSeries> {
  static void declare(Key& key, const TimeSeries& /*target*/) { key.type = "formula of t"; }
  static void read(const Value& value, TimeSeries& target) { target.read_plain(value); }
};

/// Owns a copy of a series in device memory.
class DeviceCurve {
 public:
  DeviceCurve(Stream& stream, const TimeSeries& series)
      : curve_(series.curve()),
        code_(stream, {curve_.code, curve_.code + curve_.length}),
        times_(stream, {curve_.times, curve_.times + curve_.rows}),
        values_(stream, {curve_.values, curve_.values + curve_.rows}) {
    curve_.code = code_.data();
    curve_.times = times_.data();
    curve_.values = values_.data();
  }

  const Curve& curve() const { return curve_; }

 private:
  Curve curve_;
  Buffer<Instruction> code_;
  Buffer<double> times_;
  Buffer<double> values_;
};

}  // namespace undula
