// Models in SEG-Y: a trace for each place, with depth along it.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <fstream>

#include "src/formula/spelling.hpp"
#include "src/io/data/array_file.hpp"
#include "src/io/data/segy_format.hpp"
#include "src/mesh/failure.hpp"

namespace undula {
namespace {

class SegyFile final : public ArrayFile {
 public:
  SegyFile(const std::filesystem::path& path, ArrayIndex shape)
      : name_(quote(path.string())), shape_(std::move(shape)) {
    file_.rdbuf()->pubsetbuf(nullptr, 0);  // Reads are scattered, so reading ahead is waste.
    file_.open(path, std::ios::binary);
    std::error_code error;
    const auto size = static_cast<std::int64_t>(std::filesystem::file_size(path, error));
    if (!file_ || error) throw InputError(fmt::format("cannot read {}", name_));
    if (size < segy::kFileHeaderBytes)
      throw InputError(fmt::format("{} is truncated: it ends within the 3600 bytes of SEG-Y's headers", name_));
    read_binary_header(size);
    arrange(2);
  }

  void arrange(int dimension) override {
    if (std::ssize(axes_) == dimension) return;
    axes_ = {{traces_, "x"}, {samples_, "y"}};
    if (dimension == 1 && traces_ == 1) axes_ = {{samples_, "x"}};
    order_.clear();
    if (dimension == 3) {
      const std::optional<std::int64_t> numbered = sort_by_line_numbers();
      if (!numbered && shape_.size() != 3)
        throw InputError(
            fmt::format("the inline and crossline numbers of the {} traces of {} do not make whole, evenly spaced "
                        "lines, so it may be "
                        "truncated; else give shape = [lines, traces a line, {}]",
                        traces_, name_, samples_));
      const std::int64_t line = numbered ? *numbered : shape_[1];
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
    for (std::int64_t n = 0; n < window.strides[0] * count[0]; n += count.back()) {
      std::int64_t trace = 0;
      for (std::size_t a = 0; a + 1 < count.size(); ++a)
        trace = trace * axes_[a].count + start[a] + n / window.strides[a] % count[a];
      if (!order_.empty()) trace = order_[trace];
      const int size = segy::sample_bytes(format_);
      const std::int64_t first = start_ + trace * trace_bytes();
      // The last bit of an integer is worth 2 to the minus this.
      const std::int64_t weighting =
          segy::is_integer(format_) ? get(bytes_at(first, segy::kTraceHeaderBytes), segy::kWeighting) : 0;
      const double weight = std::ldexp(1, static_cast<int>(-weighting));
      const char* bytes = bytes_at(first + header_bytes_ + start.back() * size, count.back() * size);
      for (std::int64_t sample = 0; sample < count.back(); ++sample)
        window.values.push_back(weight * segy::get_sample(bytes + sample * size, format_, is_little_endian_));
    }
    return window;
  }

 private:
  std::int64_t trace_bytes() const { return header_bytes_ + samples_ * segy::sample_bytes(format_); }
  std::int64_t get(const char* header, segy::HeaderField field) const {
    return segy::get(header, field, is_little_endian_);
  }

  void read_binary_header(std::int64_t size) {
    const std::string header(bytes_at(0, segy::kFileHeaderBytes), segy::kFileHeaderBytes);
    // Files seldom mark their byte order, but the code of the format is small only in the right one.
    is_little_endian_ = segy::get(header.data(), segy::kFormat) % 256 == 0;
    format_ = static_cast<int>(get(header.data(), segy::kFormat));
    if (segy::sample_bytes(format_) == 0)
      throw InputError(fmt::format("{} has sample format {}; expected that of floats or integers", name_, format_));
    // Earlier revisions may have anything in the fields of the second. Some writers swap its two bytes.
    const std::int64_t revision = segy::get(header.data(), segy::kRevision);
    const bool is_second = revision / 256 == 2 || revision == 2;
    const auto newer = [&](segy::HeaderField field) { return is_second ? get(header.data(), field) : 0; };

    samples_ = newer(segy::kExtendedSamples);
    if (samples_ == 0) samples_ = static_cast<std::uint16_t>(get(header.data(), segy::kSamples));
    if (samples_ <= 0) throw InputError(fmt::format("the binary header of {} gives no count of samples", name_));
    header_bytes_ *= 1 + newer(revision > 0x200 ? segy::kExtraTraceHeadersShort : segy::kExtraTraceHeaders);
    start_ = newer(segy::kFirstTrace);
    if (start_ == 0) start_ = end_of_texts(get(header.data(), segy::kExtendedTexts), size);
    if (header_bytes_ <= 0 || start_ < segy::kFileHeaderBytes)
      throw InputError(fmt::format("the binary header of {} does not say where its traces lie", name_));

    // A negative count of trailers stands for any number.
    const std::int64_t trailers = newer(segy::kTrailers);
    const std::int64_t room = size - std::min(start_, size) - std::max<std::int64_t>(trailers, 0) * segy::kTextBytes;
    traces_ = trailers < 0 ? newer(segy::kTraceCount) : room / trace_bytes();
    const bool is_whole = trailers < 0 ? traces_ <= room / trace_bytes() : room % trace_bytes() == 0;
    if (traces_ <= 0 || !is_whole || traces_ < newer(segy::kTraceCount))
      throw InputError(
          fmt::format("{} is truncated: its {} bytes are not whole traces of {} samples", name_, size, samples_));
  }

  /// With a `count` of −1, the last extended text header says that it is.
  std::int64_t end_of_texts(std::int64_t count, std::int64_t size) {
    if (count >= 0) return segy::kFileHeaderBytes + count * segy::kTextBytes;
    const std::array<std::string, 2> marks{"((SEG: EndText))", segy::in_ebcdic("((SEG: EndText))")};
    for (std::int64_t at = segy::kFileHeaderBytes; count == -1 && at + segy::kTextBytes <= size;) {
      const std::string_view text(bytes_at(at, segy::kTextBytes), segy::kTextBytes);
      at += segy::kTextBytes;
      if (std::ranges::any_of(marks, [&](const std::string& mark) { return text.find(mark) != text.npos; })) return at;
    }
    throw InputError(fmt::format("the binary header of {} gives no count of text headers", name_));
  }

  /// They are valid until the next call.
  const char* bytes_at(std::int64_t offset, std::int64_t count) {
    bytes_.resize(count);
    if (!file_.seekg(offset).read(bytes_.data(), count)) throw InputError(fmt::format("cannot read {}", name_));
    return bytes_.data();
  }

  std::array<std::int64_t, 2> line_numbers(std::int64_t trace) {
    const char* header = bytes_at(start_ + trace * trace_bytes(), segy::kTraceHeaderBytes);
    return {get(header, segy::kInline), get(header, segy::kCrossline)};
  }

  /// If the numbers make a whole grid, orders the traces by rising inline and then crossline, and returns how many an
  /// inline has.
  std::optional<std::int64_t> sort_by_line_numbers() {
    std::vector<std::array<std::int64_t, 3>> traces(traces_);
    for (std::int64_t n = 0; n < traces_; ++n) {
      const auto [in_line, cross_line] = line_numbers(n);
      traces[n] = {in_line, cross_line, n};
    }
    std::ranges::sort(traces);
    const std::int64_t line = std::ranges::count(traces, traces[0][0], [](const auto& trace) { return trace[0]; });
    if (line == 1 || line == traces_ || traces_ % line != 0) return {};
    const std::int64_t inline_step = traces[line][0] - traces[0][0];
    const std::int64_t crossline_step = traces[1][1] - traces[0][1];
    for (std::int64_t n = 0; n < traces_; ++n) {
      if (crossline_step == 0 || traces[n][0] != traces[0][0] + n / line * inline_step ||
          traces[n][1] != traces[0][1] + n % line * crossline_step)
        return {};
    }
    for (const auto& trace : traces) order_.push_back(trace[2]);
    return line;
  }

  std::string name_;
  ArrayIndex shape_;
  std::ifstream file_;
  std::vector<char> bytes_;
  std::vector<std::int64_t> order_;  ///< Of the traces in the array; empty if it is the file's.
  bool is_little_endian_ = false;
  int format_ = 0;
  std::int64_t samples_ = 0;
  std::int64_t traces_ = 0;
  std::int64_t start_ = 0;
  std::int64_t header_bytes_ = segy::kTraceHeaderBytes;  ///< Of each trace.
};

}  // namespace

std::unique_ptr<ArrayFile> open_segy(const std::filesystem::path& path, const ArrayIndex& shape) {
  return std::make_unique<SegyFile>(path, shape);
}

}  // namespace undula
