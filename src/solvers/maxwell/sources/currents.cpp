// Dipoles and current sheets.
#include "src/io/input/geometry.hpp"
#include "src/mesh/interpolation.hpp"
#include "src/solvers/maxwell/sources/profile.hpp"
#include "src/solvers/maxwell/sources/source.hpp"

namespace undula::maxwell {
namespace {

/// A current density `polarization` × profile × signal in a box, and a delta function along the axes where that is
/// flat.
class CurrentSource : public Source {
 public:
  std::unique_ptr<Emitter> emitter(const Structure& structure, const Box& cells,
                                   const Timeline& timeline) const override {
    auto emitter = std::make_unique<SignalEmitter>(signal, timeline.step);
    emitter->power_scale = structure.units().impedance;
    for (int c = 0; c < 3; ++c) {
      if (polarization.vector[c] != 0)
        add_currents(structure, cells, c + (type == "magnetic" ? 3 : 0), emitter->currents);
    }
    return emitter;
  }

 protected:
  void describe_current(Section& section) {
    section.required("polarization", polarization, "The current's direction and strength.");
    section.optional("type", type, "The kind of current.").one_of({"electric", "magnetic"});
    section.required("signal", signal,
                     "The current over time. In `si` units it is in amperes, or volts if it is magnetic.");
  }

  std::vector<double> lower;
  std::vector<double> upper;
  Direction polarization;
  std::string type = "electric";
  Profile profile{1};

 private:
  struct Share {
    int index = 0;
    Phasor density = 1;
  };

  std::vector<Share> shares(const Structure& structure, int component, int a) const {
    if (a >= structure.grid().dimension()) return {{}};
    const Axis& axis = structure.grid().axes[a];
    const Place place = place_of(component, a);
    std::vector<Share> all;
    if (lower[a] == upper[a]) {
      for (const auto& [index, weight] :
           axis_weights(axis, place, structure.given_field(component).odd[a], lower[a], false)) {
        Index at{};
        at[a] = index;
        const Phasor factor = structure.fold(at);
        all.push_back({at[a], weight / axis.weight(place, at[a]) / factor});
      }
      return all;
    }
    // A sheet that reaches a side goes on through its layer, or into its mirror image.
    const double from = lower[a] <= axis.lower() && !axis.is_periodic() ? -kEndless : std::max(lower[a], axis.lower());
    const double to = upper[a] >= axis.upper() && !axis.is_periodic() ? kEndless : std::min(upper[a], axis.upper());
    const AxisParity odd = structure.given_field(component).odd[a];
    for (int index = axis.begin(); index < axis.end(place); ++index) {
      const double part = overlap(axis, place, index, from, to) / cell_width(axis, place, index);
      if (part > 0 && !is_held_at_zero(axis, place, odd, index)) {
        all.push_back({index, std::polar(part, structure.bloch_vector()[a] * axis.coordinate(place, index))});
      }
    }
    return all;
  }

  void add_currents(const Structure& structure, const Box& cells, int component, std::vector<Current>& currents) const {
    const std::array<std::vector<Share>, 3> along{shares(structure, component, 0), shares(structure, component, 1),
                                                  shares(structure, component, 2)};
    const Box choices{
        {},
        {static_cast<int>(along[0].size()), static_cast<int>(along[1].size()), static_cast<int>(along[2].size()), 1}};
    std::array<std::vector<double>, 3> coordinates;
    for (int a = 0; a < 3; ++a) {
      for (const Share& share : along[a])
        coordinates[a].push_back(structure.position(component, {share.index, share.index, share.index, 0})[a]);
    }
    const std::vector<double> strengths = profile.sample(coordinates);
    for (std::int64_t n = 0; n < choices.size(); ++n) {
      const Index choice = choices.index(n);
      Current current{component, {}, -polarization.vector[component % 3], SignalEmitter::signal_for(component)};
      for (int a = 0; a < 3; ++a) {
        current.at[a] = along[a][choice[a]].index;
        current.weight *= along[a][choice[a]].density;
      }
      if (!cells.contains(current.at)) continue;
      current.weight *= strengths[n] * structure.units().current_scale(component / 3);
      currents.push_back(current);
    }
  }
};

class Dipole final : public CurrentSource {
 public:
  void describe(Section& section) override {
    section.about(
        "The current density polarization × signal × δ(x − position): a current moment in 3D, a line current in 2D.");
    section.required("position", lower, "Anywhere in the mesh.");
    describe_current(section);
  }

  void resolve(const Structure& structure) override {
    require_inside(structure.grid(), lower);
    upper = lower;
    profile.place(structure.grid(), lower, upper);
  }

  std::optional<PointCurrent> point_current() const override {
    return PointCurrent{padded(lower), polarization.vector, type == "magnetic" ? kH : kE};
  }
};

class Sheet final : public CurrentSource {
 public:
  void describe(Section& section) override {
    section.about(
        "A current spread over a plane, a line or a box. It carries the Bloch factor along it, and goes on through the "
        "layers that it reaches.");
    section.required("lower", lower, "The corner with the lowest coordinates.");
    section.required("upper", upper, "The opposite corner.");
    profile
        .describe(section, "profile",
                  "A factor on the current. An array has the axes along which the sheet has a length.")
        .defaults_to(Node::of(1));
    describe_current(section);
  }

  void resolve(const Structure& structure) override {
    require_box_inside(structure.grid(), lower, upper);
    profile.place(structure.grid(), lower, upper);
  }
};

}  // namespace

std::unique_ptr<Source> make_dipole() { return std::make_unique<Dipole>(); }
std::unique_ptr<Source> make_sheet() { return std::make_unique<Sheet>(); }

}  // namespace undula::maxwell
