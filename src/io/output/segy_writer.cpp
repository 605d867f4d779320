#include "src/io/output/segy_writer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <fstream>

#include "src/device/threads.hpp"
#include "src/formula/spelling.hpp"
#include "src/io/data/segy_format.hpp"
#include "src/io/hdf5.hpp"
#include "src/io/output/provenance.hpp"
#include "src/io/text_file.hpp"

namespace undula {
namespace {

using hdf5::Handle;

void put_all(char* header, std::initializer_list<std::pair<segy::HeaderField, double>> fields) {
  for (const auto& [field, value] : fields) segy::put(header, field, static_cast<std::int32_t>(std::lround(value)));
}

void number_trace(char* header, double number) {
  put_all(header, {{segy::kNumberInLine, number}, {segy::kNumberInFile, number}});
}

std::size_t trace_bytes(std::size_t samples) { return segy::kTraceHeaderBytes + samples * segy::kSampleBytes; }

/// x, y and depth.
std::array<double, 3> segy_position(std::vector<double> point, double unit) {
  for (double& coordinate : point) coordinate *= unit;
  return {point.size() > 1 ? point[0] : 0, point.size() > 2 ? point[1] : 0, point.empty() ? 0 : point.back()};
}

class SegyWriter {
 public:
  explicit SegyWriter(std::filesystem::path path) : path_(std::move(path)) {}

  void write(const ShotRecord& shot, double every, const SegyScales& scales) {
    scales_ = scales;
    microseconds_ = std::round(1e6 * every * scales.seconds);
    auto library = hdf5::lock();
    const Handle probe(H5Fopen(shot.traces.c_str(), H5F_ACC_RDONLY, hdf5::file_access()));
    const auto read = [&](const char* name) { return hdf5::read_whole(Handle(H5Dopen2(probe, name, H5P_DEFAULT))); };
    const std::vector<double> times = read("time");
    const std::vector<float> values = hdf5::read_whole<float>(Handle(H5Dopen2(probe, "u", H5P_DEFAULT)));
    std::vector<std::vector<double>> receivers(values.size() / times.size());
    for (const char* axis : {"x", "y", "z"}) {
      if (hdf5::check(H5Lexists(probe, axis, H5P_DEFAULT)) == 0) continue;
      const std::vector<double> coordinates = read(axis);
      for (std::size_t n = 0; n < receivers.size(); ++n) receivers[n].push_back(coordinates[n]);
    }
    library.unlock();

    std::ofstream file(draft_of(path_), std::ios::binary);
    file << file_header(times.size(), receivers.size());
    const std::size_t bytes = trace_bytes(times.size());
    std::vector<char> block(kTracesPerBlock * bytes);
    for (std::size_t first = 0; first < receivers.size(); first += kTracesPerBlock) {
      const std::size_t count = std::min(kTracesPerBlock, receivers.size() - first);
      for (std::size_t time = 0; time < times.size(); ++time) {
        for (std::size_t n = 0; n < count; ++n)
          segy::put_sample(&block[n * bytes + trace_bytes(time)], values[time * receivers.size() + first + n]);
      }
      for (std::size_t n = 0; n < count; ++n)
        fill_trace_header(&block[n * bytes], shot, first + n, receivers[first + n], times);
      file.write(block.data(), static_cast<std::streamsize>(count * bytes));
    }
    finish(file);
  }

  void join(const std::vector<std::filesystem::path>& shots) const {
    std::array<char, segy::kFileHeaderBytes> headers{};
    if (!std::ifstream(shots[0], std::ios::binary).read(headers.data(), headers.size())) fail_to_read(shots[0]);
    const auto bytes = static_cast<std::streamsize>(trace_bytes(segy::get(headers.data(), segy::kSamples)));
    std::vector<std::streamsize> traces_before{0};
    for (const std::filesystem::path& shot : shots)
      traces_before.push_back(traces_before.back() +
                              (static_cast<std::streamsize>(file_size(shot)) - std::ssize(headers)) / bytes);
    std::ofstream file(draft_of(path_), std::ios::binary);
    file.write(headers.data(), headers.size()).flush();
    in_parallel(shots.size(), [&](std::size_t n) {
      std::ifstream part(shots[n], std::ios::binary);
      std::ofstream own(draft_of(path_), std::ios::binary | std::ios::in);
      part.seekg(headers.size());
      own.seekp(std::ssize(headers) + traces_before[n] * bytes);
      std::vector<char> block(kTracesPerCopy * bytes);
      std::streamsize traces = traces_before[n];
      while (part.read(block.data(), std::ssize(block)).gcount() > 0) {
        for (std::streamsize start = 0; start < part.gcount(); start += bytes)
          number_trace(&block[start], static_cast<double>(++traces));
        own.write(block.data(), part.gcount());
      }
      if (traces != traces_before[n + 1]) fail_to_read(shots[n]);
      close(own);
    });
    finish(file);
  }

 private:
  static constexpr std::size_t kTracesPerBlock = 32;
  static constexpr std::size_t kTracesPerCopy = 128;

  [[noreturn]] static void fail_to_read(const std::filesystem::path& path) {
    throw std::runtime_error(fmt::format("cannot read {}", quote(path.string())));
  }

  double spacing() const { return scales_.spacing * scales_.length(); }
  /// The standard has offsets in whole units, which say nothing on a mesh finer than that.
  bool scales_offset() const { return spacing() < 1; }

  void close(std::ofstream& file) const {
    file.close();
    if (!file)
      throw std::runtime_error(fmt::format("cannot write {}: {}", quote(path_.string()), std::strerror(errno)));
  }

  void finish(std::ofstream& file) const {
    close(file);
    std::filesystem::rename(draft_of(path_), path_);
  }

  std::string file_header(std::size_t samples, std::size_t receivers) const {
    const std::array<std::string, 4> about{fmt::format("SHOT GATHERS OF UNDULA {}", kVersion),
                                           "SHOT: BYTES 9-12. SOURCE X, Y: 73, 77; DEPTH: 49",
                                           "RECEIVER X, Y: 81, 85; ELEVATION, MINUS ITS DEPTH: 41. SCALARS: 71, 69",
                                           scales_offset() ? "OFFSET: 37, UNDER THE SCALAR AT 71" : "OFFSET: 37"};
    std::string text;
    for (std::size_t n = 1; n <= 40; ++n)
      text += fmt::format("C{:2} {:76}", n,
                          n <= about.size() ? about[n - 1]
                          : n == 39         ? "SEG Y REV1"
                          : n == 40         ? "END TEXTUAL HEADER"
                                            : "");
    std::string header = segy::in_ebcdic(text);
    header.resize(segy::kFileHeaderBytes);
    put_all(header.data(), {{segy::kTracesPerEnsemble, receivers <= kMostSegySamples ? receivers : 0},
                            {segy::kInterval, microseconds_},
                            {segy::kSamples, samples},
                            {segy::kFormat, segy::kIeeeFloat},
                            {segy::kSorting, 1},
                            {segy::kMeasurementSystem, scales_.metres > 0 ? 1 : 0},
                            {segy::kRevision, 0x100},
                            {segy::kFixedLength, 1}});
    return header;
  }

  void fill_trace_header(char* header, const ShotRecord& shot, std::size_t number, const std::vector<double>& receiver,
                         const std::vector<double>& times) const {
    const auto [sx, sy, sz] = segy_position(shot.source, scales_.length());
    const auto [gx, gy, gz] = segy_position(receiver, scales_.length());
    const double farthest =
        std::max({std::abs(sx), std::abs(sy), std::abs(sz), std::abs(gx), std::abs(gy), std::abs(gz)});
    // A hundredth of a cell or finer, unless that overflows.
    double scale = 100;
    while (scale < kFinestSegyScale && scale * spacing() < 100) scale *= 10;
    while (scale > 1 && scale * farthest > 1e9) scale /= 10;
    const double offset = receiver.size() > 2 ? std::hypot(gx - sx, gy - sy) : gx - sx;
    number_trace(header, static_cast<double>(number) + 1);
    put_all(header, {{segy::kFieldRecord, shot.number},
                     {segy::kNumberInRecord, number + 1},
                     {segy::kSourcePoint, shot.number},
                     {segy::kTraceKind, 1},
                     {segy::kOffset, scales_offset() ? offset * scale : offset},
                     {segy::kReceiverElevation, -gz * scale},
                     {segy::kSourceDepth, sz * scale},
                     {segy::kElevationScalar, -scale},
                     {segy::kCoordinateScalar, -scale},
                     {segy::kSourceX, sx * scale},
                     {segy::kSourceY, sy * scale},
                     {segy::kReceiverX, gx * scale},
                     {segy::kReceiverY, gy * scale},
                     {segy::kMidpointX, (sx + gx) / 2 * scale},
                     {segy::kMidpointY, (sy + gy) / 2 * scale},
                     {segy::kCoordinateUnits, 1},
                     {segy::kDelay, 1e3 * times[0] * scales_.seconds},
                     {segy::kTraceSamples, times.size()},
                     {segy::kTraceInterval, microseconds_}});
  }

  std::filesystem::path path_;
  SegyScales scales_;
  double microseconds_ = 0;
};

}  // namespace

void write_segy(const std::filesystem::path& path, const ShotRecord& shot, double every, const SegyScales& scales) {
  SegyWriter(path).write(shot, every, scales);
}

void join_segy(const std::filesystem::path& path, const std::vector<std::filesystem::path>& shots) {
  SegyWriter(path).join(shots);
}

}  // namespace undula
