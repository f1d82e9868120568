#include "containers/device_access.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/files.h"
#include "base/saved_text.h"
#include "base/text.h"
#include "containers/document.h"

namespace muster::containers {
namespace {

constexpr std::size_t kSpecBytes = 16 << 20;

template <class T>
void add_once(std::vector<T>& list, T item) {
  if (std::ranges::count(list, item) == 0) list.push_back(std::move(item));
}

std::size_t sysroot_length(std::string_view node) {
  const std::size_t found = node.rfind("/dev/");
  return found == std::string_view::npos ? 0 : found;
}

std::string usual_path(const std::string& node) { return node.substr(sysroot_length(node)); }

// The strongest first: /run overrides /etc.
std::vector<Document> read_specs(const std::string& sysroot, std::vector<std::string>& warnings) {
  std::vector<Document> specs;
  for (const std::string& folder : {sysroot + "/run/cdi", sysroot + "/etc/cdi"}) {
    std::vector<std::string> names = list_folder(folder);
    std::ranges::sort(names);
    for (const std::string& name : names) {
      if (!name.ends_with(".json") && !name.ends_with(".yaml")) continue;
      const std::string path = absolute_path(name, folder);
      const Result<std::string> bytes = read_file(path, kSpecBytes);
      Result<Document> spec = bytes ? parse_document(clean_saved_text(*bytes).text) : std::unexpected(bytes.error());
      if (spec) {
        specs.push_back(*std::move(spec));
      } else {
        warnings.push_back(fmt::format("the CDI spec {} is passed over: {}", in_quotes(path), spec.error().cause));
      }
    }
  }
  return specs;
}

// A spec's numbering may be out of date, so entries are known by their nodes. Of those that have all of the device's,
// the smallest is its own: the others are "all", or slices of it.
const Document* entry_for(const DeviceInfo& device, const Document& spec) {
  const Document* best = nullptr;
  const auto nodes_of = [](const Document& entry) -> auto& { return entry["containerEdits"]["deviceNodes"].items; };
  for (const Document& entry : spec["devices"].items) {
    if (entry["name"].text == device.id) return &entry;
    const auto listed = [&](const std::string& node) {
      return std::ranges::any_of(nodes_of(entry),
                                 [&](const Document& n) { return n["path"].text == usual_path(node); });
    };
    if (entry["name"].text == "all" || device.nodes.empty() || !std::ranges::any_of(device.nodes, listed)) continue;
    if (device.vendor == Vendor::kNvidia && !std::ranges::all_of(device.nodes, listed)) continue;
    if (best == nullptr || nodes_of(entry).size() < nodes_of(*best).size()) best = &entry;
  }
  return best;
}

void add_edits(const Document& edits, DeviceAccess& access) {
  for (std::string& entry : edits["env"].texts()) add_once(access.environment, std::move(entry));
  for (const Document& given : edits["mounts"].items) {
    Mount mount{.source = given["type"].text == kTmpfs ? std::string(kTmpfs) : given["hostPath"].text,
                .target = given["containerPath"].text};
    if (std::ranges::count(given["options"].texts(), "ro") != 0) mount.flags.emplace_back("ro");
    add_once(access.mounts, std::move(mount));
  }
  for (const Document& hook : edits["hooks"].items) {
    add_once(access.hooks, {hook["hookName"].text, hook["path"].text, hook["args"].texts(), hook["env"].texts()});
  }
}

bool add_cdi(const DeviceInfo& device, std::span<const Document> specs, DeviceAccess& access) {
  for (const Document& spec : specs) {
    const Document* entry = entry_for(device, spec);
    if (entry == nullptr) continue;
    add_once(access.cdi_names, fmt::format("{}={}", spec["kind"].text, (*entry)["name"].text));
    add_edits(spec["containerEdits"], access);
    add_edits((*entry)["containerEdits"], access);
    return true;
  }
  return false;
}

}  // namespace

DeviceAccess access_to(std::span<const DeviceInfo> devices) {
  DeviceAccess access;
  for (const DeviceInfo& device : devices) {
    for (const std::string& node : device.nodes) add_once(access.nodes, {node, usual_path(node)});
    for (const std::string& node : device.shared_nodes) {
      if (path_exists(node)) add_once(access.nodes, {node, usual_path(node)});
    }
  }
  if (access.nodes.empty()) return access;
  const std::string& first = access.nodes.front().source;
  const std::vector<Document> specs = read_specs(first.substr(0, sysroot_length(first)), access.warnings);
  for (const DeviceInfo& device : devices) {
    if (!add_cdi(device, specs, access) && device.vendor == Vendor::kNvidia) access.without_driver.push_back(device.id);
  }
  return access;
}

}  // namespace muster::containers
