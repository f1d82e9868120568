#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "model/portal_settings.h"
#include "web/front/tls.h"
#include "web/http/exchange.h"

namespace muster::web {

inline constexpr int kMostConnections = 4096;
inline constexpr int kMostConnectionsFromOneAddress = 1024;  // But loopback, where a proxy speaks for everyone.

struct ListenAddress {
  std::string host;  // As in a URL.
  std::uint16_t port{};

  // "127.0.0.1:8080", "[::]:443", "localhost:0" for any port, ":443" for every address.
  [[nodiscard]] static Result<ListenAddress> parse(std::string_view text);
};

// The one that the settings give, or else that of the address.
[[nodiscard]] std::string portal_url(const PortalSettings& settings, const ListenAddress& address);

// Without TLS, only on a loopback address.
[[nodiscard]] Result<Fd> listen_for_browsers(const ListenAddress& address, bool has_tls);

struct Service {
  Fd listener;
  Handler handler;
};

// Gives each connection a thread, for ever.
[[noreturn]] void serve_browsers(std::span<const Service> services, const std::optional<ServerTls>& tls);

}  // namespace muster::web
