#include "cli/watch/live_text.h"

#include <algorithm>
#include <iterator>
#include <set>

#include "base/in_words.h"
#include "base/system.h"
#include "base/text.h"
#include "cli/watch/figures.h"

namespace muster::cli {
namespace {

using std::to_string;

constexpr Seconds kStaleAfter{15};
constexpr std::size_t kIndent = 2;
constexpr std::size_t kDetailIndent = 6;

void append(Lines& lines, Lines more) { std::ranges::move(more, std::back_inserter(lines)); }
std::string or_absent(std::string_view text) { return or_else(text, kAbsent); }

std::string problem_text(const VendorProblem& problem) {
  return describe({.cause = problem.cause, .remedy = problem.remedy});
}

std::string device_name(const LiveDevice& device) {
  return device.index ? fmt::format("{} {}", device.info.kind, *device.index) : device.info.kind;
}

std::string holders_text(const LiveDevice& device) {
  if (device.holders.size() != 1) return counted(device.holders.size(), "job");
  return fmt::format("{} {}", device.holders.front()->display_id, user_name(device.holders.front()->uid));
}

std::string use_text(const LiveDevice& device) {
  if (!device.holders.empty()) return holders_text(device);
  if (device.info.kind == kRdma && device.reason.empty()) return "-";
  return std::string(name_of(device.state));
}

std::string fraction(const std::string& part, const std::string& whole) {
  return part == kAbsent && whole == kAbsent ? part : fmt::format("{}/{}", part, whole);
}

Cells device_row(const LiveDevice& device) {
  const DeviceReading& now = device.reading;
  return {device_name(device),
          or_absent(device.info.kind == kRdma ? device.info.selector : device.info.type),
          figure(now.load_percent, "%"),
          fraction(memory_figure(now.memory_used), memory_figure(device.info.memory)),
          figure(now.celsius, "C"),
          figure(now.milliwatts ? std::optional((*now.milliwatts + 500) / 1000) : std::nullopt, "W"),
          fraction(figure(now.corrected_errors), figure(now.uncorrected_errors)),
          use_text(device)};
}

std::string process_text(const DeviceProcess& process, const LiveHost& host) {
  const std::string job = job_of(process, host);
  return fmt::format("process {} {}: user {}, {}, memory {}", process.pid, or_absent(process.name),
                     process.uid ? user_name(*process.uid) : kAbsent, job.empty() ? "in no job" : "job " + job,
                     memory_figure(process.memory));
}

void append_device_notes(Lines& lines, const LiveDevice& device, const LiveHost& host, const TopView& view) {
  const auto say = [&](const std::string& text) { append_wrapped(lines, text, view.width, kDetailIndent); };
  if (!device.reason.empty()) say("out of service: " + device.reason);
  if (view.details) {
    const DeviceInfo& info = device.info;
    say(fmt::format("model {}, serial {}", or_absent(info.model), or_absent(info.serial)));
    say(fmt::format("PCI {}, link {}, driver {}", or_absent(info.pci_address), or_absent(device.reading.link),
                    or_absent(info.driver)));
    say("id " + or_absent(info.id));
    if (device.shards > 0) say(fmt::format("{} of {} free", device.free_shards, counted(device.shards, "shard")));
  }
  // A process outside every job is news even in brief: it is why a free device is busy.
  for (const DeviceProcess& process : device.reading.processes) {
    if (view.details || !process.attempt) say(process_text(process, host));
  }
}

void append_devices(Lines& lines, const LiveHost& host, const TopView& view) {
  const std::vector<LiveDevice> devices = devices_in_view(host, view.job);
  if (devices.empty()) return;
  std::vector<Cells> rows{{"DEVICE", "TYPE", "LOAD", "MEMORY", "TEMP", "POWER", "ERRORS", "JOB"}};
  std::ranges::transform(devices, std::back_inserter(rows), device_row);
  const Lines table = format_table(rows, view.width, kIndent);
  lines.push_back(table.front());
  for (std::size_t i = 0; i < devices.size(); ++i) {
    lines.push_back(table[i + 1]);
    append_device_notes(lines, devices[i], host, view);
  }
}

Cells tenant_row(const Tenant& tenant, const LiveHost& host, TimePoint now) {
  const TenantLoad load = load_of(tenant, host);
  std::vector<std::uint32_t> indices;
  std::ranges::transform(tenant.share.devices, std::back_inserter(indices), &DeviceShare::index);
  return {tenant.display_id,
          user_name(tenant.uid),
          tenant.name,
          format_duration(std::max(std::chrono::floor<Seconds>(now - tenant.start_time), Seconds{0})),
          fraction(cpu_figure(load.cpus), to_string(count_of(tenant.share.cpus))),
          fraction(memory_figure(load.memory), memory_figure(tenant.share.memory)),
          or_else(IndexSet(std::move(indices)).ranges(), "-")};
}

std::string host_heading(const LiveHost& host, TimePoint now) {
  const HostView& view = host.host;
  std::string text = fmt::format(
      "{}: {}, {} of {} busy, memory {}, {}", view.config.name, state_in_words(host),
      cpu_figure(host.sample ? host.sample->cpu_load : std::nullopt), counted(count_of(view.config.cpus), "CPU"),
      fraction(memory_figure(host.sample ? host.sample->memory_used : std::nullopt), memory_figure(view.config.memory)),
      counted(host.tenants.size(), "job"));
  if (!host.sample) return text + ", no sample";
  const Seconds age = std::chrono::floor<Seconds>(now - host.sample->time);
  if (age >= kStaleAfter || !view.responding) text += fmt::format(", sampled {} ago", format_duration(age));
  return text;
}

void append_host(Lines& lines, const LiveHost& host, const TopView& view, TimePoint now) {
  const std::vector<const Tenant*> tenants = tenants_in_view(host, view.job);
  if (view.job && tenants.empty()) return;
  if (!lines.empty() && lines.back().starts_with(' ')) lines.emplace_back();
  append_wrapped(lines, host_heading(host, now), view.width);
  if (!host.host.status.reason.empty())
    append_wrapped(lines, "reason: " + host.host.status.reason, view.width, kIndent);
  for (const VendorProblem& problem : host.found.problems) {
    append_wrapped(lines, "problem: " + problem_text(problem), view.width, kIndent);
  }
  append_devices(lines, host, view);
  if (!view.details || tenants.empty()) return;
  std::vector<Cells> rows{{"JOB", "USER", "NAME", "TIME", "CPUS", "MEMORY", "DEVICES"}};
  for (const Tenant* tenant : tenants) rows.push_back(tenant_row(*tenant, host, now));
  append(lines, format_table(rows, view.width, kIndent));
}

Cells stock_cells(Cells first, const Stock& stock, bool with_shards) {
  for (const std::uint32_t count : {stock.free, stock.held, stock.out_of_service + stock.unavailable, stock.total}) {
    first.push_back(to_string(count));
  }
  if (with_shards) first.push_back(stock.shards == 0 ? "-" : fmt::format("{}/{}", stock.free_shards, stock.shards));
  return first;
}

Cells stock_heading(Cells first, bool with_shards, std::string last) {
  first.insert(first.end(), {"FREE", "HELD", "OUT", "TOTAL"});
  if (with_shards) first.emplace_back("FREE_SHARDS");
  first.push_back(std::move(last));
  return first;
}

std::vector<Cells> user_rows(const Inventory& inventory) {
  std::vector<Cells> rows{{"USER", "JOBS", "HOLDS"}};
  for (const auto& [user, holding] : inventory.users) {
    std::vector<std::string> items;
    items.reserve(holding.types.size());
    for (const auto& [type, count] : holding.types) items.push_back(fmt::format("{}:{}", type, count));
    rows.push_back({user, to_string(holding.jobs), join(items, ",")});
  }
  return rows;
}

}  // namespace

std::vector<const Tenant*> tenants_in_view(const LiveHost& host, const std::optional<JobRef>& job) {
  std::vector<const Tenant*> tenants;
  for (const Tenant& tenant : host.tenants) {
    if (!job || refers_to(*job, tenant)) tenants.push_back(&tenant);
  }
  return tenants;
}

std::vector<LiveDevice> devices_in_view(const LiveHost& host, const std::optional<JobRef>& job) {
  std::vector<LiveDevice> devices = devices_of(host);
  if (!job) return devices;
  std::erase_if(devices, [&](const LiveDevice& device) {
    return std::ranges::none_of(device.holders, [&](const Tenant* holder) { return refers_to(*job, *holder); });
  });
  return devices;
}

std::string top_summary(const LivePage& page, const TopView& view) {
  std::set<AttemptKey> jobs;
  std::size_t hosts = 0;
  std::map<std::string, Stock> kinds;
  for (const LiveHost& host : page.hosts) {
    const std::vector<const Tenant*> tenants = tenants_in_view(host, view.job);
    if (!view.job || !tenants.empty()) ++hosts;
    for (const Tenant* tenant : tenants) jobs.insert(tenant->attempt);
    for (const LiveDevice& device : devices_in_view(host, view.job)) {
      if (device.index) kinds[to_upper(device.info.kind)].add(device);
    }
  }
  if (view.job && jobs.empty()) return fmt::format("job {} is not running", format_job_ref(*view.job));
  std::vector<std::string> parts{counted(hosts, "host")};
  if (!view.job || jobs.size() > 1) parts.push_back(counted(jobs.size(), view.job ? "task" : "job"));
  std::uint32_t out = 0;
  for (const auto& [kind, stock] : kinds) {
    const std::string all = counted(stock.total, kind);
    parts.push_back(view.job ? all : fmt::format("{} of {} free", stock.free, all));
    out += stock.out_of_service;
  }
  if (out > 0) parts.push_back(fmt::format("{} out of service", out));
  return (view.job ? fmt::format("job {}: ", format_job_ref(*view.job)) : "") + join(parts, ", ");
}

Lines top_lines(const LivePage& page, const TopView& view) {
  Lines lines;
  for (const LiveHost& host : page.hosts) append_host(lines, host, view, page.now);
  return lines;
}

Lines inventory_lines(const Inventory& inventory) {
  const bool with_shards =
      std::ranges::any_of(inventory.types, [](const auto& type) { return type.second.shards > 0; });
  std::vector<Cells> types{stock_heading({"TYPE"}, with_shards, "MOST_ON_A_HOST")};
  for (const auto& [type, stock] : inventory.types) {
    types.emplace_back(stock_cells({type}, stock, with_shards)).push_back(to_string(stock.most_free_on_a_host));
  }
  std::vector<Cells> hosts{stock_heading({"HOST", "TYPE"}, with_shards, "STATE")};
  std::vector<Cells> faults{{"HOST", "DEVICE", "OUT_OF_SERVICE"}};
  for (const HostStock& host : inventory.hosts) {
    const std::string& name = host.host->host.config.name;
    for (const auto& [type, stock] : host.types) {
      hosts.emplace_back(stock_cells({name, type}, stock, with_shards)).push_back(state_in_words(*host.host));
    }
    for (const LiveDevice& device : host.out_of_service) faults.push_back({name, device_name(device), device.reason});
    for (const VendorProblem& problem : host.host->found.problems) faults.push_back({name, "-", problem_text(problem)});
  }
  Lines lines;
  if (inventory.types.empty()) lines.emplace_back("The cluster has no GPUs or IPUs.");
  for (const std::vector<Cells>& rows : {types, hosts, user_rows(inventory), faults}) {
    if (rows.size() == 1) continue;
    if (!lines.empty()) lines.emplace_back();
    append(lines, format_table(rows));
  }
  return lines;
}

}  // namespace muster::cli
