#include "src/device/nufft.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <numbers>

namespace undula {
namespace {

constexpr double kPi = std::numbers::pi;
constexpr int kHalfWidth = 7;
/// Twice the Gaussian's variance, at which its cut tails equal its aliases on a grid of twice the terms.
constexpr double kSpread = 4 * kHalfWidth / (3 * kPi);

/// At least twice the terms, and a length that FFTW likes.
int grid_size(std::int64_t terms) {
  const auto least = static_cast<unsigned>(std::max<std::int64_t>(2 * terms, 64));
  const unsigned unit = std::bit_floor(least) / 4;
  return static_cast<int>((least + unit - 1) / unit * unit);
}

}  // namespace

Nufft::Nufft(std::int64_t terms, const std::vector<double>& angles)
    : size_(grid_size(terms)), fft_(make_host_fft({{size_}, 1, true})) {
  const std::int64_t middle = terms / 2;
  for (std::int64_t n = 0; n < terms; ++n)
    gains_.push_back(std::exp(kSpread * std::pow(kPi * static_cast<double>(n - middle) / size_, 2)));
  for (const double angle : angles) {
    const double place = angle * size_ / (2 * kPi);
    const double first = std::floor(place) - (kHalfWidth - 1);
    const double distance = place - first;
    targets_.push_back({static_cast<int>(first - size_ * std::floor(first / size_)), std::exp(2 * distance / kSpread),
                        std::polar(std::exp(-distance * distance / kSpread) / std::sqrt(kPi * kSpread),
                                   static_cast<double>(middle) * angle)});
  }
}

std::vector<Nufft::Complex> Nufft::operator()(std::span<const Complex> terms) const {
  std::array<double, 2 * std::size_t{kHalfWidth}> bell{};
  for (int l = 0; l < std::ssize(bell); ++l) bell[l] = std::exp(-l * l / kSpread);
  std::vector<Complex> grid(size_ + bell.size());
  const std::int64_t middle = std::ssize(terms) / 2;
  for (std::int64_t n = 0; n < std::ssize(terms); ++n)
    grid[n < middle ? n - middle + size_ : n - middle] = gains_[n] * terms[n];
  fft_->transform(grid.data(), Direction::inverse);
  std::copy_n(grid.begin(), bell.size(), grid.begin() + size_);

  std::vector<Complex> sums;
  sums.reserve(targets_.size());
  for (const Target& target : targets_) {
    Complex sum = 0;
    for (std::size_t l = bell.size(); l-- > 0;) sum = sum * target.ratio + bell[l] * grid[target.first + l];
    sums.push_back(sum * target.factor);
  }
  return sums;
}

}  // namespace undula
