#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/units.h"
#include "web/http/json.h"

// Between JSON and the model's values.
namespace muster::web::api {

// Null stands for what is empty, absent or unlimited.
[[nodiscard]] Json text_or_null(std::string_view text);
[[nodiscard]] Json time_or_null(std::optional<TimePoint> time);
[[nodiscard]] Json seconds_or_null(std::optional<Seconds> span);

[[nodiscard]] inline double as_number(Milli amount) { return static_cast<double>(amount.value) / kWhole.value; }

// Members of a request's object. One that is absent or null is empty, false or none; another type is refused by name.
// So is a NUL in a word, which would end it early on its way to a program.
[[nodiscard]] Result<std::string> word_member(const Json& object, const std::string& name);
[[nodiscard]] Result<std::vector<std::string>> words_member(const Json& object, const std::string& name);
[[nodiscard]] Result<std::optional<std::uint32_t>> count_member(const Json& object, const std::string& name);
[[nodiscard]] Result<bool> switch_member(const Json& object, const std::string& name);

[[nodiscard]] Result<std::string> required_word(const Json& object, const std::string& name);

}  // namespace muster::web::api
