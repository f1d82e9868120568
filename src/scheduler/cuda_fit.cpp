#include "scheduler/cuda_fit.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/text.h"
#include "model/version_rule.h"

namespace muster {
namespace {

bool is_known_to_be_below(std::string_view version, std::string_view other) {
  return !version.empty() && !other.empty() && compare_versions(version, other, VersionOrder::kDpkg) < 0;
}

std::string misfit_of(const Device& gpu, const CudaNeeds& needs) {
  if (gpu.vendor != Vendor::kNone && gpu.vendor != Vendor::kNvidia) return "another maker's GPUs";
  const std::string_view driver = cut(gpu.driver, ' ').second.value_or("");
  if (is_known_to_be_below(driver, needs.lowest_driver)) return fmt::format("driver {}", driver);
  if (is_known_to_be_below(gpu.capability, needs.lowest_capability) ||
      is_known_to_be_below(needs.highest_capability, gpu.capability))
    return "compute capability " + gpu.capability;
  return "";
}

}  // namespace

std::string cuda_misfit(const Resources& resources, const HostConfig& host) {
  if (!resources.cuda) return "";
  // Draining an odd card opens its host to the job.
  const auto is_in_service = [](const Device& device) { return device.kind == kGpu && device.out_of_service.empty(); };
  const bool has_any_in_service = std::ranges::any_of(host.devices, is_in_service);
  for (const Device& device : host.devices) {
    if (has_any_in_service && !is_in_service(device)) continue;
    const auto could_get = [&](const DeviceRequest& request) {
      return request.count > 0 && (request.kind == kGpu || request.kind == kShard) &&
             (request.type.empty() || equals_ignoring_case(request.type, device.type));
    };
    if (device.kind != kGpu || std::ranges::none_of(resources.devices, could_get)) continue;
    if (std::string misfit = misfit_of(device, *resources.cuda); !misfit.empty()) return misfit;
  }
  return "";
}

std::string describe(const CudaNeeds& needs) {
  std::string text = needs.lowest_driver.empty() ? "an NVIDIA driver"
                                                 : fmt::format("an NVIDIA driver of {} or later", needs.lowest_driver);
  const std::string& lowest = needs.lowest_capability;
  const std::string& highest = needs.highest_capability;
  if (lowest.empty() && highest.empty()) return text;
  text += ", and a compute capability of ";
  if (highest.empty()) return text + lowest + " or more";
  return lowest.empty() ? text + highest + " at most" : fmt::format("{}{} to {}", text, lowest, highest);
}

}  // namespace muster
