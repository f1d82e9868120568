#include "modules/environment.h"

#include <unistd.h>

#include "base/text.h"

namespace muster::modules {

Environment Environment::of_this_process() {
  ByName<std::string> variables;
  for (char** entry = environ; *entry; ++entry) {
    if (const auto [name, value] = cut(*entry, '='); value) variables.emplace(name, *value);
  }
  return Environment(std::move(variables));
}

std::optional<std::string_view> Environment::get(std::string_view name) const {
  if (const auto found = changed_.find(name); found != changed_.end()) return found->second;
  return inherited(name);
}

std::optional<std::string_view> Environment::inherited(std::string_view name) const {
  if (const auto found = inherited_->find(name); found != inherited_->end()) return found->second;
  return std::nullopt;
}

bool Environment::is_on(std::string_view name, bool otherwise) const {
  const std::string setting = to_lower(get(name).value_or(""));
  if (setting.empty()) return otherwise;
  return setting != "no" && setting != "false" && setting != "off" && setting != "0";
}

std::vector<std::string> Environment::list(std::string_view name) const {
  std::vector<std::string> parts;
  for (const std::string_view part : split(get(name).value_or(""), ':')) {
    if (!part.empty()) parts.emplace_back(part);
  }
  return parts;
}

void Environment::set(std::string_view name, std::optional<std::string> value) {
  changed_.insert_or_assign(std::string(name), std::move(value));
}

ByName<std::string> Environment::all() const {
  ByName<std::string> variables = *inherited_;
  for (const auto& [name, value] : changed_) {
    if (value) {
      variables[name] = *value;
    } else {
      variables.erase(name);
    }
  }
  return variables;
}

ByName<std::optional<std::string>> Environment::changes() const {
  ByName<std::optional<std::string>> changes = changed_;
  std::erase_if(changes, [&](const auto& change) {
    const auto found = inherited_->find(change.first);
    return found == inherited_->end() ? !change.second : change.second == found->second;
  });
  return changes;
}

}  // namespace muster::modules
