#pragma once

#include <cmath>

#include "src/io/input/section.hpp"

namespace undula {

template <bool kArePositive>
struct Numbers {
  static constexpr const char* kTypeName = "range";
  static constexpr int kMost = 100'000;

  std::vector<double> values;

  void read_plain(const Value& value) { Codec<std::vector<double>>::read(value, values); }

  void describe(Section& section) {
    struct Range {
      double from = 0;
      double to = 0;
      int count = 0;
    };
    const auto range = std::make_shared<Range>();
    section.about("A number, a list of them, or a table with these keys.");
    const auto bound = [](Key& key) {
      if (kArePositive) key.above(0);
    };
    bound(section.required("from", range->from, "The first."));
    bound(section.required("to", range->to, "The last."));
    section.required("count", range->count, "How many, evenly spaced.").at_least(1).at_most(kMost);
    section.then([this, range] {
      for (int n = 0; n < range->count; ++n)
        values.push_back(std::lerp(range->from, range->to, n / std::max(1.0, range->count - 1.0)));
    });
  }
};

using FrequencyList = Numbers<true>;
using CoordinateList = Numbers<false>;

}  // namespace undula
