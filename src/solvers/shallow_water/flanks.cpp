#include "src/solvers/shallow_water/flanks.hpp"

#include <utility>

#include "src/solvers/shallow_water/components.hpp"
#include "src/solvers/shallow_water/earth/tide.hpp"

namespace undula::shallow_water {
namespace {

/// In m. A side that moves the sea by less only holds it at rest.
constexpr double kLeastSwing = 1e-3;

using Cells = std::set<std::array<int, 2>>;

bool touches(const Soundings& shore, const Cells& cells) {
  return std::ranges::any_of(shore, [&](const Sounding* face) {
    for (int near = 0; near < 9; ++near) {
      if (cells.contains({face->at[0] + near % 3 - 1, face->at[1] + near / 3 - 1})) return true;
    }
    return false;
  });
}

template <class IsWanted>
Cells wet_cells(const Soundings& faces, const IsWanted& is_wanted) {
  Cells cells;
  for (const Sounding* face : faces) {
    if (face->depth > 0 && is_wanted(face->side)) cells.insert({face->at[0], face->at[1]});
  }
  return cells;
}

/// Whether most of the faces lie across x.
bool lies_across_x(const Soundings& faces) {
  return 2 * std::ranges::count_if(faces, [](const Sounding* face) { return face->face < 2; }) > std::ssize(faces);
}

/// A `level` side, or a `wave` with one value all along it.
bool is_driver(const Side& side) {
  return side.kind == SideKind::level || (side.kind == SideKind::wave && !side.varies());
}

/// The time that a long wave takes to run along the wet faces.
double crossing_time(const Grid& grid, const Soundings& shore) {
  double length = 0;
  double depths = 0;
  double count = 0;
  for (const Sounding* face : shore) {
    if (face->depth == 0) continue;
    length += grid.cell_length(1 - face->face / 2, face->at[1]);
    depths += face->depth;
    ++count;
  }
  return length / std::sqrt(kGravity * depths / count);
}

/// From the end of a shore that touches the `driven` cells, a long wave runs along it at √(gh).
void add_passing_wave(const Grid& grid, int driver, const Cells& driven, Soundings shore,
                      const std::map<FaceKey, Exterior>& wet, Flanks& flanks) {
  const int along = lies_across_x(shore) ? 1 : 0;
  std::ranges::stable_sort(shore, {}, [&](const Sounding* face) { return face->at[along]; });
  const auto middle = shore.begin() + std::ssize(shore) / 2;
  const bool runs_up = touches({shore.begin(), middle}, driven);
  if (!runs_up) std::ranges::reverse(shore);
  double time = 0;
  double crossing = 0;
  int place = -1;
  for (const Sounding* face : shore) {
    const auto sea = wet.find(key_of(face->at, face->face));
    if (sea == wet.end() || !sea->second.is_water) return;
    if (std::exchange(place, face->at[along]) != face->at[along]) {
      time += crossing;
      crossing =
          grid.cell_length(along, face->at[1]) / std::sqrt(kGravity * (sea->second.level - face->level + face->depth));
    }
    if (face->face / 2 != along) flanks.passed[sea->first] = {driver, time + crossing / 2, runs_up ? 1.0 : -1.0};
  }
}

/// Adds the flanks of side number `driver`.
void add_flanks(const Setup& setup, int driver, const Soundings& faces, const std::map<FaceKey, Exterior>& wet,
                Flanks& flanks) {
  const std::vector<const Side*> sides = setup.input.sides();
  Soundings own;
  std::ranges::copy_if(faces, std::back_inserter(own), [&](const Sounding* face) { return face->side == driver; });
  const auto deepest = std::ranges::max_element(own, {}, &Sounding::depth);
  if (deepest == own.end() || (*deepest)->depth == 0) return;
  const Tide tide(*sides[driver], setup.domain.grid, setup.timeline);
  const auto [lowest, highest, change] = tide.swing_at(middle_of(setup.domain.grid, (*deepest)->at, (*deepest)->face));
  const double still = (*deepest)->level;
  const double swing = std::max(highest - still, still - lowest);
  if (swing < kLeastSwing) return;

  // A flank runs on over the ground that the sea may flood. The coast's echo doubles a wave.
  const double high_water = still + (sides[driver]->kind == SideKind::wave ? 2 * swing : highest - still);
  Soundings low;
  std::ranges::copy_if(faces, std::back_inserter(low), [&](const Sounding* face) {
    const Side& side = *sides[face->side];
    return side.kind == SideKind::open && !side.still_level && (face->depth > 0 || face->level < high_water);
  });
  const auto is_river_or_current = [&](const Sounding* face) {
    const auto found = wet.find(key_of(face->at, face->face));
    return found != wet.end() && (found->second.passed > 0 || found->second.normal != 0);
  };
  const Cells driven = wet_cells(faces, [&](int side) { return side == driver; });
  const bool faces_coast = std::ranges::count(own, 0.0, &Sounding::depth) == 0;
  for (const auto& [root, shore] : find_shores(low)) {
    const int own_side = shore[0]->side;
    const Cells open_sea = wet_cells(
        faces, [&](int side) { return side != own_side && sides[side]->has_exterior() && !is_driver(*sides[side]); });
    if (lies_across_x(shore) == lies_across_x(own) || !touches(shore, driven) ||
        std::ranges::count(shore, 0.0, &Sounding::depth) == std::ssize(shore) ||
        std::ranges::any_of(shore, is_river_or_current))
      continue;
    if (touches(shore, open_sea)) {
      if (sides[driver]->kind == SideKind::wave)
        add_passing_wave(setup.domain.grid, driver, driven, shore, wet, flanks);
      continue;
    }
    // A coast that cuts the driven side turns a short wave toward the flank, which must then let it out.
    if (!faces_coast && 2 * crossing_time(setup.domain.grid, shore) * change > swing) continue;
    for (const Sounding* face : shore) flanks.mirrors.insert(key_of(face->at, face->face));
  }
}

}  // namespace

std::map<std::size_t, Soundings> find_shores(const Soundings& faces) {
  Components parts(faces.size());
  std::map<std::array<int, 3>, std::size_t> seen;
  for (std::size_t n = 0; n < faces.size(); ++n) {
    const Sounding& face = *faces[n];
    for (int near = 0; near < 9; ++near) {
      const auto other = seen.find({face.side, face.at[0] + near % 3 - 1, face.at[1] + near / 3 - 1});
      if (other != seen.end()) parts.join(n, other->second);
    }
    seen[{face.side, face.at[0], face.at[1]}] = n;
  }
  std::map<std::size_t, Soundings> shores;
  for (std::size_t n = 0; n < faces.size(); ++n) shores[parts.root(n)].push_back(faces[n]);
  return shores;
}

Flanks find_flanks(const Setup& setup, const std::vector<Sounding>& all, const std::map<FaceKey, Exterior>& wet) {
  Flanks flanks;
  if (setup.domain.grid.dimension() == 1) return flanks;
  Soundings faces;
  for (const Sounding& each : all) {
    if (each.face >= 0) faces.push_back(&each);
  }
  // In one order on any ranks.
  std::ranges::sort(faces, {}, [](const Sounding* each) { return key_of(each->at, each->face); });
  const std::vector<const Side*> sides = setup.input.sides();
  for (int n = 0; n < std::ssize(sides); ++n) {
    if (is_driver(*sides[n])) add_flanks(setup, n, faces, wet, flanks);
  }
  return flanks;
}

}  // namespace undula::shallow_water
