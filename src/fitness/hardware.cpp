#include "fitness/hardware.h"

#include <hwloc.h>

#include <algorithm>
#include <memory>

#include "base/limits.h"
#include "base/system.h"

namespace muster::fitness {
namespace {

std::string format_cpus(hwloc_const_cpuset_t cpus) {
  std::string text(std::max(hwloc_bitmap_list_snprintf(nullptr, 0, cpus), 0), '\0');
  hwloc_bitmap_list_snprintf(text.data(), text.size() + 1, cpus);
  return text;
}

}  // namespace

Result<Hardware> detect_hardware() {
  hwloc_topology_t topology = nullptr;
  if (hwloc_topology_init(&topology) != 0) return fail_errno("hwloc cannot start");
  const std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)> owner(topology, hwloc_topology_destroy);
  if (hwloc_topology_load(topology) != 0)
    return fail_errno("hwloc cannot describe this host", "check that /sys is mounted");

  const auto count = [&](hwloc_obj_type_t type) {
    return static_cast<std::uint32_t>(std::max(hwloc_get_nbobjs_by_type(topology, type), 1));
  };
  Hardware hardware{
      .cpus = whole(count(HWLOC_OBJ_PU)), .sockets = count(HWLOC_OBJ_PACKAGE), .cores = count(HWLOC_OBJ_CORE)};
  hwloc_obj_t node = nullptr;
  while ((node = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_NUMANODE, node)) != nullptr) {
    // NOLINTNEXTLINE(*-union-access): hwloc's own interface.
    const Mebibytes memory{static_cast<std::int64_t>(node->attr->numanode.local_memory / limits::kMebibyte)};
    hardware.numa_nodes.push_back({.cpus = format_cpus(node->cpuset), .memory = memory});
    hardware.memory += memory;
  }
  return hardware;
}

std::string in_sysroot(std::string_view path) {
  return std::string(environment_value("MUSTER_SYSROOT").value_or("")).append(path);
}

}  // namespace muster::fitness
