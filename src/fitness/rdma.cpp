#include "fitness/rdma.h"

#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <cstring>

#include <fmt/core.h>

#include "base/files.h"
#include "base/limits.h"
#include "base/text.h"
#include "fitness/accounts.h"
#include "fitness/findings.h"
#include "fitness/hardware.h"

namespace muster::fitness {
namespace {

constexpr const char* kDevices = "/sys/class/infiniband";

Check check_port(const std::string& device, std::uint32_t port) {
  const std::string ports = fmt::format("{}/{}/ports", in_sysroot(kDevices), device);
  const std::string text = system_text(fmt::format("{}/{}/state", ports, port));  // "4: ACTIVE"
  if (text.empty()) {
    std::vector<std::string> numbers = list_folder(ports);
    std::ranges::sort(numbers);
    return failure("rdma", fmt::format("{} has no port {}", device, port),
                   fmt::format("set this host's rdma port to one of: {}", some_of(numbers)));
  }
  const std::string_view state = trim(cut(text, ':').second.value_or(text));
  std::string found = fmt::format("port {} of {} is {}", port, device, state);
  if (state == "ACTIVE") return pass("rdma", std::move(found));
  return failure("rdma", found + ", not ACTIVE",
                 state == "DOWN" ? "check its cable and the switch, and bring its interface up"
                                 : "check that a subnet manager runs on the fabric");
}

}  // namespace

Check check_rdma_port(const RdmaRule& rule) {
  std::vector<std::string> devices = list_folder(in_sysroot(kDevices));
  std::ranges::sort(devices);
  if (devices.empty())
    return failure("rdma", "the host has no RDMA device",
                   "load the adapter's driver, or set rdma = false for this host");
  if (rule.device.empty()) {
    for (const std::string& device : devices) {
      if (Check check = check_port(device, rule.port); check.grade == Grade::kPass) return check;
    }
    return check_port(devices.front(), rule.port);
  }
  if (std::ranges::count(devices, rule.device) > 0) return check_port(rule.device, rule.port);
  return failure("rdma", fmt::format("there is no device {}", rule.device),
                 fmt::format("set this host's rdma device to one of: {}", some_of(devices)));
}

Check check_locked_memory(Mebibytes buffer, const std::string& admin, bool filled) {
  rlimit limit{};
  ::getrlimit(RLIMIT_MEMLOCK, &limit);
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_MEMLOCK, &limit);
  if (const Result<> changed = become_ordinary_user(admin); !changed)
    return warning(kLockedMemoryCheck, "not tried: " + changed.error().cause, "run the check as an ordinary user");

  const std::size_t bytes = buffer.value * limits::kMebibyte;
  void* memory = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory != MAP_FAILED && ::mlock2(memory, bytes, filled ? 0 : MLOCK_ONFAULT) == 0)
    return pass(kLockedMemoryCheck, fmt::format("an ordinary user can lock {}", format_memory(buffer)));

  const std::string cause = std::strerror(errno);
  const std::string refusal = fmt::format("an ordinary user cannot lock {}", format_memory(buffer));
  if (limit.rlim_max >= bytes)
    return failure(kLockedMemoryCheck, fmt::format("{}: {}", refusal, cause),
                   "free memory, or require a smaller buffer");
  return failure(kLockedMemoryCheck, fmt::format("{}: the limit is {} KiB", refusal, limit.rlim_max / 1024),
                 "start musterd with LimitMEMLOCK=infinity, and raise memlock in /etc/security/limits.conf");
}

}  // namespace muster::fitness
