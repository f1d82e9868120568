#include "web/front/origins.h"

#include <fmt/core.h>

#include "base/text.h"
#include "network/tcp.h"
#include "web/front/cookies.h"

namespace muster::web {
namespace {

bool names_loopback(const std::string& host) {
  return host == "localhost" || host.ends_with(".localhost") || host == "[::1]" ||
         (network::is_ip_address(host) && network::is_loopback(host));
}

}  // namespace

std::pair<std::string_view, std::string_view> split_authority(std::string_view authority) {
  const std::size_t colon = authority.rfind(':');
  if (colon == std::string_view::npos || authority.ends_with(']')) return {authority, ""};
  return {authority.substr(0, colon), authority.substr(colon + 1)};
}

std::string make_origin(bool secure, std::string_view host, std::uint16_t port) {
  const std::string origin = fmt::format("{}://{}", secure ? "https" : "http", host);
  return port == (secure ? 443 : 80) ? origin : fmt::format("{}:{}", origin, port);
}

Result<std::string> parse_origin(std::string_view url) {
  const std::string text = to_lower(url.ends_with('/') ? url.substr(0, url.size() - 1) : url);
  const bool secure = text.starts_with("https://");
  const std::string authority = secure || text.starts_with("http://") ? text.substr(text.find("//") + 2) : "";
  const auto [host, port_text] = split_authority(authority);
  const std::optional<std::uint64_t> port = parse_unsigned(port_text, 65'535);
  if (host.empty() || host.find_first_of("/?#@\\ ") != std::string_view::npos || (!port && !port_text.empty())) {
    return fail(Errc::kBadValue, fmt::format("{} is not a site's address, with no path", in_quotes(url)),
                "write one such as https://portal.example.org");
  }
  return make_origin(secure, host, static_cast<std::uint16_t>(port.value_or(secure ? 443 : 80)));
}

Result<std::string> origin_of(const Front& front, Site wanted, const Request& request, Site asked) {
  const PortalSettings& settings = front.settings;
  if (const std::string& given = wanted == Site::kPortal ? settings.url : settings.apps_url; !given.empty())
    return given;
  const bool has_tls = !settings.certificate_file.empty();
  if (front.is_secure() && !has_tls) {
    return fail(Errc::kWrongState, "the portal is behind a proxy, and apps have no address there",
                "an admin sets apps_url in [web], and has the proxy pass it to apps_listen");
  }
  const std::string authority = settings.url.empty() ? to_lower(request.headers.get("Host").value_or(""))
                                                     : front.url.substr(front.url.find("//") + 2);
  const std::string host(split_authority(authority).first);
  // Another site's name can be made to lead to this computer's loopback address.
  if (settings.url.empty() && !has_tls && !names_loopback(host)) {
    return fail(Errc::kDenied, fmt::format("the portal does not know itself as {}", in_quotes(host)),
                "open it as localhost, or set url in [web]");
  }
  // A tunnel may have given it another port.
  if (wanted == asked && settings.url.empty()) return (has_tls ? "https://" : "http://") + authority;
  return make_origin(has_tls, host, wanted == Site::kPortal ? front.port : front.apps_port);
}

Result<> check_origin(const Front& front, const Request& request, Site asked) {
  if ((request.method == "GET" || request.method == "HEAD") && !request.wants_websocket()) return {};
  const std::optional<std::string_view> origin = request.headers.get("Origin");
  if (!origin) {
    // Only a cookie is sent without its owner's doing.
    if (!request.headers.get("Cookie") || (asked == Site::kPortal && bearer_token(request))) return {};
    return fail(Errc::kDenied, "a change with a cookie needs an Origin header", "use a token: muster token create");
  }
  MUSTER_ASSIGN(const std::string own, origin_of(front, asked, request, asked));
  if (*origin == own) return {};
  return fail(Errc::kDenied, fmt::format("the request comes from another origin, {}", in_quotes(*origin)),
              "open " + own);
}

}  // namespace muster::web
