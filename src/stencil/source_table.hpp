// What sources add to a step: each driven site has a weighted sum of signals.
#pragma once

#include <algorithm>

#include "kernels/core/term.hpp"
#include "kernels/core/view.hpp"
#include "src/stencil/step_table.hpp"

namespace undula {

template <class Site, class Real>
using SiteTerms = std::vector<std::pair<Site, Term<Real>>>;

/// The terms by their sites, and within a site in the order given. Calls `use(site, first, last)` for each site.
template <class Site, class Real, class Use>
std::vector<Term<Real>> group_by_site(SiteTerms<Site, Real> entries, const Use& use) {
  const auto site_of = [](const auto& entry) { return entry.first; };
  if (!std::ranges::is_sorted(entries, {}, site_of)) std::ranges::stable_sort(entries, {}, site_of);
  std::vector<Term<Real>> terms;
  terms.reserve(entries.size());
  for (auto entry = entries.begin(); entry != entries.end();) {
    const Site& site = entry->first;
    const auto first = static_cast<int>(terms.size());
    for (; entry != entries.end() && entry->first == site; ++entry) terms.push_back(entry->second);
    use(site, first, static_cast<int>(terms.size()));
  }
  return terms;
}

/// The terms, and the signals for a batch of steps, in device memory, so that no step waits for the host.
template <class Real>
class SourceTable {
 public:
  SourceTable() = default;
  SourceTable(Stream& stream, const std::vector<Term<Real>>& terms, int signals, int most_steps)
      : terms_(stream, terms), count_(signals), table_(stream, signals, most_steps) {}

  const Term<Real>* terms() const { return terms_.data(); }

  /// Takes `steps` rows from `fill(step, row)`, or only up to one for which that returns false. Returns how many.
  template <class Fill>
  int tabulate(int steps, const Fill& fill) {
    Real* staged = table_.stage(steps);
    std::vector<double> row(count_);
    int step = 0;
    for (bool is_finite = true; step < steps && is_finite; ++step) {
      is_finite = fill(step, row.data());
      staged = std::ranges::copy(row, staged).out;
    }
    batch_ = table_.send(step);
    return step;
  }

  /// By (signal, step), where step 0 is `first` of the batch.
  View<const Real> signals(int first) const {
    return View<const Real>::dense(batch_ + std::int64_t{count_} * first, Box::plane(0, 0, count_, 1));
  }

 private:
  Buffer<Term<Real>> terms_;
  int count_ = 0;
  StepTable<Real> table_;
  const Real* batch_ = nullptr;
};

}  // namespace undula
