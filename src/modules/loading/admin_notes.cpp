#include "modules/loading/admin_notes.h"

#include <fnmatch.h>

#include <algorithm>

#include "base/text.h"
#include "modules/interpreters/evaluation.h"

namespace muster::modules {
namespace {

bool key_names(std::string_view key, const Module& module) {
  std::string pattern(trim(key));
  std::ranges::replace(pattern, '%', '\\');
  for (std::size_t any = 0; (any = pattern.find(".*")) != std::string::npos;) pattern.erase(any, 1);
  const auto matches = [&](const std::string& text) { return ::fnmatch(pattern.c_str(), text.c_str(), 0) == 0; };
  return matches(module.name) || matches(module.full_name()) || matches(module.file) ||
         matches(module.root + '/' + module.full_name());
}

}  // namespace

std::optional<std::string> admin_note(const Environment& environment, const Module& module) {
  const auto file = environment.get("LMOD_ADMIN_FILE");
  if (!file) return std::nullopt;
  const std::string text = read_modulefile(std::string(*file)).value_or("") + "\n\n";
  std::string entry;
  for (const std::string_view line : split(text, '\n')) {
    if (line.starts_with('#')) continue;
    if (!trim(line).empty()) {
      entry.append(line).append("\n");
      continue;
    }
    const auto [keys, note] = cut(entry, ':');
    if (note && std::ranges::any_of(split(keys, '|'), [&](std::string_view key) { return key_names(key, module); })) {
      return std::string(trim(*note));
    }
    entry.clear();
  }
  return std::nullopt;
}

}  // namespace muster::modules
