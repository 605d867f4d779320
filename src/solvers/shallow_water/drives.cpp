#include "src/solvers/shallow_water/drives.hpp"

#include "src/solvers/shallow_water/earth/tide.hpp"

namespace undula::shallow_water {
namespace {

/// Rungs rise from a millimetre by a tenth each, to over 6 km.
constexpr int kRungs = 166;
double height_of(int rung) { return 1e-3 * std::pow(1.1, rung); }

struct SectionSums {
  std::array<std::array<FixedPointSum, 3>, kRungs> sums{};

  void merge(const SectionSums& other) {
    for (int rung = 0; rung < kRungs; ++rung) {
      for (int n = 0; n < 3; ++n) sums[rung][n].merge(other.sums[rung][n]);
    }
  }
};

constexpr double kMostWindows = 1 << 16;
constexpr int kMostHalvings = 8;
/// Of a step's mean, as a share of the peak.
constexpr double kVolumeTolerance = 1e-4;

/// Adds times that cut a span into parts over each of which a step's quadrature finds the mean.
void halve_until_smooth(const Curve& curve, double from, double to, double tolerance, int halvings,
                        std::vector<double>& times) {
  constexpr int kParts = 16;
  double fine = 0;
  for (int n = 0; n < kParts; ++n)
    fine += curve.mean(from + (to - from) * n / kParts, from + (to - from) * (n + 1) / kParts) / kParts;
  if (halvings == 0 || !(std::abs(fine - curve.mean(from, to)) > tolerance)) return;
  const double middle = (from + to) / 2;
  times.insert(times.end(), {from, middle, to});
  halve_until_smooth(curve, from, middle, tolerance, halvings - 1, times);
  halve_until_smooth(curve, middle, to, tolerance, halvings - 1, times);
}

}  // namespace

Drives::Drives(const Setup& setup, const std::vector<EdgeMark>& marks, const std::vector<OpenFace>& open_faces,
               const std::vector<Shore<double>>& shores)
    : setup_(setup), edges_(setup.outline.edges) {
  const Grid& grid = setup.domain.grid;
  for (int a = 0; a < grid.dimension(); ++a) per_spacing_ += 1 / least_spacing(grid, a);
  if (setup.input.subgrid > 1)
    per_spacing_ = kWaveWeight * std::hypot(1 / least_spacing(grid, 0), per_spacing_ - 1 / least_spacing(grid, 0));

  const std::vector<const Side*> sides = setup.input.sides();
  std::vector<std::vector<Face>> faces(sides.size());
  for (std::size_t n = 0; n < setup.outline.edges.size(); ++n) {
    for (int face = 0; face < 4; ++face) {
      if (across(marks[n].flags, face / 2, face % 2) != kImposed) continue;
      const Profile<double> profile = shores.empty() ? Profile<double>{.width = {1}} : shores[n].profiles[face];
      for (int k = 0; k < kFaceTerraces && profile.width[k] > 0; ++k)
        faces[setup.outline.edges[n].sides[face]].push_back({n, face, marks[n].bed + profile.height[k],
                                                             std::max(marks[n].depth - profile.height[k], 0.0),
                                                             profile.width[k]});
    }
  }
  std::vector<Drive> drives(sides.size());
  for (std::size_t n = 0; n < sides.size(); ++n) {
    if (setup.outline.counts[n] > 0) add_side(*sides[n], faces[n], drives[n]);
  }
  for (const Inflow& inflow : setup.input.inflows) {
    allow_supply(peak_of(inflow.discharge) / (setup.outline.counts[drives.size()] * cell_area(grid)));
    drives.push_back({{}, SideKind::discharge, curves_.emplace_back(setup.domain.stream, inflow.discharge).curve()});
  }
  allow_supply(heaviest_rain(setup));
  allow_works();
  for (std::size_t n = 0; n < sides.size(); ++n) {
    if (sides[n]->kind == SideKind::level && sides[n]->varies()) add_tide(*sides[n], faces[n], drives);
  }
  add_open_faces(open_faces, marks, drives);
  on_device_ = {setup.domain.stream, drives};

  for (const TimeSeries* series : setup.input.series()) {
    const std::vector<double> times = series->jumps(setup.timeline.start, setup.timeline.end);
    jumps_.insert(jumps_.end(), times.begin(), times.end());
  }
  for (const Rain& each : setup.input.rains) resolve_pulses(each.rate);
  for (const Inflow& inflow : setup.input.inflows) resolve_pulses(inflow.discharge);
  for (const Side* side : sides) {
    if (side->kind == SideKind::discharge) resolve_pulses(side->value);
  }
  std::ranges::sort(jumps_);
}

double Drives::width_of(const Face& face) const {
  const double row = edges_[face.edge].at[1] + (face.face < 2 ? 0 : face.face - 2.5);
  return face.share * setup_.domain.grid.cell_length(1 - face.face / 2, row);
}

std::uint64_t Drives::wetted_area_of(const Face& face, double depth) const {
  const Grid& grid = setup_.domain.grid;
  const int row = edges_[face.edge].at[1];
  const double aspect = grid.dimension() == 1 ? 1 : grid.cell_length(1, row) / grid.cell_length(0, row);
  return wetted_area(face.share * depth, face.face / 2, aspect);
}

void Drives::add_tide(const Side& side, const std::vector<Face>& faces, std::vector<Drive>& drives) {
  const Domain& domain = setup_.domain;
  const Tide tide(side, domain.grid, setup_.timeline);
  const double* times = tides_.emplace_back(domain.stream, tide.times()).data();
  double deepest = 0;
  domain.communicator.agree([&] {
    for (std::size_t n = 0; n < faces.size(); ++n) {
      if (n > 0 && faces[n].edge == faces[n - 1].edge && faces[n].face == faces[n - 1].face) continue;
      int& number = edges_[faces[n].edge].sides[faces[n].face];
      Drive own = drives[number];
      own.exterior.position = middle_of(domain.grid, edges_[faces[n].edge].at, faces[n].face);
      if (!side.stations.empty()) {
        own.curve = {.times = times,
                     .values = tides_.emplace_back(domain.stream, tide.levels_at(own.exterior.position)).data(),
                     .rows = static_cast<int>(tide.times().size())};
      }
      const double highest = tide.swing_at(own.exterior.position).highest;
      if (!std::isfinite(highest)) throw InputError(side.path + ".value: it is NaN or infinite during the run");
      deepest = std::max(deepest, highest - faces[n].bed);
      number = static_cast<int>(drives.size());
      drives.push_back(own);
    }
  });
  allow_depth(domain.communicator.max(deepest));
}

void Drives::allow_works() {
  const Works& works = setup_.works;
  for (std::size_t n = 0; n < works.links.size(); ++n) {
    const Link& link = works.links[n];
    if (link.kind == LinkKind::breach) jumps_.push_back(link.start_time);
    if (link.kind != LinkKind::pump || link.ports[1] == link.ports[2]) continue;
    const Structure& pump = *works.sources[n];
    const double peak = pump.series ? peak_of(*pump.series) : std::ranges::max(pump.pump_curve[1]);
    allow_supply(peak / (works.ports[link.ports[1]].area * (link.ports[2] - link.ports[1])));
  }
  // In a step, a current may turn by this many radians.
  constexpr double kMostTurn = 0.04;
  const Earth& earth = setup_.input.earth;
  if (earth.is_sphere || earth.latitude)
    longest_step_ = std::min(longest_step_, kMostTurn / std::abs(2 * earth.rotation));
}

void Drives::resolve_pulses(const TimeSeries& series) {
  const Timeline& timeline = setup_.timeline;
  const Curve curve = series.curve();
  const auto [least, peak] = series.range(timeline.start, timeline.end);
  if (curve.rows > 0 || !(peak > least)) return;
  const double window = std::max(longest_step_, (timeline.end - timeline.start) / kMostWindows);
  std::vector<double> ends = series.jumps(timeline.start, timeline.end);
  std::ranges::sort(ends);
  ends.push_back(timeline.end);
  double from = timeline.start;
  for (const double end : ends) {
    while (from < end) {
      const double to = from + window > from ? std::min(from + window, end) : end;
      halve_until_smooth(curve, from, to, kVolumeTolerance * peak, kMostHalvings, jumps_);
      from = to;
    }
  }
}

double Drives::next_jump(double time, double landing) const {
  // One that is within rounding of either would cost a step of no length.
  const double slack = 1e-13 * std::max(std::abs(time), std::abs(landing));
  const auto next = std::ranges::upper_bound(jumps_, time + slack);
  return next != jumps_.end() && *next < landing - slack ? *next : landing;
}

void Drives::checkpoint(Archive& archive) {
  Stream& stream = setup_.domain.stream;
  std::vector<Drive> drives = on_host();
  // `parts` gives the values of a face's Drive, or none.
  const auto keep_faces = [&](const std::string& name, int width, const auto& parts) {
    if (archive.restores() && !archive.has(name)) return;
    std::vector<std::int64_t> keys;
    std::vector<double*> places;
    for (const EdgeCell& edge : edges_) {
      for (int face = 0; face < 4; ++face) {
        const std::vector<double*> own = parts(edge.sides[face], drives[edge.sides[face]].exterior);
        if (!own.empty()) keys.push_back(archive.key(edge.at, face));
        places.insert(places.end(), own.begin(), own.end());
      }
    }
    std::vector<double> values(places.size());
    std::ranges::transform(places, values.begin(), [](const double* place) { return *place; });
    archive.records(name, keys, values, width);
    for (std::size_t n = 0; n < places.size(); ++n) *places[n] = values[n];
  };
  keep_faces("spread", 1, [&](int number, Exterior& land) {
    return number < timed_count_ ? std::vector<double*>() : std::vector{&land.passed};
  });
  keep_faces("sea", 3, [](int /*number*/, Exterior& sea) {
    return sea.forgetting == 0 ? std::vector<double*>()
                               : std::vector{&sea.memory.entering, &sea.memory.mean, &sea.memory.swing};
  });
  on_device_.copy_from(stream, drives.data(), drives.size());
  stream.synchronize();
}

void Drives::add_open_faces(const std::vector<OpenFace>& faces, const std::vector<EdgeMark>& marks,
                            std::vector<Drive>& drives) {
  const auto add = [&](const OpenFace& face) {
    int& number = edges_[face.edge].sides[face.face];
    Drive own = drives[face.driver.value_or(number)];
    own.exterior = face.exterior;
    if (face.is_flank) own.kind = SideKind::wall;
    number = static_cast<int>(drives.size());
    drives.push_back(own);
  };
  const auto is_wave = [&](const OpenFace& face) {
    return face.driver || drives[setup_.outline.edges[face.edge].sides[face.face]].kind == SideKind::wave;
  };
  double deepest = 0;
  for (const OpenFace& face : faces) {
    if (is_wave(face)) add(face);
    deepest = std::max(deepest, face.highest_level - marks[face.edge].bed);
  }
  allow_depth(setup_.domain.communicator.max(deepest));
  timed_count_ = static_cast<int>(drives.size());
  for (const OpenFace& face : faces) {
    if (!is_wave(face)) add(face);
  }
}

void Drives::add_side(const Side& side, const std::vector<Face>& faces, Drive& drive) {
  drive = {{}, side.kind, curves_.emplace_back(setup_.domain.stream, side.series()).curve(), std::sqrt(side.slope)};
  if (side.kind < SideKind::level || side.varies()) return;
  double lowest = INFINITY;
  for (const Face& face : faces) lowest = std::min(lowest, face.bed);
  lowest = -setup_.domain.communicator.max(-lowest);
  const double peak = peak_of(side.series());
  if (side.kind != SideKind::discharge) return allow_depth(peak - lowest);

  const std::vector<Rung> rungs = cross_section(faces, lowest);
  drive.section = static_cast<int>(sections_.size());
  drive.rungs = sections_.emplace_back(setup_.domain.stream, rungs).data();
  drive.rung_count = kRungs;
  for (const Face& face : faces) tally_.areas[drive.section] += wetted_area_of(face, face.depth);
  // Critical flow runs as fast as its waves, so the two together are as fast as waves in four times the depth.
  const auto critical = std::ranges::lower_bound(rungs.begin(), rungs.end() - 1, peak, {}, &Rung::critical);
  allow_depth(4 * (critical->level - lowest));
}

std::vector<Rung> Drives::cross_section(const std::vector<Face>& faces, double lowest) const {
  SectionSums mine;
  for (int rung = 0; rung < kRungs; ++rung) {
    const double level = lowest + height_of(rung);
    for (const Face& face : faces) {
      const double depth = std::max(level - face.bed, 0.0);
      mine.sums[rung][0].add(static_cast<double>(wetted_area_of(face, depth)));
      mine.sums[rung][1].add(width_of(face) * conveyance_of(depth));
      mine.sums[rung][2].add(width_of(face) * depth * std::sqrt(kGravity * depth));
    }
  }
  const SectionSums all = setup_.domain.communicator.merged(mine);
  std::vector<Rung> rungs(kRungs);
  for (int rung = 0; rung < kRungs; ++rung)
    rungs[rung] = {lowest + height_of(rung), all.sums[rung][0].value(), all.sums[rung][1].value(),
                   all.sums[rung][2].value()};
  return rungs;
}

double heaviest_rain(const Setup& setup) {
  double sum = 0;
  for (std::size_t n = 0; const Rain& rain : setup.input.rains)
    sum += rain.rate.range(setup.timeline.start, setup.timeline.end)[1] * rain.unit * setup.map_peaks[n++];
  return sum;
}

double Drives::peak_of(const TimeSeries& series) const {
  return series.range(setup_.timeline.start, setup_.timeline.end)[1];
}

void Drives::allow_depth(double depth) {
  if (depth > 0)
    longest_step_ =
        std::min(longest_step_, setup_.timeline.adaptive->courant / (per_spacing_ * std::sqrt(kGravity * depth)));
}

void Drives::allow_supply(double depth_rate) {
  if (depth_rate > 0)
    longest_step_ = std::min(
        longest_step_,
        std::pow(setup_.timeline.adaptive->courant / (per_spacing_ * std::sqrt(kGravity * depth_rate)), 2.0 / 3));
}

}  // namespace undula::shallow_water
