// GDAL reads a word that is no number as zero, and overlooks values left over. So an ESRI ASCII grid is checked first.
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "src/formula/spelling.hpp"
#include "src/io/data/array_file.hpp"
#include "src/io/data/text_cells.hpp"

namespace undula {
namespace {

const std::vector<std::string> kKeys{"ncols",     "nrows",    "xllcorner", "yllcorner", "xllcenter",
                                     "yllcenter", "cellsize", "dx",        "dy",        "nodata_value"};

/// Takes the next word from `text`; empty at its end.
std::string_view next_word(std::string_view& text, bool commas_separate) {
  const auto separates = [&](unsigned char c) {
    return c <= ' ' || c == ';' || c == '"' || (c == ',' && commas_separate);
  };
  const auto* const start = std::ranges::find_if_not(text, separates);
  const auto* const end = std::find_if(start, text.end(), separates);
  text = {end, text.end()};
  return {start, end};
}

double count_words(std::string_view text, bool commas_separate) {
  double count = 0;
  while (!next_word(text, commas_separate).empty()) ++count;
  return count;
}

/// Takes it from `text`, with any title above it.
std::map<std::string, double> take_header(std::string_view& text, const std::string& name) {
  std::map<std::string, double> header;
  if (text.starts_with("\ufeff")) text.remove_prefix(3);
  while (!text.empty()) {
    std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    const std::size_t length = line.size();
    std::string key = lower_case(next_word(line, true));
    if (!header.empty() && parse_number(key)) break;
    if (key == "nodata") key = "nodata_value";
    if (key.ends_with("centre")) key.replace(key.size() - 2, 2, "er");
    if (std::ranges::count(kKeys, key) > 0) {
      line.remove_prefix(std::min(line.find_first_not_of(", \t\""), line.size()));
      const std::string_view word = next_word(line, false);
      const std::optional<double> value = parse_number(word.substr(0, word.find_last_not_of(',') + 1));
      if (!value || !header.emplace(key, *value).second)
        throw InputError(fmt::format("{} needs one number for {}, once", name, key));
    } else if (!header.empty() && !key.empty() && !key.starts_with('#')) {
      throw InputError(fmt::format("{} has the unknown header key {}{}", name, quote(key), suggest(key, kKeys)));
    }
    text.remove_prefix(std::min(length + 1, text.size()));
  }
  for (const auto& [key, other] : {std::pair(0, 0), {1, 1}, {2, 4}, {3, 5}, {6, 7}}) {
    if (!header.contains(kKeys[key]) && !header.contains(kKeys[other]))
      throw InputError(fmt::format("{} lacks {} in its ESRI ASCII header", name, kKeys[key]));
  }
  return header;
}

}  // namespace

std::optional<std::string> tidy_ascii_grid(const std::filesystem::path& path) {
  const std::string name = quote(path.string());
  const int file = open(path.c_str(), O_RDONLY);
  const auto size = static_cast<std::size_t>(lseek(file, 0, SEEK_END));
  const std::shared_ptr<void> mapping(mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0),
                                      [size](void* start) { munmap(start, size); });
  close(file);
  if (mapping.get() == MAP_FAILED) throw InputError(name + " is empty, or cannot be read");
  const std::string_view whole(static_cast<const char*>(mapping.get()), size);
  std::string_view body = whole;
  const std::map<std::string, double> header = take_header(body, name);
  const double columns = header.at("ncols");
  const double rows = header.at("nrows");

  // The count of values tells whether commas part them or mark their decimals.
  const double found = count_words(body, true);
  if (found != rows * columns && count_words(body, false) != rows * columns) {
    throw InputError(fmt::format("{} is {}: it has {} values, but {} rows of {} take {}", name,
                                 found < rows * columns ? "truncated" : "too long", found, rows, columns,
                                 rows * columns));
  }
  const auto line_of_rows = [&](std::string_view line) { return count_words(line, found == rows * columns) == rows; };
  const std::string_view values = body.substr(0, body.find_last_of("0123456789") + 1);
  if (rows > 1 && std::fmod(columns, rows) != 0 && line_of_rows(values.substr(0, values.find_first_of("\r\n"))) &&
      line_of_rows(values.substr(values.find_last_of("\r\n") + 1)))
    throw InputError(fmt::format("{} has lines of {} values; are ncols and nrows swapped?", name, rows));

  const std::string head = lower_case(whole.substr(0, whole.size() - body.size()));
  const bool is_plain = head.starts_with("ncols") && head.find_first_of(",;\"#") == std::string::npos &&
                        std::ranges::all_of(header, [&](auto& item) { return head.find(item.first) < head.size(); }) &&
                        body.find_first_not_of("0123456789.-+eE \t\r\n") == std::string_view::npos;
  std::string tidy;
  for (const std::string& key : kKeys) tidy += header.contains(key) ? fmt::format("{} {}\n", key, header.at(key)) : "";
  for (std::int64_t n = 0, width = std::llround(columns); static_cast<double>(n) < rows * columns; ++n) {
    const std::string_view word = next_word(body, found == rows * columns);
    const std::optional<double> value = parse_number(word);
    if (!value) {
      throw InputError(fmt::format("{} has {} in row {}, column {}; expected a number", name, quote(word),
                                   n / width + 1, n % width + 1));
    }
    if (!is_plain) tidy += fmt::format("{} ", *value);
  }
  return is_plain ? std::nullopt : std::optional(tidy);
}

}  // namespace undula
