#include "supervisor/service.h"

#include <sys/prctl.h>
#include <sys/resource.h>

#include <algorithm>

#include "base/limits.h"
#include "launch/descriptors.h"
#include "launch/process_table.h"
#include "supervisor/supervisor.h"
#include "wire/socket.h"

namespace muster::supervisor {
namespace {

// An agent of an earlier release, which runs on during an upgrade, starts a supervisor with its one attempt: the
// record as standard input, and this for the listener.
constexpr int kOldListenerFd = 3;

// A job's reported peak includes what its first process inherits from this one.
constexpr std::ptrdiff_t kMostHeapGrowth = limits::kMebibyte;

const char* end_of_heap() { return static_cast<const char*>(::sbrk(0)); }

// Supervising can raise these, and the next job must not inherit that.
class RaisedLimits {
 public:
  RaisedLimits() {
    ::getrlimit(RLIMIT_NOFILE, &files_);
    ::getrlimit(RLIMIT_MEMLOCK, &locked_memory_);
  }

  [[nodiscard]] bool put_back() const {
    return ::setrlimit(RLIMIT_NOFILE, &files_) == 0 && ::setrlimit(RLIMIT_MEMLOCK, &locked_memory_) == 0;
  }

 private:
  rlimit files_{};
  rlimit locked_memory_{};
};

void show_as(const char* name, std::string_view text, std::span<char> title) {
  ::prctl(PR_SET_NAME, name);
  std::ranges::fill(title, '\0');
  text.copy(title.data(), title.size());
}

}  // namespace

bool was_started_by_agent() { return wire::peer_of(STDIN_FILENO) || wire::peer_of(kOldListenerFd); }

Result<> serve_agent(std::span<char> title) {
  if (::prctl(PR_SET_CHILD_SUBREAPER, 1) != 0 || ::chdir("/") != 0) return fail_errno("cannot set the process up");
  if (!wire::peer_of(STDIN_FILENO)) {
    launch::close_all_except({kOldListenerFd});
    return supervise({.record = Fd(STDIN_FILENO), .listener = Fd(kOldListenerFd)});
  }
  launch::close_all_except({});
  wire::FrameStream agent{Fd(STDIN_FILENO)};
  const RaisedLimits raised;
  const char* const first_end = end_of_heap();
  do {
    show_as("muster-spare", "spare", title);
    Result<launch::Handover> attempt = launch::await_handover(agent);
    if (!attempt) break;
    show_as("muster-supervisor", attempt->title, title);
    MUSTER_TRY(supervise(*std::move(attempt)));
  } while (!launch::has_children() && end_of_heap() - first_end <= kMostHeapGrowth && raised.put_back() &&
           agent.send(""));
  return {};
}

}  // namespace muster::supervisor
