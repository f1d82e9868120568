#pragma once

#include "cli/admin/json.h"
#include "web/http/exchange.h"

// Slow to compile: keep it out of other headers.
namespace muster::web {

using cli::Json;

inline constexpr std::size_t kMostJsonBytes = 1 << 20;

// Bytes that are not UTF-8 become U+FFFD.
[[nodiscard]] Response json_response(const Json& json, int status = 200);

// The request's body, which must be an object of at most 10,000 values, 32 deep. No body counts as {}.
[[nodiscard]] Result<Json> read_json(Exchange& exchange, std::size_t limit = kMostJsonBytes);

// Refuses by name a member of the object, or a parameter of the query, that is not among `known`.
[[nodiscard]] Result<> expect_members(const Json& object, std::initializer_list<std::string_view> known);
[[nodiscard]] Result<> expect_query(const Request& request, std::initializer_list<std::string_view> known);

// None if it is absent or null, and an error that names it if it has another type.
[[nodiscard]] Result<std::optional<std::string>> text_member(const Json& object, const std::string& name);

}  // namespace muster::web
