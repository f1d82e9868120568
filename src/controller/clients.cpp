#include "controller/clients.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

#include <fmt/core.h>

#include "base/limits.h"
#include "wire/repeatable.h"
#include "wire/socket.h"

namespace muster::controller {
namespace {

constexpr std::chrono::microseconds kTurn{500};
constexpr Milliseconds kRateWindow{100};
constexpr std::size_t kCallsPerWindow = limits::kRequestsPerSecond * kRateWindow.count() / 1000;

// No single user may use up the descriptors.
std::size_t connections_per_user() {
  rlimit files{};
  ::getrlimit(RLIMIT_NOFILE, &files);
  return std::min<std::size_t>(limits::kConnectionsPerUser, files.rlim_cur / 4);
}

std::string refusal(const Error& error) { return wire::encode(wire::Reply{.body = error}); }

}  // namespace

Clients::Clients(wire::EventLoop& loop, Fd listener, Handlers handlers)
    : loop_(loop), handlers_(std::move(handlers)), rate_pause_(loop), connections_per_user_(connections_per_user()) {
  if (listener) acceptor_.emplace(loop, std::move(listener), [this](Fd socket) { welcome(std::move(socket)); });
}

void Clients::welcome(Fd socket) {
  if (const Result<wire::Peer> peer = wire::peer_of(socket.get()))
    adopt({.uid = peer->uid, .gid = peer->gid}, wire::FrameStream(std::move(socket)));
}

void Clients::adopt(Visitor visitor, wire::FrameStream stream) {
  if (const Result<> allowed = check_allowance(visitor); !allowed) {
    (void)stream.send(refusal(allowed.error()));
    return;
  }
  const ClientId id{++last_id_};
  wire::Channel::Handlers handlers{.on_message = [this, id](std::string_view bytes) { receive(id, bytes); },
                                   .on_close =
                                       [this, id](const Error& why) {
                                         close(id, why.code == Errc::kUnreachable ? std::nullopt : std::optional(why));
                                       },
                                   .on_drained = [this, id] { park(id); },
                                   .on_partial = [this, id] { (void)charge(id); }};
  ++users_[visitor.uid].connections;
  clients_[id] = {.visitor = std::move(visitor),
                  .channel = std::make_unique<wire::Channel>(loop_, std::move(stream), std::move(handlers))};
}

void Clients::close_those_from(std::string_view host, const Error& why) {
  std::vector<ClientId> theirs;
  for (const auto& [id, client] : clients_) {
    if (client.visitor.host == host) theirs.push_back(id);
  }
  for (const ClientId id : theirs) close(id, why);
}

Result<> Clients::check_allowance(const Visitor& visitor) const {
  MUSTER_TRY(handlers_.admit(visitor));
  const auto user = users_.find(visitor.uid);
  const bool is_also_the_hosts = visitor.uid == 0 || visitor.uid == ::geteuid();
  const std::size_t most = connections_per_user_ + (is_also_the_hosts ? hosts_ : 0);
  if (user == users_.end() || user->second.connections < most) return {};
  return fail(Errc::kTooLarge, fmt::format("you have {} connections to the controller, the limit", most),
              "let some of your srun, salloc or other commands end first");
}

void Clients::receive(ClientId id, std::string_view bytes) {
  if (bytes.empty() && clients_.at(id).visitor.reusable) {
    handlers_.on_free(detach(id));
    handlers_.on_gone(id, false);
    return;
  }
  Result<wire::Request> request = wire::decode_request(bytes);
  if (!request) {
    close(id, request.error());
    return;
  }
  Client& client = clients_.at(id);
  client.request_bytes = bytes.size();
  client.retrying = false;
  put_in_line(id, *std::move(request));
  (void)charge(id);
}

void Clients::retry(Call call) {
  const auto entry = clients_.find(call.client);
  if (entry == clients_.end() || entry->second.request) return;
  entry->second.retrying = true;
  entry->second.mark = call.mark;
  put_in_line(call.client, std::move(call.request));
}

void Clients::put_in_line(ClientId id, wire::Request request) {
  Client& client = clients_.at(id);
  client.channel->pause();
  Lines& lines = lines_for(client.request.emplace(std::move(request)));
  const auto [line, is_new] = lines.by_user.try_emplace(client.visitor.uid);
  if (is_new) lines.order.push_back(client.visitor.uid);
  line->second.push_back(id);
  handlers_.on_calls();
}

Clients::Lines& Clients::lines_for(const wire::Request& request) {
  return wire::is_query(request.body) ? queries_ : changes_;
}

void Clients::serve(Kind kind, std::chrono::microseconds slice, const std::function<void(Call)>& handle) {
  Lines& lines = kind == Kind::kQuery ? queries_ : changes_;
  const Clock::time_point end = Clock::now() + slice;
  // Users who may make no call now are passed over, so a whole round of those ends it.
  for (std::size_t idle = 0; idle < lines.order.size();) {
    const Uid uid = lines.order.front();
    lines.order.pop_front();
    std::deque<ClientId>& line = lines.by_user.at(uid);
    const Clock::time_point end_of_turn = Clock::now() + kTurn;
    bool served = false;
    while ((!served || Clock::now() < end_of_turn) && take_turn(uid, line, handle)) served = true;
    if (line.empty()) {
      lines.by_user.erase(uid);
    } else {
      lines.order.push_back(uid);
      idle = served ? 0 : idle + 1;
    }
    if (lines.order.empty() || Clock::now() < end) continue;
    handlers_.on_calls();
    return;
  }
}

// Handles one call, if the user has one and may make it now.
bool Clients::take_turn(Uid uid, std::deque<ClientId>& line, const std::function<void(Call)>& handle) {
  if (line.empty()) return false;
  User& user = users_.at(uid);
  if (const Clock::time_point now = Clock::now(); now - user.window_start >= kRateWindow) {
    user.window_start = now;
    user.calls_in_window = 0;
  }
  if (user.calls_in_window >= kCallsPerWindow) {
    if (!rate_pause_.running()) rate_pause_.start(kRateWindow / 10, handlers_.on_calls);
    return false;
  }
  const ClientId id = line.front();
  line.pop_front();
  Client& client = clients_.at(id);
  if (!client.retrying) ++user.calls_in_window;
  handle({.client = id,
          .visitor = client.visitor,
          .request = *std::exchange(client.request, std::nullopt),
          .mark = std::exchange(client.mark, std::nullopt)});
  return true;
}

void Clients::answer(ClientId id, const wire::Reply& reply) {
  const auto entry = clients_.find(id);
  if (entry == clients_.end()) return;
  std::string bytes = wire::encode(reply);
  if (bytes.size() > limits::kMessageBytes) {
    const Error error{
        .code = Errc::kTooLarge, .cause = "the answer is too large", .remedy = "ask about fewer jobs or steps"};
    bytes = wire::encode(wire::Reply{.serial = reply.serial, .body = error});
  }
  entry->second.channel->pause();
  entry->second.channel->send(bytes);
  park(id);
}

// Reads on, to notice a close or a newer request; but a client that does not take its answers gets no more.
void Clients::park(ClientId id) {
  const auto entry = clients_.find(id);
  if (entry == clients_.end() || !charge(id)) return;
  const Client& client = entry->second;
  if (!client.request && client.channel->stream().unsent_bytes() == 0) client.channel->resume();
}

// Counts the client's buffers against its user's allowance, and closes it if that is used up.
bool Clients::charge(ClientId id) {
  Client& client = clients_.at(id);
  User& user = users_.at(client.visitor.uid);
  const wire::FrameStream& stream = client.channel->stream();
  const std::size_t bytes = stream.unread_bytes() + stream.unsent_bytes() + (client.request ? client.request_bytes : 0);
  const bool grew = bytes > client.charged_bytes;
  user.charged_bytes += bytes - std::exchange(client.charged_bytes, bytes);
  if (!grew || user.charged_bytes <= limits::kPendingBytesPerUser) return true;
  close(id, Error{.code = Errc::kTooLarge,
                  .cause = "your commands have too much data on its way to or from the controller",
                  .remedy = "run fewer of them at once"});
  return false;
}

void Clients::close(ClientId id, const std::optional<Error>& why) {
  wire::FrameStream& stream = clients_.at(id).channel->stream();
  const bool was_cut = stream.was_cut();
  if (why) (void)stream.send(refusal(*why));
  forget(id);
  handlers_.on_gone(id, was_cut);
}

wire::FrameStream Clients::detach(ClientId id) {
  wire::FrameStream stream = std::move(clients_.at(id).channel->stream());
  forget(id);
  return stream;
}

void Clients::forget(ClientId id) {
  const Client& client = clients_.at(id);
  User& user = users_.at(client.visitor.uid);
  user.charged_bytes -= client.charged_bytes;
  --user.connections;
  if (client.request) std::erase(lines_for(*client.request).by_user.at(client.visitor.uid), id);
  clients_.erase(id);
}

}  // namespace muster::controller
