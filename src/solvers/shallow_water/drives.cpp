#include "src/solvers/shallow_water/drives.hpp"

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

Drives::Drives(const Setup& setup, const std::vector<EdgeMark>& marks, const std::vector<OpenFace>& open_faces)
    : setup_(setup), edges_(setup.outline.edges) {
  const Grid& grid = setup.domain.grid;
  for (const Axis& axis : grid.axes) per_spacing_ += 1 / axis.spacing();
  if (grid.dimension() == 2) widths_ = {grid.axes[1].spacing(), grid.axes[0].spacing()};

  const std::vector<const Side*> sides = setup.input.sides();
  std::vector<std::vector<Face>> faces(sides.size());
  for (std::size_t n = 0; n < setup.outline.edges.size(); ++n) {
    for (int face = 0; face < 4; ++face) {
      if (across(marks[n].flags, face / 2, face % 2) == kImposed)
        faces[setup.outline.edges[n].sides[face]].push_back({face / 2, marks[n].bed, marks[n].depth});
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
  double rain = 0;
  for (std::size_t n = 0; n < setup.input.rains.size(); ++n)
    rain += peak_of(setup.input.rains[n].rate) * setup.input.rains[n].unit * setup.map_peaks[n];
  allow_supply(rain);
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
  std::vector<Drive> drives = on_device_.to_host(stream);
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
  if (side.kind < SideKind::level || side.series().varies_in_space()) return;
  double lowest = INFINITY;
  for (const Face& face : faces) lowest = std::min(lowest, face.bed);
  lowest = -setup_.domain.communicator.max(-lowest);
  const double peak = peak_of(side.series());
  if (side.kind != SideKind::discharge) return allow_depth(peak - lowest);

  const std::vector<Rung> rungs = cross_section(faces, lowest);
  drive.section = static_cast<int>(sections_.size());
  drive.rungs = sections_.emplace_back(setup_.domain.stream, rungs).data();
  drive.rung_count = kRungs;
  for (const Face& face : faces)
    tally_.areas[drive.section] += wetted_area(face.depth, face.axis, widths_[0] / widths_[1]);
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
      mine.sums[rung][0].add(static_cast<double>(wetted_area(depth, face.axis, widths_[0] / widths_[1])));
      mine.sums[rung][1].add(widths_[face.axis] * conveyance_of(depth));
      mine.sums[rung][2].add(widths_[face.axis] * depth * std::sqrt(kGravity * depth));
    }
  }
  const SectionSums all = setup_.domain.communicator.merged(mine);
  std::vector<Rung> rungs(kRungs);
  for (int rung = 0; rung < kRungs; ++rung)
    rungs[rung] = {lowest + height_of(rung), all.sums[rung][0].value(), all.sums[rung][1].value(),
                   all.sums[rung][2].value()};
  return rungs;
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
