#include <fmt/format.h>

#include <numbers>

#include "src/io/output/series.hpp"
#include "src/solvers/maxwell/monitors/huygens_monitor.hpp"
#include "src/solvers/maxwell/monitors/monitors.hpp"
#include "src/solvers/maxwell/monitors/quadrature.hpp"

namespace undula::maxwell {
namespace {

using std::numbers::pi;
constexpr double kDegree = pi / 180;
constexpr double kMostValues = 2e8;

std::vector<double> in_radians(std::vector<double> angles) {
  for (double& angle : angles) angle *= kDegree;
  return angles;
}

/// In a pattern that is by θ and then φ.
Bearing bearing_of(std::size_t n, const std::vector<double>& thetas, const std::vector<double>& phis) {
  return {thetas[n / phis.size()], phis[n % phis.size()]};
}

class FarFieldSpec final : public HuygensSpec {
 public:
  using HuygensSpec::HuygensSpec;

  std::vector<double> thetas{90};
  std::vector<double> phis;

  void describe(Section& section, const std::vector<std::string>& /*fields*/) override {
    section.about(
        "The radiation pattern of all that lies in a box, or behind a plane. The background may have layers. The box "
        "may "
        "stand on a `pec` or `pmc` side, which then reaches without end.");
    surface.describe(section);
    describe_frequencies(section);
    section.optional("angle_step", step_, "Degrees between directions, at most. 5 if left out, or 1 in two dimensions.")
        .at_least(0.01)
        .at_most(90);
  }

  void resolve(const MonitorSetting& /*setting*/, Document& document) override {
    document.attempt("monitor." + name, [&] {
      const Grid& grid = input().structure.grid();
      resolve_surface(document);
      const auto parts = static_cast<int>(parts_needed(90 / step_.value_or(grid.dimension() == 3 ? 5 : 1)));
      if (grid.dimension() == 3) thetas = evenly(0, 90.0 / parts, 2 * parts + 1);
      phis = evenly(0, 90.0 / parts, 4 * parts);
      if (values() > kMostValues)
        throw InputError(
            fmt::format("it asks for {:.3g} values of the pattern; the limit is {:g}", values(), kMostValues));
    });
  }

  std::vector<std::string> file_names() const override { return {name + ".h5"}; }
  std::vector<std::string> result_names() const override { return {name + ".peak_directivity"}; }
  ArrayWeights weights_of(const std::string& result, const ArrayReader& read) const override {
    return ArrayWeights::of_peak(result, read(result));
  }
  double disk_bytes(const Timeline& /*timeline*/) const override { return 6 * sizeof(double) * values(); }

  std::unique_ptr<Monitor> open(const MonitorContext& context) const override;

 private:
  double values() const { return static_cast<double>(frequencies().size() * thetas.size() * phis.size()); }

  std::optional<double> step_;
};

class FarFieldMonitor final : public HuygensMonitor {
 public:
  FarFieldMonitor(const FarFieldSpec& spec, const MonitorContext& context)
      : HuygensMonitor(spec, context), spec_(spec), is_plane_(context.domain.grid.dimension() == 2) {}

  void conclude(std::int64_t /*step*/, Findings& findings) override {
    std::unique_ptr<Series> file;
    const SeriesLayout arrays = layout();
    if (context().domain.communicator.is_root()) file = context().sink.open(spec_.name, arrays, Communicator::self());
    double& highest = findings.results[spec_.result_names()[0]];
    for (std::size_t n = 0; n < spec_.frequencies().size(); ++n) {
      const std::vector<std::vector<double>> values = describe_pattern(n);
      highest = std::max(highest, values[1][0]);
      if (!file) continue;
      file->add_rows(1);
      for (std::size_t array = 0; array < arrays.arrays.size(); ++array) {
        const Shape& row = arrays.arrays[array].chunk;
        file->write(array, Shape(row.size()), row, ValueType::float64, values[array].data());
      }
      file->commit(std::span(spec_.frequencies()).subspan(n, 1));
    }
  }

  void pull(Cotangents& cotangents, Readings& readings) const override {
    const auto of_whole = cotangents.take_all(spec_.name, {"peak_directivity", "radiated_power"});
    const auto of_pattern =
        cotangents.take_all(spec_.name, {"directivity", "Etheta_re", "Etheta_im", "Ephi_re", "Ephi_im",
                                         spec_.is_lit() ? "radar_cross_section" : "realized_gain"});
    for (std::size_t n = 0; n < spec_.frequencies().size(); ++n) {
      const Radiator radiator = radiator_at(n);
      const Pattern whole = scan_pattern(radiator);
      const Incidence incident = incidence(n);
      Radiator weights = radiator;
      for (CurrentSheet& sheet : weights.sheets) std::ranges::fill(sheet.values, 0);
      // `objective` is of the number of a bearing, and its field.
      const auto add = [&](const std::vector<double>& thetas, const std::vector<double>& phis, const auto& objective) {
        std::vector<FarField> slopes = pattern(radiator, thetas, phis);
        for (std::size_t m = 0; m < slopes.size(); ++m)
          slopes[m] = slopes_of(slopes[m], [&](const FarField& field) { return objective(m, field); });
        for (std::size_t ring = 0; ring < thetas.size(); ++ring)
          weights.add_transposed_ring(thetas[ring], phis, std::span(slopes).subspan(ring * phis.size()));
      };
      const std::vector<double> thetas = in_radians(spec_.thetas);
      const std::vector<double> phis = in_radians(spec_.phis);
      const std::size_t count = thetas.size() * phis.size();
      const auto shown = [&](std::size_t m, const FarField& field, double power, bool all) {
        const Bearing bearing = bearing_of(m, thetas, phis);
        std::array row = describe_bearing(radiator.intensity(field, bearing), field, power, incident);
        if (!all) std::fill(row.begin() + 1, row.end(), 0);
        return is_hidden(bearing) ? 0 : of_pattern(n * count + m, row);
      };
      add(thetas, phis, [&](std::size_t m, const FarField& field) { return shown(m, field, whole.power, true); });
      // Directivities go as one over the whole power.
      double by_power =
          of_whole(n, std::array{-all_round() * whole.peak / whole.power / whole.power, 1 / incident.power});
      const std::vector<FarField> fields = pattern(radiator, thetas, phis);
      for (std::size_t m = 0; m < count; ++m) by_power -= shown(m, fields[m], whole.power, false) / whole.power;
      const Quadrature rule(radiator, spec_.surface);
      add(rule.thetas, rule.phis, [&](std::size_t m, const FarField& field) {
        return by_power * rule.weight(m) * radiator.intensity(field, bearing_of(m, rule.thetas, rule.phis));
      });
      add({whole.bearing.theta}, {whole.bearing.phi}, [&](std::size_t /*m*/, const FarField& field) {
        return of_whole(n, std::array{all_round() * radiator.intensity(field, whole.bearing) / whole.power, 0.0});
      });
      spread_sheets(std::move(weights), n, readings);
    }
  }

 private:
  struct Pattern {
    double power = 0;
    double peak = 0;
    Bearing bearing;
  };

  SeriesLayout layout() const {
    SeriesLayout layout{{{"phi", spec_.phis}}, {}, "frequency"};
    if (!is_plane_) layout.coordinates.push_back({"theta", spec_.thetas});
    for (const auto& [name, meaning] : {std::pair("wavelength", "in vacuum"),
                                        {"peak_directivity", "the highest in any direction"},
                                        {"peak_theta", "of that direction, from z"},
                                        {"peak_phi", "of that direction, from x toward y"},
                                        {"radiated_power", "over the source's"}}) {
      layout.arrays.push_back({name, meaning, ValueType::float64, {}, {1}});
    }
    const auto add_pattern = [&](const char* name, const char* meaning) {
      layout.arrays.push_back(
          {name, meaning, ValueType::float64, {"theta", "phi"}, {1, spec_.thetas.size(), spec_.phis.size()}});
      if (is_plane_) layout.arrays.back() = {name, meaning, ValueType::float64, {"phi"}, {1, spec_.phis.size()}};
    };
    add_pattern("directivity", "intensity over its mean in all directions");
    for (const char* name : {"Etheta_re", "Etheta_im", "Ephi_re", "Ephi_im"})
      add_pattern(name, is_plane_ ? "E sqrt(r) exp(-ikr), over the source's spectrum"
                                  : "E r exp(-ikr), over the source's spectrum");
    const Source* source = spec_.input().reference();
    if (spec_.is_lit()) add_pattern("radar_cross_section", "bistatic");
    if (source != nullptr && source->has_incident_power())
      add_pattern("realized_gain", "directivity times radiated_power");
    return layout;
  }

  /// In the order of the layout's arrays.
  std::vector<std::vector<double>> describe_pattern(std::size_t n) const {
    const Radiator radiator = radiator_at(n);
    const Pattern whole = scan_pattern(radiator);
    const Incidence incident = incidence(n);
    std::vector<std::vector<double>> values{{spec_.wavelength(n)},
                                            {all_round() * whole.peak / whole.power},
                                            {whole.bearing.theta / kDegree},
                                            {whole.bearing.phi / kDegree},
                                            {whole.power / incident.power}};
    values.resize(11);
    const std::vector<double> thetas = in_radians(spec_.thetas);
    const std::vector<double> phis = in_radians(spec_.phis);
    const std::vector<FarField> fields = pattern(radiator, thetas, phis);
    for (std::size_t m = 0; m < fields.size(); ++m) {
      const Bearing bearing = bearing_of(m, thetas, phis);
      const FarField field = is_hidden(bearing) ? FarField{} : fields[m];
      const std::array row = describe_bearing(radiator.intensity(field, bearing), field, whole.power, incident);
      for (std::size_t array = 0; array < row.size(); ++array) values[5 + array].push_back(row[array]);
    }
    return values;
  }

  std::array<double, 6> describe_bearing(double intensity, const FarField& field, double power,
                                         const Incidence& incident) const {
    const double spread = all_round() * intensity;
    const FarField scaled{field[0] / incident.amplitude, field[1] / incident.amplitude};
    return {spread / power,   scaled[0].real(), scaled[0].imag(),
            scaled[1].real(), scaled[1].imag(), spread / incident.intensity};
  }

  double all_round() const { return is_plane_ ? 2 * pi : 4 * pi; }
  bool is_hidden(const Bearing& bearing) const {
    return std::ranges::any_of(spec_.surface.walls,
                               [&](const auto& wall) { return bearing.unit()[wall.axis] * wall.sign > 1e-9; });
  }

  /// By θ and then φ. Ranks and threads share the rings. Collective.
  std::vector<FarField> pattern(const Radiator& radiator, const std::vector<double>& thetas,
                                const std::vector<double>& phis) const {
    const Communicator& communicator = context().domain.communicator;
    std::vector<FarField> fields(thetas.size() * phis.size());
    const std::size_t ranks = communicator.size();
#pragma omp parallel for schedule(dynamic)
    for (std::size_t n = communicator.rank(); n < thetas.size(); n += ranks)
      std::ranges::copy(radiator.ring(thetas[n], phis), &fields[n * phis.size()]);
    communicator.sum({reinterpret_cast<double*>(fields.data()), 4 * fields.size()});
    return fields;
  }

  Pattern scan_pattern(const Radiator& radiator) const {
    const Quadrature rule(radiator, spec_.surface);
    const std::vector<FarField> fields = pattern(radiator, rule.thetas, rule.phis);
    Pattern found;
    for (std::size_t n = 0; n < fields.size(); ++n) {
      const Bearing bearing = bearing_of(n, rule.thetas, rule.phis);
      const double intensity = radiator.intensity(fields[n], bearing);
      found.power += rule.weight(n) * intensity;
      consider(bearing, intensity, found);
    }
    climb(radiator, rule, found);
    return found;
  }

  /// Lobes that are equal but for rounding yield to the first.
  void consider(const Bearing& bearing, double intensity, Pattern& found) const {
    if (intensity > found.peak * (1 + 1e-9) && !is_hidden(bearing)) found = {found.power, intensity, bearing};
  }

  /// From the best bearing of the `rule` to the top of its lobe.
  void climb(const Radiator& radiator, const Quadrature& rule, Pattern& found) const {
    double step = rule.widest_step;
    for (int round = 0; round < (radiator.stack.is_uniform() ? 16 : 24); ++round, step *= 0.6) {
      const Bearing from = found.bearing;
      const std::vector<double> phis = evenly(from.phi - step, step, 3);
      for (const double theta : is_plane_ ? std::vector{from.theta} : evenly(from.theta - step, step, 3)) {
        const double held = std::clamp(theta, 0.0, pi);
        const std::vector<FarField> fields = radiator.ring(held, phis);
        for (std::size_t n = 0; n < phis.size(); ++n) {
          const Bearing bearing{held, std::fmod(phis[n] + 2 * pi, 2 * pi)};
          if (!rule.is_guided(bearing)) consider(bearing, radiator.intensity(fields[n], bearing), found);
        }
      }
    }
  }

  const FarFieldSpec& spec_;
  bool is_plane_;
};

std::unique_ptr<Monitor> FarFieldSpec::open(const MonitorContext& context) const {
  return std::make_unique<FarFieldMonitor>(*this, context);
}

}  // namespace

std::unique_ptr<SpectralSpec> make_far_field_spec(const Observed& observed) {
  return std::make_unique<FarFieldSpec>(observed);
}

}  // namespace undula::maxwell
