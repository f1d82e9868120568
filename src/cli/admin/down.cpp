#include <unistd.h>

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "base/files.h"
#include "base/in_words.h"
#include "base/text.h"
#include "cli/admin/daemon.h"
#include "cli/admin/invocation.h"
#include "cli/commands.h"
#include "launch/user_programs.h"
#include "wire/client.h"

namespace muster::cli {
namespace {

struct DownSettings {
  bool cancel{};
  bool help{};
};

constexpr auto kDownOptions = std::to_array<Option<DownSettings>>({
    {{"cancel", 0, "", "first cancel every job, and wait for the running ones to end"}, turn_on<&DownSettings::cancel>},
    {kHelpFlag, turn_on<&DownSettings::help>},
});

Result<> cancel_everything(wire::Client& client) {
  MUSTER_TRY(client.call(ChangeJobs{.action = CancelJob{}}));
  MUSTER_ASSIGN(const ClusterView cluster, client.call(DescribeCluster{.most_hosts = 0}));
  constexpr Milliseconds kPause{10};
  for (Milliseconds waited{0}; waited < cluster.settings.kill_wait + wire::kConnectPatience; waited += kPause) {
    MUSTER_ASSIGN(const ControllerStatus status, client.call(Ping{}));
    if (status.running_jobs == 0) break;
    ::usleep(std::chrono::microseconds(kPause).count());
  }
  return {};
}

Result<> bring_member_down(const DownSettings& settings, const wire::Home& home) {
  if (settings.cancel) {
    return fail(Errc::kBadValue, "--cancel ends the whole cluster's jobs, and this is not the controller's host",
                "to end this host's, run `scancel --nodelist=HOST` as an admin");
  }
  MUSTER_TRY(stop_daemon(home));
  print("Muster is down on this host. Its running jobs go on, and are given up if it stays down.\n");
  return {};
}

// In place of this process, since it needs the cluster's keys to know the pilots by.
Result<> cancel_any_pilots(const wire::Home& home, bool another_may_lead = false) {
  if (!path_exists(home.path + "/pilots")) return {};
  MUSTER_ASSIGN(const std::string folder, program_folder());
  std::vector<std::string> words{folder + "/muster-admin", "pilots", "cancel"};
  if (another_may_lead) words.emplace_back("--if-alone");
  flush_output();
  ::execv(words.front().c_str(), launch::pointers_to(words).data());
  return fail_errno("pilots may be left, for " + in_quotes(words.front()) + " cannot be run");
}

std::string what_is_left(wire::Client& client, const ControllerStatus& status) {
  if (status.running_jobs + status.waiting_jobs == 0) return "";
  const std::vector<PilotView> pilots = client.call(ListPilots{}).value_or(PilotPage{}).pilots;
  if (std::ranges::any_of(pilots, &PilotView::jobs)) {
    return fmt::format("Left for the next `muster up`: {}. Those that ran in pilots are then requeued.\n",
                       counted(status.running_jobs + status.waiting_jobs, "job"));
  }
  return fmt::format("Left for the next `muster up`: {} still running, and {} waiting.\n",
                     counted(status.running_jobs, "job"), status.waiting_jobs);
}

bool has_standby(const wire::Home& home) {
  Result<wire::Client> client = wire::Client::connect(home, Milliseconds{0});
  if (!client) return false;
  const Result<ControllerStatus> status = client->call(Ping{}, wire::kConnectPatience);
  return status && std::ranges::count_if(status->leadership.controllers, &ControllerEntry::up) > 1;
}

// The database may be away, or another controller may carry on.
Result<> bring_candidate_down(const wire::Home& home) {
  const bool keeps_pilots = path_exists(home.path + "/pilots") && has_standby(home);
  MUSTER_TRY(stop_daemon(home));
  print("Muster is down on this machine. Running jobs go on, and a standby takes over if there is one.\n");
  return keeps_pilots ? Result<>() : cancel_any_pilots(home);
}

Result<> bring_down(const DownSettings& settings) {
  MUSTER_ASSIGN(const wire::Home home, wire::Home::own());
  if (path_exists(home.membership())) return bring_member_down(settings, home);
  if (!settings.cancel && path_exists(home.leadership()) && is_daemon_up(home)) return bring_candidate_down(home);
  Result<wire::Client> client = wire::Client::connect(home, Milliseconds{0});
  if (!client && client.error().code != Errc::kUnreachable) return std::unexpected(client.error());
  std::string message = fmt::format("No cluster is up in {}.\n", printable(home.path));
  if (client) {
    MUSTER_ASSIGN(ControllerStatus status, client->call(Ping{}));
    if (::geteuid() != status.owner) {
      return fail(Errc::kDenied, "Access/permission denied", "run `muster down` as the user who started the cluster");
    }
    if (settings.cancel) MUSTER_TRY(cancel_everything(*client));
    MUSTER_ASSIGN(status, client->call(Ping{}));
    message = "Muster is down.\n" + what_is_left(*client, status);
  }
  MUSTER_TRY(stop_daemon(home));
  print(message);
  return cancel_any_pilots(home, !client);
}

}  // namespace

int down(Arguments arguments) {
  return invoke(
      arguments, kDownOptions,
      "Stops the cluster that `muster up` started. Nothing is lost: running jobs go on, waiting ones are\n"
      "kept, and the next `muster up` takes them all up again. Pilots are cancelled, and their jobs requeued.",
      bring_down);
}

}  // namespace muster::cli
