// Named arrays that grow along time, with their coordinates: what a monitor emits.
#pragma once

#include <hdf5.h>

#include <numeric>
#include <span>

#include "src/io/output/provenance.hpp"

namespace undula {

using Shape = std::vector<hsize_t>;
using Attributes = std::map<std::string, std::string>;

/// The values of an array of text are `const char*`. Only one rank can write them.
enum class ValueType { float64, float32, text };

constexpr ValueType real_type(bool is_double) { return is_double ? ValueType::float64 : ValueType::float32; }
constexpr std::size_t bytes_of(ValueType type) { return type == ValueType::float32 ? 4 : 8; }

inline std::size_t values_in(std::span<const hsize_t> shape) {
  return std::accumulate(shape.begin(), shape.end(), std::size_t{1}, std::multiplies());
}

struct SeriesLayout {
  /// The array of the same name in another file, as a part of one that has more dimensions in front.
  struct Piece {
    std::string file;
    Shape start;
    Shape count;
    std::size_t added_dimensions = 0;
  };
  struct Coordinate {
    std::string name;
    std::vector<double> values;
    std::string along = {};  ///< The dimension whose entries it labels; empty if it is a dimension itself.
    bool is_integer = false;
    std::vector<std::string> texts = {};  ///< In place of the values.

    /// A dimension of `count` whole numbers from `first` on.
    static Coordinate numbering(const std::string& name, std::size_t count, double first = 0);
  };
  struct Array {
    std::string name;
    std::string meaning;
    ValueType type = ValueType::float64;
    std::vector<std::string> dimensions = {};  ///< After time.
    Shape chunk = {};                          ///< Time included.
    bool is_label = false;                     ///< A coordinate of the arrays that have all its dimensions.
    bool is_compressed = false;
    Attributes attributes = {};
    std::vector<Piece> pieces = {};  ///< With any, a file holds no values of it. It is NaN where there is no piece.
  };

  std::vector<Coordinate> coordinates;
  std::vector<Array> arrays;
  /// The dimension that takes the place of time in a file of spectra or modes. With none, arrays are only written.
  std::string leading = "time";
  bool is_leading_integer = false;
  Attributes attributes = {};
  std::string crs = {};  ///< That of x and y as WKT, if they have one.

  /// Those of an array, the leading one included.
  std::vector<std::string> dimensions_of(const Array& array) const;
  /// As the CF conventions have them: of an array, and of a coordinate or the leading dimension.
  Attributes attributes_of(const Array& array, const Provenance& provenance) const;
  Attributes attributes_of(const std::string& coordinate, const Provenance& provenance) const;
};

/// Every method is collective, the destructor too. Rows count once their times have been committed.
class Series {
 public:
  virtual ~Series() = default;

  virtual bool has_rows() const = 0;
  virtual void add_rows(std::size_t count) = 0;
  /// `start` counts rows from the first of those just added. A rank with nothing to write gives a count of zero.
  virtual void write(std::size_t array, Shape start, const Shape& count, ValueType type, const void* values) = 0;
  virtual void commit(std::span<const double> times) = 0;
  virtual void flush() {}

  /// What a resumed run finds in it. These are not collective.
  virtual std::size_t rows() const { return 0; }
  virtual std::vector<double> times() const { return {}; }
  virtual std::vector<double> values(std::size_t /*array*/) const { return {}; }
};

}  // namespace undula
