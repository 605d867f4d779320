#include "src/solvers/maxwell/input/symmetry.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <random>

#include "src/mesh/boxes.hpp"
#include "src/mesh/folding.hpp"

namespace undula::maxwell {
namespace {

/// Of a cell: how far a surface may lie from its image.
constexpr double kSurfaceSlack = 0.01;
/// Of their largest: by how much values may differ from their images.
constexpr double kValueSlack = 1e-6;
constexpr std::int64_t kMostSignalSteps = 20'000;

/// What a source adds to one component of one cell, each signal being stood for by a random sum over its steps.
struct Push {
  int component = 0;
  Index at{};
  Phasor value;
  double scale = 0;  ///< The largest value of its source.
  const Source* source = nullptr;
};

/// One plane of symmetry. Its checks throw InputError.
class Mirror {
 public:
  Mirror(const Structure& structure, int axis)
      : structure_(structure),
        grid_(structure.grid()),
        axis_(axis),
        middle_((grid_.axes[axis].lower() + grid_.axes[axis].upper()) / 2) {
    for (const Material& material : structure.materials()) is_conductor_.push_back(material.is_conductor);
    for (int c = 0; c < kComponents; ++c) signs_[c] = structure.field(c).odd[axis][1] ? -1 : 1;
  }

  /// Compares the materials just to either side of every surface, and on those of conductors, which may have no
  /// thickness, with the materials at the images of those points.
  void check_objects(const Scene& near, const Scene& far, const Box& cells) const {
    const Voxel voxel = structure_.voxel(cells, {Place::half, Place::half, Place::half});
    const Voxel around{voxel.centre, 2 * voxel.half};
    const Scene mine = near.within(around);
    if (mine.solids.empty()) return;
    const Scene other = far.within({image(voxel.centre), around.half});
    if (std::max({cells.extent(0), cells.extent(1), cells.extent(2)}) > 2) {
      for (const Box& half : halves(cells)) check_objects(mine, other, half);
      return;
    }
    double cell = INFINITY;
    for (int a = 0; a < grid_.dimension(); ++a) cell = std::min(cell, grid_.axes[a].spacing(cells.lower[a]));
    // The start is off the centre, so that it lies on no seam between objects.
    const Vector start = voxel.centre + Vector{0.137 * voxel.half[0], -0.219 * voxel.half[1], 0.311 * voxel.half[2]};
    for (const Solid* solid : mine.solids) {
      for (const Vector& point : points_beside(*solid, start, kSurfaceSlack * cell)) {
        if (!holds(around, point)) continue;
        const int here = mine.material_at(point, 1e-7 * cell, is_conductor_);
        const int there = other.material_at(image(point), 1e-7 * cell, is_conductor_);
        if (here == there) continue;
        throw InputError(fmt::format("the objects break it: there is {} at {}, but {} at its image, {}",
                                     structure_.materials()[here].name, shown(point),
                                     structure_.materials()[there].name, shown(image(point))));
      }
    }
  }

  void check_loads() const {
    const auto are_alike = [](const Susceptibility& one, const Susceptibility& other) {
      return std::abs(one.strength / other.strength - 1) < kValueSlack && one.damping == other.damping &&
             one.resonance_squared == other.resonance_squared && one.has_inertia == other.has_inertia;
    };
    for (const Load& load : structure_.loads()) {
      const int sum = sum_for(load.component);
      const Box edges = load.edges.with(axis_, sum - load.edges.upper[axis_] + 1, sum - load.edges.lower[axis_] + 1);
      const auto is_image = [&](const Load& other) {
        return other.component == load.component && other.edges == edges &&
               std::ranges::equal(other.poles, load.poles, are_alike);
      };
      if (std::ranges::none_of(structure_.loads(), is_image))
        throw InputError(load.path + " breaks it: no port or element of the same values lies at its image");
    }
  }

  /// The square of an odd field is even.
  void check_chi2(const Material& material) const {
    for (int c = 0; c < 3; ++c) {
      if (material.chi2[c] != 0 && sign(c) < 0)
        throw InputError(
            fmt::format("{}.chi2 breaks it: {} is odd there, so its chi2 must be 0", material.path, kFieldNames[c]));
    }
  }

  /// `quantity` lies where `component` does, and must be `sign` times its image.
  void check_values(const Quantity& quantity, int component, double sign) const {
    if (quantity.constant() && (sign > 0 || *quantity.constant() == 0)) return;
    const Box all = grid_.interior(location_of(component, grid_));
    double largest = 0;
    std::pair<double, Index> worst{};
    for (const Box& part : blocks(all.with(axis_, 0, 1), 1 + (1 << 20) / all.extent(axis_))) {
      const Box block = part.with(axis_, 0, all.upper[axis_]);
      std::vector<double> values(block.size());
      const auto view = View<double>::dense(values.data(), block);
      quantity.sample_on_host(grid_, block, view);
      for (std::int64_t n = 0; n < block.size(); ++n) {
        const Index at = block.index(n);
        largest = std::max(largest, std::abs(values[n]));
        worst = std::max(worst, {std::abs(values[n] - sign * view[image(component, at)]), at});
      }
    }
    if (worst.first <= kValueSlack * largest) return;
    throw InputError(fmt::format("{} breaks it: it must be {} about {} = {:.6g}, and is not at {}", quantity.path(),
                                 sign > 0 ? "even" : "odd", kAxes[axis_], middle_,
                                 grid_.describe(worst.second, location_of(component, grid_))));
  }

  void check_pushes(const std::vector<Push>& given) const {
    if (seems_symmetric(given)) return;
    std::map<std::pair<int, Index>, Push> pushes;
    for (const Push& push : given) {
      const auto [entry, is_new] = pushes.try_emplace({push.component, push.at}, push);
      if (!is_new) entry->second.value += push.value;
      entry->second.scale = std::max(entry->second.scale, push.scale);
    }
    const auto first_fault = [&](double flip) {
      return std::ranges::find_if(pushes, [&](const auto& entry) {
        const Push& push = entry.second;
        const auto other = pushes.find({push.component, image(push.component, push.at)});
        const Phasor expected = other == pushes.end() ? 0 : flip * sign(push.component) * other->second.value;
        return std::abs(push.value - expected) > kValueSlack * push.scale;
      });
    };
    const auto fault = first_fault(1);
    if (fault == pushes.end()) return;
    const Push& push = fault->second;
    const bool is_electric = structure_.side(axis_, 1).kind == "pec";
    throw InputError(fmt::format(
        "{} breaks it: it drives {} at {}, and the sources do not drive the image of that to match{}",
        push.source->path, kFieldNames[push.component], grid_.describe(push.at, location_of(push.component, grid_)),
        first_fault(-1) == pushes.end() ? fmt::format(R"(; they would suit "{}")", is_electric ? "pmc" : "pec") : ""));
  }

  double sign(int component) const { return signs_[component]; }

 private:
  /// Whether they have no part along an irregular field of the opposite symmetry. That is far quicker than pairing the
  /// millions of cells that a plane wave may drive.
  bool seems_symmetric(const std::vector<Push>& pushes) const {
    const auto irregular = [](int component, const Index& at) {
      return std::sin(std::sqrt(2.0) * component + 0.7 * at[0] * (at[0] + 0.31) + 1.3 * at[1] * (at[1] + 0.17) +
                      0.9 * at[2] * (at[2] + 0.53));
    };
    Phasor sum = 0;
    double least = INFINITY;
    for (const auto& [component, at, value, scale, source] : pushes) {
      sum += value * (irregular(component, at) - sign(component) * irregular(component, image(component, at)));
      if (scale > 0) least = std::min(least, scale);
    }
    return std::abs(sum) <= kValueSlack * least;
  }

  int sum_for(int component) const { return index_sum(grid_.axes[axis_], place_of(component, axis_)); }

  Vector image(Vector point) const { return point[axis_] = 2 * middle_ - point[axis_], point; }

  Index image(int component, Index at) const {
    at[axis_] = sum_for(component) - at[axis_];
    structure_.fold(at);
    return at;
  }

  bool holds(const Voxel& voxel, const Vector& point) const {
    for (int a = 0; a < grid_.dimension(); ++a) {
      const Axis& axis = grid_.axes[a];
      if (!(std::abs(point[a] - voxel.centre[a]) < voxel.half[a] && point[a] > axis.lower() && point[a] < axis.upper()))
        return false;
    }
    return true;
  }

  std::string shown(const Vector& point) const {
    return fmt::format("[{:.5g}]", fmt::join(point.begin(), point.begin() + grid_.dimension(), ", "));
  }

  /// Moves `point` along the mesh's own axes until it is `height` outside the face.
  Vector moved(const Vector& point, const Face& face, double height) const {
    Vector normal = face.normal;
    std::fill(normal.begin() + grid_.dimension(), normal.end(), 0);
    return length(normal) < 1e-6 ? point : point + ((height - face.distance) / dot(normal, normal)) * normal;
  }

  std::vector<Vector> points_beside(const Solid& solid, const Vector& start, double gap) const {
    std::vector<Vector> points;
    const Faces faces = solid.faces(start);
    Vector nearest = start;
    for (int n = 0; n < faces.count; ++n) {
      if (faces.all[n].is_flat && faces.all[n].distance > 0) nearest = moved(nearest, faces.all[n], 0);
      if (std::abs(faces.all[n].distance) * kSurfaceSlack > 4 * gap) continue;
      const Vector on_it = moved(start, faces.all[n], 2 * gap);
      const Face face = solid.faces(on_it).all[n];
      points.insert(points.end(), {moved(on_it, face, gap), moved(on_it, face, -gap)});
    }
    if (is_conductor_[solid.material]) points.push_back(nearest);
    return points;
  }

  const Structure& structure_;
  const Grid& grid_;
  int axis_;
  double middle_;
  std::array<double, kComponents> signs_{};
  std::vector<bool> is_conductor_;
};

std::vector<Push> pushes_of(const Input& input, const Timeline& timeline) {
  std::vector<Push> pushes;
  const double active = std::min(input.sources_end(timeline), timeline.end) - timeline.start;
  const auto steps = std::min(static_cast<std::int64_t>(active / timeline.step) + 1, kMostSignalSteps);
  for (const auto& source : input.sources) {
    const std::unique_ptr<Emitter> emitter = source->emitter(input.structure, input.structure.grid().whole(), timeline);
    // A plane wave must take every step in turn; for other sources, those looked at are spread over the run.
    const double stride = source->entrance() ? 1 : std::max(1.0, active / timeline.step / static_cast<double>(steps));
    std::vector<double> sums(emitter->signal_count());
    std::vector<double> signals(sums.size());
    std::minstd_rand random;
    for (std::int64_t step = 0; step < steps; ++step) {
      emitter->tabulate(timeline.start + static_cast<double>(step) * stride * timeline.step, signals.data());
      const double weight = static_cast<double>(random()) / std::minstd_rand::max() - 0.5;
      for (std::size_t n = 0; n < sums.size(); ++n) sums[n] += weight * signals[n];
    }
    double largest = 0;
    for (const Current& current : emitter->currents)
      largest = std::max(largest, std::abs(current.weight * sums[current.signal]));
    for (const Current& current : emitter->currents)
      pushes.push_back({current.component, current.at, current.weight * sums[current.signal], largest, source.get()});
  }
  return pushes;
}

}  // namespace

void check_symmetry(const Input& input, const Timeline& timeline, Document& document) {
  const Structure& structure = input.structure;
  std::optional<std::vector<Push>> pushes;
  for (int a = 0; a < structure.grid().dimension(); ++a) {
    if (!structure.is_mirrored(a)) continue;
    document.attempt("symmetry." + kAxes[a], [&] {
      if (structure.slowness()[a] != 0) throw InputError("the plane wave breaks it: it goes one way along " + kAxes[a]);
      const Mirror mirror(structure, a);
      mirror.check_objects(structure.scene(), structure.scene(),
                           structure.grid().interior({Place::half, Place::half, Place::half}));
      mirror.check_loads();
      for (const Material* material : structure.used_materials()) {
        for (int c = 0; c < 3; ++c) {
          mirror.check_values(material->permittivity[c], c, 1);
          if (!material->conductivity.empty()) mirror.check_values(material->conductivity[c], c, 1);
          if (c != a && material->off_diagonal[c] != 0)
            throw InputError(material->path + " breaks it: none of its principal axes lies along " + kAxes[a]);
        }
        if (!material->chi2.empty()) mirror.check_chi2(*material);
      }
      for (int c = 0; c < kComponents; ++c) {
        if (input.initial[c]) mirror.check_values(*input.initial[c], c, mirror.sign(c));
      }
      if (!pushes) pushes = pushes_of(input, timeline);
      mirror.check_pushes(*pushes);
    });
  }
}

}  // namespace undula::maxwell
