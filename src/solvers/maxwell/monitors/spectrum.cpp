#include "src/solvers/maxwell/monitors/spectrum.hpp"

#include <fmt/format.h>

#include <numbers>

#include "src/device/launch.hpp"
#include "src/mesh/folding.hpp"
#include "src/solvers/maxwell/sources/total_field.hpp"

namespace undula::maxwell {
namespace {

constexpr double kHighestHarmonic = 7;

/// Samples this far apart fold nothing that the sources emit onto a monitored frequency. Strides are even, so that
/// they cut no pass short.
std::int64_t stride_for(const SpectralSpec& spec, const Timeline& timeline) {
  const auto [lowest, highest] = std::ranges::minmax(spec.frequencies());
  const double monitored = std::max(-lowest, highest) * spec.input().structure.units().frequency_scale;
  double emitted = spec.input().has_initial_fields() ? 0.5 / timeline.step : monitored;
  for (const auto& source : spec.input().sources)
    emitted = std::max(emitted, source->signal.band(timeline).silent_above);
  if (spec.input().structure.is_nonlinear()) emitted *= kHighestHarmonic;
  const auto stride = static_cast<std::int64_t>(std::min(1e9, 1 / ((monitored + emitted) * timeline.step)));
  return stride < kPassDepth ? 1 : stride / kPassDepth * kPassDepth;
}

}  // namespace

void SpectralSpec::describe_frequencies(Section& section) {
  const auto given = std::make_shared<std::array<std::optional<FrequencyList>, 2>>();
  section.optional("frequencies", (*given)[0], "Where the spectrum is wanted.").above(0);
  section.optional("wavelengths", (*given)[1], "The same, as wavelengths in vacuum.")
      .above(0)
      .instead_of("frequencies");
  section.then([this, given] {
    const auto& [frequencies, wavelengths] = *given;
    if (!frequencies && !wavelengths) throw InputError("needs frequencies or wavelengths");
    frequencies_ = (frequencies ? frequencies : wavelengths)->values;
    for (std::size_t n = 0; wavelengths && n < frequencies_.size(); ++n)
      frequencies_[n] = wavelength(n);  // Its own inverse.
  });
}

std::vector<double> SpectralSpec::extreme_frequencies() const {
  const auto [lowest, highest] = std::ranges::minmax(frequencies_);
  std::vector ends{input_.structure.units().angular(lowest)};
  if (highest > lowest) ends.push_back(input_.structure.units().angular(highest));
  return ends;
}

bool SpectralSpec::is_clear(const Material& material) const {
  for (std::size_t n = 0; n < frequencies_.size(); ++n) {
    const Phasor epsilon = material.permittivity_at(angular(n));
    if (!(epsilon.imag() < 1e-3 * epsilon.real())) return false;
  }
  return material.is_uniform_and_isotropic();
}

void SpectralSpec::require_clear(const Material& material, const std::string& who) const {
  if (!is_clear(material))
    throw InputError(
        fmt::format("{} is in {}, but needs a uniform, lossless and isotropic material", who, material.name));
}

void SpectralSpec::keep_off_sources(std::vector<double>& lower, std::vector<double>& upper, Document& document) const {
  for (const auto& source : input_.sources) {
    const TotalField* region = source->region();
    if (region == nullptr || !region->is_straddled(lower, upper)) continue;
    const bool is_flat = !std::ranges::equal(lower, upper, std::not_equal_to{});
    for (int a = 0; a < std::ssize(lower); ++a) {
      if (is_flat && lower[a] != upper[a]) continue;
      for (double* end : {&lower[a], &upper[a]}) *end = region->kept_to_its_side(a, *end);
    }
    if (!region->is_straddled(lower, upper)) continue;
    document.warn("monitor." + name, fmt::format("it lies on or across the box or plane of {}, so it mixes the total "
                                                 "field with the scattered one; keep it to one side",
                                                 source->path));
  }
}

double SpectralSpec::wavelength(std::size_t n) const {
  return 2 * std::numbers::pi / input_.structure.units().angular(frequencies_[n]);
}

void SpectralSpec::review(const Timeline& timeline, Document& document) const {
  if (input_.structure.slant() && !takes_slant())
    document.complain("monitor." + name, "it cannot be used with a plane wave at a fixed angle in a periodic cell");
  if (input_.reference() == nullptr || input_.structure.is_nonlinear()) return;
  std::vector bands{input_.reference()->signal.band(timeline)};
  for (const auto& source : input_.sources) {
    if (source->is_wave()) bands.push_back(source->signal.band(timeline));
  }
  const Band& band = bands[0];
  const double scale = input_.structure.units().frequency_scale;
  for (const double frequency : frequencies_) {
    const auto holds = [&](const Band& each) {
      return !each.is_known ||
             (frequency * scale >= each.lowest * (1 - 1e-6) && frequency * scale <= each.highest * (1 + 1e-6));
    };
    if (std::ranges::any_of(bands, holds)) continue;
    return document.warn("monitor." + name,
                         fmt::format("the frequency {:.6g} (wavelength {:.6g}) is outside the band of {}, {:.6g} to "
                                     "{:.6g}, so its values may be noise",
                                     frequency, 2 * std::numbers::pi / input_.structure.units().angular(frequency),
                                     input_.reference()->path, band.lowest / scale, band.highest / scale));
  }
}

SpectralMonitor::SpectralMonitor(const SpectralSpec& spec, const MonitorContext& context)
    : spec_(spec),
      context_(context),
      fields_(spec.stepper()),
      shields_(Shield::find(spec.input(), context.timeline.step * structure().units().light_speed)),
      is_nonlinear_(structure().is_nonlinear() && structure().central_frequency() > 0),
      stride_(stride_for(spec, context.timeline)),
      phases_(context.domain.stream, 2 * spec.frequencies().size()),
      emitted_(fields_.illumination().members().size(), std::vector<Emitter::Samples>(spec.frequencies().size())) {}

const SpectralMonitor::Patch& SpectralMonitor::add_patch(int component, const Box& cells, std::optional<int> across) {
  const Domain& domain = context_.domain;
  Location location = location_of(component, domain.grid);
  if (across) location[*across] = Place::node;
  const Box held = folded(domain.grid, cells, location) & domain.owned(location);
  return patches_.emplace_back(Patch{
      component, cells, across, location, held, {domain.stream, held, static_cast<int>(spec_.frequencies().size())}});
}

Phasor SpectralMonitor::weight(double omega, double time) const {
  return std::polar(static_cast<double>(stride_) * context_.timeline.step,
                    omega * (time * structure().units().light_speed));
}

double SpectralMonitor::emitted_at(std::size_t n) const {
  return is_nonlinear_ ? structure().central_frequency() : spec_.angular(n);
}

Phasor SpectralMonitor::transform_of(const Source& source, std::size_t n, std::int64_t last_step) const {
  Phasor sum = 0;
  for (std::int64_t step = 0; step <= last_step; step += stride_) {
    const double time = context_.timeline.time(step);
    sum += source.signal(time - source.delay) * weight(spec_.angular(n), time);
  }
  return sum;
}

void SpectralMonitor::add_emitted(std::size_t m, const Emitter& emitter, double time) {
  const Emitter::Samples samples = emitter.samples(time - fields_.illumination().members()[m].source->delay);
  if (samples == Emitter::Samples{}) return;
  for (std::size_t n = 0; n < emitted_[m].size(); ++n) {
    for (const int kind : {kE, kH}) {
      const Phasor phase = weight(emitted_at(n), time - kind * context_.timeline.step / 2);
      for (const int entry : {2 * kind, 2 * kind + 1}) emitted_[m][n][entry] += samples[entry] * phase;
    }
  }
}

std::vector<Complex<double>> SpectralMonitor::phases_at(double time) const {
  const std::size_t count = spec_.frequencies().size();
  std::vector<Complex<double>> phases(2 * count);
  for (const int kind : {kE, kH}) {
    for (std::size_t n = 0; n < count; ++n) {
      const Phasor phase = weight(spec_.angular(n), time - kind * context_.timeline.step / 2);
      phases[kind * count + n] = {phase.real(), phase.imag()};
    }
  }
  return phases;
}

void SpectralMonitor::observe(std::int64_t step) {
  if (step != next_) return;
  next_ += stride_;
  const std::size_t count = spec_.frequencies().size();
  const double time = context_.timeline.time(step);
  const std::vector<Complex<double>> phases = phases_at(time);
  for (std::size_t m = 0; m < emitted_.size(); ++m) add_emitted(m, *fields_.illumination().members()[m].emitter, time);
  const Complex<double>* factors = phases_.send(phases);
  for (const Patch& patch : patches_) {
    const auto add = [&]<class Real>(const View<Real>& field) {
      patch.sums.add_weighted(
          MeanOfTwo<Real>{field, patch.across ? -field.stride[*patch.across] : 0, structure().parts() == 2},
          factors + patch.component / 3 * count);
    };
    std::visit(add, fields_.raw(patch.component));
  }
  if (is_watched_ && tails_.is_due(step)) update_tails(step);
}

View<Phasor> SpectralMonitor::on_host(const Patch& patch, std::size_t n) const {
  const Domain& domain = context_.domain;
  const std::int64_t count = patch.held.size();
  auto* values = reinterpret_cast<Phasor*>(staged_.reserve(domain.device(), count, Space::pinned));
  if (count > 0) domain.stream.copy(values, patch.sums.view().data + n * count, count * sizeof(Phasor));
  domain.stream.synchronize();
  return View<Phasor>::dense(values, patch.held);
}

void SpectralMonitor::shade(const Patch& patch, const Box& cells, std::size_t n, const View<Phasor>& values) const {
  for (const Shield& shield : shields_) {
    const Phasor ratio = shield.mesh_admittance(spec_.angular(n)) / shield.admittance(spec_.angular(n));
    for_each_index(shield.shaded(cells, patch.location), [&](const Index& at) { values[at] *= ratio; });
  }
}

void SpectralMonitor::spread(const Patch& patch, std::size_t n, const std::vector<Phasor>& weights,
                             Readings& readings) const {
  std::vector<Phasor> shaded = weights;
  const auto values = View<Phasor>::dense(shaded.data(), patch.cells);
  shade(patch, patch.cells, n, values);
  for_each_index(patch.cells, [&](Index at) {
    const Phasor weight = values[at] / (patch.across ? 2.0 : 1.0);
    readings.add(patch.component, at, spec_.angular(n), weight);
    if (!patch.across) return;
    --at[*patch.across];
    readings.add(patch.component, at, spec_.angular(n), weight);
  });
}

bool SpectralMonitor::follows_medium_in(const Box& cells) const {
  return std::ranges::any_of(patches_, [&](const Patch& patch) { return !(patch.cells & cells).empty(); });
}

void SpectralMonitor::add_to_digest(std::size_t number, std::size_t n, Digest& digest) const {
  const Patch& patch = patches_[number];
  const View<Phasor> held = on_host(patch, n);
  for (const Reflection& image :
       reflections(context_.domain.grid, patch.held, patch.location, structure().field(patch.component).odd)) {
    const Box cells = image.cells & patch.cells;
    if (cells.empty()) continue;
    // The parts do not depend on the threads, so nor does the rounding.
    const auto count = static_cast<int>(std::clamp<std::int64_t>(cells.size() / kCellsWorthThreads, 1, 64));
    std::vector<Digest> parts(count);
#pragma omp parallel for schedule(static) if (count > 1)
    for (int part = 0; part < count; ++part) {
      for (std::int64_t row = cells.rows() * part / count; row < cells.rows() * (part + 1) / count; ++row) {
        const Index start = cells.row_start(row);
        parts[part].add_row(number, start, cells.extent(0), &held[image.source(start)], image.direction[0],
                            image.negates ? -1 : 1);
      }
    }
    for (const Digest& part : parts) digest.merge(part);
  }
}

void SpectralMonitor::update_tails(std::int64_t step) {
  std::vector<Digest> digests(spec_.frequencies().size());
  for (std::size_t n = 0; n < digests.size(); ++n) {
    for (std::size_t number = 0; number < patches_.size(); ++number) add_to_digest(number, n, digests[n]);
  }
  context_.domain.communicator.sum(
      {reinterpret_cast<double*>(digests.data()), digests.size() * sizeof(Digest) / sizeof(double)});
  tails_.add(std::move(digests), step, stride_);
}

Unsettled SpectralMonitor::unsettled(double noise) const {
  // Behind a shield, noise is as much weaker as the fields are.
  for (const Shield& shield : shields_) {
    const auto is_behind = [&](const Patch& patch) { return !shield.shaded(patch.cells, patch.location).empty(); };
    if (std::ranges::any_of(patches_, is_behind))
      noise /= std::abs(shield.mesh_admittance(spec_.extreme_frequencies().back()));
  }
  // Noise that lasts adds to a transform what it does in a period.
  const double period = 1 / (std::ranges::min(spec_.frequencies()) * structure().units().frequency_scale);
  const auto [share, n] = tails_.worst(noise * period);
  return {share, fmt::format("monitor.{} at the frequency {:.6g}", spec_.name, spec_.frequencies()[n])};
}

/// Finds the transforms of what a member has emitted so far, from its signal alone.
void SpectralMonitor::replay(std::size_t m) {
  const Source& source = *fields_.illumination().members()[m].source;
  const Timeline& timeline = context_.timeline;
  const std::unique_ptr<Emitter> emitter = source.emitter(structure(), {}, timeline);
  std::vector<double> signals(emitter->signal_count());
  for (std::int64_t step = 0; step < next_; ++step) {
    if (step % stride_ == 0) add_emitted(m, *emitter, timeline.time(step));
    emitter->tabulate(timeline.time(step) - source.delay, signals.data());
  }
}

void SpectralMonitor::checkpoint(Archive& archive) {
  archive.value("stride", stride_);
  archive.value("next", next_);
  const bool is_current_format = archive.has("is_watched");
  for (std::size_t m = 0; m < emitted_.size(); ++m) {
    const Source& source = *fields_.illumination().members()[m].source;
    const std::string name = m == 0 ? "reference" : source.path;
    // The reference of release 0.1.0 was the first plane wave, or else the first source of any kind.
    const bool is_stored =
        is_current_format || (m == 0 && (source.entrance() || &source == spec_.input().sources[0].get()));
    is_stored ? archive.doubles(name, emitted_[m]) : replay(m);
  }
  if (is_current_format) {
    archive.value("is_watched", is_watched_);
    tails_.checkpoint(archive);
  }
  for (std::size_t n = 0; n < patches_.size(); ++n) {
    // Real and imaginary parts alternate along x, and frequencies take the fourth axis.
    const Box& cells = patches_[n].held;
    const Box box =
        cells.with(0, 2 * cells.lower[0], 2 * cells.upper[0]).with(3, 0, static_cast<int>(spec_.frequencies().size()));
    archive.field("patch" + std::to_string(n),
                  View<double>::dense(reinterpret_cast<double*>(patches_[n].sums.view().data), box), box);
  }
}

std::vector<SpectralMonitor::Piece> SpectralMonitor::pieces(const Patch& patch, std::size_t n) const {
  const View<Phasor> held = on_host(patch, n);
  shade(patch, patch.held, n, held);
  std::vector<Piece> all;
  for (const Reflection& image :
       reflections(context_.domain.grid, patch.held, patch.location, structure().field(patch.component).odd)) {
    const Box cells = image.cells & patch.cells;
    std::vector<Phasor>& values = all.emplace_back(Piece{cells, {}}).values;
    values.resize(cells.size());
#pragma omp parallel for schedule(static) if (cells.size() > kCellsWorthThreads)
    for (std::int64_t row = 0; row < (cells.empty() ? 0 : cells.rows()); ++row) {
      const Phasor* first = &held[image.source(cells.row_start(row))];
      for (std::int64_t i = 0; i < cells.extent(0); ++i)
        values[row * cells.extent(0) + i] = (image.negates ? -1.0 : 1.0) * first[i * image.direction[0]];
    }
  }
  return all;
}

std::vector<Phasor> SpectralMonitor::gathered(const Patch& patch, std::size_t n) const {
  std::vector<Phasor> all(patch.cells.size());
  const auto whole = View<Phasor>::dense(all.data(), patch.cells);
  for (const Piece& piece : pieces(patch, n)) {
    for (std::int64_t cell = 0; cell < piece.cells.size(); ++cell) whole[piece.cells.index(cell)] = piece.values[cell];
  }
  context_.domain.communicator.sum({reinterpret_cast<double*>(all.data()), 2 * all.size()});
  return all;
}

Incidence SpectralMonitor::incidence(std::size_t n) const {
  std::vector<Emitter::Samples> transforms(emitted_.size());
  std::ranges::transform(emitted_, transforms.begin(), [n](const auto& spectrum) { return spectrum[n]; });
  return fields_.illumination().incidence(transforms, emitted_at(n));
}

std::array<SurfaceMonitor::Pair, 2> SurfaceMonitor::add_surface(int normal, int node, const std::vector<double>& lower,
                                                                const std::vector<double>& upper) {
  const Grid& grid = structure().grid();
  std::array<Pair, 2> pairs{};
  for (int n = 0; n < 2; ++n) {
    const int electric = (normal + 1 + n) % 3;
    const int inside = grid.axes[normal].image(Place::node, node).index;
    Box cells = grid.whole(location_of(electric, grid));
    cells = cells & cells.with(normal, inside, inside + 1);
    for (int a = 0; a < 3; ++a) {
      const auto length_of = [&](int index) {
        return a == normal || a >= grid.dimension()
                   ? 1
                   : overlap(grid.axes[a], place_of(electric, a), index, lower[a], upper[a]);
      };
      while (cells.extent(a) > 0 && length_of(cells.lower[a]) == 0) ++cells.lower[a];
      while (cells.extent(a) > 0 && length_of(cells.upper[a] - 1) == 0) --cells.upper[a];
      for (int index = cells.lower[a]; index < cells.upper[a]; ++index) pairs[n].lengths[a].push_back(length_of(index));
    }
    pairs[n].electric = &add_patch(electric, cells);
    pairs[n].magnetic = &add_patch(3 + (normal + 2 - n) % 3, cells, normal);
    pairs[n].sign = n == 0 ? 1 : -1;
  }
  return pairs;
}

double surface_bytes(const Grid& grid, const std::vector<double>& lower, const std::vector<double>& upper, int normal,
                     std::size_t frequencies) {
  double values = 4.0 * static_cast<double>(frequencies);
  for (int a = 0; a < grid.dimension(); ++a) {
    if (a != normal) values *= nearest_node(grid.axes[a], upper[a]) - nearest_node(grid.axes[a], lower[a]) + 2;
  }
  return values * sizeof(Complex<double>);
}

}  // namespace undula::maxwell
