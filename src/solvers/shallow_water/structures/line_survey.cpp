#include "src/solvers/shallow_water/structures/line_survey.hpp"

#include "src/solvers/shallow_water/structures/ports.hpp"
#include "src/solvers/shallow_water/subgrid/survey.hpp"

namespace undula::shallow_water {
namespace {

/// A channel is at least this deep, in metres.
constexpr double kLowestBank = 0.25;
constexpr double kMostPieces = 1e6;

Opening opening_of(const Land& land, const Grid& grid, const FaceCrossing& face, double height) {
  const std::array pair{cell_beside(grid, face, 0), cell_beside(grid, face, 1)};
  return pair[0] && pair[1] ? opening_between(land, *pair[0], *pair[1], face.axis, height) : Opening{0, INFINITY};
}

}  // namespace

LineSurvey::LineSurvey(const Land& land, const Grid& grid, const Ring& line)
    : land_(land),
      grid_(grid),
      line_(line),
      is_fine_(grid.dimension() == 2 && land.fine_grid().axes[0].cells() > grid.axes[0].cells()) {}

void LineSurvey::walk(const Vertex& from, const Vertex& to, const std::function<void(double, double)>& use) const {
  const Grid& fine = land_.fine_grid();
  const int parts = fine.axes[0].cells() / grid_.axes[0].cells();
  const double length = distance(grid_, from, to);
  const auto pieces = static_cast<int>(std::min(std::ceil(4 * length / fine.cell_length(1, 0)), kMostPieces));
  Samples bed{Box{}};
  for (int n = 0; n < pieces; ++n) {
    const Vertex point{std::lerp(from[0], to[0], (n + 0.5) / pieces), std::lerp(from[1], to[1], (n + 0.5) / pieces)};
    if (!grid_.contains({point[0], point[1]})) continue;
    Index at{};
    for (int a = 0; a < 2; ++a)
      at[a] = std::clamp(static_cast<int>(fine.axes[a].locate(Place::node, point[a])), 0, fine.axes[a].cells() - 1);
    if (!bed.box.contains(at)) bed = land_.bed(Box::cell({at[0] / parts, at[1] / parts, 0, 0}));
    use(bed.view()[at], length / pieces);
  }
}

std::vector<FaceCrossing> LineSurvey::faces_beyond(int end) const {
  const Vertex& tip = end == 0 ? line_.front() : line_.back();
  const Vertex& before = end == 0 ? line_[1] : line_.end()[-2];
  const double cell = std::max(grid_.cell_length(0, 0), grid_.cell_length(1, 0));
  const double length = distance(grid_, before, tip);
  if (length == 0) return {};
  const auto past = [&](double reach) {
    return Vertex{std::lerp(tip[0], before[0], -reach / length), std::lerp(tip[1], before[1], -reach / length)};
  };
  double channel = INFINITY;
  double bank = -channel;
  const double sample = land_.fine_grid().cell_length(1, 0);
  walk(past(-std::min(length, 1.5 * cell)), tip,
       [&](double bed, double /*piece*/) { channel = std::fmin(channel, bed); });
  walk(tip, past(2 * sample), [&](double bed, double /*piece*/) { bank = std::fmax(bank, bed); });
  if (!(bank > channel + kLowestBank)) return {};
  std::vector<FaceCrossing> faces = faces_crossed(grid_, end == 0 ? Ring{past(cell), tip} : Ring{tip, past(cell)});
  std::erase_if(
      faces, [&](const FaceCrossing& face) { return opening_of(land_, grid_, face, 0).sill > (channel + bank) / 2; });
  for (FaceCrossing& face : faces) face.place = end * static_cast<double>(line_.size() - 1);
  return faces;
}

std::vector<FaceCrossing> LineSurvey::faces() const {
  std::vector<FaceCrossing> all = faces_crossed(grid_, line_);
  for (int end = 0; end < 2 && is_fine_ && line_.size() > 1; ++end) {
    const std::vector<FaceCrossing> more = faces_beyond(end);
    all.insert(end == 0 ? all.begin() : all.end(), more.begin(), more.end());
  }
  return all;
}

double LineSurvey::lowest() const {
  double least = INFINITY;
  for (std::size_t n = 1; n < line_.size(); ++n)
    walk(line_[n - 1], line_[n], [&](double bed, double /*piece*/) { least = std::fmin(least, bed); });
  return least;
}

double LineSurvey::length_below(double height) const {
  double sum = 0;
  for (std::size_t n = 1; n < line_.size(); ++n)
    walk(line_[n - 1], line_[n], [&](double bed, double piece) { sum += bed < height ? piece : 0; });
  return sum;
}

double LineSurvey::width_below(const std::vector<FaceCrossing>& faces, double height) const {
  double sum = 0;
  for (const FaceCrossing& face : faces) sum += face.length() * opening_of(land_, grid_, face, height).share;
  return sum;
}

}  // namespace undula::shallow_water
