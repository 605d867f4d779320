#include "src/device/threads.hpp"
#include "src/io/monitors/region.hpp"
#include "src/mesh/boxes.hpp"
#include "src/solvers/maxwell/medium/response.hpp"
#include "src/solvers/maxwell/monitors/mass_average.hpp"
#include "src/solvers/maxwell/monitors/monitors.hpp"
#include "src/solvers/maxwell/monitors/spectrum.hpp"

namespace undula::maxwell {
namespace {

constexpr std::int64_t kCellsPerBlock = 1 << 12;

class AbsorptionSpec final : public SpectralSpec {
 public:
  using SpectralSpec::SpectralSpec;

  Selection selection;
  double mass = 0.01;

  void describe(Section& section, const std::vector<std::string>& /*fields*/) override {
    section.about("The power that materials absorb, as a map and in all; and the SAR, if any has a `density`.");
    region_.describe(section);
    section.optional("mass", mass, "In kg: that of the cubes over which the peak SAR is averaged.").above(0);
    describe_frequencies(section);
  }

  void resolve(const MonitorSetting& setting, Document& document) override {
    document.attempt("monitor." + name, [&] {
      region_.require_inside(setting.grid);
      selection = region_.select(setting.grid, kCellCentres);
      if (has_sar() && input().structure.units().length_name != "m")
        throw InputError(R"(the SAR of materials with a density needs units = "si")");
    });
  }

  bool has_sar() const {
    return std::ranges::any_of(input().structure.used_materials(),
                               [](const Material* each) { return each->density.has_value(); });
  }
  bool has_peak() const { return has_sar() && input().structure.grid().dimension() == 3; }
  /// Of E, and of H too where conductors have a skin.
  int components() const { return std::ranges::all_of(input().structure.skins(), &Skin::empty) ? 3 : kComponents; }

  bool takes_slant() const override { return true; }
  std::vector<std::string> file_names() const override { return {name + ".h5"}; }
  std::vector<std::string> result_names() const override {
    if (!has_peak()) return {name + ".mean_absorbed"};
    return {name + ".mean_absorbed", name + ".peak_sar"};
  }
  ArrayWeights weights_of(const std::string& result, const ArrayReader& /*read*/) const override {
    return ArrayWeights::of_mean(result.ends_with("sar") ? "peak_sar" : "absorbed", frequencies().size());
  }
  double disk_bytes(const Timeline& /*timeline*/) const override { return values() * sizeof(double); }
  double memory_bytes() const override { return values() * components() * sizeof(Phasor); }
  std::unique_ptr<Monitor> open(const MonitorContext& context) const override;

 private:
  double values() const {
    return static_cast<double>(selection.samples.size()) * static_cast<double>(frequencies().size());
  }

  Region region_;
};

/// The loss is what the scheme itself has on each edge and face, so it balances the flux through a box.
class Absorption final : public SpectralMonitor {
 public:
  Absorption(const AbsorptionSpec& spec, const MonitorContext& context)
      : SpectralMonitor(spec, context), spec_(spec), cells_(spec.selection.cells()) {
    const Grid& grid = structure().grid();
    nodes_ = {cells_.lower, cells_.grown(1, grid.dimension()).upper};
    for (int a = 0; a < grid.dimension(); ++a) {
      if (nodes_.upper[a] > grid.axes[a].end(Place::node)) nodes_ = nodes_.with(a, 0, grid.axes[a].cells());
    }
    for (int c = 0; c < spec.components(); ++c) patches_.push_back(&add_patch(c, nodes_));
  }

  void conclude(std::int64_t /*step*/, Findings& findings) override {
    const Communicator& ranks = context().domain.communicator;
    const std::unique_ptr<Series> file =
        ranks.is_root() ? context().sink.open(spec_.name, layout(), Communicator::self()) : nullptr;
    const std::vector<Response> responses = file ? painted() : std::vector<Response>();
    const bool finds_sar = file && spec_.has_sar();
    std::array<std::vector<double>, 3> on_edges;
    for (int c = 0; c < 3 && finds_sar; ++c) on_edges[c] = densities_of(location_of(c, structure().grid()), nodes_);
    const std::vector<double> densities = finds_sar ? densities_of(kCellCentres, cells_) : std::vector<double>();
    std::array<double, 2> results{};
    for (std::size_t n = 0; n < spec_.frequencies().size(); ++n) {
      std::vector<double> powers(file ? cells_.size() : 0);
      std::vector<double> sar(densities.size());
      for (const Patch* patch : patches_) {
        const std::vector<Phasor> field = gathered(*patch, n);
        if (!file) continue;
        const int c = patch->component;
        const auto lost = [&](Response::Loads counted) {
          std::vector<double> all = losses_of(responses, c, n, counted);
          for (std::size_t node = 0; node < all.size(); ++node) all[node] *= std::norm(field[node]);
          return all;
        };
        const std::vector<double> losses = lost(Response::Loads::elements);
        for_each_share(
            c, [&](std::int64_t cell, std::int64_t node, double share) { powers[cell] += share * losses[node]; });
        if (finds_sar && c < 3) add_sar(c, lost(Response::Loads::none), on_edges[c], sar);
      }
      if (!file) continue;
      const auto [absorbed, peak] = write(*file, n, std::move(powers), std::move(sar), densities);
      results = {results[0] + absorbed / static_cast<double>(spec_.frequencies().size()),
                 n > 0 ? std::max(results[1], peak) : peak};
    }
    ranks.sum(results);
    const std::vector<std::string> names = spec_.result_names();
    for (std::size_t n = 0; n < names.size(); ++n) findings.results[names[n]] = results[n];
  }

  void pull(Cotangents& cotangents, Readings& readings) const override {
    const Cotangents::Weighing weighed = cotangents.take_all(spec_.name, {"absorbed", "cross_section"});
    const std::vector<Response> responses = painted();
    for (std::size_t n = 0; n < spec_.frequencies().size(); ++n) {
      const double factor = weighed(n, std::array{1 / incidence(n).power, 1 / incidence(n).intensity});
      for (const Patch* patch : patches_) {
        const std::vector<Phasor> field = gathered(*patch, n);
        const std::vector<double> losses = losses_of(responses, patch->component, n, Response::Loads::elements);
        std::vector<Phasor> weights(field.size());
        for_each_share(patch->component, [&](std::int64_t cell, std::int64_t node, double share) {
          weights[node] += 2 * factor * share * volume(cell) * losses[node] * std::conj(field[node]);
        });
        spread(*patch, n, weights, readings);
      }
    }
  }

 private:
  double step() const { return context().timeline.step * structure().units().light_speed; }

  double volume(std::int64_t cell) const {
    const Index at = cells_.index(cell);
    double product = 1;
    for (int a = 0; a < structure().grid().dimension(); ++a) product *= structure().grid().axes[a].spacing(at[a]);
    return product;
  }

  /// Calls `visit` with each cell, each of its edges or faces of that component, and their share of it.
  template <class Visit>
  void for_each_share(int component, const Visit& visit) const {
    Box corners = Box::cell({});
    for (int a = 0; a < structure().grid().dimension(); ++a)
      corners.upper[a] = place_of(component, a) == Place::node ? 2 : 1;
    const auto nodes = View<char>::dense(nullptr, nodes_);
    std::int64_t cell = 0;
    for_each_index(cells_, [&](const Index& at) {
      for_each_index(corners, [&](Index node) {
        for (int a = 0; a < 3; ++a) node[a] = node[a] + at[a] < nodes_.upper[a] ? node[a] + at[a] : 0;
        visit(cell, nodes.offset(node), 1 / static_cast<double>(corners.size()));
      });
      ++cell;
    });
  }

  std::vector<Response> painted() const {
    const std::vector<Box> parts = blocks(nodes_, kCellsPerBlock);
    std::vector<Response> all(parts.size(), Response(structure(), Box::cell({}), step()));
    in_parallel(parts.size(), [&](std::size_t n) { all[n] = Response(structure(), parts[n], step()); });
    return all;
  }

  /// What a field of 1 loses in a unit of volume.
  std::vector<double> losses_of(const std::vector<Response>& responses, int component, std::size_t n,
                                Response::Loads counted) const {
    const std::vector<Box> parts = blocks(nodes_, kCellsPerBlock);
    std::vector<double> losses(nodes_.size());
    const double rate = differenced(spec_.angular(n), step());
    in_parallel(parts.size(), [&](std::size_t part) {
      const std::vector<Phasor> inverses = responses[part].diagonal(component / 3, spec_.angular(n), counted);
      const Phasor* inverse = &inverses[component % 3 * parts[part].size()];
      for_each_index(parts[part], [&](const Index& at) {
        View<double>::dense(losses.data(), nodes_)[at] = *inverse == 0.0 ? 0 : rate / 2 * (1.0 / *inverse).imag();
        ++inverse;
      });
    });
    return losses;
  }

  /// Of tissue. An edge that has any metal has none, since its loss is the metal's.
  std::vector<double> densities_of(const Location& location, const Box& box) const {
    std::vector<double> all(box.size());
    const std::vector<Box> parts = blocks(box, kCellsPerBlock);
    in_parallel(parts.size(), [&](std::size_t part) {
      const Scene near = structure().scene().within(structure().voxel(parts[part], location));
      for_each_index(parts[part], [&](const Index& at) {
        const Mixture found = near.mixture(structure().voxel(Box::cell(at), location));
        double sum = 0;
        for (int n = 0; n < found.count; ++n) {
          const std::optional<double> density = structure().materials()[found.shares[n].material].density;
          if (!density && structure().metals()[found.shares[n].material] && location != kCellCentres) return;
          sum += found.shares[n].fraction * density.value_or(0);
        }
        View<double>::dense(all.data(), box)[at] = sum;
      });
    });
    return all;
  }

  /// A cell has the loss over the mass of those of its edges that have tissue, which holds at a surface too.
  void add_sar(int c, const std::vector<double>& losses, const std::vector<double>& densities,
               std::vector<double>& sar) const {
    std::vector<std::array<double, 2>> sums(sar.size());
    for_each_share(c, [&](std::int64_t cell, std::int64_t node, double /*share*/) {
      if (densities[node] > 0) sums[cell] = {sums[cell][0] + losses[node], sums[cell][1] + densities[node]};
    });
    for (std::size_t cell = 0; cell < sar.size(); ++cell)
      sar[cell] += sums[cell][1] > 0 ? sums[cell][0] / sums[cell][1] : 0;
  }

  SeriesLayout layout() const {
    SeriesLayout layout{.arrays = {{"wavelength", "in vacuum"}, {"absorbed", "power over the source's"}},
                        .leading = "frequency"};
    const std::string per = spec_.is_lit() ? "for each W/m2 of the wave" : "for each W of the source";
    if (spec_.is_lit()) layout.arrays.push_back({"cross_section", "power over the incident intensity"});
    if (spec_.has_peak()) layout.arrays.push_back({"peak_sar", "highest mean over a cube, in W/kg " + per});
    for (SeriesLayout::Array& array : layout.arrays) array.chunk = {spec_.frequencies().size()};
    const auto add_map = [&](const FieldInfo& field) {
      add_array(layout, structure().grid(), field, spec_.selection, ValueType::float64);
    };
    add_map({"loss", "power in a unit of volume, over the source's", kCellCentres});
    if (spec_.has_sar()) add_map({"sar", "in W/kg " + per, kCellCentres});
    return layout;
  }

  /// Returns the share that is absorbed, and the peak SAR.
  std::array<double, 2> write(Series& file, std::size_t n, std::vector<double> powers, std::vector<double> sar,
                              const std::vector<double>& densities) const {
    const Incidence incident = incidence(n);
    double total = 0;
    for (std::int64_t cell = 0; cell < cells_.size(); ++cell) total += (powers[cell] /= incident.power) * volume(cell);
    for (std::size_t cell = 0; cell < sar.size(); ++cell)
      sar[cell] = densities[cell] > 0 ? sar[cell] / incident.intensity : 0;
    const double peak =
        spec_.has_peak() ? peak_mass_average(structure().grid(), cells_, sar, densities, spec_.mass) : 0;
    std::vector numbers{spec_.wavelength(n), total};
    if (spec_.is_lit()) numbers.push_back(total * incident.power / incident.intensity);
    if (spec_.has_peak()) numbers.push_back(peak);
    file.add_rows(1);
    std::size_t array = 0;
    for (const double& number : numbers) file.write(array++, {0}, {1}, ValueType::float64, &number);
    for (const std::vector<double>* map : {&powers, &sar}) {
      if (!map->empty())
        write_samples(file, array++, structure().grid(), {}, spec_.selection.samples, ValueType::float64, map->data());
    }
    file.commit(std::span(spec_.frequencies()).subspan(n, 1));
    return {total, peak};
  }

  const AbsorptionSpec& spec_;
  Box cells_;
  Box nodes_;  ///< Those of the cells; all of a periodic axis, if they wrap round it.
  std::vector<const Patch*> patches_;
};

std::unique_ptr<Monitor> AbsorptionSpec::open(const MonitorContext& context) const {
  return std::make_unique<Absorption>(*this, context);
}

}  // namespace

std::unique_ptr<SpectralSpec> make_absorption_spec(const Observed& observed) {
  return std::make_unique<AbsorptionSpec>(observed);
}

}  // namespace undula::maxwell
