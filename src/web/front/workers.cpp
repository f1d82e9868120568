#include "web/front/workers.h"

#include <sys/socket.h>

#include <array>

#include "login/inquiry.h"
#include "trust/secrets.h"
#include "wire/frame_stream.h"

namespace muster::web {
namespace {

constexpr std::size_t kLongestSecret = 1024;
constexpr Seconds kHandOverPatience{10};
constexpr Seconds kIdleLoginPatience = std::chrono::hours{1};
constexpr Seconds kIdleTokenPatience = std::chrono::minutes{1};

}  // namespace

struct Workers::Entry {
  // A worker says nothing on this socket, so anything there is its end.
  bool is_alive() const {
    if (!control || current_time() >= started.expiry) return false;
    std::array watched{pollfd{.fd = control->fd(), .events = POLLIN}};
    return !wait_for_any(watched, Milliseconds{0});
  }

  Result<> start(const wire::Home& home, const login::Question& question) {
    control.reset();
    Fd socket;
    MUSTER_ASSIGN(started, login::ask<login::WorkerStarted>(home, question, &socket));
    control.emplace(std::move(socket));
    return {};
  }

  Result<Fd> open_connection() {
    std::array<int, 2> ends{};
    if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
      return fail_errno("cannot make a socket");
    Fd ours(ends[0]);
    control->queue("connection", Fd(ends[1]));
    if (control->flush(kHandOverPatience)) return ours;
    control.reset();
    return fail(Errc::kUnreachable, "your worker takes no requests", "try again");
  }

  std::mutex mutex;  // Held while a worker starts, so that requests that come together share one.
  std::optional<wire::FrameStream> control;
  login::WorkerStarted started;
  TimePoint last_use;
};

std::shared_ptr<Workers::Entry> Workers::entry_for(const std::string& secret) {
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<Entry>& entry = entries_[trust::digest(secret)];
  if (!entry) entry = std::make_shared<Entry>();
  entry->last_use = current_time();
  return entry;
}

Result<Workers::Link> Workers::connect(const std::string& secret, Carrier carrier, const std::string& address) {
  if (secret.size() > kLongestSecret) return fail(Errc::kDenied, "that is no token", "make one: muster token create");
  const std::shared_ptr<Entry> entry = entry_for(secret);
  const std::scoped_lock lock(entry->mutex);
  if (!entry->is_alive()) {
    const Result<> started = entry->start(home_, {.address = address, .body = login::StartWorker{secret}});
    if (!started) {
      forget_if_unshared(secret);
      return std::unexpected(started.error());
    }
  }
  if (entry->started.by_token && carrier == Carrier::kCookie)
    return fail(Errc::kDenied, "a token is no login", "send it as Authorization: Bearer TOKEN");
  MUSTER_ASSIGN(Fd socket, entry->open_connection());
  return Link{.connection = Connection(Stream(std::move(socket))), .expiry = entry->started.expiry, .hold = entry};
}

// Guessed secrets must not pile up. The map and the caller are two holders.
void Workers::forget_if_unshared(const std::string& secret) {
  const std::scoped_lock lock(mutex_);
  const auto entry = entries_.find(trust::digest(secret));
  if (entry != entries_.end() && entry->second.use_count() <= 2) entries_.erase(entry);
}

void Workers::dismiss(const std::string& secret) {
  const std::scoped_lock lock(mutex_);
  entries_.erase(trust::digest(secret));
}

void Workers::dismiss_idle() {
  const std::scoped_lock lock(mutex_);
  const TimePoint now = current_time();
  for (const auto& [digest, entry] : entries_) {
    if (entry.use_count() > 1) entry->last_use = now;
  }
  std::erase_if(entries_, [now](const auto& pair) {
    Entry& entry = *pair.second;
    if (pair.second.use_count() > 1) return false;
    const std::scoped_lock unused(entry.mutex);
    return !entry.is_alive() ||
           now - entry.last_use > (entry.started.by_token ? kIdleTokenPatience : kIdleLoginPatience);
  });
}

}  // namespace muster::web
