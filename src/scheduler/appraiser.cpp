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
    if (partition.host_set[host]) names.push_back(partition.config.name);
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

}  // namespace

Appraiser::Appraiser(const std::map<Resources, double>& mix, const Inventory& inventory) {
  const std::vector<Request> requests = requests_in(mix, inventory);
  std::map<std::pair<std::string, std::int64_t>, std::size_t> tables;
  for (const HostIndex first : inventory.first_of_each_build()) {
    const Offer idle = offer_of(first, inventory.hosts()[first].in_service, inventory);
    const HostConfig& config = *idle.host;
    // Hosts that were bought together differ by a few megabytes.
    const auto [known, added] = tables.try_emplace(
        {inventory.outline_of(first), magnitude(static_cast<double>(config.memory.value))}, tables_.size());
    table_of_build_.push_back(known->second);
    if (!added) continue;
    Table& table = tables_.emplace_back();
    for (std::uint32_t index = 0; index < config.devices.size(); ++index) {
      if (config.devices[index].kind == kGpu) table.gpus.push_back(index);
    }
    if (!table.gpus.empty()) table.shapes = shapes_on(idle, partitions_of(first, inventory), requests);
  }
}

Milli Appraiser::loss(const Offer& offer, const HostShare& share) const {
  const Table& table = tables_[table_of_build_[offer.build.value()]];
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
