#include "scheduler/appraiser.h"

#include <algorithm>
#include <cmath>
#include <tuple>

namespace muster {
namespace {

using Shape = Appraiser::Shape;

// Each is looked at twice for every host that could take a job.
constexpr std::size_t kMostShapes = 64;

// Looking one job ahead sees CPUs run short only once they have. So this part of the worth counts only the GPUs that
// a run of like jobs could use.
constexpr double kForesight = 0.25;

constexpr double kSlight = 5;  // Thousandths of a GPU.

// The same for amounts within about a tenth of each other.
std::int64_t magnitude(double amount) { return std::llround(std::log2(std::max(amount, 1.0)) * 6); }

struct Request {
  const Resources* resources{};
  Demand demand;
  double weight{};
};

std::vector<Request> requests_in(const std::map<Resources, double>& mix, const Inventory& inventory) {
  double total = 0;
  for (const auto& [resources, weight] : mix) total += weight;
  std::vector<Request> requests;
  for (const auto& [resources, weight] : mix) {
    if (Result<Demand> demand = make_demand(resources, inventory))
      requests.push_back({.resources = &resources, .demand = *std::move(demand), .weight = weight / total});
  }
  return requests;
}

std::vector<std::string> partitions_of(HostIndex host, const Inventory& inventory) {
  std::vector<std::string> names;
  for (const Partition& partition : inventory.partitions()) {
    if (std::ranges::binary_search(partition.hosts, host)) names.push_back(partition.config.name);
  }
  return names;
}

// Absent if it could take no GPU there.
std::optional<Shape> shape_on(const Offer& idle, std::span<const std::string> partitions, const Request& request) {
  const Demand& demand = request.demand;
  const std::vector<std::string>& asked = request.resources->partitions;
  if (!asked.empty() && std::ranges::find_first_of(asked, partitions) == asked.end()) return std::nullopt;
  const auto allows = [&](const HostSet& hosts) -> bool { return hosts[idle.index]; };
  const std::optional<Load> most =
      std::ranges::any_of(demand.constraint.alternatives, allows) ? capacity(demand, idle) : std::nullopt;
  const std::optional<HostShare> share = most ? fit(demand, idle, likely_load(demand, *most)) : std::nullopt;
  if (!share) return std::nullopt;
  const auto gpu = std::ranges::find(share->devices, kGpu, &DeviceShare::kind);
  if (gpu == share->devices.end()) return std::nullopt;
  return Shape{.each_gpu = gpu->amount,
               .gpus = count_gpus(*share),
               .cpus = static_cast<double>(share->cpus.value),
               .memory = static_cast<double>(share->memory.value),
               .weight = request.weight};
}

// Requests that are much alike count as one, the commonest of them.
std::vector<Shape> shapes_on(const Offer& idle, std::span<const std::string> partitions,
                             std::span<const Request> requests) {
  struct Group {
    Shape commonest;
    double weight{};
  };
  std::map<std::tuple<Milli, std::int64_t, std::int64_t, std::int64_t>, Group> groups;
  for (const Request& request : requests) {
    const std::optional<Shape> shape = shape_on(idle, partitions, request);
    if (!shape) continue;
    Group& group = groups[{shape->each_gpu, shape->gpus, magnitude(shape->cpus), magnitude(shape->memory)}];
    group.weight += shape->weight;
    if (shape->weight >= group.commonest.weight) group.commonest = *shape;
  }
  std::vector<Shape> shapes;
  for (const auto& [key, group] : groups) {
    Shape& shape = shapes.emplace_back(group.commonest);
    const auto gpus = static_cast<double>((shape.each_gpu * shape.gpus).value);
    shape.weight = group.weight;
    shape.gpus_per_cpu = gpus / std::max(shape.cpus, 1.0);
    shape.gpus_per_memory = gpus / std::max(shape.memory, 1.0);
  }
  std::ranges::stable_sort(shapes, std::greater(), &Shape::weight);
  shapes.resize(std::min(shapes.size(), kMostShapes));
  std::ranges::stable_sort(shapes, {}, &Shape::each_gpu);
  return shapes;
}

// All of a host that decides what fits it, but for its memory.
std::string outline_of(const HostConfig& host) {
  std::string outline = std::to_string(host.cpus.value) + " " + std::to_string(host.shards_per_gpu);
  for (const Device& device : host.devices) {
    outline += "\n" + device.kind + ":" + device.type + (device.out_of_service.empty() ? " " : " out ");
    for (const Distance distance : device.distances) outline += static_cast<char>('0' + std::to_underlying(distance));
  }
  return outline;
}

}  // namespace

Appraiser::Appraiser(const std::map<Resources, double>& mix, const Inventory& inventory) {
  const std::vector<Request> requests = requests_in(mix, inventory);
  std::map<std::pair<std::size_t, Mebibytes>, std::size_t> builds;
  std::map<std::tuple<std::string, std::int64_t, std::vector<std::string>, std::vector<std::string>>, std::size_t>
      tables;
  for (const Host& host : inventory.hosts()) {
    const HostConfig& config = host.config;
    const Offer idle{.index = static_cast<HostIndex>(hosts_.size()), .host = &config, .room = &host.in_service};
    const std::string outline = outline_of(config);
    const std::vector<std::string> partitions = partitions_of(idle.index, inventory);
    // Hosts that were bought together differ by a few megabytes.
    const auto [known, added] = tables.try_emplace(
        {outline, magnitude(static_cast<double>(config.memory.value)), config.features, partitions}, tables_.size());
    hosts_.push_back({.table = known->second,
                      .build = builds.try_emplace({known->second, config.memory}, builds.size()).first->second});
    if (!added) continue;
    Table& table = tables_.emplace_back();
    for (std::uint32_t index = 0; index < config.devices.size(); ++index) {
      if (config.devices[index].kind == kGpu) table.gpus.push_back(index);
    }
    if (!table.gpus.empty()) table.shapes = shapes_on(idle, partitions, requests);
  }
  builds_ = builds.size();
}

Milli Appraiser::loss(const Offer& offer, const HostShare& share) const {
  const Table& table = tables_[hosts_[offer.index].table];
  if (table.shapes.empty()) return {};
  const double lost = worth(table, *offer.room, {}) - worth(table, *offer.room, share);
  return {std::llround(std::round(lost / kSlight) * kSlight)};
}

double Appraiser::worth(const Table& table, const Room& room, const HostShare& taken) {
  // What is free of each GPU, the thinnest last. The buffer is kept, since this runs for every host.
  thread_local std::vector<Milli> free;
  free.clear();
  Milli usable;
  for (const std::uint32_t index : table.gpus) {
    const auto part = std::ranges::find(taken.devices, index, &DeviceShare::index);
    const Milli left = room.devices[index] - (part != taken.devices.end() ? part->amount : Milli{});
    if (left > Milli{}) usable += free.emplace_back(left);
  }
  std::ranges::sort(free, std::greater());

  const auto cpus = static_cast<double>((room.cpus - taken.cpus).value);
  const auto memory = static_cast<double>((room.memory - taken.memory).value);
  double total = 0;
  for (const Shape& shape : table.shapes) {
    for (; !free.empty() && free.back() < shape.each_gpu; free.pop_back()) usable -= free.back();
    if (free.empty()) break;
    if (std::ssize(free) < shape.gpus || cpus < shape.cpus || memory < shape.memory) continue;
    const auto by_one = static_cast<double>(usable.value);
    const double by_many = std::min({by_one, cpus * shape.gpus_per_cpu, memory * shape.gpus_per_memory});
    total += shape.weight * (by_one + (kForesight * (by_many - by_one)));
  }
  return total;
}

}  // namespace muster
