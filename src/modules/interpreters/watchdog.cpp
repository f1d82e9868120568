#include "modules/interpreters/watchdog.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <charconv>

#include <fmt/core.h>

#include "base/fd.h"
#include "base/text.h"

// Most of this file runs in a signal handler, and so allocates nothing.
namespace muster::modules {
namespace {

constexpr int kTicksPerSecond = 20;
constexpr int kSecondsToLoad = 10;
constexpr int kSecondsToRead = 2;  // A listing reads every file, and those can start no slow program.
constexpr long kMostMemory = 256L << 20;
constexpr int kMostActions = 50'000;

std::atomic<Watchdog*> innermost = nullptr;
int last_words_fd = -1;
std::string last_words;

using SmallFile = std::array<char, 512>;

std::string_view read_small(int folder, const char* name, SmallFile& buffer) {
  const Fd file(::openat(folder, name, O_RDONLY | O_CLOEXEC));
  const ssize_t size = file ? ::read(file.get(), buffer.data(), buffer.size()) : 0;
  return {buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))};
}

long leading_number(std::string_view text) {
  long number = 0;
  std::from_chars(text.begin(), text.end(), number);
  return number;
}

long resident_bytes() {
  SmallFile buffer{};
  const std::string_view sizes = read_small(AT_FDCWD, "/proc/self/statm", buffer);
  return leading_number(sizes.substr(sizes.find(' ') + 1)) * ::getpagesize();
}

long parent_in(int proc, const char* process) {
  const Fd folder(::openat(proc, process, O_PATH | O_CLOEXEC));
  SmallFile buffer{};
  const std::string_view status = read_small(folder.get(), "stat", buffer);  // "PID (NAME) S PARENT ..."
  const std::size_t name_end = status.rfind(')');
  return name_end == std::string_view::npos ? 0 : leading_number(status.substr(std::min(name_end + 4, status.size())));
}

// They share the terminal's process group, so that they can ask for input, and must be found one by one.
void kill_descendants(long parent) {
  const Fd proc(::open("/proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  alignas(dirent64) std::array<char, 2048> block{};
  for (long size = 0; proc && (size = ::syscall(SYS_getdents64, proc.get(), block.data(), block.size())) > 0;) {
    for (long offset = 0; offset < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(block.data() + offset);
      offset += entry->d_reclen;
      const auto child = static_cast<pid_t>(leading_number(entry->d_name));
      if (child <= 0 || parent_in(proc.get(), entry->d_name) != parent) continue;
      ::kill(child, SIGSTOP);
      kill_descendants(child);
      ::kill(child, SIGKILL);
    }
  }
}

void write_text(int fd, std::string_view text) {
  [[maybe_unused]] const ssize_t written = ::write(fd, text.data(), text.size());
}

void set_ticking(bool on) {
  const timeval interval{.tv_sec = 0, .tv_usec = on ? 1'000'000 / kTicksPerSecond : 0};
  const itimerval timer{.it_interval = interval, .it_value = interval};
  ::setitimer(ITIMER_REAL, &timer, nullptr);
}

int seconds_allowed(const Evaluation& evaluation) {
  const auto setting = parse_unsigned(evaluation.environment().get("MUSTER_MODULE_TIMEOUT").value_or(""), 86'400);
  if (setting.value_or(0) > 0) return static_cast<int>(*setting);
  return evaluation.subject().has_effects ? kSecondsToLoad : kSecondsToRead;
}

}  // namespace

Watchdog::Watchdog(const std::string& file, const Evaluation& evaluation, Interruptible& interpreter)
    : file_(file), interpreter_(interpreter), outer_(innermost), seconds_(seconds_allowed(evaluation)) {
  [[maybe_unused]] static const bool installed = [] {
    struct sigaction action{};
    action.sa_handler = on_tick;
    action.sa_flags = SA_RESTART;
    sigset_t alarm{};
    ::sigaddset(&alarm, SIGALRM);
    return ::sigaction(SIGALRM, &action, nullptr) == 0 && ::sigprocmask(SIG_UNBLOCK, &alarm, nullptr) == 0;
  }();
  innermost = this;
  if (!outer_) set_ticking(true);
}

Watchdog::~Watchdog() {
  innermost = outer_;
  if (!outer_) set_ticking(false);
}

std::optional<Error> Watchdog::verdict() const {
  if (out_of_memory_)
    return Error{Errc::kTooLarge, fmt::format("stopped for using over {} MiB", kMostMemory >> 20), ""};
  if (!out_of_time_) return std::nullopt;
  return Error{Errc::kTooLarge, fmt::format("stopped because it had not finished after {} s", seconds_),
               "if it is only slow, set MUSTER_MODULE_TIMEOUT to more seconds"};
}

Result<> Watchdog::count_action() {
  if (++actions_ <= kMostActions) return {};
  return fail(Errc::kTooLarge, fmt::format("stopped after {} commands, as an endless loop", kMostActions));
}

void Watchdog::set_last_words(int fd, std::string code) {
  last_words_fd = fd;
  last_words = std::move(code);
}

void Watchdog::give_up(const char* cause) {
  write_text(STDERR_FILENO, "module: error: ");
  if (const Watchdog* watchdog = innermost) {
    std::array<char, 16> line{':'};
    const char* end = std::to_chars(line.begin() + 1, line.end(), watchdog->interpreter_.line()).ptr;
    for (const std::string_view part : {std::string_view(watchdog->file_), {line.data(), end}, {": "}}) {
      write_text(STDERR_FILENO, part);
    }
  }
  write_text(STDERR_FILENO, cause);
  write_text(STDERR_FILENO, "\n");
  write_text(last_words_fd, last_words);
  ::_exit(1);
}

void Watchdog::on_tick(int) {
  const int saved_errno = errno;
  if (Watchdog* watchdog = innermost) watchdog->tick();
  errno = saved_errno;
}

void Watchdog::tick() {
  const long memory = resident_bytes();
  if (++ticks_ == 1) first_memory_ = memory;
  if (memory - first_memory_ > kMostMemory) out_of_memory_ = 1;
  if (ticks_ > seconds_ * kTicksPerSecond) out_of_time_ = 1;
  if (!out_of_memory_ && !out_of_time_) return;

  interpreter_.interrupt();
  if (++ticks_since_interrupt_ == 1) kill_descendants(::getpid());
  if (ticks_since_interrupt_ > 2 * kTicksPerSecond || memory - first_memory_ > 3 * kMostMemory) {
    give_up(out_of_memory_ ? "stopped for using too much memory" : "stopped because it had not finished in time");
  }
}

}  // namespace muster::modules
