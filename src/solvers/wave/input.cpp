#include "src/solvers/wave/input.hpp"

namespace undula::wave {

void Side::describe(Section& section) {
  kind = section.kind({"pml", "dirichlet", "neumann", "periodic"}, section.has("cells") ? "pml" : "");
  if (kind == "dirichlet") section.about("u = 0: a free surface.");
  if (kind == "neumann") section.about("No gradient across the side: a rigid wall.");
  if (kind == "periodic") section.about("Joined to the other end of the axis, which must be periodic too.");
  if (kind != "pml") return;
  section.about(
      R"(An absorbing layer, added outside the mesh. For any kind, `"pml"` is short for `{ kind = "pml" }`.)");
  section.optional("cells", cells, "The layer's thickness.").at_least(4).at_most(100'000);
}

void PointSource::describe(Section& section) {
  path = section.path();
  section.kind({"point"}, "point");
  section.required("position", position, "Anywhere in the mesh.");
  section.required("signal", signal, "s(t).");
}

void Input::describe(Section& section) {
  section
      .optional("units", units,
                "What results are labelled in; any consistent units work. `si`: m, s and Hz. `mm`: mm, µs and MHz.")
      .one_of({"si", "mm", "natural"});
  section.table("scheme", "Leapfrog in time, central differences in space.", [this](Section& table) {
    table.optional("order", order, "The order in space.").one_of({"2", "4", "6", "8"});
  });
  section.table("medium", "It continues through absorbing layers with its values at the mesh's edge.",
                [this](Section& table) { table.required("speed", speed, "The wave speed c."); });
  section.table("boundary", "The more specific key wins.",
                [this](Section& table) { boundaries.describe(table, kAxes, "pml"); });
  section.table("initial", "The state at `time.start`. Absorbing layers and Dirichlet sides start at zero.",
                [this](Section& table) {
                  table.optional("u", u, "The field.").of_time().defaults_to(Node::of(0));
                  table.optional("u_t", u_t, "Its rate of change.").of_time().defaults_to(Node::of(0));
                });
  section.named_tables("source", "Each adds s(t) δ(x − position) to the right-hand side.",
                       [this](const std::string& /*name*/, Section& table) { sources.emplace_back().describe(table); });
}

FieldInfo Input::field() const {
  FieldInfo info{"u", "wave field"};
  for (int a = 0; a < 2; ++a) {
    for (int end = 0; end < 2; ++end) info.odd[a][end] = boundaries.at(a, end).kind == "dirichlet";
  }
  return info;
}

}  // namespace undula::wave
