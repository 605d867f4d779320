#include <fmt/format.h>

#include <numbers>

#include "src/solvers/maxwell/ports/mode_store.hpp"

namespace undula::maxwell {
namespace {

/// Over the cell size. An edge of a frame then has a few ohms, so that the currents left in it die away.
constexpr double kFrameConductance = 100;

}  // namespace

void add_frame(const CrossSection& section, const std::string& path, Structure& structure) {
  for (const CrossSection& edge : section.open_edges()) {
    for (const int a : {section.axis_of(0), section.axis_of(1)}) {
      const Box& nodes = edge.nodes();
      if (nodes.extent(a) == 1) continue;
      const double spacing = structure.grid().axes[a].spacing_range()[0];
      const bool wraps = structure.grid().axes[a].is_periodic() && nodes.extent(a) == structure.grid().axes[a].cells();
      structure.add_load(
          {path, a, nodes.with(a, nodes.lower[a], nodes.upper[a] - (wraps ? 0 : 1)), kFrameConductance / spacing});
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
}

Phasor overlap(const CrossSection& section, const std::vector<Phasor>& e, const std::vector<Phasor>& h) {
  Phasor sum = 0;
  for (int entry = 0; entry < 2 * section.size(); ++entry) sum += section.edge_area(entry) * e[entry] * h[entry];
  return sum / 2.0;
}

Guide::Guide(const Structure& structure, const ModeSearch& search)
    : section_(structure, search.lower, search.upper),
      open_edges_(section_.open_edges()),
      near_index_(search.near_index) {}

Guide Guide::shifted(int by) const {
  Guide other = *this;
  other.section_ = section_.shifted(by);
  other.store_ = nullptr;
  return other;
}

int Guide::sign_of(const Direction& direction) const {
  if (direction.axis() != section_.normal()) {
    throw InputError(
        fmt::format(R"(the window lies across {0}, so direction must be "+{0}" or "-{0}")", kAxes[section_.normal()]));
  }
  return direction.vector[section_.normal()] > 0 ? 1 : -1;
}

double Guide::cut_off_index(double omega) const {
  double highest = 0;
  for (const CrossSection& edge : open_edges_) {
    for (const GuidedMode& wave : recall_modes(edge, omega, 1)) highest = std::max(highest, wave.index().real());
  }
  return highest;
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
  // A TEM mode is just as fast as the medium round it: it is a guide's if a conductor holds it, and else the window's.
  const double least = cut_off_index(omega) * (section_.has_conductor() ? 1 - 1e-6 : 1 + 1e-6);
  std::vector<GuidedMode> found = recall_modes(section_, omega, count, near_index_);
  std::erase_if(found, [&](const GuidedMode& mode) { return mode.index().real() <= least; });
  return found;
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
    const double cut_off = cut_off_index(omegas[n]);
    throw InputError(fmt::format(
        "mode {} does not exist at the wavelength {:.6g}: the window guides {} there, counted from 0; the next {}",
        number, 2 * std::numbers::pi / omegas[n],
        found[n].size() == 1 ? "1 mode" : fmt::format("{} modes", found[n].size()),
        cut_off > 0 ? fmt::format("would need an effective index above {:.5g}, that of the window's edges", cut_off)
                    : "is cut off"));
  }
  return wanted;
}

}  // namespace undula::maxwell
