#include "src/io/hdf5.hpp"

#include <algorithm>
#include <memory>

namespace undula::hdf5 {
namespace {

void write_attribute(hid_t object, const char* name, hid_t type, const void* value) {
  const Handle scalar(H5Screate(H5S_SCALAR));
  const Handle attribute(H5Acreate2(object, name, type, scalar, H5P_DEFAULT, H5P_DEFAULT));
  check(H5Awrite(attribute, type, value));
}

}  // namespace

void fail() {
  std::string message;
  const auto keep_first = [](unsigned depth, const H5E_error2_t* error, void* out) -> herr_t {
    if (depth == 0 && error->desc != nullptr) *static_cast<std::string*>(out) = error->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_first, &message);
  std::erase(message, '\n');
  throw Error("HDF5: " + message);
}

std::unique_lock<std::recursive_mutex> lock() {
  static std::recursive_mutex library;
  return std::unique_lock(library);
}

Handle file_access() {
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  Handle access(H5Pcreate(H5P_FILE_ACCESS));
  check(H5Pset_file_locking(access, false, true));
  return access;
}

Handle space(const Shape& shape) {
  return Handle(H5Screate_simple(static_cast<int>(shape.size()), shape.data(), nullptr));
}

Shape shape_of(hid_t dataset) {
  const Handle whole(H5Dget_space(dataset));
  Shape shape(check(H5Sget_simple_extent_ndims(whole)));
  check(H5Sget_simple_extent_dims(whole, shape.data(), nullptr));
  return shape;
}

Handle selection(hid_t dataset, const Shape& start, const Shape& count) {
  Handle whole(H5Dget_space(dataset));
  check(std::ranges::count(count, 0) > 0
            ? H5Sselect_none(whole)
            : H5Sselect_hyperslab(whole, H5S_SELECT_SET, start.data(), nullptr, count.data(), nullptr));
  return whole;
}

void set_attribute(hid_t object, const char* name, const std::string& text) {
  const Handle type(H5Tcopy(H5T_C_S1));
  check(H5Tset_size(type, text.size() + 1));
  check(H5Tset_cset(type, H5T_CSET_UTF8));
  write_attribute(object, name, type, text.c_str());
}

void set_attribute(hid_t object, const char* name, int number) {
  write_attribute(object, name, H5T_NATIVE_INT, &number);
}

std::string text_attribute(hid_t object, const char* name) {
  if (check(H5Aexists(object, name)) == 0) return {};
  const Handle attribute(H5Aopen(object, name, H5P_DEFAULT));
  const Handle type(H5Aget_type(attribute));
  if (check(H5Tis_variable_str(type)) > 0) {
    char* text = nullptr;
    check(H5Aread(attribute, type, &text));
    const std::unique_ptr<char, decltype(&H5free_memory)> owner(text, H5free_memory);
    return text != nullptr ? text : "";
  }
  std::vector<char> text(H5Tget_size(type) + 1);
  check(H5Aread(attribute, type, text.data()));
  return text.data();
}

std::vector<std::string> names_in(hid_t file) {
  std::vector<std::string> names;
  const auto collect = [](hid_t /*group*/, const char* name, const H5L_info_t* /*link*/, void* out) -> herr_t {
    static_cast<std::vector<std::string>*>(out)->emplace_back(name);
    return 0;
  };
  check(H5Literate(file, H5_INDEX_CRT_ORDER, H5_ITER_INC, nullptr, collect, &names));
  return names;
}

template <class Real>
std::vector<Real> read_whole(hid_t dataset) {
  const auto library = hdf5::lock();
  const hid_t type = sizeof(Real) == 8 ? H5T_NATIVE_DOUBLE : H5T_NATIVE_FLOAT;
  std::vector<Real> values(check(H5Sget_simple_extent_npoints(Handle(H5Dget_space(dataset)))));
  if (!values.empty()) check(H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data()));
  return values;
}

template std::vector<float> read_whole(hid_t);
template std::vector<double> read_whole(hid_t);

}  // namespace undula::hdf5
