// The plan for passes of one polarisation in 2D: its windows, with their own lists and memory.
#pragma once

#include <omp.h>

#include "kernels/maxwell/window_steps.hpp"
#include "src/solvers/maxwell/medium/device_medium.hpp"
#include "src/solvers/maxwell/stepping/drives.hpp"
#include "src/solvers/maxwell/stepping/window_grid.hpp"

namespace undula::maxwell {

template <class Real>
class WindowPasses {
 public:
  /// For the polarisation with these components of E, and these `taps`.
  WindowPasses(const Structure& structure, const Domain& domain, const Box& cells, const DeviceMedium<Real>& medium,
               const Drives<Real>& drives, unsigned electric, const std::vector<PhasedTap<Real>>& taps)
      : stream_(domain.stream), medium_(medium), drives_(drives) {
    const DeviceInfo& device = domain.device().info();
    const WindowShape shape = device.is_gpu ? kGpuWindow<Real> : kCpuWindow<Real>;
    pass_ = {
        .medium = medium.view(), .electric = electric, .width = shape.width, .rows = shape.most_rows, .cells = cells};
    while (device.is_gpu && pass_.fast_bytes() > device.shared_bytes) --pass_.rows;
    if (pass_.rows < 2 * kWindowHalos) return;
    const WindowGrid grid(domain.grid, cells, shape, pass_.rows, device.processors);
    pass_.rows = grid.rows();
    std::vector<Window> windows;
    for (const Box& core : grid.cores()) windows.push_back({core});
    blocks_ = std::min(device.processors, static_cast<int>(windows.size()));
    if (!share_poles(grid, windows) || !share_couplings(grid, windows)) return;
    share_drives(grid, windows);
    taps_ = {stream_,
             share<PhasedTap<Real>>(grid, windows, &Window::taps, taps.size(), [&](std::size_t n, const auto& add) {
               add(taps[n].at, taps[n].field % 3,
                   [&](bool is_core) { return is_core ? std::optional(taps[n]) : std::nullopt; });
             })};
    find_sides(structure, domain.grid);
    for (Window& window : windows) window.is_bare = is_bare(window, domain.grid);
    windows_ = {stream_, windows};
    const std::size_t size = static_cast<std::size_t>(blocks_) * pass_.plane_size();
    scratch_ = {domain.device(), WindowPass<Real>::kScratchPlanes * size};
    materials_ = {domain.device(), size};
    if (!device.is_gpu) fast_memory_ = {domain.device(), blocks_ * block_bytes()};
  }

  /// False where they cannot run, or would be slower than plain steps.
  bool are_on() const { return windows_.size() > 0; }

  /// `first_step` counts from the start of the batch.
  void advance(const State<Real>& from, const State<Real>& to, int steps, int first_step, View<double> samples) const {
    WindowPass<Real> pass = pass_;
    pass.steps = steps;
    pass.from = from.fields.view();
    pass.to = to.fields.view().data;
    pass.memory = {from.layers[0].view(), from.layers[1].view()};
    pass.next_memory = {to.layers[0].view().data, to.layers[1].view().data};
    pass.pole_states = from.poles.view();
    pass.next_pole_states = to.poles.view().data;
    pass.scratch = scratch_.data();
    pass.scratch_materials = materials_.data();
    pass.windows = windows_.data();
    pass.count = static_cast<int>(windows_.size());
    pass.couplings = couplings_.data();
    pass.coupled = medium_.lists().coupled.data();
    pass.drives = driven_.data();
    pass.drive = drives_.driver(kE, first_step, pass.medium, {});
    pass.signal_count = drives_.signal_count();
    pass.polarise = {{},
                     pole_sites_.data(),
                     pole_terms_.data(),
                     medium_.lists().poles.data(),
                     {last_fields_.data()},
                     {pole_states_.data()},
                     false};
    pass.taps = taps_.data();
    samples.origin += first_step * samples.stride[1];
    pass.samples = samples;

    const auto copy_states = [&](bool is_after) {
      for_each(stream_, Box::line(static_cast<int>(origins_.size())),
               CopyPoleStates<Real>{medium_.lists().polariser({}), pass.polarise, origins_.data(), is_after});
    };
    copy_states(false);
    launch(pass);
    copy_states(true);
  }

 private:
  /// A window takes its sites with poles one after another, and a whole GPU takes more at once.
  static constexpr std::size_t kMostSitesInWindow = 8192;

  std::size_t block_bytes() const { return round_up(pass_.fast_bytes(), 64); }
  bool is_own(int component) const { return component / 3 == kind_along(pass_.electric, component % 3); }
  Index index_of(std::int64_t cell) const { return medium_.stored().index(cell); }

  void launch(const WindowPass<Real>& pass) const {
    if constexpr (kHasCuda) {
      if (stream_.on_gpu()) return advance_on_gpu(stream_, pass, blocks_);
    }
#pragma omp parallel num_threads(blocks_)
    {
      const FlushDenormals flush;
      const WindowPass<Real> local = pass;  // No store can change a local copy.
      const int block = omp_get_thread_num();
      char* memory = fast_memory_.data() + block * block_bytes();
      constexpr WindowShape kShape = kCpuWindow<Real>;
#pragma omp for schedule(dynamic)
      for (int n = 0; n < pass.count; ++n) {
        pass.electric == kInPlane
            ? WindowSteps<Real, kShape.lanes, kShape.width, kInPlane>(local, n, block, memory).advance(0, 1)
            : WindowSteps<Real, kShape.lanes, kShape.width, kAlongZ>(local, n, block, memory).advance(0, 1);
      }
    }
  }

  /// The windows' lists one after another. `offer(n, add)` calls `add(cell, plane, make)` if the n-th entry is for this
  /// polarisation, and `make(whether in the core)` gives it for a window, or none.
  template <class Entry, class Range, class Offer>
  std::vector<Placed<Entry>> share(const WindowGrid& grid, std::vector<Window>& windows, const Range& range_of,
                                   std::size_t count, const Offer& offer, std::vector<Placed<Entry>> all = {}) const {
    const auto for_each_entry = [&](const auto& use) {
      for (std::size_t n = 0; n < count; ++n) {
        offer(n, [&](const Index& at, int plane, const auto& make) {
          grid.for_each_holding(at, [&](int window, int cell, bool is_core) {
            if (const std::optional<Entry> entry = make(is_core))
              use(std::invoke(range_of, windows[window]), Placed<Entry>{plane * pass_.plane_size() + cell, *entry});
          });
        });
      }
    };
    for_each_entry([](ListRange& range, const Placed<Entry>& /*entry*/) { ++range.last; });
    auto size = static_cast<int>(all.size());
    for (Window& window : windows) {
      ListRange& range = std::invoke(range_of, window);
      range.first = size;
      size += std::exchange(range.last, size);
    }
    all.resize(size);
    for_each_entry([&](ListRange& range, const Placed<Entry>& entry) { all[range.last++] = entry; });
    return all;
  }

  /// False if an interface leans out of the plane, and so mixes the polarisations.
  bool share_couplings(const WindowGrid& grid, std::vector<Window>& windows) {
    const std::vector<CoupledEdge> edges = medium_.lists().couplings.to_host(stream_);
    const std::vector<CouplingWeights<Real>> weights = medium_.lists().weights.to_host(stream_);
    if (std::ranges::any_of(edges, [](const CoupledEdge& edge) { return edge.component == 2; })) return false;
    if (pass_.electric != kInPlane) return true;
    std::vector<Placed<WindowCoupling<Real>>> all = share<WindowCoupling<Real>>(
        grid, windows, &Window::couplings, edges.size(), [&](std::size_t n, const auto& add) {
          const Real(&four)[4] = weights[edges[n].weights].of[edges[n].component];
          add(edges[n].at(), edges[n].component, [&](bool is_core) {
            return std::optional(
                WindowCoupling<Real>{is_core ? static_cast<int>(n) : -1, {four[0], four[1], four[2], four[3]}});
          });
        });
    // Those on a window's edges are spoilt anyway, and would read past it.
    for (Window& window : windows) {
      const auto is_inner = [&](const auto& one) {
        const int row = one.place % pass_.plane_size() / pass_.width;
        return row > 0 && row < pass_.rows - 1;
      };
      const auto first = all.begin() + window.couplings.first;
      window.couplings.last =
          static_cast<int>(std::stable_partition(first, all.begin() + window.couplings.last, is_inner) - all.begin());
    }
    couplings_ = {stream_, all};
    return true;
  }

  void share_drives(const WindowGrid& grid, std::vector<Window>& windows) {
    std::vector<Placed<Site>> all;
    for (const int kind : {kE, kH}) {
      const std::vector<Site> sites = drives_.sites(kind).to_host(stream_);
      const auto offer = [&](std::size_t n, const auto& add) {
        if (is_own(sites[n].component))
          add(index_of(sites[n].cell), sites[n].component % 3,
              [&](bool /*is_core*/) { return std::optional(sites[n]); });
      };
      all = share<Site>(
          grid, windows, [&](Window& window) -> ListRange& { return window.drives[kind]; }, sites.size(), offer,
          std::move(all));
    }
    driven_ = {stream_, all};
  }

  /// False if some window has too many.
  bool share_poles(const WindowGrid& grid, std::vector<Window>& windows) {
    const std::vector<Site> sites = medium_.lists().pole_sites.to_host(stream_);
    const std::vector<Placed<SiteOrigin>> all =
        share<SiteOrigin>(grid, windows, &Window::pole_sites, sites.size(), [&](std::size_t n, const auto& add) {
          if (!is_own(sites[n].component)) return;
          add(index_of(sites[n].cell), sites[n].component % 3, [&](bool is_core) {
            return std::optional(SiteOrigin{static_cast<int>(n), sites[n].first_term, is_core});
          });
        });
    const auto is_crowded = [](const Window& window) {
      return static_cast<std::size_t>(window.pole_sites.last - window.pole_sites.first) > kMostSitesInWindow;
    };
    if (std::ranges::any_of(windows, is_crowded)) return false;
    const std::vector<Term<Real>> terms = medium_.lists().pole_terms.to_host(stream_);
    std::vector<Site> own_sites;
    std::vector<Term<Real>> own_terms;
    std::vector<SiteOrigin> origins;
    for (const auto& [place, origin] : all) {
      const auto first = static_cast<int>(own_terms.size());
      own_terms.insert(own_terms.end(), terms.begin() + origin.first_term,
                       terms.begin() + sites[origin.site].last_term);
      own_sites.push_back({place, 0, first, static_cast<int>(own_terms.size())});
      origins.push_back(origin);
    }
    pole_sites_ = {stream_, own_sites};
    pole_terms_ = {stream_, own_terms};
    origins_ = {stream_, origins};
    last_fields_ = {stream_.device(), own_sites.size()};
    pole_states_ = {stream_.device(), own_terms.size()};
    return true;
  }

  bool is_bare(const Window& window, const Grid& grid) const {
    const Box reach = window.core.grown(kWindowDepth + 2, 2);
    for (int a = 0; a < 2; ++a) {
      const Axis& axis = grid.axes[a];
      if (!axis.is_periodic() && (reach.lower[a] < 0 || reach.upper[a] > std::min(axis.cells(), axis.end(Place::half))))
        return false;
    }
    const bool has_poles =
        medium_.has_bulk_poles() && (pass_.period[1] > 0 || !(reach & pass_.medium.poles.rows).empty());
    return !has_poles && window.drives[kE].empty() && window.drives[kH].empty() && window.pole_sites.empty() &&
           window.taps.empty();
  }

  void find_sides(const Structure& structure, const Grid& grid) {
    for (int a = 0; a < 2; ++a) {
      const Axis& axis = grid.axes[a];
      pass_.period[a] = axis.is_periodic() ? axis.cells() : 0;
      const AxisParity odd = structure.field(3 + (pass_.electric == kInPlane ? 2 : 1 - a)).odd[a];
      for (const int end : {0, 1}) {
        const int ghost = end == 0 ? -1 : axis.end(Place::half);
        const Image image = axis.image(Place::half, ghost);
        if (axis.ends[end].edge == Edge::mirror)
          pass_.walls[a][end] = {ghost, image.index, changes_sign(image, odd) ? -1 : 1};
      }
    }
  }

  Stream& stream_;
  const DeviceMedium<Real>& medium_;
  const Drives<Real>& drives_;
  WindowPass<Real> pass_;
  int blocks_ = 0;
  Buffer<Window> windows_;
  Buffer<Placed<WindowCoupling<Real>>> couplings_;
  Buffer<Placed<Site>> driven_;
  Buffer<Placed<PhasedTap<Real>>> taps_;
  Buffer<Site> pole_sites_;
  Buffer<Term<Real>> pole_terms_;
  Buffer<SiteOrigin> origins_;
  Buffer<Real> last_fields_;
  Buffer<PoleState<Real>> pole_states_;
  Buffer<Real> scratch_;
  Buffer<std::uint32_t> materials_;
  Buffer<char> fast_memory_;  ///< The CPU's.
};

}  // namespace undula::maxwell
