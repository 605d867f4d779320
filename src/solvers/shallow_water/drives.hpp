#pragma once

#include "kernels/shallow_water/subgrid_step.hpp"
#include "src/solvers/shallow_water/exterior.hpp"

namespace undula::shallow_water {

/// The boundary conditions and inflows on the device, and the limit that all forcing sets on the step.
class Drives {
 public:
  /// `marks` are the outline's, with the bed and the initial depth. Over sub-grid terrain each edge has one of the
  /// `shores` too. Collective.
  Drives(const Setup& setup, const std::vector<EdgeMark>& marks, const std::vector<OpenFace>& open_faces,
         const std::vector<Shore<double>>& shores);

  Drive* data() const { return on_device_.data(); }
  std::vector<Drive> on_host() const { return on_device_.to_host(setup_.domain.stream); }
  int count() const { return static_cast<int>(on_device_.size()); }
  /// The first so many change from step to step.
  int timed_count() const { return timed_count_; }
  /// The outline's, with each open face's own Drive.
  const std::vector<EdgeCell>& edges() const { return edges_; }
  /// The first time after `time` at which a formula jumps or needs a step to end, if that is before `landing`; else
  /// `landing`.
  double next_jump(double time, double landing) const;
  void checkpoint(Archive& archive);
  /// This rank's part of the sections' initial areas.
  const Tally& tally() const { return tally_; }
  /// In such a step, the strongest forcing of the run makes waves that stay within the Courant number on a dry bed.
  double longest_step() const { return longest_step_; }

 private:
  /// Or one terrace of it, which has that `share` of its width.
  struct Face {
    std::size_t edge;
    int face;
    double bed;
    double depth;
    double share = 1;
  };

  double width_of(const Face& face) const;
  std::uint64_t wetted_area_of(const Face& face, double depth) const;
  /// Gives each face of a level that varies its own Drive.
  void add_tide(const Side& side, const std::vector<Face>& faces, std::vector<Drive>& drives);
  void allow_works();
  void add_side(const Side& side, const std::vector<Face>& faces, Drive& drive);
  void add_open_faces(const std::vector<OpenFace>& faces, const std::vector<EdgeMark>& marks,
                      std::vector<Drive>& drives);
  std::vector<Rung> cross_section(const std::vector<Face>& faces, double lowest) const;
  /// Makes steps end within a formula's pulses that are too brief for the longest step.
  void resolve_pulses(const TimeSeries& series);
  double peak_of(const TimeSeries& series) const;
  void allow_depth(double depth);
  void allow_supply(double depth_rate);

  const Setup& setup_;
  double per_spacing_ = 0;  ///< The highest Courant number of a unit step for waves of unit speed.
  std::deque<DeviceCurve> curves_;
  std::vector<Buffer<Rung>> sections_;
  std::vector<Buffer<double>> tides_;
  Buffer<Drive> on_device_;
  int timed_count_ = 0;
  std::vector<EdgeCell> edges_;
  std::vector<double> jumps_;
  Tally tally_;
  double longest_step_ = INFINITY;
};

/// A bound, in m/s.
double heaviest_rain(const Setup& setup);

}  // namespace undula::shallow_water
