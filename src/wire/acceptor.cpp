#include "wire/acceptor.h"

#include <cerrno>

#include "wire/socket.h"

namespace muster::wire {
namespace {

// A busy controller may come here only twice a second, while thousands of hosts call each minute.
constexpr int kAcceptsPerTurn = 256;
constexpr Milliseconds kRest{100};

}  // namespace

Acceptor::Acceptor(EventLoop& loop, Fd listener, std::function<void(Fd)> on_connection)
    : listener_(std::move(listener)),
      on_connection_(std::move(on_connection)),
      watch_(loop, listener_.get()),
      rest_(loop) {
  listen();
}

void Acceptor::listen() {
  watch_.on_readable([this] { accept_some(); });
}

void Acceptor::accept_some() {
  for (int i = 0; i < kAcceptsPerTurn; ++i) {
    if (Fd socket = accept_from(listener_.get())) {
      on_connection_(std::move(socket));
      continue;
    }
    if (errno == EMFILE || errno == ENFILE) {
      watch_.on_readable(nullptr);
      rest_.start(kRest, [this] { listen(); });
    }
    return;
  }
}

}  // namespace muster::wire
