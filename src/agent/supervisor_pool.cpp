#include "agent/supervisor_pool.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>

#include <fmt/core.h>

#include "base/text.h"

namespace muster::agent {
namespace {

// So that the job which took the reserve has the processors to itself.
constexpr Milliseconds kRestockDelay{100};

Result<> spawn_supervisor(std::string program, int input) {
  posix_spawn_file_actions_t files;
  ::posix_spawn_file_actions_init(&files);
  ::posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO);
  // A job must not keep the daemon's log or terminal open.
  ::posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  ::posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);

  sigset_t none;
  sigset_t all;
  sigemptyset(&none);
  std::memset(&all, 0xff, sizeof all);  // sigfillset leaves out glibc's own two, which jobs would find ignored.
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  ::posix_spawnattr_setsigmask(&attributes, &none);
  ::posix_spawnattr_setsigdefault(&attributes, &all);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  std::string title(launch::kTitleRoom, ' ');
  const std::array<char*, 3> arguments{program.data(), title.data(), nullptr};
  const int failure = ::posix_spawn(nullptr, program.c_str(), &files, &attributes, arguments.data(), environ);
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&files);
  if (failure == 0) return {};
  errno = failure;
  return fail_errno(fmt::format("cannot start {}", in_quotes(program)));
}

}  // namespace

SupervisorPool::SupervisorPool(wire::EventLoop& loop, std::string program)
    : loop_(loop), program_(std::move(program)), restock_(loop), dismissal_(loop) {}

Result<> SupervisorPool::assign(Uid owner, const launch::Handover& attempt) {
  const auto known = std::ranges::find(free_, owner, &Supervisor::owner);
  if (known != free_.end() && offer(known, owner, attempt)) return {};
  if (!restock_.running()) {
    restock_.start(kRestockDelay, [this] {
      if (unused_.empty()) (void)start_one();  // The next job tries again, and reports a failure.
    });
  }
  if (!unused_.empty() && offer(unused_.begin(), owner, attempt)) return {};
  MUSTER_TRY(start_one());
  if (offer(unused_.begin(), owner, attempt)) return {};
  return fail(Errc::kSystem, fmt::format("cannot hand the job to {}", in_quotes(program_)));
}

Result<> SupervisorPool::start_one() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return fail_errno("cannot make a socket");
  Fd ours(ends[0]);
  const Fd theirs(ends[1]);
  MUSTER_TRY(spawn_supervisor(program_, theirs.get()));
  const auto place = unused_.emplace(unused_.begin());
  place->list = &unused_;
  place->channel.emplace(loop_, wire::FrameStream(std::move(ours)),
                         wire::Channel::Handlers{.on_message = [this, place](std::string_view) { set_free(place); },
                                                 .on_close = [place](const Error&) { place->list->erase(place); }});
  return {};
}

// A supervisor that does not take the attempt is dropped.
bool SupervisorPool::offer(Place supervisor, Uid owner, const launch::Handover& attempt) {
  if (!launch::hand_over(supervisor->channel->stream(), attempt)) {
    supervisor->list->erase(supervisor);
    return false;
  }
  supervisor->owner = owner;
  busy_.splice(busy_.begin(), *std::exchange(supervisor->list, &busy_), supervisor);
  return true;
}

void SupervisorPool::set_free(Place supervisor) {
  supervisor->free_since = Clock::now();
  free_.splice(free_.begin(), *std::exchange(supervisor->list, &free_), supervisor);
  if (free_.size() > kMostFree) free_.pop_back();
  if (!dismissal_.running()) dismissal_.start(kLinger, [this] { dismiss_lingerers(); });
}

void SupervisorPool::dismiss_lingerers() {
  const Clock::time_point cutoff = Clock::now() - kLinger;
  while (!free_.empty() && free_.back().free_since <= cutoff) free_.pop_back();
  if (free_.empty()) return;
  dismissal_.start(std::chrono::ceil<Milliseconds>(free_.back().free_since - cutoff), [this] { dismiss_lingerers(); });
}

}  // namespace muster::agent
