#include "cluster/shortage.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/in_words.h"
#include "cluster/causes.h"
#include "scheduler/device_choice.h"

namespace muster::cluster {
namespace {

enum class Part : std::uint8_t { kDevices, kCpus, kMemory };

class Survey {
 public:
  Survey(const Planner& planner, const Applicant& applicant)
      : applicant_(applicant), inventory_(planner.cluster().inventory) {
    const HostSet usable = planner.usable_hosts(applicant);
    const Span span = planner.span_from(applicant, planner.now());
    for (const HostIndex host : applicant.partition->hosts) {
      if (!usable[host]) continue;
      if (planner.reservation_in_way(applicant, host, span) == nullptr) {
        hosts_.push_back(host);
      } else {
        some_reserved_ = true;
      }
    }
  }

  [[nodiscard]] std::string describe() const {
    const Totals& needed = applicant_.job->requested;
    if (applicant_.demand->exclusive) {
      const auto idle =
          std::ranges::count_if(hosts_, [&](HostIndex host) { return inventory_.hosts()[host].jobs.empty(); });
      return fmt::format("it needs {} to itself, and of {}, {} idle", counted(needed.nodes, "host"), where(),
                         idle == 1 ? "1 is" : fmt::format("{} are", idle));
    }
    if (lacks(Part::kDevices)) return lack_of_devices();
    if (lacks(Part::kCpus)) {
      return lack(
          counted(count_of(needed.cpus), "CPU"), count_of(needed.cpus),
          [](const Host& host) { return host.free.cpus / kWhole; }, plain);
    }
    if (lacks(Part::kMemory)) {
      return lack(
          format_memory(needed.memory) + " of memory", needed.memory.value,
          [](const Host& host) { return host.free.memory.value; },
          [](std::int64_t amount) { return format_memory({amount}); });
    }
    return fmt::format("it needs {}{} and {} of memory, and {} do not have all of that free together",
                       needed.gpus > 0 ? counted(needed.gpus, "GPU") + ", " : "", counted(count_of(needed.cpus), "CPU"),
                       format_memory(needed.memory), where());
  }

 private:
  static std::string plain(std::int64_t amount) { return std::to_string(amount); }

  [[nodiscard]] std::string where() const {
    return some_reserved_ ? "the unreserved hosts that could run it" : "the hosts that could run it";
  }

  // Whether it would lack room even if all of the other two were free.
  [[nodiscard]] bool lacks(Part part) const {
    std::vector<Room> rooms;
    std::vector<Offer> offers;
    rooms.reserve(hosts_.size());
    offers.reserve(hosts_.size());
    for (const HostIndex index : hosts_) {
      const Host& host = inventory_.hosts()[index];
      Room& room = rooms.emplace_back(host.in_service);
      if (part == Part::kDevices) room.devices = host.free.devices;
      if (part == Part::kCpus) room.cpus = host.free.cpus;
      if (part == Part::kMemory) room.memory = host.free.memory;
      offers.push_back({.index = index, .host = &host.config, .room = &room});
    }
    return !place(*applicant_.demand, offers);
  }

  [[nodiscard]] std::string lack(std::string_view what, std::int64_t needed, const auto& free_on,
                                 const auto& spell) const {
    std::int64_t total = 0;
    std::int64_t most = 0;
    for (const HostIndex host : hosts_) {
      const std::int64_t free = std::max<std::int64_t>(free_on(inventory_.hosts()[host]), 0);
      total += free;
      most = std::max(most, free);
    }
    if (total < needed)
      return fmt::format("it needs {}, and {} have {} free", what, where(),
                         total == 0 ? "none" : "only " + spell(total));
    return fmt::format("it needs {} on {}, and the {} free are spread too thinly: at most {} on a host", what,
                       counted(applicant_.job->requested.nodes, "host"), spell(total), spell(most));
  }

  [[nodiscard]] std::string lack_of_devices() const {
    std::vector<DeviceRequest> requests = applicant_.job->spec->resources->devices;
    std::erase_if(requests, [](const DeviceRequest& request) { return request.count == 0; });
    const DeviceRequest& first = requests.front();
    if (first.kind == kShard)
      return fmt::format("it needs {} of one GPU, and {} have no GPU with so many free", counted(first.count, "shard"),
                         where());
    if (requests.size() > 1 || first.kind != kGpu)
      return fmt::format("{} do not have the devices free that it needs", where());
    const auto free_on = [&](const Host& host) {
      std::int64_t free = 0;
      for (std::size_t i = 0; i < host.config.devices.size(); ++i) {
        free +=
            host.free.devices[i] == kWhole && matches(first, host.config.devices[i].kind, host.config.devices[i].type)
                ? 1
                : 0;
      }
      return free;
    };
    const std::uint32_t needed = applicant_.job->requested.gpus;
    return lack(counted(needed, first.type.empty() ? "GPU" : first.type + " GPU"), needed, free_on, plain);
  }

  const Applicant& applicant_;
  const Inventory& inventory_;
  std::vector<HostIndex> hosts_;
  bool some_reserved_ = false;
};

}  // namespace

std::string describe_shortage(const Planner& planner, const Applicant& applicant) {
  return Survey(planner, applicant).describe();
}

}  // namespace muster::cluster
