// E at any distance from a box or a plane, as the sum of the exact fields of its equivalent currents.
#include <fmt/format.h>

#include <numbers>

#include "src/io/output/series.hpp"
#include "src/solvers/maxwell/monitors/huygens_monitor.hpp"
#include "src/solvers/maxwell/monitors/monitors.hpp"

namespace undula::maxwell {
namespace {

using Electric = std::array<Phasor, 3>;

/// Of a point and a current.
constexpr double kMostPairs = 1e12;
constexpr double kMostPoints = 1e7;
/// Nearer than so many cells, the currents are no sheet.
constexpr double kLeastCells = 1.99;

/// The field of a unit current in a uniform medium.
class GreenFunction {
 public:
  explicit GreenFunction(const Radiator& radiator)
      : dimension_(radiator.dimension),
        k_(std::max(radiator.index(0), radiator.index(1)) * radiator.omega),
        permeability_(radiator.stack.layers[0]->permeability[0] * radiator.omega) {}

  /// M is shared between two places, as for a far field.
  Electric operator()(const CurrentSheet& sheet, const Vector& offset) const {
    if (sheet.component < 3) return of_electric(sheet.component, offset);
    Electric field{};
    const Vector along = unit_vector(sheet.component - 3);
    for (const double side : {-0.5, 0.5}) {
      const Vector away = offset + side * sheet.spacing * unit_vector(sheet.normal);
      const double distance = std::sqrt(dot(away, away));
      const Phasor size = scalar(distance)[1] / (2 * distance);
      for (int c = 0; c < 3; ++c) field[c] += size * cross(along, away)[c];
    }
    return field;
  }

 private:
  /// g and its derivative.
  std::array<Phasor, 2> scalar(double distance) const {
    const double x = k_ * distance;
    if (dimension_ == 2) return {Phasor(-y0(x), j0(x)) / 4.0, k_ / 4 * Phasor(y1(x), -j1(x))};
    const Phasor g = std::polar(1 / (4 * std::numbers::pi * distance), x);
    return {g, g * Phasor(-1 / distance, k_)};
  }

  /// iωμ (g + ∇∇g / k²).
  Electric of_electric(int component, const Vector& away) const {
    const double squared = dot(away, away);
    const auto [g, slope] = scalar(std::sqrt(squared));
    const Phasor across = slope / (k_ * k_ * std::sqrt(squared));
    const Phasor radial = Phasor(0, -permeability_ * away[component] / squared) * (g + 1.0 * dimension_ * across);
    Electric field{radial * away[0], radial * away[1], radial * away[2]};
    field[component] += Phasor(0, permeability_) * (component < dimension_ ? g + across : g);
    return field;
  }

  int dimension_;
  double k_;
  double permeability_;  ///< Times ω.
};

Vector point_of(const std::array<std::vector<double>, 3>& coordinates, std::size_t n) {
  const auto& [x, y, z] = coordinates;
  return {x[n % x.size()], y[n / x.size() % y.size()], z[n / x.size() / y.size()]};
}

class ProjectionSpec final : public HuygensSpec {
 public:
  using HuygensSpec::HuygensSpec;

  std::array<std::vector<double>, 3> places;

  std::size_t count() const { return places[0].size() * places[1].size() * places[2].size(); }

  void describe(Section& section, const std::vector<std::string>& /*fields*/) override {
    section.about("E on a lattice of points outside a box or beyond a plane, which need not be in the mesh.");
    surface.describe(section);
    describe_frequencies(section);
    for (int a = 0; a < 3; ++a)
      section.optional(kAxes[a], given_[a], "The points' coordinates. Each axis of the mesh needs at least one.");
  }

  void resolve(const MonitorSetting& /*setting*/, Document& document) override {
    document.attempt("monitor." + name, [&] {
      resolve_surface(document);
      if (!surface.stack.is_uniform())
        throw InputError("it needs one material all round; over layers, take a plane beyond them, with a direction");
      double points = 1;
      for (int a = 0; a < 3; ++a) {
        if (given_[a].has_value() != (a < input().structure.grid().dimension()))
          throw InputError(given_[a] ? "the mesh has no z axis" : "it needs the coordinates " + kAxes[a]);
        places[a] = given_[a] ? given_[a]->values : std::vector{0.0};
        points *= static_cast<double>(places[a].size());
      }
      if (points > kMostPoints || points * memory_bytes() / sizeof(Phasor) > kMostPairs) {
        throw InputError(fmt::format("{:g} points are too many; the limits are {:g}, and {:g} pairs with the currents",
                                     points, kMostPoints, kMostPairs));
      }
      for (std::size_t n = 0; n < count(); ++n) require_outside(point_of(places, n));
    });
  }

  std::vector<std::string> file_names() const override { return {name + ".h5"}; }
  std::vector<std::string> result_names() const override { return {name + ".peak_intensity"}; }
  ArrayWeights weights_of(const std::string& /*result*/, const ArrayReader& read) const override {
    return ArrayWeights::of_peak("intensity", read("intensity"));
  }
  double disk_bytes(const Timeline& /*timeline*/) const override {
    return 7 * sizeof(double) * static_cast<double>(count() * frequencies().size());
  }
  std::unique_ptr<Monitor> open(const MonitorContext& context) const override;

 private:
  void require_outside(const Vector& point) const {
    const auto cells_beyond = [&](const HuygensSurface::Side& side) {
      return side.sign * (point[side.axis] - surface.place_of(side)) /
             cell_width(input().structure.grid().axes[side.axis], Place::node, side.node);
    };
    if (std::ranges::any_of(surface.faces, [&](const auto& face) { return cells_beyond(face) > kLeastCells; }) &&
        std::ranges::none_of(surface.walls, [&](const auto& wall) { return cells_beyond(wall) > 1e-9; }))
      return;
    throw InputError(fmt::format("the point [{:g}, {:g}, {:g}] must lie two cells beyond it, and not behind a wall",
                                 point[0], point[1], point[2]));
  }

  std::array<std::optional<CoordinateList>, 3> given_;
};

class Projection final : public HuygensMonitor {
 public:
  Projection(const ProjectionSpec& spec, const MonitorContext& context) : HuygensMonitor(spec, context), spec_(spec) {}

  void conclude(std::int64_t /*step*/, Findings& findings) override {
    std::unique_ptr<Series> file;
    const SeriesLayout arrays = layout();
    if (context().domain.communicator.is_root()) file = context().sink.open(spec_.name, arrays, Communicator::self());
    double& highest = findings.results[spec_.result_names()[0]];
    for (std::size_t n = 0; n < spec_.frequencies().size(); ++n) {
      std::array<std::vector<double>, kArrays> values;
      for (const Electric& field : project(radiator_at(n), incidence(n).amplitude)) {
        for (int array = 0; const double value : describe_point(field)) values[array++].push_back(value);
      }
      highest = std::max(highest, std::ranges::max(values[0]));
      if (!file) continue;
      file->add_rows(1);
      const Shape& row = arrays.arrays[0].chunk;
      for (std::size_t array = 0; array < kArrays; ++array)
        file->write(array, Shape(row.size()), row, ValueType::float64, values[array].data());
      file->commit(std::span(spec_.frequencies()).subspan(n, 1));
    }
  }

  void pull(Cotangents& cotangents, Readings& readings) const override {
    const auto weighed =
        cotangents.take_all(spec_.name, {"intensity", "Ex_re", "Ex_im", "Ey_re", "Ey_im", "Ez_re", "Ez_im"});
    for (std::size_t n = 0; n < spec_.frequencies().size(); ++n) {
      Radiator radiator = radiator_at(n);
      const Phasor amplitude = incidence(n).amplitude;
      std::vector<Electric> slopes = project(radiator, amplitude);
      for (std::size_t m = 0; m < slopes.size(); ++m) {
        slopes[m] = slopes_of(
            slopes[m], [&](const Electric& field) { return weighed(n * slopes.size() + m, describe_point(field)); });
      }
      const GreenFunction green(radiator);
      for (CurrentSheet& sheet : radiator.sheets) {
#pragma omp parallel for schedule(static)
        for (std::size_t current = 0; current < sheet.values.size(); ++current) {
          Phasor sum = 0;
          for (std::size_t m = 0; m < slopes.size(); ++m) {
            if (slopes[m] == Electric{}) continue;
            const Electric field = green(sheet, point_of(spec_.places, m) - point_of(sheet.coordinates, current));
            for (int c = 0; c < 3; ++c) sum += slopes[m][c] * field[c];
          }
          sheet.values[current] = sum / amplitude;
        }
      }
      spread_sheets(std::move(radiator), n, readings);
    }
  }

 private:
  static constexpr std::size_t kArrays = 7;

  static std::array<double, kArrays> describe_point(const Electric& e) {
    return {std::norm(e[0]) + std::norm(e[1]) + std::norm(e[2]),
            e[0].real(),
            e[0].imag(),
            e[1].real(),
            e[1].imag(),
            e[2].real(),
            e[2].imag()};
  }

  SeriesLayout layout() const {
    SeriesLayout layout{{}, {}, "frequency"};
    std::vector<std::string> dimensions;
    Shape row{1};
    for (int a = structure().grid().dimension(); a-- > 0;) {
      layout.coordinates.push_back({kAxes[a], spec_.places[a]});
      dimensions.push_back(kAxes[a]);
      row.push_back(spec_.places[a].size());
    }
    layout.arrays.push_back(
        {"intensity", "|E|^2, over that of the source's spectrum", ValueType::float64, dimensions, row});
    for (const char* name : {"Ex_re", "Ex_im", "Ey_re", "Ey_im", "Ez_re", "Ez_im"})
      layout.arrays.push_back({name, "over the source's spectrum", ValueType::float64, dimensions, row});
    return layout;
  }

  /// Ranks and threads share the points. Collective.
  std::vector<Electric> project(const Radiator& radiator, Phasor amplitude) const {
    const Communicator& communicator = context().domain.communicator;
    const GreenFunction green(radiator);
    std::vector<Electric> fields(spec_.count());
    const std::size_t ranks = communicator.size();
#pragma omp parallel for schedule(dynamic)
    for (std::size_t m = communicator.rank(); m < fields.size(); m += ranks) {
      const Vector point = point_of(spec_.places, m);
      Electric sum{};
      for (const CurrentSheet& sheet : radiator.sheets) {
        for (std::size_t current = 0; current < sheet.values.size(); ++current) {
          const Electric field = green(sheet, point - point_of(sheet.coordinates, current));
          for (int c = 0; c < 3; ++c) sum[c] += sheet.values[current] * field[c];
        }
      }
      for (int c = 0; c < 3; ++c) fields[m][c] = sum[c] / amplitude;
    }
    communicator.sum({reinterpret_cast<double*>(fields.data()), 6 * fields.size()});
    return fields;
  }

  const ProjectionSpec& spec_;
};

std::unique_ptr<Monitor> ProjectionSpec::open(const MonitorContext& context) const {
  return std::make_unique<Projection>(*this, context);
}

}  // namespace

std::unique_ptr<SpectralSpec> make_projection_spec(const Observed& observed) {
  return std::make_unique<ProjectionSpec>(observed);
}

}  // namespace undula::maxwell
