#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <csignal>

#include <fmt/core.h>

#include "admin/commands.h"
#include "admin/devices_report.h"
#include "admin/join_standby.h"
#include "admin/network_options.h"
#include "base/files.h"
#include "base/in_words.h"
#include "base/limits.h"
#include "base/saved_text.h"
#include "base/system.h"
#include "cli/admin/daemon.h"
#include "cli/admin/invocation.h"
#include "cli/admin/up.h"
#include "fitness/hardware.h"
#include "model/device.h"
#include "network/tcp.h"
#include "network/token.h"
#include "network/uplink.h"
#include "trust/authority.h"

namespace muster::admin {
namespace {

struct JoinSettings {
  std::string name;
  std::vector<std::string> addresses;
  std::optional<std::uint16_t> port;
  bool no_start{};
  bool help{};
};

constexpr auto kJoinOptions = std::to_array<cli::Option<JoinSettings>>({
    {{"name", 0, "NAME", "this host's name in the cluster (default: the machine's)"}, set_name},
    {{"address", 0, "ADDRESS", "where other hosts reach it (default: where the controller sees it)"}, add_address},
    {{"port", 0, "PORT", "its TCP port for srun's streams (default 7818, or a standby's 7817; 0 picks a free one)"},
     set_port},
    {{"no-start", 0, "", "enrol, but do not start the daemon"}, cli::turn_on<&JoinSettings::no_start>},
    {cli::kHelpFlag, cli::turn_on<&JoinSettings::help>},
});

Result<network::Answer> ask_once(const trust::TlsContext& context, const network::Destination& controller,
                                 const network::Opening& opening) {
  wire::EventLoop loop;
  Result<network::Answer> answer;
  const network::Call call(loop, context, controller, opening, [&](Result<network::Call::Connection> connection) {
    answer = connection ? Result<network::Answer>(std::move(connection->answer)) : std::unexpected(connection.error());
    loop.stop();
  });
  loop.run();
  if (answer || !answer.error().remedy.empty()) return answer;
  if (answer.error().code == Errc::kUnreachable) {
    return fail(Errc::kUnreachable, "cannot reach the controller: " + answer.error().cause,
                fmt::format("check that it is up, and that no firewall blocks TCP port {}", controller.port));
  }
  return fail(Errc::kDenied, "the token is for another cluster than the one at " + answer.error().cause,
              "get a new line with `muster invite` on the controller's host");
}

// The controller that made the token may have become a standby since.
Result<network::Answer> ask(const trust::TlsContext& context, const network::Destination& controller,
                            const network::Opening& opening) {
  MUSTER_ASSIGN(network::Answer answer, ask_once(context, controller, opening));
  if (const auto* standby = std::get_if<network::NotLeading>(&answer)) {
    const ControllerEntry* leader = standby->known.find(standby->known.leader);
    if (leader == nullptr) return std::unexpected(standby->why);
    const network::Destination next{.addresses = leader->seat.addresses, .port = leader->seat.port};
    MUSTER_ASSIGN(answer, ask_once(context, next, opening));
  }
  if (const auto* standby = std::get_if<network::NotLeading>(&answer)) return std::unexpected(standby->why);
  return answer;
}

Result<network::Joined> ask_to_join(const network::Token& token, const network::Join& request) {
  MUSTER_ASSIGN(const trust::TlsContext context, trust::TlsContext::for_joining(token.authority));
  MUSTER_ASSIGN(network::Answer answer, ask(context, {.addresses = token.addresses, .port = token.port}, request));
  auto* joined = std::get_if<network::Joined>(&answer);
  if (joined != nullptr && is_name(joined->cluster)) return std::move(*joined);
  return fail(Errc::kBadValue, "the controller's answer makes no sense",
              "install the controller's release of Muster here");
}

// False if the host has never joined, or its place has lapsed.
Result<bool> is_member_already(const wire::Home& home, const network::Token& token) {
  const Result<network::Uplink> uplink = network::Uplink::load(home);
  if (!uplink) return false;
  if (uplink->credentials().authority.key_fingerprint() != token.authority) {
    return fail(Errc::kWrongState,
                fmt::format("this host belongs to another cluster, {}", uplink->membership().cluster),
                fmt::format("to leave that one, run `muster down` and delete {}", home.membership()));
  }
  const auto answer =
      ask(uplink->context(), {.addresses = token.addresses, .port = token.port}, network::Vouch{.uid = ::geteuid()});
  if (!answer && answer.error().code == Errc::kUnreachable) return std::unexpected(answer.error());
  return answer.has_value();
}

// The token may show that the controller has moved.
Result<> follow_controller(const wire::Home& home, const network::Token& token) {
  MUSTER_ASSIGN(Membership membership, load_membership(home.membership()));
  if (membership.controller_addresses == token.addresses && membership.controller_port == token.port) return {};
  membership.controller_addresses = token.addresses;
  membership.controller_port = token.port;
  MUSTER_TRY(replace_file(home.membership(), format_membership(membership), 0644));
  cli::note("it now calls the controller where the token says");
  return cli::stop_daemon(home);
}

Result<> check_folder_is_free(const wire::Home& home) {
  if (trust::Authority::load(home.trust())) {
    return fail(Errc::kWrongState, fmt::format("this host is a cluster's controller, in {}", in_quotes(home.path)),
                "run the line on the new host; to have the controller's host run jobs, add [[hosts]] with local = true "
                "to its muster.toml");
  }
  if (path_exists(home.membership()) || !cli::is_daemon_up(home)) return {};
  return fail(Errc::kWrongState, fmt::format("a cluster of this host's own is up in {}", in_quotes(home.path)),
              "stop it first with `muster down`");
}

std::string pending_key_file(const wire::Home& home) { return home.trust() + "/joining.key"; }

// Kept until the host has joined, so that a lost answer does not cost the token.
Result<trust::Key> pending_key(const wire::Home& home) {
  if (auto kept = trust::Key::read_private(read_file(pending_key_file(home), limits::kListBytes).value_or("")))
    return kept;
  MUSTER_ASSIGN(trust::Key key, trust::Key::generate());
  MUSTER_TRY(make_folders(home.trust(), 0700));
  MUSTER_TRY(replace_file(pending_key_file(home), key.private_text(), 0600));
  return key;
}

// Everything that can fail on this side is tried before the token is spent.
Result<Membership> plan_membership(const network::Token& token, const JoinSettings& settings) {
  Membership membership{.controller_addresses = token.addresses,
                        .controller_port = token.port,
                        .name = settings.name.empty() ? this_host_name() : settings.name,
                        .role = token.role,
                        .address = settings.addresses.empty() ? "" : settings.addresses.back()};
  if (token.role == Role::kLogin) return membership;
  const Result<Fd> trial = network::listen_on(settings.port.value_or(Membership::kUsualPort));
  if (!trial) return fail(trial.error().code, trial.error().cause, "choose another with --port");
  membership.port = network::port_of(trial->get());
  return membership;
}

// "4 GPUs, 1 RDMA port, ", or nothing.
std::string count_own_devices() {
  const DevicesFound found = find_own_devices();
  std::string text;
  for (const auto& [kind, noun] : {std::pair{kGpu, "GPU"}, {kIpu, "IPU"}, {kRdma, "RDMA port"}}) {
    if (const auto count = std::ranges::count(found.devices, kind, &DeviceInfo::kind); count > 0)
      text += counted(count, noun) + ", ";
  }
  return text;
}

Result<> enrol(const wire::Home& home, const network::Token& token, const JoinSettings& settings) {
  if (path_exists(home.membership())) MUSTER_TRY(cli::stop_daemon(home));
  MUSTER_ASSIGN(Membership membership, plan_membership(token, settings));
  MUSTER_ASSIGN(const Hardware hardware, fitness::detect_hardware());
  MUSTER_ASSIGN(const trust::Key key, pending_key(home));
  const network::Join request{.secret = token.secret,
                              .name = membership.name,
                              .public_key = key.public_text(),
                              .hardware = hardware,
                              .uid = ::geteuid()};
  MUSTER_ASSIGN(const network::Joined joined, ask_to_join(token, request));

  MUSTER_ASSIGN(const trust::Certificate certificate, trust::Certificate::read(joined.certificate));
  MUSTER_ASSIGN(const trust::Certificate authority, trust::Certificate::read(joined.authority));
  membership.cluster = joined.cluster;
  ::unlink(home.leadership().c_str());
  if (joined.leadership.epoch != 0) MUSTER_TRY(network::save_leadership(home.leadership(), joined.leadership));
  MUSTER_TRY(trust::Credentials{.key = key, .certificate = certificate, .authority = authority}.save(home.trust()));
  MUSTER_TRY(replace_file(home.membership(), format_membership(membership), 0644));
  ::unlink(pending_key_file(home).c_str());
  cli::print(fmt::format("{} has joined {}, with {}{}, {} and {:.1f} GiB.\n", membership.name, membership.cluster,
                         count_own_devices(), counted(count_of(hardware.cpus), "CPU"),
                         counted(hardware.numa_nodes.size(), "NUMA node"),
                         static_cast<double>(hardware.memory.value) / 1024));
  return {};
}

Result<> join_as_standby(const wire::Home& home, const network::Token& token, const JoinSettings& settings) {
  MUSTER_ASSIGN(const Seat seat,
                plan_seat(home, {.name = settings.name, .addresses = settings.addresses}, settings.port));
  MUSTER_ASSIGN(const network::Joined joined,
                ask_to_join(token, {.secret = token.secret, .uid = ::geteuid(), .seat = seat}));
  return take_seat(home, seat, joined);
}

Result<> join_as_host(const wire::Home& home, const network::Token& token, const JoinSettings& settings) {
  MUSTER_TRY(check_folder_is_free(home));
  MUSTER_ASSIGN(const bool is_member, is_member_already(home, token));
  if (!is_member) return enrol(home, token, settings);
  cli::note("this host has joined already; to change its name or role, first remove it with `muster hosts remove`");
  return follow_controller(home, token);
}

Result<> run(const JoinSettings& settings, std::string text) {
  if (text == "-") {
    MUSTER_ASSIGN(text, read_all(STDIN_FILENO, limits::kListBytes, "the token"));
    text = clean_saved_text(std::move(text)).text;
  }
  MUSTER_ASSIGN(const network::Token token, network::parse_token(text));
  MUSTER_ASSIGN(const wire::Home home, wire::Home::own());
  (void)std::signal(SIGPIPE, SIG_IGN);
  ::umask(022);
  MUSTER_TRY(home.create());
  MUSTER_TRY((token.standby ? join_as_standby : join_as_host)(home, token, settings));
  return settings.no_start ? Result<>() : cli::bring_up(home);
}

}  // namespace

int join_cluster(cli::Arguments arguments) {
  JoinSettings settings;
  const auto words = cli::apply_options(arguments, kJoinOptions, settings);
  if (!words) return cli::report(words.error(), 2);
  if (settings.help) {
    cli::print(cli::format_help(
        "muster join TOKEN [OPTION]...",
        "Makes this host part of the cluster whose `muster invite` printed the token, and starts its daemon.\n"
        "With - for TOKEN, it is read from standard input, where other users cannot see it.",
        cli::flags_of(kJoinOptions)));
    return 0;
  }
  if (words->empty())
    return cli::report(
        {.cause = "no token is given", .remedy = "get one with `muster invite` on the controller's host"}, 2);
  const Result<> outcome = run(settings, join(*words, ""));
  return outcome ? 0 : cli::report(outcome.error());
}

}  // namespace muster::admin
