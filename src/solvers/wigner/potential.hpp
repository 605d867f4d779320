#pragma once

#include "src/io/data/raster.hpp"
#include "src/solvers/wigner/phase_space.hpp"
#include "src/solvers/wigner/spline_table.hpp"

namespace undula::wigner {

/// An array over the positions, for a spline. Throws InputError.
Samples read_position_samples(RasterInput input, const Grid& grid);

/// A potential: a formula, or a table through which a cubic spline runs.
class Potential {
 public:
  static constexpr const char* kTypeName = "potential";

  void read_plain(const Value& value);
  void describe(Section& section);
  /// Reads its file, if it has one. Throws InputError.
  void place(const Grid& grid);

  const Formula& formula() const { return formula_; }
  bool is_table() const { return file_.has_value(); }
  /// What to add to a message that it is NaN somewhere.
  std::string advice() const;

  /// What its formula looks up.
  SplineTable table(Stream& stream) const { return {stream, functions()}; }
  HostSplines host_table() const { return HostSplines(functions()); }
  HostSplines host_signals() const { return HostSplines(signals_); }
  /// Those that a formula may have, by number.
  void add_signal(Samples signal) { signals_.push_back(std::move(signal)); }

 private:
  std::span<const Samples> functions() const { return file_ ? std::span(&samples_, 1) : std::span(signals_); }
  std::vector<double> read_text_table();

  Formula formula_;
  std::optional<RasterInput> file_;
  std::string outside_ = "error";
  std::optional<std::string> length_unit_;
  std::optional<std::string> energy_unit_;
  Samples samples_;
  std::vector<Samples> signals_;
};

}  // namespace undula::wigner
