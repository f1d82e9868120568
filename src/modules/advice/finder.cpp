#include "modules/advice/finder.h"

#include <algorithm>
#include <ranges>

#include "base/files.h"
#include "base/limits.h"
#include "base/text.h"
#include "modules/version_order.h"

namespace muster::modules {
namespace {

// Searching the text is many times quicker than running it.
bool may_add_a_folder(const Module& module) {
  const Result<std::string> text = read_file(module.file, limits::kScriptBytes);
  if (!text) return false;
  const auto has = [&](std::string_view word) { return text->contains(word); };
  if (has("MODULEPATH")) return true;
  if (module.is_lua()) return has("require") || has("dofile") || has("loadfile") || has("inherit");
  return has(" use ") || has("\tuse") || has("source ");
}

// "TensorFlow/1.15" as a pattern.
solver::Pattern pattern_for_path(std::string_view text) {
  for (std::size_t slash = text.find('/'); slash != std::string_view::npos; slash = text.find('/', slash + 1)) {
    const std::string version(text.substr(slash + 1));
    if (!version.empty() && is_digit(version.front()) && solver::release_of(version) == version)
      return {.name = std::string(text.substr(0, slash)), .spans = {{version, version}}};
  }
  return {.name = std::string(text)};
}

}  // namespace

Finder::Finder(const Session& session, Reader& reader, const solver::Rules& rules)
    : reader_(reader), catalogue_(session.catalogue()), rules_(rules), standing_(standing_roots(session)) {}

bool Finder::is_standing(const std::string& root) const { return std::ranges::count(standing_, root) > 0; }

bool Finder::is_offered(const Module& module) {
  return !catalogue_.is_hidden(module) && !catalogue_.why_forbidden(module);
}

// The newest module that opens the folder, the newest that opens that module's, and so on.
std::vector<const Module*> Finder::way_to(std::string root) const {
  std::vector<const Module*> way;
  while (way.size() < openers_.size() && openers_.contains(root)) {
    way.push_back(&openers_.at(root).front());
    root = way.back()->root;
  }
  return way;
}

bool Finder::is_open_before(const std::string& outer, const std::string& inner) const {
  return is_standing(outer) || std::ranges::count(way_to(inner), outer, &Module::root) > 0;
}

// Text that sorts folders by how new the modules are that open them, the outermost first.
std::string Finder::lineage_of(const std::string& root) const {
  std::string lineage;
  for (const Module* opener : way_to(root)) lineage.insert(0, version_key(opener->version) + '\0');
  return lineage;
}

// Without those that can never be loaded, since a folder that is always ahead of theirs has the same version.
std::vector<Module> Finder::every_version_of(const std::string& name) {
  std::vector<Module> versions;
  const std::vector<Module> oldest_first = catalogue_.versions_of(name);
  for (const Module& module : oldest_first | std::views::reverse) {
    const auto shadows = [&](const Module& other) {
      return other.version == module.version && is_open_before(other.root, module.root);
    };
    const bool is_behind = is_standing(module.root) || appended_.contains(module.root);
    if (!is_behind || std::ranges::none_of(versions, shadows)) versions.push_back(module);
  }
  if (openers_.empty()) return versions;
  std::ranges::stable_sort(versions, std::greater(), [&](const Module& module) {
    return std::pair(version_key(module.version), lineage_of(module.root));
  });
  return versions;
}

std::vector<Module> Finder::versions_of(const std::string& name) {
  std::vector<Module> versions = every_version_of(name);
  std::erase_if(versions, [&](const Module& module) { return !is_offered(module); });
  return versions;
}

Meaning Finder::look_up(const Request& request) {
  const std::string text = catalogue_.resolve_alias(request.name);
  const std::optional<Module> plain = catalogue_.find(request);
  if (!plain) {
    const std::string name = parent_of(text);
    const bool has_version = text.contains('/') && !catalogue_.versions_of(name).empty();
    return {.name = has_version ? name : text, .pinned = has_version || request.has_range()};
  }
  Meaning meaning{.name = plain->name, .modules = every_version_of(plain->name), .plain = plain};
  const std::string_view start = std::string_view(text).substr(std::min(plain->name.size() + 1, text.size()));
  const bool is_exact = (!start.empty() && start == plain->version) || base_name(start) == "default" || request.latest;
  meaning.pinned = !start.empty() || request.has_range();
  std::erase_if(meaning.modules, [&](const Module& module) {
    if (module.version == plain->version) return false;
    const bool is_begun =
        start.empty() || begins_version(start, module.version) || module.version.starts_with(std::string(start) + '/');
    return is_exact || !is_begun || !request.in_range(module.version) || !is_offered(module);
  });
  return meaning;
}

const Meaning& Finder::meaning_of(const Request& request) {
  const auto [entry, is_new] = meanings_.try_emplace(in_words(request));
  if (is_new) entry->second = look_up(request);
  return entry->second;
}

Result<Meaning> Finder::meaning_of_typed(const std::string& text) {
  const Request request = request_for(text);
  Meaning meaning = meaning_of(request);
  if (!meaning.modules.empty()) return meaning;

  MUSTER_ASSIGN(solver::Pattern pattern, solver::parse_pattern(request.name));
  if (pattern.limits_versions()) {
    meaning = {.name = pattern.name, .modules = versions_of(pattern.name), .pinned = true};
    std::erase_if(meaning.modules, [&](const Module& module) { return !pattern.allows(module.version); });
  } else {
    pattern = pattern_for_path(request.name);
  }
  if (meaning.modules.empty()) {
    meaning = {.name = meaning.pinned ? meaning.name : pattern.name,
               .modules = modules_matching(pattern),
               .pinned = meaning.pinned || pattern.limits_versions()};
  }
  return meaning;
}

const std::vector<Module>& Finder::modules_matching(const solver::Pattern& pattern) {
  const auto [entry, is_new] = matches_.try_emplace(in_words(pattern));
  std::vector<Module>& found = entry->second;
  if (!is_new) return found;
  std::vector<std::string> names;
  for (const std::string& root : std::vector(catalogue_.roots())) {
    for (const Module& module : catalogue_.modules_in(root)) {
      if (rules_.version_as(pattern.name, module.full_name()) && std::ranges::count(names, module.name) == 0)
        names.push_back(module.name);
    }
  }
  for (const std::string& name : names) std::ranges::move(versions_of(name), std::back_inserter(found));
  const auto version = [&](const Module& module) {
    return std::string(rules_.version_as(pattern.name, module.full_name()).value_or(""));
  };
  std::erase_if(found, [&](const Module& module) { return !rules_.matches(pattern, module.full_name()); });
  std::ranges::stable_sort(
      found, [&](const Module& a, const Module& b) { return std::is_gt(compare_versions(version(a), version(b))); });
  return found;
}

void Finder::follow(const Module& module) {
  const Result<Facts>& facts = reader_.facts_of(module);
  if (!facts) return;
  for (const std::string& root : facts->module_paths) {
    if (root == module.root || is_standing(root) || !path_exists(root)) continue;
    if (std::ranges::count(openers_[root], module) > 0) continue;
    openers_[root].push_back(module);
    if (std::ranges::count(facts->appended_paths, root) > 0) appended_.insert(root);
    std::ranges::stable_sort(openers_[root], std::greater(),
                             [](const Module& each) { return version_key(each.version); });
    reader_.take_variables_of(*facts);  // The modules in its folder may count on them.
    ++discoveries_;
    std::vector<std::string> roots = catalogue_.roots();
    if (std::ranges::count(roots, root) > 0) continue;
    roots.push_back(root);
    catalogue_.set_roots(std::move(roots));
    meanings_.clear();
    matches_.clear();
  }
}

bool Finder::explore() {
  const std::size_t before = discoveries_;
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows on the way.
  for (std::size_t next = 0; next < catalogue_.roots().size(); ++next) {
    for (const Module& module : catalogue_.modules_in(std::string(catalogue_.roots()[next]))) {
      if (may_add_a_folder(module) && is_offered(module)) follow(module);
    }
  }
  return discoveries_ > before;
}

std::vector<Module> Finder::openers_of(const Module& module) const {
  const auto found = openers_.find(module.root);
  return found == openers_.end() ? std::vector<Module>() : found->second;
}

std::vector<Module> Finder::hiders_of(const Module& module) {
  std::vector<Module> hiders;
  if (openers_.empty()) return hiders;
  for (const Module& other : every_version_of(module.name)) {
    if (other.version == module.version && other.root != module.root && is_open_before(module.root, other.root))
      std::ranges::move(openers_of(other), std::back_inserter(hiders));
  }
  std::erase(hiders, module);
  return hiders;
}

}  // namespace muster::modules
