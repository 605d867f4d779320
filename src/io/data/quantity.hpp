// A quantity that varies in space: a number, a formula, or an array in a file.
#pragma once

#include "src/io/data/raster.hpp"
#include "src/mesh/domain.hpp"
#include "src/mesh/field.hpp"

namespace undula {

class Quantity {
 public:
  static constexpr const char* kTypeName = "field";

  explicit Quantity(Formula formula = 0) : formula_(std::move(formula)) {}

  void read_plain(const Value& value);
  void describe(Section& section);

  /// Null unless it comes from a file, which this opens. Throws InputError.
  const std::shared_ptr<ArrayFile>& array();
  const std::optional<RasterInput>& file() const { return file_; }
  std::optional<RasterInput>& file() { return file_; }
  const std::string& path() const { return path_; }
  /// Unless it comes from a file.
  const Formula& formula() const { return formula_; }
  /// Lets NODATA through as NaN, without spreading it to cells whose nearest sample has a value.
  void allow_gaps() {
    if (file_) file_->may_have_gaps = true;
  }
  void allow_extrusion() {
    if (file_) file_->may_be_extruded = true;
  }
  void keep_slope() {
    if (file_) file_->keeps_slope = true;
  }
  /// A file that states another unit is converted to this one.
  void expect_unit(const std::string& unit) {
    if (file_) file_->wanted_unit = unit;
  }
  /// For stacks of arrays: the same quantity at another index of its file's leading axis; and freeing the file, until
  /// `reopen`.
  Quantity slice(int index) const;
  bool is_open() const { return array_ != nullptr; }
  void close() { array_ = {}, raster_ = {}, cache_ = {}; }
  void reopen(const Grid& grid);

  /// Opens its file, if it has one, and complains to `document` unless that suits the grid. Call this before the rest.
  void place(const Grid& grid, const Location& location, Document& document);

  /// Where its file has its samples along an axis, if they lie closer than the grid's.
  std::optional<Lattice> finer_lattice(const Grid& grid, int a) const;
  /// From here on, `sampler` gives its values on the grid. They may depend on all that `sources` stands for.
  using HostSampler = std::function<void(const Box& box, const View<double>& out)>;
  void replace_values(HostSampler sampler, const std::string& sources, Document& document);
  /// The same for values that are not worth keeping between the cases of a sweep.
  void replace_values(HostSampler sampler) { sampler_ = std::move(sampler), cache_ = {}; }
  /// All that its values on the grid depend on.
  std::string version(const Grid& grid, const Document& document) const;

  /// Calls `use` with the values on each of some blocks that make up `box`, in the memory of the domain's device.
  /// Past the user's box, the values at its edge continue.
  using BlockUser = std::function<void(const Box& block, const View<const double>& values)>;
  void sample(const Domain& domain, const Box& box, double time, const BlockUser& use) const;
  /// The same into a field.
  void fill(const Domain& domain, const Box& box, double time, const AnyView& field) const;

  /// The same into host memory. It may run on many threads at once.
  void sample_on_host(const Grid& grid, const Box& box, const View<double>& out, double time = 0) const;
  /// Its formula or file at any places.
  void sample_at(const Positions& positions, int dimension, const Box& box, const View<double>& out,
                 double time = 0) const;
  /// From the derivatives by its values at those places, x fastest, to those by the samples of its file. A formula
  /// counts as an array on the nodes. Throws InputError.
  Derivative spread(const Grid& grid, const Positions& positions, const Box& box, std::vector<double> values) const;
  /// At the cell centres of another grid over the same box, x fastest.
  std::vector<double> sketch(const Grid& coarse) const;
  std::optional<double> constant() const {
    return !file_ && !sampler_ && formula_.is_constant() ? std::optional(formula_()) : std::nullopt;
  }

  /// The range over the user's box. Collective; throws InputError for a value that is not above `floor` and up to
  /// `ceiling`, saying that it should be `expected`. Cells where `mask` is NaN do not count.
  struct Bounds {
    double floor;
    double ceiling;
    const char* expected;
  };
  ValueRange checked_range(const Domain& domain, double time, const Bounds& bounds,
                           const Quantity* mask = nullptr) const;
  /// The first cell that comes near the end of that range which is farther from zero. Collective.
  Index find_peak(const Domain& domain, double time, const ValueRange& range) const;

 private:
  ValueRange look_through(const Domain& domain, double time, const Bounds& bounds, const Quantity* mask) const;
  void cache_blocks(const std::string& version, Document& document);
  double coordinate(const Grid& grid, int a, int index) const;
  const std::vector<double>& read(const Box& block, std::vector<double>& scratch) const;
  void send_from_host(const Domain& domain, const Box& box, Buffer<double>& values, const BlockUser& use) const;
  double value_at(const Domain& domain, const Index& at, double time) const;

  std::string path_;
  std::string where_;
  Formula formula_;
  std::optional<RasterInput> file_;
  std::shared_ptr<ArrayFile> array_;
  std::shared_ptr<const Raster> raster_;
  HostSampler sampler_;
  struct BlockCache;
  std::shared_ptr<BlockCache> cache_;  ///< What earlier cases of a sweep have sampled from its file.
  Location location_{};
};

/// Accepts what `Real` can hold.
template <class Real>
inline constexpr Quantity::Bounds kFinite{-double{std::numeric_limits<Real>::max()}, std::numeric_limits<Real>::max(),
                                          "a finite number"};

}  // namespace undula
