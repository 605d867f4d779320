#include "src/io/geo/crs.hpp"

#include <fmt/format.h>
#include <ogr_srs_api.h>

#include <cmath>
#include <map>

#include "src/formula/spelling.hpp"
#include "src/io/geo/gdal.hpp"

namespace undula {
namespace {

gdal::Handle parse(const std::string& definition, bool keeps_heights = false) {
  const auto held = gdal::lock();
  gdal::Handle system = gdal::own(GDAL(OSRNewSpatialReference)(nullptr), GDAL(OSRDestroySpatialReference));
  gdal::check(GDAL(OSRSetFromUserInput)(system.get(), definition.c_str()) == OGRERR_NONE,
              fmt::format("the coordinate system {} is not known", quote(definition)));
  if (!keeps_heights) GDAL(OSRDemoteTo2D)(system.get(), nullptr);
  if (!keeps_heights && GDAL(OSRGetLinearUnits)(system.get(), nullptr) == 1 &&
      GDAL(OSRGetUTMZone)(system.get(), nullptr) != 0)
    GDAL(OSRAutoIdentifyEPSG)(system.get());
  GDAL(OSRSetAxisMappingStrategy)(system.get(), OAMS_TRADITIONAL_GIS_ORDER);
  return system;
}

/// A stack of maps asks for the same few again and again.
void* horizontal(const Crs& crs) {
  static auto& known = *new std::map<std::string, gdal::Handle>;  // GDAL may end before our statics do.
  const auto held = gdal::lock();
  gdal::Handle& system = known[crs.definition];
  return (system ? system : system = parse(crs.definition)).get();
}

Crs from(void* reference) {
  char* text = nullptr;
  GDAL(OSRExportToWktEx)(reference, &text, std::array<const char*, 2>{"FORMAT=WKT2_2019"}.data());
  const gdal::Handle owner = gdal::own(text, GDAL(VSIFree));
  return {gdal::text(text)};
}

}  // namespace

std::optional<Crs> Crs::of(void* reference) {
  if (reference == nullptr || GDAL(OSRIsProjected)(reference) + GDAL(OSRIsGeographic)(reference) == 0) return {};
  return from(reference);
}

std::string Crs::name() const {
  const std::string authority = gdal::text(GDAL(OSRGetAuthorityName)(horizontal(*this), nullptr));
  const std::string title = gdal::text(GDAL(OSRGetName)(horizontal(*this)));
  if (authority.empty()) return definition.starts_with('+') ? definition : title;
  const std::string code = authority + ":" + GDAL(OSRGetAuthorityCode)(horizontal(*this), nullptr);
  return title == "unnamed" ? code : fmt::format("{} ({})", code, title);
}

std::string Crs::wkt() const { return from(horizontal(*this)).definition; }

bool Crs::is_geographic() const { return GDAL(OSRIsGeographic)(horizontal(*this)) != 0; }

double Crs::metres() const { return is_geographic() ? 1 : GDAL(OSRGetLinearUnits)(horizontal(*this), nullptr); }

Crs Crs::in_metres() const {
  if (metres() == 1) return *this;
  const gdal::Handle system = parse(definition);
  const std::string title = gdal::text(GDAL(OSRGetName)(system.get())) + ", in metres";
  GDAL(OSRSetLinearUnitsAndUpdateParameters)(system.get(), SRS_UL_METER, 1);
  GDAL(OSRSetProjCS)(system.get(), title.c_str());
  return from(system.get());
}

void Crs::transform(std::span<Vertex> points, const Crs& to) const {
  if (definition == to.definition) return;
  static auto& known = *new std::map<std::string, OGRCoordinateTransformationH>;
  const auto held = gdal::lock();
  OGRCoordinateTransformationH& way = known[definition + to.definition];
  if (way == nullptr) way = GDAL(OCTNewCoordinateTransformation)(horizontal(*this), horizontal(to));
  if (way == nullptr) gdal::check(false, fmt::format("there is no way from {} to {}", name(), to.name()));
  const auto move = GDAL(OCTTransform);
  for (auto& [x, y] : points) {
    if (!std::isfinite(x + y) || move(way, 1, &x, &y, nullptr) == 0 || !std::isfinite(x + y)) x = y = NAN;
  }
}

std::optional<double> Crs::metres_up() const {
  const gdal::Handle system = parse(definition, true);
  if (GDAL(OSRIsVertical)(system.get()) == 0) return {};
  OGRAxisOrientation way = OAO_Up;
  GDAL(OSRGetAxis)(system.get(), nullptr, 2, &way);
  return GDAL(OSRGetTargetLinearUnits)(system.get(), "VERT_CS", nullptr) * (way == OAO_Down ? -1 : 1);
}

}  // namespace undula
