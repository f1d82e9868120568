#pragma once

#include <optional>
#include <string>

#include "web/front/front.h"

namespace muster::web {

// A value for Set-Cookie, which scripts cannot read. A lifetime of zero removes the cookie.
[[nodiscard]] std::string make_cookie(const Front& front, std::string_view name, std::string_view value,
                                      Seconds lifetime);

// None if there are two, since one is then not ours.
[[nodiscard]] std::optional<std::string> read_cookie(const Front& front, const Request& request, std::string_view name);

// Whether "name=value" could pass for one of those.
[[nodiscard]] bool is_own_cookie(std::string_view cookie);

inline constexpr std::string_view kLoginCookie = "login";

[[nodiscard]] std::optional<std::string> bearer_token(const Request& request);

}  // namespace muster::web
