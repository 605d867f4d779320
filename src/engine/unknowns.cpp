#include "src/engine/unknowns.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numeric>
#include <regex>
#include <utility>

#include "src/engine/cases.hpp"
#include "src/formula/jumps.hpp"

namespace undula {
namespace {

bool is_number(const Node& node) { return node.is_number() || node.is_worked_out; }

/// Those of a number, or of lists of them. False if it holds anything else.
bool list_numbers(Node& node, std::vector<Node*>& numbers) {
  if (is_number(node)) numbers.push_back(&node);
  return is_number(node) || (node.type == Node::Type::array && std::ranges::all_of(node.children, [&](Node& item) {
                               return list_numbers(item, numbers);
                             }));
}

bool mentions(const std::string& formula, const std::set<std::string>& names) {
  static const std::regex kName(R"([A-Za-z_]\w*)");
  return std::any_of(std::sregex_iterator(formula.begin(), formula.end(), kName), std::sregex_iterator(),
                     [&](const std::smatch& word) { return names.contains(word.str()); });
}

/// The parameter at `path`, if it is one, and all that follow from it.
std::set<std::string> moving_parameters(const std::string& path, const Document& input) {
  if (!is_under(path, "parameters")) return {};
  std::set<std::string> names{path.substr(path.find('.') + 1)};
  for (std::size_t known = 0; known < names.size();) {
    known = names.size();
    for (const Node& parameter : input.root().find("parameters")->children) {
      if (mentions(parameter.text, names)) names.insert(parameter.name);
    }
  }
  return names;
}

void find_changes(const Node& lower, const Node& upper, const std::string& path,
                  const std::set<std::string>& parameters, std::set<std::string>& changed) {
  const bool is_word = lower.name == "kind" || lower.name == "name" || lower.name == "material" || lower.name == "file";
  if (lower.number != upper.number || lower.children.size() != upper.children.size() ||
      (!is_number(lower) && !is_word && mentions(lower.text, parameters))) {
    changed.insert(path);
    return;
  }
  for (std::size_t n = 0; n < lower.children.size(); ++n) {
    const Node& child = lower.children[n];
    const std::string name = lower.type == Node::Type::table ? child.name : std::to_string(n + 1);
    if (!path.empty() || (name != "parameters" && name != "exact"))
      find_changes(child, upper.children[n], path.empty() ? name : fmt::format("{}.{}", path, name), parameters,
                   changed);
  }
}

/// The keys whose formulas have a jump in space that moves with the parameter at `path`.
std::set<std::string> moved_jumps(const std::string& path, const Document& document) {
  const std::set<std::string> parameters = moving_parameters(path, document);
  std::set<std::string> keys;
  if (parameters.empty()) return keys;
  find_changes(document.root(), document.root(), "", parameters, keys);
  std::array scopes{document.scope(), document.scope()};
  for (const std::string& name : parameters) {
    const Node& own = *document.find("parameters." + name);
    scopes[1].define(name, own.is_number() ? to_toml(Node::of(1.001 * own.number + 1e-30)) : own.text);
  }
  std::erase_if(keys, [&](const std::string& key) {
    const Node* node = document.find(key);
    try {
      return node == nullptr ||
             constants_of_jumps(scopes[0].compile(node->text)) == constants_of_jumps(scopes[1].compile(node->text));
    } catch (const FormulaError&) {
      return true;  // It is text of another kind.
    }
  });
  return keys;
}

/// Makes the brackets of one key.
struct Bracketing {
  Unknown unknown;
  Document input;
  Node value;
  const Case* plan;

  std::shared_ptr<const Case> moved(std::size_t number, double by) const {
    Document document = input;
    document.set(unknown.path, moved_number(value, number, by), "the gradient");
    return std::make_shared<Case>(std::move(document), *plan, Case::LaidOut{});
  }

  Bracket operator()(std::size_t number, std::array<double, 2> shifts) const {
    Bracket bracket;
    std::array<std::shared_ptr<const Case>, 2> ends;
    for (const int end : {0, 1}) {
      try {
        ends[end] = moved(number, shifts[end]);
      } catch (const InputError& error) {
        if (std::exchange(bracket.is_one_sided, true)) unknown.refuse(fmt::format("it cannot move: {}", error.what()));
        ends[end] = moved(number, shifts[end] = 0);
      }
      bracket.ends[end] = {ends[end], ends[end]->input().planner.get()};
    }
    bracket.width = shifts[1] - shifts[0];
    find_changes(ends[0]->document().root(), ends[1]->document().root(), "", moving_parameters(unknown.path, input),
                 bracket.changed);
    const std::vector<std::string> tables = plan->input().planner->differentiable_tables();
    for (const std::string& path : bracket.changed) {
      if (std::ranges::none_of(tables, [&](const std::string& table) { return is_under(path, table); }))
        unknown.refuse(fmt::format("it changes {}, and only {} may change", path, fmt::join(tables, ", ")));
    }
    return bracket;
  }
};

Unknown find_unknown(const std::string& key, const Document& input, const Case& plan) {
  Unknown unknown{key, spelled_key(key, input)};
  if (unknown.path.ends_with(".file")) unknown.path.resize(unknown.path.rfind('.'));
  const Node* node = plan.document().find(unknown.path);
  if (node == nullptr) unknown.refuse("the input does not have it");
  Node value = *node;
  if (is_under(unknown.path, "parameters") && !value.is_number())
    unknown.refuse("it is a formula; name the parameters in that");
  std::vector<Node*> numbers;
  if (!list_numbers(value, numbers) || numbers.empty()) return unknown;
  for (const Node* number : numbers) unknown.numbers.push_back(number->number);
  for (const Node* list = node; list->type == Node::Type::array; list = list->children.data()) {
    std::vector<double> places(list->children.size());
    std::iota(places.begin(), places.end(), 0);
    unknown.dimensions.push_back({"index", places});
  }
  unknown.moved_jumps = moved_jumps(unknown.path, plan.document());
  Bracketing bracketing{unknown, input, std::move(value), &plan};
  bracketing.input.renew_memo();
  unknown.bracket = std::move(bracketing);
  return unknown;
}

}  // namespace

Node moved_number(Node value, std::size_t number, double by) {
  std::vector<Node*> numbers;
  list_numbers(value, numbers);
  *numbers[number] = Node::of(numbers[number]->number + by);
  return value;
}

std::vector<Unknown> find_unknowns(const std::vector<std::string>& keys, const Document& input, const Case& plan) {
  if (keys.empty()) throw InputError("there is nothing to differentiate by; give an array or a real number");
  std::vector<Unknown> unknowns;
  unknowns.reserve(keys.size());
  for (const std::string& key : keys) unknowns.push_back(find_unknown(key, input, plan));
  return unknowns;
}

}  // namespace undula
