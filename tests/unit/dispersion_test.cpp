#include <gtest/gtest.h>

#include <random>

#include "src/io/monitors/dispersion_blocks.hpp"

namespace undula {
namespace {

TEST(Nufft, GivesThePlainSumsAtAnyAngles) {
  std::mt19937 random(5);
  std::uniform_real_distribution<double> uniform(-7, 7);
  for (const int count : {1, 2, 31, 32, 160, 1001}) {
    std::vector<Nufft::Complex> terms(count);
    std::vector<double> angles{0};
    for (auto& term : terms) term = {uniform(random), uniform(random)};
    while (angles.size() < 50) angles.push_back(uniform(random));
    const std::vector<Nufft::Complex> found = Nufft(count, angles)(terms);
    for (std::size_t j = 0; j < angles.size(); ++j) {
      Nufft::Complex sum = 0;
      for (int n = 0; n < count; ++n) sum += terms[n] * std::polar(1.0, n * angles[j]);
      EXPECT_LT(std::abs(found[j] - sum), 1e-5 * std::sqrt(count)) << count << " terms at " << angles[j];
    }
  }
}

/// A constant, and tones up to the top of a band; or the same with each θ moved to its Ω.
double tones(double step, double highest, bool is_moved = false) {
  double sum = 1;
  for (const double share : {0.07, 0.61, 0.99})
    sum += std::sin((is_moved ? 2 * std::sin(share * highest / 2) : share * highest) * step + share);
  return sum / 4;
}

TEST(DispersionBlocks, GiveThePlainSumsOfATrace) {
  for (const double band : {0.002, 0.1, 0.3}) {
    for (const auto& [sample, spacing] : {std::pair{8192, 1.0}, {9000, 3.37}, {40000, 0.3}, {70000, 1.0}}) {
      const DispersionKernel kernel(band, 1);
      const DispersionBlock block(kernel, sample, spacing);
      std::vector<double> readings;
      for (std::int64_t n = block.first_step; n <= block.last_step; ++n)
        readings.push_back(tones(static_cast<double>(n), kernel.angle()));
      std::vector<double> found(block.samples);
      BlockTransform(block, BlockTransform::Way::trace).add(readings.data(), 1, found.data());
      for (std::int64_t n = 0; n < block.samples; n += (block.samples - 1) / 15) {
        const DispersionKernel::Weights weights = kernel.for_trace(block.position(block.first_sample + n));
        double sum = 0;
        for (int m = 0; m < std::ssize(weights.values); ++m)
          sum += weights.values[m] * tones(static_cast<double>(weights.first + m), kernel.angle());
        EXPECT_NEAR(found[n], tones(block.position(block.first_sample + n), kernel.angle(), true), 2e-6);
        // The plain sum's own taper leaves that much at the top of the band.
        EXPECT_NEAR(found[n], sum, 2e-4) << "band " << band << ", sample " << sample << " + " << n;
      }
    }
  }
}

TEST(DispersionBlocks, GiveThePlainSumsOfASignal) {
  for (const double band : {0.03, 0.1, 0.3}) {
    const DispersionKernel kernel(band, 1);
    const DispersionBlock block(kernel, 20000, 1);
    std::vector<double> signal(block.samples);
    std::vector<double> plain(block.last_step + 1);
    for (int n = 0; n < block.samples; ++n) {
      const double bell = std::exp(-std::pow(8.0 * n / static_cast<double>(block.samples) - 4, 2));
      signal[n] = bell * tones(n, 2 * std::sin(kernel.angle() / 2) - 0.1);
      const DispersionKernel::Weights weights = kernel.for_signal(block.first_sample + n);
      for (int m = 0; m < std::ssize(weights.values); ++m) plain[weights.first + m] += weights.values[m] * signal[n];
    }
    std::vector<double> found(plain.size());
    BlockTransform(block, BlockTransform::Way::signal).add(signal.data(), 1, &found[block.first_step]);
    for (std::size_t n = 0; n < plain.size(); ++n) ASSERT_NEAR(found[n], plain[n], 1e-5) << "band " << band;
  }
}

}  // namespace
}  // namespace undula
