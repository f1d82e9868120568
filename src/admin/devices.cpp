#include "devices/devices.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "admin/commands.h"
#include "admin/devices_report.h"
#include "base/codec.h"
#include "base/files.h"
#include "base/system.h"
#include "base/text.h"
#include "cli/admin/invocation.h"
#include "cli/admin/json.h"
#include "containers/docker_arguments.h"
#include "fitness/probe.h"

namespace muster::admin {
namespace {

struct DevicesSettings {
  bool json{};
  bool topology{};
  bool container_args{};
  Seconds timeout{20};  // NVML takes seconds for each GPU that has to be woken.
  bool help{};
};

Result<> set_timeout(DevicesSettings& settings, std::string_view value) {
  settings.timeout = Seconds(parse_unsigned(value, 3600).value_or(0));
  if (settings.timeout > Seconds{0}) return {};
  return fail(Errc::kBadValue, in_quotes(value) + " is not a number of seconds", "give 1 to 3600");
}

constexpr auto kDevicesOptions = std::to_array<cli::Option<DevicesSettings>>({
    {{"topology", 0, "", "show how near each device is to each other, and its CPUs"},
     cli::turn_on<&DevicesSettings::topology>},
    {{"container-args", 0, "", "print the flags that give 'docker run' the named devices"},
     cli::turn_on<&DevicesSettings::container_args>},
    {{"timeout", 0, "SECONDS", "wait so long for the drivers (default: 20)"}, set_timeout},
    {{"json", 0, "", "print one JSON object"}, cli::turn_on<&DevicesSettings::json>},
    {cli::kHelpFlag, cli::turn_on<&DevicesSettings::help>},
});

constexpr std::string_view kDevicesSummary =
    "Lists this host's accelerators and RDMA ports; it needs no cluster. With --container-args, each ID is an id or\n"
    "a number from the list; the default is the job's devices inside a job, and otherwise all.";

using Opener = std::unique_ptr<devices::Devices> (*)(std::string sysroot);

// In a process of its own, since a sick driver may never return.
Result<DeviceListing> ask(Opener open, Seconds time_limit) {
  const auto look = [open] {
    const std::unique_ptr<devices::Devices> host = open(devices::chosen_sysroot());
    const DeviceListing listing{.found = host->find(), .readings = host->read().devices};
    return Checkup{.facts = {{.value = codec::encode(listing)}}};
  };
  const Checkup answer = fitness::run_probes({{"devices", time_limit, "see the kernel's log", look}}, "").front();
  if (answer.checks.empty()) return codec::decode<DeviceListing>(answer.facts.at(0).value);
  return fail(Errc::kSystem, "cannot ask the drivers: " + answer.checks.front().found, answer.checks.front().remedy);
}

// What can still be said when the drivers cannot be asked.
DeviceListing list_from_files(const Error& error, Seconds time_limit) {
  DeviceListing listing = ask(devices::Devices::open_files_only, time_limit).value_or(DeviceListing{});
  listing.found.problems.push_back({.cause = error.cause, .remedy = error.remedy});
  return listing;
}

Result<const DeviceInfo*> pick(const std::vector<DeviceInfo>& all, const std::string& name) {
  if (const auto index = parse_unsigned(name); index && *index < all.size()) return &all[*index];
  for (const DeviceInfo& device : all) {
    if (equals_ignoring_case(device.id, name)) return &device;
  }
  return fail(Errc::kNotFound, "there is no device " + muster::in_quotes(name) + " within reach",
              "'muster devices' lists the ids and numbers");
}

Result<std::vector<DeviceInfo>> choose(const std::vector<DeviceInfo>& all, const std::vector<std::string>& operands) {
  const auto of_job = environment_value("MUSTER_DEVICES");
  if (operands.empty() && !of_job && !environment_value("SLURM_JOB_ID")) return all;
  const std::vector<std::string> names =
      split_list(operands.empty() ? of_job.value_or("") : muster::join(operands, ","));
  std::vector<DeviceInfo> chosen;
  for (const std::string& name : names) {
    MUSTER_ASSIGN(const DeviceInfo* device, pick(all, name));
    if (std::ranges::find(chosen, device->id, &DeviceInfo::id) == chosen.end()) chosen.push_back(*device);
  }
  return chosen;
}

// Quoted only where it must be, since $(...) takes no quotes off.
std::string shell_word(const std::string& word) {
  const auto is_plain = [](char c) {
    return is_digit(c) || (c >= 'a' && c <= 'z') || std::string_view("%+,-./:=@_").contains(c);
  };
  if (!word.empty() && std::ranges::all_of(to_lower(word), is_plain)) return word;
  std::string text = "'";
  for (const char c : word) text += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return text + "'";
}

Result<> print_container_args(const DevicesFound& found, const std::vector<std::string>& operands, bool json) {
  MUSTER_ASSIGN(const std::vector<DeviceInfo> chosen, choose(found.devices, operands));
  for (const DeviceInfo& device : chosen) {
    if (!device.fault.empty()) cli::warn(device.id + ": " + device.fault);
  }
  MUSTER_ASSIGN(std::vector<std::string> words, containers::docker_arguments(chosen));
  if (json) {
    cli::print_json({{"arguments", words}});
  } else {
    for (std::string& word : words) word = shell_word(word);
    cli::print(muster::join(words, " ") + "\n");
  }
  return {};
}

Result<> show(const DevicesSettings& settings, const std::vector<std::string>& operands, const DeviceListing& listing) {
  if (settings.json && !settings.container_args) {
    print_devices_json(listing);
    return {};
  }
  for (const VendorProblem& problem : listing.found.problems) cli::warn(problem.cause + "; " + problem.remedy);
  if (settings.container_args) return print_container_args(listing.found, operands, settings.json);
  if (listing.found.devices.empty()) {
    cli::print("no accelerators or RDMA ports found\n");
  } else if (settings.topology) {
    print_distances(listing.found);
  } else {
    print_devices(listing);
  }
  return {};
}

Result<> check_usage(const DevicesSettings& settings, const std::vector<std::string>& operands) {
  if (!settings.container_args) return cli::expect_no_operands(operands);
  if (!settings.topology) return {};
  return fail(Errc::kBadValue, "--topology does not go with --container-args", "give one of them");
}

}  // namespace

DevicesFound find_own_devices() {
  const Seconds time_limit = DevicesSettings().timeout;
  const Result<DeviceListing> listing = ask(devices::Devices::open, time_limit);
  return listing ? listing->found : list_from_files(listing.error(), time_limit).found;
}

int list_devices(cli::Arguments arguments) {
  DevicesSettings settings;
  const Result<std::vector<std::string>> operands = cli::apply_options(arguments, kDevicesOptions, settings);
  if (!operands) return cli::report(operands.error(), 2);
  if (settings.help) {
    cli::print(cli::format_help(std::string(cli::command_name()) + " [OPTION]... [ID]...", kDevicesSummary,
                                cli::flags_of(kDevicesOptions)));
    return 0;
  }
  if (const Result<> usage = check_usage(settings, *operands); !usage) return cli::report(usage.error(), 2);
  if (const std::string root = devices::chosen_sysroot(); !root.empty() && !path_exists(root + "/.")) {
    return cli::report({.cause = fmt::format("MUSTER_SYSROOT names {}, which is no folder", muster::in_quotes(root)),
                        .remedy = "unset it to see this host's own devices"});
  }

  const Result<DeviceListing> listing = ask(devices::Devices::open, settings.timeout);
  if (!listing && settings.container_args) return cli::report(listing.error());
  const Result<> shown =
      show(settings, *operands, listing ? *listing : list_from_files(listing.error(), settings.timeout));
  if (!shown) return cli::report(shown.error());
  return listing ? 0 : 1;
}

}  // namespace muster::admin
