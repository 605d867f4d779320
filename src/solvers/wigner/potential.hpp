#pragma once

#include "src/io/data/raster.hpp"
#include "src/solvers/wigner/phase_space.hpp"

namespace undula::wigner {

/// A potential: a formula, or a table through which a cubic spline runs.
class Potential {
 public:
  static constexpr const char* kTypeName = "potential";

  void read_plain(const Value& value);
  void describe(Section& section);
  /// Reads its file, if it has one. Throws InputError.
  void place(const Grid& grid);

  const Formula& formula() const { return formula_; }
  /// What to add to a message that it is NaN somewhere.
  std::string advice() const;

  /// Its table in device memory.
  class OnDevice {
   public:
    OnDevice(Stream& stream, const Potential& potential);
    /// Null for a formula.
    const Spline* table() const { return spline_.data(); }

   private:
    std::array<Buffer<double>, 2> knots_;
    Buffer<std::array<double, 4>> values_;
    Buffer<Spline> spline_;
  };

 private:
  std::vector<double> read_text_table();
  std::vector<double> read_array(const Grid& grid);
  void fit(const std::vector<double>& samples);

  Formula formula_;
  std::optional<RasterInput> file_;
  std::string outside_ = "error";
  std::array<std::vector<double>, 2> knots_{{{0}, {0}}};
  std::vector<std::array<double, 4>> values_;
};

}  // namespace undula::wigner
