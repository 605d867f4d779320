#include "src/solvers/shallow_water/exterior.hpp"

#include "src/device/threads.hpp"
#include "src/solvers/shallow_water/components.hpp"
#include "src/solvers/shallow_water/flanks.hpp"
#include "src/solvers/shallow_water/ground.hpp"

namespace undula::shallow_water {
namespace {

constexpr int kLattice = 64;
/// Beyond a river that runs from the start, the land is already under water.
constexpr double kLongSince = 1e30;
/// The least cosine between a face's normal and its edge's at which the cells beside it lie along that edge.
constexpr double kSquareOn = 0.9;
/// Between the slope of a travelling wave and its change in time.
constexpr double kLeastCorrelation = 0.9;
/// Of that slope, as a share of the one that a long wave has. Less is rounding.
constexpr double kLeastSlope = 0.01;
/// A level below any bed.
constexpr double kNoSea = -1e30;

template <class IsWanted, class Visit>
void each_face(const Setup& setup, const IsWanted& is_wanted, const Visit& visit) {
  const std::vector<const Side*> sides = setup.input.sides();
  for (std::size_t n = 0; n < setup.outline.edges.size(); ++n) {
    const EdgeCell& edge = setup.outline.edges[n];
    for (int face = 0; face < 4; ++face) {
      if (across(setup.outline.marks[n].flags, face / 2, face % 2) != kWater &&
          std::invoke(is_wanted, *sides[edge.sides[face]]))
        visit(n, edge, face, *sides[edge.sides[face]]);
    }
  }
}

template <class Measure>
double quantile(const Soundings& soundings, double share, const Measure& measure) {
  std::vector<double> values(soundings.size());
  std::ranges::transform(soundings, values.begin(), measure);
  const auto wanted = values.begin() + static_cast<std::ptrdiff_t>(share * static_cast<double>(values.size()));
  std::ranges::nth_element(values, wanted);
  return *wanted;
}

/// The water that shows a shore's sea at rest. That is the shore's own, unless a wave already covers most of it; then
/// it is the calmest fifth of all water near that level.
Soundings calm_water(const Soundings& shore, const Soundings& lattice) {
  Soundings calm = shore;
  if (quantile(shore, 0.5, &Sounding::unevenness) > 0) {
    const double level = quantile(shore, 0.5, &Sounding::level);
    const double range = quantile(shore, 0.5, &Sounding::depth) / 2;
    std::ranges::copy_if(lattice, std::back_inserter(calm),
                         [&](const Sounding* each) { return std::abs(each->level - level) < range; });
  }
  const double limit = quantile(calm, 0.2, &Sounding::unevenness);
  std::erase_if(calm, [&](const Sounding* each) { return each->unevenness > limit; });
  return calm;
}

/// For every wet open face of the mesh.
std::map<FaceKey, Exterior> judge_shores(const std::vector<Sounding>& all, const std::vector<const Side*>& sides) {
  Soundings faces;
  Soundings lattice;
  for (const Sounding& each : all) {
    if (each.depth > 0 && each.face < 0) lattice.push_back(&each);
    if (each.depth > 0 && each.face >= 0 && sides[each.side]->has_exterior()) faces.push_back(&each);
  }
  std::map<FaceKey, Exterior> found;
  for (const auto& [root, shore] : find_shores(faces)) {
    const Side& side = *sides[shore[0]->side];
    const bool is_river = side.kind == SideKind::open && !side.still_level &&
                          3 * std::ranges::count(shore, true, &Sounding::is_river) > 2 * std::ssize(shore);
    const Soundings calm = calm_water(shore, lattice);
    const double level = side.still_level.value_or(quantile(calm, 0.5, &Sounding::level));
    const std::array current{quantile(calm, 0.5, [](const Sounding* each) { return each->velocity[0]; }),
                             quantile(calm, 0.5, [](const Sounding* each) { return each->velocity[1]; })};
    for (const Sounding* each : shore) {
      const std::array<double, 2>& velocity = each->unevenness == 0 ? each->velocity : current;
      found[key_of(each->at, each->face)] = {.is_water = !is_river && level > each->level - each->depth,
                                             .level = level,
                                             .normal = (each->face % 2 == 0 ? 1 : -1) * velocity[each->face / 2],
                                             .along = velocity[1 - each->face / 2],
                                             .passed = is_river ? kLongSince : 0};
    }
  }
  return found;
}

/// A long wave whose level is η along the side comes in at sin θ = −c η_s / η_t. This is the best fit over the run.
/// It goes out instead if the formula is that of a wave which travels outward.
void aim_wave(const Setup& setup, const Side& side, double bed, OpenFace& open) {
  constexpr int kSamples = 256;
  const Curve curve = side.series().curve();
  const int along = 1 - open.face / 2;
  const double celerity = std::sqrt(kGravity * std::max(open.exterior.level - bed, 0.0));
  const Grid& grid = setup.domain.grid;
  const double ds = 0.01 * grid.cell_length(grid.dimension() - 1, 0);
  const double dt = ds / std::max(celerity, 1e-3);
  double cross = 0;
  double square = 0;
  double outward = 0;
  double outward_square = 0;
  for (int n = 0; n < kSamples; ++n) {
    // Multiples of the golden ratio keep in step with no wave.
    const double time = std::lerp(setup.timeline.start, setup.timeline.end, std::fmod((n + 1) * std::numbers::phi, 1));
    const auto level = [&](double aside, double later, double out = 0) {
      Variables at{open.exterior.position[0], open.exterior.position[1], 0, 0, time + later};
      at[along] += aside / grid.scale(along, open.exterior.position[1]);
      at[1 - along] += (open.face % 2 == 0 ? -out : out) / grid.scale(1 - along, open.exterior.position[1]);
      return Code{curve.code, curve.length}(at);
    };
    const double here = level(0, 0);
    const double change = level(0, dt) - here;
    open.highest_level = std::max(open.highest_level, here);
    cross += (level(ds, 0) - here) * change;
    square += change * change;
    const double fall = here - level(0, 0, ds);
    outward += fall * change;
    outward_square += fall * fall;
  }
  if (!(square > 0) || !std::isfinite(cross)) return;
  Exterior& sea = open.exterior;
  sea.sine = std::clamp(-cross / square, -1.0, 1.0);
  sea.cosine = std::sqrt(1 - sea.sine * sea.sine);
  // A height that varies across the side gives a slope too, but not one in step with the change in time.
  if (outward > std::max(kLeastCorrelation * std::sqrt(square * outward_square), kLeastSlope * square))
    sea.cosine = -sea.cosine;
}

/// Of the land beyond the `faces` with these `numbers`. A thread takes neighbours, which look at the same ground.
void find_slopes(const Setup& setup, std::vector<std::size_t> numbers, std::vector<OpenFace>& faces) {
  constexpr std::size_t kFacesAtOnce = 512;
  std::ranges::stable_sort(numbers, {}, [&](std::size_t n) { return faces[n].face; });
  const Ground unread(setup.input.bed, setup.domain.grid);
  in_parallel(ceil_div(numbers.size(), kFacesAtOnce), [&](std::size_t part) {
    Ground ground = unread;
    for (std::size_t n = part * kFacesAtOnce; n < std::min(numbers.size(), (part + 1) * kFacesAtOnce); ++n) {
      OpenFace& open = faces[numbers[n]];
      open.exterior.slope = ground.slope_toward(setup.outline.edges[open.edge].at, open.face);
      if (open.exterior.slope <= 0) open.exterior.passed = 0;
    }
  });
}

}  // namespace

std::vector<Sounding> plan_soundings(const Setup& setup) {
  std::vector<Sounding> soundings;
  if (std::ranges::none_of(setup.input.sides(), &Side::has_exterior)) return soundings;
  const auto add = [&](std::size_t /*n*/, const EdgeCell& edge, int face, const Side& /*side*/) {
    soundings.push_back({.at = edge.at, .face = face, .side = edge.sides[face]});
  };
  each_face(setup, &Side::has_exterior, add);
  each_face(
      setup, [](const Side& side) { return side.kind == SideKind::level; }, add);
  const Box mesh = setup.domain.grid.interior(kCentres);
  const Box owned = setup.domain.owned(kCentres);
  for (int j = 0; j < mesh.upper[1]; j += ceil_div(mesh.upper[1], kLattice)) {
    for (int i = 0; i < mesh.upper[0]; i += ceil_div(mesh.upper[0], kLattice)) {
      if (owned.contains({i, j, 0, 0})) soundings.push_back({.at = {i, j, 0, 0}});
    }
  }
  return soundings;
}

std::vector<OpenFace> find_open_faces(const Setup& setup, const std::vector<Sounding>& soundings,
                                      std::vector<EdgeMark>& marks) {
  const Grid& grid = setup.domain.grid;
  const std::vector<Sounding> all = gather_all(setup.domain.communicator, soundings);
  const std::map<FaceKey, Exterior> wet = judge_shores(all, setup.input.sides());
  const Flanks flanks = find_flanks(setup, all, wet);
  std::vector<OpenFace> faces;
  std::vector<std::size_t> on_land;
  Ground ground(setup.input.bed, grid);
  const auto examine = [&](std::size_t n, const EdgeCell& edge, int face, const Side& side) {
    const auto found = wet.find(key_of(edge.at, face));
    const Sounding& sounding = soundings[faces.size()];
    OpenFace& open = faces.emplace_back(OpenFace{n, face});
    open.is_flank = flanks.mirrors.contains(key_of(edge.at, face));
    if (open.is_flank) return;
    Exterior& beyond = open.exterior;
    beyond = found != wet.end() ? found->second : Exterior{.level = side.still_level.value_or(kNoSea)};
    beyond.position = middle_of(grid, edge.at, face);
    const double bed = sounding.level - sounding.depth;
    if (side.still_level) open.highest_level = *side.still_level;
    if (side.kind == SideKind::wave || open.highest_level > bed) beyond.is_water = true;
    if (side.series().varies_in_space()) aim_wave(setup, side, bed, open);
    beyond.facing = ground.facing(edge.at, face);
    if (const auto wave = flanks.passed.find(key_of(edge.at, face)); wave != flanks.passed.end()) {
      open.driver = wave->second.driver;
      beyond.sine = wave->second.sine;
      beyond.cosine = 0;
      beyond.delay = wave->second.delay;
      beyond.arrival = setup.timeline.start + beyond.delay;
      return;
    }
    if (beyond.is_water && grid.dimension() == 2 && !side.series().varies_in_space() && beyond.facing[0] > kSquareOn)
      beyond.forgetting =
          1 / std::max((grid.axes[0].upper() - grid.axes[0].lower()) * grid.scale(0, beyond.position[1]),
                       (grid.axes[1].upper() - grid.axes[1].lower()) * grid.scale(1, 0));
    if (!beyond.is_water) on_land.push_back(faces.size() - 1);
  };
  setup.domain.communicator.agree([&] {
    each_face(setup, &Side::has_exterior, examine);
    find_slopes(setup, on_land, faces);
  });
  for (EdgeMark& mark : marks) {
    Index at = mark.at;
    for (int a = 0; a < grid.dimension(); ++a) at[a] = grid.axes[a].image(Place::half, at[a]).index;
    for (int face = 0; face < 4; ++face) {
      const auto found = wet.find(key_of(at, face));
      if (found != wet.end() && found->second.is_water && !flanks.mirrors.contains(found->first))
        mark.flags |= kImposed << (2 * face);
    }
  }
  return faces;
}

}  // namespace undula::shallow_water
