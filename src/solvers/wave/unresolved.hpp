#pragma once

#include "src/solvers/wave/given_field.hpp"

namespace undula::wave {

/// Of bodies and plates that are too small for the mesh, with the error to expect and what would do.
void warn_of_unresolved(const GivenMedium& medium, Document& document);

}  // namespace undula::wave
