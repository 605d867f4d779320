#pragma once

#include "src/io/input/section.hpp"

namespace undula {

enum class Markup { plain, markdown };

/// Every table and key that `describe` declares.
std::string key_reference(const std::string& title, const Describe& describe, Markup markup);

}  // namespace undula
