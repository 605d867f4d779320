// Projections that are true to scale over a part of the Earth.
#pragma once

#include "src/io/geo/georeference.hpp"

namespace undula {

/// The largest relative error of a length anywhere in `box`, for a projection in metres.
double scale_error(const Crs& system, const Extent& box);

/// For a `box` in the system `own`: its zone of UTM if that is within `tolerance`, or else a projection about its
/// middle.
Crs local_system(const Crs& own, const Extent& box, double tolerance);

}  // namespace undula
