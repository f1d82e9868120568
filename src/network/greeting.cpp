#include "network/greeting.h"

#include "base/limits.h"
#include "network/tcp.h"

namespace muster::network {
namespace {

using trust::TlsSession;

constexpr Seconds kConnectPatience{3};
constexpr Seconds kPatience{10};

}  // namespace

Greeting::Greeting(wire::EventLoop& loop, const trust::TlsContext& context, Fd socket, Handlers handlers)
    : loop_(loop),
      handlers_(std::move(handlers)),
      socket_(std::move(socket)),
      session_(TlsSession::start(context, socket_.get(),
                                 handlers_.open ? TlsSession::Side::kCalling : TlsSession::Side::kAnswering)),
      watch_(std::in_place, loop, socket_.get()),
      patience_(loop) {
  give_up_after(kConnectPatience);
  watch_->on_writable([this] {
    const Result<> ready = session_ ? check_connected(socket_.get()) : std::unexpected(session_.error());
    if (!ready) {
      finish(std::unexpected(ready.error()));
      return;
    }
    give_up_after(kPatience);
    shake_hands();
  });
}

Greeting::Greeting(wire::EventLoop& loop, wire::FrameStream stream, Seconds patience, Handlers handlers)
    : loop_(loop), handlers_(std::move(handlers)), patience_(loop) {
  listen_on(std::move(stream));
  if (Result<> opened = open(); !opened) {
    patience_.start(Milliseconds{0}, [this, why = std::move(opened).error()] { finish(std::unexpected(why)); });
  } else {
    give_up_after(patience);
  }
}

void Greeting::shake_hands() {
  const Result<TlsSession::Progress> progress = (*session_)->shake_hands();
  if (!progress) {
    finish(std::unexpected(progress.error()));
  } else if (*progress != TlsSession::Progress::kDone) {
    const wire::Handler again = [this] { shake_hands(); };
    watch_->on_readable(*progress == TlsSession::Progress::kWantsToRead ? again : nullptr);
    watch_->on_writable(*progress == TlsSession::Progress::kWantsToWrite ? again : nullptr);
  } else {
    watch_.reset();
    listen_on(wire::FrameStream(std::move(socket_), *std::move(session_)));
    if (const Result<> opened = open(); !opened) finish(std::unexpected(opened.error()));
  }
}

void Greeting::listen_on(wire::FrameStream stream) {
  if (const auto* session = dynamic_cast<const TlsSession*>(stream.transport())) peer_ = session->peer();
  const auto on_message = [this](std::string_view bytes) {
    std::string message(bytes);
    finish(Outcome{.stream = std::move(channel_->stream()), .peer = peer_, .message = std::move(message)});
  };
  const auto on_partial = [this] {
    // A caller has checked whom it speaks to, and a standby that joins is sent the configuration.
    if (channel_->stream().unread_bytes() > limits::kListBytes + (handlers_.open ? limits::kConfigBytes : 0))
      finish(fail(Errc::kTooLarge, "its first message is too long"));
  };
  channel_.emplace(loop_, std::move(stream),
                   wire::Channel::Handlers{.on_message = on_message,
                                           .on_close = [this](const Error& why) { finish(std::unexpected(why)); },
                                           .on_partial = on_partial});
}

Result<> Greeting::open() {
  if (!handlers_.open) return {};
  if (!peer_) return fail(Errc::kDenied, "it has no certificate");
  MUSTER_ASSIGN(const std::string opening, handlers_.open(*peer_));
  channel_->send(opening);
  return {};
}

void Greeting::give_up_after(Seconds patience) {
  patience_.start(patience, [this] { finish(fail(Errc::kUnreachable, "it does not answer")); });
}

void Greeting::finish(Result<Outcome> outcome) {
  patience_.cancel();
  watch_.reset();
  channel_.reset();
  std::exchange(handlers_.on_done, nullptr)(std::move(outcome));
}

}  // namespace muster::network
