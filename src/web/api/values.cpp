#include "web/api/values.h"

#include <limits>

#include <fmt/core.h>

#include "base/text.h"

namespace muster::web::api {
namespace {

const Json* present_member(const Json& object, const std::string& name) {
  const auto found = object.find(name);
  return found == object.end() || found->is_null() ? nullptr : &*found;
}

std::unexpected<Error> must_be(const std::string& name, std::string_view kind) {
  return fail(Errc::kBadValue, fmt::format("{} must be {}", in_quotes(name), kind),
              "/api/v1/openapi.json describes each request");
}

Result<std::string> as_word(const Json& value, const std::string& name) {
  const auto* text = value.get_ptr<const std::string*>();
  if (text == nullptr || text->contains('\0')) return must_be(name, "text without a NUL");
  return *text;
}

}  // namespace

Json text_or_null(std::string_view text) { return text.empty() ? Json() : Json(text); }
Json time_or_null(std::optional<TimePoint> time) { return time ? Json(cli::json_time(*time)) : Json(); }
Json seconds_or_null(std::optional<Seconds> span) { return span && *span != kUnlimited ? Json(span->count()) : Json(); }

Result<std::string> word_member(const Json& object, const std::string& name) {
  const Json* value = present_member(object, name);
  return value != nullptr ? as_word(*value, name) : std::string();
}

Result<std::vector<std::string>> words_member(const Json& object, const std::string& name) {
  std::vector<std::string> words;
  const Json* list = present_member(object, name);
  if (list == nullptr) return words;
  if (!list->is_array()) return must_be(name, "a list");
  for (const Json& value : *list) {
    MUSTER_ASSIGN(words.emplace_back(), as_word(value, name));
  }
  return words;
}

Result<std::optional<std::uint32_t>> count_member(const Json& object, const std::string& name) {
  constexpr std::uint32_t kMost = std::numeric_limits<std::uint32_t>::max();
  const Json* value = present_member(object, name);
  if (value == nullptr) return std::nullopt;
  if (!value->is_number_unsigned() || value->get<std::uint64_t>() > kMost)
    return must_be(name, fmt::format("a whole number from 0 to {}", kMost));
  return value->get<std::uint32_t>();
}

Result<bool> switch_member(const Json& object, const std::string& name) {
  const Json* value = present_member(object, name);
  if (value == nullptr) return false;
  if (!value->is_boolean()) return must_be(name, "true or false");
  return value->get<bool>();
}

Result<std::string> required_word(const Json& object, const std::string& name) {
  MUSTER_ASSIGN(std::string word, word_member(object, name));
  if (trim(word).empty()) return must_be(name, "given, and not empty");
  return word;
}

}  // namespace muster::web::api
