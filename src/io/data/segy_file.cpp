// Models in SEG-Y: a trace for each place, with depth along it.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <segyio/segy.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "src/formula/spelling.hpp"
#include "src/io/data/array_file.hpp"
#include "src/mesh/failure.hpp"

namespace undula {
namespace {

class SegyFile final : public ArrayFile {
 public:
  SegyFile(const std::filesystem::path& path, ArrayIndex shape)
      : name_(quote(path.string())), shape_(std::move(shape)), file_(segy_open(path.c_str(), "rb"), segy_close) {
    if (!file_) throw InputError(fmt::format("cannot read {}", name_));
    std::array<char, SEGY_BINARY_HEADER_SIZE> header{};
    if (segy_binheader(file_.get(), header.data()) != SEGY_OK)
      throw InputError(fmt::format("{} is truncated: it ends within the 3600 bytes of SEG-Y's headers", name_));
    // Files seldom mark their byte order, but the code of the format is small only in the right one.
    const bool is_little_endian = segy_format(header.data()) % 256 == 0;
    format_ = is_little_endian ? segy_format(header.data()) / 256 : segy_format(header.data());
    if (format_ != SEGY_IBM_FLOAT_4_BYTE && format_ != SEGY_IEEE_FLOAT_4_BYTE)
      throw InputError(fmt::format("{} has sample format {}; expected IBM (1) or IEEE (5) floats", name_, format_));
    check(segy_set_format(file_.get(), format_ | (is_little_endian ? SEGY_LSB : SEGY_MSB)));
    check(segy_binheader(file_.get(), header.data()));
    samples_ = static_cast<std::uint16_t>(segy_samples(header.data()));
    start_ = segy_trace0(header.data());
    if (samples_ == 0) throw InputError(fmt::format("the binary header of {} gives no count of samples", name_));
    if (segy_traces(file_.get(), &traces_, start_, trace_bytes()) != SEGY_OK || traces_ == 0)
      throw InputError(fmt::format("{} is truncated: its {} bytes are not whole traces of {} samples", name_,
                                   std::filesystem::file_size(path), samples_));
    segy_mmap(file_.get());
    arrange(2);
  }

  void arrange(int dimension) override {
    if (std::ssize(axes_) == dimension) return;
    axes_ = {{traces_, "x"}, {samples_, "y"}};
    if (dimension == 1 && traces_ == 1) axes_ = {{samples_, "x"}};
    if (dimension == 3) {
      const std::int64_t line = shape_.size() == 3 ? shape_[1] : traces_in_line();
      axes_ = {{traces_ / line, "y"}, {line, "x"}, {samples_, "z"}};
    }
    const bool fits =
        std::ranges::equal(shape_, axes_, {}, {}, &ArrayAxis::count) && (dimension != 3 || traces_ % shape_[1] == 0);
    if (std::ssize(shape_) == dimension && !fits)
      throw InputError(fmt::format("{} has {} traces of {} samples, which is not the shape [{}]", name_, traces_,
                                   samples_, fmt::join(shape_, ", ")));
  }

  bool may_be_stretched() const override { return false; }

  ArrayWindow read(const ArrayIndex& start, const ArrayIndex& count) override {
    ArrayWindow window{{}, strides_of(count)};
    window.values.reserve(window.strides[0] * count[0]);
    std::vector<float> part(count.back());
    const auto first = static_cast<int>(start.back());
    for (std::int64_t n = 0; n < window.strides[0] * count[0]; n += count.back()) {
      std::int64_t trace = 0;
      for (std::size_t a = 0; a + 1 < count.size(); ++a)
        trace = trace * axes_[a].count + start[a] + n / window.strides[a] % count[a];
      check(segy_readsubtr(file_.get(), static_cast<int>(trace), first, first + static_cast<int>(part.size()), 1,
                           part.data(), nullptr, start_, trace_bytes()));
      check(segy_to_native(format_, std::ssize(part), part.data()));
      window.values.insert(window.values.end(), part.begin(), part.end());
    }
    return window;
  }

 private:
  int trace_bytes() const { return segy_trsize(format_, samples_); }
  void check(int status) const {
    if (status != SEGY_OK) throw InputError(fmt::format("cannot read {}: segyio's error {}", name_, status));
  }

  std::array<int, 2> line_numbers(int trace) const {
    std::array<char, SEGY_TRACE_HEADER_SIZE> header{};
    check(segy_traceheader(file_.get(), trace, header.data(), start_, trace_bytes()));
    std::array<int, 2> numbers{};
    check(segy_get_field(header.data(), SEGY_TR_INLINE, numbers.data()));
    check(segy_get_field(header.data(), SEGY_TR_CROSSLINE, &numbers[1]));
    return numbers;
  }

  /// How long the inline number, or else the crossline number, stays the same.
  int traces_in_line() const {
    const std::array<int, 2> first = line_numbers(0);
    const int slow = traces_ > 1 && line_numbers(1)[0] != first[0] ? 1 : 0;
    int line = 1;
    while (line < traces_ && line_numbers(line)[slow] == first[slow]) ++line;
    bool is_regular = line > 1 && line < traces_ && traces_ % line == 0;
    for (int trace = line; trace < traces_ && is_regular; trace += line)
      is_regular = line_numbers(trace)[1 - slow] == first[1 - slow] &&
                   line_numbers(trace)[slow] == line_numbers(trace + line - 1)[slow];
    if (is_regular) return line;
    throw InputError(
        fmt::format("the inline and crossline numbers of the {} traces of {} do not make whole lines, so it may be "
                    "truncated; else give shape = [lines, traces a line, {}]",
                    traces_, name_, samples_));
  }

  std::string name_;
  ArrayIndex shape_;
  std::unique_ptr<segy_file, decltype(&segy_close)> file_;
  int format_ = 0;
  int samples_ = 0;
  int traces_ = 0;
  long start_ = 0;
};

}  // namespace

std::unique_ptr<ArrayFile> open_segy(const std::filesystem::path& path, const ArrayIndex& shape) {
  return std::make_unique<SegyFile>(path, shape);
}

}  // namespace undula
