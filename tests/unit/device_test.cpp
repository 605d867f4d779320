// Launches, reductions and halos, on the CPU and on a GPU if there is one. The Ranks tests also run under mpirun.
#include <gtest/gtest.h>

#include <numbers>
#include <numeric>

#include "kernels/core/field_ops.hpp"
#include "src/device/host.hpp"
#include "src/device/launch.hpp"
#include "src/mesh/halo.hpp"
#include "src/mesh/placement.hpp"
#include "tests/unit/random.hpp"

namespace undula {
namespace {

std::vector<std::shared_ptr<Device>> devices() {
  std::vector<std::shared_ptr<Device>> all;
  all.push_back(place(Communicator::world(), {DeviceRequest::Kind::cpu, {}}).device);
  if (!find_gpus().gpus.empty()) all.push_back(place(Communicator::world(), {}).device);
  return all;
}

TEST(FixedPointSum, IsExactAndIndependentOfOrder) {
  Random random;
  std::vector<double> terms{0.125};
  for (int n = 0; n < 2000; ++n)
    terms.push_back(-terms.emplace_back(std::ldexp(random.real(-1, 1), random.integer(-200, 40))));
  for (int trial = 0; trial < 20; ++trial) {
    std::ranges::shuffle(terms, random.engine());
    std::array<FixedPointSum, 700> parts;
    for (const double term : terms) parts[random.integer(0, parts.size() - 1)].add(term);
    FixedPointSum total;
    for (const FixedPointSum& part : parts) total.merge(part);
    EXPECT_EQ(total.value(), 0.125);
    total.add(INFINITY);
    EXPECT_TRUE(std::isnan(total.value()));
  }
}

TEST(Launch, ReachesEveryCellOfOddBoxes) {
  for (const auto& device : devices()) {
    const std::unique_ptr<Stream> stream = device->make_stream(false);
    for (const Box& box : {Box::line(100'003), Box::plane(-3, -2, -1, 600'000), Box{{-5, 1, -2, 3}, {66, 12, 5, 6}}}) {
      std::vector<double> values(box.size());
      std::iota(values.begin(), values.end(), 1);
      const Buffer<double> from(*stream, values);
      const Buffer<float> to(*device, values.size());
      const auto source = View<const double>::dense(from.data(), box);
      for_each(*stream, box, Convert<float>{source, View<float>::dense(to.data(), box)});
      EXPECT_EQ(to.to_host(*stream), std::vector<float>(values.begin(), values.end()));

      const ValueRange range = reduce(*stream, box, FindRange{source, 0, 9000});
      EXPECT_EQ(std::pair(range.least, range.most), std::pair(1.0, 9000.0));
      EXPECT_EQ(range.refused.at, box.index(9000));
    }
    EXPECT_THROW(Buffer<char>(*device, std::size_t{1} << 60U), OutOfMemory);
  }
}

TEST(Threads, RanksShareTheCoresThatTheyHaveInCommon) {
  const CoreSet all(0xfff);
  EXPECT_EQ(fair_thread_count(all, std::vector{all}), 12);
  EXPECT_EQ(fair_thread_count(all, std::vector(3, all)), 4);
  EXPECT_EQ(fair_thread_count(all, std::vector(5, all)), 2);
  EXPECT_EQ(fair_thread_count(all, std::vector(20, all)), 1);
  EXPECT_EQ(fair_thread_count(CoreSet(0x3f), std::vector{CoreSet(0x3f), CoreSet(0xfc0), CoreSet(0xfc0)}), 6);
}

TEST(Ranks, AllThrowTheFaultOfOne) {
  const Communicator world = Communicator::world();
  const auto last_fails = [&] {
    if (world.rank() == world.size() - 1) throw RunFailure("the last");
  };
  EXPECT_THROW(world.agree(last_fails), RunFailure);
}

/// A field that is periodic, even or odd just as its grid's ends say, so its formula also gives its ghost cells.
struct SymmetricField {
  Grid grid;
  FieldShape shape;

  SymmetricField(Random& random, int axes) {
    shape.components = random.integer(1, 2);
    for (int a = 0; a < axes; ++a) {
      Axis& axis = grid.axes.emplace_back("a", 0, 1, random.integer(a == 0 ? 7 : 1, 9));
      axis.ends[0].edge = axis.ends[1].edge = static_cast<Edge>(random.integer(0, 2));
      shape.location[a] = static_cast<Place>(random.integer(0, 1));
      shape.odd[a] = {random.integer(0, 1) == 1, random.integer(0, 1) == 1};
    }
  }

  double operator()(const Index& at, int component) const {
    double value = 1 + component;
    for (int a = 0; a < grid.dimension(); ++a) {
      const Axis& axis = grid.axes[a];
      const double angle = std::numbers::pi * axis.coordinate(shape.location[a], at[a]);
      const double mirrored = angle * (shape.odd[a][0] == shape.odd[a][1] ? 1 : 0.5);
      if (axis.ends[0].edge == Edge::mirror) value *= shape.odd[a][0] ? std::sin(mirrored) : std::cos(mirrored);
      if (axis.ends[0].edge == Edge::periodic) value *= 2 + std::sin(2 * angle + 1);
      if (axis.ends[0].edge == Edge::closed) value *= at[a] >= 0 && at[a] < axis.end(shape.location[a]) ? 1 + angle : 0;
    }
    return value;
  }
};

void check_exchange(const SymmetricField& exact, int depth, Stream& stream) {
  const Communicator world = Communicator::world();
  const Domain domain{exact.grid, *Partition::best(exact.grid.whole(), world.size(), 1), world, stream,
                      choose_transport(world, stream.device(), "auto")};
  const Box stored = exact.grid.with_ghosts(domain.owned(), depth, 1);
  const Box padded = Field<double>::padded(stored);
  std::vector<double> values(padded.size() * exact.shape.components);
  for (std::int64_t n = 0; n < std::ssize(values); ++n) {
    const Index at = padded.index(n % padded.size());
    if (domain.owned(exact.shape.location).contains(at)) values[n] = exact(at, static_cast<int>(n / padded.size()));
  }
  const Buffer<double> field(stream, values);
  const auto view = View<double>::dense(field.data(), padded);
  Halo<double> halo(domain, {depth, 1}, {exact.shape}, {view});
  halo.begin({view});
  halo.finish();

  values = field.to_host(stream);
  double worst = 0;
  for (std::int64_t n = 0; n < std::ssize(values); ++n) {
    const Index at = padded.index(n % padded.size());
    if (stored.contains(at))
      worst = std::max(worst, std::abs(values[n] - exact(at, static_cast<int>(n / padded.size()))));
  }
  EXPECT_LT(worst, 1e-10);
}

TEST(Ranks, HalosFillEveryGhostCellOnOneToFourAxes) {
  for (const auto& device : devices()) {
    const std::unique_ptr<Stream> stream = device->make_stream(false);
    Random random;
    for (int trial = 0; trial < 120; ++trial) {
      SCOPED_TRACE(trial);
      const int axes = 1 + trial % kMaxAxes;
      const SymmetricField field(random, axes);
      check_exchange(field, random.integer(1, axes < 3 ? 20 : 3), *stream);
    }
  }
}

}  // namespace
}  // namespace undula
