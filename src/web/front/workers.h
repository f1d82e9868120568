#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "web/http/connection.h"
#include "wire/home.h"

namespace muster::web {

// The worker of each secret in use. musterd starts it and hands back a socket, over which it is then sent one
// connection for each request. Any thread may call.
class Workers {
 public:
  enum class Carrier : bool { kCookie, kBearer };  // A token is no good in a cookie.

  struct Link {
    Connection connection;
    TimePoint expiry;            // Of the secret.
    std::shared_ptr<void> hold;  // Keeps the worker from counting as idle.
  };

  explicit Workers(wire::Home home) : home_(std::move(home)) {}

  // Errc::kDenied if the secret is no good.
  [[nodiscard]] Result<Link> connect(const std::string& secret, Carrier carrier, const std::string& address);

  // So that no request can reach it between a logout and its end.
  void dismiss(const std::string& secret);
  void dismiss_idle();

 private:
  struct Entry;

  [[nodiscard]] std::shared_ptr<Entry> entry_for(const std::string& secret);
  void forget_if_unshared(const std::string& secret);

  wire::Home home_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Entry>> entries_;  // By digest, so that a look-up's time tells nothing.
};

}  // namespace muster::web
