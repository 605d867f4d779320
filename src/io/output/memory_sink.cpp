#include "src/io/output/memory_sink.hpp"

#include <algorithm>

namespace undula {
namespace {

void resize(Record::Variable& variable) { variable.values.resize(values_in(variable.shape) * bytes_of(variable.type)); }

/// Copies a dense block of `count` values into the array of `shape`, from `start` on. Returns the end of the block.
template <class From, class To>
const From* paste(const From* from, To* to, std::span<const hsize_t> shape, const hsize_t* start,
                  const hsize_t* count) {
  const std::span inner = shape.subspan(1);
  const std::size_t stride = values_in(inner);
  to += *start * stride;
  if (std::equal(inner.begin(), inner.end(), count + 1)) {
    std::copy_n(from, *count * stride, to);
    return from + *count * stride;
  }
  for (hsize_t n = 0; n < *count; ++n) from = paste(from, to + n * stride, inner, start + 1, count + 1);
  return from;
}

class SeriesInMemory final : public Series {
 public:
  SeriesInMemory(Record& record, bool has_rows) : record_(record), has_rows_(has_rows) {}

  bool has_rows() const override { return has_rows_; }

  void add_rows(std::size_t count) override {
    for (Record::Variable& array : record_.arrays) {
      array.shape[0] = committed() + count;
      resize(array);
    }
  }

  void write(std::size_t array, Shape start, const Shape& count, ValueType type, const void* values) override {
    Record::Variable& target = record_.arrays[array];
    if (values_in(std::span(count).first(target.shape.size())) == 0) return;
    start[0] += committed();
    const auto paste_from = [&](const auto* from) {
      void* to = target.values.data();
      target.type == ValueType::float64
          ? paste(from, static_cast<double*>(to), target.shape, start.data(), count.data())
          : paste(from, static_cast<float*>(to), target.shape, start.data(), count.data());
    };
    type == ValueType::float64 ? paste_from(static_cast<const double*>(values))
                               : paste_from(static_cast<const float*>(values));
  }

  void commit(std::span<const double> times) override {
    Record::Variable& leading = record_.coordinates[0];
    const std::span bytes = std::as_bytes(times);
    leading.values.insert(leading.values.end(), bytes.begin(), bytes.end());
    leading.shape[0] += times.size();
  }

 private:
  hsize_t committed() const { return has_rows_ ? record_.coordinates[0].shape[0] : 0; }

  Record& record_;
  bool has_rows_;
};

}  // namespace

std::vector<double> Record::Variable::as_doubles() const {
  const auto from = [&](const auto* first) {
    return std::vector<double>(first, first + values.size() / sizeof *first);
  };
  const void* first = values.data();
  return type == ValueType::float64 ? from(static_cast<const double*>(first)) : from(static_cast<const float*>(first));
}

std::unique_ptr<Series> MemorySink::open(const std::string& name, const SeriesLayout& layout,
                                         const Communicator& writers) {
  Record& record = records_[name] = {.attributes = layout.attributes, .is_shared = writers.size() > 1};
  std::map<std::string, hsize_t> lengths;
  const auto add_coordinate = [&](const SeriesLayout::Coordinate& coordinate) {
    const std::span bytes = std::as_bytes(std::span(coordinate.values));
    record.coordinates.push_back(
        {coordinate.name,
         {coordinate.along.empty() ? coordinate.name : coordinate.along},
         {lengths[coordinate.name] = std::max(coordinate.values.size(), coordinate.texts.size())},
         layout.attributes_of(coordinate.name, provenance()),
         ValueType::float64,
         coordinate.is_integer,
         {bytes.begin(), bytes.end()},
         coordinate.texts});
  };
  if (!layout.leading.empty()) add_coordinate({layout.leading, {}, {}, layout.is_leading_integer});
  std::ranges::for_each(layout.coordinates, add_coordinate);
  if (!layout.crs.empty())
    resize(record.coordinates.emplace_back(
        Record::Variable{"crs", {}, {}, {{"crs_wkt", layout.crs}}, ValueType::float64, true}));
  for (const SeriesLayout::Array& array : layout.arrays) {
    Record::Variable& variable = record.arrays.emplace_back(Record::Variable{
        array.name, layout.dimensions_of(array), {}, layout.attributes_of(array, provenance()), array.type});
    for (const std::string& dimension : variable.dimensions) variable.shape.push_back(lengths.at(dimension));
    resize(variable);
  }
  return std::make_unique<SeriesInMemory>(record, !layout.leading.empty());
}

}  // namespace undula
