#pragma once

#include <cstdint>
#include <string>

#include "model/portal_settings.h"
#include "web/http/routes.h"
#include "wire/home.h"

namespace muster::web {

// What the routes of muster-web itself may know.
struct Front {
  wire::Home home;
  PortalSettings settings;
  std::string url;  // settings.url, or else where it listens. No '/' at its end.
  std::uint16_t port{};
  std::uint16_t apps_port{};

  [[nodiscard]] bool is_secure() const { return url.starts_with("https:"); }
};

// Listens, calls `on_listening`, which may add routes, and serves until the process is killed. Those routes need no
// login. Any other request under /api/ goes to the worker of its secret. The check of origins comes before both.
[[nodiscard]] Result<> run_front(const wire::Home& home, const PortalSettings& settings,
                                 const std::function<Result<>(const Front&, Routes&)>& on_listening);

}  // namespace muster::web
