#include "src/solvers/wigner/number/given_matrix.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "src/io/data/raster_input.hpp"
#include "src/solvers/wigner/number/number_matrix.hpp"

namespace undula::wigner {
namespace {

/// Of a series in time, one slice.
void read_file(const RasterInput& input, NumberArray& array) {
  const std::unique_ptr<ArrayFile> file = input.open();
  ArrayIndex count;
  for (const ArrayAxis& axis : file->axes()) count.push_back(axis.count);
  ArrayIndex start(count.size());
  const bool is_series = !count.empty() && (input.index || file->axes()[0].name == "time");
  if (is_series) {
    const int index = input.index.value_or(-1);
    start[0] = index < 0 ? count[0] + index : index;
    if (start[0] < 0 || start[0] >= count[0])
      throw InputError(fmt::format("there is no slice {}: the array has {}", index, count[0]));
    count[0] = 1;
  }
  double size = 1;
  for (const std::int64_t each : count) size *= static_cast<double>(each);
  if (size > 1.0 * kMostNumberStates * kMostNumberStates) throw InputError(too_many_states(kMostNumberStates));
  if (size == 0) throw InputError("the array is empty");
  const ArrayWindow window = file->read(start, count);
  array.values.resize(static_cast<std::size_t>(size));
  for (std::int64_t n = 0; n < std::ssize(array.values); ++n) {
    std::int64_t offset = 0;
    std::int64_t rest = n;
    for (std::size_t a = count.size(); a-- > 0; rest /= count[a]) offset += rest % count[a] * window.strides[a];
    array.values[n] = window.values[offset];
  }
  array.shape.assign(count.begin() + (is_series ? 1 : 0), count.end());
}

}  // namespace

void NumberArray::read_plain(const Value& value) {
  if (value.node.type != Node::Type::array) value.reject("a list of numbers, or { file = ... }");
  for (const Node* list = &value.node; list->type == Node::Type::array; list = list->children.data()) {
    if (list->children.empty()) value.reject("a list with something in it");
    shape.push_back(std::ssize(list->children));
  }
  read_list(value, 0);
}

void NumberArray::read_list(const Value& value, std::size_t depth) {
  if (depth == shape.size()) return values.push_back(value.number());
  if (value.node.type != Node::Type::array || std::ssize(value.node.children) != shape[depth])
    value.reject(fmt::format("a list of {}, like the first", shape[depth]));
  for (Node& item : value.node.children) read_list({item, value.path, value.key, value.document}, depth + 1);
}

void NumberArray::describe(Section& section) {
  section.about("Lists of numbers, or a table with these keys.");
  const auto input = std::make_shared<RasterInput>();
  section.required("file", input->file, "An array in HDF5, netCDF or NumPy (.npy) form.");
  section.optional("dataset", input->dataset, "HDF5 and netCDF: the array's name, unless the file has only one.");
  section.optional("index", input->index,
                   "The slice of an array with one more, leading axis; by default the last time.");
  section.then([this, input, document = section.document()] {
    input->memory = document->array_named(input->file);
    read_file(*input, *this);
  });
}

void GivenMatrix::describe(Section& section, bool is_ket) {
  is_ket_ = is_ket;
  section.about(is_ket ? "A pure state by its amplitudes ⟨n|ψ⟩, or ⟨n1, n2|ψ⟩ for two modes. It is normalised."
                       : "A density matrix ⟨n|ρ|n′⟩, or ⟨n1, n2|ρ|n1′, n2′⟩ with four axes. It is normalised.");
  section.optional("real", real_, "Zero if left out.");
  section.optional("imaginary", imaginary_, "Likewise.");
}

void GivenMatrix::place(int freedoms) {
  if (!real_ && !imaginary_) throw InputError("needs real or imaginary");
  std::vector<std::int64_t> shape = (real_ ? real_ : imaginary_)->shape;
  if (imaginary_ && imaginary_->shape != shape) throw InputError("real and imaginary differ in shape");
  if (is_ket_ && std::ssize(shape) == freedoms + 1 && shape.back() == 1) shape.pop_back();  // A column.
  if (std::ssize(shape) != (is_ket_ ? 1 : 2) * freedoms ||
      !std::equal(shape.begin() + freedoms, shape.end(), shape.begin())) {
    const char* const each = freedoms == 1 ? "N" : "N1, N2";
    throw InputError(fmt::format("its shape is [{}]; on this mesh, a ket has [{}] and a matrix [{}, {}]",
                                 fmt::join(shape, ", "), each, each, each));
  }
  const Sizes sizes{static_cast<int>(shape[0]), freedoms > 1 ? static_cast<int>(shape[1]) : 1};
  const int count = count_of(sizes);
  if (count > kMostNumberStates) throw InputError(too_many_states(kMostNumberStates));
  Eigen::MatrixXcd given = Eigen::MatrixXcd::Zero(is_ket_ ? 1 : count, count);
  if (real_) given.real() = Eigen::MatrixXd::Map(real_->values.data(), given.rows(), count);
  if (imaginary_) given.imag() = Eigen::MatrixXd::Map(imaginary_->values.data(), given.rows(), count);
  if (!given.allFinite()) throw InputError("some of its values are missing, NaN or infinite");
  given.transposeInPlace();
  if (is_ket_) given = given * given.adjoint();
  const double trace = given.trace().real();
  if (!(trace > 0)) throw InputError(fmt::format("its norm is {:.3g}", trace));
  if ((given - given.adjoint()).norm() > 1e-4 * trace) throw InputError("it is not Hermitian, as a density matrix is");
  const NumberMatrix whole{sizes, (given + given.adjoint()) / (2 * trace)};
  matrix_ = std::make_shared<NumberMatrix>(whole.resized(whole.filled(1e-16)));
}

}  // namespace undula::wigner
