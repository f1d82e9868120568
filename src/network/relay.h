#pragma once

#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>

#include "network/call.h"
#include "network/splice.h"
#include "wire/acceptor.h"
#include "wire/backoff.h"
#include "wire/socket.h"

namespace muster::network {

// Gives each connection to a local socket a TLS connection to itself, so that commands need no key and no TLS.
class Relay {
 public:
  struct Policy {
    bool needs_first_message{};  // Which then says where to call, and goes no further.
    Seconds patience{};          // For a destination that cannot be reached.
    std::function<Result<std::unique_ptr<Call>>(const wire::Peer&, std::string_view first_message, Call::Handler)> call;
    std::function<std::string(Error)> encode_refusal;
    std::function<void(Call::Connection)> keep;  // Optional: takes one that can be used again.
  };

  Relay(wire::EventLoop& loop, Fd listener, Policy policy);

  // Closes the connections that such a leader has accepted, and makes again the calls that are still under way.
  void leave_leaders_before(std::uint64_t epoch);

 private:
  struct Passage {
    explicit Passage(wire::EventLoop& loop);
    wire::Peer peer;
    std::string first_message;
    std::chrono::steady_clock::time_point deadline;
    std::optional<wire::Channel> local;  // Until the splice takes it.
    wire::Backoff retries;
    std::unique_ptr<Call> call;
    std::optional<Splice> splice;
    std::uint64_t epoch{};  // Of the controller at the splice's far end.
  };
  using Position = std::list<Passage>::iterator;

  void admit(Fd socket);
  void call(Position passage);
  void take(Position passage, Result<Call::Connection> connection);
  [[nodiscard]] Splice::Keeper keeper_for(const Call::Connection& connection);
  void refuse(Position passage, const Error& why);
  void drop(Position passage);

  wire::EventLoop& loop_;
  Policy policy_;
  std::list<Passage> passages_;
  std::map<Uid, std::size_t> counts_;
  std::size_t most_per_user_;
  wire::Acceptor acceptor_;
};

}  // namespace muster::network
