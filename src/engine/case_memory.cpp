// What a Case needs of memory and disk.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "src/device/host.hpp"
#include "src/engine/case.hpp"

namespace undula {
namespace {

/// What `undula check` allows a GPU that it cannot see.
constexpr double kUnseenGpuBytes = 256.0 * (1U << 30U);

}  // namespace

void Case::fit_memory(const Communicator& communicator) {
  // The tightest rank decides for all, since all must take the same passes.
  fit_memory([&] {
    const auto all =
        communicator.all_gather(std::array{memory_bytes(partition_->owned(communicator.rank())), free_bytes()});
    const auto tightest = std::ranges::max_element(all, {}, [](const auto& rank) { return rank[0] / rank[1]; });
    return Room{(*tightest)[0], (*tightest)[1], placement().descriptions[tightest - all.begin()]};
  });
}

void Case::fit_rehearsed_memory() {
  const auto within = [&](double bytes, const std::string& where) {
    fit_memory([&] { return Room{memory_bytes(), bytes, where}; });
  };
  const auto host = static_cast<double>(host_total_bytes());
  if (input_->run.request.kind == DeviceRequest::Kind::cpu) return within(host, "this machine");
  const GpuList& list = find_gpus();
  if (!list.gpus.empty()) return within(static_cast<double>(list.gpus[0].total_bytes), list.gpus[0].name);
  if (input_->run.request.kind != DeviceRequest::Kind::automatic) return within(kUnseenGpuBytes, "any GPU");
  within(host, "this machine, which has no GPU; run.device = \"gpu\" plans for one");
}

void Case::fit_memory(const std::function<Room()>& tightest) {
  const Room fastest = tightest();
  if (fastest.wanted <= fastest.available) return;
  has_room_for_passes_ = false;
  if (!input_->run.pass_depth) numerics_.pass_depth = 1;
  const Room leanest = tightest();
  if (leanest.wanted <= leanest.available) {
    return document_.warn("mesh", fmt::format("the fastest path needs {} a rank and {} is free, so this run takes a "
                                              "leaner one, which is slower",
                                              format_bytes(fastest.wanted), format_bytes(fastest.available)));
  }
  throw MemoryShortage(
      fmt::format("{}: {:.3g} cells are too many for memory: each rank needs {} and can have {} ({}); use "
                  "fewer cells, or more ranks on more devices",
                  document_.where("mesh"), grid_.cell_count(), format_bytes(leanest.wanted),
                  format_bytes(leanest.available), leanest.where));
}

double Case::memory_bytes(const Box& owned) const {
  double bytes = input_->planner->memory_bytes(grid_, owned, numerics_);
  for (const std::unique_ptr<MonitorSpec>& monitor : input_->monitors)
    bytes += monitor->memory_bytes() * static_cast<double>(owned.size()) / static_cast<double>(grid_.whole().size());
  return bytes;
}

double Case::disk_bytes() const {
  double bytes = 0;
  for (const std::unique_ptr<MonitorSpec>& monitor : input_->monitors) bytes += monitor->disk_bytes(timeline_);
  return bytes;
}

double Case::least_disk_bytes() const {
  // A run that ends on a condition may well have no more than its first samples.
  const bool may_end_early = document_.root().find("time")->find("decay") != nullptr;
  const Timeline sure = may_end_early ? Timeline{timeline_.start, timeline_.start, timeline_.step, 0} : timeline_;
  double bytes = 0;
  for (const std::unique_ptr<MonitorSpec>& monitor : input_->monitors)
    bytes += monitor->compresses() ? 0 : monitor->disk_bytes(sure);
  for (const FieldInfo& field : fields_) {
    if (input_->run.checkpoint_seconds && !field.is_derived)
      bytes += grid_.cell_count() * (numerics_.is_double ? 8 : 4);
  }
  return bytes;
}

}  // namespace undula
