#include "model/seat_file.h"

#include <array>
#include <tuple>

#include <fmt/core.h>

#include "base/files.h"
#include "base/limits.h"
#include "base/saved_text.h"
#include "model/config_entry.h"
#include "model/config_file.h"
#include "model/membership.h"
#include "model/resources.h"

namespace muster {
namespace {

constexpr auto kSeatKeys = std::to_array<std::string_view>({"name", "address", "port"});

Result<Seat> parse_seat(std::string text) {
  MUSTER_ASSIGN(const ConfigEntry file, ConfigEntry::parse(clean_saved_text(std::move(text)).text));
  MUSTER_TRY(file.expect_keys(kSeatKeys));
  Seat seat{.port = Network::kUsualPort};
  MUSTER_TRY(file.read("name", &ConfigEntry::as_name, seat.name));
  MUSTER_TRY(file.read("address", &ConfigEntry::as_addresses, seat.addresses));
  MUSTER_TRY(file.read("port", &ConfigEntry::as_port, seat.port));
  if (seat.name.empty() || seat.addresses.empty())
    return fail(Errc::kBadValue, "name or address is missing", "put it back, or join again");
  return seat;
}

bool leaves_something_to_its_machine(const HostConfig& host) {
  return host.local && (host.name.empty() || host.cpus == Milli{} || host.memory == Mebibytes{});
}

}  // namespace

Result<Seat> load_seat(const std::string& path) {
  MUSTER_ASSIGN(std::string text, read_file(path, limits::kConfigBytes));
  Result<Seat> seat = parse_seat(std::move(text));
  if (!seat) return fail_within(path, std::move(seat).error());
  return seat;
}

std::string format_seat(const Seat& seat) {
  return fmt::format(
      "# Written by `muster join`. The address and port are where hosts call this controller, and may be changed.\n"
      "name = \"{}\"\naddress = {}\nport = {}\n",
      seat.name, format_toml_list(seat.addresses), seat.port);
}

Result<Config> load_shared_config(const std::string& path) {
  MUSTER_ASSIGN(std::string text, read_file(path, limits::kConfigBytes));
  MUSTER_ASSIGN(Config config, parse_config(std::move(text), path, HostConfig{}));
  if (std::ranges::none_of(config.hosts, leaves_something_to_its_machine)) return config;
  return fail(Errc::kBadValue, fmt::format("{}: a local host lacks its name, CPUs or memory", path),
              "a standby cannot see the first controller's machine: give names, cpus and memory in [[hosts]]");
}

Result<> check_shareable(const Config& config) {
  const Result<Config> elsewhere = parse_config(config.text, "muster.toml", HostConfig{});
  for (const HostConfig& host : config.hosts) {
    const auto is_same = [&](const HostConfig& other) {
      return std::tie(other.name, other.cpus, other.memory, other.local) ==
             std::tie(host.name, host.cpus, host.memory, host.local);
    };
    if (!host.local || (elsewhere && std::ranges::any_of(elsewhere->hosts, is_same))) continue;
    return fail(
        Errc::kWrongState,
        fmt::format("muster.toml leaves {} to be filled in from this machine, which a standby cannot do", host.name),
        fmt::format(R"(give its [[hosts]] entry names = "{}", local = true, cpus = {} and memory = "{}M", )"
                    "and run `muster reload`",
                    host.name, count_of(host.cpus), host.memory.value));
  }
  return {};
}

std::uint64_t checksum_of(const Config& config) { return std::hash<std::string>()(config.text); }

}  // namespace muster
