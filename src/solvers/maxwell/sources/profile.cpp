#include "src/solvers/maxwell/sources/profile.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "src/solvers/maxwell/components.hpp"

namespace undula::maxwell {

Key& Profile::describe(Section& section, const std::string& name, const std::string& help) {
  document_ = section.document();
  return section.optional(name, values_, help);
}

void Profile::place(const Grid& grid, const std::vector<double>& lower, const std::vector<double>& upper) {
  lower_ = lower;
  upper_ = upper;
  Grid own{.length_unit = grid.length_unit};
  for (int a = 0; a < grid.dimension(); ++a) {
    if (values_.file() && lower[a] == upper[a]) continue;
    axes_.push_back(a);
    const int cells = nearest_node(grid.axes[a], upper[a]) - nearest_node(grid.axes[a], lower[a]);
    if (values_.file()) own.axes.emplace_back(kAxes[a], lower[a], upper[a], std::max(cells, 1));
  }
  if (axes_.empty()) throw InputError("an array needs a line, a plane or a box to lie on");
  if (!values_.file()) return;
  values_.place(own, {}, *document_);
  document_->raise_complaints();
}

std::vector<double> Profile::sample(const std::array<std::vector<double>, 3>& coordinates) const {
  Box all = Box::cell({});
  Box own = Box::cell({});
  for (int a = 0; a < 3; ++a) all.upper[a] = static_cast<int>(coordinates[a].size());
  if (all.empty()) return {};
  for (int n = 0; n < std::ssize(axes_); ++n) own.upper[n] = all.upper[axes_[n]];
  const auto position = [&](int n, int index) {
    return std::clamp(coordinates[axes_[n]][index], lower_[axes_[n]], upper_[axes_[n]]);
  };
  std::vector<double> sampled(own.size());
  const auto view = View<double>::dense(sampled.data(), own);
  values_.sample_at(position, static_cast<int>(axes_.size()), own, view);
  std::vector<double> values(all.size());
  for (std::int64_t cell = 0; cell < all.size(); ++cell) {
    const Index whole = all.index(cell);
    Index at{};
    for (std::size_t n = 0; n < axes_.size(); ++n) at[n] = whole[axes_[n]];
    if (std::isfinite(values[cell] = view[at])) continue;
    std::vector<std::string> place(axes_.size());
    for (int n = 0; n < std::ssize(axes_); ++n)
      place[n] = fmt::format("{} = {:.6g}", kAxes[axes_[n]], position(n, at[n]));
    throw InputError(fmt::format("{}: it is not finite at {}", values_.path(), fmt::join(place, ", ")));
  }
  return values;
}

}  // namespace undula::maxwell
