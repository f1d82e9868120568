#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

// HTTP's requests and responses, as plain values.
namespace muster::web {

struct Field {
  std::string name;
  std::string value;
};

// Names match in any case. A message whose fields hold a line end is never sent.
struct Headers {
  std::vector<Field> fields;

  // The first of that name.
  [[nodiscard]] std::optional<std::string_view> get(std::string_view name) const;

  // Whether a list such as "keep-alive, Upgrade" has the word.
  [[nodiscard]] bool lists(std::string_view name, std::string_view word) const;

  void add(std::string name, std::string value);
  void set(std::string name, std::string value);
  void remove(std::string_view name);
};

struct Request {
  std::string method;
  std::string target;  // As it was sent: "/api/v1/files?path=a%20b".
  Headers headers;

  // The target before any '?', not decoded.
  [[nodiscard]] std::string_view path() const;

  // Decoded, with '+' as a space. Values may hold any byte, NUL included.
  [[nodiscard]] std::vector<Field> query() const;
  [[nodiscard]] std::optional<std::string> query(std::string_view name) const;

  // Every cookie of that name: another site on this host may have set a second.
  [[nodiscard]] std::vector<std::string> cookies(std::string_view name) const;

  [[nodiscard]] bool wants_websocket() const;
};

// Content-Length, Transfer-Encoding and Connection are added on sending.
struct Response {
  int status = 200;
  Headers headers;
  std::string body;
};

[[nodiscard]] Response typed_response(std::string content_type, std::string body, int status = 200);
[[nodiscard]] Response redirect_to(std::string location);  // 303

// {"error": {"code": "not_found", "cause": "...", "remedy": "..."}}. The status follows from the code unless it is
// given: bad_value 400, denied 403, not_found 404, wrong_state and ended 409, too_large 413, never_fits 422, busy 429,
// system 500, unreachable 503. With 401 the code is "unauthenticated".
[[nodiscard]] Response error_response(const Error& error, std::optional<int> status = std::nullopt);

// Leaves only letters, digits, "-._~" and the characters of `kept` as they are.
[[nodiscard]] std::string percent_encode(std::string_view text, std::string_view kept = {});

// A '%' that begins no escape stays.
[[nodiscard]] std::string percent_decode(std::string_view text);

// "a=1&b=x+y", as in a query or a posted form.
[[nodiscard]] std::vector<Field> parse_form(std::string_view text);

}  // namespace muster::web
