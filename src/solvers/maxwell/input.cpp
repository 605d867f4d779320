#include "src/solvers/maxwell/input.hpp"

namespace undula::maxwell {

void Input::describe(Section& section) {
  structure.describe(section);
  section.table("initial", "Fields at `time.start`, which are otherwise zero. Absorbing layers start at zero.",
                [this](Section& table) {
                  for (int c = 0; c < kComponents; ++c)
                    table.optional(kFieldNames[c], initial[c], "That component.").of_time();
                });
  section.named_tables("source", "What drives the fields.", [this](const std::string& /*name*/, Section& table) {
    const std::string kind = table.kind({"dipole", "sheet", "plane_wave", "gaussian_beam"});
    Source& source = *sources.emplace_back(kind == "dipole"       ? make_dipole()
                                           : kind == "sheet"      ? make_sheet()
                                           : kind == "plane_wave" ? make_plane_wave()
                                                                  : make_gaussian_beam());
    source.path = table.path();
    source.signal = Signal(structure.units().frequency_scale, structure.units().light_speed);
    source.describe(table);
  });
}

const Source* Input::reference() const {
  const auto wave = std::ranges::find_if(sources, [](const auto& source) { return source->entrance().has_value(); });
  return wave != sources.end() ? wave->get() : sources.empty() ? nullptr : sources[0].get();
}

double Input::sources_end(const Timeline& timeline) const {
  double end = timeline.start;
  for (const auto& source : sources) end = std::max(end, source->signal.end_time(timeline));
  return end;
}

bool Input::has_initial_fields() const {
  return std::ranges::any_of(initial, [](const auto& field) { return field.has_value(); });
}

}  // namespace undula::maxwell
