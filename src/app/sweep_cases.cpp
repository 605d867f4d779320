#include "src/app/sweep_cases.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <sstream>

#include "src/app/report.hpp"

namespace undula {

Lines merged(const Communicator& world, const Lines& mine) {
  std::set<std::string> all;
  for (const std::string& text : world.all_gather(fmt::format("{}", fmt::join(mine, "\n")))) {
    std::istringstream stream(text);
    for (std::string line; std::getline(stream, line);) all.insert(line);
  }
  return {all.begin(), all.end()};
}

SweepCases::SweepCases(const Document& given, const SweepOptions& options, OutputFolder output,
                       const Communicator& ranks)
    : input(given), folder(std::move(output)), world(ranks) {
  world.agree([&] {
    if (world.size() % options.ranks_per_case.value_or(1) != 0)
      throw InputError(fmt::format("--ranks-per-case is {}, which does not divide the {} ranks",
                                   *options.ranks_per_case, world.size()));
    if (options.shard) shard = Shard::parse(*options.shard);
    if (options.table) cases.add(Factor::reading(*options.table, input));
    for (const std::string& option : options.varied) cases.add(Factor::varying(option, input));
  });
  repeated = repetitions_of(cases.document(input, 0), world);
  if (repeated) cases.add(*repeated);
  if (cases.factors().empty()) throw InputError("a sweep needs --vary KEY=A,B,C or --cases FILE.csv");
  for (std::size_t n = shard.number; n < cases.size(); n += shard.count) mine.push_back(n);
  first_ = cases.document(input, 0);
  first_input = read_input(*first_);
  take_devices(first_input->run.request);
  share_reading(input, world);
  options.ranks_per_case ? form_groups(*options.ranks_per_case) : form_smallest_groups();
}

void SweepCases::take_devices(const DeviceRequest& request) {
  placement = place(world, request);
  devices = describe_devices(placement);
  placement.descriptions = {placement.descriptions[world.rank()]};
}

void SweepCases::form_groups(int ranks_per_case) {
  groups = world.size() / ranks_per_case;
  group_number = world.rank() / ranks_per_case;
  group = world.group(group_number);
}

void SweepCases::form_smallest_groups() {
  const RunInput& run = first_input->run;
  // A rank on the CPU would hold up those on GPUs with a case of its own.
  const bool is_for_all = !run.split.empty() || !run.weights.empty() || run.request.kind == DeviceRequest::Kind::mixed;
  for (int size = 1; size < world.size() && !is_for_all; ++size) {
    if (world.size() % size != 0 || world.size() / size > std::ssize(mine)) continue;
    form_groups(size);
    bool fits = true;
    try {
      fits = plan(0, {}, placement)->has_room_for_passes();
    } catch (const MemoryShortage&) {
      fits = false;
    } catch (const InputError&) {
      // The checks report it.
    }
    if (world.max(fits ? 0 : 1) == 0) return;
  }
  form_groups(world.size());
}

std::unique_ptr<Case> SweepCases::plan(std::size_t number, const OutputFolder& output, const Placement& member) const {
  Case::Options options{.local_rank = member.local_rank};
  if (group.size() == 1) options.placed = &member;
  return plan_for(output, cases.document(input, number), member.members > 1 ? Communicator::self() : group, options);
}

int SweepCases::members_for(const EnsembleLoad& load) const {
  return group.size() > 1 ? 1 : Ensemble::members_for(load, placement);
}

Document SweepCases::unrepeated(std::size_t number) const {
  Document outer = input;
  const Lines assignments = cases.assignments(number);
  for (std::size_t n = 0; n + 1 < assignments.size(); ++n) outer.override(assignments[n]);
  return outer;
}

}  // namespace undula
