#include "src/io/monitors/cotangents.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "src/mesh/failure.hpp"

namespace undula {

void Cotangents::add(const std::string& monitor, const std::string& array, std::vector<double> values) {
  if (!std::ranges::all_of(values, [](double value) { return std::isfinite(value); }))
    throw InputError(fmt::format("{}.{}: its cotangent is not finite", monitor, array));
  if (std::ranges::all_of(values, [](double value) { return value == 0; })) return;
  std::vector<double>& sum = arrays_[{monitor, array}];
  if (!sum.empty()) std::ranges::transform(values, sum, values.begin(), std::plus());
  sum = std::move(values);
}

bool Cotangents::has(const std::string& monitor) const {
  return std::ranges::any_of(arrays_, [&](const auto& entry) { return entry.first.first == monitor; });
}

std::vector<double> Cotangents::take(const std::string& monitor, const std::string& array) {
  auto entry = arrays_.extract({monitor, array});
  return entry ? std::move(entry.mapped()) : std::vector<double>();
}

Cotangents::Weighing Cotangents::take_all(const std::string& monitor, const std::vector<std::string>& arrays) {
  std::vector<std::vector<double>> all;
  all.reserve(arrays.size());
  for (const std::string& array : arrays) all.push_back(take(monitor, array));
  return [all = std::move(all)](std::size_t place, std::span<const double> values) {
    double sum = 0;
    for (std::size_t n = 0; n < all.size(); ++n) {
      if (!all[n].empty() && all[n][place] != 0) sum += all[n][place] * values[n];
    }
    return sum;
  };
}

std::vector<std::complex<double>> Cotangents::take_complex(const std::string& monitor, const std::string& name,
                                                           std::size_t count) {
  std::vector<double> real = take(monitor, name + "_re");
  std::vector<double> imaginary = take(monitor, name + "_im");
  real.resize(count);
  imaginary.resize(count);
  std::vector<std::complex<double>> both(count);
  for (std::size_t n = 0; n < count; ++n) both[n] = {real[n], imaginary[n]};
  return both;
}

void Cotangents::require_all_taken(const std::string& differentiable) const {
  if (arrays_.empty()) return;
  const auto& [monitor, array] = arrays_.begin()->first;
  throw InputError(fmt::format("{}.{}: this output cannot be differentiated; {} can", monitor, array, differentiable));
}

}  // namespace undula
