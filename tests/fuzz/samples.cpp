#include "tests/fuzz/samples.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <fstream>
#include <numeric>
#include <utility>

#include "src/io/text_file.hpp"

namespace undula {
namespace {

namespace fs = std::filesystem;

class ScratchFolder {
 public:
  ScratchFolder() {
    if (mkdtemp(path_.data()) == nullptr) throw std::runtime_error("cannot make " + path_);
  }
  ~ScratchFolder() { fs::remove_all(path_); }
  fs::path path() const { return path_; }

 private:
  std::string path_ = fs::temp_directory_path() / "undula-XXXXXX";
};

template <class T>
std::string bytes_of(T value, bool is_big_endian = false) {
  std::string bytes(sizeof(T), '\0');
  std::memcpy(bytes.data(), &value, sizeof(T));
  if (is_big_endian) std::ranges::reverse(bytes);
  return bytes;
}

/// `type` is as NumPy names it.
std::string bytes_as(std::string_view type, double value, bool is_big_endian = false) {
  if (type == "f4") return bytes_of(static_cast<float>(value), is_big_endian);
  if (type == "f8") return bytes_of(value, is_big_endian);
  std::string bytes = bytes_of(static_cast<std::int64_t>(value)).substr(0, type[1] - '0');
  if (is_big_endian) std::ranges::reverse(bytes);
  return bytes;
}

std::string_view random_type(Random& random) {
  return random.pick({"f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"});
}

ArraySample random_array(Random& random, int axes, int longest, std::string_view type) {
  ArraySample sample;
  for (int a = 0; a < axes; ++a) sample.shape.push_back(random.integer(2, longest));
  sample.values.resize(std::reduce(sample.shape.begin(), sample.shape.end(), 1, std::multiplies{}));
  for (double& value : sample.values)
    value = random.integer(type[0] == 'u' ? 0 : -100, 100) / (type[0] == 'f' ? 4.0 : 1.0);
  return sample;
}

/// The mark of a missing value, which no sample has.
constexpr double kMissing = 127;

void place_with_gaps(Random& random, ArraySample& sample) {
  sample.first = {random.integer(-999, 999) * 1e3, random.integer(-999, 999) / 4.0};
  sample.spacing = random.integer(1, 60) / 2.0;
  for (double& value : sample.values) value = random.one_in(20) ? NAN : value;
}

struct NumberStyle {
  NumberStyle(Random& random, bool may_have_comma)
      : format(random.pick({"{}", "{:.2f}", "{:+.4f}", "{:.6e}", "{:.5E}"})),
        mark(may_have_comma && random.one_in(3) ? ',' : '.') {}

  std::string operator()(double value) const {
    std::string text = fmt::format(fmt::runtime(format), std::isnan(value) ? kMissing : value);
    std::ranges::replace(text, '.', mark);
    return text;
  }

  const char* format;
  char mark;
};

/// A sign, a power of 16, and a fraction of 24 bits.
std::uint32_t ibm_float(double value) {
  if (value == 0) return 0;
  const auto power = static_cast<int>(std::floor(std::log2(std::abs(value)) / 4)) + 1;
  return (value < 0 ? 1U << 31U : 0) + ((64U + power) << 24U) +
         static_cast<std::uint32_t>(std::ldexp(std::abs(value), 24 - 4 * power));
}

}  // namespace

fs::path scratch_file(const std::string& name, std::string_view bytes) {
  static const ScratchFolder kFolder;
  fs::path path = kFolder.path() / name;
  fs::remove(path);  // Some file systems flush a file that is overwritten.
  std::ofstream(path, std::ios::binary) << bytes;
  return path;
}

FormulaSample random_formula(Random& random, int depth) {
  enum { kOr, kAnd, kNot, kComparison, kSum, kProduct, kSign, kPower, kAtom };
  if (depth == 0)
    return random.pick<FormulaSample>({{"x", 3, kAtom}, {"y", 0.5, kAtom}, {"2", 2, kAtom}, {".7", 0.7, kAtom}});
  const FormulaSample a = random_formula(random, depth - 1);
  const FormulaSample b = random_formula(random, random.integer(0, depth - 1));
  const auto within = [](const FormulaSample& part, int binding) {
    return part.binding < binding ? "(" + part.text + ")" : part.text;
  };
  const auto infix = [&](const char* symbol, int binding, double value) -> FormulaSample {
    const char* gap = binding < kNot || random.one_in(2) ? " " : "";
    const std::string left = within(a, binding == kComparison || binding == kPower ? binding + 1 : binding);
    return {left + gap + symbol + gap + within(b, binding == kPower ? kSign : binding + 1), value, binding};
  };
  switch (random.integer(0, 12)) {
    case 0: return infix("+", kSum, a.value + b.value);
    case 1: return infix("-", kSum, a.value - b.value);
    case 2: return infix("*", kProduct, a.value * b.value);
    case 3: return infix("/", kProduct, a.value / b.value);
    case 4: return infix("^", kPower, std::pow(a.value, b.value));
    case 5: return infix("<=", kComparison, a.value <= b.value ? 1 : 0);
    case 6: return infix("and", kAnd, a.value != 0 && b.value != 0 ? 1 : 0);
    case 7: return infix("or", kOr, a.value != 0 || b.value != 0 ? 1 : 0);
    case 8: return {"not " + within(a, kNot), a.value == 0 ? 1.0 : 0.0, kNot};
    case 9: return {"-" + within(a, kSign), -a.value, kSign};
    case 10: return {"sin(" + a.text + ")", std::sin(a.value), kAtom};
    case 11: return {"hypot(" + a.text + "," + b.text + ")", std::hypot(a.value, b.value), kAtom};
    default: return {"where(" + a.text + ", " + b.text + ", 3e0)", a.value != 0 ? b.value : 3, kAtom};
  }
}

Columns random_columns(Random& random, std::size_t count) {
  Columns columns(count, std::vector<double>(random.integer(3, 12)));
  for (std::vector<double>& column : columns) {
    for (double& value : column) value = random.integer(4, 32) / 4.0;
  }
  std::partial_sum(columns[0].begin(), columns[0].end(), columns[0].begin());
  return columns;
}

std::string table_text(Random& random, const std::vector<std::string>& headings, const Columns& columns) {
  const std::string separator = random.pick({",", ", ", ";", "\t", " ", "   "});
  const std::string end = random.pick({"\n", "\r\n", "\r"});
  const char* quote = random.one_in(5) && separator.back() != ' ' ? "\"" : "";
  const NumberStyle style(random, separator[0] != ',' || *quote != '\0');
  const auto line = [&](const std::vector<std::string>& cells) {
    return fmt::format("{0}{1}{0}{2}", quote, fmt::join(cells, quote + separator + quote), end);
  };
  std::string text = random.one_in(4) ? "\ufeff" : "";
  if (random.one_in(3)) text += random.pick({"Measured on 3 May in the large tank", "# Run 7, 12:30"}) + end + end;
  if (!headings.empty()) text += line(headings);
  for (std::size_t row = 0; row < columns[0].size(); ++row) {
    std::vector<std::string> cells(columns.size());
    std::ranges::transform(columns, cells.begin(), [&](const auto& column) { return style(column[row]); });
    text += line(cells);
    if (random.one_in(8)) text += random.pick({"", "# 1, 2 were dropped"}) + end;
  }
  return text.substr(0, text.size() - (random.one_in(2) ? end.size() : 0));
}

ArraySample random_ascii_grid(Random& random) {
  ArraySample sample = random_array(random, 2, random.pick({5, 30}), "f4");
  place_with_gaps(random, sample);
  const double inset = random.one_in(2) ? sample.spacing / 2 : 0;
  const std::string at = inset > 0 ? "llcorner" : "llcenter";
  std::vector<std::pair<std::string, double>> header{
      {"nrows", sample.shape[0]},
      {"ncols", sample.shape[1]},
      {"x" + at, sample.first[0] - inset},
      {"y" + at, sample.first[1] - static_cast<double>(sample.shape[0] - 1) * sample.spacing - inset},
      {"cellsize", sample.spacing},
      {"NODATA_value", kMissing}};
  std::shuffle(header.begin(), header.end(), random.engine());
  const std::string separator = random.pick({" ", "  ", "\t", ","});
  const std::string end = random.pick({"\n", "\r\n"});
  for (auto& [key, value] : header) {
    if (random.one_in(3)) std::ranges::transform(key, key.begin(), toupper);
    sample.bytes += fmt::format("{}{}{}{}", key, separator, value, end);
  }
  const NumberStyle style(random, separator != ",");
  const std::int64_t in_line = random.pick({sample.shape[1], std::ssize(sample.values), std::int64_t{1}});
  for (std::int64_t n = 0; n < std::ssize(sample.values); ++n)
    sample.bytes += style(sample.values[n]) + ((n + 1) % in_line == 0 ? end : separator);
  return sample;
}

ArraySample random_numpy(Random& random) {
  const std::string_view type = random_type(random);
  ArraySample sample = random_array(random, random.integer(1, 3), 6, type);
  const bool is_big_endian = random.one_in(3);
  const bool is_fortran = random.one_in(3);
  const std::string header =
      fmt::format("{{'descr': '{}{}', 'fortran_order': {}, 'shape': ({}{}), }}    \n", is_big_endian ? '>' : '<', type,
                  is_fortran ? "True" : "False", fmt::join(sample.shape, ", "), sample.shape.size() == 1 ? "," : "");
  const int version = random.integer(1, 3);
  sample.bytes = "\x93NUMPY" + bytes_as("u2", version) +
                 bytes_as(version == 1 ? "u2" : "u4", static_cast<double>(header.size())) + header;
  for (std::int64_t n = 0; n < std::ssize(sample.values); ++n) {
    std::int64_t transposed = 0;
    std::int64_t rest = n;
    for (const std::int64_t count : sample.shape)
      transposed = transposed * count + std::exchange(rest, rest / count) % count;
    sample.bytes += bytes_as(type, sample.values[is_fortran ? transposed : n], is_big_endian);
  }
  return sample;
}

ArraySample random_segy(Random& random) {
  const auto [format, type] = random.pick<std::pair<int, const char*>>(
      {{1, "f4"}, {2, "i4"}, {3, "i2"}, {5, "f4"}, {6, "f8"}, {8, "i1"}, {10, "u4"}, {11, "u2"}, {16, "u1"}});
  ArraySample sample = random_array(random, random.integer(2, 3), 4, type);
  const bool is_big_endian = random.one_in(2);
  const bool is_second_revision = random.one_in(2);
  const bool is_ibm = format == 1;
  const bool crosslines_are_slow = random.one_in(2) && sample.shape.size() == 3;
  const std::int64_t samples = sample.shape.back();
  const std::int64_t in_line = sample.shape.end()[-2];
  // The standard counts bytes from 1.
  const auto put = [&](std::string& header, int byte, auto value) {
    header.replace(byte - 1, sizeof(value), bytes_of(value, is_big_endian));
  };
  sample.bytes.resize(3600);
  put(sample.bytes, 3221, static_cast<std::int16_t>(is_second_revision ? 0 : samples));
  if (is_second_revision) {
    // The long count of samples, text headers up to one that says it is the last, a second header a trace, a trailer.
    sample.bytes[3500] = 2;
    put(sample.bytes, 3269, static_cast<std::int32_t>(samples));
    put(sample.bytes, 3505, std::int16_t{-1});
    put(sample.bytes, 3507, std::int32_t{1});
    put(sample.bytes, 3529, std::int32_t{1});
    sample.bytes += fmt::format("{:3200}", "((SEG: EndText))");
  }
  put(sample.bytes, 3225, static_cast<std::int16_t>(format));
  for (std::int64_t n = 0; n < std::ssize(sample.values); ++n) {
    const std::int64_t lines = std::ssize(sample.values) / samples / in_line;
    const std::int64_t trace = crosslines_are_slow ? n / samples % lines * in_line + n / samples / lines : n / samples;
    if (n % samples == 0) {
      std::string header(is_second_revision ? 480 : 240, '\0');
      put(header, 189, static_cast<std::int32_t>(100 + trace / in_line));
      put(header, 193, static_cast<std::int32_t>(7 + trace % in_line));
      sample.bytes += header;
    }
    const double value = sample.values[trace * samples + n % samples];
    sample.bytes += is_ibm ? bytes_of(ibm_float(value), is_big_endian) : bytes_as(type, value, is_big_endian);
  }
  if (is_second_revision) sample.bytes.append(3200, ' ');
  return sample;
}

std::string stl_bytes(Random& random, const Columns& xyz) {
  const std::size_t triangles = xyz[0].size() / 3;
  const NumberStyle style(random, false);
  std::string text = "solid part\n";
  std::string binary = std::string(80, ' ') + bytes_of(static_cast<std::uint32_t>(triangles));
  for (std::size_t n = 0; n < 3 * triangles; ++n) {
    if (n % 3 == 0) text += "facet normal 0 0 0\n outer loop\n";
    if (n % 3 == 0) binary.append(12, '\0');
    text += fmt::format("  vertex {} {} {}\n", style(xyz[0][n]), style(xyz[1][n]), style(xyz[2][n]));
    for (const std::vector<double>& column : xyz) binary += bytes_as("f4", column[n]);
    if (n % 3 == 2) text += " endloop\nendfacet\n";
    if (n % 3 == 2) binary.append(2, '\0');
  }
  return random.one_in(2) ? binary : text + "endsolid part\n";
}

std::string geojson_text(Random& random, const std::vector<std::vector<Vertex>>& rings) {
  const int kind = random.integer(0, 2);
  std::vector<std::string> parts;
  for (const std::vector<Vertex>& ring : rings) {
    std::string part = fmt::format("[{}]", ring);
    if (kind > 0) part = fmt::format(R"({{"type": "Polygon", "coordinates": {}}})", part);
    if (kind > 1) part = fmt::format(R"({{"type": "Feature", "properties": {{}}, "geometry": {}}})", part);
    parts.push_back(part);
  }
  const std::array openings{R"("MultiPolygon", "coordinates")", R"("GeometryCollection", "geometries")",
                            R"("FeatureCollection", "features")"};
  return fmt::format(R"({{"type": {}: [{}], "crs": {}}})", openings[kind], fmt::join(parts, ",\n"),
                     random.pick({"null", R"({"properties": {"name": "EPSG:32611"}})"}));
}

}  // namespace undula
