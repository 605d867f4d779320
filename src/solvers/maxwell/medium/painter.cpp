#include "src/solvers/maxwell/medium/painter.hpp"

#include "src/device/launch.hpp"
#include "src/device/threads.hpp"
#include "src/solvers/maxwell/medium/brush.hpp"
#include "src/solvers/maxwell/medium/unit_cell.hpp"

namespace undula::maxwell {
namespace {

constexpr std::int64_t kCellsPerUpload = 1 << 24;
constexpr std::int64_t kCellsPerTask = 1 << 15;

/// A painted box, with the lists of each of the blocks that threads took.
template <class Real>
struct Canvas {
  View<std::uint32_t> indices;
  std::vector<Box> tasks;
  std::vector<CellLists<Real>> lists;

  /// `work(scene, task, lists)` paints a block.
  template <class Work>
  Canvas(const Structure& structure, const Box& box, std::uint32_t* memory, const Work& work)
      : indices(View<std::uint32_t>::dense(memory, box)), tasks(blocks(box, kCellsPerTask)), lists(tasks.size()) {
    const Scene scene = scene_round(structure, structure.scene(), box);
    in_parallel(tasks.size(), [&](std::size_t n) { work(scene, tasks[n], indices, lists[n]); });
  }

  /// Gives `cells` what it has `shift` before them.
  void stamp(const Box& cells, const Index& shift, const View<std::uint32_t>& to, CellLists<Real>& its_lists) const {
    const Box source = shifted(cells, {-shift[0], -shift[1], -shift[2], 0});
    for (std::int64_t row = 0; row < cells.rows(); ++row)
      std::copy_n(&indices[source.row_start(row)], cells.extent(0), &to[cells.row_start(row)]);
    for (std::size_t n = 0; n < tasks.size(); ++n) {
      if (!(tasks[n] & source).empty()) its_lists.add(lists[n], shift, cells);
    }
  }
};

template <class Real>
void mark_features(const CellLists<Real>& lists, Features& features) {
  for (const CoupledEdge& edge : lists.couplings) features.coupled.insert(edge.at());
  for (const auto& site : lists.pole_sites) features.others.insert(site.at);
  for (const Box& box : lists.irregular) features.others.insert(box);
}

template <class Real>
void take_lists(CellLists<Real>& lists, const View<std::uint32_t>& layout, Painting<Real>& painting) {
  require_room(painting.pole_terms.size() + lists.pole_terms.size());
  const auto before = static_cast<int>(painting.pole_terms.size());
  for (const auto& [at, component, first, last, is_foil] : lists.pole_sites)
    painting.pole_sites.push_back({layout.offset(at), component, before + first, before + last, is_foil});
  painting.pole_terms.insert(painting.pole_terms.end(), lists.pole_terms.begin(), lists.pole_terms.end());
  if (!lists.couplings.empty()) painting.couplings.push_back(std::move(lists.couplings));
}

}  // namespace

template <class Real>
Painting<Real> paint(const Structure& structure, const Domain& domain, double step, const Box& updated,
                     const View<std::uint32_t>& material) {
  Brush<Real> brush(structure, domain.grid, step);
  const std::optional<UnitCell> unit_cell = UnitCell::find(structure, domain.grid);
  const Box unit_box = unit_cell ? unit_cell->cells_for(domain.owned()) : Box{};
  std::vector<std::uint32_t> unit_indices(unit_box.size());
  std::optional<Canvas<Real>> unit;
  if (unit_cell) unit.emplace(structure, unit_box, unit_indices.data(), [&](auto&... all) { brush.paint(all...); });

  Painting<Real> painting{{CellSet(updated), CellSet(updated)}};
  const auto paint_task = [&](const Scene& scene, const Box& task, const View<std::uint32_t>& to,
                              CellLists<Real>& lists) {
    std::optional<Scene> near;
    for (const auto& [cells, shift] : unit ? unit_cell->cut(task) : std::vector{UnitCell::Piece{task}}) {
      if (!shift && !near) near = scene_round(structure, scene, task);
      shift ? unit->stamp(cells, *shift, to, lists) : brush.paint(*near, cells, to, lists);
    }
    mark_features(lists, painting.features);
  };
  const Buffer<std::uint32_t> staged(domain.device(), std::min(domain.owned().size(), kCellsPerUpload), Space::pinned);
  for (const Box& part : blocks(domain.owned(), kCellsPerUpload)) {
    domain.check_interrupt();
    Canvas<Real> canvas(structure, part, staged.data(), paint_task);
    for_each(domain.stream, part, CopyMaterials{canvas.indices, material});
    for (CellLists<Real>& lists : canvas.lists) take_lists(lists, material, painting);
    domain.stream.synchronize();
  }
  painting.palette = brush.finish();
  return painting;
}

template Painting<float> paint(const Structure&, const Domain&, double, const Box&, const View<std::uint32_t>&);
template Painting<double> paint(const Structure&, const Domain&, double, const Box&, const View<std::uint32_t>&);

}  // namespace undula::maxwell
