#include "devices/devices.h"

#include <algorithm>
#include <array>

#include "base/files.h"
#include "base/system.h"
#include "base/text.h"
#include "devices/allotted.h"
#include "devices/source.h"
#include "devices/sysfs.h"
#include "model/pilot_variables.h"

namespace muster::devices {
namespace {

bool is_out_of_reach(const Sighting& sighting) { return std::ranges::any_of(sighting.info.nodes, is_denied); }

void check_nodes(DeviceInfo& device) {
  const auto is_missing = [](const std::string& node) { return !path_exists(node); };
  if (const auto node = std::ranges::find_if(device.nodes, is_missing);
      node != device.nodes.end() && device.health == Health::kWell)
    mark(device, Health::kUnknown, *node + " is missing");
  std::erase_if(device.nodes, is_missing);
}

bool are_linked(const Sighting& a, const Sighting& b) {
  if (&a == &b || (!a.info.pci_address.empty() && a.info.pci_address == b.info.pci_address)) return true;
  return std::ranges::find_first_of(a.links, b.links) != a.links.end();
}

std::vector<DeviceInfo> locate(const std::vector<Sighting>& sightings, const PciBus& bus) {
  std::vector<PciPlace> places;
  places.reserve(sightings.size());
  for (const Sighting& sighting : sightings) places.push_back(bus.place_of(sighting.info.pci_address));

  std::vector<DeviceInfo> devices;
  for (std::size_t a = 0; a < sightings.size(); ++a) {
    DeviceInfo& device = devices.emplace_back(sightings[a].info);
    device.numa_node = places[a].numa_node;
    device.cpus = places[a].cpus;
    for (std::size_t b = 0; b < sightings.size(); ++b) {
      device.distances.push_back(are_linked(sightings[a], sightings[b]) ? Distance::kLinked
                                                                        : distance_between(places[a], places[b]));
    }
  }
  return devices;
}

class EveryVendor final : public Devices {
 public:
  EveryVendor(const std::string& sysroot, bool files_only) : machine_{sysroot, PciBus(sysroot), files_only} {}

  DevicesFound find() override {
    const std::vector<PciCard> cards = machine_.bus.scan();
    Survey survey;
    for (const auto& [vendor, source] : sources_) {
      std::vector<PciCard> own = cards;
      std::erase_if(own, [wanted = vendor](const PciCard& card) { return card.vendor != wanted; });
      source->find(own, survey);
    }
    std::erase_if(survey.sightings, is_out_of_reach);
    if (const auto allotted = environment_value(kPilotGpusVariable)) keep_only_allotted(survey, *allotted);
    std::ranges::stable_partition(survey.sightings, [](const Sighting& each) { return each.info.kind != kRdma; });
    ids_.clear();
    for (Sighting& sighting : survey.sightings) {
      check_nodes(sighting.info);
      ids_.insert(sighting.info.id);
    }
    return {locate(survey.sightings, machine_.bus), std::move(survey.problems)};
  }

  Readings read() override {
    Readings readings;
    for (const auto& [vendor, source] : sources_) source->read(readings);
    std::erase_if(readings.devices, [&](const DeviceReading& reading) { return !ids_.contains(reading.id); });
    return readings;
  }

 private:
  Machine machine_;
  std::array<std::pair<Vendor, std::unique_ptr<Source>>, 4> sources_{{
      {Vendor::kNvidia, make_nvidia_source(machine_)},
      {Vendor::kAmd, make_amd_source(machine_)},
      {Vendor::kNone, make_rdma_source(machine_)},
      {Vendor::kGraphcore, make_graphcore_source(machine_)},
  }};
  std::set<std::string> ids_;
};

// Jobs get the nodes' paths, and start in other folders.
std::string plain_root(std::string sysroot) {
  if (!sysroot.empty()) sysroot = absolute_path(sysroot, current_folder().value_or("/"));
  while (sysroot.ends_with('/')) sysroot.pop_back();
  return sysroot;
}

}  // namespace

std::unique_ptr<Devices> Devices::open(std::string sysroot) {
  return std::make_unique<EveryVendor>(plain_root(std::move(sysroot)), false);
}

std::unique_ptr<Devices> Devices::open_files_only(std::string sysroot) {
  return std::make_unique<EveryVendor>(plain_root(std::move(sysroot)), true);
}

std::string chosen_sysroot() { return std::string(environment_value("MUSTER_SYSROOT").value_or("")); }

}  // namespace muster::devices
