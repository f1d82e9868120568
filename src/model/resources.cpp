#include "model/resources.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/hostlist.h"
#include "base/limits.h"
#include "base/text.h"

namespace muster {
namespace {

// "[type:]count", "type" or nothing.
std::optional<DeviceRequest> parse_type_and_count(std::string_view kind, std::optional<std::string_view> text) {
  DeviceRequest request{.kind = to_lower(kind), .count = 1};
  if (!text) return request;
  const auto [first, second] = cut(*text, ':');
  if (first.empty()) return std::nullopt;
  // Types such as 2080ti start with a digit, so only digits alone are a count.
  const bool typed = second || first.find_first_not_of("-0123456789") != std::string_view::npos;
  if (typed) request.type = first;
  const auto count = parse_unsigned(typed ? second.value_or("1") : first, limits::kCount);
  if (!count) return std::nullopt;
  request.count = static_cast<std::uint32_t>(*count);
  return request;
}

std::unexpected<Error> bad_devices(std::string_view text, std::string_view example) {
  return fail(Errc::kBadValue,
              fmt::format("Invalid generic resource (gres) specification: cannot read {}", in_quotes(text)),
              fmt::format("write one such as {}", example));
}

}  // namespace

std::uint32_t count_gpus(const HostShare& share) {
  return static_cast<std::uint32_t>(std::ranges::count(share.devices, kGpu, &DeviceShare::kind));
}

Totals totals_of(const Allocation& allocation) {
  Totals totals;
  for (const HostShare& share : allocation) {
    ++totals.nodes;
    totals.tasks += share.tasks;
    totals.cpus += share.cpus;
    totals.memory += share.memory;
    for (const DeviceShare& device : share.devices) totals.gpus += device.kind == kGpu && device.shards == 0 ? 1 : 0;
  }
  return totals;
}

std::vector<std::string> host_names(const Allocation& allocation) {
  std::vector<std::string> names;
  names.reserve(allocation.size());
  for (const HostShare& share : allocation) names.push_back(share.host);
  return names;
}

std::string hostlist_of(const Allocation& allocation) { return compress_hostlist(host_names(allocation)); }

const HostShare* share_on(const Allocation& allocation, std::string_view host) {
  const auto share = std::ranges::find(allocation, host, &HostShare::host);
  return share == allocation.end() ? nullptr : &*share;
}

Result<std::vector<DeviceRequest>> parse_gres(std::string_view text) {
  std::vector<DeviceRequest> requests;
  if (equals_ignoring_case(text, "none")) return std::vector{DeviceRequest{.kind = std::string(kGpu)}};
  for (const std::string& item : split_list(text)) {
    const bool prefixed = item.starts_with("gres:") || item.starts_with("gres/");
    const auto [kind, rest] = cut(std::string_view(item).substr(prefixed ? 5 : 0), ':');
    const auto request = parse_type_and_count(kind, rest);
    if (kind.empty() || !request) return bad_devices(item, "gpu:2 or gpu:a100:2");
    requests.push_back(*request);
  }
  return requests;
}

Result<std::vector<DeviceRequest>> parse_gpus(std::string_view text, DeviceScope scope) {
  std::vector<DeviceRequest> requests;
  for (const std::string& item : split_list(text)) {
    auto request = parse_type_and_count(kGpu, item);
    if (!request) return bad_devices(item, "2 or a100:2");
    request->scope = scope;
    requests.push_back(*request);
  }
  if (requests.empty()) return bad_devices(text, "2 or a100:2");
  return requests;
}

}  // namespace muster
