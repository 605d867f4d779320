#include "src/solvers/maxwell/sources/wave_sum.hpp"

namespace undula::maxwell {

std::optional<Crossing> Crossing::of(const TotalField& region, const Vector& spacing,
                                     const std::array<double, 2>& across, double omega, double step) {
  const int normal = region.axis();
  Crossing wave;
  for (const int part : {0, 1}) {
    const int a = region.axis_across(part);
    wave.exact[a] = across[part];
    wave.difference[a] = spacing[a] > 0 ? 2 / spacing[a] * std::sin(across[part] * spacing[a] / 2) : across[part];
  }
  const double index = region.index(omega);
  const double squared = std::pow(index * omega, 2) - dot(wave.exact, wave.exact);
  const double on_mesh = std::pow(index * 2 / step * std::sin(std::min(omega * step / 2, kTwoPi / 4)), 2) -
                         dot(wave.difference, wave.difference);
  if (squared <= 0 || on_mesh <= 0) return std::nullopt;
  wave.exact[normal] = region.sign() * std::sqrt(squared);
  wave.difference[normal] = region.sign() * std::sqrt(on_mesh);
  wave.normal = 2 / spacing[normal] * std::asin(std::min(1.0, std::sqrt(on_mesh) * spacing[normal] / 2));
  return wave;
}

/// One axis at a time.
std::vector<Phasor> fourier_sum(const Lattice& from, const std::vector<Phasor>& values, const Lattice& to) {
  const std::size_t width = to[0].size();
  std::vector<Phasor> rows(from[1].size() * width);
  std::vector<Phasor> turns(width);
  for (std::size_t m = 0; m < from[0].size(); ++m) {
    for (std::size_t i = 0; i < width; ++i) turns[i] = std::polar(1.0, from[0][m] * to[0][i]);
    for (std::size_t n = 0; n < from[1].size(); ++n) {
      const Phasor value = values[n * from[0].size() + m];
      for (std::size_t i = 0; i < width && value != 0.0; ++i) rows[n * width + i] += value * turns[i];
    }
  }
  std::vector<Phasor> sums(width * to[1].size());
  for (std::size_t j = 0; j < to[1].size(); ++j) {
    for (std::size_t n = 0; n < from[1].size(); ++n) {
      const Phasor turn = std::polar(1.0, from[1][n] * to[1][j]);
      for (std::size_t i = 0; i < width; ++i) sums[j * width + i] += turn * rows[n * width + i];
    }
  }
  return sums;
}

}  // namespace undula::maxwell
