#include "controller/candidate_process.h"

#include <poll.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "base/log.h"
#include "base/text.h"

namespace muster::controller {
namespace {

constexpr Milliseconds kStopPatience{10'000};

// Adds what has come. False once the child has ended.
bool read_on(const Fd& socket, std::string& text) {
  std::array<char, 4096> block{};
  const ssize_t count = ::read(socket.get(), block.data(), block.size());
  text.append(block.data(), std::max<ssize_t>(count, 0));
  return count > 0 || (count < 0 && (errno == EAGAIN || errno == EINTR));
}

}  // namespace

CandidateProcess::CandidateProcess(wire::EventLoop& loop)
    : loop_(loop), retries_(loop, Milliseconds{250}, Seconds{5}) {}

CandidateProcess::~CandidateProcess() {
  if (child_.pid == 0) return;
  signal(SIGTERM);
  pollfd end{.fd = child_.socket.get()};
  ::poll(&end, 1, kStopPatience.count());
}

Result<> CandidateProcess::begin() {
  MUSTER_TRY(start());
  std::string said;
  for (pollfd event{.fd = child_.socket.get(), .events = POLLIN}; said != "ready\n";) {
    ::poll(&event, 1, -1);
    if (read_on(child_.socket, said)) continue;
    child_ = {};
    if (said.empty()) return fail(Errc::kSystem, "the controller ended before it was ready", "see musterd's log");
    const auto [cause, remedy] = cut(said, '\n');
    return fail(Errc::kSystem, std::string(cause), std::string(remedy.value_or("")));
  }
  watch();
  return {};
}

Result<> CandidateProcess::start() {
  MUSTER_ASSIGN(child_, launch::start_helper({"musterd", "--candidate", "--ready-fd=1"}, describe));
  return {};
}

void CandidateProcess::watch() {
  watch_.emplace(loop_, child_.socket.get());
  watch_->on_readable([this] {
    std::string said;
    const bool lives = read_on(child_.socket, said);
    if (said == "ready\n") retries_.reset();
    if (lives) return;
    log("the controller's process has ended, and is started again");
    watch_.reset();
    child_ = {};
    start_again();
  });
}

void CandidateProcess::start_again() {
  retries_.retry([this] { start() ? watch() : start_again(); });
}

void CandidateProcess::signal(int number) const {
  if (child_.pid != 0) ::kill(child_.pid, number);
}

}  // namespace muster::controller
