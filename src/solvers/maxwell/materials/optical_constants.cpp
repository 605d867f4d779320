#include "src/solvers/maxwell/materials/optical_constants.hpp"

#include <fmt/format.h>

#include <cmath>

namespace undula::maxwell {

void SpectralColumn::add(double omega, double value, const std::string& where, const std::string& problem) {
  if (!problem.empty()) {
    problems_.try_emplace(omega, where + ": " + problem);
  } else if (values_.try_emplace(omega, value).first->second != value) {
    problems_.try_emplace(omega, where + ": an earlier row has the same wavelength and another value");
  }
  if (problems_.contains(omega)) values_.erase(omega);
}

void SpectralColumn::add_index(double omega, double value, const std::string& where) {
  const bool is_sound = value >= 0 && value < 1e6;
  add(omega, value, where,
      is_sound ? "" : fmt::format("n and k are from 0 to 1e6, but one is {}; loss is a positive k", value));
}

std::vector<Flaw> SpectralColumn::flaws() const {
  std::vector<Flaw> all;
  for (const auto& [omega, problem] : problems_) {
    const auto above = values_.upper_bound(omega);
    const FrequencyRange span{above == values_.begin() ? 0 : std::prev(above)->first,
                              above == values_.end() ? INFINITY : above->first};
    if (all.empty() || all.back().span != span) all.push_back({span, problem});
  }
  return all;
}

double SpectralColumn::at(double omega) const {
  if (values_.empty()) return 0;
  const auto above = values_.lower_bound(omega);
  if (above == values_.begin() || above == values_.end())
    return (above == values_.end() ? std::prev(above) : above)->second;
  const auto below = std::prev(above);
  return std::lerp(below->second, above->second, (omega - below->first) / (above->first - below->first));
}

}  // namespace undula::maxwell
