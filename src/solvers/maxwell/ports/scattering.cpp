#include "src/solvers/maxwell/ports/scattering.hpp"

#include <fmt/format.h>

#include <Eigen/LU>
#include <numbers>

#include "src/io/output/touchstone.hpp"

namespace undula::maxwell {
namespace {

void write_matrices(const PortSet& set, const std::vector<Phasor>& s, Sink& sink) {
  const hsize_t count = set.ports.size();
  std::vector<std::string> names;
  for (const Port* port : set.ports) names.push_back(port->name);
  const SeriesLayout layout{
      {{.name = "to_port", .texts = names}, {.name = "from_port", .texts = names}},
      {{"wavelength", "in vacuum", ValueType::float64, {}, {512}},
       {"s_re", "outgoing over incoming amplitude", ValueType::float64, {"to_port", "from_port"}, {16, count, count}},
       {"s_im", "its imaginary part", ValueType::float64, {"to_port", "from_port"}, {16, count, count}}},
      "frequency"};
  std::array<std::vector<double>, 3> arrays;
  for (const double frequency : set.frequencies)
    arrays[0].push_back(2 * std::numbers::pi / set.units->angular(frequency));
  for (const Phasor& entry : s) {
    arrays[1].push_back(entry.real());
    arrays[2].push_back(entry.imag());
  }
  const std::unique_ptr<Series> file = sink.open(set.name + ".matrix", layout, Communicator::self());
  const hsize_t rows = set.frequencies.size();
  file->add_rows(rows);
  file->write(0, {0}, {rows}, ValueType::float64, arrays[0].data());
  for (const int part : {1, 2})
    file->write(part, {0, 0, 0}, {rows, count, count}, ValueType::float64, arrays[part].data());
  file->commit(set.frequencies);
}

/// The incoming and the outgoing ones, with a column for each run.
std::array<Eigen::MatrixXcd, 2> waves_of(const PortSet& set, const FinishedRuns& runs) {
  const auto count = static_cast<Eigen::Index>(set.ports.size());
  const std::size_t values = set.frequencies.size() * set.ports.size();
  std::array<Eigen::MatrixXcd, 2> waves{Eigen::MatrixXcd(values, count), Eigen::MatrixXcd(values, count)};
  for (Eigen::Index run = 0; run < count; ++run) {
    for (const int way : {0, 1}) {
      const std::string array = way == 0 ? "incoming" : "s";
      const std::vector<double> real = runs.read(run, set.name, array + "_re");
      const std::vector<double> imaginary = runs.read(run, set.name, array + "_im");
      for (Eigen::Index n = 0; n < waves[way].rows(); ++n) waves[way](n, run) = {real.at(n), imaginary.at(n)};
    }
  }
  return waves;
}

}  // namespace

std::vector<std::string> PortSet::file_names() const {
  return {name + ".matrix.h5", name + touchstone_extension(ports.size())};
}

void PortSet::write_touchstone(const std::filesystem::path& folder, const std::vector<Phasor>& s) const {
  Network network{.s = s, .comments = {fmt::format("Undula {}", kVersion)}};
  for (const Port* port : ports) network.ports.push_back({port->name, port->resistance});
  if (!std::ranges::all_of(ports, &Port::is_lumped))
    network.comments.emplace_back("The waves of mode ports are scaled by their power, and their resistance is nominal");
  if (units->metres == 0) network.comments.emplace_back("Frequencies are in natural units, c over the unit of length");
  const double hertz =
      units->metres > 0 ? units->frequency_scale / units->light_speed * kLightSpeed / units->metres : 1;
  for (const double frequency : frequencies) network.frequencies.push_back(frequency * hertz);
  undula::write_touchstone(folder / file_names()[1], network);
}

/// With the waves of each run as columns, outgoing = S incoming. So what the layers send back in leaves no trace in S.
void PortSet::combine(const FinishedRuns& runs, Sink& sink) const {
  const auto count = static_cast<Eigen::Index>(ports.size());
  const std::array waves = waves_of(*this, runs);
  std::vector<Phasor> s(waves[0].size());
  for (Eigen::Index row = 0; row < waves[0].rows(); row += count) {
    const Eigen::MatrixXcd incoming = waves[0].middleRows(row, count).transpose();
    const Eigen::MatrixXcd outgoing = waves[1].middleRows(row, count).transpose();
    const Eigen::MatrixXcd transposed = incoming.fullPivLu().solve(outgoing);
    std::copy_n(transposed.data(), count * count, &s[row * count]);
  }
  write_matrices(*this, s, sink);
  if (sink.folder()) write_touchstone(*sink.folder(), s);
}

void PortSet::pull(const FinishedRuns& runs, Cotangents& matrix, std::span<Cotangents> each) const {
  const auto count = static_cast<Eigen::Index>(ports.size());
  const std::array waves = waves_of(*this, runs);
  const std::vector<Phasor> by_s = matrix.take_complex(name + ".matrix", "s", waves[0].size());
  std::array by_waves = waves;
  for (Eigen::Index row = 0; row < waves[0].rows(); row += count) {
    const Eigen::MatrixXcd inverse = waves[0].middleRows(row, count).fullPivLu().inverse();
    const Eigen::MatrixXcd by_outgoing =
        Eigen::Map<const Eigen::MatrixXcd>(&by_s[row * count], count, count).transpose().lazyProduct(inverse.adjoint());
    const Eigen::MatrixXcd s = waves[1].middleRows(row, count).lazyProduct(inverse);
    by_waves[0].middleRows(row, count) = -s.adjoint().lazyProduct(by_outgoing);
    by_waves[1].middleRows(row, count) = by_outgoing;
  }
  for (Eigen::Index run = 0; run < count; ++run) {
    for (int part = 0; part < 4; ++part) {
      const Eigen::VectorXcd both = by_waves[part / 2].col(run);
      const Eigen::VectorXd values = part % 2 == 0 ? both.real().eval() : both.imag().eval();
      each[run].add(name, std::string(part < 2 ? "incoming" : "s") + (part % 2 == 0 ? "_re" : "_im"),
                    {values.begin(), values.end()});
    }
  }
}

}  // namespace undula::maxwell
