#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace muster::modules {

template <class T>
using ByName = std::map<std::string, T, std::less<>>;

// The caller's variables, and what this command has changed. The process's own are left alone.
class Environment {
 public:
  explicit Environment(ByName<std::string> variables = {})
      : inherited_(std::make_shared<const ByName<std::string>>(std::move(variables))) {}
  [[nodiscard]] static Environment of_this_process();

  // The view lasts until the variable next changes.
  [[nodiscard]] std::optional<std::string_view> get(std::string_view name) const;
  [[nodiscard]] std::string value(std::string_view name) const { return std::string(get(name).value_or("")); }

  // As it was before this command.
  [[nodiscard]] std::optional<std::string_view> inherited(std::string_view name) const;

  // A setting such as LMOD_EXTENDED_DEFAULT: "no", "false", "off" and "0" are off.
  [[nodiscard]] bool is_on(std::string_view name, bool otherwise = false) const;

  // The non-empty parts between colons.
  [[nodiscard]] std::vector<std::string> list(std::string_view name) const;

  // No value unsets.
  void set(std::string_view name, std::optional<std::string> value);

  [[nodiscard]] ByName<std::string> all() const;

  // What differs from the inherited variables.
  [[nodiscard]] ByName<std::optional<std::string>> changes() const;

 private:
  std::shared_ptr<const ByName<std::string>> inherited_;  // Shared, so that copies are cheap.
  ByName<std::optional<std::string>> changed_;
};

}  // namespace muster::modules
