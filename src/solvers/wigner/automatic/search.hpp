// Chooses the box, the cells and the steps that an input leaves out, by trial runs.
#pragma once

#include "src/solvers/planner.hpp"
#include "src/solvers/wigner/input.hpp"

namespace undula::wigner {

/// `input` has been read from `document`, and is of no use afterwards. Collective; throws InputError.
std::vector<Assignment> choose_by_trials(Input& input, Document& document, const TrialSetting& setting);

}  // namespace undula::wigner
