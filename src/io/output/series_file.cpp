#include "src/io/output/series_file.hpp"

#include <fmt/format.h>
#include <hdf5_hl.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "src/formula/spelling.hpp"
#include "src/io/output/disk.hpp"
#include "src/io/text_file.hpp"

namespace undula {
namespace {

using hdf5::check;
using hdf5::Handle;

constexpr unsigned kTracked = H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED;
constexpr hsize_t kTimesPerChunk = 1024;

void set_attributes(hid_t object, const Attributes& attributes) {
  for (const auto& [name, text] : attributes) hdf5::set_attribute(object, name.c_str(), text);
}

/// With a `chunk`, the first axis is unlimited.
Handle create_dataset(hid_t file, const std::string& name, hid_t type, const Shape& shape, const Shape& chunk,
                      bool is_compressed = false) {
  const Handle creation(H5Pcreate(H5P_DATASET_CREATE));
  check(H5Pset_attr_creation_order(creation, kTracked));
  check(H5Pset_obj_track_times(creation, false));
  Shape most = shape;
  if (!chunk.empty()) {
    most[0] = H5S_UNLIMITED;
    check(H5Pset_chunk(creation, static_cast<int>(chunk.size()), chunk.data()));
  }
  if (is_compressed) {
    check(H5Pset_shuffle(creation));
    check(H5Pset_deflate(creation, 1));  // Higher levels gain little on the low bits of a field.
  }
  check(H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY));  // As parallel writers need.
  if (H5Tget_class(type) != H5T_STRING) check(H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER));
  const Handle space(H5Screate_simple(static_cast<int>(shape.size()), shape.data(), most.data()));
  // The later format indexes chunks in an array, whose entries never move. The earlier one's tree splits its nodes in
  // place, and so loses old rows if a write fails half way.
  if (!chunk.empty()) check(H5Fset_libver_bounds(file, H5F_LIBVER_V110, H5F_LIBVER_V110));
  Handle dataset(H5Dcreate2(file, name.c_str(), type, space, H5P_DEFAULT, creation, H5P_DEFAULT));
  if (!chunk.empty()) check(H5Fset_libver_bounds(file, H5F_LIBVER_V18, H5F_LIBVER_V110));
  return dataset;
}

Handle create_virtual_dataset(hid_t file, const SeriesLayout::Array& array, const Shape& shape) {
  const Handle creation(H5Pcreate(H5P_DATASET_CREATE));
  check(H5Pset_attr_creation_order(creation, kTracked));
  check(H5Pset_obj_track_times(creation, false));
  const double missing = NAN;
  check(H5Pset_fill_value(creation, H5T_NATIVE_DOUBLE, &missing));
  const Handle whole = hdf5::space(shape);
  for (const SeriesLayout::Piece& piece : array.pieces) {
    check(H5Sselect_hyperslab(whole, H5S_SELECT_SET, piece.start.data(), nullptr, piece.count.data(), nullptr));
    const Shape own(piece.count.begin() + static_cast<std::ptrdiff_t>(piece.added_dimensions), piece.count.end());
    // HDF5 takes a % in these names for a pattern, but neither a case's folder nor a monitor's name has one.
    check(H5Pset_virtual(creation, whole, piece.file.c_str(), array.name.c_str(), hdf5::space(own)));
  }
  return Handle(H5Dcreate2(file, array.name.c_str(), stored_type(array.type), hdf5::space(shape), H5P_DEFAULT, creation,
                           H5P_DEFAULT));
}

Handle write_coordinate(hid_t file, const SeriesLayout::Coordinate& coordinate) {
  if (coordinate.texts.empty()) {
    Handle dataset = create_dataset(file, coordinate.name, coordinate.is_integer ? H5T_STD_I64LE : H5T_IEEE_F64LE,
                                    {coordinate.values.size()}, {});
    check(H5Dwrite(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, coordinate.values.data()));
    return dataset;
  }
  std::vector<const char*> texts(coordinate.texts.size());
  std::ranges::transform(coordinate.texts, texts.begin(), &std::string::c_str);
  Handle dataset = create_dataset(file, coordinate.name, stored_type(ValueType::text), {texts.size()}, {});
  check(H5Dwrite(dataset, stored_type(ValueType::text), H5S_ALL, H5S_ALL, H5P_DEFAULT, texts.data()));
  return dataset;
}

/// As the CF conventions have it.
void write_grid_mapping(hid_t file, const std::string& wkt) {
  const Handle mapping = create_dataset(file, "crs", H5T_STD_I32LE, {}, {});
  const int nothing = 0;
  check(H5Dwrite(mapping, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, &nothing));
  hdf5::set_attribute(mapping, "crs_wkt", wkt);
}

void write_skeleton(hid_t file, const SeriesLayout& layout, const Provenance& provenance) {
  set_attributes(file, layout.attributes);
  std::map<std::string, Handle> scales;
  if (!layout.leading.empty()) {
    scales[layout.leading] = create_dataset(
        file, layout.leading, layout.is_leading_integer ? H5T_STD_I64LE : H5T_IEEE_F64LE, {0}, {kTimesPerChunk});
    check(H5DSset_scale(scales[layout.leading], layout.leading.c_str()));
  }
  for (const SeriesLayout::Coordinate& coordinate : layout.coordinates) {
    const Handle& dataset = scales[coordinate.name] = write_coordinate(file, coordinate);
    check(coordinate.along.empty() ? H5DSset_scale(dataset, coordinate.name.c_str())
                                   : H5DSattach_scale(dataset, scales.at(coordinate.along), 0));
  }
  for (const auto& [name, dataset] : scales) set_attributes(dataset, layout.attributes_of(name, provenance));
  if (!layout.crs.empty()) write_grid_mapping(file, layout.crs);
  for (const SeriesLayout::Array& array : layout.arrays) {
    const std::vector<std::string> dimensions = layout.dimensions_of(array);
    Shape shape;
    for (const std::string& dimension : dimensions) shape.push_back(hdf5::shape_of(scales.at(dimension))[0]);
    const Handle dataset = !array.pieces.empty()
                               ? create_virtual_dataset(file, array, shape)
                               : create_dataset(file, array.name, stored_type(array.type), shape,
                                                layout.leading.empty() ? Shape{} : array.chunk, array.is_compressed);
    for (unsigned n = 0; n < shape.size(); ++n) check(H5DSattach_scale(dataset, scales.at(dimensions[n]), n));
    set_attributes(dataset, layout.attributes_of(array, provenance));
  }
}

void set_rows(hid_t dataset, hsize_t rows) {
  Shape shape = hdf5::shape_of(dataset);
  shape[0] = rows;
  check(H5Dset_extent(dataset, shape.data()));
}

/// In whole chunks.
hsize_t most_bytes_of_rows(hid_t dataset, hsize_t rows) {
  Shape shape = hdf5::shape_of(dataset);
  shape[0] = rows;
  Shape chunk(shape.size());
  check(H5Pget_chunk(Handle(H5Dget_create_plist(dataset)), static_cast<int>(chunk.size()), chunk.data()));
  hsize_t bytes = H5Tget_size(Handle(H5Dget_type(dataset)));
  for (std::size_t a = 0; a < shape.size(); ++a) bytes *= (shape[a] + chunk[a] - 1) / chunk[a] * chunk[a];
  return bytes;
}

/// Of the datasets that grow, with time first.
std::vector<std::string> growing_names(const SeriesLayout& layout) {
  std::vector<std::string> names{layout.leading};
  for (const SeriesLayout::Array& array : layout.arrays) names.push_back(array.name);
  return names;
}

/// Drops the rows after the first `rows`. False if the file's index of them is torn.
bool cut_back(const std::filesystem::path& path, const SeriesLayout& layout, hsize_t rows) {
  try {
    const Handle file(H5Fopen(path.c_str(), H5F_ACC_RDWR, hdf5::file_access()));
    // What an interrupted flush has pointed to must not be given out again.
    check(H5Fincrement_filesize(file, 0));
    for (const std::string& name : growing_names(layout)) {
      set_rows(Handle(H5Dopen2(file, name.c_str(), H5P_DEFAULT)), rows);
      check(H5Fflush(file, H5F_SCOPE_LOCAL));
    }
    return true;
  } catch (const hdf5::Error&) {
    return false;
  }
}

void copy_rows(hid_t from, hid_t to, hsize_t rows) {
  constexpr hsize_t kValuesCopiedAtOnce = 1 << 22;
  set_rows(to, rows);
  const Shape shape = hdf5::shape_of(to);
  const Handle type(H5Dget_type(to));
  Shape count = shape;
  for (hsize_t& extent : count) {
    while (values_in(count) > kValuesCopiedAtOnce && extent > 1) extent = (extent + 1) / 2;
  }
  std::vector<char> values(values_in(count) * H5Tget_size(type));
  for (Shape start(shape.size()); start[0] < rows;) {
    Shape part = count;
    for (std::size_t a = 0; a < part.size(); ++a) part[a] = std::min(part[a], shape[a] - start[a]);
    check(H5Dread(from, type, hdf5::space(part), hdf5::selection(from, start, part), H5P_DEFAULT, values.data()));
    check(H5Dwrite(to, type, hdf5::space(part), hdf5::selection(to, start, part), H5P_DEFAULT, values.data()));
    std::size_t a = start.size() - 1;
    for (; (start[a] += count[a]) >= shape[a] && a > 0; --a) start[a] = 0;
  }
}

/// Replaces the file by one that has its first `rows` rows.
void start_anew(const std::filesystem::path& path, const SeriesLayout& layout, const Provenance& provenance,
                hsize_t rows) {
  {
    const Handle file = create_result_file(draft_of(path), provenance, !layout.attributes.contains("input"));
    write_skeleton(file, layout, provenance);
    const Handle old = rows > 0 ? Handle(H5Fopen(path.c_str(), H5F_ACC_RDONLY, hdf5::file_access())) : Handle();
    for (const std::string& name : rows > 0 ? growing_names(layout) : std::vector<std::string>())
      copy_rows(Handle(H5Dopen2(old, name.c_str(), H5P_DEFAULT)), Handle(H5Dopen2(file, name.c_str(), H5P_DEFAULT)),
                rows);
    check(H5Fflush(file, H5F_SCOPE_LOCAL));
  }
  if (rows > 0) send_to_disk(draft_of(path));
  std::filesystem::rename(draft_of(path), path);
}

}  // namespace

Handle stored_type(ValueType of) {
  const auto library = hdf5::lock();
  Handle type(H5Tcopy(of == ValueType::text ? H5T_C_S1 : of == ValueType::float64 ? H5T_IEEE_F64LE : H5T_IEEE_F32LE));
  if (of != ValueType::text) return type;
  check(H5Tset_size(type, H5T_VARIABLE));
  check(H5Tset_cset(type, H5T_CSET_UTF8));
  return type;
}

std::int64_t stored_rows(const std::filesystem::path& path) {
  const auto library = hdf5::lock();
  try {
    const Handle file(H5Fopen(path.c_str(), H5F_ACC_RDONLY, hdf5::file_access()));
    return static_cast<std::int64_t>(hdf5::shape_of(Handle(H5Dopen2(file, "time", H5P_DEFAULT))).at(0));
  } catch (const hdf5::Error&) {
    return -1;
  }
}

std::vector<double> stored_values(const std::filesystem::path& path, const std::string& array) {
  const auto library = hdf5::lock();
  const Handle file(H5Fopen(path.c_str(), H5F_ACC_RDONLY, hdf5::file_access()));
  return hdf5::read_whole(Handle(H5Dopen2(file, array.c_str(), H5P_DEFAULT)));
}

template <class Work>
void SeriesFile::explained(const Work& work) const {
  const auto library = hdf5::lock();
  try {
    work();
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format("cannot write {}: {}", quote(path_.string()), error.what()));
  }
}

SeriesFile::SeriesFile(std::filesystem::path path, const SeriesLayout& layout, const Provenance& provenance,
                       const Communicator& communicator)
    : path_(std::move(path)),
      is_root_(communicator.is_root()),
      is_shared_(communicator.size() > 1),
      journal_(layout.leading == "time" ? provenance.journal : nullptr) {
  const bool goes_on = journal_ != nullptr && journal_->rows.contains(path_.filename());
  if (goes_on) rows_ = journal_->rows.at(path_.filename());
  explained([&] {
    if (is_root_ && !(goes_on && cut_back(path_, layout, rows_))) start_anew(path_, layout, provenance, rows_);
    communicator.barrier();
    open(layout, communicator);
  });
}

void SeriesFile::open(const SeriesLayout& layout, const Communicator& communicator) {
  transfer_ = Handle(H5Pcreate(H5P_DATASET_XFER));
  if (communicator.size() > 1) check(H5Pset_dxpl_mpio(transfer_, H5FD_MPIO_COLLECTIVE));
  if (is_root_) reserve_on_disk(path_, 0, reserved_ = std::filesystem::file_size(path_));
  file_ = reopen_result_file(path_, communicator);
  // With no cache, a time that cannot be written fails before its row counts as complete.
  const Handle uncached(H5Pcreate(H5P_DATASET_ACCESS));
  check(H5Pset_chunk_cache(uncached, 0, 0, 1));
  if (!layout.leading.empty()) time_ = Handle(H5Dopen2(file_, layout.leading.c_str(), uncached));
  for (const SeriesLayout::Array& array : layout.arrays)
    arrays_.emplace_back(H5Dopen2(file_, array.name.c_str(), H5P_DEFAULT));
  time_.leave_open_on_failure();
  for (Handle& array : arrays_) array.leave_open_on_failure();
}

/// Some MPI libraries report no write that fails for lack of room, and a flush must not fail half way for it.
void SeriesFile::reserve(hsize_t added_rows) {
  if (!is_root_) return;
  hsize_t end = reserved_;
  if (!is_shared_) {
    check(H5Fget_filesize(file_, &end));
  } else if (added_rows > 0) {
    // HDF5 does not tell the end of a shared file, but cuts the file back to it at each flush.
    constexpr hsize_t kForIndices = 1 << 16;
    for (const Handle& array : arrays_) end += most_bytes_of_rows(array, added_rows) + kForIndices;
  }
  reserve_on_disk(path_, reserved_, end);
  reserved_ = end;
}

void SeriesFile::add_rows(std::size_t count) {
  explained([&] {
    for (const Handle& array : arrays_) set_rows(array, rows_ + count);
    reserve(count);
  });
}

void SeriesFile::write(std::size_t array, Shape start, const Shape& count, ValueType type, const void* values) {
  start[0] += rows_;
  explained([&] {
    check(H5Dwrite(arrays_[array], stored_type(type), hdf5::space(count), hdf5::selection(arrays_[array], start, count),
                   transfer_, values));
  });
}

void SeriesFile::flush() {
  explained([&] {
    reserve(0);
    check(H5Fflush(file_, H5F_SCOPE_LOCAL));
    if (is_shared_ && is_root_) reserved_ = std::filesystem::file_size(path_);
  });
}

void SeriesFile::commit(std::span<const double> times) {
  flush();
  explained([&] {
    set_rows(time_, rows_ + times.size());
    const Shape count{is_root_ ? times.size() : 0};
    check(H5Dwrite(time_, H5T_NATIVE_DOUBLE, hdf5::space(count), hdf5::selection(time_, {rows_}, count), transfer_,
                   times.data()));
  });
  flush();
  rows_ += times.size();
  if (journal_ != nullptr) journal_->rows[path_.filename()] = static_cast<std::int64_t>(rows_);
}

}  // namespace undula
