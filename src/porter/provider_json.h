#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include <nlohmann/json.hpp>

// Slow to compile: keep it out of other headers.
namespace muster::porter {

// A provider's reply, in which any member may be missing or of the wrong type.
class ProviderJson {
 public:
  explicit ProviderJson(std::string_view text) : json_(nlohmann::json::parse(text, nullptr, false)) {}

  // Null if there is none.
  [[nodiscard]] const nlohmann::json& member(const std::string& name) const {
    const auto found = json_.find(name);
    return found == json_.end() ? null_ : *found;
  }

  // Empty unless it is text.
  [[nodiscard]] std::string text(const std::string& name) const {
    return member(name).is_string() ? member(name).get<std::string>() : "";
  }

  // Whether it is that text, or a list that has it.
  [[nodiscard]] bool includes(const std::string& name, const std::string& wanted) const {
    const nlohmann::json& value = member(name);
    if (!value.is_array()) return value == wanted;
    return std::ranges::count(value.get_ref<const nlohmann::json::array_t&>(), nlohmann::json(wanted)) > 0;
  }

 private:
  nlohmann::json json_;
  nlohmann::json null_;
};

}  // namespace muster::porter
