#include "src/io/monitors/monitor.hpp"

#include <fmt/format.h>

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
  const auto allowed = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '-'; };
  if (name.empty() || name.size() > kLongestName || !std::ranges::all_of(name, allowed)) {
    throw InputError(
        fmt::format("a monitor's name is up to {} letters, digits, _ and -, since it names files", kLongestName));
  }
  if (std::ranges::count(kReservedNames, lower_case(name)) > 0) {
    throw InputError(fmt::format("{} names one of Undula's own files; choose another name", quote(name)));
  }
}

}  // namespace

void MonitorSpec::describe_fields(Section& section) {
  section.optional("fields", field_names_, "The fields to record. By default all.");
}

void MonitorSpec::resolve_fields(const MonitorSetting& setting, Document& document) {
  std::vector<std::string> known(setting.fields.size());
  std::ranges::transform(setting.fields, known.begin(), &FieldInfo::name);
  if (field_names_.empty()) document.root().find("monitor")->find(name)->set("fields", Node::of(field_names_ = known));
  for (const std::string& field : field_names_) {
    const auto number = static_cast<int>(std::ranges::find(known, field) - known.begin());
    if (number == std::ssize(known)) {
      document.complain(path("fields"), fmt::format("unknown field {}{}", quote(field), suggest(field, known)));
    } else if (std::ranges::count(field_numbers_, number) == 0) {
      field_numbers_.push_back(number);
      fields_.push_back(setting.fields[number]);
    }
  }
}

void describe_monitors(Section& section, MonitorSpecs& specs) {
  section.named_tables(
      "monitor", "What to record. Each monitor writes NAME.h5.", [&specs](const std::string& name, Section& table) {
        const std::string kind = table.kind({"snapshot", "probe"});
        MonitorSpec& spec = *specs.emplace_back(kind == "snapshot" ? make_snapshot_spec() : make_probe_spec());
        spec.name = name;
        spec.describe(table);
        table.then([name] { check_name(name); });
      });
}

}  // namespace undula
