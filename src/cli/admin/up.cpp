#include <fcntl.h>
#include <spawn.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>

#include <fmt/core.h>

#include "base/files.h"
#include "base/hostlist.h"
#include "base/text.h"
#include "cli/admin/invocation.h"
#include "cli/admin/summary.h"
#include "cli/commands.h"
#include "wire/client.h"

namespace muster::cli {
namespace {

struct UpSettings {
  bool help{};
};

constexpr auto kOptions = std::to_array<Option<UpSettings>>({{kHelpFlag, turn_on<&UpSettings::help>}});

// In a session of its own, with nothing of the caller's open, so that it outlives the terminal.
Result<> spawn_daemon(const wire::Home& home, int log, int ready) {
  constexpr int kReadyFd = 3;
  MUSTER_ASSIGN(const std::string folder, program_folder());
  std::array<std::string, 2> words{folder + "/musterd", fmt::format("--ready-fd={}", kReadyFd)};
  const std::array<char*, 3> argv{words[0].data(), words[1].data(), nullptr};
  ::setenv("MUSTER_HOME", home.path.c_str(), 1);

  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  ::posix_spawn_file_actions_adddup2(&actions, log, STDOUT_FILENO);
  ::posix_spawn_file_actions_adddup2(&actions, log, STDERR_FILENO);
  ::posix_spawn_file_actions_adddup2(&actions, ready, kReadyFd);
  ::posix_spawn_file_actions_addclosefrom_np(&actions, kReadyFd + 1);
  ::posix_spawn_file_actions_addchdir_np(&actions, "/");
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
  const int failure = ::posix_spawn(nullptr, argv[0], &actions, &attributes, argv.data(), environ);
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&actions);
  if (failure == 0) return {};
  errno = failure;
  return fail_errno(fmt::format("cannot run {}", quoted(words[0])), "keep musterd in the same folder as muster");
}

Result<> start_daemon(const wire::Home& home) {
  ::umask(022);
  MUSTER_TRY(home.create());
  Result<Fd> log = open_file(home.log(), O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW, 0600);
  if (!log) return fail(log.error().code, log.error().cause, "set MUSTER_HOME to a folder of your own");
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return fail_errno("cannot make a pipe");
  const Fd reading(ends[0]);
  MUSTER_TRY(spawn_daemon(home, log->get(), Fd(ends[1]).get()));

  MUSTER_ASSIGN(const std::string word, read_all(reading.get(), 65'536, "musterd's answer"));
  if (word == "ready\n") return {};
  if (word.empty()) return fail(Errc::kSystem, "musterd ended before it was ready", "see " + home.log());
  const auto [cause, remedy] = cut(word, '\n');
  return fail(Errc::kSystem, std::string(cause), std::string(remedy.value_or("")));
}

Result<ClusterView> await_local_hosts(wire::Client& client, const wire::Home& home) {
  const auto missing = [](const HostView& host) { return host.config.local && !host.responding; };
  constexpr Milliseconds kPause{2};
  for (Milliseconds waited{0}; waited < wire::kConnectPatience; waited += kPause) {
    MUSTER_ASSIGN(ClusterView cluster, client.call(DescribeCluster{}));
    if (std::ranges::none_of(cluster.hosts, missing)) return cluster;
    ::usleep(std::chrono::microseconds(kPause).count());
  }
  return fail(Errc::kUnreachable, "the controller is up, but this host's agent has not joined it", "see " + home.log());
}

void warn_about_reach(const wire::Home& home) {
  struct stat status{};
  if (::geteuid() != 0 || ::stat(home.path.c_str(), &status) != 0) return;
  if (status.st_uid != 0 || (status.st_mode & S_IWOTH) != 0) {
    warn(fmt::format("other users can replace the files in {}; make it root's, with mode 755", quoted(home.path)));
  }
  for (std::string folder = home.path; folder != "/"; folder = parent_of(folder)) {
    if (::stat(folder.c_str(), &status) != 0 || (status.st_mode & S_IXOTH) != 0) continue;
    warn(fmt::format("other users cannot reach the cluster through {}; `chmod o+x` lets them", quoted(folder)));
    return;
  }
}

Result<> bring_up(const UpSettings& /*settings*/) {
  MUSTER_ASSIGN(const wire::Home home, wire::Home::own());
  const bool was_up = wire::Client::connect(home, Milliseconds{0}).has_value();
  if (!was_up) MUSTER_TRY(start_daemon(home));
  MUSTER_ASSIGN(wire::Client client, wire::Client::connect(home, wire::kConnectPatience));
  MUSTER_ASSIGN(const ClusterView cluster, await_local_hosts(client, home));

  std::vector<HostConfig> hosts;
  std::vector<std::string> absent;
  for (const HostView& host : cluster.hosts) {
    hosts.push_back(host.config);
    if (!host.responding) absent.push_back(host.config.name);
  }
  print(fmt::format("Muster is {}up in {}: {}.\n", was_up ? "already " : "", printable(home.path), summarise(hosts)));
  warn_about_reach(home);
  if (!absent.empty()) {
    warn(fmt::format("no agent runs for {}; set local = true in muster.toml, or run `musterd --agent HOST`",
                     compress_hostlist(absent)));
  }
  return {};
}

}  // namespace

int up(Arguments arguments) {
  return invoke(arguments, kOptions,
                "Starts a cluster on this host: for every user if root runs it, and otherwise for you alone.\n"
                "MUSTER_HOME chooses its folder. It needs no configuration, but reads muster.toml there.",
                bring_up);
}

}  // namespace muster::cli
