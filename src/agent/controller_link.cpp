#include "agent/controller_link.h"

#include "base/log.h"
#include "wire/messages.h"
#include "wire/socket.h"

namespace muster::agent {

ControllerLink::ControllerLink(wire::EventLoop& loop, std::string socket, std::string host, Handlers handlers)
    : loop_(loop),
      socket_(std::move(socket)),
      host_(std::move(host)),
      handlers_(std::move(handlers)),
      retries_(loop, Milliseconds(2), Milliseconds(250)),
      heartbeat_(loop) {
  heartbeat_.start(Milliseconds(0), [this] { connect(); });
}

void ControllerLink::send(const Report& report) {
  if (welcomed_) channel_->send(wire::encode(report));
}

void ControllerLink::connect() {
  Result<Fd> socket = wire::connect_to(socket_);
  if (!socket) {
    lose(socket.error().cause);
    return;
  }
  const auto on_message = [this](std::string_view bytes) { welcomed_ ? receive_order(bytes) : receive_welcome(bytes); };
  channel_.emplace(
      loop_, wire::FrameStream(*std::move(socket)),
      wire::Channel::Handlers{.on_message = on_message, .on_close = [this](const Error& error) { lose(error.cause); }});
  channel_->send(wire::encode(wire::Request{.serial = 1, .body = handlers_.make_hello()}));
}

void ControllerLink::receive_welcome(std::string_view bytes) {
  const Result<wire::Reply> reply = wire::decode_reply(bytes);
  if (!reply || !std::holds_alternative<Done>(reply->body)) {
    const Error* refusal = reply ? std::get_if<Error>(&reply->body) : &reply.error();
    lose(refusal ? describe(*refusal) : "its answer makes no sense");
    return;
  }
  if (!std::exchange(last_cause_, "").empty()) log("{}: connected to the controller", host_);
  welcomed_ = true;
  retries_.reset();
  handlers_.on_welcome();
  beat();
}

void ControllerLink::receive_order(std::string_view bytes) {
  if (Result<Order> order = wire::decode_order(bytes)) {
    handlers_.on_order(*std::move(order));
  } else {
    log("{}: an order was not carried out: {}", host_, describe(order.error()));
  }
}

void ControllerLink::beat() {
  heartbeat_.start(kHeartbeatInterval, [this] {
    send(Heartbeat{});
    beat();
  });
}

void ControllerLink::lose(const std::string& cause) {
  if (std::exchange(last_cause_, cause) != cause) log("{}: waiting for the controller: {}", host_, cause);
  welcomed_ = false;
  channel_.reset();
  heartbeat_.cancel();
  retries_.retry([this] { connect(); });
}

}  // namespace muster::agent
