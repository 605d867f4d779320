#include "src/io/output/checkpoint_file.hpp"

#include <fmt/format.h>
#include <hdf5_hl.h>

#include <cstring>
#include <numeric>
#include <unordered_map>

#include "kernels/core/field_ops.hpp"
#include "src/device/launch.hpp"
#include "src/formula/spelling.hpp"
#include "src/io/output/disk.hpp"
#include "src/io/output/result_file.hpp"
#include "src/io/text_file.hpp"
#include "src/mesh/boxes.hpp"

namespace undula {
namespace {

using hdf5::check;
using hdf5::Handle;

constexpr std::int64_t kValuesAtOnce = 1 << 22;
constexpr const char* kChecksum = "checksum";

template <class T>
hid_t type_of() {
  if constexpr (std::is_floating_point_v<T>) return sizeof(T) == 8 ? H5T_NATIVE_DOUBLE : H5T_NATIVE_FLOAT;
  return sizeof(T) == 8 ? H5T_NATIVE_INT64 : H5T_NATIVE_UINT8;
}

std::vector<Box> parts_of(const Box& box) { return box.empty() ? std::vector<Box>() : slabs(box, kValuesAtOnce); }

hdf5::Shape extents(const Box& box) {
  return {hsize_t(box.extent(3)), hsize_t(box.extent(2)), hsize_t(box.extent(1)), hsize_t(box.extent(0))};
}

Box box_of(hid_t dataset) {
  const hdf5::Shape shape = hdf5::shape_of(dataset);
  Box box;
  for (int a = 0; a < kMaxAxes; ++a) box.upper[a] = static_cast<int>(shape.at(kMaxAxes - 1 - a));
  return box;
}

Handle selection(hid_t dataset, const Box& whole, const Box& part) {
  return hdf5::selection(dataset, extents({whole.lower, part.lower}), extents(part));
}

void read(hid_t dataset, hid_t type, const Box& whole, const Box& part, void* values) {
  if (!part.empty())
    check(H5Dread(dataset, type, hdf5::space(extents(part)), selection(dataset, whole, part), H5P_DEFAULT, values));
}

/// A sum of hashes of each value and its place, which does not depend on how the array was split.
std::uint64_t checksum(const Box& whole, const Box& part, const void* values, std::size_t bytes_each) {
  const auto places = View<char>::dense(nullptr, whole);
  const auto sum_of = [&]<class Word>(Word /*type*/) {
    std::uint64_t sum = 0;
    for (std::int64_t row = 0; row < part.rows(); ++row) {
      const std::uint64_t first = places.offset(part.row_start(row)) + 1;
      for (int i = 0; i < part.extent(0); ++i) {
        Word word;
        std::memcpy(&word, static_cast<const char*>(values) + (row * part.extent(0) + i) * sizeof word, sizeof word);
        const std::uint64_t mixed = (word + (first + i) * 0x9e3779b97f4a7c15ULL) * 0xbf58476d1ce4e5b9ULL;
        sum += mixed ^ mixed >> 29U;
      }
    }
    return sum;
  };
  return bytes_each == 8 ? sum_of(std::uint64_t{}) : bytes_each == 4 ? sum_of(std::uint32_t{}) : sum_of(std::uint8_t{});
}

std::uint64_t total(const Communicator& communicator, std::uint64_t mine) {
  const std::vector<std::uint64_t> all = communicator.all_gather(mine);
  return std::accumulate(all.begin(), all.end(), std::uint64_t{0});
}

Box bounds(const Communicator& communicator, const Box& mine) {
  Box whole;
  for (const Box& box : communicator.all_gather(mine)) {
    if (whole.empty()) whole = box;
    for (int a = 0; a < kMaxAxes && !box.empty(); ++a)
      whole = whole.with(a, std::min(whole.lower[a], box.lower[a]), std::max(whole.upper[a], box.upper[a]));
  }
  return whole.empty() ? Box{} : whole;
}

}  // namespace

CheckpointFile::CheckpointFile(const std::filesystem::path& path, const Domain& domain)
    : Archive(domain, true), path_(path) {
  const auto library = hdf5::lock();
  const auto attempt = [&](const std::function<void()>& work) {
    domain.communicator.agree([&] {
      try {
        work();
      } catch (const InputError&) {
        throw;
      } catch (const std::exception& error) {
        throw InputError(fmt::format("{} is damaged ({}); restore it, or start afresh with --overwrite",
                                     quote(path.string()), error.what()));
      }
    });
  };
  std::vector<std::string> names;
  attempt([&] {
    file_ = Handle(H5Fopen(path.c_str(), H5F_ACC_RDONLY, hdf5::file_access()));
    int version = 0;
    check(H5LTget_attribute_int(file_, "/", "format_version", &version));
    if (version > kFormatVersion)
      throw InputError(fmt::format("{} has format {}, and this Undula reads up to {}", quote(path.string()), version,
                                   kFormatVersion));
    names = hdf5::names_in(file_);
  });
  for (const std::string& name : names) {
    std::uint64_t rest = 0;
    attempt([&] { rest = unexplained(name); });
    rest = total(domain.communicator, rest);
    attempt([&] {
      if (rest != 0) throw std::runtime_error(fmt::format("{} fails its checksum", name));
    });
  }
}

std::uint64_t CheckpointFile::unexplained(const std::string& name) const {
  const Handle data = dataset(name);
  const Handle type(H5Dget_type(data));
  const Box whole = box_of(data);
  const std::vector<Box> parts = parts_of(whole);
  std::uint64_t rest = 0;
  if (domain_.communicator.is_root())
    check(H5Aread(Handle(H5Aopen(data, kChecksum, H5P_DEFAULT)), H5T_NATIVE_UINT64, &rest));
  std::vector<char> values;
  for (std::size_t n = domain_.communicator.rank(); n < parts.size(); n += domain_.communicator.size()) {
    values.resize(parts[n].size() * H5Tget_size(type));
    read(data, type, whole, parts[n], values.data());
    rest -= checksum(whole, parts[n], values.data(), H5Tget_size(type));
  }
  return rest;
}

CheckpointFile::CheckpointFile(const std::filesystem::path& path, const Domain& domain, const Provenance& provenance)
    : Archive(domain, false), path_(path) {
  const auto library = hdf5::lock();
  if (domain.communicator.is_root()) check(H5Fflush(create_result_file(draft_of(path), provenance), H5F_SCOPE_LOCAL));
  domain.communicator.barrier();
  file_ = reopen_result_file(draft_of(path), domain.communicator);
}

void CheckpointFile::commit() {
  auto library = hdf5::lock();
  check(H5Fflush(file_, H5F_SCOPE_LOCAL));
  file_ = {};
  library.unlock();
  domain_.communicator.barrier();
  if (!domain_.communicator.is_root()) return;
  send_to_disk(draft_of(path_));
  std::filesystem::rename(draft_of(path_), path_);
}

bool CheckpointFile::has(const std::string& name) const {
  const auto library = hdf5::lock();
  return !restores_ || check(H5Lexists(file_, (prefix_ + name).c_str(), H5P_DEFAULT)) > 0;
}

Handle CheckpointFile::dataset(const std::string& name) const {
  return Handle(H5Dopen2(file_, (prefix_ + name).c_str(), H5P_DEFAULT));
}

void CheckpointFile::write(const std::string& name, hid_t type, const Box& whole, const Box& mine, const Mover& stage) {
  const Handle creation(H5Pcreate(H5P_DATASET_CREATE));
  check(H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER));
  const Handle data(H5Dcreate2(file_, (prefix_ + name).c_str(), type, hdf5::space(extents(whole)), H5P_DEFAULT,
                               creation, H5P_DEFAULT));
  // Some MPI libraries report no write that fails for lack of room.
  if (domain_.communicator.size() > 1 && domain_.communicator.is_root() && !whole.empty())
    reserve_on_disk(draft_of(path_), H5Dget_offset(data), H5Dget_offset(data) + H5Dget_storage_size(data));
  std::uint64_t sum = 0;
  for (const Box& part : parts_of(mine)) {
    const void* values = stage(part);
    check(H5Dwrite(data, type, hdf5::space(extents(part)), selection(data, whole, part), H5P_DEFAULT, values));
    sum += checksum(whole, part, values, H5Tget_size(type));
  }
  sum = total(domain_.communicator, sum);
  const Handle attribute(
      H5Acreate2(data, kChecksum, H5T_STD_U64LE, Handle(H5Screate(H5S_SCALAR)), H5P_DEFAULT, H5P_DEFAULT));
  check(H5Awrite(attribute, H5T_NATIVE_UINT64, &sum));
}

void CheckpointFile::visit_list(const std::string& name, AnyList values) {
  const auto library = hdf5::lock();
  const auto move = [&]<class T>(std::vector<T>* list) {
    if (restores_) {
      const Handle data = dataset(name);
      const Box whole = box_of(data);
      list->resize(whole.size());
      return read(data, type_of<T>(), whole, whole, list->data());
    }
    const Box mine = Box::line(domain_.communicator.is_root() ? static_cast<int>(list->size()) : 0);
    write(name, type_of<T>(), bounds(domain_.communicator, mine), mine,
          [&](const Box& part) { return list->data() + part.lower[0]; });
  };
  std::visit(move, values);
}

void CheckpointFile::field(const std::string& name, const AnyView& values, const Box& mine) {
  const auto library = hdf5::lock();
  const Box whole = bounds(domain_.communicator, mine);
  const auto move = [&]<class Real>(const View<Real>& view) {
    const auto staged = [&](const Box& part) {
      return View<Real>::dense(
          reinterpret_cast<Real*>(staging_.reserve(domain_.device(), part.size() * sizeof(Real), Space::pinned)), part);
    };
    const auto copy = [&](const Box& part, const View<Real>& from, const View<Real>& to) {
      for_each(domain_.stream, part, Extract<Real>{from, to, {}, {1, 1, 1, 1}});
      domain_.stream.synchronize();
      return to.data;
    };
    if (!restores_)
      return write(name, type_of<Real>(), whole, mine, [&](const Box& part) { return copy(part, view, staged(part)); });
    const Handle data = dataset(name);
    if (extents(box_of(data)) != extents(whole))
      throw InputError(fmt::format("{}{} has another shape in {}", prefix_, name, quote(path_.string())));
    for (const Box& part : parts_of(mine)) {
      read(data, type_of<Real>(), whole, part, staged(part).data);
      copy(part, staged(part), view);
    }
  };
  std::visit(move, values);
}

void CheckpointFile::records(const std::string& name, const std::vector<std::int64_t>& keys,
                             std::vector<double>& values, int width) {
  const auto library = hdf5::lock();
  const auto rows = [](int columns, const Box& part) { return part.with(0, 0, columns); };
  if (!restores_) {
    const std::vector<std::size_t> counts = domain_.communicator.all_gather(keys.size());
    const auto before = [&](int rank) {
      return static_cast<int>(std::accumulate(counts.begin(), counts.begin() + rank, std::size_t{0}));
    };
    const Box whole = Box::plane(0, 0, 1, before(domain_.communicator.size()));
    const Box mine = whole.with(1, before(domain_.communicator.rank()), before(domain_.communicator.rank() + 1));
    write(name + ".keys", H5T_NATIVE_INT64, whole, mine,
          [&](const Box& part) { return &keys[part.lower[1] - mine.lower[1]]; });
    write(name, H5T_NATIVE_DOUBLE, rows(width, whole), rows(width, mine),
          [&](const Box& part) { return &values[std::int64_t{width} * (part.lower[1] - mine.lower[1])]; });
    return;
  }
  std::unordered_map<std::int64_t, std::size_t> places;
  for (std::size_t n = 0; n < keys.size(); ++n) places[keys[n]] = n;
  const Handle stored_keys = dataset(name + ".keys");
  const Handle stored_values = dataset(name);
  const Box whole = box_of(stored_keys);
  for (const Box& part : parts_of(keys.empty() ? Box{} : whole)) {
    std::vector<std::int64_t> some_keys(part.size());
    std::vector<double> some_values(part.size() * width);
    read(stored_keys, H5T_NATIVE_INT64, whole, part, some_keys.data());
    read(stored_values, H5T_NATIVE_DOUBLE, whole, rows(width, part), some_values.data());
    for (std::size_t n = 0; n < some_keys.size(); ++n) {
      if (const auto place = places.find(some_keys[n]); place != places.end())
        std::copy_n(&some_values[n * width], width, &values[place->second * width]);
    }
  }
}

}  // namespace undula
