#include "src/solvers/maxwell/materials/index_table.hpp"

#include <fmt/format.h>

#include <numbers>
#include <set>

#include "src/formula/spelling.hpp"
#include "src/io/text_file.hpp"

namespace undula::maxwell {
namespace {

constexpr std::size_t kLargestTable = 16U << 20U;
constexpr std::size_t kMostFittedRows = 150;
/// Of points between the rows, which keep narrow resonances from hiding there.
constexpr double kWeightBetweenRows = 0.1;

}  // namespace

void IndexTable::describe(Section& section, const Units& units) {
  units_ = &units;
  section.optional("file", file_,
                   "A text table of n and k or of the permittivity, or a YAML record of refractiveindex.info. Passive "
                   "poles are fitted.");
  section.optional("unit", columns_.unit,
                   "Of the table's wavelengths, frequencies or energies, if their heading has none. By default the "
                   "input's.");
  section.optional("column", columns_.column, "The heading of the index to take, if the table has several.");
  band_.describe(section, "The part of the table to fit. By default what the sources and monitors use.",
                 units.frequency_scale, units.light_speed);
  section.optional("poles", most_poles_, "The most poles to fit.").at_least(0).at_most(12);
  section
      .optional("tolerance", tolerance_.index,
                "The share of the table's n + ik that the fit may be off by. Where k is small it aims closer.")
      .above(0);
  section.optional("loss_tolerance", tolerance_.loss, "The same for k alone, or in a metal for n.").above(0);
  section.optional("fit_loss", fits_loss_,
                   "With false, n + ik is fitted as a whole to `tolerance` alone. That takes fewer poles, but a small "
                   "k may be far off.");
  section.then([this, path = section.path(), document = section.document()] { read(path, *document); });
}

void IndexTable::read(const std::string& path, Document& document) {
  if (file_.empty()) return;
  if (columns_.unit && units_->metres == 0)
    throw InputError("unit needs real lengths, but the input is in natural units");
  const std::string name = quote(file_.string());
  const std::string text = read_text(file_, kLargestTable);
  const std::string extension = lower_case(file_.extension().string());
  const bool is_record = extension == ".yml" || extension == ".yaml";
  if (is_record && (columns_.unit || columns_.column)) throw InputError("a YAML record takes no unit or column");
  OpticalConstants found =
      is_record ? read_index_record(text, name, *units_) : read_index_text(text, name, *units_, columns_);
  for (const std::string& doubt : found.doubts) document.warn(path, doubt);

  std::set<double> omegas;
  for (const auto& [omega, n] : found.n.values()) omegas.insert(omega);
  for (const auto& [omega, k] : found.k.values()) {
    if (!omegas.empty() && omega > *omegas.begin() && omega < *omegas.rbegin()) omegas.insert(omega);
  }
  for (const double omega : omegas) {
    const Phasor index(found.n.at(omega), found.k.at(omega));
    if (std::abs(index) >= 1e-6) rows_.push_back({omega, index});
  }
  for (const double omega : omegas) {
    if (std::hypot(found.n.at(omega), found.k.at(omega)) < 1e-6)
      found.n.add(omega, 0, name, "it has a row in which n and k are zero");
  }
  flaws_ = found.n.flaws();
  std::ranges::move(found.k.flaws(), std::back_inserter(flaws_));
  if (rows_.size() < 2) {
    if (!flaws_.empty()) throw InputError(flaws_[0].problem);
    throw InputError(name + " needs two or more rows of n; for one value, use index");
  }
  if (band_.is_given()) require_sound(range());
  const FrequencyRange whole{rows_[0].angular_frequency, rows_.back().angular_frequency};
  for (const double end : range()) require_in_range(end, whole, name);
}

void IndexTable::require_sound(const FrequencyRange& wanted) const {
  for (const auto& [span, problem] : flaws_) {
    if (wanted[1] <= span[0] * (1 + 1e-9) || wanted[0] >= span[1] * (1 - 1e-9)) continue;
    throw InputError(std::isfinite(wanted[1]) ? problem : problem + "; mend it, or give a band that leaves it out");
  }
}

FrequencyRange IndexTable::range() const {
  if (!band_.is_given()) return {rows_[0].angular_frequency, rows_.back().angular_frequency};
  const double scale = 2 * std::numbers::pi / units_->light_speed;
  return {band_.lowest() * scale, band_.highest() * scale};
}

Phasor IndexTable::index(double omega) const {
  require_sound({omega, omega});
  const auto above =
      std::ranges::lower_bound(rows_.begin() + 1, rows_.end() - 1, omega, {}, &IndexSample::angular_frequency);
  const IndexSample& below = *std::prev(above);
  const double share = (omega - below.angular_frequency) / (above->angular_frequency - below.angular_frequency);
  return below.index + share * (above->index - below.index);
}

const Dispersion& IndexTable::fit(const FrequencyRange& used) {
  const FrequencyRange wanted = band_.is_given() ? range() : used;
  require_sound(wanted);
  std::size_t first = 0;
  std::size_t last = rows_.size() - 1;
  while (first + 1 < last && rows_[first + 1].angular_frequency <= wanted[0] * (1 + 1e-9)) ++first;
  while (first + 1 < last && rows_[last - 1].angular_frequency >= wanted[1] * (1 - 1e-9)) --last;
  fitted_rows_.assign(&rows_[first], &rows_[last] + 1);

  const std::size_t count = std::min(fitted_rows_.size(), kMostFittedRows);
  const int parts = count < kMostFittedRows / 3 ? 3 : 1;
  std::vector<IndexSample> samples{rows_[first]};
  for (std::size_t n = 1; n < count; ++n) {
    const IndexSample& row = fitted_rows_[n * (fitted_rows_.size() - 1) / (count - 1)];
    const double from = samples.back().angular_frequency;
    for (int part = 1; part < parts; ++part) {
      const double omega = std::lerp(from, row.angular_frequency, static_cast<double>(part) / parts);
      samples.push_back({omega, index(omega), kWeightBetweenRows});
    }
    samples.push_back(row);
  }
  fit_ = fit_poles(samples, most_poles_, tolerance_, fits_loss_);
  fit_.valid = range();
  return fit_;
}

}  // namespace undula::maxwell
