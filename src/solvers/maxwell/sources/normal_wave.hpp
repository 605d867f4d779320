#pragma once

#include "src/solvers/maxwell/sources/total_field.hpp"

namespace undula::maxwell {

/// A linearly polarised plane wave that goes along an axis, or as Bloch sides turn it. It takes any signal.
std::unique_ptr<Emitter> normal_emitter(const Structure& structure, const Box& cells, const TotalField& region,
                                        const Entrance& entrance, const Signal& signal, double step);

}  // namespace undula::maxwell
