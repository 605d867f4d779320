#pragma once

#include "src/io/input/section.hpp"

namespace undula {

/// The [boundary] table. `Side` is a solver's description of one side; the more specific key wins.
template <class Side>
class Boundaries {
 public:
  void describe(Section& section, const std::vector<std::string>& axes, const std::string& default_kind) {
    section.optional("all", all_, "Every side that no other key sets.").defaults_to(Node::of(default_kind));
    by_axis_.resize(axes.size());
    for (std::size_t a = 0; a < axes.size(); ++a) {
      section.optional(axes[a], by_axis_[a].both, "Both ends of the " + axes[a] + " axis.");
      section.optional(axes[a] + "_lower", by_axis_[a].ends[0], "The side at the lowest " + axes[a] + ".");
      section.optional(axes[a] + "_upper", by_axis_[a].ends[1], "The side at the highest " + axes[a] + ".");
    }
  }

  bool names_axis(int axis) const { return by_axis_[axis].both || by_axis_[axis].ends[0] || by_axis_[axis].ends[1]; }

  const Side& at(int axis, int end) const {
    const OneAxis& sides = by_axis_[axis];
    return sides.ends[end] ? *sides.ends[end] : sides.both ? *sides.both : all_;
  }

 private:
  struct OneAxis {
    std::optional<Side> both;
    std::array<std::optional<Side>, 2> ends;
  };

  Side all_;
  std::vector<OneAxis> by_axis_;
};

}  // namespace undula
