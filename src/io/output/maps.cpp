#include "src/io/output/maps.hpp"

#include "src/io/monitors/region.hpp"
#include "src/io/output/geotiff_writer.hpp"
#include "src/mesh/refinement.hpp"

namespace undula {
namespace {

constexpr int kCellsPerBand = 1 << 21;

std::string tiff_name(const std::string& stem, const FieldInfo& field) { return stem + "." + field.name + ".tif"; }

/// The whole of `band` on the root.
std::vector<double> gather(const Domain& domain, const Box& band, int pieces, std::vector<double> mine) {
  if (domain.partition.ranks() == 1) return mine;
  const auto part_of = [&](int rank) {
    return refined(domain.partition.owned(rank), pieces, domain.grid.dimension()) & band;
  };
  std::vector<int> counts(domain.partition.ranks());
  for (int rank = 0; rank < std::ssize(counts); ++rank) counts[rank] = static_cast<int>(part_of(rank).size());
  const std::vector<double> parts = domain.communicator.gather(mine, counts);
  std::vector<double> whole(parts.size());
  const double* next = parts.data();
  for (int rank = 0; rank < std::ssize(counts) && domain.communicator.is_root(); ++rank) {
    const Box part = part_of(rank);
    for (std::int64_t row = 0; row < part.rows() && !part.empty(); ++row, next += part.extent(0))
      std::copy_n(next, part.extent(0), &View<double>::dense(whole.data(), band)[part.row_start(row)]);
  }
  return whole;
}

}  // namespace

std::vector<std::string> map_file_names(const std::string& stem, const Grid& grid,
                                        const std::vector<FieldInfo>& fields) {
  std::vector<std::string> names{stem + ".h5"};
  for (std::size_t n = 0; n < fields.size() && grid.dimension() == 2; ++n) names.push_back(tiff_name(stem, fields[n]));
  return names;
}

bool write_maps(const MonitorContext& context, const std::string& stem, const std::vector<FieldInfo>& fields,
                bool is_double, int parts, const MapValues& values) {
  const Domain& domain = context.domain;
  const Grid grid = refined(domain.grid, parts);
  SeriesLayout layout{.leading = ""};
  for (const FieldInfo& field : fields)
    add_array(layout, grid, field, Region{}.select(grid, field.location), real_type(is_double));
  std::unique_ptr<Series> file;
  if (domain.communicator.is_root()) file = context.sink.open(stem, layout, Communicator::self());
  const std::optional<std::filesystem::path> folder = context.sink.folder();
  const bool wants_tiffs = file && folder && grid.dimension() == 2;

  std::vector<float> singles;
  for (std::size_t n = 0; n < fields.size(); ++n) {
    std::optional<GeoTiffWriter> tiff;
    if (wants_tiffs && gdal::is_installed())
      tiff.emplace(*folder / tiff_name(stem, fields[n]), grid, fields[n].meaning,
                   context.sink.provenance().unit_of(fields[n].name));
    const Box whole = grid.interior(fields[n].location);
    const auto width = static_cast<std::size_t>(whole.extent(0));
    const int height = round_up(std::max(1, kCellsPerBand / whole.extent(0)), parts);
    for (int top = whole.upper[1]; top > 0; top -= height) {
      const Box band = whole.with(1, std::max(top - height, 0), top);
      const Box cells = domain.owned(fields[n].location);
      const Box mine = cells & cells.with(1, band.lower[1] / parts, ceil_div(top, parts));
      const std::vector<double> rows = gather(domain, band, parts, values(n, mine));
      if (!file) continue;
      Shape start{static_cast<hsize_t>(band.lower[1]), 0};
      Shape count{static_cast<hsize_t>(band.extent(1)), width};
      for (Shape* shape : {&start, &count}) shape->erase(shape->begin(), shape->end() - grid.dimension());
      if (!is_double) singles.assign(rows.begin(), rows.end());  // HDF5 is slow to round them.
      file->write(n, start, count, real_type(is_double),
                  is_double ? static_cast<const void*>(rows.data()) : singles.data());
      if (tiff) tiff->add_rows(band.lower[1], rows);
    }
    if (tiff) tiff->finish();
  }
  if (file) file->flush();
  return !wants_tiffs || gdal::is_installed();
}

}  // namespace undula
