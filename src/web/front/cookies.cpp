#include "web/front/cookies.h"

#include <fmt/core.h>

#include "base/text.h"

namespace muster::web {
namespace {

constexpr std::string_view kCookiePrefix = "muster-";
constexpr std::string_view kHostOnly = "__Host-";  // Browsers let no other host of the domain set such a cookie.

// Cookies know no ports, and one computer may have tunnels to several clusters.
std::string full_cookie_name(const Front& front, std::string_view name) {
  if (front.is_secure()) return fmt::format("{}{}{}", kHostOnly, kCookiePrefix, name);
  return fmt::format("{}{}-{}", kCookiePrefix, front.port, name);
}

}  // namespace

std::string make_cookie(const Front& front, std::string_view name, std::string_view value, Seconds lifetime) {
  return fmt::format("{}={}; Path=/; Max-Age={}; HttpOnly; SameSite=Lax{}", full_cookie_name(front, name),
                     percent_encode(value), lifetime.count(), front.is_secure() ? "; Secure" : "");
}

std::optional<std::string> read_cookie(const Front& front, const Request& request, std::string_view name) {
  const std::vector<std::string> values = request.cookies(full_cookie_name(front, name));
  if (values.size() != 1 || values.front().empty()) return std::nullopt;
  return percent_decode(values.front());
}

bool is_own_cookie(std::string_view cookie) {
  cookie = trim(cookie);
  if (cookie.starts_with('=')) cookie = trim(cookie.substr(1));  // One with no name is sent back as its value alone.
  if (cookie.starts_with(kHostOnly)) cookie.remove_prefix(kHostOnly.size());
  return cookie.starts_with(kCookiePrefix);
}

std::optional<std::string> bearer_token(const Request& request) {
  const auto [scheme, token] = cut(request.headers.get("Authorization").value_or(""), ' ');
  if (!token || !equals_ignoring_case(scheme, "Bearer")) return std::nullopt;
  return std::string(trim(*token));
}

}  // namespace muster::web
