#include "src/io/data/stl_file.hpp"

#include <assimp/scene.h>
#include <fmt/format.h>

#include <assimp/Importer.hpp>
#include <charconv>
#include <cmath>
#include <span>

#include "src/formula/spelling.hpp"
#include "src/io/text_file.hpp"
#include "src/mesh/failure.hpp"

namespace undula {
namespace {

constexpr std::size_t kLargestFile = 256U << 20U;

/// The shortest decimal that gives this float, so that a face drawn at 0.1 lies on a node at 0.1.
double as_drawn(float value) {
  std::array<char, 32> text{};
  double drawn = value;
  std::from_chars(text.data(), std::to_chars(text.data(), text.data() + text.size(), value).ptr, drawn);
  return drawn;
}

}  // namespace

std::vector<std::array<std::array<double, 3>, 3>> read_stl(const std::filesystem::path& path) {
  const std::string bytes = read_text(path, kLargestFile);
  Assimp::Importer importer;
  const aiScene* scene = importer.ReadFileFromMemory(bytes.data(), bytes.size(), 0, "stl");
  if (scene == nullptr) throw InputError(fmt::format("{} is not an STL file, or is cut short", quote(path.string())));
  std::vector<std::array<std::array<double, 3>, 3>> triangles;
  for (const aiMesh* mesh : std::span(scene->mMeshes, scene->mNumMeshes)) {
    for (const aiFace& face : std::span(mesh->mFaces, mesh->mNumFaces)) {
      if (face.mNumIndices != 3) continue;
      auto& triangle = triangles.emplace_back();
      for (unsigned n = 0; n < 9; ++n) {
        const auto value = static_cast<float>(mesh->mVertices[face.mIndices[n / 3]][n % 3]);
        if (!std::isfinite(value))
          throw InputError(fmt::format("triangle {} of {} is not finite", triangles.size(), quote(path.string())));
        triangle[n / 3][n % 3] = as_drawn(value);
      }
    }
  }
  return triangles;
}

}  // namespace undula
