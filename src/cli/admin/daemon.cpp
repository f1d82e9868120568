#include "cli/admin/daemon.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>

#include <fmt/core.h>

#include "base/files.h"
#include "base/text.h"
#include "launch/descriptors.h"
#include "launch/user_programs.h"
#include "wire/client.h"
#include "wire/home_machine.h"
#include "wire/socket.h"

namespace muster::cli {
namespace {

constexpr const char* kUnit = "musterd.service";
constexpr Milliseconds kStartPause{2};

bool wait_until(Seconds patience, const auto& condition) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (!condition()) {
    if (std::chrono::steady_clock::now() >= deadline) return false;
    ::poll(nullptr, 0, kStartPause.count());
  }
  return true;
}

bool is_systemds(const wire::Home& home) {
  if (::geteuid() != 0 || home.path != wire::Home::kSystemPath || !path_exists("/run/systemd/system")) return false;
  const auto has_unit = [](const char* folder) {
    return path_exists(fmt::format("{}/systemd/system/{}", folder, kUnit));
  };
  return std::ranges::any_of(std::array{"/etc", "/run", "/usr/local/lib", "/usr/lib", "/lib"}, has_unit);
}

Result<> tell_systemd(std::string verb) {
  std::vector<std::string> words{"systemctl", "--quiet", "--now", std::move(verb), kUnit};
  const pid_t child = ::fork();
  if (child == 0) {
    ::execvp(words.front().c_str(), launch::pointers_to(words).data());
    std::_Exit(127);
  }
  if (int status = 0; child > 0 && ::waitpid(child, &status, 0) == child && status == 0) return {};
  return fail(Errc::kSystem, fmt::format("`{}` failed", join(words, " ")), "see `journalctl -u musterd`");
}

// In a session of its own, with nothing of the caller's open, so that it outlives the terminal.
[[noreturn]] void become_daemon(std::string program, const wire::Home& home, int log, int ready) {
  std::vector<std::string> words{std::move(program), fmt::format("--ready-fd={}", ready)};
  ::setenv("MUSTER_HOME", home.path.c_str(), 1);
  ::setsid();
  ::dup2(::open("/dev/null", O_RDONLY), STDIN_FILENO);
  ::dup2(log, STDOUT_FILENO);
  ::dup2(log, STDERR_FILENO);
  launch::close_all_except({ready});
  if (::fcntl(ready, F_SETFD, 0) == 0 && ::chdir("/") == 0)
    ::execv(words.front().c_str(), launch::pointers_to(words).data());
  const Error failure =
      fail_errno("cannot run " + in_quotes(words.front()), "keep musterd in the same folder as muster").error();
  (void)write_all(ready, failure.cause + "\n" + failure.remedy);
  std::_Exit(127);
}

Result<> start_directly(const wire::Home& home) {
  MUSTER_ASSIGN(const std::string folder, program_folder());
  Result<Fd> log = open_file(home.log(), O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW, 0600);
  if (!log) return fail(log.error().code, log.error().cause, "set MUSTER_HOME to a folder of your own");
  MUSTER_ASSIGN(launch::Pipe ready, launch::make_pipe(::geteuid()));
  const pid_t child = ::fork();
  if (child < 0) return fail_errno("cannot start musterd");
  if (child == 0) become_daemon(folder + "/musterd", home, log->get(), ready.writer.get());
  ready.writer.reset();

  MUSTER_ASSIGN(const std::string word, read_all(ready.reader.get(), 65'536, "musterd's answer"));
  if (word == "ready\n") {
    (void)replace_file(wire::machine_file_of(home), this_host_name() + "\n", 0644);  // It only informs.
    return {};
  }
  if (word.empty()) return fail(Errc::kSystem, "musterd ended before it was ready", "see " + home.log());
  const auto [cause, remedy] = cut(word, '\n');
  return fail(Errc::kSystem, std::string(cause), std::string(remedy.value_or("")));
}

// It may linger as a zombie, but then holds no lock, socket or port.
bool has_ended(pid_t process) {
  const std::string status = read_file(fmt::format("/proc/{}/stat", process), 4096).value_or(") Z");
  return status.substr(status.rfind(')')).starts_with(") Z");
}

Result<> stop_directly(const wire::Home& home) {
  const Result<Fd> connection = wire::connect_to(home.socket());
  if (!connection) return {};
  MUSTER_ASSIGN(const wire::Peer daemon, wire::peer_of(connection->get()));
  if (daemon.pid == 0)
    return fail(Errc::kDenied, "musterd runs in another process namespace", "run `muster down` there");
  if (::kill(daemon.pid, SIGTERM) != 0)
    return fail_errno("cannot stop musterd", "run `muster down` as the user who started it");
  if (wait_until(wire::kReplyPatience, [&] { return has_ended(daemon.pid); })) return {};
  return fail(Errc::kBusy, fmt::format("musterd, process {}, has not ended", daemon.pid), "see " + where_it_logs(home));
}

// Its socket seems stale from here, and without that it could not be reached there either.
Result<> check_it_is_not_elsewhere(const wire::Home& home) {
  const std::optional<std::string> machine = wire::other_machine_of(home);
  if (!machine || is_daemon_up(home)) return {};
  const Result<Fd> lock = open_file(home.lock(), O_RDONLY);
  if (!lock || ::flock(lock->get(), LOCK_SH | LOCK_NB) == 0 || errno != EWOULDBLOCK) return {};
  return fail(Errc::kBusy, fmt::format("the cluster in {} is up on {}", in_quotes(home.path), *machine),
              "run this there");
}

}  // namespace

bool is_daemon_up(const wire::Home& home) { return wire::connect_to(home.socket()).has_value(); }

Result<> start_daemon(const wire::Home& home) {
  ::umask(022);
  MUSTER_TRY(home.create());
  MUSTER_TRY(check_it_is_not_elsewhere(home));
  if (!is_systemds(home)) return start_directly(home);
  MUSTER_TRY(tell_systemd("enable"));
  if (wait_until(wire::kConnectPatience, [&] { return is_daemon_up(home); })) return {};
  return fail(Errc::kSystem, "systemd has started musterd, but it is not up", "see " + where_it_logs(home));
}

Result<> stop_daemon(const wire::Home& home) {
  MUSTER_TRY(check_it_is_not_elsewhere(home));
  if (is_systemds(home)) MUSTER_TRY(tell_systemd("disable"));
  MUSTER_TRY(stop_directly(home));
  // Commands wait for a daemon whose socket is there, as it may be restarting. This one is not.
  if (const auto again = wire::connect_to(home.socket()); !again && again.error().code == Errc::kUnreachable) {
    ::unlink(home.socket().c_str());
  }
  return {};
}

std::string where_it_logs(const wire::Home& home) { return is_systemds(home) ? "`journalctl -u musterd`" : home.log(); }

}  // namespace muster::cli
