#include "src/io/output/stack.hpp"

#include <hdf5_hl.h>

#include <algorithm>
#include <cmath>

#include "src/device/threads.hpp"
#include "src/io/output/stack_layout.hpp"

namespace undula {
namespace {

using hdf5::check;
using hdf5::Handle;
using Item = StackLayout::Item;

Handle open_part(const std::filesystem::path& path) {
  return path.empty() ? Handle() : Handle(H5Fopen(path.c_str(), H5F_ACC_RDONLY, hdf5::file_access()));
}

Item describe(hid_t dataset, const std::string& name) {
  const Handle type(H5Dget_type(dataset));
  Item item{name,
            {},
            hdf5::text_attribute(dataset, "long_name"),
            hdf5::text_attribute(dataset, "units"),
            H5Tget_size(type) == 4,
            H5Tget_class(type) == H5T_INTEGER};
  if (check(H5DSis_scale(dataset)) > 0) item.dimensions = {name};
  const auto add = [](hid_t /*dataset*/, unsigned /*axis*/, hid_t scale, void* out) -> herr_t {
    static_cast<Item*>(out)->dimensions.push_back(hdf5::text_attribute(scale, "NAME"));
    return 1;
  };
  for (unsigned axis = 0; axis < hdf5::shape_of(dataset).size() && !item.is_scale(); ++axis)
    check(H5DSiterate_scales(dataset, axis, nullptr, add, &item));
  if (item.meaning.empty()) item.values = hdf5::read_whole(dataset);
  return item;
}

/// A part's dataset, and its shape with the cases' dimensions; empty unless it has values for the `room`.
std::pair<Handle, Shape> piece_of(hid_t part, const std::string& name, const StackLayout& stack) {
  if (part < 0 || check(H5Lexists(part, name.c_str(), H5P_DEFAULT)) == 0) return {};
  Handle dataset(H5Dopen2(part, name.c_str(), H5P_DEFAULT));
  Shape shape = hdf5::shape_of(dataset);
  shape.insert(shape.begin(), stack.case_dimensions(), 1);
  if (shape.size() != stack.room_for(name).size() || values_in(shape) == 0) return {};
  return {std::move(dataset), shape};
}

/// Some rows at a time.
void copy_piece(hid_t part, std::size_t number, const StackLayout& stack, const std::string& name, std::size_t array,
                Series& file) {
  constexpr std::size_t kValuesStackedAtOnce = 1 << 22;
  const auto [dataset, shape] = piece_of(part, name, stack);
  const Shape room = stack.room_for(name);
  const auto own = static_cast<std::ptrdiff_t>(stack.case_dimensions());
  const std::size_t axis = std::min<std::size_t>(own, room.size() - 1);
  if (values_in(room) == 0) return;
  const std::size_t rows = std::max<std::size_t>(1, kValuesStackedAtOnce / (values_in(room) / room[axis]));
  for (Shape first(room.size()); first[axis] < room[axis]; first[axis] += rows) {
    Shape count = room;
    count[axis] = std::min<hsize_t>(rows, room[axis] - first[axis]);
    std::vector<double> values(values_in(count), NAN);
    if (!shape.empty() && first[axis] < shape[axis]) {
      Shape held = shape;
      held[axis] = std::min(count[axis], shape[axis] - first[axis]);
      const Handle memory = hdf5::space(count);
      check(H5Sselect_hyperslab(memory, H5S_SELECT_SET, Shape(room.size()).data(), nullptr, held.data(), nullptr));
      const Handle source = own == std::ssize(room) ? Handle(H5Dget_space(dataset))
                                                    : hdf5::selection(dataset, {first.begin() + own, first.end()},
                                                                      {held.begin() + own, held.end()});
      check(H5Dread(dataset, H5T_NATIVE_DOUBLE, memory, source, H5P_DEFAULT, values.data()));
    }
    Shape start = stack.start_of(number, name);
    start[axis] += first[axis];
    file.write(array, start, count, ValueType::float64, values.data());
  }
}

const Record::Variable* variable_named(const Record& record, const std::string& name) {
  for (const std::vector<Record::Variable>* some : {&record.arrays, &record.coordinates}) {
    if (const auto found = std::ranges::find(*some, name, &Record::Variable::name); found != some->end())
      return &*found;
  }
  return nullptr;
}

void add_record(const Record& record, StackLayout& stack) {
  for (const std::vector<Record::Variable>* some : {&record.coordinates, &record.arrays}) {
    for (const Record::Variable& each : *some) {
      const auto attribute = [&](const char* name) {
        return each.attributes.contains(name) ? each.attributes.at(name) : "";
      };
      if (each.name == "crs") stack.add_system(attribute("crs_wkt"));
      if (each.name == "crs" || stack.knows_array(each.name)) continue;
      stack.add({each.name, each.dimensions, attribute("long_name"), attribute("units"),
                 each.type == ValueType::float32, each.is_integer,
                 some == &record.coordinates ? each.as_doubles() : std::vector<double>(), each.texts});
    }
  }
}

void paste_record(const Record& record, std::size_t number, const StackLayout& stack, const SeriesLayout& layout,
                  Series& series) {
  for (std::size_t n = 0; n < layout.arrays.size(); ++n) {
    const std::string& name = layout.arrays[n].name;
    const Record::Variable* own = variable_named(record, name);
    const Shape room = stack.room_for(name);
    Shape shape = own != nullptr ? own->shape : Shape();
    shape.insert(shape.begin(), stack.case_dimensions(), 1);
    const Shape start = stack.start_of(number, name);
    if (own == nullptr || shape != room)
      series.write(n, start, room, ValueType::float32, std::vector<float>(values_in(room), NAN).data());
    if (own != nullptr && shape.size() == room.size()) series.write(n, start, shape, own->type, own->values.data());
  }
}

}  // namespace

void stack_files(const std::filesystem::path& path, const std::vector<SeriesLayout::Coordinate>& cases,
                 const std::vector<std::filesystem::path>& parts, bool refers, const Provenance& provenance) {
  StackLayout stack(cases);
  for (const std::filesystem::path& part : parts) {
    const Handle file = open_part(part);
    for (const std::string& name : file >= 0 ? hdf5::names_in(file) : std::vector<std::string>()) {
      if (stack.knows_array(name)) continue;
      const Handle dataset(H5Dopen2(file, name.c_str(), H5P_DEFAULT));
      name == "crs" ? stack.add_system(hdf5::text_attribute(dataset, "crs_wkt")) : stack.add(describe(dataset, name));
    }
  }
  SeriesLayout layout = stack.layout();
  for (std::size_t number = 0; number < parts.size() && refers; ++number) {
    const Handle part = open_part(parts[number]);
    for (SeriesLayout::Array& array : layout.arrays) {
      if (const Shape shape = piece_of(part, array.name, stack).second; !shape.empty() && !array.is_label)
        array.pieces.push_back({parts[number].lexically_relative(path.parent_path()),
                                stack.start_of(number, array.name), shape, stack.case_dimensions()});
    }
  }
  SeriesFile file(path, layout, stack.with_units(provenance), Communicator::self());
  const auto is_copied = [](const SeriesLayout::Array& array) { return array.pieces.empty(); };
  for (std::size_t number = 0; number < parts.size() && std::ranges::any_of(layout.arrays, is_copied); ++number) {
    const Handle part = open_part(parts[number]);
    for (std::size_t n = 0; n < layout.arrays.size(); ++n) {
      if (is_copied(layout.arrays[n])) copy_piece(part, number, stack, layout.arrays[n].name, n, file);
    }
  }
  file.flush();
}

Records stack_records(const std::vector<SeriesLayout::Coordinate>& cases, std::vector<Records> parts) {
  std::map<std::string, bool> is_shared;
  for (const Records& part : parts) {
    for (const auto& [name, record] : part) is_shared[name] = record.is_shared;
  }
  Records all;
  for (const auto& each : is_shared) {
    const std::string& name = each.first;
    StackLayout stack(cases);
    for (Records& part : parts) add_record(part[name], stack);
    const SeriesLayout layout = stack.layout();
    MemorySink sink(stack.with_units({}));
    const std::unique_ptr<Series> series = sink.open(name, layout, Communicator::self());
    in_parallel(parts.size(),
                [&](std::size_t n) { paste_record(parts[n].extract(name).mapped(), n, stack, layout, *series); });
    all.merge(sink.take_records());
    all[name].is_shared = each.second;
  }
  return all;
}

}  // namespace undula
