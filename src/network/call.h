#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>

#include "network/greeting.h"
#include "network/messages.h"

namespace muster::network {

struct Destination {
  std::vector<std::string> addresses;  // Tried in turn; names too.
  std::uint16_t port{};
  std::string key;  // The fingerprint to expect; empty for the controller.
};

// One try to reach another musterd and have an Opening accepted. Destroying it abandons the try.
class Call {
 public:
  struct Connection {
    wire::FrameStream stream;
    Answer answer;        // Not an Error.
    std::string address;  // The IP address that worked.
  };

  // From the loop, once; it may destroy the Call. Any code but Errc::kUnreachable is a refusal, which a retry
  // would meet again.
  using Handler = std::function<void(Result<Connection>)>;

  // A used connection is tried first, and passed over if it has gone stale.
  Call(wire::EventLoop& loop, trust::TlsContext context, const Destination& destination, const Opening& opening,
       Handler on_done, std::optional<Connection> used = std::nullopt);

 private:
  struct Lookup;

  void try_used(Connection used);
  void try_next();
  [[nodiscard]] Result<std::string> opening_for(const trust::Certificate& peer) const;
  void look_up_name();
  void take(Result<Greeting::Outcome> outcome);
  void note_failure(const Error& error);
  void finish(Result<Connection> result);

  wire::EventLoop& loop_;
  trust::TlsContext context_;
  std::deque<std::string> untried_;
  std::uint16_t port_;
  std::string key_;
  std::string opening_;
  Handler on_done_;
  std::string address_;  // Being tried.
  std::vector<std::string> tried_;
  Error failure_{.code = Errc::kUnreachable};
  std::shared_ptr<Lookup> lookup_;
  std::optional<wire::Watch> lookup_done_;
  std::optional<Greeting> greeting_;
  wire::Timer start_;
};

}  // namespace muster::network
