#include "src/io/monitors/monitor.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "src/formula/spelling.hpp"
#include "src/io/monitors/probe.hpp"
#include "src/io/monitors/snapshot.hpp"

namespace undula {
namespace {

constexpr auto kReservedNames =
    std::to_array<std::string_view>({"diagnostics", "input", "summary", "checkpoint", "sweep", "convergence"});
constexpr std::size_t kLongestName = 100;

void check_name(const std::string& name) {
  require_plain_name(name, "_-");
  if (std::ranges::count(kReservedNames, lower_case(name)) > 0) {
    throw InputError(fmt::format("{} names one of Undula's own files; choose another name", quote(name)));
  }
}

}  // namespace

void require_plain_name(const std::string& name, std::string_view marks) {
  const auto allowed = [&](unsigned char c) { return std::isalnum(c) != 0 || std::ranges::count(marks, c) > 0; };
  if (!name.empty() && name.size() <= kLongestName && std::ranges::all_of(name, allowed)) return;
  throw InputError(fmt::format("its name is up to {} letters, digits, {}, since it names files or columns",
                               kLongestName, fmt::join(marks, " and ")));
}

ArrayWeights ArrayWeights::of_mean(std::string array, std::size_t size, std::size_t first, std::size_t stride) {
  ArrayWeights mean{std::move(array), size};
  for (std::size_t n = first; n < size; n += stride)
    mean.entries.emplace_back(n, static_cast<double>(stride) / static_cast<double>(size));
  return mean;
}

ArrayWeights ArrayWeights::of_peak(std::string array, const std::vector<double>& values) {
  const auto peak = std::ranges::max_element(values, {}, [](double value) { return std::abs(value); });
  return {std::move(array), values.size(), {{peak - values.begin(), std::copysign(1, *peak)}}};
}

double MonitorSpec::memory_bytes() const {
  double bytes = 0;
  for (const FieldInfo& field : fields_) bytes += field.bytes_to_derive;
  return bytes;
}

void MonitorSpec::describe_fields(Section& section, const std::vector<std::string>& known) {
  if (field_names.empty()) field_names = known;
  section.optional("fields", field_names, "The fields to record.").one_of(known);
}

void MonitorSpec::resolve_fields(const MonitorSetting& setting) {
  for (const std::string& field : field_names) {
    if (std::ranges::count(fields_, field, &FieldInfo::name) > 0) continue;
    const auto found = std::ranges::find(setting.fields, field, &FieldInfo::name);
    field_numbers_.push_back(static_cast<int>(found - setting.fields.begin()));
    fields_.push_back(*found);
  }
}

void describe_monitors(Section& section, const std::vector<std::string>& fields, const std::vector<std::string>& usual,
                       const MonitorKinds& own, MonitorSpecs& specs) {
  MonitorKinds kinds{{"snapshot", make_snapshot_spec}, {"probe", make_probe_spec}};
  for (const auto& kind : own) {
    const auto alike = std::ranges::find(kinds, kind.first, &MonitorKinds::value_type::first);
    (alike == kinds.end() ? kinds.emplace_back() : *alike) = kind;
  }
  const auto describe = [&fields, &usual, &specs, kinds](const std::string& name, Section& table) {
    std::vector<std::string> names(kinds.size());
    std::ranges::transform(kinds, names.begin(), [](const auto& kind) { return kind.first; });
    MonitorSpec& spec =
        *specs.emplace_back(kinds[std::ranges::find(names, table.kind(names)) - names.begin()].second());
    spec.name = name;
    spec.field_names = usual;
    spec.describe(table, fields);
    table.then([name] { check_name(name); });
  };
  section.named_tables("monitor", "What to record. Each monitor writes NAME.h5.", describe);
}

}  // namespace undula
