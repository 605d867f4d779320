#include "src/python/conversion.hpp"

#include <nanobind/ndarray.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "src/device/callers_settings.hpp"
#include "src/io/data/memory_array.hpp"

namespace undula::python {
namespace {

namespace nb = nanobind;

/// Its owner may still be computing it, on the default stream.
MemoryArray ready(const MemoryArray& array, bool copies) {
  const CallersSettings settings(array.gpu.has_value());
  if (array.gpu) {
    make_gpu_current(*array.gpu);
    wait_for_default_stream();
  }
  return copies ? array.copy() : array;
}

/// Each is (dimensions, shape, attributes, coordinates or None, the bits of those).
CfVariables to_variables(const nb::dict& labels) {
  CfVariables variables;
  for (const auto& [name, label] : labels) {
    Variable& variable = variables[nb::cast<std::string>(name)];
    variable.dimensions = nb::cast<std::vector<std::string>>(label[0]);
    variable.shape = nb::cast<ArrayIndex>(label[1]);
    variable.texts = nb::cast<Attributes>(label[2]);
    variable.bits = nb::cast<int>(label[4]);
    variable.is_float = true;
    if (label[3].is_none()) continue;
    variable.read = [values = nb::cast<std::vector<double>>(label[3])](const ArrayIndex& start, const ArrayIndex& count,
                                                                       double* out) {
      std::copy_n(values.begin() + start[0], count[0], out);
    };
  }
  return variables;
}

nb::dict variables_to_python(std::vector<Record::Variable>& variables) {
  nb::dict all;
  for (Record::Variable& variable : variables) {
    if (!variable.texts.empty()) {
      all[variable.name.c_str()] = nb::make_tuple(variable.dimensions, variable.texts, variable.attributes, false);
      continue;
    }
    variable.values.reserve(1);  // NumPy takes no null pointer.
    auto* values = new std::vector(std::move(variable.values));
    const nb::capsule owner(values, [](void* memory) noexcept { delete static_cast<Record::Bytes*>(memory); });
    const std::vector<std::size_t> shape(variable.shape.begin(), variable.shape.end());
    const nb::ndarray<nb::numpy> array(values->data(), shape.size(), shape.data(), owner, nullptr,
                                       variable.type == ValueType::float64 ? nb::dtype<double>() : nb::dtype<float>());
    all[variable.name.c_str()] = nb::make_tuple(variable.dimensions, array, variable.attributes, variable.is_integer);
  }
  return all;
}

}  // namespace

MemoryArray borrow(nb::handle capsule) {
  const auto tensor = std::make_shared<nb::ndarray<nb::ro>>(nb::cast<nb::ndarray<nb::ro>>(capsule));
  MemoryArray array{tensor->data(),
                    tensor->dtype() == nb::dtype<double>(),
                    {tensor->shape_ptr(), tensor->shape_ptr() + tensor->ndim()},
                    {tensor->stride_ptr(), tensor->stride_ptr() + tensor->ndim()},
                    {},
                    tensor};
  if (!array.is_double && tensor->dtype() != nb::dtype<float>())
    throw nb::type_error("a tensor on a GPU must hold float32 or float64");
  if (std::ranges::any_of(array.strides, [](std::int64_t stride) { return stride < 0; }))
    throw nb::value_error("a tensor on a GPU must not run backwards in memory; give a contiguous copy");
  if (tensor->device_type() == nb::device::cpu::value) return array;
  if (find_gpus().gpus.empty()) throw InputError("a tensor is on a GPU, but " + find_gpus().why_none);
  array.gpu = tensor->device_id();
  return array;
}

Node to_node(nb::handle value) {
  if (nb::isinstance<nb::bool_>(value))
    return {.type = Node::Type::other, .text = nb::cast<bool>(value) ? "true" : "false"};
  if (nb::isinstance<nb::int_>(value)) return {.type = Node::Type::integer, .number = nb::cast<double>(value)};
  if (nb::isinstance<nb::float_>(value)) return Node::of(nb::cast<double>(value));
  if (nb::isinstance<nb::str>(value)) return Node::of(nb::cast<std::string>(value));
  Node node;
  if (nb::isinstance<nb::dict>(value)) {
    for (const auto& [name, item] : nb::borrow<nb::dict>(value)) node.set(nb::cast<std::string>(name), to_node(item));
    return node;
  }
  node.type = Node::Type::array;
  for (const nb::handle item : value) node.children.push_back(to_node(item));
  return node;
}

Overrides to_values(const nb::list& keys, const nb::dict& arrays, bool copies) {
  Overrides values;
  for (const nb::handle key : keys) {
    const auto path = nb::cast<std::string>(key[0]);
    const nb::object value = key[1];
    // Bytes are what follows KEY= on a command line.
    values.keys.push_back(
        {path, nb::isinstance<nb::bytes>(value) ? parse_value(nb::borrow<nb::bytes>(value).c_str()) : to_node(value)});
  }
  for (const auto& [name, entry] : arrays) {
    MemoryArray array = borrow(entry[0]);
    array.labels = to_variables(nb::cast<nb::dict>(entry[1]));
    values.arrays[nb::cast<std::string>(name)] = std::make_shared<MemoryArray>(ready(array, copies));
  }
  return values;
}

nb::dict to_python(Derivatives&& derivatives) {
  nb::dict all;
  for (auto& [key, derivative] : derivatives) {
    auto* values = new std::vector(std::move(derivative.values));
    const nb::capsule owner(values, [](void* memory) noexcept { delete static_cast<std::vector<double>*>(memory); });
    std::vector<std::size_t> shape;
    for (const Derivative::Dimension& dimension : derivative.dimensions) shape.push_back(dimension.coordinates.size());
    all[key.c_str()] = nb::ndarray<nb::numpy, double>(values->data(), shape.size(), shape.data(), owner);
  }
  return all;
}

nb::dict to_python(Records&& records) {
  nb::dict all;
  for (auto& [name, record] : records) {
    all[name.c_str()] = nb::make_tuple(variables_to_python(record.arrays), variables_to_python(record.coordinates),
                                       record.attributes, record.is_shared);
  }
  return all;
}

}  // namespace undula::python
