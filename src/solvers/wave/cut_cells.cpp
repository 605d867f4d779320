#include "src/solvers/wave/cut_cells.hpp"

#include <numeric>
#include <utility>

#include "src/mesh/boxes.hpp"
#include "src/solvers/wave/step_fit.hpp"

namespace undula::wave {
namespace {

constexpr std::int64_t kCellsInPiece = 1 << 14;
constexpr double kInset = 1e-4;  ///< In cells. A step that near a face, or a flat step, is that one.
/// A medium with this many times the compliance of another is a gas beside it.
constexpr double kGas = 1000;
/// Of the second difference that undoes the smoothing by the interpolation and, for the density, by the scheme's means.
constexpr double kComplianceSharpening = 0.02;
constexpr double kDensitySharpening = 0.1;
/// The most that a node may lie beyond the materials that it stands for, as a factor.
constexpr double kMostOvershoot = 1.6;

bool add_cut_cells(const GivenMedium& medium, const Box& nodes, double& effort, std::vector<Index>& cut) {
  if (--effort < 0) return false;
  if (!medium.may_jump(medium.region(nodes, 0.5 - kInset / 2))) return true;
  if (nodes.size() > 1)
    return std::ranges::all_of(halves(nodes),
                               [&](const Box& half) { return add_cut_cells(medium, half, effort, cut); });
  cut.push_back(nodes.lower);
  return true;
}

/// The midpoint rule, on parts that are halved at least `least` times, and up to `most` times where they are cut.
template <class Add>
void integrate(const GivenMedium& medium, const IntervalBox& region, double volume, int least, int most,
               const Add& add) {
  if (least <= 0 && (most == 0 || !medium.may_jump(region))) {
    const Point centre{region[0].middle(), region[1].middle(), region[2].middle()};
    return add(centre, volume, medium.at(centre));
  }
  const int parts = 1 << medium.grid.dimension();
  for (int n = 0; n < parts; ++n) {
    IntervalBox part = region;
    for (int a = 0; a < medium.grid.dimension(); ++a) (n >> a & 1 ? part[a].lower : part[a].upper) = region[a].middle();
    integrate(medium, part, volume / parts, least - 1, most - 1, add);
  }
}

bool has_curved_step(const GivenMedium& medium, const IntervalBox& region, int a) {
  if (a == medium.grid.dimension()) return medium.may_jump(region);
  const double inset = kInset * medium.grid.axes[a].spacing();
  IntervalBox part = region;
  std::vector<double> ends = medium.planes(a);
  std::erase_if(ends, [&](double plane) { return !region[a].holds(plane); });
  ends.push_back(region[a].upper);
  double start = region[a].lower;
  return std::ranges::any_of(ends, [&](double end) {
    part[a] = {std::exchange(start, end) + inset, end - inset};
    return part[a].width() > 0 && has_curved_step(medium, part, a + 1);
  });
}

/// In proportion to the imaginary part of the compliance.
double lossy_compliance(const GivenMedium& medium, const Material& material) {
  return material.compliance() * material.loss * (medium.is_quality ? 1 : material.speed);
}

double cubic(double distance) {
  const double d = std::abs(distance);
  return d < 1 ? (1 - d * d) * (2 - d) / 2 : d < 2 ? (1 - d) * (2 - d) * (3 - d) / 6 : 0;
}

double sharpened_cubic(double d, double sharpening) {
  return cubic(d) - sharpening * (cubic(d - 1) - 2 * cubic(d) + cubic(d + 1));
}

/// The boxes round the groups of cut cells that touch, in the order of their first cells. The cells are sorted.
std::vector<Box> hulls_of_groups(const std::vector<Index>& cut) {
  std::vector<std::size_t> first(cut.size());
  std::iota(first.begin(), first.end(), 0);
  const auto first_of = [&](std::size_t n) {
    while (first[n] != n) n = first[n] = first[first[n]];
    return n;
  };
  for (const auto& [i, j] : {std::pair{0, 0}, {0, 1}, {1, -1}, {1, 0}, {1, 1}}) {
    for (std::size_t n = 0, from = 0; n < cut.size(); ++n) {
      const auto beside = [&, i = i, j = j](int k) { return Index{cut[n][0] + i, cut[n][1] + j, cut[n][2] + k, 0}; };
      while (from < cut.size() && cut[from] < beside(-1)) ++from;
      for (std::size_t other = from; other < cut.size() && cut[other] <= beside(1); ++other) {
        const std::array both{first_of(n), first_of(other)};
        first[std::ranges::max(both)] = std::ranges::min(both);
      }
    }
  }
  std::vector<Box> hulls(cut.size());
  for (std::size_t n = 0; n < cut.size(); ++n) hulls[first_of(n)] = bounding(hulls[first_of(n)], Box::cell(cut[n]));
  std::erase_if(hulls, [](const Box& hull) { return hull.empty(); });
  return hulls;
}

/// Those that are small, and have no other cut cell beside them.
std::vector<Box> small_groups(const std::vector<Index>& cut, int dimension) {
  // The cut cells in a box, which are in order of x, y and z.
  const auto each_in = [&](const Box& box, const auto& visit) {
    for (int i = box.lower[0]; i < box.upper[0]; ++i) {
      for (auto at = std::ranges::lower_bound(cut, Index{i, box.lower[1], box.lower[2], 0});
           at != cut.end() && (*at)[0] == i && (*at)[1] < box.upper[1];) {
        if (box.contains(*at)) {
          visit(at++ - cut.begin());
        } else {
          const int j = (*at)[1] + ((*at)[2] < box.lower[2] ? 0 : 1);
          at = std::lower_bound(at, cut.end(), Index{i, j, box.lower[2], 0});
        }
      }
    }
  };
  std::vector<Box> groups;
  for (const Box& hull : hulls_of_groups(cut)) {
    if (std::max({hull.extent(0), hull.extent(1), hull.extent(2)}) > kLargestBody) continue;
    bool is_apart = true;
    each_in(hull.grown(1, dimension), [&](std::ptrdiff_t n) { is_apart = is_apart && hull.contains(cut[n]); });
    // A core comes after the shell round it.
    if (is_apart && std::ranges::none_of(groups, [&](const Box& outer) { return (outer & hull) == hull; }))
      groups.push_back(hull);
  }
  return groups;
}

/// The compliance adds up. So does Maxwell Garnett's (ρ − ρ₀) / ((d − 1) ρ + ρ₀), which is a round body's dipole.
class BodySums {
 public:
  BodySums(const GivenMedium& medium, const Box& cells)
      : medium_(medium), dimension_(medium.grid.dimension()), body_{cells} {
    const IntervalBox region = medium.region(cells, 0.6);
    body_.background = least_ = most_ = medium.at({region[0].lower, region[1].lower, region[2].lower});
    sums_.resize(body_.reach(dimension_).size());
    const int halvings = (dimension_ == 2 ? 5 : 3) + (cells.size() <= 8 ? 2 : 0);
    for (std::int64_t n = 0; n < cells.size(); ++n) {
      const Index node = cells.index(n);
      integrate(medium, medium.region(Box::cell(node), 0.5), 1, 2, halvings,
                [&](const Point& at, double volume, const Material& own) { add(node, at, volume, own); });
    }
  }

  /// Without changes, if it is better left to the lines.
  SmallBody body() && {
    body_.width = std::pow(volume_, 1.0 / dimension_);
    body_.density_ratio = most_.density / least_.density;
    const bool has_gas = most_compliance_ > kGas;
    if (!is_valid_ || volume_ == 0 || (has_gas && body_.width > kLargestBubble)) return std::move(body_);
    const Material& round = body_.background;
    for (const Sums& node : sums_) {
      const Shares& sum = has_gas ? node.own : node.spread;
      const double dipole =
          std::clamp(sum.dipole, dipole_of(least_.density / kMostOvershoot), dipole_of(most_.density * kMostOvershoot));
      const double density = (1 + dipole) / (1 - (dimension_ - 1) * dipole);
      const double compliance =
          std::max(1 + sum.compliance, std::pow(round.speed / (most_.speed * kSpeedRoom), 2) / density);
      const double speed = 1 / std::sqrt(density * compliance);
      const double loss = (lossy_compliance(medium_, round) + node.own.loss) /
                          (round.compliance() * (1 + node.own.compliance)) /
                          (medium_.is_quality ? 1 : round.speed * speed);
      body_.changes.push_back(
          {speed, density, node.own.loss == 0 ? 0 : std::clamp(loss, least_.loss, most_.loss) - round.loss});
    }
    return std::move(body_);
  }

 private:
  /// A wider body of gas is a free surface.
  static constexpr double kLargestBubble = 1.6;

  struct Shares {
    double compliance = 0;  ///< Beyond the background's, and over it.
    double dipole = 0;
    double loss = 0;
  };
  struct Sums {
    Shares own;  ///< Of the node's cell.
    Shares spread;
  };

  double dipole_of(double density) const {
    return (density - body_.background.density) / ((dimension_ - 1) * density + body_.background.density);
  }

  void add(const Index& node, const Point& at, double volume, const Material& own) {
    const Material& round = body_.background;
    is_valid_ = is_valid_ && own.is_valid() && round.is_valid();
    if (own.speed == round.speed && own.density == round.density && own.loss == round.loss) return;
    if (differs(own.speed, round.speed, kLeastStep) || differs(own.density, round.density, kLeastStep))
      volume_ += volume;
    for (const auto property : {&Material::speed, &Material::density, &Material::loss}) {
      least_.*property = std::min(least_.*property, own.*property);
      most_.*property = std::max(most_.*property, own.*property);
    }
    const double compliance = own.compliance() / round.compliance();
    most_compliance_ = std::max({most_compliance_, compliance, 1 / compliance});
    const Shares whole{volume * (compliance - 1), volume * dipole_of(own.density),
                       volume * (lossy_compliance(medium_, own) - lossy_compliance(medium_, round))};
    const auto sums = View<Sums>::dense(sums_.data(), body_.reach(dimension_));
    Shares& cell = sums[node].own;
    cell = {cell.compliance + whole.compliance, cell.dipole + whole.dipole, cell.loss + whole.loss};

    const Box near = Box::cell(node).grown(kBodyReach, dimension_);
    std::array<std::array<std::array<double, 2>, 2 * kBodyReach + 1>, 3> weights{};
    weights[2][0] = {1, 1};
    for (int a = 0; a < dimension_; ++a) {
      const double place = medium_.grid.axes[a].locate(Place::node, at[a]) - near.lower[a];
      for (int n = 0; n < near.extent(a); ++n)
        weights[a][n] = {sharpened_cubic(place - n, kComplianceSharpening),
                         sharpened_cubic(place - n, kDensitySharpening)};
    }
    for (std::int64_t row = 0; row < near.rows(); ++row) {
      const Index start = near.row_start(row);
      const auto& y = weights[1][start[1] - near.lower[1]];
      const auto& z = weights[2][start[2] - near.lower[2]];
      for (Sums* sum = &sums[start]; const auto& x : weights[0]) {
        sum->spread.compliance += whole.compliance * z[0] * y[0] * x[0];
        sum++->spread.dipole += whole.dipole * z[1] * y[1] * x[1];
      }
    }
  }

  const GivenMedium& medium_;
  int dimension_;
  SmallBody body_;
  std::vector<Sums> sums_;
  Material least_;
  Material most_;
  double most_compliance_ = 1;  ///< Over the background's, or the other way round.
  double volume_ = 0;
  bool is_valid_ = true;
};

}  // namespace

std::vector<Index> cut_cells(const GivenMedium& medium, const Box& nodes, double most_effort) {
  const std::vector<Box> parts = std::isinf(most_effort) ? blocks(nodes, kCellsInPiece) : std::vector{nodes};
  std::vector<std::vector<Index>> found(parts.size());
#pragma omp parallel for schedule(dynamic) if (parts.size() > 1)
  for (std::size_t n = 0; n < parts.size(); ++n) {
    if (double effort = most_effort; !add_cut_cells(medium, parts[n], effort, found[n])) found[n].clear();
  }
  std::vector<Index> cut;
  for (const std::vector<Index>& each : found) cut.insert(cut.end(), each.begin(), each.end());
  std::ranges::sort(cut);
  return cut;
}

std::optional<Material> mean_of_cut_cell(const GivenMedium& medium, const Index& node) {
  const IntervalBox cell = medium.region(Box::cell(node), 0.5);
  if (!has_curved_step(medium, cell, 0)) return {};
  double mass = 0;
  double compliance = 0;
  double lossy = 0;
  Interval compliances{INFINITY, 0};
  Interval densities{INFINITY, 0};
  bool is_valid = true;
  const auto add = [&](const Point& /*at*/, double volume, const Material& own) {
    mass += volume * own.density;
    compliance += volume * own.compliance();
    lossy += volume * lossy_compliance(medium, own);
    compliances = hull(compliances, {own.compliance(), own.compliance()});
    densities = hull(densities, {own.density, own.density});
    is_valid = is_valid && own.is_valid();
  };
  integrate(medium, cell, 1, 0, medium.grid.dimension() == 3 ? 3 : 5, add);
  if (!is_valid || compliances.upper > kGas * compliances.lower || (compliances.width() == 0 && densities.width() == 0))
    return {};
  const double speed = 1 / std::sqrt(mass * compliance);
  return Material{speed, mass, lossy / compliance / (medium.is_quality ? 1 : speed)};
}

std::vector<SmallBody> small_bodies(const GivenMedium& medium, const std::vector<Index>& cut, const Box& wanted) {
  const int dimension = medium.grid.dimension();
  if (dimension == 1) return {};
  const Box inside = medium.grid.interior({}).grown(-1 - kBodyReach, dimension);
  std::vector<Box> groups = small_groups(cut, dimension);
  std::erase_if(groups, [&](const Box& cells) { return (cells & wanted).empty() || (cells & inside) != cells; });
  std::vector<SmallBody> bodies(groups.size());
#pragma omp parallel for schedule(dynamic) if (groups.size() > 1)
  for (std::size_t n = 0; n < groups.size(); ++n) bodies[n] = BodySums(medium, groups[n]).body();
  std::erase_if(bodies, [](const SmallBody& body) { return body.changes.empty(); });
  return bodies;
}

}  // namespace undula::wave
