// What the kernel that takes many steps in 2D is handed: see window_steps.hpp.
#pragma once

#include "kernels/maxwell/readout.hpp"

namespace undula::maxwell {

/// The most steps of a pass. Even with interfaces each spoils only one cell at a window's edges. At its upper edges E
/// needs one more.
inline constexpr int kWindowDepth = 8;
inline constexpr int kWindowHalos = 2 * kWindowDepth + 1;
inline constexpr int kWindowThreads = 512;

struct WindowShape {
  int lanes;
  int width;
  int most_rows;
};
/// More rows would leave an H100 no L1 cache for the lists.
template <class Real>
inline constexpr WindowShape kGpuWindow{16 / sizeof(Real), 512 / sizeof(Real), 72};
template <class Real>
inline constexpr WindowShape kCpuWindow{32 / sizeof(Real), 1024 / sizeof(Real), 160};

/// A window has a plane for each of a polarisation's three components, by their axes.
HOST_DEVICE constexpr int kind_along(unsigned electric, int axis) { return has(electric, axis) ? kE : kH; }

struct ListRange {
  int first = 0;
  int last = 0;

  HOST_DEVICE bool empty() const { return first == last; }
};

struct Window {
  Box core;  ///< The cells that it completes.
  ListRange couplings;
  ListRange drives[2];  ///< Of E and of H.
  ListRange pole_sites;
  ListRange taps;
  bool is_bare = false;  ///< It has only interfaces and a permittivity and permeability.
};

/// An entry of a rank's list, and where a window holds its cell among its planes.
template <class Entry>
struct Placed {
  int place = 0;
  Entry entry{};
};

template <class Real>
struct WindowCoupling {
  int total = 0;  ///< Its number in the rank's list; negative unless it is in the core.
  Real weights[4]{};
};

/// A ghost cell of H past a wall, and what it copies. There is none where the sign is zero.
struct WallImage {
  int ghost = 0;
  int source = 0;
  int sign = 0;
};

/// A column or a row of a window.
template <class Real>
struct WindowLines {
  static constexpr int kAbsent = -(1 << 30);
  static constexpr int kReals = 8;
  static constexpr int kBytes = kReals * sizeof(Real) + 2 * sizeof(int);

  Real* tables;
  int count;

  HOST_DEVICE Real* inverse_spacing(int kind) const { return tables + kind * count; }
  HOST_DEVICE Real* decay(int kind) const { return tables + (2 + kind) * count; }
  HOST_DEVICE Real* gain(int kind) const { return tables + (4 + kind) * count; }
  HOST_DEVICE Real* damping(int kind) const { return tables + (6 + kind) * count; }
  /// In the mesh, after any wrap.
  HOST_DEVICE int* index() const { return reinterpret_cast<int*>(tables + kReals * count); }
  HOST_DEVICE int* slot() const { return index() + count; }
};

template <class Real>
struct WindowPass {
  /// The planes of a block's scratch memory: two of the CPML for each axis, and those of bulk poles.
  static constexpr int kScratchPlanes = 4 + 6;

  Medium<Real> medium;
  unsigned electric = kInPlane;  ///< The polarisation's components of E.
  int steps = 0;
  int width = 0;
  int rows = 0;
  Box cells;                    ///< All that are updated.
  std::array<int, 2> period{};  ///< Zero unless the axis wraps.
  WallImage walls[2][2]{};

  View<Real> from;
  Real* to = nullptr;
  std::array<View<Real>, 2> memory;
  std::array<Real*, 2> next_memory{};
  View<Real> pole_states;
  Real* next_pole_states = nullptr;
  Real* scratch = nullptr;
  std::uint32_t* scratch_materials = nullptr;

  const Window* windows = nullptr;
  int count = 0;
  const Placed<WindowCoupling<Real>>* couplings = nullptr;
  Real* coupled = nullptr;
  const Placed<Site>* drives = nullptr;
  Drive<Real> drive{};  ///< With the signals of the first step.
  int signal_count = 0;
  Polarise<Real> polarise{};  ///< With the windows' own sites and states.
  const Placed<PhasedTap<Real>>* taps = nullptr;
  View<double> samples;

  HOST_DEVICE int plane_size() const { return width * rows; }
  /// The fields, and the coefficients of E, and of H unless μ = 1.
  int planes() const { return medium.tables[kH] != nullptr ? 6 : electric == kInPlane ? 5 : 4; }
  int fast_bytes() const {
    return planes() * plane_size() * sizeof(Real) + (width + rows + 1) * WindowLines<Real>::kBytes;
  }
};

/// A window's copy of a site with poles, and the site's number and first term in the rank's lists.
struct SiteOrigin {
  int site = 0;
  int first_term = 0;
  bool is_in_core = false;
};

/// Before a pass, gives each window the state of its sites. After it, takes that of their cores back.
template <class Real>
struct CopyPoleStates {
  Polarise<Real> rank;
  Polarise<Real> windows;
  const SiteOrigin* origins;
  bool is_after;

  HOST_DEVICE void operator()(const Index& n) const {
    const SiteOrigin origin = origins[n[0]];
    if (is_after && !origin.is_in_core) return;
    const auto copy = [&](auto& shared, auto& own) { is_after ? shared = own : own = shared; };
    const Site site = windows.sites[n[0]];
    copy(rank.last_fields.data[origin.site], windows.last_fields.data[n[0]]);
    for (int t = site.first_term; t < site.last_term; ++t)
      copy(rank.all_states.data[origin.first_term + t - site.first_term], windows.all_states.data[t]);
  }
};

}  // namespace undula::maxwell
