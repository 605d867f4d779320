#include <fmt/format.h>

#include <numbers>

#include "src/formula/spelling.hpp"
#include "src/io/monitors/root_table.hpp"
#include "src/mesh/interpolation.hpp"
#include "src/solvers/maxwell/monitors/monitors.hpp"
#include "src/solvers/maxwell/monitors/spectrum.hpp"

namespace undula::maxwell {
namespace {

using std::numbers::pi;

class PurcellSpec final : public SpectralSpec {
 public:
  using SpectralSpec::SpectralSpec;

  const Source* source = nullptr;
  PointCurrent dipole;
  const Material* medium = nullptr;

  void describe(Section& section, const std::vector<std::string>& /*fields*/) override {
    section.about("The power that a dipole gives off, over what it would if its own material filled all space.");
    section.optional("source", source_name_, "The dipole's name, if there are several.");
    describe_frequencies(section);
  }

  void resolve(const MonitorSetting& /*setting*/, Document& document) override {
    document.attempt("monitor." + name, [&] {
      find_dipole();
      const Structure& structure = input().structure;
      if (structure.parts() > 1) throw InputError("it cannot be used with Bloch sides");
      const std::vector<bool> none_is_closed(structure.materials().size());
      medium = &structure.materials()[structure.scene().material_at(dipole.position, 0, none_is_closed)];
      require_clear(*medium, "the dipole");
    });
  }

  std::vector<std::string> result_names() const override { return {name + ".peak_purcell_factor"}; }
  ArrayWeights weights_of(const std::string& /*result*/, const ArrayReader& read) const override {
    return ArrayWeights::of_peak("purcell_factor", read("purcell_factor"));
  }
  std::unique_ptr<Monitor> open(const MonitorContext& context) const override;

 private:
  void find_dipole() {
    std::vector<std::string> names;
    for (const auto& each : input().sources) {
      if (!each->point_current()) continue;
      names.push_back(each->path.substr(each->path.find('.') + 1));
      if (source_name_.value_or(names.back()) == names.back()) source = each.get();
    }
    if (names.empty()) throw InputError("a Purcell factor needs a dipole source");
    if (source == nullptr)
      throw InputError(fmt::format("no dipole is named {}{}", quote(*source_name_), suggest(*source_name_, names)));
    if (!source_name_ && names.size() > 1) throw InputError("there are several dipoles; name one as its source");
    dipole = *source->point_current();
  }

  std::optional<std::string> source_name_;
};

class Purcell final : public SpectralMonitor {
 public:
  Purcell(const PurcellSpec& spec, const MonitorContext& context) : SpectralMonitor(spec, context), spec_(spec) {
    const Grid& grid = structure().grid();
    const std::vector<double> point(spec.dipole.position.begin(), spec.dipole.position.begin() + grid.dimension());
    for (int c = 0; c < 3; ++c) {
      const int component = 3 * spec.dipole.kind + c;
      if (spec.dipole.current[c] == 0) continue;
      for (CellWeight cell : interpolation_weights(grid, structure().given_field(component), point)) {
        structure().fold(cell.at);
        cells_.emplace_back(&add_patch(component, Box::cell(cell.at)), cell.weight * spec.dipole.current[c]);
      }
    }
  }

  /// The dipole gives off −Re(J* · E) / 2.
  void conclude(std::int64_t step, Findings& findings) override {
    const SeriesLayout layout{.arrays = {{"wavelength", "in vacuum"},
                                         {"purcell_factor", "power over that in the dipole's own material"},
                                         {"power", "given off, over the square of the signal's spectrum"}},
                              .leading = "frequency"};
    RootTable file(context(), spec_.name, layout);
    const double scale = structure().units().current_scale(spec_.dipole.kind);
    double& peak = findings.results[spec_.result_names()[0]];
    for (std::size_t n = 0; n < spec_.frequencies().size(); ++n) {
      Phasor field = 0;
      for (const auto& [patch, weight] : cells_) field += weight * gathered(*patch, n)[0];
      const double power = -(scale * field / transform_of(*spec_.source, n, step)).real() / 2;
      const std::array row{spec_.wavelength(n), power / (scale * scale * free_power(spec_.angular(n))),
                           power / structure().units().impedance};
      peak = std::max(peak, row[1]);
      file.append(spec_.frequencies()[n], row);
    }
    file.close();
  }

  void pull(Cotangents& cotangents, Readings& readings) const override {
    const Cotangents::Weighing weighed = cotangents.take_all(spec_.name, {"purcell_factor", "power"});
    const double scale = structure().units().current_scale(spec_.dipole.kind);
    for (std::size_t n = 0; n < spec_.frequencies().size(); ++n) {
      const double by_power =
          weighed(n, std::array{1 / (scale * scale * free_power(spec_.angular(n))), 1 / structure().units().impedance});
      const Phasor by_field = -by_power * scale / 2 / transform_of(*spec_.source, n, context().clock.step());
      for (const auto& [patch, weight] : cells_) spread(*patch, n, {weight * by_field}, readings);
    }
  }

 private:
  /// On an endless uniform mesh like that round the dipole, so that the errors of its cells cancel. In d dimensions it
  /// is (π μ Ω / 2) (2π)⁻ᵈ ∫ δ(K² − n²Ω²) |J⊥|² dᵈk, where Ω and K are what differences make of ω and k.
  double free_power(double omega) const {
    constexpr int kCount = 24;
    const int dimension = structure().grid().dimension();
    const double step = context().timeline.step * structure().units().light_speed;
    const double rate = differenced(omega, step);
    const double index = spec_.medium->real_index(spec_.medium->constant_permittivity()[0], omega);
    const int rings = dimension == 3 ? 8 * kCount : 1;
    const int spokes = dimension == 1 ? 2 : kCount;
    double sum = 0;
    for (int n = 0; n < rings * spokes; ++n) {
      const int ring = n / spokes;
      const double z = (2 * ring + 1.0) / rings - 1;
      const double phi = 2 * pi * (n % spokes) / spokes;
      const double across = std::sqrt(1 - z * z);
      sum += strength_toward({across * std::cos(phi), across * std::sin(phi), z}, index * rate);
    }
    const double all_round = dimension == 1 ? 2 : 2 * pi * (dimension - 1);
    const double mu = spec_.medium->permeability[0];
    return pi / 4 * (spec_.dipole.kind == kE ? mu : index * index / mu) * rate * std::pow(index * rate, dimension - 2) *
           all_round * sum / (rings * spokes) / std::pow(2 * pi, dimension);
  }

  /// |J⊥|² dᵈk / dᵈK, for the current as it is shared among the nearest cells.
  double strength_toward(const Vector& direction, double wave_number) const {
    std::array<Phasor, 3> current{spec_.dipole.current[0], spec_.dipole.current[1], spec_.dipole.current[2]};
    double density = 1;
    for (int a = 0; a < structure().grid().dimension(); ++a) {
      const Axis& axis = structure().grid().axes[a];
      const double spacing = cell_width(axis, Place::node, nearest_node(axis, spec_.dipole.position[a]));
      const double phase = 2 * std::asin(wave_number * direction[a] * spacing / 2);
      density /= std::cos(phase / 2);
      for (int c = 0; c < 3; ++c) {
        const double place = axis.locate(place_of(3 * spec_.dipole.kind + c, a), spec_.dipole.position[a]);
        const double part = place - std::floor(place);
        current[c] *= std::polar(1 - part, phase * part) + std::polar(part, phase * (part - 1));
      }
    }
    const Phasor along = current[0] * direction[0] + current[1] * direction[1] + current[2] * direction[2];
    return density * (std::norm(current[0]) + std::norm(current[1]) + std::norm(current[2]) - std::norm(along));
  }

  const PurcellSpec& spec_;
  std::vector<std::pair<const Patch*, double>> cells_;
};

std::unique_ptr<Monitor> PurcellSpec::open(const MonitorContext& context) const {
  return std::make_unique<Purcell>(*this, context);
}

}  // namespace

std::unique_ptr<SpectralSpec> make_purcell_spec(const Observed& observed) {
  return std::make_unique<PurcellSpec>(observed);
}

}  // namespace undula::maxwell
