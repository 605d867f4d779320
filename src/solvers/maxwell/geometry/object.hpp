// An [[object]] of the input.
#pragma once

#include <list>

#include "src/io/input/section.hpp"
#include "src/mesh/grid.hpp"
#include "src/solvers/maxwell/geometry/solid.hpp"

namespace undula::maxwell {

/// A vector, or one of "x", "+y", "-z" and so on.
struct Direction {
  Vector vector{0, 0, 1};

  /// The axis along which it lies, if it does.
  std::optional<int> axis() const;
};

struct Object {
  struct Lattice {
    std::vector<int> count;
    std::vector<double> spacing;
    std::vector<std::vector<double>> vectors;

    void describe(Section& section);
  };

  std::string path;
  std::string shape;
  std::optional<std::string> name;
  std::string material;
  std::vector<double> center;
  std::vector<double> lower;
  std::vector<double> upper;
  std::vector<double> radii;
  double radius = 0;
  double inner_radius = 0;
  std::optional<double> height;
  std::optional<Direction> axis;
  std::vector<std::vector<double>> vertices;
  double sidewall_angle = 0;
  std::string sidewall_reference = "middle";
  std::vector<double> rotation;
  std::optional<Lattice> repeat;

  std::filesystem::path file;
  double scale = 1;
  std::list<Object> members;  ///< Of a layout.
  bool is_member = false;

  void describe(Section& section);

  /// Its copies on the lattice. Throws InputError if it does not suit the grid, whose axes may wrap round.
  std::vector<Solid> solids(const Grid& grid, const std::array<bool, 3>& wraps) const;

 private:
  void describe_prism(Section& section);
  void describe_layout(Section& section);
  std::vector<Solid> bodies(const Grid& grid) const;
  Solid box(const Grid& grid) const;
  Solid prism(const Grid& grid, const std::array<bool, 3>& wraps) const;
  void lean_walls(Solid& solid) const;
};

}  // namespace undula::maxwell

template <>
struct undula::Codec<undula::maxwell::Direction> {
  static void declare(Key& key, const maxwell::Direction& /*target*/) {
    key.type = "x, y or z with any sign, or a vector";
  }
  static void read(const Value& value, maxwell::Direction& target);
};
