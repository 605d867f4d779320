// A rank's coupled edges in device memory, as passes that stream some of them need them.
#pragma once

#include <numeric>

#include "kernels/maxwell/streamed_edges.hpp"
#include "src/solvers/maxwell/medium/site_lists.hpp"
#include "src/stencil/tile_grid.hpp"

namespace undula::maxwell {

template <class Real>
class EdgeBins {
 public:
  /// The plain kernels need the E of the `listed` cells. The busy cells of `material` must have been marked.
  EdgeBins(const SiteLists<Real>& lists, const View<std::uint32_t>& material, const TileGrid& tiles,
           const CellBits& listed)
      : lists_(lists) {
    Stream& stream = *lists.stream;
    const Box all = Box::line(static_cast<int>(lists.couplings.size()));
    SortEdges sort{lists.couplings.data(), material, tiles.box, tiles.size};
    ends_ = {stream.device(), static_cast<std::size_t>(sort.bins().size())};
    bins_ = sort.ends = View<int>::dense(ends_.data(), sort.bins());
    for_each(stream, all, sort);
    std::vector<int> starts = ends_.to_host(stream);
    std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), 0);
    ends_.copy_from(stream, starts.data(), starts.size());
    sorted_ = {stream.device(), starts.back() + std::size_t{1}};  // The last bin is empty.
    sort.sorted = sorted_.data();
    for_each(stream, all, sort);

    const Buffer<int> count(stream.device(), 1);
    for_each(stream, all, PickEdges{lists.couplings.data(), listed, count.data()});
    picked_ = {stream.device(), static_cast<std::size_t>(count.to_host(stream)[0])};
    count.clear(stream);
    for_each(stream, all, PickEdges{lists.couplings.data(), listed, count.data(), picked_.data()});
    stream.synchronize();
  }

  StreamedEdges<Real> streamed(int part) const {
    return {bins_, sorted_.data(), lists_.weights.data(), lists_.coupled.data() + part * lists_.couplings.size()};
  }

  void couple_listed(const Medium<Real>& medium, const View<Real>& fields) const {
    for_each(*lists_.stream, lists_.all_of(picked_),
             CouplePicked<Real>{lists_.coupler(medium, fields), picked_.data()});
  }

 private:
  const SiteLists<Real>& lists_;
  Buffer<int> ends_;
  View<int> bins_;
  Buffer<StreamedEdge> sorted_;
  Buffer<int> picked_;
};

}  // namespace undula::maxwell
