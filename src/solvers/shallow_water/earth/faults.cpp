#include "src/solvers/shallow_water/earth/faults.hpp"

#include <fmt/format.h>

#include <numbers>

#include "src/io/geo/georeference.hpp"
#include "src/io/input/geometry.hpp"

namespace undula::shallow_water {
namespace {

constexpr double kRadians = std::numbers::pi / 180;
/// μ / (λ + μ), for a Poisson's ratio of a quarter.
constexpr double kRigidity = 0.5;

/// How far east and north of `from` a point lies, along the great circle that joins them on a sphere.
std::array<double, 2> offset(const Grid& grid, const std::vector<double>& from, double x, double y) {
  if (grid.sphere_radius == 0) return {x - from[0], y - from[1]};
  const double start = kRadians * from[1];
  const double end = kRadians * y;
  const double turn = kRadians * (x - from[0]);
  const double east = std::cos(end) * std::sin(turn);
  const double north = std::cos(start) * std::sin(end) - std::sin(start) * std::cos(end) * std::cos(turn);
  const double sine = std::hypot(east, north);
  const double angle =
      std::atan2(sine, std::sin(start) * std::sin(end) + std::cos(start) * std::cos(end) * std::cos(turn));
  const double scale = sine > 0 ? grid.sphere_radius * angle / sine : 0;
  return {scale * east, scale * north};
}

/// Okada's equations 25 and 26 at one corner, for a unit of slip along the strike and for one up the dip.
std::array<double, 2> corner_lift(double xi, double eta, double q, double sine, double cosine) {
  const double r = std::sqrt(xi * xi + eta * eta + q * q);
  const double d = eta * sine - q * cosine;
  const double x = std::hypot(xi, q);
  const auto over = [](double sum) { return sum > 0 ? 1 / sum : 0; };
  const bool is_vertical = cosine < 1e-6;
  const double log_eta = r + eta > 0 ? std::log(r + eta) : -std::log(r - eta);
  const double i4 = is_vertical ? -q * over(r + d) : (std::log(r + d) - sine * log_eta) / cosine;
  const double i5_cosine = is_vertical || xi == 0
                               ? 0
                               : 2 * std::atan((eta * (x + q * cosine) + x * (r + x) * sine) / (xi * (r + x) * cosine));
  return {
      (d * over(r) + sine) * q * over(r + eta) + kRigidity * i4 * sine,
      d * q * over(r) * over(r + xi) + sine * ((q == 0 ? 0 : std::atan(xi * eta / (q * r))) - kRigidity * i5_cosine)};
}

}  // namespace

void Fault::describe(Section& section) {
  path = section.path();
  section.required("position", position, "The point of the surface above its `reference`.");
  section.required("depth", depth, "Of its `reference` below the sea floor, in m.").at_least(0);
  section.optional("reference", reference, "The middle of its top edge, of the rectangle, or of its bottom edge.")
      .one_of({"top", "centroid", "bottom"});
  section.required("length", length, "Along the strike, in m.").above(0);
  section.required("width", width, "Down the dip, in m.").above(0);
  section.required("strike", strike, "In degrees clockwise from north. The fault dips to the right of that.");
  section.required("dip", dip, "In degrees below the horizontal.").above(0).at_most(90);
  section.optional("rake", rake, "In degrees: 90 is a thrust, 0 is left-lateral, and −90 is a normal fault.");
  section.required("slip", slip, "In m.");
  section.then([this] {
    const double top = depth - (reference == "top"      ? 0
                                : reference == "bottom" ? 1
                                                        : 0.5) *
                                   width * std::sin(kRadians * dip);
    if (top < -1e-3 * width)
      throw InputError(fmt::format("its top edge is {:.6g} m above the ground; depth and width are both in m", -top));
  });
}

void Fault::place(const Grid& grid) {
  if (grid.dimension() < 2) throw InputError("a fault needs a mesh of two axes");
  require_coordinates(grid, position);
  bring_onto(grid, position);
  if (std::max(length, width) < 0.5 * grid.cell_length(1, 0))
    throw InputError(fmt::format(
        "it is {} by {} m, which is less than a cell; give its length and width in m, and not km", length, width));
}

double Fault::uplift(const Grid& grid, double x, double y) const {
  const auto [east, north] = offset(grid, position, x, y);
  const double sine = std::sin(kRadians * dip);
  const double cosine = std::cos(kRadians * dip);
  const double below = (reference == "top" ? 1 : reference == "bottom" ? 0 : 0.5) * width;
  // From the start of its bottom edge: along the strike, and to the left of that.
  const double along = east * std::sin(kRadians * strike) + north * std::cos(kRadians * strike) + length / 2;
  const double left = north * std::sin(kRadians * strike) - east * std::cos(kRadians * strike) + below * cosine;
  const double bottom = std::max(depth + below * sine, (1 + 1e-9) * width * sine);
  const double p = left * cosine + bottom * sine;
  const double q = left * sine - bottom * cosine;
  double sum = 0;
  for (int corner = 0; corner < 4; ++corner) {
    const auto [strikewise, dipwise] =
        corner_lift(along - (corner < 2 ? 0 : length), p - (corner % 2 == 0 ? 0 : width), q, sine, cosine);
    sum += (corner % 3 == 0 ? 1 : -1) * (std::cos(kRadians * rake) * strikewise + std::sin(kRadians * rake) * dipwise);
  }
  return -slip * sum / (2 * std::numbers::pi);
}

Quantity uplift_of(const std::deque<Fault>& faults, const Grid& grid) {
  Quantity uplift;
  uplift.replace_values([&faults, &grid](const Box& box, const View<double>& out) {
#pragma omp parallel for schedule(static) if (box.size() > 256)
    for (std::int64_t n = 0; n < box.size(); ++n) {
      const Index at = box.index(n);
      out[at] = 0;
      for (const Fault& fault : faults) {
        out[at] += fault.uplift(grid, coordinate_in_box(grid.axes[0], Place::half, at[0]),
                                coordinate_in_box(grid.axes[1], Place::half, at[1]));
      }
    }
  });
  return uplift;
}

}  // namespace undula::shallow_water
