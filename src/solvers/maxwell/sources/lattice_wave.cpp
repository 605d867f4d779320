#include "src/solvers/maxwell/sources/lattice_wave.hpp"

#include "src/solvers/maxwell/sources/filtered_wave.hpp"

namespace undula::maxwell {
namespace {

/// Of the lattice, over the shortest period along it.
constexpr double kPointsPerPeriod = 6;
constexpr int kStencil = 8;

/// Lagrange's interpolation along one axis of a lattice.
struct Stencil {
  std::size_t first = 0;
  std::vector<double> weights{1};

  Stencil(const std::vector<double>& points, double place) {
    if (points.size() == 1) return;
    const double index = (place - points[0]) / (points[1] - points[0]);
    first = static_cast<std::size_t>(index) + 1 - kStencil / 2;
    weights.assign(kStencil, 1);
    for (int n = 0; n < kStencil; ++n) {
      for (int m = 0; m < kStencil; ++m) {
        if (m != n) weights[n] *= (index - static_cast<double>(first) - m) / (n - m);
      }
    }
  }
};

class LatticeEmitter final : public FilteredEmitter {
 public:
  LatticeEmitter(const Source& source, const Timeline& timeline, const FilterBank& bank,
                 const LatticeWave::Front& find_front)
      : FilteredEmitter(source, timeline, *source.region(), {&bank, 1}), front_(find_front) {}

  Wavefront front(const Samples& transforms, double omega, int node, const Lattice& lattice) const override {
    Wavefront fields = front_(omega, node, lattice);
    for (std::vector<Phasor>& field : fields) {
      for (Phasor& value : field) value *= transforms[0];
    }
    return fields;
  }

  Incidence incidence(const Samples& transforms, double omega) const override {
    const Aperture aperture(region(), region(), omega);
    const Wavefront fields = front(transforms, omega, region().entry_node(), aperture.lattice());
    const double power = aperture.flux(fields, fields).real();
    return {transforms[0], power, power};
  }

 private:
  const LatticeWave::Front& front_;
};

}  // namespace

LatticeWave::LatticeWave(const TotalField& region, const Vector& centre, const std::array<double, 2>& wave_numbers,
                         double light_speed, Front front)
    : region_(region), light_speed_(light_speed), front_(std::move(front)) {
  for (const int part : {0, 1}) {
    const int a = region.axis_across(part);
    if (a >= region.grid().dimension()) {
      lattice_[part] = {0};
      continue;
    }
    const Axis& axis = region.grid().axes[a];
    const double apart = kTwoPi / kPointsPerPeriod / wave_numbers[part];
    const auto nearest = [&](int node) {
      return std::lround((axis.coordinate(Place::node, node) - centre[a]) / apart);
    };
    for (auto n = nearest(axis.begin()) - kStencil / 2 - 1; n <= nearest(axis.end(Place::half)) + kStencil / 2 + 1; ++n)
      lattice_[part].push_back(centre[a] + static_cast<double>(n) * apart);
  }
}

void LatticeWave::fit(const Passband& band, const std::array<double, 2>& delays) {
  bank_.emplace(band, delays, [this](double omega) {
    std::vector<Phasor> all;
    for (const std::vector<Phasor>& field : front_(omega / light_speed_, region_.entry_node(), lattice_))
      all.insert(all.end(), field.begin(), field.end());
    return all;
  });
}

std::vector<double> LatticeWave::weights_at(int component, const Vector& point) const {
  const Stencil along_a(lattice_[0], point[region_.axis_across(0)]);
  const Stencil along_b(lattice_[1], point[region_.axis_across(1)]);
  const std::size_t field = component / 3 * 2 + (component % 3 == region_.axis_across(0) ? 0 : 1);
  std::vector<double> sums(bank_->size());
  for (std::size_t j = 0; j < along_b.weights.size(); ++j) {
    const std::size_t row = (field * lattice_[1].size() + along_b.first + j) * lattice_[0].size() + along_a.first;
    for (std::size_t i = 0; i < along_a.weights.size(); ++i) {
      const double share = along_a.weights[i] * along_b.weights[j];
      const double* weights = bank_->weights(row + i);
      for (std::size_t m = 0; m < sums.size(); ++m) sums[m] += share * weights[m];
    }
  }
  return sums;
}

std::unique_ptr<Emitter> LatticeWave::emitter(const Source& source, const Structure& structure, const Box& cells,
                                              const Timeline& timeline) const {
  auto emitter = std::make_unique<LatticeEmitter>(source, timeline, *bank_, front_);
  region_.for_corrections(cells, [&](const Current& current, int component, const Index& at) {
    emitter->add(current, 0, weights_at(component, structure.position(component, at)));
  });
  return emitter;
}

}  // namespace undula::maxwell
