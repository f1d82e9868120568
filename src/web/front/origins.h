#pragma once

#include <string>

#include "web/front/front.h"

// The portal and the apps have an origin each, so that no app's script can reach the portal.
namespace muster::web {

enum class Site : bool { kPortal, kApps };

// "host:port" or "[::1]:port", with the host still in its brackets. The port may be empty.
[[nodiscard]] std::pair<std::string_view, std::string_view> split_authority(std::string_view authority);

// As a browser writes it, without a scheme's usual port.
[[nodiscard]] std::string make_origin(bool secure, std::string_view host, std::uint16_t port);

// The same, from an address as people write it.
[[nodiscard]] Result<std::string> parse_origin(std::string_view url);

// That of `wanted`, for the browser that sent this request to `asked`. The settings say, or else its Host does.
[[nodiscard]] Result<std::string> origin_of(const Front& front, Site wanted, const Request& request, Site asked);

// Refuses a WebSocket, or a request that may change something, that a page of another origin may have made.
[[nodiscard]] Result<> check_origin(const Front& front, const Request& request, Site asked);

}  // namespace muster::web
