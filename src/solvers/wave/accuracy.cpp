#include "src/solvers/wave/accuracy.hpp"

#include <fmt/format.h>

#include <bit>
#include <complex>
#include <numbers>

#include "src/device/fft.hpp"

namespace undula::wave {
namespace {

constexpr double kPi = std::numbers::pi;
constexpr double kMostSamples = 1 << 17;

/// The default step aims for the first, and a user's step or mesh gets a warning from the second on.
constexpr double kTolerance = 0.01;
constexpr double kPoorError = 0.05;

/// The largest of `from` times a power of 0.97 that `suffices`.
double largest_below(double from, const std::function<bool(double)>& suffices) {
  for (int n = 0; n < 500 && !suffices(from); ++n) from *= 0.97;
  return from;
}

double coarsest_spacing(const Grid& grid) {
  double spacing = 0;
  for (const Axis& axis : grid.axes) spacing = std::max(spacing, axis.spacing());
  return spacing;
}

/// A period of a field along an axis, which its ends reflect unless they are joined.
std::vector<double> period_of(std::vector<double> line, const Axis& axis, const AxisParity& odd) {
  if (axis.is_periodic()) return line;
  const int cells = axis.cells();
  for (int n = cells - 1; n > 0; --n) line.push_back(odd[1] ? -line[n] : line[n]);
  for (int n = 0; n < 2 * cells && odd[0] != odd[1]; ++n) line.push_back(-line[n]);
  return line;
}

}  // namespace

Spectrum::Spectrum(const std::vector<double>& samples, double interval, double highest) {
  const auto count = static_cast<int>(samples.size());
  double largest = 0;
  for (const double sample : samples) largest = std::max(largest, std::abs(sample));
  if (!std::isnormal(largest)) return;
  std::vector<std::complex<double>> values(count);
  for (int n = 0; n < count; ++n) values[n] = samples[n] / largest;
  make_host_fft({{count}, 1, true})->transform(values.data(), Direction::forward);
  double total = 0;
  for (int n = 1; 2 * n <= count && n / (count * interval) <= highest; ++n) {
    // Rounding is no wave.
    if (std::abs(values[n]) > 1e-9 * count)
      total += lines_.emplace_back(Line{2 * kPi * n / (count * interval), std::norm(values[n])}).share;
  }
  for (Line& line : lines_) line.share /= total;
  std::erase_if(lines_, [](const Line& line) { return line.share < 1e-12; });
}

Spectrum Spectrum::of_signal(const Signal& signal, const Timeline& timeline, double highest) {
  const Band band = signal.band(timeline);
  const double interval = 1 / (2 * (band.is_known ? std::min(highest, band.silent_above) : highest));
  const double end = signal.end_time(timeline);
  const double last = std::isfinite(end) ? end : timeline.end;
  const double length = std::min(last - timeline.start, kMostSamples * interval);
  if (!(length > interval)) return {};
  const auto count = static_cast<int>(length / interval) + 1;
  std::vector<double> samples(std::bit_ceil(std::max(256U, 2U * count)));
  for (int n = 0; n < count; ++n) {
    // One that still goes on fades out, since a cut would add frequencies of its own.
    const double fading =
        end - timeline.start > length ? std::pow(std::sin(kPi * std::max(0.5, 1.0 * n / count)), 2) : 1;
    samples[n] = fading * signal(timeline.start + n * interval);
  }
  return {samples, interval, highest};
}

Spectrum Spectrum::of_field(const Quantity& field, const ValueRange& range, const Domain& domain, const Parity& odd,
                            double time, double speed) {
  const Grid& grid = domain.grid;
  const Index peak = field.find_peak(domain, time, range);
  Spectrum widest;
  double sum_of_squares = 0;
  for (int a = 0; a < grid.dimension(); ++a) {
    const Box box = Box::cell(peak).with(a, 0, grid.axes[a].box_end(Place::node));
    std::vector<double> line(box.size());
    field.sample_on_host(grid, box, View<double>::dense(line.data(), box), time);
    Spectrum along(period_of(line, grid.axes[a], odd[a]), grid.axes[a].spacing() / speed, INFINITY);
    sum_of_squares += along.moment(2);
    if (along.moment(2) > widest.moment(2)) widest = std::move(along);
  }
  const double widest_square = widest.moment(2);
  for (Line& line : widest.lines_) line.omega *= std::sqrt(sum_of_squares / widest_square);
  return widest;
}

std::optional<std::array<double, 2>> Spectrum::band() const {
  if (lines_.empty()) return {};
  const double peak = std::ranges::max(lines_, {}, &Line::share).share;
  std::array<double, 2> ends{INFINITY, 0};
  for (const Line& line : lines_) {
    if (line.share >= peak / 100) ends = {std::min(ends[0], line.omega / (2 * kPi)), line.omega / (2 * kPi)};
  }
  return ends;
}

double Spectrum::moment(int power) const {
  double sum = 0;
  for (const Line& line : lines_) sum += line.share * std::pow(line.omega, power);
  return sum;
}

double Spectrum::error(const std::function<double(double)>& phase) const {
  double sum = 0;
  // |exp(iφ) − 1|² is φ² at first, and 2 on average.
  for (const Line& line : lines_) sum += line.share * std::min(2.0, std::pow(phase(line.omega), 2));
  return std::sqrt(sum);
}

Accuracy::Accuracy(const Input& input, Grid grid, Outputs outputs, ValueRange speeds, double duration)
    : input_(input), grid_(std::move(grid)), outputs_(outputs), speeds_(speeds), duration_(duration) {}

bool Accuracy::keeps_phase_error() const {
  return outputs_.has_fields || (outputs_.has_series && !input_.transforms());
}

bool Accuracy::depends_on_step() const {
  // At order 2 the error in space is the larger, and that in time takes some of it away.
  if (input_.order == 2) return false;
  return keeps_phase_error() || outputs_.has_envelope ||
         (outputs_.has_series && (input_.medium.has_loss() || input_.u_t.constant() != 0));
}

double Accuracy::time_error(const Spectrum& wave, double step) const {
  if (!keeps_phase_error() && !outputs_.has_envelope) return 0;
  // An envelope does not show a shift in time, so the one that fits best is left out.
  const double shift = keeps_phase_error() || wave.moment(2) == 0 ? 0 : wave.moment(4) / wave.moment(2);
  return wave.error([&](double omega) { return duration_ * step * step / 24 * omega * (omega * omega - shift); });
}

double Accuracy::space_error(const Spectrum& wave, double speed, double spacing, double step) const {
  // A wave that no two sides throw back and forth crosses the mesh about once.
  double across = 0;
  for (const Axis& axis : grid_.axes) {
    const bool is_closed = axis.ends[0].layer == 0 && axis.ends[1].layer == 0;
    across = is_closed ? INFINITY : std::hypot(across, axis.upper() - axis.lower());
  }
  const double flight = std::min(duration_, across / speed);
  return wave.error([&](double omega) {
    const double angle = omega * spacing / speed;
    if (angle >= kPi) return kPi;
    double square = 0;
    for (int r = 1; r <= input_.radius(); ++r)
      square += 4 * second_weight(input_.radius(), r) * std::pow(std::sin(r * angle / 2), 2);
    const double in_time = input_.transforms() ? 0 : std::pow(omega * step, 2) / 24;
    return flight * omega * (1 - std::sqrt(square) / angle - in_time);
  });
}

/// A step gains little once its error is well below the least that the mesh leaves.
double Accuracy::tolerance(const Spectrum& wave) const {
  return std::max(kTolerance, space_error(wave, speeds_.most, coarsest_spacing(grid_), 0) / 2);
}

double Accuracy::step(double stable) const {
  if (!depends_on_step()) return stable;
  double step = stable;
  for (const auto& entry : waves_) {
    const Spectrum& wave = entry.second;
    const double allowed = tolerance(wave);
    // Errors of (ω Δt)² / 8 do not build up, and the transform leaves them: in a loss, in the start from u_t, and in
    // the sampling of a peak.
    step = largest_below(std::min(step, std::sqrt(8 * allowed / wave.moment(2))),
                         [&](double trial) { return time_error(wave, trial) <= allowed; });
  }
  return step;
}

void Accuracy::warn_of_step(double step, double stable, const std::string& path, Document& document) const {
  if (!depends_on_step()) return;
  double worst = 0;
  for (const auto& [name, wave] : waves_) {
    const double error = time_error(wave, step);
    if (error > kPoorError && error > 2 * tolerance(wave)) worst = std::max(worst, error);
  }
  if (worst == 0) return;
  document.warn(
      path,
      fmt::format("by the end, a step of {:.3g} leaves {} off by up to {:.0f}%; use {:.3g}, or leave it out", step,
                  input_.transforms() ? "fields and envelopes" : "the waves", 100 * worst, this->step(stable)));
}

void Accuracy::warn_of_mesh(double step, const std::string& path, Document& document) const {
  const double spacing = coarsest_spacing(grid_);
  for (const auto& entry : waves_) {
    if (entry.first != path) continue;
    const auto error = [&](double trial) {
      return space_error(entry.second, speeds_.least, trial, step * trial / spacing);
    };
    if (error(spacing) <= kPoorError) return;
    document.warn(
        path, fmt::format("at speed {:.4g} and order {}, the mesh leaves its waves off by up to {:.0f}% at the end of "
                          "their way; a spacing of {:.3g} gives 1%{}",
                          speeds_.least, input_.order, 100 * error(spacing),
                          largest_below(spacing, [&](double trial) { return error(trial) <= kTolerance; }),
                          input_.radius() < kMaxRadius ? ", and a higher order needs fewer cells" : ""));
  }
}

}  // namespace undula::wave
