#include <poll.h>
#include <sys/syscall.h>

#include <array>
#include <csignal>

#include <fmt/core.h>

#include "base/text.h"
#include "cli/admin/invocation.h"
#include "cli/admin/summary.h"
#include "cli/commands.h"
#include "wire/client.h"
#include "wire/socket.h"

namespace muster::cli {
namespace {

struct DownSettings {
  bool cancel{};
  bool help{};
};

constexpr auto kOptions = std::to_array<Option<DownSettings>>({
    {{"cancel", 0, "", "first cancel every job, and wait for the running ones to end"}, turn_on<&DownSettings::cancel>},
    {kHelpFlag, turn_on<&DownSettings::help>},
});

Result<> cancel_everything(wire::Client& client) {
  MUSTER_TRY(client.call(ChangeJobs{.action = CancelJob{}}));
  MUSTER_ASSIGN(const ClusterView cluster, client.call(DescribeCluster{}));
  constexpr Milliseconds kPause{10};
  for (Milliseconds waited{0}; waited < cluster.settings.kill_wait + wire::kConnectPatience; waited += kPause) {
    MUSTER_ASSIGN(const ControllerStatus status, client.call(Ping{}));
    if (status.running_jobs == 0) break;
    ::usleep(std::chrono::microseconds(kPause).count());
  }
  return {};
}

Result<> stop_controller(const wire::Client& client, const wire::Home& home) {
  MUSTER_ASSIGN(const wire::Peer controller, wire::peer_of(client.fd()));
  if (controller.pid == 0) {
    return fail(Errc::kDenied, "the controller runs in another process namespace", "run `muster down` there");
  }
  // Without pidfds, the close of our connection is the nearest sign of its end.
  const Fd process(static_cast<int>(::syscall(SYS_pidfd_open, controller.pid, 0)));
  if (::kill(controller.pid, SIGTERM) != 0) {
    return fail_errno("cannot stop the controller", "run `muster down` as the user who started it");
  }
  pollfd end{.fd = process ? process.get() : client.fd(), .events = POLLIN};
  if (::poll(&end, 1, Milliseconds(wire::kReplyPatience).count()) <= 0) {
    return fail(Errc::kBusy, fmt::format("the controller, process {}, has not ended", controller.pid),
                "see " + home.log());
  }
  return {};
}

Result<> bring_down(const DownSettings& settings) {
  MUSTER_ASSIGN(const wire::Home home, wire::Home::own());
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
    MUSTER_TRY(stop_controller(*client, home));
    message = "Muster is down.\n";
    if (status.running_jobs + status.waiting_jobs > 0) {
      message += fmt::format("Left for the next `muster up`: {} still running, and {} waiting.\n",
                             counted(status.running_jobs, "job"), status.waiting_jobs);
    }
  }
  // Commands wait for a controller whose socket is there, as it may be restarting. This one is not.
  if (const auto again = wire::connect_to(home.socket()); !again && again.error().code == Errc::kUnreachable) {
    ::unlink(home.socket().c_str());
  }
  print(message);
  return {};
}

}  // namespace

int down(Arguments arguments) {
  return invoke(arguments, kOptions,
                "Stops the cluster that `muster up` started. Nothing is lost: running jobs go on, waiting ones are\n"
                "kept, and the next `muster up` takes them all up again.",
                bring_down);
}

}  // namespace muster::cli
