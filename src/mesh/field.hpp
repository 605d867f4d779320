#pragma once

#include <functional>
#include <optional>
#include <string>
#include <variant>

#include "kernels/core/view.hpp"
#include "src/device/buffer.hpp"
#include "src/mesh/grid.hpp"

namespace undula {

/// Values on a box, starting as zeros. Rows are padded at both ends to multiples of kLanes, and lie a whole number of
/// sectors or lines of memory apart when they are long. Fields on the same box have the same layout, whatever their
/// types.
template <class Real>
class Field {
 public:
  Field() = default;
  Field(Device& device, const Box& box, int components = 1)
      : buffer_(device, static_cast<std::size_t>(padded(box).size() * components)),
        view_(View<Real>::dense(buffer_.data(), padded(box))) {}

  const View<Real>& view() const { return view_; }
  void clear(Stream& stream) const { buffer_.clear(stream); }
  /// As Buffer's. Earlier views of it are void.
  void share(Stream& stream) {
    buffer_.share(stream);
    view_.data = buffer_.data();
  }

  static Box padded(const Box& box) {
    if (box.empty()) return {};
    const int lower = round_down(box.lower[0], kLanes);
    const int width = box.upper[0] - lower;
    const int unit = width < 128 ? kLanes : width < 1024 ? 8 : 32;
    return box.with(0, lower, lower + round_up(width, unit));
  }

 private:
  Buffer<Real> buffer_;
  View<Real> view_;
};

/// A field in the precision that the user chose.
using AnyView = std::variant<View<float>, View<double>>;

/// A field as a solver offers it to the shared layers.
struct FieldInfo {
  std::string name;
  std::string meaning;
  Location location{};
  Parity odd{};
  bool is_smooth = true;    ///< False if it jumps at interfaces, so that only the nearest cells may be interpolated.
  bool is_derived = false;  ///< Computed on request from the others, and finite if they are.
  /// For a field with gaps: whether a cell of the grid has a value.
  std::function<bool(const Index&)> has_value = {};
  /// For a field that means little where another is small: the numbers of the taps of that weight and of their product.
  /// Probes then interpolate it by weight.
  std::optional<std::array<int, 2>> weighting = {};
  double bytes_to_derive = 0;  ///< What asking for it adds to the memory of all ranks together.
  std::string refusal = {};    ///< Why this run does not have it, if so.
};

/// The cells of the user's box in which a field may differ from zero: all but the nodes of walls in which it is odd.
inline Box free_cells(const Grid& grid, const FieldInfo& field) {
  Box box = grid.interior(field.location) & grid.whole(field.location);
  for (int a = 0; a < grid.dimension(); ++a) {
    if (field.location[a] == Place::node)
      box = box.with(a, field.odd[a][0] ? 1 : 0, box.upper[a] - (field.odd[a][1] ? 1 : 0));
  }
  return box;
}

}  // namespace undula
