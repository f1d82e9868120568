#include <sys/stat.h>

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "admin/commands.h"
#include "admin/network_options.h"
#include "base/files.h"
#include "base/limits.h"
#include "base/saved_text.h"
#include "base/system.h"
#include "cli/admin/daemon.h"
#include "cli/admin/invocation.h"
#include "cli/admin/reload.h"
#include "cli/admin/up.h"
#include "model/config_file.h"
#include "model/membership.h"
#include "network/tcp.h"
#include "trust/authority.h"

namespace muster::admin {
namespace {

struct InitSettings {
  std::string name;
  std::vector<std::string> addresses;
  std::optional<std::uint16_t> port;
  bool no_jobs{};
  bool no_start{};
  bool help{};
};

constexpr auto kInitOptions = std::to_array<cli::Option<InitSettings>>({
    {{"name", 0, "NAME", "the cluster's name"}, set_name},
    {{"address", 0, "ADDRESS", "where other hosts reach this one; may be repeated (default: its addresses and name)"},
     add_address},
    {{"port", 0, "PORT", "the controller's TCP port (default 7817; 0 picks a free one)"}, set_port},
    {{"no-jobs", 0, "", "run no jobs on this host"}, cli::turn_on<&InitSettings::no_jobs>},
    {{"no-start", 0, "", "only write the files"}, cli::turn_on<&InitSettings::no_start>},
    {cli::kHelpFlag, cli::turn_on<&InitSettings::help>},
});

// Tables go at the end, so nothing that the admin wrote is touched.
Result<std::string> with_additions(std::string text, const InitSettings& settings) {
  const ConfigEntry file = ConfigEntry::parse(text).value_or(ConfigEntry{});
  const auto add = [&](std::string_view table) {
    if (!text.empty()) text += text.ends_with('\n') ? "\n" : "\n\n";
    text += table;
  };
  if (!settings.name.empty() && file.find("cluster") == nullptr)
    add(fmt::format("[cluster]\nname = \"{}\"\n", settings.name));
  if (file.find("network") != nullptr) return text;
  MUSTER_ASSIGN(const Fd trial, network::listen_on(settings.port.value_or(Network::kUsualPort)));
  add(fmt::format("[network]\naddress = {}\nport = {}\n",
                  format_toml_list(settings.addresses.empty() ? network::usual_addresses() : settings.addresses),
                  network::port_of(trial.get())));
  if (!settings.no_jobs && file.find("hosts") == nullptr)
    add("[[hosts]]  # This machine runs jobs too.\nlocal = true\n");
  return text;
}

std::size_t local_hosts(const Config& config) { return std::ranges::count_if(config.hosts, &HostConfig::local); }

// What the file says already goes before a flag, which must then not pass unheeded.
Result<> check_heeded(const Config& config, const InitSettings& settings, const std::string& path) {
  const auto differs = [&](std::string_view flag) {
    return fail(Errc::kWrongState, fmt::format("{} does not agree with {}", flag, path),
                "leave out the flag, and change the file instead");
  };
  if (!settings.name.empty() && settings.name != config.settings.name) return differs("--name");
  if (!settings.addresses.empty() && settings.addresses != config.network->addresses) return differs("--address");
  if (settings.port.value_or(0) != 0 && settings.port != config.network->port) return differs("--port");
  if (settings.no_jobs && local_hosts(config) > 0) return differs("--no-jobs");
  // Without [network], a cluster's only host is local whatever its name.
  const Result<Config> before = load_config(path);
  if (settings.no_jobs || !before || local_hosts(*before) == local_hosts(config)) return {};
  return fail(Errc::kWrongState,
              fmt::format("{} does not say whether {} is this machine", path, before->hosts.front().name),
              "add local = true or local = false to its [[hosts]] entry");
}

Result<> write_files(const wire::Home& home, const InitSettings& settings) {
  Result<std::string> saved = read_file(home.config(), limits::kConfigBytes);
  if (!saved && saved.error().code != Errc::kNotFound) return std::unexpected(std::move(saved).error());
  const std::string written = clean_saved_text(std::move(saved).value_or("")).text;
  MUSTER_ASSIGN(const std::string text, with_additions(written, settings));
  MUSTER_ASSIGN(const Config after, parse_config(text, home.config(), detect_this_host()));
  MUSTER_TRY(check_heeded(after, settings, home.config()));

  Result<trust::Authority> authority = trust::Authority::load(home.trust());
  const bool is_new = !authority && authority.error().code == Errc::kNotFound;
  if (is_new) authority = trust::Authority::create(home.trust());
  MUSTER_TRY(std::move(authority));
  if (text != written) MUSTER_TRY(replace_file(home.config(), text, 0644));
  cli::print(fmt::format("The cluster {} {} its certificate authority in {}. Hosts will call {} on port {}.\n",
                         after.settings.name, is_new ? "now has" : "keeps", printable(home.trust()),
                         muster::join(after.network->addresses, " or "), after.network->port));
  return {};
}

Result<> run(const InitSettings& settings) {
  MUSTER_ASSIGN(const wire::Home home, wire::Home::own());
  if (path_exists(home.membership())) {
    return fail(Errc::kWrongState, "this host has joined another host's cluster",
                fmt::format("to leave it, run `muster down` and delete {}", home.membership()));
  }
  ::umask(022);
  MUSTER_TRY(home.create());
  MUSTER_TRY(write_files(home, settings));
  if (settings.no_start) return {};
  if (Result<wire::Client> running = wire::Client::connect(home, Milliseconds{0}))
    MUSTER_TRY(cli::reload_configuration(*running));
  MUSTER_TRY(cli::bring_up(home));
  cli::print("Add a host with `muster invite`.\n");
  return {};
}

}  // namespace

int init(cli::Arguments arguments) {
  return cli::invoke(
      arguments, kInitOptions,
      "Makes this host the controller of a cluster that other hosts can join, and starts it. A cluster that\n"
      "is here already keeps its configuration and its jobs.",
      run);
}

}  // namespace muster::admin
