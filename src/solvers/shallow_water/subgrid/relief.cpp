#include "src/solvers/shallow_water/subgrid/relief.hpp"

#include <queue>
#include <tuple>

namespace undula::shallow_water {
namespace {

constexpr double kWallHeight = std::numeric_limits<double>::infinity();
/// Terraces lie closest near the bottom, within about this many metres of which heights count alike.
constexpr double kFineRange = 0.25;
constexpr double kSmoothest = 1e-6;
/// Of the fall from one sample to the next. Samples that take the nearest pixels of a plane stray from it by so much.
constexpr double kUnfeltRoughness = 0.42;

double height_or_wall(double sample) { return std::isnan(sample) ? kWallHeight : sample; }

struct Terrace {
  double height = 0;
  double width = 0;
  double ease = 0;
};

/// Merges `samples`, which are equally wide and rise, into at most `most` terraces. Each cut in turn is the one that
/// removes the most scatter.
std::vector<Terrace> merged_terraces(std::vector<Terrace> samples, int most) {
  std::erase_if(samples, [](const Terrace& sample) { return std::isinf(sample.height); });
  std::vector<double> sums{0};
  for (const Terrace& sample : samples)
    sums.push_back(sums.back() + std::log1p((sample.height - samples[0].height) / kFineRange));
  const auto gain = [&](std::size_t from, std::size_t to) {
    return (sums[to] - sums[from]) * (sums[to] - sums[from]) / static_cast<double>(to - from);
  };
  std::vector<std::size_t> cuts{0, samples.size()};
  while (std::ssize(cuts) <= most) {
    std::pair<double, std::size_t> best{0, 0};
    for (std::size_t n = 1; n < cuts.size(); ++n) {
      for (std::size_t cut = cuts[n - 1] + 1; cut < cuts[n]; ++cut) {
        if (samples[cut].height > samples[cut - 1].height)
          best = std::max(best, {gain(cuts[n - 1], cut) + gain(cut, cuts[n]) - gain(cuts[n - 1], cuts[n]), cut});
      }
    }
    if (best.second == 0) break;
    cuts.insert(std::ranges::upper_bound(cuts, best.second), best.second);
  }
  std::vector<Terrace> terraces;
  for (std::size_t n = 1; n < cuts.size() && !samples.empty(); ++n) {
    Terrace& terrace = terraces.emplace_back(Terrace{samples[cuts[n - 1]].height});
    for (std::size_t m = cuts[n - 1]; m < cuts[n]; ++m) {
      terrace.height += (samples[m].height - samples[cuts[n - 1]].height) / static_cast<double>(cuts[n] - cuts[n - 1]);
      terrace.width += samples[m].width;
      terrace.ease += samples[m].ease * samples[m].width;
    }
  }
  return terraces;
}

Profile<double> profile_of(std::vector<Terrace> samples, double bed, double sill) {
  for (Terrace& sample : samples) sample.height = std::max(sample.height, sill);
  Profile<double> profile{.crest_length = 1, .relief = 1};
  for (int k = 0; const Terrace& terrace : merged_terraces(std::move(samples), kFaceTerraces)) {
    profile.height[k] = terrace.height - bed;
    profile.width[k] = terrace.width;
    profile.ease[k++] = terrace.ease;
  }
  return profile;
}

/// The share of the samples that lie nearly as low as any, once the mean slope is taken out.
double runway_of(const View<const double>& bed, const Box& box) {
  constexpr double kNearly = 2 * kLowestStep;
  const auto each = [&](const auto& use) {
    for (Index at = box.lower; at[1] < box.upper[1]; ++at[1]) {
      for (at[0] = box.lower[0]; at[0] < box.upper[0]; ++at[0]) use(at);
    }
  };
  std::array<double, 2> slopes{};
  for (int a = 0; a < 2; ++a) {
    double count = 0;
    each([&](const Index& at) {
      Index before = at;
      if (--before[a] >= box.lower[a] && !std::isnan(bed[at] - bed[before]))
        slopes[a] += (bed[at] - bed[before] - slopes[a]) / ++count;
    });
  }
  const auto height = [&](const Index& at) {
    return bed[at] - slopes[0] * (at[0] - box.lower[0]) - slopes[1] * (at[1] - box.lower[1]);
  };
  double lowest = INFINITY;
  each([&](const Index& at) { lowest = std::fmin(lowest, height(at)); });
  double low = 0;
  each([&](const Index& at) { low += height(at) < lowest + kNearly ? 1 : 0; });
  return low / static_cast<double>(box.size());
}

}  // namespace

Index lowest_sample(const View<const double>& bed, const Box& box) {
  Index lowest = box.lower;
  for (Index at = box.lower; at[1] < box.upper[1]; ++at[1]) {
    for (at[0] = box.lower[0]; at[0] < box.upper[0]; ++at[0]) {
      if (bed[at] < height_or_wall(bed[lowest])) lowest = at;
    }
  }
  return lowest;
}

std::vector<double> spill_levels(const View<const double>& bed, const Box& box, const Index& start) {
  std::vector<double> levels(box.size(), kWallHeight);
  const auto level = View<double>::dense(levels.data(), box);
  using Entry = std::tuple<double, int, int>;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> front;
  const auto reach = [&](int i, int j, double from) {
    if (!box.contains({i, j, 0, 0}) || level(i, j) < kWallHeight || std::isnan(bed(i, j))) return;
    front.emplace(level(i, j) = std::max(from, bed(i, j)), i, j);
  };
  for (reach(start[0], start[1], -kWallHeight); !front.empty();) {
    const auto [from, i, j] = front.top();
    front.pop();
    reach(i - 1, j, from), reach(i + 1, j, from), reach(i, j - 1, from), reach(i, j + 1, from);
  }
  return levels;
}

Relief::Relief(const View<const double>& bed, const View<const double>& manning, const Box& box)
    : runway_(runway_of(bed, box)) {
  std::vector<Terrace> samples;
  samples.reserve(box.size());
  for (Index at = box.lower; at[1] < box.upper[1]; ++at[1]) {
    for (at[0] = box.lower[0]; at[0] < box.upper[0]; ++at[0]) {
      const auto [i, j] = std::pair(at[0], at[1]);
      samples.push_back({height_or_wall(bed[at]), 1 / static_cast<double>(box.size())});
      if (i == box.lower[0] || j == box.lower[1]) continue;
      const double falling = bed(i, j - 1) - bed(i - 1, j);
      const double rising = bed(i, j) - bed(i - 1, j - 1);
      const auto [x, y] = std::pair(rising + falling, rising - falling);
      if (!std::isnan(x)) slopes_ = {slopes_[0] + x * x, slopes_[1] + y * y, slopes_[2] + x * y};
    }
  }
  std::ranges::sort(samples, {}, &Terrace::height);
  const std::vector<Terrace> terraces = merged_terraces(std::move(samples), kCellTerraces);
  hypsometry_.per_area.fill(1);
  double share = 0;
  double volume = 0;
  for (int k = 0; k < kCellTerraces && !terraces.empty(); ++k) {
    bed_ = terraces[0].height;
    if (k < std::ssize(terraces)) share += terraces[k].width, volume += terraces[k].width * (terraces[k].height - bed_);
    hypsometry_.per_area[k] = 1 / share;
    hypsometry_.floor[k] = volume / share;
  }
  const std::vector<double> spills = spill_levels(bed, box, lowest_sample(bed, box));
  for (int axis = 0; axis < 2; ++axis) rank_lines(bed, manning, box, axis), fit_lines(bed, box, axis);
  for (int face = 0; face < 4; ++face) {
    Index at = box.lower;
    at[face / 2] = face % 2 == 0 ? box.lower[face / 2] : box.upper[face / 2] - 1;
    for (Rank& rank : sides_[face]) rank.spill = View<const double>::dense(spills.data(), box)[at], ++at[1 - face / 2];
  }
}

void Relief::fit_lines(const View<const double>& bed, const Box& box, int axis) {
  Trend& trend = trends_[axis];
  for (Index at = box.lower; at[1 - axis] < box.upper[1 - axis]; ++at[1 - axis]) {
    double mean = 0;
    for (at[axis] = box.lower[axis]; at[axis] < box.upper[axis]; ++at[axis]) mean += bed[at] / box.extent(axis);
    for (at[axis] = box.lower[axis]; at[axis] < box.upper[axis] && !std::isnan(mean); ++at[axis]) {
      const double place = at[axis] - (box.lower[axis] + box.upper[axis] - 1) / 2.0;
      ++trend.samples;
      trend.heights += (bed[at] - mean) * (bed[at] - mean);
      trend.places += place * place;
      trend.product += (bed[at] - mean) * place;
    }
  }
}

double Relief::relief(int axis, double downhill) const {
  const Trend& trend = trends_[axis];
  if (!(slope(axis) * downhill > 0)) return 1;
  const double tilt = std::abs(downhill) < std::abs(slope(axis)) ? downhill : slope(axis);
  const double unfelt = trend.samples * std::pow(kUnfeltRoughness * tilt, 2);
  return std::sqrt(std::max(0.0, 1 - (tilt * (2 * trend.product - tilt * trend.places) + unfelt) / trend.heights));
}

void Relief::rank_lines(const View<const double>& bed, const View<const double>& manning, const Box& box, int axis) {
  const std::ptrdiff_t lines = box.extent(axis);
  const std::ptrdiff_t length = box.extent(1 - axis);
  std::vector<std::pair<double, double>> sorted;
  sorted.reserve(box.size());
  for (Index at = box.lower; at[axis] < box.upper[axis]; ++at[axis]) {
    for (at[1 - axis] = box.lower[1 - axis]; at[1 - axis] < box.upper[1 - axis]; ++at[1 - axis])
      sorted.emplace_back(height_or_wall(bed[at]), 1 / std::fmax(manning[at], kSmoothest));
    std::sort(sorted.end() - length, sorted.end());
  }
  for (std::ptrdiff_t n = 0; n < length; ++n) {
    const auto height = [&](std::ptrdiff_t line) { return sorted[line * length + n].first; };
    std::ptrdiff_t lowest = 0;
    for (std::ptrdiff_t line = 1; line < lines; ++line) lowest = height(line) < height(lowest) ? line : lowest;
    for (int end = 0; end < 2; ++end) {
      const std::ptrdiff_t edge = end * (lines - 1);
      double top = height(lowest);
      for (std::ptrdiff_t line = std::min(lowest, edge); line <= std::max(lowest, edge); ++line)
        top = std::max(top, height(line));
      sides_[2 * axis + end].push_back({height(edge), sorted[edge * length + n].second, height(lowest), top});
    }
  }
}

Profile<double> Relief::profile(int axis, const Relief& next) const {
  if (std::isnan(bed_ + next.bed_)) return {};
  const std::vector<Rank>& below = sides_[2 * axis + 1];
  const std::vector<Rank>& above = next.sides_[2L * axis];
  const double width = 0.5 / static_cast<double>(below.size());
  std::vector<Terrace> halves;
  double pass = kWallHeight;
  for (std::size_t n = 0; n < below.size(); ++n) {
    pass = std::min(pass, std::max(below[n].spill, above[n].spill));
    const double top = std::max(below[n].top, above[n].top);
    const bool is_ridge = top > std::max(below[n].least, above[n].least);
    const double ease = (below[n].ease + above[n].ease) / 2;
    // Where a bank crosses at a slant, the two lines beside the face differ by a sample, of which it has half.
    const double half = is_ridge || n == 0 ? top : std::min(below[n].height, above[n].height);
    const double last = halves.empty() ? top : halves.back().height;
    halves.insert(halves.end(), {{std::max(half, last), width, ease}, {std::max(top, last), width, ease}});
  }
  Profile<double> profile = profile_of(std::move(halves), bed_, std::max({pass, bed_, next.bed_}));
  // A crest lies across the main slope of the two cells.
  const double difference = slopes_[axis] + next.slopes_[axis] - slopes_[1 - axis] - next.slopes_[1 - axis];
  if (const double spread = std::hypot(difference, 2 * (slopes_[2] + next.slopes_[2])); spread > 0)
    profile.crest_length = std::sqrt(std::max(0.5, (1 + difference / spread) / 2));
  return profile;
}

Profile<double> Relief::profile(int face) const {
  if (std::isnan(bed_)) return {};
  std::vector<Terrace> samples;
  double pass = kWallHeight;
  for (const Rank& rank : sides_[face]) {
    samples.push_back({rank.height, 1 / static_cast<double>(sides_[face].size()), rank.ease});
    pass = std::min(pass, rank.spill);
  }
  return profile_of(std::move(samples), bed_, std::max(pass, bed_));
}

}  // namespace undula::shallow_water
