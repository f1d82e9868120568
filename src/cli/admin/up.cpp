#include "cli/admin/up.h"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <thread>

#include <fmt/core.h>

#include "base/files.h"
#include "base/hostlist.h"
#include "base/text.h"
#include "cli/admin/daemon.h"
#include "cli/admin/invocation.h"
#include "cli/admin/summary.h"
#include "cli/commands.h"
#include "cli/common/connection.h"
#include "cli/report/host_values.h"
#include "model/membership.h"
#include "model/seat_file.h"
#include "wire/client.h"

namespace muster::cli {
namespace {

struct UpSettings {
  bool help{};
};

constexpr auto kUpOptions = std::to_array<Option<UpSettings>>({{kHelpFlag, turn_on<&UpSettings::help>}});

// Waits for its first checks too, until which it takes no job.
Result<> await_host(wire::Client& client, const wire::Home& home, const std::string& name) {
  const auto deadline = std::chrono::steady_clock::now() + 2 * wire::kConnectPatience;
  for (Milliseconds pause{1};; pause = std::min(pause + Milliseconds{1}, Milliseconds{100})) {
    MUSTER_ASSIGN(const HostPage page, client.call(ListHosts{.only = name}));
    if (page.hosts.empty()) return fail(Errc::kNotFound, "the controller does not list " + name);
    const HostEntry& host = page.hosts.front();
    if (host.checked && host.port_problem) {
      if (!host.port_problem->empty()) warn(*host.port_problem + "; open that TCP port in this host's firewall");
      if (host.status.service != Service::kUp)
        warn(fmt::format("{} takes no jobs for now: {}", name, host.status.reason));
      return {};
    }
    if (std::chrono::steady_clock::now() >= deadline) {
      if (!host.connected)
        return fail(Errc::kUnreachable, fmt::format("the agent of {} has not reached the controller", name),
                    "see " + where_it_logs(home));
      warn(fmt::format("{} is still being checked; `muster doctor` shows what is slow", name));
      return {};
    }
    std::this_thread::sleep_for(pause);
  }
}

void warn_about_reach(const wire::Home& home) {
  struct stat status{};
  if (::geteuid() != 0 || ::stat(home.path.c_str(), &status) != 0) return;
  if (status.st_uid != 0 || (status.st_mode & S_IWOTH) != 0) {
    warn(fmt::format("other users can replace the files in {}; make it root's, with mode 755", in_quotes(home.path)));
  }
  for (std::string folder = home.path; folder != "/"; folder = parent_of(folder)) {
    if (::stat(folder.c_str(), &status) != 0 || (status.st_mode & S_IXOTH) != 0) continue;
    warn(fmt::format("other users cannot reach the cluster through {}; `chmod o+x` lets them", in_quotes(folder)));
    return;
  }
}

Result<> report_member(wire::Client& client, const wire::Home& home, bool was_up) {
  MUSTER_ASSIGN(const Membership own, load_membership(home.membership()));
  if (Result<> awaited = await_host(client, home, own.name); !awaited)
    return fail_within("musterd is up, and keeps trying", std::move(awaited).error());
  print(fmt::format("Muster is {}up in {}: {} is a {} host of {}.\n", was_up ? "already " : "", printable(home.path),
                    own.name, name_of(own.role), own.cluster));
  return {};
}

Result<> report_cluster(wire::Client& client, const wire::Home& home, bool was_up) {
  MUSTER_ASSIGN(ClusterView cluster, fetch_cluster(client));
  for (const HostView& host : cluster.hosts) {
    if (host.config.local) MUSTER_TRY(await_host(client, home, host.config.name));
  }
  MUSTER_ASSIGN(cluster, fetch_cluster(client));  // With the devices that they have found.

  std::vector<HostConfig> hosts;
  std::vector<std::string> absent;
  for (const HostView& host : cluster.hosts) {
    if (awaits_pilot(host)) continue;
    hosts.push_back(host.config);
    if (!host.config.local && !host.responding) absent.push_back(host.config.name);
  }
  const bool has_only_pilots = hosts.empty() && !cluster.hosts.empty();
  print(fmt::format("Muster is {}up in {}: {}.\n", was_up ? "already " : "", printable(home.path),
                    has_only_pilots ? "pilots start when jobs wait" : summarise(hosts)));
  if (!absent.empty()) {
    warn(
        fmt::format("no agent has connected for {} yet, which takes a few seconds; if `sinfo` still shows none, start "
                    "Muster there, or if it is this machine, set local = true in muster.toml",
                    compress_hostlist(absent)));
  }
  return {};
}

Result<> report_controller(wire::Client& client, const wire::Home& home, bool was_up) {
  MUSTER_ASSIGN(const Seat own, load_seat(home.seat()));
  const auto deadline = std::chrono::steady_clock::now() + wire::kConnectPatience;
  for (; std::chrono::steady_clock::now() < deadline; std::this_thread::sleep_for(Milliseconds{20})) {
    MUSTER_ASSIGN(const ControllerStatus status, client.call(Ping{}));
    const ControllerEntry* entry = status.leadership.find(own.name);
    if (entry == nullptr || !entry->up) continue;
    print(fmt::format("Muster is {}up in {}: {} is {} of {}.\n", was_up ? "already " : "", printable(home.path),
                      own.name, own.name == status.leadership.leader ? "the leader" : "a standby", status.cluster));
    return {};
  }
  return fail(Errc::kUnreachable, "musterd is up, but cannot stand by yet, and keeps trying",
              "see " + where_it_logs(home));
}

Result<> run_up(const UpSettings& /*settings*/) {
  MUSTER_ASSIGN(const wire::Home home, wire::Home::own());
  return bring_up(home);
}

}  // namespace

Result<> bring_up(const wire::Home& home) {
  const bool was_up = is_daemon_up(home);
  if (!was_up) MUSTER_TRY(start_daemon(home));
  MUSTER_ASSIGN(wire::Client client, wire::Client::connect(home, wire::kConnectPatience));
  const auto report_own = path_exists(home.seat()) ? report_controller : report_cluster;
  MUSTER_TRY((path_exists(home.membership()) ? report_member : report_own)(client, home, was_up));
  warn_about_reach(home);
  return {};
}

int up(Arguments arguments) {
  return invoke(arguments, kUpOptions,
                "Starts a cluster on this host: for every user if root runs it, and otherwise for you alone.\n"
                "MUSTER_HOME chooses its folder. It needs no configuration, but reads muster.toml there.\n"
                "On a host that has joined a cluster, it starts that host's daemon.",
                run_up);
}

}  // namespace muster::cli
