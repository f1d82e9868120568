#include "launch/descriptors.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <termios.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>

#include "base/files.h"
#include "base/text.h"

namespace muster::launch {
namespace {

void close_between(int first, int last) {
  if (first > last || ::syscall(SYS_close_range, first, last, 0) == 0) return;
  for (const std::string& name : list_folder("/proc/self/fd")) {  // Linux before 5.9.
    const auto fd = static_cast<int>(parse_unsigned(name, INT_MAX).value_or(0));
    if (fd >= first && fd <= last) ::close(fd);
  }
}

bool give_to(uid_t owner, const Fd& fd) { return ::fchown(fd.get(), owner, static_cast<gid_t>(-1)) == 0; }

}  // namespace

Result<Pipe> make_pipe(uid_t owner) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return fail_errno("cannot make a pipe");
  Pipe pipe{.reader = Fd(ends[0]), .writer = Fd(ends[1])};
  if (!give_to(owner, pipe.reader)) return fail_errno("cannot give a pipe to its user");
  return pipe;
}

Result<Terminal> make_terminal(uid_t owner, bool raw) {
  constexpr int kFlags = O_RDWR | O_NOCTTY | O_CLOEXEC;
  Terminal terminal{.master = Fd(::posix_openpt(kFlags))};
  if (terminal.master && ::unlockpt(terminal.master.get()) == 0) {
    terminal.slave.reset(::ioctl(terminal.master.get(), TIOCGPTPEER, kFlags));
  }
  if (!terminal.slave || !give_to(owner, terminal.slave)) {
    return fail_errno("cannot make a terminal");
  }
  if (termios modes{}; raw && ::tcgetattr(terminal.slave.get(), &modes) == 0) {
    ::cfmakeraw(&modes);
    ::tcsetattr(terminal.slave.get(), TCSANOW, &modes);
  }
  return terminal;
}

void resize_terminal(int fd, std::uint16_t rows, std::uint16_t columns) {
  const winsize size{.ws_row = rows, .ws_col = columns};
  ::ioctl(fd, TIOCSWINSZ, &size);
}

Fd duplicate(int fd) { return Fd(::fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)); }

void make_non_blocking(int fd) {
  const int on = 1;
  ::ioctl(fd, FIONBIO, &on);
}

void close_all_except(std::vector<int> kept) {
  std::ranges::sort(kept);
  int next = STDERR_FILENO + 1;
  for (const int fd : kept) {
    close_between(next, fd - 1);
    next = std::max(next, fd + 1);
  }
  close_between(next, INT_MAX);
}

Result<Fd> open_output(const std::string& path, bool truncate) {
  // Appending even after truncation lets a script and its tasks share one file.
  const int flags = O_WRONLY | O_CREAT | O_APPEND | O_NOCTTY | (truncate ? O_TRUNC : 0);
  Result<Fd> file = open_file(path, flags);
  if (file || file.error().code != Errc::kNotFound) return file;
  MUSTER_TRY(make_folders(parent_of(path), 0777));
  return open_file(path, flags);
}

}  // namespace muster::launch
