#pragma once

#include <chrono>
#include <deque>
#include <functional>
#include <map>
#include <memory>

#include "controller/visitor.h"
#include "store/progress.h"
#include "wire/acceptor.h"
#include "wire/channel.h"
#include "wire/messages.h"

namespace muster::controller {

enum class ClientId : std::uint64_t {};

struct Call {
  ClientId client{};
  Visitor visitor;
  wire::Request request;
  std::optional<store::Mark> mark;  // See HistoryView::with().
};

// The commands' connections. Each user has their own line and their own allowance of connections, memory and
// requests, so one who stalls or floods holds up nobody else.
class Clients {
 public:
  struct Handlers {
    std::function<Result<>(const Visitor&)> admit;
    wire::Handler on_calls;                               // serve() has something to do.
    std::function<void(ClientId, bool was_cut)> on_gone;  // If it was cut, the command may still be there.
    std::function<void(wire::FrameStream)> on_free;       // Another host's command has ended; its connection has not.
  };

  // Without a listener, it has only those that it adopts.
  Clients(wire::EventLoop& loop, Fd listener, Handlers handlers);

  // For connections from other hosts.
  void adopt(Visitor visitor, wire::FrameStream stream);
  [[nodiscard]] int socket_of(ClientId id) const { return clients_.at(id).channel->stream().fd(); }
  // Hosts call as root or as the cluster's owner, and after a restart all at once. Those two get a connection for each.
  void allow_for_hosts(std::size_t count) { hosts_ = count; }

  void close_those_from(std::string_view host, const Error& why);

  enum class Kind : bool { kChange, kQuery };

  // Gives users with such calls short turns in rotation, until `slice` has passed; the others are then the first next
  // time. A client is not read again until its call is answered or parked.
  void serve(Kind kind, std::chrono::microseconds slice, const std::function<void(Call)>& handle);
  [[nodiscard]] bool has_queries() const { return !queries_.order.empty(); }

  // These do nothing if the client has gone.
  void answer(ClientId id, const wire::Reply& reply);
  void park(ClientId id);
  void retry(Call call);  // Puts a parked call back in line, unless a newer one has replaced it.

  // Takes the connection away, for an agent's link.
  [[nodiscard]] wire::FrameStream detach(ClientId id);

 private:
  using Clock = std::chrono::steady_clock;

  struct Client {
    Visitor visitor;
    std::unique_ptr<wire::Channel> channel;
    std::optional<wire::Request> request;  // In line.
    std::optional<store::Mark> mark;       // That call's.
    bool retrying = false;                 // The controller's doing, so it does not count as the user's request.
    std::size_t request_bytes = 0;
    std::size_t charged_bytes = 0;
  };

  // The calls of one kind that wait.
  struct Lines {
    std::map<Uid, std::deque<ClientId>> by_user;  // Has the users in `order`.
    std::deque<Uid> order;
  };

  struct User {
    std::size_t connections = 0;
    std::size_t charged_bytes = 0;
    Clock::time_point window_start;
    std::size_t calls_in_window = 0;
  };

  void welcome(Fd socket);
  [[nodiscard]] Result<> check_allowance(const Visitor& visitor) const;
  void receive(ClientId id, std::string_view bytes);
  void put_in_line(ClientId id, wire::Request request);
  [[nodiscard]] bool take_turn(Uid uid, std::deque<ClientId>& line, const std::function<void(Call)>& handle);
  [[nodiscard]] Lines& lines_for(const wire::Request& request);
  [[nodiscard]] bool charge(ClientId id);
  void close(ClientId id, const std::optional<Error>& why);
  void forget(ClientId id);

  wire::EventLoop& loop_;
  Handlers handlers_;
  std::optional<wire::Acceptor> acceptor_;
  wire::Timer rate_pause_;
  std::size_t connections_per_user_;
  std::size_t hosts_ = 0;
  std::uint64_t last_id_ = 0;
  std::map<ClientId, Client> clients_;
  std::map<Uid, User> users_;
  Lines changes_;
  Lines queries_;
};

}  // namespace muster::controller
