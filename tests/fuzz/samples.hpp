// Random valid inputs in random ordinary styles, with what each stands for. The unit tests read them back, and the
// fuzzer starts from them.
#pragma once

#include "src/io/data/array_file.hpp"
#include "tests/unit/random.hpp"

namespace undula {

/// Writes a file into a folder that lasts as long as the process.
std::filesystem::path scratch_file(const std::string& name, std::string_view bytes);

struct FormulaSample {
  std::string text;  ///< With only the brackets that the order of the operators needs.
  double value = 0;  ///< At x = 3 and y = 0.5.
  int binding = 0;   ///< How tightly its outermost operator binds.
};
FormulaSample random_formula(Random& random, int depth);

using Columns = std::vector<std::vector<double>>;
/// Multiples of 1/4 from 1 to 100, which every format holds exactly. The first column rises.
Columns random_columns(Random& random, std::size_t count);
std::string table_text(Random& random, const std::vector<std::string>& headings, const Columns& columns);

struct ArraySample {
  std::string bytes;
  ArrayIndex shape;
  std::vector<double> values;  ///< The last axis is fastest. NaN is missing.
  /// For a format that places its samples: the first one, which is at the top left, and the distance to the next.
  Vertex first{};
  double spacing = 0;
};
ArraySample random_ascii_grid(Random& random);
ArraySample random_numpy(Random& random);
ArraySample random_segy(Random& random);

/// Of triangles whose corners are the rows of `xyz`, three at a time.
std::string stl_bytes(Random& random, const Columns& xyz);
std::string geojson_text(Random& random, const std::vector<std::vector<Vertex>>& rings);

}  // namespace undula
