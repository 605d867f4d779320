#pragma once

#include <array>
#include <filesystem>
#include <vector>

namespace undula {

/// The corners of the triangles of an STL file, text or binary. Every fault is an InputError.
std::vector<std::array<std::array<double, 3>, 3>> read_stl(const std::filesystem::path& path);

}  // namespace undula
