#include "web/http/json.h"

#include <algorithm>
#include <stdexcept>

#include <fmt/core.h>

#include "base/saved_text.h"
#include "base/text.h"

namespace muster::web {
namespace {

constexpr int kDeepestJson = 32;
constexpr int kMostJsonValues = 10'000;  // The time to parse grows with the square of their number.

struct ErrorKind {
  std::string_view name;
  int status;
};

ErrorKind kind_of(Errc code) {
  switch (code) {
    case Errc::kBadValue: return {"bad_value", 400};
    case Errc::kDenied: return {"denied", 403};
    case Errc::kNotFound: return {"not_found", 404};
    case Errc::kWrongState: return {"wrong_state", 409};
    case Errc::kEnded: return {"ended", 409};
    case Errc::kTooLarge: return {"too_large", 413};
    case Errc::kNeverFits: return {"never_fits", 422};
    case Errc::kBusy: return {"busy", 429};
    case Errc::kUnreachable: return {"unreachable", 503};
    case Errc::kSystem: break;
  }
  return {"system", 500};
}

Result<> expect_name(std::string_view what, std::string_view name, std::span<const std::string_view> known) {
  if (std::ranges::find(known, name) != known.end()) return {};
  const std::vector<std::string> names(known.begin(), known.end());
  std::string remedy = names.empty() ? "leave it out" : "there are: " + join(names, ", ");
  if (const auto meant = nearest(name, known)) remedy = fmt::format("did you mean '{}'?", *meant);
  return fail(Errc::kBadValue, fmt::format("unknown {} {}", what, in_quotes(name)), std::move(remedy));
}

Result<Json> parse_object(const std::string& text) {
  // Only an exception stops the parser.
  const auto check_size = [values = 0](int depth, Json::parse_event_t event, Json&) mutable {
    using enum Json::parse_event_t;
    if (depth > kDeepestJson) throw std::length_error(fmt::format("the JSON is nested over {} deep", kDeepestJson));
    if (event != key && event != object_end && event != array_end && ++values > kMostJsonValues)
      throw std::length_error(fmt::format("the JSON has over {} values", kMostJsonValues));
    return true;
  };
  try {
    Json json = Json::parse(text, check_size);
    if (json.is_object()) return json;
    return fail(Errc::kBadValue, "the request's body is not a JSON object", "send {\"name\": value, ...}");
  } catch (const Json::parse_error& error) {  // Its own words quote the text, which may be a password.
    return fail(Errc::kBadValue, fmt::format("the request's body is not JSON, at byte {}", error.byte),
                "send a JSON object in UTF-8");
  } catch (const Json::out_of_range&) {
    return fail(Errc::kBadValue, "a number in the request's body is out of range");
  } catch (const std::length_error& excess) {
    return fail(Errc::kTooLarge, excess.what(), "send less");
  }
}

}  // namespace

Response json_response(const Json& json, int status) {
  return typed_response("application/json", json.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n", status);
}

Response error_response(const Error& error, std::optional<int> status) {
  const ErrorKind kind = status == 401 ? ErrorKind{"unauthenticated", 401} : kind_of(error.code);
  const Json details{{"code", kind.name}, {"cause", error.cause}, {"remedy", error.remedy}};
  Response response = json_response({{"error", details}}, status.value_or(kind.status));
  if (status == 401) response.headers.add("WWW-Authenticate", "Bearer");
  return response;
}

Result<Json> read_json(Exchange& exchange, std::size_t limit) {
  MUSTER_ASSIGN(std::string body, exchange.read_all(limit));
  if (body.empty()) return Json::object();
  return parse_object(clean_saved_text(std::move(body)).text);
}

Result<> expect_members(const Json& object, std::initializer_list<std::string_view> known) {
  for (const auto& member : object.items()) MUSTER_TRY(expect_name("member", member.key(), known));
  return {};
}

Result<> expect_query(const Request& request, std::initializer_list<std::string_view> known) {
  for (const Field& field : request.query()) MUSTER_TRY(expect_name("parameter", field.name, known));
  return {};
}

Result<std::optional<std::string>> text_member(const Json& object, const std::string& name) {
  const auto member = object.find(name);
  if (member == object.end() || member->is_null()) return std::nullopt;
  if (member->is_string()) return member->get<std::string>();
  return fail(Errc::kBadValue, fmt::format("'{}' must be a string, not {}", name, member->type_name()));
}

}  // namespace muster::web
