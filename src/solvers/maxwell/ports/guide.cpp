#include <fmt/format.h>

#include <numbers>

#include "src/solvers/maxwell/ports/mode_store.hpp"

namespace undula::maxwell {
namespace {

/// Over the cell size. An edge of a frame then has a few ohms, so that the currents left in it die away.
constexpr double kFrameConductance = 100;

double cut_off_index(const std::vector<CrossSection>& open_edges, double omega) {
  double highest = 0;
  for (const CrossSection& edge : open_edges) {
    for (const GuidedMode& wave : recall_modes(edge, omega, 1)) highest = std::max(highest, wave.index().real());
  }
  return highest;
}

/// The one of a and b that lies in the plane of a chip.
int level_part(const CrossSection& section) { return section.axis_of(0) == 2 ? 1 : 0; }

int electric_part(const CrossSection& section, const std::string& polarization) {
  const std::string choices = fmt::format(R"("E{}" or "E{}")", kAxes[section.axis_of(0)], kAxes[section.axis_of(1)]);
  if (polarization[0] == 'T') {
    if (section.structure().grid().dimension() < 3 || section.normal() == 2 || section.open_edges().empty()) {
      throw InputError(
          fmt::format("polarization: {} has more than one meaning in two dimensions, along z and in pipes; give {}",
                      polarization, choices));
    }
    return polarization == "TE" ? level_part(section) : 1 - level_part(section);
  }
  const int axis = polarization[1] - 'x';
  if (axis == section.normal())
    throw InputError(fmt::format("polarization must be a field across the guide, such as {}", choices));
  return (axis == section.axis_of(0)) == (polarization[0] == 'E') ? 0 : 1;
}

Bend bend_of(const CrossSection& section, const ModeSearch& search, double radius) {
  const int a = section.axis_of(level_part(section));
  const Grid& grid = section.structure().grid();
  if (a >= grid.dimension() || section.nodes().extent(a) == 1)
    throw InputError("bend_radius needs a window that has a width along " + kAxes[a]);
  const double middle = (search.lower[a] + search.upper[a]) / 2;
  if (std::abs(radius) <= search.upper[a] - middle + grid.axes[a].spacing_range()[1])
    throw InputError("bend_radius must exceed half the window's width along " + kAxes[a] + " by a cell");
  return {level_part(section), middle - radius, radius};
}

}  // namespace

struct Guide::Leak {
  CrossSection closed;
  std::vector<CrossSection> edges_of_closed;
  CrossSection open;
};

void add_frame(const CrossSection& section, const std::string& path, Structure& structure) {
  for (const CrossSection& edge : section.open_edges()) {
    for (const int a : {section.axis_of(0), section.axis_of(1)}) {
      const Box& nodes = edge.nodes();
      if (nodes.extent(a) == 1) continue;
      const double spacing = structure.grid().axes[a].spacing_range()[0];
      const bool wraps = structure.grid().axes[a].is_periodic() && nodes.extent(a) == structure.grid().axes[a].cells();
      structure.add_load({path,
                          a,
                          nodes.with(a, nodes.lower[a], nodes.upper[a] - (wraps ? 0 : 1)),
                          {Susceptibility::of_conductivity(kFrameConductance / spacing)}});
    }
  }
}

void ModeSearch::describe(Section& section) {
  section.required("lower", lower, "The lowest corner of a window across the guide, wide enough to hold its field.");
  section.required("upper", upper, "The opposite corner. The two are equal along the guide.");
  section
      .optional("near_index", near_index,
                "Take the modes whose effective indices are nearest to this, and not the highest.")
      .above(0);
  section
      .optional("polarization", polarization,
                "Count only the modes in which this is the stronger field across the guide. In 3D, `TE` has E in the "
                "plane of x and y, and `TM` along z.")
      .one_of({"TE", "TM", "Ex", "Ey", "Ez", "Hx", "Hy", "Hz"});
  section.optional(
      "bend_radius", bend_radius,
      "The guide curves in the plane of x and y, or of x and z if it runs along z, with this radius at the "
      "window's middle. The centre is at lower coordinates, or at higher ones if this is negative.");
}

Phasor overlap(const CrossSection& section, const std::vector<Phasor>& e, const std::vector<Phasor>& h) {
  Phasor sum = 0;
  for (int entry = 0; entry < 2 * section.size(); ++entry) sum += section.edge_area(entry) * e[entry] * h[entry];
  return sum / 2.0;
}

Guide::Guide(const Structure& structure, const ModeSearch& search)
    : section_(structure, search.lower, search.upper),
      open_edges_(section_.open_edges()),
      near_index_(search.near_index) {
  if (search.polarization) electric_part_ = electric_part(section_, *search.polarization);
  if (search.bend_radius) bend_ = bend_of(section_, search, *search.bend_radius);
  find_leak();
}

void Guide::find_leak() {
  const CrossSection closed = section_.without_substrates();
  leak_ = bend_ || closed.nodes() != section_.nodes()
              ? std::make_shared<const Leak>(Leak{closed, closed.open_edges(), section_.unbounded(bend_)})
              : nullptr;
}

Guide Guide::shifted(int by) const {
  Guide other = *this;
  other.section_ = section_.shifted(by);
  other.store_ = nullptr;
  if (by != 0) other.find_leak();
  return other;
}

int Guide::sign_of(const Direction& direction) const {
  if (direction.axis() != section_.normal()) {
    throw InputError(
        fmt::format(R"(the window lies across {0}, so direction must be "+{0}" or "-{0}")", kAxes[section_.normal()]));
  }
  return direction.vector[section_.normal()] > 0 ? 1 : -1;
}

void Guide::foresee(std::vector<double> omegas, int count) const {
  constexpr std::size_t kMostBytes = 256U << 20U;
  omegas.resize(std::min(omegas.size(), kMostBytes / (4 * sizeof(Phasor) * section_.size() * count)));
  const int spare = std::min(omp_get_max_threads() - 2, static_cast<int>(omegas.size()));
  store_ = nullptr;
  if (spare <= 0) return;
  const auto guide = std::make_shared<const Guide>(*this);
  store_ = std::make_shared<ModeStore>(omegas, count, spare, [=](double omega) { return guide->modes(omega, count); });
}

std::vector<GuidedMode> Guide::modes(double omega, int count) const {
  if (std::optional<std::vector<GuidedMode>> found = store_ ? store_->find(omega, count) : std::nullopt)
    return *std::move(found);
  std::vector<GuidedMode> found = bend_ ? std::vector<GuidedMode>() : guided_modes(section_, open_edges_, omega, count);
  if (!leak_ || std::ssize(found) == count) return found;
  const std::vector<GuidedMode> parents = guided_modes(leak_->closed, leak_->edges_of_closed, omega, count);
  while (found.size() < parents.size()) {
    std::optional<GuidedMode> next = solve_leaky_mode(section_, leak_->open, leak_->closed, parents[found.size()]);
    const auto is_same = [&](const GuidedMode& other) { return std::abs(overlap(section_, other.e, next->h)) > 0.9; };
    if (!next || std::ranges::any_of(found, is_same)) break;
    found.push_back(*std::move(next));
  }
  return found;
}

std::vector<GuidedMode> Guide::guided_modes(const CrossSection& section, const std::vector<CrossSection>& open_edges,
                                            double omega, int count) const {
  // A TEM mode is just as fast as the medium round it: it is a guide's if a conductor holds it, and else the window's.
  const double least = cut_off_index(open_edges, omega) * (section.has_conductor() ? 1 - 1e-6 : 1 + 1e-6);
  for (int asked = count;; asked *= 2) {
    std::vector<GuidedMode> found = recall_modes(section, omega, asked, near_index_);
    std::erase_if(found, [&](const GuidedMode& mode) { return mode.index().real() <= least; });
    if (!electric_part_) return found;
    const bool are_all = std::ssize(found) < asked || asked > 2 * kMostModes;
    std::erase_if(found, [&](const GuidedMode& mode) { return (mode.share_along_a > 0.5) != (electric_part_ == 0); });
    if (std::ssize(found) < count && !are_all) continue;
    if (near_index_) {
      std::ranges::stable_sort(found, {},
                               [&](const GuidedMode& mode) { return std::abs(mode.index() - *near_index_); });
    }
    found.resize(std::min<std::size_t>(found.size(), count));
    std::ranges::stable_sort(found, {}, [](const GuidedMode& mode) { return -mode.index().real(); });
    return found;
  }
}

std::vector<GuidedMode> Guide::require_mode(const std::vector<double>& omegas, int number) const {
  std::vector<std::vector<GuidedMode>> found(omegas.size());
#pragma omp parallel for schedule(dynamic)
  for (std::size_t n = 0; n < omegas.size(); ++n) found[n] = modes(omegas[n], number + 1);
  std::vector<GuidedMode> wanted;
  for (std::size_t n = 0; n < omegas.size(); ++n) {
    if (std::ssize(found[n]) > number) {
      wanted.push_back(std::move(found[n][number]));
      continue;
    }
    const double cut_off = cut_off_index(leak_ ? leak_->edges_of_closed : open_edges_, omegas[n]);
    throw InputError(fmt::format(
        "mode {} does not exist at the wavelength {:.6g}: the window guides {}{} there, counted from 0; the next {}{}",
        number, 2 * std::numbers::pi / omegas[n],
        found[n].size() == 1 ? "1 mode" : fmt::format("{} modes", found[n].size()),
        electric_part_ ? " of that polarization" : "",
        cut_off > 0 ? fmt::format("would need an effective index above {:.5g}, that of the window's edges", cut_off)
                    : "is cut off",
        bend_ ? ", or the bend does not hold it" : ""));
  }
  return wanted;
}

}  // namespace undula::maxwell
