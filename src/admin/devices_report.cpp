#include "admin/devices_report.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "base/text.h"
#include "cli/admin/json.h"
#include "cli/common/command.h"

namespace muster::admin {
namespace {

using cli::Json;
using Row = std::vector<std::string>;

// By the values of their enums.
constexpr auto kVendors = std::to_array<std::string_view>({"", "nvidia", "amd", "graphcore"});
constexpr auto kHealths = std::to_array<std::string_view>({"ok", "unknown", "failed"});
constexpr auto kDistances =
    std::to_array<std::string_view>({"", "linked", "switch", "switches", "bridge", "numa", "far"});

std::string name_of(Vendor vendor) { return std::string(kVendors.at(std::to_underlying(vendor))); }
std::string name_of(Health health) { return std::string(kHealths.at(std::to_underlying(health))); }
std::string name_of(Distance distance) { return std::string(kDistances.at(std::to_underlying(distance))); }

DeviceReading reading_of(const DeviceInfo& device, const DeviceListing& listing) {
  const auto found = std::ranges::find(listing.readings, device.id, &DeviceReading::id);
  return found == listing.readings.end() ? DeviceReading{} : *found;
}

// An empty cell is something that the device does not say.
void print_rows(std::vector<Row> rows) {
  std::vector<std::size_t> widths(rows.front().size());
  for (Row& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      row[column] = row[column].empty() ? "n/a" : printable(row[column]);
      widths[column] = std::max(widths[column], row[column].size());
    }
  }
  for (Row& row : rows) {
    for (std::size_t column = 0; column + 1 < row.size(); ++column) row[column].resize(widths[column], ' ');
    cli::print(join(row, "  ") + "\n");
  }
}

template <class Number>
std::string with_unit(const std::optional<Number>& value, std::string_view unit, Number divisor = 1) {
  return value ? fmt::format("{}{}", (*value + divisor / 2) / divisor, unit) : "";
}

std::string memory_cell(const DeviceInfo& device, const DeviceReading& reading) {
  const auto gibibytes = [](std::optional<Mebibytes> amount) {
    return amount ? fmt::format("{:.1f}G", static_cast<double>(amount->value) / 1024) : "n/a";
  };
  return device.memory || reading.memory_used ? gibibytes(reading.memory_used) + "/" + gibibytes(device.memory) : "";
}

Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }
Json or_null(std::optional<Mebibytes> amount) { return amount ? Json(amount->value) : Json(); }
template <class Number>
Json or_null(std::optional<Number> value) {
  return value ? Json(*value) : Json();
}

Json to_json(std::size_t index, const DeviceInfo& device, const DeviceReading& reading) {
  Json distances = Json::array();
  for (const Distance distance : device.distances) distances.push_back(or_null(name_of(distance)));
  Json processes = Json::array();
  for (const DeviceProcess& process : reading.processes)
    processes.push_back({{"pid", process.pid}, {"memory_mib", or_null(process.memory)}});
  return {{"index", index},
          {"id", device.id},
          {"kind", device.kind},
          {"vendor", or_null(name_of(device.vendor))},
          {"type", or_null(device.type)},
          {"model", or_null(device.model)},
          {"serial", or_null(device.serial)},
          {"pci_address", or_null(device.pci_address)},
          {"driver", or_null(device.driver)},
          {"compute_capability", or_null(device.capability)},
          {"memory_mib", or_null(device.memory)},
          {"numa_node", or_null(device.numa_node)},
          {"cpus", or_null(device.cpus)},
          {"selector", device.selector},
          {"parent", or_null(device.parent)},
          {"nodes", device.nodes},
          {"shared_nodes", device.shared_nodes},
          {"environment", device.environment},
          {"distances", std::move(distances)},
          {"health", name_of(device.health)},
          {"fault", or_null(device.fault)},
          {"load_percent", or_null(reading.load_percent)},
          {"memory_used_mib", or_null(reading.memory_used)},
          {"celsius", or_null(reading.celsius)},
          {"milliwatts", or_null(reading.milliwatts)},
          {"corrected_errors", or_null(reading.corrected_errors)},
          {"uncorrected_errors", or_null(reading.uncorrected_errors)},
          {"link", or_null(reading.link)},
          {"processes", std::move(processes)}};
}

}  // namespace

void print_devices(const DeviceListing& listing) {
  std::vector<Row> rows{{"#", "KIND", "TYPE", "PCI", "NUMA", "LOAD", "MEMORY", "TEMP", "POWER", "HEALTH", "ID"}};
  std::string faults;
  for (const DeviceInfo& device : listing.found.devices) {
    const DeviceReading reading = reading_of(device, listing);
    const std::string index = std::to_string(rows.size() - 1);
    rows.push_back({index, device.kind, device.type, device.pci_address, with_unit(device.numa_node, ""),
                    with_unit(reading.load_percent, "%"), memory_cell(device, reading), with_unit(reading.celsius, "C"),
                    with_unit(reading.milliwatts, "W", 1000U), name_of(device.health),
                    device.kind == kRdma ? fmt::format("{} ({})", device.id, device.selector) : device.id});
    if (!device.fault.empty()) faults += fmt::format("{}: {}\n", index, printable(device.fault));
  }
  print_rows(std::move(rows));
  if (!faults.empty()) cli::print("\n" + faults);
}

void print_distances(const DevicesFound& found) {
  std::vector<Row> rows{{"#", "TYPE"}};
  for (std::size_t index = 0; index < found.devices.size(); ++index) {
    const DeviceInfo& device = found.devices[index];
    rows.front().push_back(std::to_string(index));
    Row& row = rows.emplace_back(Row{std::to_string(index), device.type});
    for (std::size_t other = 0; other < device.distances.size(); ++other)
      row.push_back(other == index ? "-" : name_of(device.distances[other]));
    row.push_back(device.cpus);
  }
  rows.front().emplace_back("CPUS");
  print_rows(std::move(rows));
}

void print_devices_json(const DeviceListing& listing) {
  Json devices = Json::array();
  for (const DeviceInfo& device : listing.found.devices)
    devices.push_back(to_json(devices.size(), device, reading_of(device, listing)));
  Json problems = Json::array();
  for (const VendorProblem& problem : listing.found.problems)
    problems.push_back(
        {{"vendor", or_null(name_of(problem.vendor))}, {"cause", problem.cause}, {"remedy", problem.remedy}});
  cli::print_json({{"devices", std::move(devices)}, {"problems", std::move(problems)}});
}

}  // namespace muster::admin
