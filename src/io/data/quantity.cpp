#include "src/io/data/quantity.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <omp.h>

#include "src/device/launch.hpp"
#include "src/device/threads.hpp"
#include "src/io/data/spreading.hpp"
#include "src/mesh/axis_tables.hpp"
#include "src/mesh/boxes.hpp"

namespace undula {
namespace {

constexpr std::int64_t kCellsPerBlock = 1 << 18;

}  // namespace

/// Cases on several threads share it. What it holds never changes.
struct Quantity::BlockCache {
  struct Block {
    std::mutex sampling;
    std::vector<double> values;
  };

  double room = 0;
  std::unique_ptr<std::mutex> mutex = std::make_unique<std::mutex>();
  std::map<std::pair<Index, Index>, Block> blocks = {};
  /// By the corners of the box, and the bounds.
  std::map<std::tuple<Index, Index, double, double>, ValueRange> ranges = {};

  /// Null if there is no room for it.
  Block* place_for(const Box& box) {
    const std::lock_guard lock(*mutex);
    const std::pair key(box.lower, box.upper);
    if (!blocks.contains(key) && room <= 0) return nullptr;
    if (!blocks.contains(key)) room -= static_cast<double>(box.size() * sizeof(double));
    return &blocks[key];
  }
};

void Quantity::read_plain(const Value& value) {
  if (!value.node.is_number() && value.node.type != Node::Type::string)
    value.reject("a number, a formula or { file = ... }");
  path_ = value.path;
  formula_ = value.formula(true, value.key.may_vary_in_time);
}

void Quantity::describe(Section& section) {
  section.about("A number, a formula of the coordinates, or a table with these keys.");
  path_ = section.path();
  file_.emplace().describe(section);
}

const std::shared_ptr<ArrayFile>& Quantity::array() {
  if (file_ && !array_) array_ = file_->open();
  return array_;
}

Quantity Quantity::slice(int index) const {
  Quantity other = *this;
  other.file_->index = index;
  other.cache_ = {};
  return other;
}

void Quantity::reopen(const Grid& grid) {
  if (file_) raster_ = std::make_shared<Raster>(*file_, array(), grid, location_);
}

void Quantity::place(const Grid& grid, const Location& location, Document& document) {
  where_ = document.where(path_);
  location_ = location;
  if (!file_) return;
  if (!document.attempt(path_, [&] { reopen(grid); })) return;
  document.note_companions(array_->companions());
  if (!raster_->doubt().empty()) document.warn(path_, raster_->doubt());
  if (document.memo().room > 0 && !file_->memory && !document.text_of(path_).empty())
    cache_blocks(version(grid, document), document);
}

void Quantity::cache_blocks(const std::string& version, Document& document) {
  // A medium or a terrain has about three such fields. Replaced values are kept apart from the file's own.
  cache_ = document.memo().of<BlockCache>(sampler_ ? path_ + " replaced" : path_, version,
                                          [&] { return BlockCache{document.memo().room / 3}; });
}

void Quantity::replace_values(HostSampler sampler, const std::string& sources, Document& document) {
  sampler_ = std::move(sampler);
  if (document.memo().room > 0) cache_blocks(sources, document);
}

std::optional<Lattice> Quantity::finer_lattice(const Grid& grid, int a) const {
  const std::optional<Lattice> lattice = raster_ ? raster_->lattice(a) : std::nullopt;
  return lattice && lattice->step < grid.axes[a].spacing() * (1 - 1e-4) ? lattice : std::nullopt;
}

std::string Quantity::version(const Grid& grid, const Document& document) const {
  if (!file_) return document.text_of(path_) + document.text_of("parameters");
  std::string version =
      fmt::format("{} {} {} {} {} {} {} {}", document.text_of(path_), file_->index.value_or(-1),
                  fmt::join(file_->origin, " "), fmt::join(file_->spacing, " "), fmt::join(file_->shape, " "),
                  file_->nodata.value_or(NAN), file_->header_bytes.value_or(0), file_->may_have_gaps);
  version += fmt::format(" {} {} {} {} {} {}", file_->file.string(), file_->fill.value_or(NAN), file_->wanted_unit,
                         file_->scale, grid.length_unit, grid.georeference ? grid.georeference->mesh.definition : "");
  for (int a = 0; a < grid.dimension(); ++a) {
    const Axis& axis = grid.axes[a];
    version += axis.is_periodic() ? " periodic" : " bounded";
    for (int index = 0; index <= axis.cells(); ++index) {
      if (!axis.is_uniform() || index < 2 || index == axis.cells())
        version += fmt::format(" {}", axis.coordinate(location_[a], index));
    }
  }
  return version;
}

double Quantity::coordinate(const Grid& grid, int a, int index) const {
  return a < grid.dimension() ? coordinate_in_box(grid.axes[a], location_[a], index) : 0;
}

void Quantity::sample_on_host(const Grid& grid, const Box& box, const View<double>& out, double time) const {
  if (sampler_) return sampler_(box, out);
  if (raster_) return raster_->sample(box, out);
  sample_at([&](int a, int index) { return coordinate(grid, a, index); }, grid.dimension(), box, out, time);
}

void Quantity::sample_at(const Positions& positions, int dimension, const Box& box, const View<double>& out,
                         double time) const {
  if (raster_) return raster_->sample(positions, box, out);
  for (std::int64_t row = 0; row < box.rows(); ++row) {
    Index at = box.row_start(row);
    Variables point{0, 0, 0, 0, time};
    for (int a = 1; a < dimension; ++a) point[a] = positions(a, at[a]);
    for (; at[0] < box.upper[0]; ++at[0]) {
      point[0] = positions(0, at[0]);
      out[at] = formula_(point);
    }
  }
}

Derivative Quantity::spread(const Grid& grid, const Positions& positions, const Box& box,
                            std::vector<double> values) const {
  if (raster_) return raster_->spread(positions, box, std::move(values));
  std::vector<AxisBlends> axes;
  for (int a = 0; a < grid.dimension(); ++a) {
    const Axis& along = grid.axes[a];
    AxisBlends& axis = axes.emplace_back(AxisBlends{{along.name(), {}}, {}, grid.axes.size() - 1 - a});
    const int nodes = along.box_end(Place::node);
    for (int n = 0; n < nodes; ++n) axis.samples.coordinates.push_back(along.coordinate(Place::node, n));
    for (int index = box.lower[a]; index < box.upper[a]; ++index) {
      const double place = along.locate(Place::node, positions(a, index));
      const auto low = static_cast<std::int64_t>(place + 1e-9);
      const double rest = place - static_cast<double>(low);
      axis.blends.push_back({low % nodes, (low + 1) % nodes, rest < 1e-9 ? 0 : rest});
    }
  }
  return spread_onto_samples(std::move(values), axes);
}

std::vector<double> Quantity::sketch(const Grid& coarse) const {
  Quantity other = *this;
  other.location_ = kCellCentres;
  other.sampler_ = {};
  if (raster_)
    other.reopen(
        {coarse.axes, raster_->grid().length_unit, raster_->grid().georeference, raster_->grid().sphere_radius});
  const Box box = coarse.interior(kCellCentres);
  std::vector<double> values(box.size());
  for (const Box& block : blocks(box, 1 << 12))
    other.sample_on_host(coarse, block, View<double>::dense(values.data(), box));
  return values;
}

const std::vector<double>& Quantity::read(const Box& block, std::vector<double>& scratch) const {
  const auto sample_into = [&](std::vector<double>& values) {
    values.resize(block.size());
    const auto out = View<double>::dense(values.data(), block);
    sampler_ ? sampler_(block, out) : raster_->sample(block, out);
  };
  BlockCache::Block* kept = cache_ ? cache_->place_for(block) : nullptr;
  if (kept == nullptr) {
    sample_into(scratch);
    return scratch;
  }
  const std::lock_guard lock(kept->sampling);
  if (kept->values.empty()) {
    sample_into(scratch);
    kept->values.swap(scratch);
  }
  return kept->values;
}

void Quantity::send_from_host(const Domain& domain, const Box& box, Buffer<double>& values,
                              const BlockUser& use) const {
  const std::vector<Box> all = blocks(box, kCellsPerBlock);
  // A sampler has serial parts, so on a large mesh each thread takes a block. A file is read by one at a time.
  const std::size_t threads = omp_get_max_threads();
  const std::size_t at_once = sampler_ && !raster_ && all.size() >= 2 * threads ? threads : 1;
  std::vector<std::vector<double>> scratch(at_once);
  std::vector<const double*> sampled(at_once);
  for (std::size_t first = 0; first < all.size(); first += at_once) {
    domain.check_interrupt();
    const std::span some = std::span(all).subspan(first, std::min(at_once, all.size() - first));
    domain.stream.synchronize();
    const auto sample_one = [&](std::size_t n) { sampled[n] = read(some[n], scratch[n]).data(); };
    some.size() > 1 ? in_parallel(some.size(), sample_one) : sample_one(0);
    for (std::size_t n = 0; n < some.size(); ++n) {
      values.copy_from(domain.stream, sampled[n], some[n].size());
      use(some[n], View<const double>::dense(values.data(), some[n]));
    }
  }
  domain.stream.synchronize();
}

void Quantity::sample(const Domain& domain, const Box& box, double time, const BlockUser& use) const {
  Stream& stream = domain.stream;
  Buffer<double> values(domain.device(), std::min(box.size(), kCellsPerBlock));
  const auto each_block = [&](const std::function<void(const Box&, const View<double>&)>& fill_block) {
    for (const Box& block : blocks(box, kCellsPerBlock)) {
      domain.check_interrupt();
      fill_block(block, View<double>::dense(values.data(), block));
      use(block, View<const double>::dense(values.data(), block));
    }
  };
  if (const auto on_gpu = raster_ && !sampler_ ? raster_->gpu_sampler(stream, box) : nullptr) return each_block(on_gpu);
  if (raster_ || sampler_) return send_from_host(domain, box, values, use);
  const AxisTableSet coordinates(stream, box, [&](int a, int index) { return coordinate(domain.grid, a, index); });
  const Buffer<Instruction> code(stream, formula_.code());
  each_block([&](const Box& block, const View<double>& out) {
    for_each(stream, block, SampleFormula{{code.data(), static_cast<int>(code.size())}, coordinates.view(), time, out});
  });
}

void Quantity::fill(const Domain& domain, const Box& box, double time, const AnyView& field) const {
  sample(domain, box, time, [&](const Box& block, const View<const double>& values) {
    std::visit(
        [&]<class Real>(const View<Real>& to) {
          for_each(domain.stream, block, Convert<Real>{values, to});
        },
        field);
  });
}

double Quantity::value_at(const Domain& domain, const Index& at, double time) const {
  double value = 0;
  sample(domain, Box::cell(at), time, [&](const Box& /*block*/, const View<const double>& values) {
    domain.stream.copy(&value, &values[at], sizeof value);
    domain.stream.synchronize();
  });
  return value;
}

ValueRange Quantity::look_through(const Domain& domain, double time, const Bounds& bounds, const Quantity* mask) const {
  if (const std::optional<double> value = constant(); value && *value > bounds.floor && *value <= bounds.ceiling)
    return {*value, *value};
  const bool uniform = constant().has_value();
  const Box inner = uniform ? Box::line(1) : domain.owned(location_) & domain.grid.interior(location_);
  const Box box = cache_ ? domain.owned(location_) : inner;  // The blocks that a solver will ask for.
  const bool is_kept = cache_ && mask == nullptr;
  const std::tuple key(inner.lower, inner.upper, bounds.floor, bounds.ceiling);
  ValueRange range;
  domain.communicator.agree([&] {
    if (is_kept) {
      const std::lock_guard lock(*cache_->mutex);
      if (cache_->ranges.contains(key)) return void(range = cache_->ranges.at(key));
    }
    try {
      sample(domain, box, time, [&](const Box& block, const View<const double>& values) {
        const auto look = [&](const Box& part, const View<const double>& masking) {
          range.merge(reduce(domain.stream, part & inner, FindRange{values, bounds.floor, bounds.ceiling, masking}));
        };
        if (uniform || mask == nullptr || !mask->raster_) return look(block, {});
        mask == this ? look(block, values) : mask->sample(domain, block, time, look);
      });
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}: {}", where_, error.what()));
    }
    if (!is_kept) return;
    const std::lock_guard lock(*cache_->mutex);
    cache_->ranges[key] = range;
  });
  return domain.communicator.merged(range);
}

Index Quantity::find_peak(const Domain& domain, double time, const ValueRange& range) const {
  constexpr double kAny = INFINITY;
  const double near = 0.01 * (range.most - range.least);
  const Bounds rest =
      range.most >= -range.least ? Bounds{-kAny, range.most - near, ""} : Bounds{range.least + near, kAny, ""};
  const FirstCell peak = look_through(domain, time, rest, nullptr).refused;
  return peak.found ? peak.at : Index{};
}

ValueRange Quantity::checked_range(const Domain& domain, double time, const Bounds& bounds,
                                   const Quantity* mask) const {
  const ValueRange range = look_through(domain, time, bounds, mask);
  if (!range.refused.found) return range;
  const double value = value_at(domain, range.refused.at, time);
  throw InputError(fmt::format("{}: expected {}, found {}{}{}", where_, bounds.expected,
                               std::isnan(value) ? "NaN" : fmt::format("{:.6g}", value),
                               constant() ? "" : " at " + domain.grid.describe(range.refused.at, location_),
                               raster_ && std::isnan(value)
                                   ? ", where the file has NODATA (the key fill would give that a value) or has ended"
                                   : ""));
}

}  // namespace undula
