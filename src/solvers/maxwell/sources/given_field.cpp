// A wave with a given E on a plane. Its H follows from the plane waves that make it up.
#include <fmt/format.h>

#include "src/solvers/maxwell/medium/response.hpp"
#include "src/solvers/maxwell/sources/filtered_wave.hpp"
#include "src/solvers/maxwell/sources/lattice_wave.hpp"
#include "src/solvers/maxwell/sources/profile.hpp"
#include "src/solvers/maxwell/sources/wave_sum.hpp"

namespace undula::maxwell {
namespace {

constexpr double kMostMisfit = 1e-3;
/// In periods, by which the filters may be lengthened.
constexpr int kMostPeriods = 8;
/// Of the mean square of E.
constexpr double kNoticeableLoss = 0.05;

class GivenField final : public Source {
 public:
  void describe(Section& section) override {
    section.about(
        "A wave that has a given E across a plane, the same at all frequencies, launched one way. Give its parts, or "
        "`file`.");
    section.required("direction", direction_, "The axis along which it goes.");
    section.required("position", where_.position, "The plane's place along that axis.");
    for (int n = 0; n < 6; ++n) {
      parts_[n].describe(section, kFieldNames[n / 2] + (n % 2 == 0 ? "" : "_im"),
                         n % 2 == 0 ? "Its real part. An array has the plane's axes."
                                    : "Its imaginary part, for fields that go as exp(−iωt).");
    }
    section.optional("file", file_, "The output of a `frequency_field` monitor on such a plane, of another run.");
    section.optional("index", index_, "Which of that file's frequencies, if it has several.");
    section.required("signal", signal, "A factor on E over time.");
  }

  void resolve(const Structure& structure) override {
    if (!direction_.axis()) throw InputError("direction must be along an axis");
    if (structure.parts() > 1 || structure.slant())
      throw InputError("it cannot be used with Bloch sides, or with a plane wave at a fixed angle");
    const int axis = *direction_.axis();
    if (!parts_[2 * axis].is_zero() || !parts_[2 * axis + 1].is_zero())
      throw InputError(fmt::format("{} follows from the other two; leave it out", kFieldNames[axis]));
    if (file_.has_value() != std::ranges::all_of(parts_, &Profile::is_zero))
      throw InputError("needs either a file, or parts of E");
    where_.resolve(structure.grid(), axis);
    region_.emplace(structure, where_.lower, where_.upper, axis, direction_.vector[axis] > 0 ? 1 : -1);
    for (Profile& part : parts_) part.place(structure.grid(), where_.lower, where_.upper);
  }

  void review(const Structure& structure, const Timeline& timeline, const FrequencyRange& monitored) override {
    const double light_speed = structure.units().light_speed;
    Passband band = Passband::of(signal, timeline);
    if (!(band.centre > 0)) throw InputError("a field needs a signal that oscillates");
    band.widen(monitored, light_speed);
    step_ = timeline.step * light_speed;
    const double highest = region_->index(band.top() / light_speed) * band.top() / light_speed;
    transform(structure.grid(), highest, band.centre / light_speed);
    wave_.emplace(*region_, centre_, std::array{highest, highest}, light_speed,
                  [this](double omega, int node, const Lattice& lattice) { return front(omega, node, lattice); });
    for (int periods = 0; periods == 0 || (periods <= kMostPeriods && wave_->bank().misfit() > kMostMisfit);
         periods = 2 * periods + 2)
      wave_->fit(band, {-periods * kTwoPi / band.centre, periods * kTwoPi / band.centre});
    time_by_filters(*this, {&wave_->bank(), 1}, timeline);
  }

  bool may_start_early() const override { return true; }
  bool has_incident_power() const override { return true; }
  const TotalField* region() const override { return region_ ? &*region_ : nullptr; }
  std::unique_ptr<Emitter> emitter(const Structure& structure, const Box& cells,
                                   const Timeline& timeline) const override {
    return wave_->emitter(*this, structure, cells, timeline);
  }

 private:
  /// It is zero past the recorded samples. None if the file lacks that array.
  std::optional<std::vector<double>> recorded(const std::string& name,
                                              const std::array<std::vector<double>, 3>& places) const {
    const RasterInput input{.file = *file_, .tiles = {*file_}, .dataset = name, .index = index_, .outside = "edge"};
    std::shared_ptr<ArrayFile> array;
    try {
      array = input.open();
    } catch (const InputError&) {
      return std::nullopt;
    }
    const Grid& grid = region_->grid();
    const Raster raster(input, array, grid, {});
    if (raster.lattice(region_->axis()))
      throw InputError("the file's field must lie on a plane across " + kAxes[region_->axis()]);
    Box box = Box::cell({});
    for (int a = 0; a < 3; ++a) box.upper[a] = static_cast<int>(places[a].size());
    std::vector<double> values(box.size());
    raster.sample([&](int a, int index) { return places[a][index]; }, box, View<double>::dense(values.data(), box));
    for (int a = 0; a < grid.dimension(); ++a) {
      const auto lattice = raster.lattice(a);
      for (std::int64_t n = 0; n < box.size() && lattice; ++n) {
        const double index = (places[a][box.index(n)[a]] - lattice->first) / lattice->step;
        if (index < -0.5 || index > static_cast<double>(array->axes().end()[-1 - a].count) - 0.5 + 1e-6) values[n] = 0;
      }
    }
    return values;
  }

  /// The real and the imaginary parts of Ea and Eb, a fastest.
  std::array<std::vector<Phasor>, 2> sampled(const Lattice& points) const {
    std::array<std::vector<double>, 3> places{{{*where_.position}, {*where_.position}, {*where_.position}}};
    for (const int part : {0, 1}) places[region_->axis_across(part)] = points[part];
    std::array<std::vector<Phasor>, 2> fields;
    fields.fill(std::vector<Phasor>(points[0].size() * points[1].size()));
    bool has_any = false;
    for (int n = 0; n < 4; ++n) {
      const int c = region_->axis_across(n / 2);
      const auto values = file_ ? recorded(kFieldNames[c] + (n % 2 == 0 ? "_re" : "_im"), places)
                                : parts_[2 * c + n % 2].sample(places);
      has_any = has_any || values;
      // Across y, a is z, which runs slower than x.
      for (std::size_t point = 0; values && point < values->size(); ++point) {
        const std::size_t own =
            region_->axis() != 1 ? point : point % points[1].size() * points[0].size() + point / points[1].size();
        fields[n / 2][own] += (n % 2 == 0 ? Phasor(1) : Phasor(0, 1)) * (*values)[point];
      }
    }
    if (!has_any)
      throw InputError(fmt::format("its file is no output of a frequency_field monitor with {} or {}",
                                   kFieldNames[region_->axis_across(0)], kFieldNames[region_->axis_across(1)]));
    return fields;
  }

  /// Finds the plane waves up to a wave number. Their sum repeats, but so far apart that its copies miss the mesh.
  void transform(const Grid& grid, double highest, double omega) {
    Lattice points{{{0}, {0}}};
    Lattice offsets = wave_numbers_ = points;
    double cell_share = 1;
    spacing_[region_->axis()] = region_->spacing_before(region_->entry_node());
    for (const int part : {0, 1}) {
      const int a = region_->axis_across(part);
      if (a >= grid.dimension()) continue;
      const Axis& axis = grid.axes[a];
      const double width = axis.upper() - axis.lower();
      const double period = axis.is_periodic() ? width : 1.5 * width + kFadeTail * kTwoPi / (region_->index() * omega);
      const int count = std::min(static_cast<int>(std::lround(width / axis.spacing_range()[0])), 4 * axis.cells());
      centre_[a] = axis.lower() + width / 2;
      spacing_[a] = axis.spacing(axis.cells() / 2);
      cell_share *= width / count / period;
      points[part] = offsets[part] = wave_numbers_[part] = {};
      for (int n = 0; n < count; ++n)
        offsets[part].push_back(centre_[a] - points[part].emplace_back(axis.lower() + (n + 0.5) * width / count));
      const int most = static_cast<int>(std::min(highest, kTwoPi / 2 / spacing_[a]) * period / kTwoPi);
      for (int n = -most; n <= most; ++n) wave_numbers_[part].push_back(n * kTwoPi / period);
    }
    const std::array fields = sampled(points);
    double given = 0;
    double kept = 0;
    for (const int part : {0, 1}) {
      amplitudes_[part] = fourier_sum(offsets, fields[part], wave_numbers_);
      for (const Phasor& value : fields[part]) given += cell_share * std::norm(value);
      for (std::size_t n = 0; n < amplitudes_[part].size(); ++n) {
        amplitudes_[part][n] *= cell_share;
        if (const auto wave = crossing(n, omega)) kept += std::norm(share_of(*wave) * amplitudes_[part][n]);
      }
    }
    if (!(kept > 0)) throw InputError("its field is zero, or has no part that could leave the plane");
    if (kept < (1 - kNoticeableLoss) * given)
      doubts.push_back(
          fmt::format("{:.0f}% of its E² is too fine to leave the plane, or would graze it, and is left out",
                      100 * (1 - kept / given)));
  }

  std::optional<Crossing> crossing(std::size_t n, double omega) const {
    const std::size_t count = wave_numbers_[0].size();
    return Crossing::of(*region_, spacing_, {wave_numbers_[0][n % count], wave_numbers_[1][n / count]}, omega, step_);
  }
  double share_of(const Crossing& wave) const {
    return fade(std::abs(wave.exact[region_->axis()]) / length(wave.exact));
  }

  Wavefront front(double omega, int node, Lattice lattice) const {
    const int normal = region_->axis();
    const std::array axes{region_->axis_across(0), region_->axis_across(1)};
    const double beyond =
        region_->sign() * (region_->grid().axes[normal].coordinate(Place::node, node) - *where_.position);
    Wavefront waves;
    waves.fill(std::vector<Phasor>(amplitudes_[0].size()));
    for (std::size_t n = 0; n < waves[0].size(); ++n) {
      const std::optional<Crossing> wave = crossing(n, omega);
      for (int part = 0; part < 2 && wave; ++part) {
        const Vector electric =
            unit_vector(axes[part]) - (wave->difference[axes[part]] / wave->difference[normal]) * unit_vector(normal);
        const Vector magnetic =
            (1 / (region_->permeability() * differenced(omega, step_))) * cross(wave->difference, electric);
        const Phasor amplitude = amplitudes_[part][n] * std::polar(share_of(*wave), wave->normal * beyond);
        waves[part][n] = amplitude;
        for (const int other : {0, 1})
          waves[2 + other][n] +=
              amplitude * magnetic[axes[other]] * std::polar(1.0, -wave->normal * region_->spacing_before(node) / 2);
      }
    }
    for (const int part : {0, 1}) {
      for (double& place : lattice[part]) place -= centre_[axes[part]];
    }
    for (std::vector<Phasor>& field : waves) field = fourier_sum(wave_numbers_, field, lattice);
    return waves;
  }

  Direction direction_;
  PlaneOrBox where_;
  std::array<Profile, 6> parts_;  ///< The real and the imaginary part of each component in turn.
  std::optional<std::filesystem::path> file_;
  std::optional<int> index_;
  std::optional<TotalField> region_;
  double step_ = 0;  ///< In lengths.
  Vector centre_{};
  Vector spacing_{};
  Lattice wave_numbers_;
  std::array<std::vector<Phasor>, 2> amplitudes_;  ///< Of Ea and Eb in each plane wave.
  std::optional<LatticeWave> wave_;
};

}  // namespace

std::unique_ptr<Source> make_given_field() { return std::make_unique<GivenField>(); }

}  // namespace undula::maxwell
