#include "src/solvers/maxwell/planner.hpp"

#include <fmt/format.h>

#include <numbers>

#include "src/solvers/maxwell/adjoint/adjoint.hpp"
#include "src/solvers/maxwell/input/symmetry.hpp"
#include "src/solvers/maxwell/materials/tensor.hpp"
#include "src/solvers/maxwell/medium/costs.hpp"
#include "src/solvers/maxwell/medium/device_medium.hpp"
#include "src/solvers/maxwell/meshing/automatic_mesh.hpp"
#include "src/solvers/maxwell/monitors/monitors.hpp"
#include "src/solvers/maxwell/stepping/maxwell.hpp"
#include "src/solvers/maxwell/stepping/row_leads.hpp"
#include "src/solvers/maxwell/stepping/stiffness.hpp"

namespace undula::maxwell {
namespace {

constexpr double kFewestCellsPerWavelength = 8;

/// The CPML's α as a share of the sources' lowest angular frequency, below which a layer absorbs less.
constexpr double kShiftShare = 0.2;
constexpr int kSlantArrays = 22;
constexpr int kNonlinearArrays = 15;

class MaxwellPlanner final : public Planner, public PlannerOf<Input> {
 public:
  MaxwellPlanner(Input& input, Observed& observed) : input_(input), observed_(observed) {}

  BenchCase calibration_case() const override {
    return {{"parameters.n=256", "parameters.steps=480"}, {"parameters.n=80", "parameters.steps=480"}};
  }

  void shape_mesh(MeshInput& mesh, Document& document) override {
    const auto has_band = [](const auto& source) { return source->signal.band({}).is_known; };
    const bool is_band_limited = !input_.has_initial_fields() && std::ranges::all_of(input_.sources, has_band);
    const auto has_side_lobes = [](const auto& source) {
      const Band band = source->signal.band({});
      return band.lowest < band.highest && band.silent_above > 5 * band.highest;
    };
    if (std::ranges::any_of(input_.sources, has_side_lobes)) input_.structure.keep_all_poles();
    input_.structure.settle(mesh.grid(), input_.frequency_range(), is_band_limited, input_.central_frequency(),
                            mesh.wavelength(), document);
    document.raise_complaints();
    document.attempt("mesh", [&] {
      std::vector<Grading> gradings = mesh.cells_per_wavelength() ? automatic_grading(input_, mesh, document)
                                                                  : std::vector<Grading>(mesh.grid().dimension());
      const bool has_edges = std::ranges::any_of(input_.structure.used_materials(), [&](const Material* material) {
        return material->is_conductor || is_good_conductor(*material, input_.central_frequency());
      });
      for (int a = 0; a < std::ssize(gradings); ++a) {
        gradings[a].is_mirrored = input_.structure.is_mirrored(a);
        gradings[a].needs_its_nodes = has_edges;
      }
      mesh.regrade(std::move(gradings));
    });
    document.raise_complaints();
  }

  Needs lay_out(Grid& grid, bool /*is_double*/, Document& document) override {
    // Sources are checked against the structure, so not while that has faults.
    document.attempt("", [&] { input_.structure.lay_out(grid, document); });
    document.raise_complaints();
    for (Port& port : input_.ports) {
      if (document.attempt(port.path, [&] { port.resolve(input_.structure); }) && port.seems_to_face_out())
        document.warn(port.path + ".direction",
                      "it points at the side of the mesh beside it, and should point into the device");
    }
    for (Element& element : input_.elements) document.attempt(element.path, [&] { element.resolve(input_.structure); });
    for (const auto& source : input_.sources) document.attempt(source->path, [&] { source->add_to(input_.structure); });
    document.raise_complaints();
    for (const auto& each : input_.gaps())
      document.attempt(each.first, [&] { each.second->require_contacts(input_.structure); });
    document.raise_complaints();
    input_.check_ranges(document);
    for (int c = 0; c < kComponents; ++c) {
      if (input_.initial[c]) input_.initial[c]->place(input_.structure.grid(), location_of(c, grid), document);
    }
    for (const auto& source : input_.sources)
      document.attempt(source->path, [&] { source->resolve(input_.structure); });
    if (takes_single_steps(document)) return {2};
    if (grid.dimension() == 3) return {2, kPassDepth, kCpuPassDepth};
    return grid.dimension() == 2 ? Needs{2, kWindowDepth, kWindowDepth} : Needs{2};
  }

  std::vector<FieldInfo> fields() const override {
    std::vector<FieldInfo> all(kFieldNames.size());
    for (int n = 0; n < std::ssize(all); ++n) all[n] = input_.structure.field(n);
    return all;
  }

  double memory_bytes(const Grid& grid, const Box& owned, const Numerics& numerics) const override {
    const Box stored = Field<float>::padded(Layout(owned, grid.dimension(), kLanes).stored);
    const double real = numerics.is_double ? sizeof(double) : sizeof(float);
    const double cells = static_cast<double>(stored.extent(0)) * static_cast<double>(stored.rows());
    const int copies = numerics.pass_depth > 1 && (!numerics.is_on_cpu || grid.dimension() == 2) ? 2 : 1;
    double values = kComponents;
    for (int a = 0; a < grid.dimension(); ++a) {
      values += 4.0 * std::min(grid.axes[a].ends[0].layer + grid.axes[a].ends[1].layer + 4, stored.extent(a)) /
                stored.extent(a);
    }
    if (input_.structure.slant()) values = 2 * values + kSlantArrays;
    if (input_.structure.is_nonlinear()) values += kNonlinearArrays;
    return cells * (copies * values * real * input_.structure.parts() + sizeof(std::uint32_t) + (copies > 1 ? 1 : 0)) +
           (input_.structure.slant() ? 2 : 1) * medium_bytes(input_.structure, owned, real, copies);
  }

  std::optional<Workload> workload(const Domain& domain) const override {
    return medium_workload(input_.structure, domain);
  }

  StepLimit step_limit(const Domain& domain, Span span, const Numerics& numerics) override {
    for (const std::optional<Quantity>& initial : input_.initial) {
      if (initial) initial->checked_range(domain, span.start, numerics.is_double ? kFinite<double> : kFinite<float>);
    }
    double least_permeability = INFINITY;
    for (const Material* material : input_.structure.used_materials()) {
      if (material->is_conductor) continue;
      ValueRange& range = permittivities_[material];
      for (const Quantity& component : material->permittivity) {
        range.merge(component.checked_range(
            domain, span.start,
            {0, std::numeric_limits<double>::max(), "a positive, finite permittivity (a metal is a Drude pole)"}));
      }
      for (const Quantity& component : material->conductivity)
        component.checked_range(domain, span.start,
                                {-std::numeric_limits<double>::min(), std::numeric_limits<double>::max(),
                                 "a finite conductivity of at least 0"});
      if (material->has_off_diagonal()) {
        const Vector values =
            principal_values(symmetric_matrix(material->constant_permittivity(), material->off_diagonal));
        range = {values[0], values[2]};
      }
      least_permeability = std::min(least_permeability, std::ranges::min(material->permeability));
    }
    if (permittivities_.empty()) throw InputError("background: the mesh holds nothing but perfect conductor");

    const Stiffness stiffness(domain.grid, input_.structure.slowness(), least_permeability);
    double finest = INFINITY;
    for (const Axis& axis : domain.grid.axes) finest = std::min(finest, axis.spacing_range()[0]);
    const double light_speed = input_.structure.units().light_speed;
    StepLimit limit{INFINITY, finest / light_speed};
    for (const auto& [material, range] : permittivities_) {
      lowest_index_ = std::min(lowest_index_, std::sqrt(range.least * std::ranges::min(material->permeability)));
      // Then no four waves add up to the frequency of the steps, which would heat a nonlinear medium.
      const double least = range.least / (material->is_nonlinear() ? 2 : 1);
      stiffness.require_passage(*material, least);
      const auto respect = [&](const std::vector<Susceptibility>& poles, const std::string& cause) {
        const double stable = stiffness.stable_step(poles, least) / light_speed;
        if (stable < limit.stable) limit = {stable, limit.courant_unit, cause};
      };
      respect(material->poles, material->poles.empty() ? "" : "the poles of " + material->path);
      for (const Element& element : input_.elements) {
        if (element.inductance) respect(poles_at(element.gap, material->poles), "the inductance of " + element.path);
      }
    }
    if (!input_.structure.has_cut_cells()) return limit;
    return {CutCells::kStepShare * limit.stable, limit.courant_unit, "conformal conductors (scheme.conformal)"};
  }

  void review(const Grid& grid, const Timeline& timeline, Document& document) const override {
    FrequencyRange monitored{INFINITY, 0};
    for (const auto& [path, range] : input_.spectra)
      monitored = {std::min(monitored[0], range[0]), std::max(monitored[1], range[1])};
    double delay = 0;
    for (const auto& source : input_.sources) {
      source->signal.review(timeline, source->path + ".signal", document);
      document.attempt(source->path, [&] { source->review(input_.structure, timeline, monitored); });
      for (const std::string& doubt : source->doubts) document.warn(source->path, doubt);
      delay = std::max(delay, source->head_start);
      const double highest = source->has_own_signal ? source->signal.band(timeline).highest
                                                    : input_.frequency_range()[1] *
                                                          input_.structure.units().light_speed / (2 * std::numbers::pi);
      warn_if_coarse(grid, highest, source->path + ".signal", document);
    }
    for (const auto& source : input_.sources) source->delay = delay;
    document.raise_complaints();
    check_symmetry(input_, timeline, document);
    if (input_.decay && !std::isfinite(input_.sources_end(timeline)))
      document.warn("time.decay", "it has no effect, since a source does not end");
  }

  std::unique_ptr<Stepper> build(const Domain& domain, const Timeline& timeline,
                                 const Numerics& numerics) const override {
    auto stepper = make_stepper({input_, domain, timeline, numerics, tuning(timeline)});
    observed_.stepper = stepper.get();
    return stepper;
  }

  OwnMonitors own_monitors() const override {
    const bool is_delayed = std::ranges::any_of(input_.sources, &Source::may_start_early);
    const auto open = [this, is_delayed](const MonitorContext& context, Monitors& monitors) {
      if (input_.decay || !input_.spectra.empty()) monitors.push_back(open_decay_watch(observed_, context, monitors));
      if (is_delayed) monitors.push_back(open_delay_report(*input_.sources[0]));
      monitors.push_back(open_fit_report(input_.structure, context));
    };
    OwnMonitors own{open, fit_file_names(input_.structure), fit_result_names(input_.structure)};
    if (is_delayed) own.result_names.emplace_back(kDelayResult);
    return own;
  }

  const Input& input() const override { return input_; }
  std::vector<std::string> differentiable_tables() const override { return {"object", "material"}; }
  std::unique_ptr<Adjoint> make_adjoint(const AdjointSetup& setup) const override {
    return maxwell::make_adjoint({input_, setup.domain, setup.timeline, setup.numerics, tuning(setup.timeline)},
                                 observed_, setup);
  }

 private:
  LayerTuning tuning(const Timeline& timeline) const {
    double slowest = input_.sources.empty() ? 0 : INFINITY;
    for (const auto& source : input_.sources) slowest = std::min(slowest, source->signal.band(timeline).lowest);
    const double shift = kShiftShare * 2 * std::numbers::pi * slowest / input_.structure.units().light_speed;
    const Vector slowness = input_.structure.slowness();
    return {
        input_.structure.slant() ? std::sqrt(lowest_index_ * lowest_index_ - dot(slowness, slowness)) : lowest_index_,
        shift};
  }

  /// With those of all the circuits that share its edges.
  std::vector<Susceptibility> poles_at(const Gap& gap, std::vector<Susceptibility> poles) const {
    for (const Load& load : input_.structure.loads()) {
      if (load.component == gap.component() && !(load.edges & gap.edges()).empty())
        poles.insert(poles.end(), load.poles.begin(), load.poles.end());
    }
    return poles;
  }

  bool takes_single_steps(Document& document) const {
    const Structure& structure = input_.structure;
    if (structure.slant() && input_.has_initial_fields())
      document.complain("initial", "it cannot be used with a plane wave at a fixed angle in a periodic cell");
    for (const Material* material : structure.used_materials()) {
      if (!material->is_nonlinear()) continue;
      const std::string key = material->path + (material->chi3 ? ".chi3" : ".chi2");
      if (structure.parts() > 1 || structure.slant())
        document.complain(key, "it cannot be used with Bloch sides, or with a wave at an angle in a periodic cell");
      return true;
    }
    return structure.slant() && input_.reference() != nullptr;
  }

  /// On a graded mesh, objects are taken to lie where it is finest.
  void warn_if_coarse(const Grid& grid, double frequency, const std::string& path, Document& document) const {
    const double angular = 2 * std::numbers::pi * frequency / input_.structure.units().light_speed;
    std::pair<double, const Material*> worst{INFINITY, nullptr};
    for (const auto& [material, range] : permittivities_) {
      const bool is_background = material == &input_.structure.materials()[input_.structure.scene().background];
      double spacing = 0;
      for (const Axis& axis : grid.axes) spacing = std::max(spacing, axis.spacing_range()[is_background ? 1 : 0]);
      const double radian = 1 / (angular * material->real_index(range.most, angular));
      const double cells = 2 * std::numbers::pi * radian / spacing;
      // A conductor's surface has its skin on any mesh. One that is the background may be meant to hold fields.
      const bool has_skin = is_good_conductor(*material, input_.structure.conducts_at());
      if ((!has_skin || (is_background && cells > 0.1)) && cells < worst.first) worst = {cells, material};
    }
    if (worst.first >= kFewestCellsPerWavelength) return;
    document.warn(path, fmt::format("the mesh has {:.3g} cells a wavelength in {} at frequency {:.4g}; use at least "
                                    "{}, and 20 for a percent or two",
                                    worst.first, worst.second->name,
                                    frequency / input_.structure.units().frequency_scale, kFewestCellsPerWavelength));
  }

  struct ByName {
    bool operator()(const Material* a, const Material* b) const { return a->name < b->name; }
  };

  Input& input_;
  Observed& observed_;
  std::map<const Material*, ValueRange, ByName> permittivities_;
  double lowest_index_ = INFINITY;
};

}  // namespace

std::unique_ptr<Planner> make_planner(Input& input, Observed& observed) {
  return std::make_unique<MaxwellPlanner>(input, observed);
}

}  // namespace undula::maxwell
