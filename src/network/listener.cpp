#include "network/listener.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/limits.h"
#include "network/refusals.h"
#include "network/tcp.h"
#include "network/used_connections.h"

namespace muster::network {

std::string Caller::describe() const {
  return certificate ? fmt::format("{} at {}", certificate->name(), address) : address;
}

// An answer is small, and the first thing sent, so the socket takes it at once.
void Caller::answer(const Answer& reply) { (void)stream.send(encode(reply)); }

void Caller::refuse(const Error& why) {
  log_refusal(describe(), why.cause);
  answer(why);
}

Listener::Listener(wire::EventLoop& loop, Fd socket, const trust::TlsContext& context,
                   std::function<void(Caller)> on_caller)
    : loop_(loop),
      context_(context),
      on_caller_(std::move(on_caller)),
      acceptor_(loop, std::move(socket), [this](Fd connection) { greet(std::move(connection)); }) {}

void Listener::greet(Fd socket) {
  if (strangers_.size() >= limits::kStrangers) make_room();
  const auto stranger = strangers_.emplace(strangers_.end());
  stranger->address = address_of_peer(socket.get());
  ++counts_[stranger->address];
  const auto on_done = [this, stranger](Result<Greeting::Outcome> outcome) { take(stranger, std::move(outcome)); };
  stranger->greeting.emplace(loop_, context_, std::move(socket), Greeting::Handlers{.on_done = on_done});
}

// At the cost of the address that has the most, so that one machine cannot keep the others out.
void Listener::make_room() {
  const auto busiest = std::ranges::max_element(counts_, {}, [](const auto& entry) { return entry.second; });
  log_refusal(busiest->first, "it holds too many connections that say nothing");
  drop(std::ranges::find(strangers_, busiest->first, &Stranger::address));
}

void Listener::take(Position stranger, Result<Greeting::Outcome> outcome) {
  std::string address = stranger->address;
  drop(stranger);
  if (!outcome) {
    log_refusal(address, outcome.error().cause);
    return;
  }
  pass_on(std::move(address), *std::move(outcome));
}

void Listener::take_back(wire::FrameStream stream) {
  if (!stream.send("")) return;
  const std::string address = address_of_peer(stream.fd());
  if (taken_back_.count(address) >= UsedConnections::kMost) taken_back_.erase(taken_back_.lower_bound(address));
  const auto entry = taken_back_.emplace(std::piecewise_construct, std::tuple(address), std::tuple());
  const auto on_done = [this, entry, address](Result<Greeting::Outcome> outcome) {
    taken_back_.erase(entry);
    // Closing it sends the caller to a handshake, which gives the cause.
    if (outcome && outcome->peer && outcome->peer->expiry() > current_time()) pass_on(address, *std::move(outcome));
  };
  entry->second.emplace(loop_, std::move(stream), 2 * UsedConnections::kLongestKept,
                        Greeting::Handlers{.on_done = on_done});
}

void Listener::pass_on(std::string address, Greeting::Outcome outcome) {
  on_caller_({.stream = std::move(outcome.stream),
              .certificate = std::move(outcome.peer),
              .address = std::move(address),
              .opening = decode_opening(outcome.message).value_or(std::monostate())});
}

void Listener::drop(Position stranger) {
  if (--counts_[stranger->address] == 0) counts_.erase(stranger->address);
  strangers_.erase(stranger);
}

}  // namespace muster::network
