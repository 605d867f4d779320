#include "src/engine/result_weights.hpp"

#include <fmt/format.h>

#include "src/engine/json.hpp"
#include "src/formula/spelling.hpp"

namespace undula {
namespace {

/// False for a result that its array does not hold, such as a mean at the end where the last sample came before that.
bool gives(const ArrayWeights& weights, const MonitorSpec::ArrayReader& read, double result) {
  if (weights.array.empty()) return false;
  const std::vector<double> values = read(weights.array);
  double sum = 0;
  double size = 0;
  for (const auto& [place, weight] : weights.entries) {
    sum += weight * values[place];
    size += std::abs(weight * values[place]);
  }
  return std::abs(sum - result) <= 1e-6 * size;
}

}  // namespace

double result_named(const Results& results, const std::string& name) {
  if (results.contains(name)) return results.at(name);
  std::vector<std::string> names;
  for (const auto& [known, value] : results) names.push_back(known);
  throw InputError(fmt::format("the run has no result {}{}", quote(name), suggest(name, names)));
}

ResultWeights::ResultWeights(const Case& plan, const Results& results, const Records& records) : results_(results) {
  const Communicator& communicator = plan.domain().communicator;
  for (const auto& spec : plan.input().monitors) {
    const auto record = records.find(spec->name);
    const MonitorSpec::ArrayReader read = [&](const std::string& array) {
      return std::ranges::find(record->second.arrays, array, &Record::Variable::name)->as_doubles();
    };
    for (const std::string& name : spec->result_names()) {
      if (communicator.is_root() && record != records.end()) {
        ArrayWeights found = spec->weights_of(name.substr(spec->name.size() + 1), read);
        if (gives(found, read, results.at(name))) weights_[name] = std::move(found);
      }
      if (communicator.size() == 1) continue;
      ArrayWeights& own = weights_[name];
      const Json sent = Json::parse(communicator.all_gather(Json{own.array, own.size, own.entries}.dump())[0]);
      own = {sent[0], sent[1], sent[2]};
    }
  }
}

void ResultWeights::add(const std::string& result, double factor, Cotangents& cotangents) const {
  result_named(results_, result);
  const auto found = weights_.find(result);
  if (found == weights_.end() || found->second.array.empty())
    throw InputError(fmt::format("{}: this result cannot be differentiated", result));
  std::vector<double> values(found->second.size);
  for (const auto& [place, weight] : found->second.entries) values[place] = factor * weight;
  cotangents.add(result.substr(0, result.find('.')), found->second.array, std::move(values));
}

}  // namespace undula
