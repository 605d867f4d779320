#include "src/solvers/maxwell/sources/oblique_wave.hpp"

#include <fmt/format.h>

#include <utility>

#include "src/solvers/maxwell/sources/filtered_wave.hpp"

namespace undula::maxwell {
namespace {

/// In periods. It is irrational, so that no symmetric cells lie on the border of two.
constexpr double kSlab = std::numbers::sqrt3;
/// Of a slab, so many tell what its filters must be.
constexpr std::size_t kMostPoints = 600;
/// Filters are lengthened, for layers that ring, until they miss less than the first or last so many periods.
constexpr double kGoodFit = 5e-4;
constexpr double kLongest = 64;
constexpr double kPoorFit = 5e-3;

class ObliqueEmitter final : public FilteredEmitter {
 public:
  ObliqueEmitter(const Source& source, const Timeline& timeline, const Structure& structure, const WaveShape& shape,
                 std::span<const FilterBank> banks)
      : FilteredEmitter(source, timeline, *source.region(), banks),
        structure_(structure),
        shape_(shape),
        step_(timeline.step * structure.units().light_speed) {}

  Incidence incidence(const Samples& transforms, double omega) const override {
    const Vector slowness = shape_.slowness(structure_, region(), region().index(omega));
    double squared = 0;
    for (const Phasor& part : electric(slowness)) squared += std::norm(part * transforms[0]);
    Vector flux = (squared / (2 * region().permeability())) * slowness;
    for (int a = 0; a < 3; ++a) flux[a] *= std::cos(wave_number(a, slowness, omega) * cell(a) / 2);
    return {shape_.size() * transforms[0], std::abs(flux[region().axis()]) * region().area(), length(flux)};
  }

  Wavefront front(const Samples& transforms, double omega, int node, const Lattice& lattice) const override {
    const Vector slowness = shape_.slowness(structure_, region(), region().index(omega));
    const std::array<Phasor, 3> field = electric(slowness);
    const int normal = region().axis();
    const auto phase = [&](int a, double place) {
      return wave_number(a, slowness, omega) * (place - shape_.origin[a]);
    };
    Wavefront fields;
    for (int n = 0; n < 4; ++n) {
      const int c = region().axis_across(n % 2);
      const Phasor value =
          n < 2 ? field[c]
                : (slowness[(c + 1) % 3] * field[(c + 2) % 3] - slowness[(c + 2) % 3] * field[(c + 1) % 3]) /
                      region().permeability();
      const double plane = region().grid().axes[normal].coordinate(Place::node, node) -
                           (n < 2 ? 0 : region().sign() * region().spacing_before(node) / 2);
      for (const double b : lattice[1]) {
        for (const double a : lattice[0])
          fields[n].push_back(value * transforms[0] *
                              std::polar(1.0, phase(normal, plane) + phase(region().axis_across(0), a) +
                                                  phase(region().axis_across(1), b)));
      }
    }
    return fields;
  }

 private:
  std::array<Phasor, 3> electric(const Vector& slowness) const {
    std::array<Phasor, 3> field = shape_.electric;
    const int a = region().axis_across(0);
    const int b = region().axis_across(1);
    field[region().axis()] = -(field[a] * slowness[a] + field[b] * slowness[b]) / slowness[region().axis()];
    return field;
  }

  /// Where the wave enters; zero along an axis on which the mesh holds none of its phase.
  double cell(int a) const {
    if (a == region().axis()) return region().spacing_before(region().entry_node());
    if (!region().is_closed(a)) return 0;
    return region().grid().axes[a].spacing(nearest_node(region().grid().axes[a], shape_.origin[a]));
  }

  double wave_number(int a, const Vector& slowness, double omega) const {
    const double sine = std::clamp(slowness[a] * differenced(omega, step_) * cell(a) / 2, -1.0, 1.0);
    return cell(a) > 0 ? 2 / cell(a) * std::asin(sine) : 0;
  }

  const Structure& structure_;
  const WaveShape& shape_;
  double step_;  ///< In lengths.
};

}  // namespace

ObliqueWave::ObliqueWave(const Structure& structure, const TotalField& region, const WaveShape& shape,
                         const Timeline& timeline, const FrequencyRange& monitored, Source& source)
    : structure_(structure),
      region_(region),
      shape_(shape),
      column_(structure, region, timeline.step * structure.units().light_speed) {
  Passband band = Passband::of(source.signal, timeline);
  if (!(band.centre > 0)) throw InputError("an oblique or circular wave needs a signal that oscillates");
  band.widen(monitored, structure.units().light_speed);
  slab_time_ = kSlab * kTwoPi / band.centre;
  std::map<std::int64_t, std::vector<Point>> points;
  region.for_corrections(structure.grid().whole(), [&](const Current& /*current*/, int component, const Index& at) {
    const Point point = point_of(component, at);
    std::vector<Point>& own = points[slab_of(point)];
    if (own.empty() || own.back() != point) own.push_back(point);
  });
  double misfit = 0;
  for (auto& [slab, own] : points) {
    slabs_[slab] = banks_.size();
    misfit = std::max(misfit, banks_.emplace_back(fitted(band, std::move(own))).misfit());
  }
  time_by_filters(source, banks_, timeline);
  if (misfit > kPoorFit) {
    source.doubts.push_back(fmt::format("its wave is off by {:.1f}%, since {}; narrow the signal's band", 100 * misfit,
                                        region.is_layered() ? "the layers ring for long" : "its band reaches too low"));
  }
}

ObliqueWave::Point ObliqueWave::point_of(int component, Index at) const {
  for (const int a : {region_.axis_across(0), region_.axis_across(1)}) {
    if (shape_.direction[a] == 0 || !region_.is_closed(a)) at[a] = 0;
  }
  return {component, at};
}

/// Layers have delays of their own, which all points then share.
double ObliqueWave::delay_of(const Point& point) const {
  const Vector offset = structure_.position(point.first, point.second) - shape_.origin;
  double path = 0;
  for (int a = 0; a < 3; ++a) {
    if (a == region_.axis() ? !region_.is_layered() : region_.is_closed(a)) path += shape_.direction[a] * offset[a];
  }
  return region_.index() * path / structure_.units().light_speed;
}

MeshWave ObliqueWave::wave_at(double omega) const {
  return {structure_, region_, shape_, column_, omega / structure_.units().light_speed};
}

FilterBank ObliqueWave::fitted(const Passband& band, std::vector<Point> points) const {
  std::sort(points.begin(), points.end());
  points.erase(std::unique(points.begin(), points.end()), points.end());
  std::array<double, 2> delays{INFINITY, -INFINITY};
  for (const Point& point : points)
    delays = {std::min(delays[0], delay_of(point)), std::max(delays[1], delay_of(point))};
  const auto responses = [&](double omega) {
    const MeshWave wave = wave_at(omega);
    std::vector<Phasor> values(std::min(points.size(), kMostPoints));
    for (std::size_t n = 0; n < values.size(); ++n)
      values[n] = std::apply(wave, points[n * points.size() / values.size()]);
    return values;
  };
  for (int periods = 0;; periods = std::max(4, 2 * periods)) {
    const double longer = periods * kTwoPi / band.centre;
    FilterBank bank(band, {delays[0] - longer / 4, delays[1] + longer}, responses);
    if (bank.misfit() < kGoodFit || periods >= kLongest) return bank;
  }
}

std::unique_ptr<Emitter> ObliqueWave::emitter(const Source& source, const Box& cells, const Timeline& timeline) const {
  auto emitter = std::make_unique<ObliqueEmitter>(source, timeline, structure_, shape_, banks_);
  std::vector<std::vector<MeshWave>> waves(banks_.size());
  std::vector<Phasor> responses;
  std::vector<double> weights;
  Point last{-1, {}};
  region_.for_corrections(cells, [&](const Current& current, int component, const Index& at) {
    const Point point = point_of(component, at);
    const std::size_t bank = slabs_.at(slab_of(point));
    for (std::size_t n = waves[bank].size(); n < banks_[bank].omegas().size(); ++n)
      waves[bank].push_back(wave_at(banks_[bank].omegas()[n]));
    if (std::exchange(last, point) != point) {
      responses.clear();
      for (const MeshWave& wave : waves[bank]) responses.push_back(std::apply(wave, point));
      weights = banks_[bank].weights_for(responses);
    }
    emitter->add(current, bank, weights);
  });
  return emitter;
}

}  // namespace undula::maxwell
