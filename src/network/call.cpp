#include "network/call.h"

#include <sys/eventfd.h>

#include <algorithm>
#include <mutex>
#include <system_error>
#include <thread>

#include <fmt/core.h>

#include "network/tcp.h"

namespace muster::network {

// Shared with a thread of its own, since a name server may be slow and the loop must not wait for it.
struct Call::Lookup {
  Fd done{::eventfd(0, EFD_CLOEXEC)};
  std::mutex guard;
  Result<std::vector<std::string>> found;
};

Call::Call(wire::EventLoop& loop, trust::TlsContext context, const Destination& destination, const Opening& opening,
           Handler on_done, std::optional<Connection> used)
    : loop_(loop),
      context_(std::move(context)),
      untried_(destination.addresses.begin(), destination.addresses.end()),
      port_(destination.port),
      key_(destination.key),
      opening_(encode(opening)),
      on_done_(std::move(on_done)),
      start_(loop) {
  if (used) {
    try_used(*std::move(used));
  } else {
    start_.start(Milliseconds{0}, [this] { try_next(); });
  }
}

void Call::try_used(Connection used) {
  constexpr Seconds kUsedPatience{1};
  address_ = std::move(used.address);
  greeting_.emplace(loop_, std::move(used.stream), kUsedPatience,
                    Greeting::Handlers{.open = std::bind_front(&Call::opening_for, this),
                                       .on_done = [this](Result<Greeting::Outcome> outcome) {
                                         if (outcome) {
                                           take(std::move(outcome));
                                         } else {
                                           start_.start(Milliseconds{0}, [this] { try_next(); });
                                         }
                                       }});
}

Result<std::string> Call::opening_for(const trust::Certificate& peer) const {
  if (key_.empty() ? peer.is_for(trust::Holder::kController) : peer.key_fingerprint() == key_) return opening_;
  return fail(Errc::kUnreachable, fmt::format("it is {} that answers there", peer.name()));
}

void Call::try_next() {
  std::erase_if(untried_, [&](const std::string& address) { return std::ranges::count(tried_, address) > 0; });
  if (untried_.empty()) {
    finish(std::unexpected(failure_));
    return;
  }
  address_ = tried_.emplace_back(untried_.front());
  if (!is_ip_address(address_)) {
    look_up_name();
    return;
  }
  Result<Fd> socket = begin_connecting(address_, port_);
  if (!socket) {
    note_failure(socket.error());
    return;
  }
  greeting_.emplace(
      loop_, context_, *std::move(socket),
      Greeting::Handlers{.open = std::bind_front(&Call::opening_for, this),
                         .on_done = [this](Result<Greeting::Outcome> outcome) { take(std::move(outcome)); }});
}

void Call::look_up_name() {
  lookup_ = std::make_shared<Lookup>();
  try {
    lookup_done_.emplace(loop_, lookup_->done.get());
    std::thread([lookup = lookup_, name = address_] {
      const std::scoped_lock lock(lookup->guard);
      lookup->found = look_up(name);
      ::eventfd_write(lookup->done.get(), 1);
    }).detach();
  } catch (const std::runtime_error& error) {  // Out of descriptors or threads.
    lookup_done_.reset();
    note_failure({.code = Errc::kUnreachable, .cause = error.what()});
    return;
  }
  lookup_done_->on_readable([this] {
    lookup_done_.reset();
    const auto found = [&] {
      const std::scoped_lock lock(lookup_->guard);
      return lookup_->found;
    }();
    if (!found) {
      note_failure(found.error());
      return;
    }
    untried_.insert(untried_.begin(), found->begin(), found->end());
    try_next();
  });
}

void Call::take(Result<Greeting::Outcome> outcome) {
  greeting_.reset();
  Result<Answer> answer = outcome ? decode_answer(outcome->message) : std::unexpected(outcome.error());
  if (!answer) {
    note_failure(answer.error());
  } else if (auto* refusal = std::get_if<Error>(&*answer)) {
    finish(std::unexpected(std::move(*refusal)));
  } else {
    finish(Connection{.stream = std::move(outcome->stream), .answer = *std::move(answer), .address = address_});
  }
}

void Call::note_failure(const Error& error) {
  if (error.code == Errc::kDenied) failure_.code = Errc::kDenied;
  failure_.cause += fmt::format("{}{} port {}: {}", failure_.cause.empty() ? "" : "; ", address_, port_, error.cause);
  start_.start(Milliseconds{0}, [this] { try_next(); });
}

void Call::finish(Result<Connection> result) { std::exchange(on_done_, nullptr)(std::move(result)); }

}  // namespace muster::network
