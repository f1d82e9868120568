#pragma once

#include <memory>
#include <optional>

#include "wire/acceptor.h"
#include "wire/channel.h"
#include "wire/home.h"

namespace muster::login {

// musterd's whole part in logins: it listens, and passes each connection to a muster-porter, which it starts on demand.
// So PAM, a directory server or an identity provider can never hold up the daemon.
class Door {
 public:
  // Replaces the socket, so hold the daemon's lock first.
  [[nodiscard]] static Result<std::unique_ptr<Door>> open(wire::EventLoop& loop, const wire::Home& home);
  Door(wire::EventLoop& loop, wire::Home home, Fd listener);

 private:
  void pass_on(Fd connection);
  [[nodiscard]] Result<> start_porter();

  wire::EventLoop& loop_;
  wire::Home home_;
  std::optional<wire::Channel> porter_;
  wire::Acceptor acceptor_;
};

}  // namespace muster::login
