#pragma once

#include <vector>

#include "model/telemetry.h"

namespace muster::admin {

struct DeviceListing {
  DevicesFound found;
  std::vector<DeviceReading> readings;
  MUSTER_FIELDS(found, readings)
};

// What `muster devices` lists, even if the drivers do not answer.
[[nodiscard]] DevicesFound find_own_devices();

void print_devices(const DeviceListing& listing);
void print_distances(const DevicesFound& found);
void print_devices_json(const DeviceListing& listing);

}  // namespace muster::admin
