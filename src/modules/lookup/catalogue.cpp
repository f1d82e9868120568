#include "modules/catalogue.h"

#include <algorithm>
#include <ranges>

#include <fmt/core.h>

#include "base/files.h"
#include "base/text.h"
#include "modules/counted_path.h"
#include "modules/lookup/folders.h"
#include "modules/lookup/near_matches.h"
#include "modules/lookup/rc_rules.h"
#include "modules/version_order.h"

namespace muster::modules {
namespace {

// For each level of a version: who marked it as the default, and its place in the order.
using Weight = std::vector<std::pair<Mark, std::string>>;

void sort_for_listing(std::vector<Module>& modules) {
  std::vector<std::pair<std::string, std::size_t>> order;
  order.reserve(modules.size());
  for (const Module& module : modules) {
    std::string key = module.name + (module.version.empty() ? "" : "/");  // Lmod lists foo-bar/1 before foo/1.
    key.append(1, '\0').append(version_key(module.version));
    order.emplace_back(std::move(key.append(1, '\0').append(module.version)), order.size());
  }
  std::ranges::sort(order);
  std::vector<Module> sorted;
  sorted.reserve(modules.size());
  for (const auto& [key, index] : order) sorted.push_back(std::move(modules[index]));
  modules = std::move(sorted);
}

// The entry for the module's file, full name or name.
template <class Rules>
auto rule_for(const Rules& rules, const Module& module) {
  auto found = rules.find(module.file);
  if (found == rules.end() && !rules.empty()) found = rules.find(module.full_name());
  return found == rules.end() ? rules.find(module.name) : found;
}

template <class Rules>
bool has_rule(const Rules& rules, const Module& module) {
  return rule_for(rules, module) != rules.end();
}

}  // namespace

class Catalogue::Lookup {
 public:
  explicit Lookup(const Environment& environment)
      : folders(environment), roots(module_roots(environment)), environment_(environment) {
    for (const std::string& file : user_rc_files(environment)) read_outside_rc(file, Mark::kUser);
    for (const std::string& file : site_rc_files(environment)) read_outside_rc(file, Mark::kSite);
  }

  // The module's name that `text` starts with, in any root.
  std::string_view name_of(std::string_view text) {
    std::string_view longest;
    for (const std::string& root : roots) {
      const std::string_view name = folders.name_in(root, text);
      if (name.size() > longest.size()) longest = name;
      read_rc_files(root);
    }
    return longest;
  }

  // In the order of the roots.
  std::vector<Module> versions_of(std::string_view name) {
    std::vector<Module> versions;
    for (const std::string& root : roots) {
      std::ranges::move(folders.versions_in(root, name), std::back_inserter(versions));
      read_rc_files(root);
    }
    return versions;
  }

  const std::vector<Module>& modules_in(const std::string& root) {
    const auto [entry, is_new] = listings_.try_emplace(root);
    if (is_new) {
      entry->second = folders.all_in(root);
      sort_for_listing(entry->second);
      read_rc_files(root);
    }
    return entry->second;
  }

  Scan scan(const std::string& root) const {
    Folders fresh(environment_);
    Scan scan{.modules = fresh.all_in(root), .consulted = fresh.take_consulted()};
    sort_for_listing(scan.modules);
    for (auto& [folder, name] : fresh.take_rc_files()) scan.rc_folders.push_back(std::move(folder));
    return scan;
  }

  void adopt(const std::string& root, Scan&& scan) {
    if (!listings_.try_emplace(root, std::move(scan.modules)).second) return;
    for (const std::string& folder : scan.rc_folders) (void)folders.at(folder);
    read_rc_files(root);
  }

  // The rules in force, strongest first.
  std::vector<const RcRules*> rules(const std::string& extra_root = "") {
    std::vector<const RcRules*> all{&outside_rules_};
    for (const std::string& root : roots) all.push_back(&rules_of(root));
    if (!extra_root.empty()) all.push_back(&rules_of(extra_root));
    return all;
  }

  void read_way_to(const Module& module) {
    if (listings_.contains(module.root)) return;
    (void)folders.name_in(module.root, module.name);
    read_rc_files(module.root);
  }

  ByName<std::string> gather(ByName<std::string> RcRules::* kind) {
    for (const std::string& root : roots) (void)modules_in(root);
    ByName<std::string> all;
    for (const RcRules* rc : rules()) all.insert((rc->*kind).begin(), (rc->*kind).end());
    return all;
  }

  std::string resolve_alias(std::string name) {
    constexpr int kLongestChain = 32;
    for (int step = 0; step < kLongestChain; ++step) {
      std::optional<std::string> target = target_of(name);
      if (!target) break;
      name = *std::move(target);
    }
    return name;
  }

  bool is_hidden(const Module& module, bool even_softly) {
    const auto has_dot = [](std::string_view text) { return text.starts_with('.') || text.contains("/."); };
    return has_dot(module.name) || has_dot(module.version) ||
           std::ranges::any_of(rules(module.root), [&](const RcRules* rc) {
             return has_rule(rc->hidden, module) || (even_softly && has_rule(rc->softly_hidden, module));
           });
  }

  std::optional<Module> find(const Request& request) {
    const std::string text = resolve_alias(request.name);
    const std::string_view name = name_of(text);
    std::string_view version = std::string_view(text).substr(std::min(name.size() + 1, text.size()));
    std::vector<Module> versions = versions_of(name);
    std::erase_if(versions, [&](const Module& module) {
      return !request.in_range(module.version) ||
             std::ranges::any_of(rules(), [&](const RcRules* rc) { return has_rule(rc->unloadable, module); });
    });

    std::vector<Module> exact = versions;
    std::erase_if(exact, [&](const Module& module) { return module.version != version; });
    if (!exact.empty()) return best_of(std::move(exact), false);
    if (environment_.is_on("LMOD_EXACT_MATCH") && !request.has_range() && !request.latest) return std::nullopt;

    if (base_name(version) == "default") version.remove_suffix(std::min(version.size(), sizeof "default"));
    std::erase_if(versions, [&](const Module& module) {
      return !is_short_for(version, module.version) ||
             (is_hidden(module, false) && weight_of(module).back().first == Mark::kNone);
    });
    return best_of(std::move(versions), request.latest);
  }

  Folders folders;
  std::vector<std::string> roots;
  std::vector<std::string> warnings;

 private:
  std::optional<RcRules> read_rc(const std::string& file, std::string_view name) {
    Result<RcRules> read = read_rc_file(file, name, environment_);
    if (read) return *std::move(read);
    warnings.push_back(describe(read.error()) + "; this file is ignored");
    return std::nullopt;
  }

  void read_outside_rc(const std::string& file, Mark mark) {
    const std::optional<RcRules> read = read_rc(file, "");
    if (!read) return;
    outside_rules_.add(*read);
    for (const std::string& marked : read->defaults | std::views::reverse) {
      outside_defaults_.try_emplace(parent_of(marked), marked, mark);
    }
  }

  // Those of the folders just read, which are all beneath `root`.
  void read_rc_files(const std::string& root) {
    for (const auto& [folder, name] : folders.take_rc_files()) {
      const std::string beneath = folder.substr(std::min(root.size() + 1, folder.size()));
      const std::optional<RcRules> read = read_rc(absolute_path(name, folder), beneath);
      if (!read) continue;
      tree_rules_[root].add(*read);
      auto& defaults = beneath.empty() ? root_defaults_ : folder_defaults_;
      for (const std::string& marked : read->defaults | std::views::reverse) {
        defaults.try_emplace(absolute_path(parent_of(marked), root), marked);
      }
    }
  }

  const RcRules& rules_of(const std::string& root) {
    (void)folders.at(root);
    read_rc_files(root);
    return tree_rules_[root];
  }

  std::optional<std::string> target_of(std::string_view name) {
    (void)name_of(name);  // Reads the rc files on the way to it.
    for (const RcRules* rc : rules()) {
      for (const auto* names : {&rc->aliases, &rc->symbolic_versions}) {
        if (const auto found = names->find(name); found != names->end()) return found->second;
      }
    }
    return std::nullopt;
  }

  bool is_short_for(std::string_view start, std::string_view version) const {
    if (start.empty() || (version.starts_with(start) && version.substr(start.size()).starts_with('/'))) return true;
    return environment_.is_on("LMOD_EXTENDED_DEFAULT", true) && begins_version(start, version);
  }

  // Who, if anyone, marked `entry` as the default among those of `parent`.
  Mark mark_of(const std::string& root, const std::string& parent, std::string_view entry) {
    const std::string full_name = fmt::format("{}/{}", parent, entry);
    if (const auto found = outside_defaults_.find(parent); found != outside_defaults_.end()) {
      if (resolve_alias(found->second.first) == full_name) return found->second.second;
    }
    const std::string path = root + '/' + parent;
    if (const std::string& linked = folders.at(path).linked_default; !linked.empty()) {
      return linked == entry ? Mark::kTree : Mark::kNone;
    }
    for (const auto* defaults : {&folder_defaults_, &root_defaults_}) {
      const auto found = defaults->find(path);
      if (found != defaults->end()) return resolve_alias(found->second) == full_name ? Mark::kTree : Mark::kNone;
    }
    return Mark::kNone;
  }

  Weight weight_of(const Module& module) {
    if (module.version.empty()) return {{Mark::kNone, ""}};
    Weight weight;
    std::string parent = module.name;
    for (const std::string_view level : split(module.version, '/')) {
      weight.emplace_back(mark_of(module.root, parent, level), version_key(level));
      parent.append("/").append(level);
    }
    return weight;
  }

  // One name with two levels of versions makes every name come from the first root that has it, as in Lmod.
  bool takes_first_root() {
    return environment_.is_on("LMOD_TMOD_FIND_FIRST") || std::ranges::any_of(roots, [&](const std::string& root) {
             return std::ranges::any_of(modules_in(root), [](const Module& m) { return m.version.contains('/'); });
           });
  }

  std::optional<Module> best_of(std::vector<Module> candidates, bool ignore_marks) {
    if (candidates.empty()) return std::nullopt;
    if (candidates.size() == 1) return std::move(candidates.front());
    const auto heaviest = [&] {
      return *std::ranges::max_element(candidates, {}, [&](const Module& module) {
        return ignore_marks ? Weight{{Mark::kNone, version_key(module.version)}} : weight_of(module);
      });
    };
    const std::string first_root = candidates.front().root;
    Module best = heaviest();
    if (best.root == first_root || !takes_first_root()) return best;
    std::erase_if(candidates, [&](const Module& module) { return module.root != first_root; });
    return heaviest();
  }

  Environment environment_;
  RcRules outside_rules_;                                  // The user's and the site's.
  ByName<std::pair<std::string, Mark>> outside_defaults_;  // By name.
  ByName<RcRules> tree_rules_;                             // By root.
  ByName<std::string> folder_defaults_;                    // By folder, from its own rc files.
  ByName<std::string> root_defaults_;                      // By folder, from its root's.
  ByName<std::vector<Module>> listings_;
};

std::vector<std::string> module_roots(const Environment& environment) {
  std::vector<std::string> roots;
  for (const std::string& entry : environment.list("MODULEPATH")) {
    std::string root = tidy_path(with_home(entry, environment.value("HOME")));
    if (!root.starts_with('/')) root = tidy_path(absolute_path(root, current_folder().value_or("/")));
    if (std::ranges::find(roots, root) == roots.end()) roots.push_back(std::move(root));
  }
  return roots;
}

Catalogue::Catalogue(const Environment& environment) : lookup_(std::make_unique<Lookup>(environment)) {}
Catalogue::~Catalogue() = default;

const std::vector<std::string>& Catalogue::roots() const { return lookup_->roots; }
void Catalogue::set_roots(std::vector<std::string> roots) {
  if (roots != lookup_->roots) lookup_->roots = std::move(roots);
}

Scan Catalogue::scan(const std::string& root) const { return lookup_->scan(root); }
void Catalogue::adopt(const std::string& root, Scan scan) { lookup_->adopt(root, std::move(scan)); }

std::optional<Module> Catalogue::find(const Request& request) {
  if (std::optional<Module> found = lookup_->find(request)) return found;
  // Any folder's rc file may define an alias.
  if (!lookup_->name_of(request.name).empty()) return std::nullopt;
  for (const std::string& root : roots()) (void)modules_in(root);
  return lookup_->find(request);
}

std::optional<Module> Catalogue::find_after(const Module& module) {
  bool passed = false;
  for (Module& other : lookup_->versions_of(module.name)) {
    if (passed && other.version == module.version) return std::move(other);
    passed = passed || other.file == module.file;
  }
  return std::nullopt;
}

std::vector<Module> Catalogue::versions_of(std::string_view name) {
  std::vector<Module> versions = lookup_->versions_of(name);
  std::ranges::reverse(versions);
  sort_for_listing(versions);
  return versions;
}

const std::vector<Module>& Catalogue::modules_in(const std::string& root) { return lookup_->modules_in(root); }

std::string Catalogue::resolve_alias(std::string_view name) { return lookup_->resolve_alias(std::string(name)); }

ByName<std::string> Catalogue::aliases() { return lookup_->gather(&RcRules::aliases); }
ByName<std::string> Catalogue::symbolic_versions() { return lookup_->gather(&RcRules::symbolic_versions); }

bool Catalogue::is_hidden(const Module& module) {
  lookup_->read_way_to(module);
  return lookup_->is_hidden(module, true);
}

std::optional<std::string> Catalogue::why_forbidden(const Module& module) {
  lookup_->read_way_to(module);
  for (const RcRules* rc : lookup_->rules(module.root)) {
    if (const auto rule = rule_for(rc->forbidden, module); rule != rc->forbidden.end()) return rule->second;
  }
  return std::nullopt;
}

std::vector<std::string> Catalogue::near_matches(std::string_view name) {
  std::vector<Module> visible;
  for (const std::string& root : roots()) {
    for (const Module& module : modules_in(root)) {
      if (!lookup_->is_hidden(module, true)) visible.push_back(module);
    }
  }
  for (const auto& [alias, target] : aliases()) visible.push_back({.name = alias});
  return near_matches_among(visible, name);
}

Error Catalogue::unknown(const Request& request) {
  Error error{.code = Errc::kNotFound, .cause = fmt::format("unknown module {}", in_quotes(in_words(request)))};
  std::vector<std::string> matches = near_matches(request.has_range() ? request.name + '/' : request.name);
  if (const std::vector<Module> versions = versions_of(request.name); matches.empty() && !versions.empty()) {
    matches.push_back(versions.back().full_name());
  }
  if (roots().empty()) {
    error.remedy = "MODULEPATH is empty; add a folder with `module use FOLDER`";
  } else if (matches.empty()) {
    error.remedy = fmt::format("`module spider {}` looks beyond MODULEPATH", printable(request.name));
  } else {
    error.remedy = fmt::format("did you mean {}?", printable(join(matches, ", ")));
  }
  return error;
}

std::vector<std::string> Catalogue::take_warnings() { return std::exchange(lookup_->warnings, {}); }

}  // namespace muster::modules
