#include "modules/lookup/rc_rules.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <ctime>

#include <fmt/core.h>

#include "base/files.h"
#include "base/system.h"
#include "base/text.h"
#include "modules/interpreters/evaluation.h"

namespace muster::modules {
namespace {

// As rules give dates, 2025-01-31T18:00, which sort as text.
std::string local_time_text() {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%Y-%m-%dT%H:%M", ::localtime_r(&now, &parts))};
}

std::span<const std::string> values_of(const Action& action, std::string_view name) {
  const auto found = action.named.find(name);
  return found == action.named.end() ? std::span<const std::string>() : found->second;
}

bool names_caller(const Action& action, std::string_view users, std::string_view groups) {
  const auto is_caller = [](const std::string& name) { return name == user_name(::getuid()); };
  return std::ranges::any_of(values_of(action, users), is_caller) ||
         std::ranges::any_of(values_of(action, groups), is_in_group);
}

// Whether a hide or forbid rule holds for this user, today.
bool applies_now(const Action& action) {
  const auto before = action.option("before");
  const auto after = action.option("after");
  if ((before || after) && !(before && local_time_text() < *before) && !(after && local_time_text() >= *after)) {
    return false;
  }
  if (action.option("userA") || action.option("groupA")) return names_caller(action, "userA", "groupA");
  return !names_caller(action, "notUserA", "notGroupA");
}

class RcEvaluation final : public Evaluation {
 public:
  RcEvaluation(const std::string& file, std::string_view name, const Environment& environment)
      : Evaluation({.module = {.name = std::string(name), .file = file}, .mode = Mode::kRc}),
        environment_(environment) {}

  Result<> perform(const Action& action) override {
    switch (action.act) {
      case Act::kModuleVersion: add_versions(action); break;
      case Act::kDefaultVersion: rules.defaults.push_back(in_full('/' + action.words[0])); break;
      case Act::kModuleAlias: rules.aliases[action.words[0]] = in_full(action.words[1]); break;
      case Act::kHideVersion:
      case Act::kHideFile: rules.hidden.insert(action.words.begin(), action.words.end()); break;
      case Act::kHide:
      case Act::kForbid: restrict_use(action); break;
      case Act::kError: return fail(Errc::kBadValue, join(action.words, " "));
      default: break;  // Old .version files also hold commands for modulefiles, which mean nothing here.
    }
    return {};
  }

  const Environment& environment() const override { return environment_; }

  RcRules rules;

 private:
  std::string in_full(const std::string& name) const {
    if (name.starts_with("./")) return subject().module.name + name.substr(1);
    return request_for(name.starts_with('/') ? subject().module.name + name : name).name;
  }

  void add_versions(const Action& action) {
    std::string target = in_full(action.words[0]);
    if (!target.contains('/') && !subject().module.name.empty()) target = in_full('/' + target);
    for (const std::string& symbol : std::span(action.words).subspan(1)) {
      if (symbol == "default") {
        rules.defaults.push_back(target);
      } else {
        rules.symbolic_versions[fmt::format("{}/{}", parent_of(target), symbol)] = target;
      }
    }
  }

  void restrict_use(const Action& action) {
    if (!applies_now(action)) return;
    for (const std::string_view key : {"name", "nameA"}) {
      for (const std::string& name : values_of(action, key)) {
        if (action.act == Act::kForbid) {
          rules.forbidden[name] = action.option("message").value_or("");
          continue;
        }
        (action.option("kind") == "soft" ? rules.softly_hidden : rules.hidden).insert(name);
        if (action.option("kind") == "hard") rules.unloadable.insert(name);
      }
    }
  }

  const Environment& environment_;
};

std::vector<std::string> those_present(std::vector<std::string> files) {
  std::erase_if(files, [](const std::string& file) { return !path_exists(file); });
  return files;
}

}  // namespace

void RcRules::add(const RcRules& weaker) {
  aliases.insert(weaker.aliases.begin(), weaker.aliases.end());
  symbolic_versions.insert(weaker.symbolic_versions.begin(), weaker.symbolic_versions.end());
  hidden.insert(weaker.hidden.begin(), weaker.hidden.end());
  softly_hidden.insert(weaker.softly_hidden.begin(), weaker.softly_hidden.end());
  unloadable.insert(weaker.unloadable.begin(), weaker.unloadable.end());
  forbidden.insert(weaker.forbidden.begin(), weaker.forbidden.end());
}

Result<RcRules> read_rc_file(const std::string& file, std::string_view name, const Environment& environment) {
  RcEvaluation evaluation(file, name, environment);
  MUSTER_TRY(evaluate(evaluation, file));
  return std::move(evaluation.rules);
}

std::vector<std::string> user_rc_files(const Environment& environment) {
  const std::string home = environment.value("HOME");
  if (home.empty()) return {};
  return those_present({home + "/.modulerc.lua", home + "/.modulerc"});
}

std::vector<std::string> site_rc_files(const Environment& environment) {
  std::vector<std::string> files{"/etc/lmod/rc", "/etc/lmod/rc.lua"};
  for (const std::string_view setting : {"MODULERCFILE", "LMOD_MODULERCFILE", "LMOD_MODULERC"}) {
    if (auto named = environment.list(setting); !named.empty()) files = std::move(named);
  }
  std::vector<std::string> found;
  for (const std::string& file : those_present(std::move(files))) {
    std::vector<std::string> inside = list_folder(file);
    std::erase_if(inside, [](const std::string& name) { return name.starts_with('.') || name.ends_with('~'); });
    std::ranges::sort(inside);
    if (!path_exists(file + "/.")) found.push_back(file);
    for (const std::string& name : inside) found.push_back(absolute_path(name, file));
  }
  std::ranges::reverse(found);
  return found;
}

}  // namespace muster::modules
