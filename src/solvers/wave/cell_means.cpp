#include "src/solvers/wave/cell_means.hpp"

#include "src/mesh/boxes.hpp"

namespace undula::wave {
namespace {

constexpr double kMostSamplesAtOnce = 2e6;
constexpr double kSlack = 1e-6;     ///< In samples.
constexpr double kThinnest = 1e-4;  ///< Of the parts of a cell that count, in cells.

}  // namespace

struct CellMeans::Sums {
  double volume = 0;
  double mass = 0;
  double compliance = 0;
  double lossy_compliance = 0;

  /// `tangent` is in proportion to 1 / Q.
  void add(double weight, double speed, double density, double tangent) {
    volume += weight;
    mass += weight * density;
    compliance += weight / (density * speed * speed);
    lossy_compliance += weight * tangent / (density * speed * speed);
  }

  double mean(Property property, bool is_quality) const {
    if (property == Property::density) return mass / volume;
    const double speed = volume / std::sqrt(mass * compliance);
    if (property == Property::speed) return speed;
    return is_quality ? compliance / lossy_compliance : lossy_compliance / (compliance * speed);
  }
};

CellMeans::CellMeans(std::shared_ptr<const GivenMedium> medium) : medium_(std::move(medium)), grid_(medium_->grid) {
  for (int a = 0; a < grid_.dimension(); ++a) {
    finest_[a] = medium_->finest(a);
    if (!finest_[a]) find_steps(a);
  }
}

void CellMeans::find_steps(int a) {
  const Axis& axis = grid_.axes[a];
  for (const double plane : medium_->planes(a)) {
    const double place = (plane - axis.lower()) / axis.spacing();
    const auto node = static_cast<int>(std::lround(place));
    // An absorbing layer continues its node, and must not be given a mixture.
    const bool is_continued = (node == 0 && axis.ends[0].layer > 0) || (node == axis.cells() && axis.ends[1].layer > 0);
    if (!is_continued && std::abs(place - node) <= 0.5 - kThinnest) steps_[a][node_of(axis, node)].push_back(plane);
  }
}

bool CellMeans::is_needed() const {
  return finest_[0] || finest_[1] || finest_[2] ||
         !std::ranges::all_of(steps_, [](const auto& along) { return along.empty(); });
}

CellMeans::Overlaps CellMeans::overlaps(int a, int from, int to) const {
  if (a >= grid_.dimension()) return {{0}, {{Share{}}}};
  const Axis& axis = grid_.axes[a];
  Overlaps found;
  const auto add = [&](double coordinate, double weight) {
    coordinate = std::clamp(coordinate, axis.lower(), axis.upper());
    if (found.coordinates.empty() || found.coordinates.back() != coordinate) found.coordinates.push_back(coordinate);
    found.shares.back().push_back({static_cast<int>(found.coordinates.size()) - 1, weight});
  };
  const auto add_parts = [&](double lower, double upper, const std::vector<double>& steps) {
    for (const double step : steps) {
      if (step <= lower || step >= upper) continue;
      add((lower + step) / 2, step - lower);
      lower = step;
    }
    add((lower + upper) / 2, upper - lower);
  };
  const auto add_samples = [&](double lower, double upper, const Lattice& lattice) {
    lower = (lower - lattice.first) / lattice.step;
    upper = (upper - lattice.first) / lattice.step;
    for (std::int64_t n = std::llround(lower + kSlack); n <= std::llround(upper - kSlack); ++n) {
      const auto sample = static_cast<double>(n);
      add(lattice.first + sample * lattice.step, std::min(upper, sample + 0.5) - std::max(lower, sample - 0.5));
    }
  };
  for (int index = from; index < to; ++index) {
    const int node = node_of(axis, index);
    found.shares.emplace_back();
    if (!finest_[a] && !steps_[a].contains(node)) {
      add(axis.coordinate(Place::node, node), 1);
      continue;
    }
    // The part of the cell round `centre` that lies in the user's box.
    const auto cover = [&](double centre) {
      const double lower = std::max(centre - axis.spacing() / 2, axis.lower());
      const double upper = std::min(centre + axis.spacing() / 2, axis.upper());
      finest_[a] ? add_samples(lower, upper, *finest_[a]) : add_parts(lower, upper, steps_[a].at(node));
    };
    cover(axis.coordinate(Place::node, node));
    if (axis.is_periodic() && node == 0) cover(axis.upper());
  }
  return found;
}

void CellMeans::sample(Property property, const Box& box, const View<double>& out) const {
  std::array<Overlaps, 3> along;
  Box fine = Box::cell({});
  for (int a = 0; a < 3; ++a) {
    along[a] = overlaps(a, box.lower[a], box.upper[a]);
    fine.upper[a] = static_cast<int>(along[a].coordinates.size());
  }
  if (static_cast<double>(fine.size()) > kMostSamplesAtOnce && box.size() > 1) {
    for (const Box& half : halves(box)) sample(property, half, out);
    return;
  }
  const auto is_mixed = [](const Overlaps& each) {
    return std::ranges::any_of(each.shares, [](const auto& shares) { return shares.size() > 1; });
  };
  const bool mixes = std::ranges::any_of(along, is_mixed);
  const auto read = [&](const GivenField& field, bool is_wanted) {
    if (is_wanted) return field.sample({along[0].coordinates, along[1].coordinates, along[2].coordinates});
    return std::vector<double>(mixes ? fine.size() : 0, 1);
  };
  const std::vector<double> speeds =
      read(medium_->speed, property == Property::speed || (mixes && property == Property::loss));
  const std::vector<double> densities = read(medium_->density, mixes || property == Property::density);
  const std::vector<double> losses = read(medium_->loss, property == Property::loss);
  const bool is_quality = medium_->is_quality;
  const std::vector<double>& own = property == Property::speed  ? speeds
                                   : property == Property::loss ? losses
                                                                : densities;
  const bool may_be_zero = property == Property::loss && !is_quality;
  const auto places = View<char>::dense(nullptr, fine);

  const auto mean_at = [&](const Index& at) {
    Sums sums;
    for (const Share& z : along[2].shares[at[2] - box.lower[2]]) {
      for (const Share& y : along[1].shares[at[1] - box.lower[1]]) {
        for (const Share& x : along[0].shares[at[0] - box.lower[0]]) {
          const std::int64_t n = places.offset({x.sample, y.sample, z.sample, 0});
          if (!mixes || !std::isfinite(own[n]) || own[n] < 0 || (own[n] == 0 && !may_be_zero)) return own[n];
          sums.add(x.weight * y.weight * z.weight, speeds[n], densities[n],
                   is_quality ? 1 / losses[n] : losses[n] * speeds[n]);
        }
      }
    }
    return sums.mean(property, is_quality);
  };
#pragma omp parallel for schedule(static) if (box.size() > 4096)
  for (std::int64_t row = 0; row < box.rows(); ++row) {
    for (Index at = box.row_start(row); at[0] < box.upper[0]; ++at[0]) out[at] = mean_at(at);
  }
}

}  // namespace undula::wave
