#include "src/io/input/geometry.hpp"
#include "src/io/monitors/root_table.hpp"
#include "src/solvers/maxwell/monitors/monitors.hpp"
#include "src/solvers/maxwell/monitors/spectrum.hpp"

namespace undula::maxwell {
namespace {

class FluxSpec final : public SpectralSpec {
 public:
  using SpectralSpec::SpectralSpec;

  struct Surface {
    int normal = 0;
    int node = 0;
    double sign = 1;
  };

  std::vector<double> lower;
  std::vector<double> upper;
  std::vector<Surface> surfaces;

  void describe(Section& section, const std::vector<std::string>& /*fields*/) override {
    section.about(
        "Power outward through a box, or through a flat one toward higher coordinates. Surfaces move to the nearest "
        "nodes.");
    section.required("lower", lower, "The corner with the lowest coordinates.");
    section.required("upper", upper, "The opposite corner.");
    describe_frequencies(section);
  }

  void resolve(const MonitorSetting& setting, Document& document) override {
    document.attempt("monitor." + name, [&] {
      require_box_inside(setting.grid, lower, upper);
      keep_off_sources(lower, upper, document);
      find_surfaces(setting.grid);
    });
  }

  std::vector<std::string> result_names() const override {
    if (!is_lit()) return {name + ".mean_flux"};
    return {name + ".mean_flux", name + ".mean_cross_section"};
  }

  ArrayWeights weights_of(const std::string& result, const ArrayReader& /*read*/) const override {
    return ArrayWeights::of_mean(result.substr(result.find('_') + 1), frequencies().size());
  }

  double memory_bytes() const override {
    double bytes = 0;
    for (const Surface& surface : surfaces)
      bytes += surface_bytes(input().structure.grid(), lower, upper, surface.normal, frequencies().size());
    return bytes;
  }

  bool takes_slant() const override { return true; }
  std::unique_ptr<Monitor> open(const MonitorContext& context) const override;

 private:
  void find_surfaces(const Grid& grid) {
    for (int a = 0; a < grid.dimension(); ++a) {
      if (lower[a] == upper[a]) surfaces.push_back({a, nearest_node(grid.axes[a], lower[a])});
    }
    if (surfaces.size() > 1)
      throw InputError("lower and upper may be equal along one axis only, which is then the normal");
    if (surfaces.size() == 1) return;
    for (int a = 0; a < grid.dimension(); ++a) {
      for (double* end : {&lower[a], &upper[a]}) {
        surfaces.push_back({a, nearest_node(grid.axes[a], *end), end == &lower[a] ? -1.0 : 1.0});
        *end = grid.axes[a].coordinate(Place::node, surfaces.back().node);
      }
      if (lower[a] == upper[a])
        throw InputError("the box is less than a cell wide along " + kAxes[a] +
                         "; for a plane, make lower and upper equal there");
    }
  }
};

class Flux final : public SurfaceMonitor {
 public:
  Flux(const FluxSpec& spec, const MonitorContext& context) : SurfaceMonitor(spec, context), spec_(spec) {
    for (const FluxSpec::Surface& surface : spec.surfaces) {
      for (Pair& pair : add_surface(surface.normal, surface.node, spec.lower, spec.upper)) {
        pair.sign *= surface.sign;
        pairs_.push_back(std::move(pair));
      }
    }
  }

  void conclude(std::int64_t /*step*/, Findings& findings) override {
    std::vector<double> powers(spec_.frequencies().size());
    for (std::size_t n = 0; n < powers.size(); ++n) {
      for (const Pair& pair : pairs_) powers[n] += power(pair, n);
    }
    context().domain.communicator.sum(powers);

    SeriesLayout layout{.arrays = {{"wavelength", "in vacuum"}, {"flux", "power over the source's"}},
                        .leading = "frequency"};
    if (spec_.is_lit()) layout.arrays.push_back({"cross_section", "power over the incident intensity"});
    RootTable file(context(), spec_.name, layout);
    const std::vector<std::string> names = spec_.result_names();
    for (std::size_t n = 0; n < powers.size(); ++n) {
      const Incidence incident = incidence(n);
      const std::array row{spec_.wavelength(n), powers[n] / incident.power, powers[n] / incident.intensity};
      file.append(spec_.frequencies()[n], std::span(row).first(layout.arrays.size()));
      for (std::size_t result = 0; result < names.size(); ++result)
        findings.results[names[result]] += row[1 + result] / static_cast<double>(powers.size());
    }
    file.close();
  }

  bool follows_medium_in(const Box& /*cells*/) const override { return false; }

  void pull(Cotangents& cotangents, Readings& readings) const override {
    const Cotangents::Weighing weighed = cotangents.take_all(spec_.name, {"flux", "cross_section"});
    for (std::size_t n = 0; n < spec_.frequencies().size(); ++n) {
      const double factor = weighed(n, std::array{1 / incidence(n).power, 1 / incidence(n).intensity});
      for (std::size_t side = 0; side < 2 * pairs_.size() && factor != 0; ++side) {
        const Pair& pair = pairs_[side / 2];
        std::vector<Phasor> weights = gathered(side % 2 == 0 ? *pair.magnetic : *pair.electric, n);
        for (std::int64_t cell = 0; cell < std::ssize(weights); ++cell)
          weights[cell] =
              factor * pair.sign / 2 * pair.area(pair.electric->cells.index(cell)) * std::conj(weights[cell]);
        spread(side % 2 == 0 ? *pair.electric : *pair.magnetic, n, weights, readings);
      }
    }
  }

 private:
  double power(const Pair& pair, std::size_t n) const {
    const std::vector<Piece> electric = pieces(*pair.electric, n);
    const std::vector<Piece> magnetic = pieces(*pair.magnetic, n);
    double sum = 0;
    for (std::size_t piece = 0; piece < electric.size(); ++piece) {
      const Box& cells = electric[piece].cells;
      const Phasor* e = electric[piece].values.data();
      const Phasor* h = magnetic[piece].values.data();
      for (int k = cells.lower[2]; k < cells.upper[2]; ++k) {
        for (int j = cells.lower[1]; j < cells.upper[1]; ++j) {
          for (int i = cells.lower[0]; i < cells.upper[0]; ++i, ++e, ++h)
            sum += pair.area({i, j, k, 0}) * (e->real() * h->real() + e->imag() * h->imag());
        }
      }
    }
    return pair.sign * sum / 2;
  }

  const FluxSpec& spec_;
  std::vector<Pair> pairs_;
};

std::unique_ptr<Monitor> FluxSpec::open(const MonitorContext& context) const {
  return std::make_unique<Flux>(*this, context);
}

}  // namespace

std::unique_ptr<SpectralSpec> make_flux_spec(const Observed& observed) { return std::make_unique<FluxSpec>(observed); }

}  // namespace undula::maxwell
