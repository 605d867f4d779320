// Sweeps and descents solve the same window at the same frequencies again and again.
#include <map>
#include <mutex>

#include "src/solvers/maxwell/ports/modes.hpp"

namespace undula::maxwell {
namespace {

constexpr std::size_t kMostKnownBytes = 128U << 20U;

/// The bytes of all that the solver reads. A second frequency tells the dispersion.
std::string describe_problem(const CrossSection& section, double omega, int count, std::optional<double> near_index) {
  std::string bytes;
  const auto add = [&](const auto&... values) {
    (bytes.append(reinterpret_cast<const char*>(&values), sizeof values), ...);
  };
  add(omega, count, near_index.value_or(0), section.size());
  for (int n = 0; n < section.size(); ++n) {
    add(section.area(n, Place::node, Place::node), section.area(n, Place::half, Place::half));
    for (int part = 0; part < 3; ++part) {
      add(section.is_free(part, n), section.is_foil(part, n), section.inverse_permeability(part, n, omega),
          section.inverse_permittivity(part, n, omega), section.inverse_permittivity(part, n, 1.001 * omega));
      if (part == 2) continue;
      add(section.edge_area(part * section.size() + n));
      for (const auto& [other, weight] : section.difference(part, n)) add(other, weight);
    }
  }
  for (const auto& [row, column, weight] : section.couplings()) add(row, column, weight);
  return bytes;
}

}  // namespace

std::vector<GuidedMode> recall_modes(const CrossSection& section, double omega, int count,
                                     std::optional<double> near_index) {
  static std::mutex mutex;
  static std::map<std::string, std::vector<GuidedMode>> known;
  static std::size_t held = 0;
  std::string problem = describe_problem(section, omega, count, near_index);
  std::unique_lock lock(mutex);
  if (const auto found = known.find(problem); found != known.end()) return found->second;
  lock.unlock();
  std::vector<GuidedMode> modes = solve_modes(section, omega, count, near_index);
  const std::size_t bytes = problem.size() + modes.size() * 6 * sizeof(Phasor) * section.size();
  if (bytes > kMostKnownBytes) return modes;
  lock.lock();
  if ((held += bytes) > kMostKnownBytes) {
    known.clear();
    held = bytes;
  }
  known.emplace(std::move(problem), modes);
  return modes;
}

}  // namespace undula::maxwell
