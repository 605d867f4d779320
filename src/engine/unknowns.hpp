#pragma once

#include "src/engine/case.hpp"

namespace undula {

/// A number, or lists of them, with so much added to one.
Node moved_number(Node value, std::size_t number, double by);

/// What the `keys` stand for in the `input` that `plan` was made from. They must not outlive the plan. Throws
/// InputError for a key that it does not have.
std::vector<Unknown> find_unknowns(const std::vector<std::string>& keys, const Document& input, const Case& plan);

}  // namespace undula
