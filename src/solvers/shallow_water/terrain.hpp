// The mesh that a terrain gets: its coordinate system, and whatever [mesh] leaves out.
#pragma once

#include "src/io/input/geometry.hpp"
#include "src/solvers/shallow_water/input.hpp"

namespace undula::shallow_water {

/// Completes `mesh`, or complains. Null if nothing says where on the Earth it lies.
std::shared_ptr<const Georeference> lay_mesh(Input& input, MeshInput& mesh, Document& document);

}  // namespace undula::shallow_water
