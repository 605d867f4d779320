#include "src/solvers/maxwell/monitors/mode_monitor.hpp"

#include "src/device/threads.hpp"

namespace undula::maxwell {
namespace {

/// Enough for a rank's threads, and few enough to hold.
constexpr std::size_t kFrequenciesAtOnce = 64;

struct Sample {
  std::size_t frequency = 0;
  std::array<std::vector<Phasor>, 2> fields;  ///< e and h.
};

/// With amplitudes F and B, the plane holds (F + B) e. Its H is the mean of that half a cell to either side, which is
/// (F f − B b) h; the scheme's own flux is then |F|² Re f.
std::array<Phasor, 2> amplitudes(const CrossSection& section, const GuidedMode& mode, Phasor sum, Phasor difference) {
  const Axis& axis = section.structure().grid().axes[section.normal()];
  const Phasor below = mode.half_cell_factor(axis.spacing(section.node() - 1));
  const Phasor above = mode.half_cell_factor(axis.spacing(section.node()));
  const Phasor f = (1.0 / below + above) / 2.0;
  const Phasor b = (below + 1.0 / above) / 2.0;
  const Phasor scale = 1.0 / std::sqrt(2.0 * (f + b));
  const Phasor carried = std::exp(Phasor(0, section.offset()) * mode.wave_number);
  return {(sum * b + difference) * scale * carried, (sum * f - difference) * scale / carried};
}

ModeReading project(const CrossSection& section, const GuidedMode& mode, const Sample& sample) {
  const auto [forward, backward] =
      amplitudes(section, mode, overlap(section, sample.fields[0], mode.h), overlap(section, mode.e, sample.fields[1]));
  return {mode.index(), forward, backward, mode.group_index, mode.share_along_a};
}

}  // namespace

ModeMonitor::Plane ModeMonitor::add_plane(const Guide& guide, int count) {
  const Communicator& communicator = context().domain.communicator;
  std::vector<double> mine;
  for (std::size_t n = communicator.rank(); n < spec().frequencies().size(); n += communicator.size())
    mine.push_back(spec().angular(n));
  if (context().domain.stream.on_gpu()) guide.foresee(mine, count);
  const CrossSection& section = guide.section();
  Plane plane{&guide, {}, count};
  for (const int part : {0, 1}) {
    plane.patches[part] = &add_patch(section.axis_of(part), section.nodes());
    plane.patches[2 + part] = &add_patch(3 + section.axis_of(1 - part), section.nodes(), section.normal());
  }
  return plane;
}

std::vector<ModeReading> ModeMonitor::read_modes(const Plane& plane) const {
  const int count = plane.count;
  const Communicator& communicator = context().domain.communicator;
  const std::size_t frequencies = spec().frequencies().size();
  std::vector<ModeReading> readings(frequencies * count);
  std::vector<Sample> mine;
  for (std::size_t n = 0; n < frequencies; ++n) {
    Sample sample{n};
    for (int part = 0; part < 4; ++part) {
      for (const Phasor& value : gathered(*plane.patches[part], n))
        sample.fields[part / 2].push_back(part == 3 ? -value : value);
    }
    if (static_cast<int>(n % communicator.size()) == communicator.rank()) mine.push_back(std::move(sample));
    if (n + 1 < frequencies && (n + 1) % (kFrequenciesAtOnce * communicator.size()) != 0) continue;
#pragma omp parallel for schedule(dynamic)
    for (const Sample& each : mine) {
      const std::vector<GuidedMode> modes = plane.guide->modes(spec().angular(each.frequency), count);
      const Phasor none(NAN, NAN);
      for (int m = 0; m < count; ++m) {
        readings[each.frequency * count + m] = m < std::ssize(modes) ? project(plane.guide->section(), modes[m], each)
                                                                     : ModeReading{none, none, none, NAN, NAN};
      }
    }
    mine.clear();
  }
  communicator.sum(
      {reinterpret_cast<double*>(readings.data()), readings.size() * sizeof(ModeReading) / sizeof(double)});
  return readings;
}

void ModeMonitor::spread_modes(const Plane& plane, const std::vector<std::array<Phasor, 2>>& weights,
                               Readings& readings) const {
  const CrossSection& section = plane.guide->section();
  const std::size_t count = plane.count;
  std::vector<std::array<std::vector<Phasor>, 4>> all(spec().frequencies().size());
  in_parallel(all.size(), [&](std::size_t n) {
    const std::span own = std::span(weights).subspan(n * count, count);
    if (std::ranges::all_of(own, [](const auto& both) { return both[0] == 0.0 && both[1] == 0.0; })) return;
    all[n].fill(std::vector<Phasor>(section.size()));
    const std::vector<GuidedMode> modes = plane.guide->modes(spec().angular(n), plane.count);
    for (std::size_t m = 0; m < modes.size(); ++m) {
      for (int part = 0; part < 4; ++part) {
        const auto [forward, backward] = amplitudes(section, modes[m], part < 2 ? 1 : 0, part < 2 ? 0 : 1);
        const Phasor factor = (own[m][0] * forward + own[m][1] * backward) / (part == 3 ? -2.0 : 2.0);
        for (int cell = 0, entry = part % 2 * section.size(); cell < section.size(); ++cell, ++entry)
          all[n][part][cell] += factor * section.edge_area(entry) * (part < 2 ? modes[m].h : modes[m].e)[entry];
      }
    }
  });
  for (std::size_t n = 0; n < all.size(); ++n) {
    for (int part = 0; part < 4 && !all[n][0].empty(); ++part) spread(*plane.patches[part], n, all[n][part], readings);
  }
}

}  // namespace undula::maxwell
