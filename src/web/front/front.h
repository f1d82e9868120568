#pragma once

#include <optional>
#include <string>

#include "web/http/routes.h"
#include "wire/home.h"

namespace muster::web {

struct FrontOptions {
  wire::Home home;
  std::string listen;       // "127.0.0.1:8080", "[::]:443". Port 0 takes any that is free.
  std::string url;          // As browsers reach it, if that differs: "https://hpc.example.org".
  std::string apps_listen;  // Empty: the next port, or any if `listen` has port 0.
  std::string apps_url;
  std::string certificate;  // PEM files. Without them it listens only on loopback.
  std::string key;
};

// What the routes of muster-web itself may know.
struct Front {
  wire::Home home;
  std::string url;  // With no '/' at its end, and with the port that was taken.
  std::string apps_url;
  bool apps_url_is_given{};

  [[nodiscard]] bool is_secure() const { return url.starts_with("https:"); }
};

// Listens, calls `on_listening`, which may add routes, and serves until SIGTERM or SIGINT. Those routes need no login.
// Any other request under /api/ goes to the worker of its secret. The check of origins comes before both.
[[nodiscard]] Result<> run_front(const FrontOptions& options,
                                 const std::function<Result<>(const Front&, Routes&)>& on_listening);

}  // namespace muster::web
