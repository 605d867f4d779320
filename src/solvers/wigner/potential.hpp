#pragma once

#include "src/io/data/raster.hpp"
#include "src/solvers/wigner/phase_space.hpp"
#include "src/solvers/wigner/spline_table.hpp"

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

  /// What its formula looks up.
  SplineTable table(Stream& stream) const { return {stream, {&samples_, file_ ? 1U : 0U}}; }
  HostSpline host_table() const { return HostSpline(samples_); }

 private:
  std::vector<double> read_text_table();
  std::vector<double> read_array(const Grid& grid);

  Formula formula_;
  std::optional<RasterInput> file_;
  std::string outside_ = "error";
  std::optional<std::string> length_unit_;
  std::optional<std::string> energy_unit_;
  Samples samples_;
};

}  // namespace undula::wigner
