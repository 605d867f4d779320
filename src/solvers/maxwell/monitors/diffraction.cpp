#include <numbers>

#include "src/io/monitors/root_table.hpp"
#include "src/solvers/maxwell/monitors/monitors.hpp"
#include "src/solvers/maxwell/monitors/spectrum.hpp"
#include "src/solvers/maxwell/sources/total_field.hpp"

namespace undula::maxwell {
namespace {

class DiffractionSpec final : public SpectralSpec {
 public:
  using SpectralSpec::SpectralSpec;

  PlaneOrBox where;
  Entrance entrance;
  const Material* medium = nullptr;
  Box orders = Box::line(1);

  void describe(Section& section, const std::vector<std::string>& /*fields*/) override {
    section.about(
        "The diffraction orders of a periodic cell under a plane wave: reflected ones before the wave's own plane, "
        "transmitted ones behind the structure. Give `position`, or `lower` and `upper`.");
    section.optional("position", where.position, "The place of a plane across the cell, along the wave's axis.");
    section.optional("lower", where.lower, "The plane's corner with the lowest coordinates.");
    section.optional("upper", where.upper, "The opposite corner.");
    section.optional("orders", highest_order_, "The highest order along each axis. By default all that can propagate.")
        .at_least(0);
    describe_frequencies(section);
  }

  void resolve(const MonitorSetting& /*setting*/, Document& document) override {
    document.attempt("monitor." + name, [&] { find_orders(input().structure.grid()); });
  }

  int node() const {
    return nearest_node(input().structure.grid().axes[entrance.axis],
                        input().reference()->region()->kept_to_its_side(entrance.axis, *where.position));
  }

  /// The wave number in the plane's material at frequency `n`.
  double wave_number(std::size_t n) const {
    const double angular = input().structure.units().angular(frequencies()[n]);
    return angular * medium->real_index(medium->constant_permittivity()[0], angular);
  }

  std::vector<std::string> result_names() const override { return {name + ".mean_efficiency"}; }
  ArrayWeights weights_of(const std::string& /*result*/, const ArrayReader& /*read*/) const override {
    ArrayWeights weights = ArrayWeights::of_mean("efficiency", frequencies().size() * orders.size());
    for (auto& [place, weight] : weights.entries) weight *= static_cast<double>(orders.size());
    return weights;
  }

  double memory_bytes() const override {
    return surface_bytes(input().structure.grid(), where.lower, where.upper, entrance.axis, frequencies().size());
  }
  bool takes_slant() const override { return true; }
  std::unique_ptr<Monitor> open(const MonitorContext& context) const override;

 private:
  void find_orders(const Grid& grid) {
    if (input().reference() == nullptr || !input().reference()->entrance())
      throw InputError("diffraction orders need a plane_wave source");
    entrance = *input().reference()->entrance();
    where.resolve(grid, entrance.axis);
    if (!where.position) throw InputError("it must be a plane across the wave's axis, " + kAxes[entrance.axis]);
    if (node() == nearest_node(grid.axes[entrance.axis], entrance.position))
      throw InputError("it must lie to one side of the wave's own plane");
    medium = input().structure.sole_material(grid.interior().with(entrance.axis, node(), node() + 1));
    if (medium == nullptr || medium->varies())
      throw InputError("its plane must lie in one uniform material, clear of the structure");
    double highest = 0;
    for (std::size_t n = 0; n < frequencies().size(); ++n) highest = std::max(highest, wave_number(n));
    for (int a = 0; a < grid.dimension(); ++a) {
      const Axis& axis = grid.axes[a];
      if (a == entrance.axis) continue;
      if (!axis.is_periodic() || where.lower[a] > axis.lower() || where.upper[a] < axis.upper()) {
        throw InputError("it must span the mesh along " + axis.name() + ", which must have periodic or Bloch sides");
      }
      const double leaning =
          input().structure.bloch_vector()[a] + extreme_frequencies().back() * input().structure.slowness()[a];
      const double reach = (highest + std::abs(leaning)) * (axis.upper() - axis.lower()) / (2 * std::numbers::pi);
      const int most =
          std::min(highest_order_.value_or(static_cast<int>(std::min(reach, 1e9))), (axis.cells() - 1) / 2);
      orders = orders.with(a, -most, most + 1);
    }
  }

  std::optional<int> highest_order_;
};

class Diffraction final : public SurfaceMonitor {
 public:
  Diffraction(const DiffractionSpec& spec, const MonitorContext& context)
      : SurfaceMonitor(spec, context),
        spec_(spec),
        axis_(spec.entrance.axis),
        pairs_(add_surface(axis_, spec.node(), spec.where.lower, spec.where.upper)),
        travel_(*spec.where.position > spec.entrance.position ? 1 : -1) {}

  void conclude(std::int64_t /*step*/, Findings& findings) override {
    RootTable file(context(), spec_.name, layout());
    const std::size_t count = spec_.orders.size();
    for (std::size_t n = 0; n < spec_.frequencies().size(); ++n) {
      const std::array<std::vector<Phasor>, 4> fields{
          harmonics(pairs_[0], *pairs_[0].electric, n), harmonics(pairs_[1], *pairs_[1].electric, n),
          harmonics(pairs_[1], *pairs_[1].magnetic, n), harmonics(pairs_[0], *pairs_[0].magnetic, n)};
      const Incidence incident = incidence(n);
      std::vector<double> row(1 + 6 * count, spec_.wavelength(n));
      for (std::size_t m = 0; m < count; ++m) {
        const std::array values =
            describe_order(n, m, incident, {fields[0][m], fields[1][m], fields[2][m], fields[3][m]});
        for (std::size_t array = 0; array < values.size(); ++array) row[1 + array * count + m] = values[array];
        findings.results[spec_.result_names()[0]] += values[0] / static_cast<double>(spec_.frequencies().size());
      }
      file.append(spec_.frequencies()[n], row);
    }
    file.close();
  }

  void pull(Cotangents& cotangents, Readings& readings) const override {
    const Cotangents::Weighing weighed = cotangents.take_all(
        spec_.name,
        {"efficiency", "amplitude_re", "amplitude_im", "phase", "cross_amplitude_re", "cross_amplitude_im"});
    const std::array pairs{&pairs_[0], &pairs_[1], &pairs_[1], &pairs_[0]};
    const std::array patches{pairs_[0].electric, pairs_[1].electric, pairs_[1].magnetic, pairs_[0].magnetic};
    const std::size_t count = spec_.orders.size();
    for (std::size_t n = 0; n < spec_.frequencies().size(); ++n) {
      std::array<std::vector<Phasor>, 4> fields;
      for (int part = 0; part < 4; ++part)
        fields[part] =
            transformed(*pairs[part], *patches[part], patches[part]->cells, spec_.orders, gathered(*patches[part], n));
      for (std::size_t m = 0; m < count; ++m) {
        const std::array slopes =
            slopes_of(std::array{fields[0][m], fields[1][m], fields[2][m], fields[3][m]}, [&](Emitter::Samples moved) {
              for (Phasor& value : moved) value /= cell_area();
              return weighed(n * count + m, describe_order(n, m, incidence(n), moved));
            });
        for (int part = 0; part < 4; ++part) fields[part][m] = slopes[part];
      }
      for (int part = 0; part < 4; ++part)
        spread(*patches[part], n,
               transformed(*pairs[part], *patches[part], spec_.orders, patches[part]->cells, fields[part], true),
               readings);
    }
  }

 private:
  SeriesLayout layout() const {
    const std::int64_t first = context().domain.grid.dimension() < 3 ? -(spec_.orders.size() - 1) / 2 : 0;
    SeriesLayout layout{{SeriesLayout::Coordinate::numbering("order", spec_.orders.size(), static_cast<double>(first))},
                        {{"wavelength", "in vacuum"}},
                        "frequency"};
    for (int a = 0; a < context().domain.grid.dimension(); ++a) {
      if (a == axis_) continue;
      layout.coordinates.push_back({"order_" + kAxes[a], {}, "order", true});
      for (std::int64_t m = 0; m < spec_.orders.size(); ++m)
        layout.coordinates.back().values.push_back(spec_.orders.index(m)[a]);
    }
    for (const auto& [name, meaning] : {std::pair("efficiency", "share of the incident power"),
                                        {"amplitude_re", "E along the polarization, over the incident E"},
                                        {"amplitude_im", "its imaginary part"},
                                        {"phase", "its argument, in radians"},
                                        {"cross_amplitude_re", "E across the polarization, over the incident E"},
                                        {"cross_amplitude_im", "its imaginary part"}}) {
      layout.arrays.push_back({name, meaning, {}, {"order"}});
    }
    return layout;
  }

  double wave_number_along(int a, int order) const {
    if (a == axis_ || a >= context().domain.grid.dimension()) return 0;
    const Axis& axis = context().domain.grid.axes[a];
    return structure().bloch_vector()[a] + 2 * std::numbers::pi * order / (axis.upper() - axis.lower());
  }

  double cell_area() const {
    double area = 1;
    for (int a = 0; a < context().domain.grid.dimension(); ++a)
      area *= a == axis_ ? 1 : spec_.where.upper[a] - spec_.where.lower[a];
    return area;
  }

  /// The Fourier coefficients of a patch over the cell.
  std::vector<Phasor> harmonics(const Pair& pair, const Patch& patch, std::size_t n) const {
    std::vector<Phasor> all(spec_.orders.size());
    for (Piece& piece : pieces(patch, n)) {
      const std::vector<Phasor> sums = transformed(pair, patch, piece.cells, spec_.orders, std::move(piece.values));
      for (std::size_t m = 0; m < sums.size(); ++m) all[m] += sums[m] / cell_area();
    }
    context().domain.communicator.sum({reinterpret_cast<double*>(all.data()), 2 * all.size()});
    return all;
  }

  /// From a box of cells to the orders, one axis at a time, or the transpose of that; empty if the data are.
  std::vector<Phasor> transformed(const Pair& pair, const Patch& patch, Box box, const Box& to,
                                  std::vector<Phasor> data, bool is_transposed = false) const {
    for (int a = 0; a < 3 && !data.empty(); ++a) {
      const Box reduced = box.with(a, to.lower[a], to.upper[a]);
      std::vector<Phasor> sums(reduced.size());
      const auto from = View<Phasor>::dense(data.data(), box);
      for (int order = reduced.lower[a]; order < reduced.upper[a]; ++order) {
        for (int index = box.lower[a]; index < box.upper[a]; ++index) {
          Index where{};
          where[a] = is_transposed ? order : index;
          const Phasor weight = std::polar(
              pair.lengths[a][where[a] - patch.cells.lower[a]],
              -wave_number_along(a, is_transposed ? index : order) * structure().position(patch.component, where)[a]);
          const Box line = reduced.with(a, order, order + 1);
          for (std::int64_t cell = 0; cell < line.size(); ++cell) {
            Index at = line.index(cell);
            Phasor& sum = View<Phasor>::dense(sums.data(), reduced)[at];
            at[a] = index;
            sum += weight * from[at];
          }
        }
      }
      data = std::move(sums);
      box = reduced;
    }
    return data;
  }

  std::array<double, 6> describe_order(std::size_t n, std::size_t m, const Incidence& incident,
                                       const Emitter::Samples& fields) const {
    const auto& [ea, eb, ha, hb] = fields;
    double squared = std::pow(spec_.wave_number(n), 2);
    for (int a = 0; a < 3; ++a)
      squared -= std::pow(wave_number_along(a, spec_.orders.index(static_cast<std::int64_t>(m))[a]) +
                              spec_.angular(n) * structure().slowness()[a],
                          2);
    // The fields are on the nearest nodes, and are carried from there to the plane that was asked for.
    const double shift =
        *spec_.where.position - context().domain.grid.axes[axis_].coordinate(Place::node, spec_.node());
    const Phasor scale = std::exp(Phasor(0, travel_ * shift) * std::sqrt(Phasor(squared))) / incident.amplitude;
    const auto& [along_a, along_b] = spec_.entrance.across;
    const double size = std::norm(along_a) + std::norm(along_b);
    const Phasor parallel = (ea * std::conj(along_a) + eb * std::conj(along_b)) * scale / size;
    const Phasor crossed = (eb * along_a - ea * along_b) * scale / size;
    const double power = travel_ * (ea * std::conj(hb) - eb * std::conj(ha)).real() / 2 * cell_area();
    return {power / incident.power, parallel.real(), parallel.imag(),
            std::arg(parallel),     crossed.real(),  crossed.imag()};
  }

  const DiffractionSpec& spec_;
  int axis_;
  std::array<Pair, 2> pairs_;
  int travel_;  ///< The way that the waves go along the axis here.
};

std::unique_ptr<Monitor> DiffractionSpec::open(const MonitorContext& context) const {
  return std::make_unique<Diffraction>(*this, context);
}

}  // namespace

std::unique_ptr<SpectralSpec> make_diffraction_spec(const Observed& observed) {
  return std::make_unique<DiffractionSpec>(observed);
}

}  // namespace undula::maxwell
