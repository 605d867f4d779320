#include "src/io/output/touchstone.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "src/io/text_file.hpp"

namespace undula {
namespace {

constexpr std::size_t kEntriesPerLine = 4;

/// Two ports go by columns, on one line. More go by rows, each of which starts a line.
std::string matrix_text(const std::complex<double>* s, std::size_t ports) {
  std::string text;
  for (std::size_t n = 0; n < ports * ports; ++n) {
    const std::complex<double> entry = s[ports == 2 ? n % 2 * 2 + n / 2 : n];
    if (ports > 2 && n > 0 && n % ports % kEntriesPerLine == 0) text += "\n ";
    text += fmt::format(" {:.12e} {:.12e}", entry.real(), -entry.imag());
  }
  return text;
}

}  // namespace

std::string touchstone_extension(std::size_t ports) { return fmt::format(".s{}p", ports); }

void write_touchstone(const std::filesystem::path& path, const Network& network) {
  const std::size_t ports = network.ports.size();
  std::map<double, std::size_t> rising;
  for (std::size_t n = 0; n < network.frequencies.size(); ++n) rising[network.frequencies[n]] = n;
  const double first = network.ports[0].resistance;
  const bool is_plain = std::ranges::all_of(network.ports, [&](const auto& port) { return port.resistance == first; });

  std::string text;
  for (const std::string& comment : network.comments) text += fmt::format("! {}\n", comment);
  for (std::size_t n = 0; n < ports; ++n) text += fmt::format("! Port[{}] = {}\n", n + 1, network.ports[n].name);
  text += fmt::format("{}# Hz S RI R {}\n", is_plain ? "" : "[Version] 2.0\n", first);
  if (!is_plain) {
    text += fmt::format("[Number of Ports] {}\n{}[Number of Frequencies] {}\n[Reference]", ports,
                        ports == 2 ? "[Two-Port Data Order] 21_12\n" : "", rising.size());
    for (const Network::Port& port : network.ports) text += fmt::format(" {}", port.resistance);
    text += "\n[Network Data]\n";
  }
  for (const auto& [frequency, n] : rising)
    text += fmt::format("{:.15g}{}\n", frequency, matrix_text(&network.s[n * ports * ports], ports));
  write_text(path, is_plain ? text : text + "[End]\n");
}

}  // namespace undula
