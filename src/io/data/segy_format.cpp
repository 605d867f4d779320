#include "src/io/data/segy_format.hpp"

#include <iconv.h>

#include <array>
#include <bit>
#include <cmath>

namespace undula::segy {
namespace {

constexpr int kIeeeDouble = 6;
constexpr int kFirstUnsigned = 10;

std::uint64_t get_bits(const char* bytes, int size, bool is_little_endian) {
  std::uint64_t bits = 0;
  for (int n = 0; n < size; ++n)
    bits = bits << 8U | static_cast<unsigned char>(bytes[is_little_endian ? size - 1 - n : n]);
  return bits;
}

void put_bits(char* bytes, int size, std::uint32_t bits) {
  for (int n = size - 1; n >= 0; --n, bits >>= 8U) bytes[n] = static_cast<char>(bits & 0xffU);
}

}  // namespace

std::int64_t get(const char* header, HeaderField field, bool is_little_endian) {
  const auto spare = static_cast<unsigned>(64 - 8 * field.size);
  const std::uint64_t bits = get_bits(header + field.byte - 1, field.size, is_little_endian);
  return static_cast<std::int64_t>(bits << spare) / (std::int64_t{1} << spare);
}

int sample_bytes(int format) {
  constexpr std::array kBytes{0, 4, 4, 2, 0, 4, 8, 3, 1, 8, 4, 2, 8, 0, 0, 3, 1};
  return format > 0 && format < std::ssize(kBytes) ? kBytes[format] : 0;
}

bool is_integer(int format) { return format != kIbmFloat && format != kIeeeFloat && format != kIeeeDouble; }

double get_sample(const char* bytes, int format, bool is_little_endian) {
  const int size = sample_bytes(format);
  const std::uint64_t all = get_bits(bytes, size, is_little_endian);
  const auto bits = static_cast<std::uint32_t>(all);
  if (format == kIeeeFloat) return std::bit_cast<float>(bits);
  if (format == kIeeeDouble) return std::bit_cast<double>(all);
  if (format >= kFirstUnsigned) return static_cast<double>(all);
  if (format != kIbmFloat) return static_cast<double>(get(bytes, {1, size}, is_little_endian));
  // A sign, seven bits of a power of 16 in excess of 64, and a fraction of 24 bits.
  const double magnitude = std::ldexp(bits & 0xffffffU, 4 * (static_cast<int>(bits >> 24U & 0x7fU) - 64) - 24);
  return bits >> 31U != 0 ? -magnitude : magnitude;
}

void put(char* header, HeaderField field, std::int32_t value) {
  put_bits(header + field.byte - 1, field.size, static_cast<std::uint32_t>(value));
}

void put_sample(char* bytes, float value) { put_bits(bytes, kSampleBytes, std::bit_cast<std::uint32_t>(value)); }

std::string in_ebcdic(std::string text) {
  iconv_t converter = iconv_open("IBM037", "ASCII");
  if (reinterpret_cast<std::intptr_t>(converter) == -1) return text;
  std::string converted(text.size(), '\0');
  char* from = text.data();
  char* to = converted.data();
  std::size_t unread = text.size();
  std::size_t room = converted.size();
  iconv(converter, &from, &unread, &to, &room);
  iconv_close(converter);
  return unread == 0 ? converted : text;
}

}  // namespace undula::segy
