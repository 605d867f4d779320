#include <fmt/format.h>

#include <utility>

#include "kernels/shallow_water/cell_views.hpp"
#include "src/io/output/maps.hpp"
#include "src/solvers/shallow_water/monitors.hpp"

namespace undula::shallow_water {
namespace {

/// In the order of EnvelopeField and FloodTimeField.
const std::vector<FieldInfo> kMaps{{"max_depth", "highest depth", kCentres},
                                   {"max_level", "highest level", kCentres},
                                   {"max_speed", "highest speed", kCentres},
                                   {"max_hazard", "highest depth times speed", kCentres},
                                   {"arrival_time", "when it was first wet, or first rose if it started wet", kCentres},
                                   {"duration", "how long it was wet", kCentres},
                                   {"peak_time", "when it was deepest", kCentres}};

class EnvelopeSpec final : public MonitorSpec {
 public:
  EnvelopeSpec(const Observed& of, int its_number) : observed(of), number(its_number) {}

  const Observed& observed;
  int number;
  double wet_depth = 0.001;
  bool is_double = false;
  bool keeps_times = false;

  std::vector<FieldInfo> maps() const {
    return {kMaps.begin(), kMaps.begin() + (keeps_times ? kPeakTime + 1 : kArrivalTime + 1)};
  }

  void describe(Section& section, const std::vector<std::string>& /*fields*/) override {
    section.about(
        "Each cell's `max_depth`, `max_level`, `max_speed`, `max_hazard` and `arrival_time`, over every step.");
    section
        .optional("wet_depth", wet_depth,
                  "Thinner water does not count. Where it starts deeper, it arrives when it has risen by this much.")
        .at_least(1e-30);
    section.optional("timing", keeps_times, "Adds each cell's `duration`, for which it was wet, and `peak_time`.");
  }

  void resolve(const MonitorSetting& setting, Document& document) override {
    if (number >= kMostEnvelopes)
      document.complain("monitor." + name, fmt::format("a run takes at most {} envelopes", kMostEnvelopes));
    is_double = setting.is_double;
    dimension_ = setting.grid.dimension();
    files_ = map_file_names(name, setting.grid, maps());
    array_bytes_ = setting.grid.cell_count() * (is_double ? sizeof(double) : sizeof(float));
  }

  std::vector<std::string> file_names() const override { return files_; }
  std::vector<std::string> result_names() const override {
    return {name + ".max_depth", name + ".max_speed", name + ".wet_area"};
  }
  double memory_bytes() const override {
    return ((keeps_times ? 8 : 4) + (observed.input.subgrid > 1 ? 2 + samples() : 0)) * array_bytes_;
  }
  double disk_bytes(const Timeline& /*timeline*/) const override {
    return (keeps_times ? 11 : 8) * samples() * array_bytes_;
  }
  std::unique_ptr<Monitor> open(const MonitorContext& context) const override;

 private:
  double samples() const { return std::pow(observed.input.subgrid, dimension_); }

  int dimension_ = 2;
  std::vector<std::string> files_;
  double array_bytes_ = 0;
};

class EnvelopeMonitor final : public Monitor {
 public:
  EnvelopeMonitor(const EnvelopeSpec& spec, const MonitorContext& context)
      : spec_(spec), context_(context), flow_(*spec.observed.stepper), number_(spec.number) {
    flow_.open_envelope(number_, spec.wet_depth, spec.keeps_times);
  }

  void observe(std::int64_t /*step*/) override {}
  void checkpoint(Archive& archive) override { flow_.checkpoint_envelope(number_, archive); }

  void conclude(std::int64_t /*step*/, Findings& findings) override {
    close();
    if (!is_whole_)
      findings.warnings.push_back(
          fmt::format("GDAL is not installed, so the maps are in {}.h5 alone, and no GeoTIFF", spec_.name));
    const Domain& domain = context_.domain;
    const std::vector<std::string> names = spec_.result_names();
    domain.communicator.sum({&wet_cells_, 1});
    findings.results[names[0]] = domain.communicator.max(highest_[kMaxDepth]);
    findings.results[names[1]] = domain.communicator.max(highest_[kMaxSpeed]);
    findings.results[names[2]] =
        wet_cells_ * cell_area(domain.grid) / std::pow(spec_.observed.input.subgrid, domain.grid.dimension());
  }

  void close() override {
    if (std::exchange(is_written_, true)) return;
    flow_.close_envelope(number_);
    const int parts = spec_.observed.input.subgrid;
    is_whole_ = write_maps(context_, spec_.name, spec_.maps(), spec_.is_double, parts,
                           [&](std::size_t field, const Box& cells) {
                             std::vector<double> values = flow_.read_envelope(number_, static_cast<int>(field), cells);
                             double highest = highest_[field];
                             double wet = 0;
                             const std::size_t each = values.size() / std::max(cells.extent(1), 1);
#pragma omp parallel for schedule(static) reduction(max : highest) reduction(+ : wet) if (values.size() > 100'000)
                             for (int row = 0; row < cells.extent(1); ++row) {
                               const double share = area_share(context_.domain.grid, cells.lower[1] + row);
                               for (const double value : std::span(values).subspan(row * each, each)) {
                                 highest = std::max(highest, value);
                                 wet += value > 0 ? share : 0;
                               }
                             }
                             highest_[field] = highest;
                             if (field == kMaxDepth) wet_cells_ += wet;
                             return values;
                           });
  }

 private:
  const EnvelopeSpec& spec_;
  MonitorContext context_;
  Flow& flow_;
  int number_;
  bool is_written_ = false;
  bool is_whole_ = true;
  std::array<double, kPeakTime + 1> highest_{};
  double wet_cells_ = 0;
};

std::unique_ptr<Monitor> EnvelopeSpec::open(const MonitorContext& context) const {
  return std::make_unique<EnvelopeMonitor>(*this, context);
}

}  // namespace

std::unique_ptr<MonitorSpec> make_envelope_spec(const Observed& observed, int number) {
  return std::make_unique<EnvelopeSpec>(observed, number);
}

}  // namespace undula::shallow_water
