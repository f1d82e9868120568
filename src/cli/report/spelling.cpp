#include "cli/report/spelling.h"

#include <algorithm>
#include <ctime>
#include <limits>
#include <vector>

#include <fmt/core.h>

#include "base/system.h"
#include "base/text.h"
#include "cli/common/command.h"

namespace muster::cli {
namespace {

constexpr std::string_view kUnits = "KMGTP";

std::string read_time_pattern() {
  const std::string_view pattern = environment_value("SLURM_TIME_FORMAT").value_or("");
  if (pattern == "relative" || pattern.contains('%')) return std::string(pattern);
  if (!pattern.empty() && pattern != "standard") {
    warn(
        fmt::format("ignoring SLURM_TIME_FORMAT={}; use standard, relative or a strftime pattern", in_quotes(pattern)));
  }
  return {};
}

// Counted in local time.
std::int64_t day_number(TimePoint time) {
  const std::time_t seconds = std::chrono::floor<Seconds>(time).time_since_epoch().count();
  std::tm parts{};
  localtime_r(&seconds, &parts);
  return std::chrono::floor<std::chrono::days>(Seconds{seconds + parts.tm_gmtoff}).count();
}

std::string in_unit(std::uint64_t kibibytes, char unit) {
  const std::uint64_t size = std::uint64_t{1} << (10 * kUnits.find(unit));
  if (kibibytes % size == 0) return fmt::format("{}{}", kibibytes / size, unit);
  return fmt::format("{:.2f}{}", static_cast<double>(kibibytes) / static_cast<double>(size), unit);
}

class TresList {
 public:
  TresList& add(std::string_view name, std::int64_t count) {
    if (count != 0) items_.push_back(fmt::format("{}={}", name, count));
    return *this;
  }
  TresList& add_memory(Mebibytes amount, SizeStyle style) {
    if (amount.value != 0) items_.push_back(fmt::format("mem={}", format_size(amount, style)));
    return *this;
  }
  TresList& add_devices(const DeviceCounts& devices) {
    return add("gres/gpu", devices.gpus).add("gres/ipu", devices.ipus).add("gres/shard", devices.shards);
  }
  [[nodiscard]] std::string text() const { return join(items_, ","); }

 private:
  std::vector<std::string> items_;
};

}  // namespace

std::string or_else(std::string_view text, std::string_view if_empty) {
  return std::string(text.empty() ? if_empty : text);
}

std::string or_null(std::string_view text) { return or_else(text, "(null)"); }

std::string format_timestamp(std::optional<TimePoint> time, std::string_view if_absent) {
  if (!time) return std::string(if_absent);
  static const std::string pattern = read_time_pattern();
  if (pattern.empty()) return format_time(*time);
  return pattern == "relative" ? format_relative_time(*time, current_time()) : format_time(*time, pattern.c_str());
}

std::string format_relative_time(TimePoint time, TimePoint now) {
  const std::int64_t days = day_number(time) - day_number(now);
  if (days == 0) return format_time(time, "%H:%M:%S");
  if (days == -1) return format_time(time, "Ystday %H:%M");
  if (days == 1) return format_time(time, "Tomorr %H:%M");
  if (days > 1 && days < 7) return format_time(time, "%a %H:%M");
  return format_time(time, std::abs(days) > 365 ? "%-d %b %Y" : "%-d %b %H:%M");
}

std::int64_t time_rank(std::optional<TimePoint> time) {
  return time ? time->time_since_epoch().count() : std::numeric_limits<std::int64_t>::max();
}

std::string format_size(Mebibytes amount, SizeStyle style) {
  if (style.unit == 0 && style.unconverted) style.unit = 'M';
  if (style.unit == 0 || amount.value == 0) return format_memory(amount);
  return in_unit(static_cast<std::uint64_t>(amount.value) * 1024, style.unit);
}

std::string format_kibibytes(std::uint64_t amount, SizeStyle style) {
  if (amount == 0) return "0";
  if (style.unit != 0) return in_unit(amount, style.unit);
  if (style.unconverted || amount < 1024 || amount % 512 != 0) return in_unit(amount, 'K');
  return amount % 1024 == 0 ? format_memory({static_cast<std::int64_t>(amount / 1024)}) : in_unit(amount, 'M');
}

void DeviceCounts::add(const DeviceShare& share) {
  shards += share.shards;
  if (share.kind == kGpu && share.shards == 0) ++gpus;
  if (share.kind == kIpu) ++ipus;
}

DeviceCounts devices_held(const Allocation& allocation) {
  DeviceCounts counts;
  for (const HostShare& host : allocation) {
    for (const DeviceShare& share : host.devices) counts.add(share);
  }
  return counts;
}

DeviceCounts devices_asked(const Job& job) {
  DeviceCounts counts;
  for (const DeviceRequest& request : job.spec->resources->devices) {
    std::uint32_t count = request.count;
    if (request.scope == DeviceScope::kPerNode) count *= job.requested.nodes;
    if (request.scope == DeviceScope::kPerTask) count *= job.requested.tasks;
    if (request.kind == kIpu) counts.ipus += count;
    if (request.kind == kShard) counts.shards += count;
  }
  if (counts.shards == 0) counts.gpus = job.requested.gpus;
  return counts;
}

std::string format_tres(const Totals& totals, bool billed, std::optional<DeviceCounts> devices) {
  return TresList()
      .add("cpu", count_of(totals.cpus))
      .add_memory(totals.memory, {})
      .add("node", totals.nodes)
      .add("billing", billed ? count_of(totals.cpus) : 0)
      .add_devices(devices.value_or(DeviceCounts{.gpus = totals.gpus}))
      .text();
}

std::string format_sorted_tres(const Totals& totals, bool billed, SizeStyle style,
                               std::optional<DeviceCounts> devices) {
  return TresList()
      .add("billing", billed ? count_of(totals.cpus) : 0)
      .add("cpu", count_of(totals.cpus))
      .add_devices(devices.value_or(DeviceCounts{.gpus = totals.gpus}))
      .add_memory(totals.memory, style)
      .add("node", totals.nodes)
      .text();
}

std::string format_device_requests(std::span<const DeviceRequest> requests, DeviceScope scope) {
  std::vector<std::string> items;
  for (const DeviceRequest& request : requests) {
    if (request.scope != scope) continue;
    items.push_back(fmt::format("gres:{}:{}", gres_name(request.kind, request.type), request.count));
  }
  return join(items, ",");
}

std::string format_devices(std::span<const ListedDevice> devices, bool with_indices) {
  struct Group {
    std::string name;
    std::vector<std::uint32_t> indices;
  };
  std::vector<Group> groups;
  for (const ListedDevice& device : devices) {
    const std::string name = gres_name(device.kind, device.type);
    auto group = std::ranges::find(groups, name, &Group::name);
    if (group == groups.end()) group = groups.insert(group, {.name = name});
    if (device.counted) group->indices.push_back(device.index);
  }
  std::vector<std::string> items;
  for (const Group& group : groups) {
    items.push_back(fmt::format("{}:{}", group.name, group.indices.size()));
    if (with_indices) items.back() += fmt::format("(IDX:{})", or_else(IndexSet(group.indices).ranges(), "N/A"));
  }
  return join(items, ",");
}

std::string format_exit(ExitStatus status) { return fmt::format("{}:{}", status.code, status.signal); }

std::string format_tasks(const ArrayTasks& array) {
  constexpr std::size_t kUsualLimit = 64;
  constexpr std::size_t kMarkBytes = 4;  // The limit counts "..." and a C string's end.
  static const std::size_t limit =
      parse_unsigned(environment_value("SLURM_BITSTR_LEN").value_or("")).value_or(kUsualLimit);
  std::string text = array.tasks.text();
  if (limit >= kMarkBytes && text.size() >= limit) text = text.substr(0, limit - kMarkBytes) + "...";
  return array.throttle == 0 ? text : fmt::format("{}%{}", text, array.throttle);
}

}  // namespace muster::cli
