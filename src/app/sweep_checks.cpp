#include "src/app/sweep_checks.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <sstream>
#include <utility>

#include "src/formula/spelling.hpp"

namespace undula {
namespace {

constexpr std::size_t kMostShown = 10;

// Further cases are planned again when their turn comes, so that a sweep's memory does not grow with its length.
constexpr double kMostKeptPlans = 1024;
/// A plan holds its data files open, and may hold their values.
constexpr double kMostKeptFiles = 256;

Lines first_few(Lines lines, const std::string& things) {
  if (lines.size() <= kMostShown) return lines;
  lines.resize(kMostShown);
  lines.push_back("(further " + things + " are not listed)");
  return lines;
}

}  // namespace

SweepChecks::SweepChecks(const SweepCases& sweep, Supervisor& supervisor) : sweep_(sweep) {
  const std::vector<std::size_t>& mine = sweep.mine;
  std::size_t next = sweep.group_number;
  const auto take = [&]() -> std::optional<std::size_t> {
    const std::lock_guard lock(mutex_);
    if (next >= mine.size() || faults_.size() > kMostShown) return {};
    supervisor.note(fmt::format("{} of {} cases", next, mine.size()));
    return mine[std::exchange(next, next + sweep.groups)];
  };
  // The first has all threads, reads the data for the others, and tells how large they may be.
  if (const std::optional<std::size_t> first = take()) check(*first, sweep.placement);
  EnsembleLoad guess = first_load_.value_or(EnsembleLoad{});
  guess.cases = std::ceil(static_cast<double>(mine.size()) / sweep.groups) - 1;
  guess.updates *= guess.cases;
  Ensemble(sweep.placement, guess, std::min(sweep.members_for(guess), sweep.placement.local_rank.threads))
      .run(take, [this](std::size_t number, const Placement& member) { check(number, member); });
  merge_findings();
}

void SweepChecks::check(std::size_t number, const Placement& member) {
  try {
    if (sweep_.repeated && number % sweep_.repeats() == 0) check_repetition(number);
    std::unique_ptr<Case> plan = sweep_.plan(number, sweep_.output_of(number), member);
    if (plan->input().solver.name != sweep_.first_input->solver.name) throw InputError("a sweep has one solver");
    if (member.members > 1 && !plan->has_room_for_passes()) throw MemoryShortage("it is to be planned alone");
    rehearse_state(*plan);
    bool is_finished = false;
    sweep_.group.agree([&] {
      is_finished =
          sweep_.folder.resume && sweep_.group.is_root() && find_finished_run(*plan, sweep_.stored.folder_of(number));
    });
    note(number, std::move(plan), sweep_.group.max(is_finished ? 1 : 0) > 0);
  } catch (const InputError& error) {
    // Alone it may pass: with all the memory, or with MPI.
    if (member.members > 1) throw MemoryShortage(error.what());
    add_fault(sweep_.stored.title(number), error);
  }
}

void SweepChecks::check_repetition(std::size_t number) const {
  const std::optional<Factor> own = repetitions_of(sweep_.unrepeated(number), sweep_.group);
  const Factor::Column& first = sweep_.repeated->columns[0];
  if (!own || own->columns[0].cells != first.cells)
    throw InputError(fmt::format("it has other values of {} than the first case has", first.name));
}

void SweepChecks::note(std::size_t number, std::unique_ptr<Case> plan, bool is_finished) {
  const EnsembleLoad own = EnsembleLoad::of(*plan);
  const std::lock_guard lock(mutex_);
  if (!first_load_) first_load_ = own;
  if (sweep_.group.is_root()) {
    is_finished ? finished.push_back(Cases::name(number)) : load.merge(own);
    disk_bytes += plan->least_disk_bytes();
    for (const DataFile& file : plan->data_files()) data_.insert(file.checksum + " " + sweep_.name_of(file));
  }
  for (const std::string& name : result_file_names(*plan)) files_.insert(name);
  needed.insert(plan->document().files_read().begin(), plan->document().files_read().end());
  for (const std::string& warning : plan->document().warnings()) {
    warnings_.insert(warning);
    if (warnings_.size() > kMostShown + 1) warnings_.erase(std::prev(warnings_.end()));
  }

  const auto files = static_cast<double>(plan->data_files().size());
  const double share =
      std::max({1 / kMostKeptPlans, files / kMostKeptFiles, own.most_host_bytes / sweep_.input.memo().room});
  // The ranks of a group would have to agree on this, and gain little.
  if (is_finished || sweep_.group.size() > 1 || plan->placement().request != sweep_.placement.request ||
      kept_share_ + share > 1)
    return;
  kept_share_ += share;
  plan->put_aside();
  kept_[number] = std::move(plan);
}

void SweepChecks::add_fault(const std::string& where, const InputError& error) {
  std::istringstream lines(error.what());
  for (std::string line; std::getline(lines, line);) faults_.push_back(fmt::format("{}: {}", where, line));
}

void SweepChecks::merge_findings() {
  const Communicator& world = sweep_.world;
  faults_ = merged(world, faults_);
  if (!faults_.empty()) throw InputError(fmt::format("{}", fmt::join(first_few(faults_, "errors"), "\n")));
  finished = merged(world, finished);
  world.sum({&disk_bytes, 1});
  load = world.merged(load);
  for (const std::string& line : merged(world, {data_.begin(), data_.end()}))
    data_files[line.substr(line.find(' ') + 1)] = line.substr(0, line.find(' '));
  warnings = first_few(merged(world, {warnings_.begin(), warnings_.end()}), "warnings");
  for (const std::string& path : merged(world, {needed.begin(), needed.end()})) needed.insert(path);
  gathered = merged(world, {files_.begin(), files_.end()});
  std::erase_if(gathered,
                [](const std::string& name) { return !name.ends_with(".h5") || name.ends_with(".views.h5"); });
}

void SweepChecks::check_other_shards() {
  const SweepFolder& stored = sweep_.stored;
  const Communicator& group = sweep_.group;
  std::set<std::string> data;
  sweep_.world.agree([&] { data = stored.data_checksums(); });
  for (std::size_t number = sweep_.group_number; number < sweep_.cases.size() && faults_.size() <= kMostShown;
       number += sweep_.groups) {
    if (sweep_.shard.has(number)) continue;
    const std::optional<Outcome> outcome = group.is_root() ? stored.finished_outcome(number) : std::nullopt;
    if (group.max(outcome && !stored.has_checksums_of(number, *outcome, data) ? 1 : 0) == 0) continue;
    try {
      const std::unique_ptr<Case> each = sweep_.plan(number, {stored.folder_of(number), false, true}, sweep_.placement);
      group.agree([&] {
        if (group.is_root() && find_finished_run(*each, stored.folder_of(number)))
          confirmed.push_back(Cases::name(number));
      });
    } catch (const InputError& error) {
      add_fault(stored.title(number) + ", of another shard", error);
    }
  }
  faults_ = merged(sweep_.world, faults_);
  confirmed = merged(sweep_.world, confirmed);
  if (faults_.empty()) return;
  throw InputError(fmt::format(
      "{}\na shard replaces only its own cases; give it the input of those, or remove their folders from {}",
      fmt::join(first_few(faults_, "errors"), "\n"), quote(sweep_.folder.path.string())));
}

std::unique_ptr<Case> SweepChecks::take_plan(std::size_t number, const Placement& member) {
  std::unique_lock lock(mutex_);
  const auto kept = kept_.extract(number);
  lock.unlock();
  if (kept && std::ranges::none_of(kept.mapped()->data_files(), &DataFile::has_changed)) {
    kept.mapped()->move_to(member);
    return std::move(kept.mapped());
  }
  std::unique_ptr<Case> plan = sweep_.plan(number, sweep_.output_of(number), member);
  sweep_.group.agree([&] {
    for (const DataFile& file : plan->data_files()) {
      const auto checked = data_files.find(sweep_.name_of(file));
      if (!file.checksum.empty() && checked != data_files.end() && checked->second != file.checksum)
        throw InputError(fmt::format("{} has changed since the sweep began", quote(file.path.string())));
    }
  });
  return plan;
}

}  // namespace undula
