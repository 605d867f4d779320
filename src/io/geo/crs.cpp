#include "src/io/geo/crs.hpp"

#include <fmt/format.h>
#include <proj.h>

#include <cmath>
#include <memory>

#include "src/formula/spelling.hpp"
#include "src/mesh/failure.hpp"

namespace undula {
namespace {

using Object = std::unique_ptr<PJ, decltype(&proj_destroy)>;

Object own(PJ* object) { return {object, proj_destroy}; }

/// Its horizontal part, without any shift of datum that is tied to it.
Object parse(const std::string& definition) {
  proj_log_level(nullptr, PJ_LOG_NONE);
  Object crs = own(proj_create(nullptr, definition.c_str()));
  if (crs && proj_get_type(crs.get()) == PJ_TYPE_COMPOUND_CRS) crs = own(proj_crs_get_sub_crs(nullptr, crs.get(), 0));
  if (crs && proj_get_type(crs.get()) == PJ_TYPE_BOUND_CRS) crs = own(proj_get_source_crs(nullptr, crs.get()));
  if (crs && proj_is_crs(crs.get()) != 0) return crs;
  throw InputError(fmt::format("PROJ{} does not know the coordinate system {}",
                               proj_context_get_database_path(nullptr) == nullptr ? ", which finds no proj.db," : "",
                               quote(definition)));
}

}  // namespace

bool Crs::is_known() const {
  try {
    return parse(definition) != nullptr;
  } catch (const InputError&) {
    return false;
  }
}

std::string Crs::name() const {
  const std::optional<int> code = epsg_code();
  return code ? fmt::format("EPSG:{}", *code) : quote(proj_get_name(parse(definition).get()));
}

std::string Crs::unit() const {
  if (!stated_unit.empty()) return stated_unit;
  const Object axes = own(proj_crs_get_coordinate_system(nullptr, parse(definition).get()));
  double factor = 0;
  const char* name = "";
  proj_cs_get_axis_info(nullptr, axes.get(), 0, nullptr, nullptr, nullptr, &factor, &name, nullptr, nullptr);
  if (proj_cs_get_type(nullptr, axes.get()) == PJ_CS_TYPE_ELLIPSOIDAL) return "degree";
  return factor == 1 ? "metre" : name;
}

std::optional<int> Crs::epsg_code() const {
  if (definition.starts_with("EPSG:")) return std::atoi(definition.c_str() + 5);
  int* confidence = nullptr;
  PJ_OBJ_LIST* matches = proj_identify(nullptr, parse(definition).get(), "EPSG", nullptr, &confidence);
  std::optional<int> code;
  constexpr int kEquivalent = 70;
  if (matches != nullptr && proj_list_get_count(matches) > 0 && confidence[0] >= kEquivalent)
    code = std::atoi(proj_get_id_code(own(proj_list_get(nullptr, matches, 0)).get(), 0));
  proj_int_list_destroy(confidence);
  proj_list_destroy(matches);
  return code;
}

std::string Crs::esri_text() const {
  const Object crs = parse(definition);
  const char* text = proj_as_wkt(nullptr, crs.get(), PJ_WKT1_ESRI, nullptr);
  return text != nullptr ? text : "";
}

bool Crs::is_same_as(const Crs& other) const {
  if (definition == other.definition) return true;
  if (const auto mine = epsg_code(), theirs = other.epsg_code(); mine && theirs) return mine == theirs;
  return proj_is_equivalent_to(parse(definition).get(), parse(other.definition).get(), PJ_COMP_EQUIVALENT) != 0;
}

void Crs::transform(std::vector<Vertex>& points, const Crs& to) const {
  if (is_same_as(to)) return;
  Object way = own(
      proj_create_crs_to_crs_from_pj(nullptr, parse(definition).get(), parse(to.definition).get(), nullptr, nullptr));
  if (way) way = own(proj_normalize_for_visualization(nullptr, way.get()));
  if (!way) throw InputError(fmt::format("PROJ has no way from {} to {}", name(), to.name()));
  for (Vertex& point : points) {
    const PJ_XY moved = proj_trans(way.get(), PJ_FWD, proj_coord(point[0], point[1], 0, HUGE_VAL)).xy;
    if (!std::isfinite(moved.x + moved.y))
      throw InputError(fmt::format("[{}, {}] in {} has no place in {}", point[0], point[1], name(), to.name()));
    point = {moved.x, moved.y};
  }
}

}  // namespace undula
