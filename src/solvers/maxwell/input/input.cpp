#include "src/solvers/maxwell/input/input.hpp"

#include <numbers>

namespace undula::maxwell {

void Input::describe(Section& section) {
  structure.describe(section);
  section.table("initial", "Fields at `time.start`, which are otherwise zero. Absorbing layers start at zero.",
                [this](Section& table) {
                  for (int c = 0; c < kComponents; ++c)
                    table.optional(kFieldNames[c], initial[c], "That component.").of_time();
                });
  section.named_tables("source", "What drives the fields.", [this](const std::string& /*name*/, Section& table) {
    const std::string kind = table.kind({"dipole", "sheet", "plane_wave", "gaussian_beam", "mode", "field"});
    Source& source = *sources.emplace_back(kind == "dipole"       ? make_dipole()
                                           : kind == "sheet"      ? make_sheet()
                                           : kind == "plane_wave" ? make_plane_wave()
                                           : kind == "mode"       ? make_mode_source()
                                           : kind == "field"      ? make_given_field()
                                                                  : make_gaussian_beam());
    source.path = table.path();
    source.signal = blank_signal();
    source.describe(table);
  });
  section.named_tables("port", "Where waves enter and leave a device, for a monitor of kind `s_parameters`.",
                       [this](const std::string& name, Section& table) {
                         ports.emplace_back().name = name;
                         ports.back().describe(table);
                       });
  section.named_tables(
      "lumped", "A circuit across a gap between conductors, on the nearest nodes.",
      [this](const std::string& /*name*/, Section& table) { elements.emplace_back().describe(table); });
}

Signal Input::blank_signal() const {
  const Units& units = structure.units();
  SeriesUnits table{units.metres > 0 ? units.time_name : ""};
  if (units.impedance != 1) table.values = {"A", "V", "V/m", "A/m", "A m"};
  return Signal(units.frequency_scale, units.light_speed, table);
}

const Source* Input::reference() const {
  auto wave = std::ranges::find_if(sources, [](const auto& source) { return source->entrance().has_value(); });
  if (wave == sources.end()) wave = std::ranges::find_if(sources, &Source::is_wave);
  return wave != sources.end() ? wave->get() : sources.empty() ? nullptr : sources[0].get();
}

double Input::sources_end(const Timeline& timeline) const {
  double end = timeline.start;
  for (const auto& source : sources) end = std::max(end, source->end_time(timeline));
  return end;
}

FrequencyRange Input::frequency_range() const {
  FrequencyRange all{INFINITY, 0};
  const auto include = [&](double lowest, double highest) {
    all = {std::min(all[0], lowest), std::max(all[1], highest)};
  };
  const double scale = 2 * std::numbers::pi / structure.units().light_speed;
  for (const auto& [path, range] : spectra) include(range[0], range[1]);
  for (const auto& source : sources) {
    const Band band = source->signal.band({});
    if (band.is_known && source->has_own_signal) include(scale * band.lowest, scale * band.highest);
  }
  return all[0] <= all[1] ? all : FrequencyRange{0, INFINITY};
}

double Input::central_frequency() const {
  const Band band = reference() != nullptr ? reference()->signal.band({}) : Band{};
  if (band.is_known) return 2 * std::numbers::pi * band.centre / structure.units().light_speed;
  const FrequencyRange range = frequency_range();
  return std::isfinite(range[1]) ? (range[0] + range[1]) / 2 : 0;
}

void Input::check_ranges(Document& document) const {
  const double scale = 2 * std::numbers::pi / structure.units().light_speed;
  for (const Material* material : structure.used_materials()) {
    const auto require = [&](const FrequencyRange& range) {
      for (const double omega : range) require_in_range(omega, material->valid, material->name);
    };
    const auto holds = [&](const auto& entry) { return document.attempt(entry.first, [&] { require(entry.second); }); };
    if (!std::ranges::all_of(spectra, holds)) continue;
    for (const auto& source : sources) {
      const Band band = source->signal.band({});
      if (!band.is_known || !source->has_own_signal) continue;
      if (!holds(std::pair(source->path + ".signal", FrequencyRange{scale * band.centre, scale * band.centre}))) break;
      try {
        require({scale * band.lowest, scale * band.highest});
      } catch (const InputError& doubt) {
        document.warn(source->path + ".signal", std::string("at the edge of its band, ") + doubt.what());
      }
    }
  }
}

std::vector<std::pair<std::string, const Gap*>> Input::gaps() const {
  std::vector<std::pair<std::string, const Gap*>> all;
  for (const Port& port : ports) {
    if (port.is_lumped()) all.emplace_back(port.path, &port.gap);
  }
  for (const Element& element : elements) all.emplace_back(element.path, &element.gap);
  return all;
}

bool Input::has_initial_fields() const {
  return std::ranges::any_of(initial, [](const auto& field) { return field.has_value(); });
}

}  // namespace undula::maxwell
