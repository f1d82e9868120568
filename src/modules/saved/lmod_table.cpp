#include "modules/saved/lmod_table.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/text.h"
#include "modules/saved/records.h"

namespace muster::modules {
namespace {

struct Node {
  std::string key;
  std::string text;
  std::vector<Node> children;

  [[nodiscard]] const Node& at(std::string_view name) const {
    static const Node missing;
    const auto found = std::ranges::find(children, name, &Node::key);
    return found == children.end() ? missing : *found;
  }
  [[nodiscard]] int number(std::string_view name) const {
    return static_cast<int>(parse_signed(at(name).text).value_or(0));
  }
};

// Tables of strings, numbers and truth values.
class TableParser {
 public:
  explicit TableParser(std::string_view text) : rest_(text) {}

  std::optional<Node> entry(int depth) {
    constexpr int kDeepest = 16;
    if (depth > kDeepest) return std::nullopt;
    if (take("{")) return table(depth);
    const bool is_bracketed = take("[");
    std::optional<std::string> word = scalar();
    if (!word || (is_bracketed && !take("]"))) return std::nullopt;
    if (!take("=")) return Node{.text = *word};
    std::optional<Node> value = entry(depth + 1);
    if (value) value->key = *word;
    return value;
  }

 private:
  void skip_space() {
    while ((rest_ = trim(rest_)).starts_with("--")) rest_ = cut(rest_, '\n').second.value_or("");
  }

  bool take(std::string_view mark) {
    skip_space();
    if (!rest_.starts_with(mark)) return false;
    rest_.remove_prefix(mark.size());
    return true;
  }

  std::optional<std::string> take_until(std::size_t end, std::size_t closer) {
    if (end == std::string_view::npos) return std::nullopt;
    std::string text(rest_.substr(0, end));
    rest_.remove_prefix(end + closer);
    return text;
  }

  std::optional<std::string> scalar() {
    if (!take("\"")) {
      const std::size_t end = rest_.find_first_of(" \t\n=,]}{");
      return end == 0 ? std::nullopt : take_until(end, 0);
    }
    std::string text;
    for (std::size_t i = 0; i < rest_.size(); ++i) {
      if (rest_[i] == '"') return take_until(i, 1) ? std::optional(text) : std::nullopt;
      if (rest_[i] == '\\' && i + 1 < rest_.size()) ++i;
      text += rest_[i];
    }
    return std::nullopt;
  }

  std::optional<Node> table(int depth) {
    Node node;
    while (!take("}")) {
      std::optional<Node> child = take("[[") ? long_string() : entry(depth + 1);
      if (!child) return std::nullopt;
      node.children.push_back(*std::move(child));
      take(",");
    }
    return node;
  }

  std::optional<Node> long_string() {
    std::optional<std::string> text = take_until(rest_.find("]]"), 2);
    return text ? std::optional(Node{.text = *text}) : std::nullopt;
  }

  std::string_view rest_;
};

std::string from_base64(std::string_view text) {
  constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string bytes;
  std::size_t bits = 0;
  for (int count = 0; const char c : text) {
    if (!kDigits.contains(c)) continue;
    bits = (bits << 6 | kDigits.find(c)) & 0xffff;
    count += 6;
    if (count >= 8) bytes += static_cast<char>(bits >> (count -= 8));
  }
  return bytes;
}

Loaded loaded_in(const Node& entry, const Node& families) {
  const std::string& full_name = entry.at("fullName").text;
  std::string version = full_name.substr(std::min(entry.key.size() + 1, full_name.size()));
  Loaded loaded{.module = module_from(entry.key, std::move(version), entry.at("fn").text),
                .asked = entry.at("userName").text,
                .depth = entry.number("stackDepth"),
                .dependents = entry.number("ref_count"),
                .standing = entry.at("status").text == "active" ? Standing::kActive : Standing::kInactive};
  if (loaded.asked.empty()) loaded.asked = loaded.module.full_name();
  for (const Node& property : entry.at("propT").children) {
    for (const Node& value : property.children) loaded.properties.push_back({property.key, value.key});
  }
  for (const Node& family : families.children) {
    if (family.text == entry.key) loaded.families.push_back(family.key);
  }
  return loaded;
}

// "/a:2;/b:1"
void read_path_numbers(std::string_view text, PathCounts& counts, int PathCount::* field) {
  for (const std::string_view part : split(text, ';')) {
    const std::size_t colon = part.rfind(':');
    if (colon == std::string_view::npos) continue;
    const int number = static_cast<int>(parse_signed(part.substr(colon + 1)).value_or(0));
    if (number != PathCount{}.*field) counts[std::string(part.substr(0, colon))].*field = number;
  }
}

// Lmod keeps the newest value first.
std::vector<std::optional<std::string>> read_stack(std::string_view text) {
  std::vector<std::optional<std::string>> stack;
  for (const std::string_view part : split(text, ':')) {
    stack.insert(stack.begin(), part == "false" ? std::nullopt : std::optional(from_base64(part)));
  }
  return stack;
}

}  // namespace

Result<LmodTable> read_lmod_table(std::string_view text) {
  const std::optional<Node> root = TableParser(text).entry(0);
  if (!root || root->at("mT").key.empty()) return fail(Errc::kBadValue, "it is not a table of modules as Lmod writes");
  std::vector<Node> entries = root->at("mT").children;
  std::ranges::stable_sort(entries, {},
                           [](const Node& entry) { return static_cast<unsigned>(entry.number("loadOrder")); });
  LmodTable table;
  for (const Node& entry : entries) table.modules.push_back(loaded_in(entry, root->at("family")));
  for (const Node& folder : root->at("mpathA").children) table.module_path.push_back(folder.text);
  if (const Node& first = root->at("systemBaseMPATH"); !first.key.empty()) table.first_module_path = first.text;
  return table;
}

std::optional<State> state_left_by_lmod(const Environment& environment) {
  std::string encoded;
  const auto pieces = parse_unsigned(environment.value("_ModuleTable_Sz_"), 100'000).value_or(0);
  for (std::uint64_t i = 1; i <= pieces; ++i) encoded += environment.value(fmt::format("_ModuleTable{:03}_", i));
  Result<LmodTable> table = read_lmod_table(from_base64(encoded));
  if (!table) return std::nullopt;

  State state{.modules = std::move(table->modules), .first_module_path = table->first_module_path};
  for (const auto& [name, value] : environment.all()) {
    const auto after = [&name](std::string_view prefix) {
      return name.starts_with(prefix) ? name.substr(prefix.size()) : "";
    };
    if (const std::string path = after("__LMOD_REF_COUNT_"); !path.empty()) {
      read_path_numbers(value, state.path_counts[path], &PathCount::holders);
    } else if (const std::string ranked = after("__LMOD_Priority_"); !ranked.empty()) {
      read_path_numbers(value, state.path_counts[ranked], &PathCount::priority);
    } else if (const std::string pushed = after("__LMOD_STACK_"); !pushed.empty()) {
      state.pushed[pushed] = read_stack(value);
    }
  }
  return state;
}

}  // namespace muster::modules
