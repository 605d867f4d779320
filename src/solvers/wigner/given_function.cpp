#include "src/solvers/wigner/given_function.hpp"

#include <fmt/format.h>

#include <Eigen/Core>
#include <numbers>
#include <numeric>

#include "src/device/launch.hpp"
#include "src/mesh/boxes.hpp"
#include "src/solvers/wigner/phase_space.hpp"

namespace undula::wigner {
namespace {

using Eigen::MatrixXd;

constexpr const char* kPath = "initial.W";
constexpr std::int64_t kSamplesAtOnce = 1 << 22;
constexpr double kSlack = 1e-6;  ///< In samples.

double length_of(const Axis& axis) { return axis.upper() - axis.lower(); }
/// In samples from the first.
double position_of(const Axis& samples, double coordinate) {
  return (coordinate - samples.lower()) / samples.spacing() - 0.5;
}

/// The count of samples in the period of the box, if they fill it: with or without one at its upper end. Else 0.
int period_of(const Axis& samples, const Axis& mesh) {
  const double count = length_of(mesh) / samples.spacing();
  for (const int whole : {samples.cells(), samples.cells() - 1}) {
    if (std::abs(count - whole) < kSlack && std::abs(position_of(samples, mesh.lower())) < 1) return whole;
  }
  return 0;
}

/// The weight of each sample, a column each, in the nodes of `mesh` from `first` up to `end`.
MatrixXd weights(const Axis& samples, const Axis& mesh, int first, int end, const std::string& interpolation,
                 bool holds_edge) {
  const int period = period_of(samples, mesh);
  const int count = period > 0 ? period : samples.cells();
  MatrixXd all = MatrixXd::Zero(end - first, samples.cells());
  for (int node = first; node < end; ++node) {
    double position = position_of(samples, mesh.coordinate(Place::node, node));
    if (period == 0) {
      if (!holds_edge && (position < -0.5 - kSlack || position > count - 0.5 + kSlack)) continue;
      if (holds_edge || interpolation != "spectral") position = std::clamp(position, 0.0, count - 1.0);
    }
    if (interpolation == "nearest") position = std::floor(position + 0.5 + kSlack);
    for (int n = 0; n < count; ++n) {
      const double distance = std::remainder(position - n, count);
      all(node - first, n) =
          interpolation == "spectral" ? fourier_weight(distance, count) : std::max(0.0, 1 - std::abs(distance));
    }
  }
  return all;
}

}  // namespace

void GivenFunction::describe(Section& section) {
  section.about("A formula of the coordinates, or a table with these keys.");
  file_.emplace().describe_samples(section);
  section.key("file").help = "An array in HDF5 or netCDF-4 (.h5, .hdf5, .nc), NumPy (.npy) or raw form.";
  section.key("axes").help = "The array's axes, slowest first. By default those that the file names, or else p, x.";
  section.key("spacing").help =
      "The distance between samples. By default the file's own, or else they run from `mesh.lower` to `mesh.upper`.";
  section.optional("interpolation", interpolation_, "How values between samples are found.")
      .one_of({"spectral", "linear", "nearest"});
  section
      .optional("outside", outside_, "More than half a sample past the array: take 0, stop, or hold its edge values.")
      .one_of({"zero", "error", "edge"});
}

void GivenFunction::place(const Grid& grid, Document& document) {
  if (!file_) return formula_.place(grid, {}, document);
  where_ = document.where(kPath);
  document.attempt(kPath, [&] { place_array(grid, document); });
}

void GivenFunction::place_array(const Grid& grid, Document& document) {
  array_ = file_->open();
  std::vector<double> origin = file_->origin;
  std::vector<double> corner;
  for (const Axis& axis : grid.axes) {
    names_.push_back(axis.name());
    corner.push_back(axis.lower());
  }
  const bool is_bare = array_->axes().empty() || !array_->axes().back().step;
  if (is_bare && origin.empty() && file_->spacing.empty()) {
    lay_samples(corner, {1});
    lay_samples(corner, infer_spacing(grid, document));
  } else {
    lay_samples(is_bare && origin.empty() ? corner : origin, file_->spacing);
  }

  is_on_nodes_ = true;
  for (int a = 0; a < grid.dimension(); ++a) {
    const Axis& mesh = grid.axes[a];
    const Axis& own = samples_.axes[a];
    const double first = position_of(own, mesh.lower());
    const double last = position_of(own, mesh.coordinate(Place::node, mesh.cells() - 1));
    is_on_nodes_ = is_on_nodes_ && std::abs(first) < kSlack && std::abs(last - (mesh.cells() - 1)) < kSlack &&
                   own.cells() >= mesh.cells();
    if (outside_ != "error" || period_of(own, mesh) > 0 || (first > -0.5 - kSlack && last < own.cells() - 0.5 + kSlack))
      continue;
    throw InputError(fmt::format("the file covers {} from {:.9g} to {:.9g}, but the mesh runs from {} to {}",
                                 mesh.name(), own.lower(), own.upper(), mesh.lower(), mesh.upper()));
  }
}

/// The samples either run to the upper corner or leave it out, as the mesh's nodes do, and ∫W = 1 tells which. If it
/// holds for neither, they may span another box altogether; but an array of a Simulation's shape lies on its nodes.
std::vector<double> GivenFunction::infer_spacing(const Grid& grid, Document& document) const {
  double sum = 0;
  for (const Box& slab : slabs(samples_.whole(kCellCentres), kSamplesAtOnce)) {
    const std::vector<double> values = read(slab);
    sum = std::accumulate(values.begin(), values.end(), sum);
  }
  std::array<std::vector<double>, 2> spacings;
  std::array<double, 2> norms{sum, sum};
  for (int a = 0; a < grid.dimension(); ++a) {
    for (const int end : {0, 1})
      norms[end] *= spacings[end].emplace_back(length_of(grid.axes[a]) / std::max(1, samples_.axes[a].cells() - end));
  }
  const auto is_one = [&](double norm) { return std::abs(norm - 1) < 0.1 * (norms[1] / norms[0] - 1); };
  if (is_one(norms[0])) return spacings[0];
  if (!is_one(norms[1]) && file_->memory &&
      std::ranges::equal(samples_.axes, grid.axes, {}, &Axis::cells, &Axis::cells)) {
    // The recorded input must place it so too, once it is a file.
    Node spacing{.type = Node::Type::array};
    for (const double each : spacings[0]) spacing.children.push_back(Node::of(each));
    document.root().find("initial")->find("W")->set("spacing", spacing);
    return spacings[0];
  }
  if (!is_one(norms[1])) {
    document.warn(kPath, fmt::format("the array has no coordinates, so it runs from mesh.lower to mesh.upper, both "
                                     "included, where its integral is {:.5g} and not 1; give its origin and spacing, "
                                     "or its coordinates",
                                     norms[1]));
  }
  return spacings[1];
}

void GivenFunction::lay_samples(const std::vector<double>& origin, const std::vector<double>& spacing) {
  RasterInput input = *file_;
  input.origin = origin;
  input.spacing = spacing;
  input.interpolation = "nearest";
  samples_ = Raster::pixels(input, array_, names_);
  raster_ = std::make_shared<Raster>(input, array_, samples_, kCellCentres);
}

std::vector<double> GivenFunction::read(const Box& box) const {
  std::vector<double> values(box.size());
  raster_->sample(box, View<double>::dense(values.data(), box));
  const auto bad = std::ranges::find_if_not(values, [](double value) { return std::isfinite(value); });
  if (bad == values.end()) return values;
  throw InputError(fmt::format("its sample at {} is missing, NaN or infinite",
                               samples_.describe(box.index(bad - values.begin()), kCellCentres)));
}

/// The interpolation is a matrix along each axis. The file is read in layers across the last.
std::vector<double> GivenFunction::resample(const Grid& grid, const Box& box) const {
  const int last = grid.dimension() - 1;
  std::vector<MatrixXd> along;
  for (int a = 0; a <= last; ++a)
    along.push_back(
        weights(samples_.axes[a], grid.axes[a], box.lower[a], box.upper[a], interpolation_, outside_ == "edge"));
  std::vector<double> values(box.size());
  auto result = MatrixXd::Map(values.data(), box.size() / box.extent(last), box.extent(last));
  const Box whole = samples_.whole(kCellCentres);
  const auto thickness =
      static_cast<int>(std::max<std::int64_t>(1, kSamplesAtOnce * whole.extent(last) / whole.size()));
  for (int first = 0; first < whole.upper[last]; first += thickness) {
    const Box layer = whole.with(last, first, std::min(first + thickness, whole.upper[last]));
    const std::vector<double> samples = read(layer);
    // Each product takes the fastest axis to the mesh and makes it the slowest, until the layer's own is the fastest.
    MatrixXd turned = MatrixXd::Map(samples.data(), layer.size(), 1);
    for (int a = 0; a < last; ++a) {
      MatrixXd next = MatrixXd::Map(turned.data(), along[a].cols(), turned.size() / along[a].cols()).transpose() *
                      along[a].transpose();
      turned = std::move(next);
    }
    result.noalias() += MatrixXd::Map(turned.data(), layer.extent(last), result.rows()).transpose() *
                        along[last].middleCols(first, layer.extent(last)).transpose();
  }
  return values;
}

void GivenFunction::checked_range(const Domain& domain, double time, bool is_double) const {
  if (!file_) formula_.checked_range(domain, time, is_double ? kFinite<double> : kFinite<float>);
}

void GivenFunction::fill(const Domain& domain, double time, const AnyView& field) const {
  const Box owned = domain.owned();
  if (!file_) return formula_.fill(domain, owned, time, field);
  domain.communicator.agree([&] {
    try {
      const std::vector<double> resampled = is_on_nodes_ ? std::vector<double>() : resample(domain.grid, owned);
      const double* next = resampled.data();
      for (const Box& slab : slabs(owned, kSamplesAtOnce)) {
        const Buffer<double> values(domain.stream, is_on_nodes_ ? read(slab) : std::vector(next, next + slab.size()));
        if (!is_on_nodes_) next += slab.size();
        const auto convert = [&]<class Real>(const View<Real>& to) {
          for_each(domain.stream, slab, Convert<Real>{View<const double>::dense(values.data(), slab), to});
        };
        std::visit(convert, field);
        domain.stream.synchronize();
      }
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}: {}", where_, error.what()));
    }
  });
}

}  // namespace undula::wigner
