#include <poll.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include <fmt/core.h>

#include "base/system.h"
#include "base/text.h"
#include "cli/admin/invocation.h"
#include "cli/commands.h"
#include "cli/step/end_watch.h"
#include "cli/visit/login_address.h"
#include "cli/visit/session.h"
#include "launch/descriptors.h"
#include "launch/loopback.h"

namespace muster::cli {
namespace {

constexpr std::string_view kForwardUsage = "muster forward [OPTION]... JOB PORT";
constexpr std::string_view kForwardSummary =
    "Makes a server that you run in a job, such as TensorBoard, reachable at localhost on this host, for you alone.\n"
    "PORT may be the path of a socket. It runs until the job ends or you interrupt it.";

struct ForwardSettings {
  EnterJob entry{.kind = VisitKind::kConnection};
  std::string target;
  std::optional<std::uint16_t> local_port;
  bool stdio{};
  bool help{};
};

Result<std::uint16_t> parse_forwarded_port(std::string_view text) {
  const auto port = parse_unsigned(text, UINT16_MAX);
  if (port.value_or(0) == 0)
    return fail(Errc::kBadValue, in_quotes(text) + " is not a port", "give a number from 1 to 65535");
  return static_cast<std::uint16_t>(*port);
}

Result<> set_local_port(ForwardSettings& settings, std::string_view value) {
  MUSTER_ASSIGN(settings.local_port, parse_forwarded_port(value));
  return {};
}

Result<> set_forward_host(ForwardSettings& settings, std::string_view value) {
  settings.entry.host = value;
  return {};
}

constexpr auto kForwardOptions = std::to_array<Option<ForwardSettings>>({
    {{"local-port", 'l', "PORT", "listen on this one here; by default the same, or the next that is free"},
     set_local_port},
    {{"host", 'w', "HOST", "the server is on this host of the job, and not on its first"}, set_forward_host},
    {{"stdio", 0, "", "carry one connection on standard input and output"}, turn_on<&ForwardSettings::stdio>},
    {kHelpFlag, turn_on<&ForwardSettings::help>},
});

Result<ForwardSettings> read_forward_arguments(Arguments arguments) {
  ForwardSettings settings;
  MUSTER_ASSIGN(const std::vector<std::string> words, apply_options(arguments, kForwardOptions, settings));
  if (settings.help) return settings;
  if (words.size() != 2 || words.front().empty() || (settings.stdio && settings.local_port))
    return fail(Errc::kBadValue, "this is not a use that it knows", "write `muster forward dev 6006`, say");
  settings.entry.job = words.front();
  settings.target = words.back();
  if (!settings.target.starts_with('/')) MUSTER_TRY(parse_forwarded_port(settings.target));
  return settings;
}

int carry_one_connection(const ForwardSettings& settings) {
  const Result<Entrance> entrance = ask_to_enter(settings.entry);
  const Result<ExitStatus> exit =
      entrance ? run_visit(*entrance, {.request = {.kind = VisitKind::kConnection, .command = settings.target}})
               : std::unexpected(entrance.error());
  return exit ? exit->shell_status() : report(exit.error(), kVisitFailed);
}

struct ForwardListeners {
  std::uint16_t port{};
  std::vector<Fd> sockets;
};

Result<ForwardListeners> listen_for_forward(const ForwardSettings& settings) {
  constexpr std::uint16_t kLeastPort = 1024;
  constexpr std::uint16_t kSparePort = 8000;
  constexpr int kMostTries = 100;
  const std::uint16_t far = parse_forwarded_port(settings.target).value_or(0);
  std::uint16_t port = settings.local_port.value_or(far >= kLeastPort ? far : kSparePort);
  for (int tries = 1; true; ++tries, port = port == UINT16_MAX ? kSparePort : port + 1) {
    Result<std::vector<Fd>> sockets = launch::listen_on_loopback(port);
    if (sockets) return ForwardListeners{.port = port, .sockets = *std::move(sockets)};
    if (settings.local_port || sockets.error().code != Errc::kBusy || tries == kMostTries)
      return std::unexpected(sockets.error());
  }
}

// Each connection has a process of its own, so a slow one holds up no other.
void hand_to_child(const ForwardSettings& settings, const Fd& connection) {
  const pid_t child = ::fork();
  if (child < 0) warn(describe(fail_errno("cannot start a process for a connection").error()));
  if (child != 0) return;
  ::prctl(PR_SET_PDEATHSIG, SIGTERM);
  ::dup2(connection.get(), STDIN_FILENO);
  ::dup2(connection.get(), STDOUT_FILENO);
  launch::close_all_except({});
  ::_exit(carry_one_connection(settings));
}

void announce_forward(wire::Client& client, const Entrance& entrance, const ForwardSettings& settings,
                      std::uint16_t port) {
  print(fmt::format("http://localhost:{} leads to {} in {}.\n", port, printable(settings.target),
                    job_in_words(entrance.job)));
  flush_output();
  const Result<LoginPlace> place = find_login_place(client);
  if (!place || !environment_value("SSH_CONNECTION")) return;
  const SshAddress& login = place->address;
  note(fmt::format("for your laptop's browser, run there: ssh -N -L {0}:localhost:{0}{1} {2}@{3}", port,
                   login.port == SshAddress::kUsualPort ? "" : fmt::format(" -p {}", login.port),
                   user_name(::geteuid()), login.host));
}

Result<> serve_forward(ForwardSettings settings) {
  constexpr int kGlanceMilliseconds = 1000;
  MUSTER_ASSIGN(wire::Client client, wire::Client::connect());
  MUSTER_ASSIGN(const Entrance entrance, client.call(settings.entry));
  MUSTER_ASSIGN(const ForwardListeners listeners, listen_for_forward(settings));
  announce_forward(client, entrance, settings, listeners.port);
  settings.entry.job = fmt::format("{}", entrance.job.id);
  std::signal(SIGCHLD, SIG_IGN);

  std::vector<pollfd> events;
  events.reserve(listeners.sockets.size());
  for (const Fd& socket : listeners.sockets) events.push_back({.fd = socket.get(), .events = POLLIN});
  for (EndWatch end(entrance.job); !end.has_ended();) {
    if (::poll(events.data(), events.size(), kGlanceMilliseconds) <= 0) continue;
    for (const pollfd& event : events) {
      if (event.revents == 0) continue;
      const Result<Fd> connection = launch::accept_own(event.fd);
      if (connection) hand_to_child(settings, *connection);
      if (!connection && connection.error().code != Errc::kEnded) warn(describe(connection.error()));
    }
  }
  note(job_in_words(entrance.job) + " has ended");
  return {};
}

}  // namespace

int forward(Arguments arguments) {
  const Result<ForwardSettings> settings = read_forward_arguments(arguments);
  if (!settings) return report(settings.error(), 2);
  if (settings->help) {
    print(format_help(kForwardUsage, kForwardSummary, flags_of(kForwardOptions)));
    return 0;
  }
  if (settings->stdio) return carry_one_connection(*settings);
  const Result<> outcome = serve_forward(*settings);
  return outcome ? 0 : report(outcome.error());
}

}  // namespace muster::cli
