// Between Python's objects and the engine's. All of it needs the GIL.
#pragma once

#include <nanobind/nanobind.h>

#include "src/engine/simulation.hpp"
#include "src/io/data/memory_array.hpp"

namespace undula::python {

/// Of dicts, lists, text, numbers and booleans.
Node to_node(nanobind::handle value);

/// `keys` has pairs of a path and a value. `arrays` has, by name, pairs of a DLPack capsule and the CF variables that
/// label it. The arrays are borrowed, unless it `copies` them.
Overrides to_values(const nanobind::list& keys, const nanobind::dict& arrays, bool copies);

/// By name, each as (arrays, coordinates, attributes, is_shared). A variable is (dimensions, values, attributes,
/// is_integer).
nanobind::dict to_python(Records&& records);
nanobind::dict to_python(Derivatives&& derivatives);

/// Of an array or a DLPack capsule, without a copy.
MemoryArray borrow(nanobind::handle capsule);

}  // namespace undula::python
