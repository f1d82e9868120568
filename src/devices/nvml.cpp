#include "devices/nvml.h"

#include <dlfcn.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>

#include <fmt/core.h>

#include "devices/pci.h"
#include "devices/sysfs.h"

namespace muster::devices::nvml {
namespace {

constexpr std::uint64_t kXidEvent = 0x8;
constexpr unsigned kVolatileCounter = 0;

using Text = std::array<char, 96>;

std::string to_string(const Text& text) { return {text.data(), ::strnlen(text.data(), text.size())}; }

std::string address_of(const std::optional<PciInfo>& pci) {
  return pci ? format_pci_address(pci->domain, pci->bus, pci->device) : "";
}

ino_t inode_of(const std::string& path) {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 ? status.st_ino : 0;
}

std::unexpected<Error> explain(Code code) {
  switch (code) {
    case Code::kNoDriver:
      return fail(Errc::kSystem, "the NVIDIA driver is not loaded", "run 'modprobe nvidia', and see the kernel's log");
    case Code::kMismatch:
      return fail(Errc::kSystem, "the NVIDIA driver and its libraries are of different versions",
                  "reboot, or reload the driver, to finish its upgrade");
    case Code::kNoPermission:
      return fail(Errc::kDenied, "this user may not use the NVIDIA driver", "check the mode of /dev/nvidiactl");
    default:
      return fail(Errc::kSystem, fmt::format("NVML does not start: error {}", static_cast<int>(code)),
                  "see what nvidia-smi and the kernel's log say");
  }
}

}  // namespace

// A look-up costs far less than the call into the driver that follows it.
template <class... Arguments>
Code Library::call(const char* function, Arguments... arguments) const {
  void* const address = ::dlsym(library_, function);
  return address ? reinterpret_cast<Code (*)(Arguments...)>(address)(arguments...) : Code::kNoFunction;
}

template <class Value, class... Arguments>
std::optional<Value> Library::get(const char* function, Arguments... arguments) const {
  Value value{};
  return call(function, arguments..., &value) == Code::kSuccess ? std::optional(value) : std::nullopt;
}

std::string Library::text(const char* function, Handle device) const {
  Text buffer{};
  return call(function, device, buffer.data(), unsigned{sizeof buffer}) == Code::kSuccess ? to_string(buffer) : "";
}

Result<std::unique_ptr<Library>> Library::load(const std::string& sysroot) {
  const std::string name = (sysroot.empty() ? "" : sysroot + "/") + "libnvidia-ml.so.1";
  void* const opened = ::dlopen(name.c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (opened == nullptr) {
    return fail(Errc::kNotFound, fmt::format("NVIDIA GPUs have no readings or health checks: {}", ::dlerror()),
                "install the NVML library that goes with the driver");
  }
  std::unique_ptr<Library> library(new Library(opened));
  if (const Code code = library->call("nvmlInit_v2"); code != Code::kSuccess) return explain(code);
  library->started_ = true;
  if (Dl_info file{}; ::dladdr(::dlsym(opened, "nvmlInit_v2"), &file) != 0) library->path_ = file.dli_fname;
  library->inode_ = inode_of(library->path_);
  library->events_ = library->get<EventSet>("nvmlEventSetCreate").value_or(nullptr);
  return library;
}

Library::~Library() {
  if (events_) call("nvmlEventSetFree", events_);
  if (started_) call("nvmlShutdown");
  ::dlclose(library_);
}

bool Library::was_replaced() const { return inode_of(path_) != inode_; }

std::string Library::driver_version() const {
  Text buffer{};
  call("nvmlSystemGetDriverVersion", buffer.data(), unsigned{sizeof buffer});
  return to_string(buffer);
}

std::optional<std::vector<Handle>> Library::gpus() const {
  const auto count = get<unsigned>("nvmlDeviceGetCount_v2");
  if (!count) return std::nullopt;
  std::vector<Handle> handles;
  for (unsigned index = 0; index < *count; ++index) {
    if (const auto handle = get<Handle>("nvmlDeviceGetHandleByIndex_v2", index)) handles.push_back(*handle);
  }
  return handles;
}

std::optional<unsigned> Library::minor_number(Handle gpu) const {
  return get<unsigned>("nvmlDeviceGetMinorNumber", gpu);
}

std::string Library::pci_address(Handle gpu) const { return address_of(get<PciInfo>("nvmlDeviceGetPciInfo_v3", gpu)); }

std::string Library::capability(Handle gpu) const {
  int major{};
  const auto minor = get<int>("nvmlDeviceGetCudaComputeCapability", gpu, &major);
  return minor ? fmt::format("{}.{}", major, *minor) : "";
}

std::optional<std::vector<Slice>> Library::slices(Handle gpu) const {
  unsigned enabled{};
  if (!get<unsigned>("nvmlDeviceGetMigMode", gpu, &enabled) || enabled == 0) return std::nullopt;
  std::vector<Slice> found;
  const unsigned places = get<unsigned>("nvmlDeviceGetMaxMigDeviceCount", gpu).value_or(0);
  for (unsigned place = 0; place < places; ++place) {
    const auto handle = get<Handle>("nvmlDeviceGetMigDeviceHandleByIndex", gpu, place);
    if (!handle) continue;
    const auto gpu_instance = get<unsigned>("nvmlDeviceGetGpuInstanceId", *handle);
    const auto compute_instance = get<unsigned>("nvmlDeviceGetComputeInstanceId", *handle);
    if (gpu_instance && compute_instance) found.push_back({*handle, *gpu_instance, *compute_instance});
  }
  return found;
}

std::vector<std::string> Library::link_ends(Handle gpu) const {
  constexpr unsigned kMostLinks = 18;
  constexpr unsigned kSwitchType = 2;
  std::vector<std::string> ends;
  for (unsigned link = 0; link < kMostLinks; ++link) {
    if (get<unsigned>("nvmlDeviceGetNvLinkState", gpu, link) != 1U) continue;
    std::string end = get<unsigned>("nvmlDeviceGetNvLinkRemoteDeviceType", gpu, link) == kSwitchType
                          ? kSwitch
                          : address_of(get<PciInfo>("nvmlDeviceGetNvLinkRemotePciInfo_v2", gpu, link));
    if (!end.empty() && std::ranges::find(ends, end) == ends.end()) ends.push_back(std::move(end));
  }
  return ends;
}

// A GPU's identity comes from the library's memory, but this has to ask the GPU.
Code Library::state(Handle gpu) const {
  Memory unused;
  return call("nvmlDeviceGetMemoryInfo", gpu, &unused);
}

std::optional<Memory> Library::memory(Handle device) const {
  // The older call counts the driver's reserve as used.
  if (const auto exact = get<MemoryV2>("nvmlDeviceGetMemoryInfo_v2", device))
    return Memory{.total = exact->total, .free = exact->free, .used = exact->used};
  return get<Memory>("nvmlDeviceGetMemoryInfo", device);
}

std::optional<unsigned> Library::load_percent(Handle device) const {
  const auto rates = get<Utilization>("nvmlDeviceGetUtilizationRates", device);
  return rates && rates->gpu <= 100 ? std::optional(rates->gpu) : std::nullopt;
}

std::optional<int> Library::celsius(Handle gpu) const {
  if (const auto temperature = get<Temperature>("nvmlDeviceGetTemperatureV", gpu)) return temperature->celsius;
  return get<unsigned>("nvmlDeviceGetTemperature", gpu, Temperature{}.sensor);
}

std::optional<unsigned> Library::milliwatts(Handle gpu) const { return get<unsigned>("nvmlDeviceGetPowerUsage", gpu); }

std::optional<std::uint64_t> Library::corrected_errors(Handle gpu) const {
  return get<std::uint64_t>("nvmlDeviceGetTotalEccErrors", gpu, 0U, kVolatileCounter);
}

std::optional<std::uint64_t> Library::uncorrected_errors(Handle gpu) const {
  return get<std::uint64_t>("nvmlDeviceGetTotalEccErrors", gpu, 1U, kVolatileCounter);
}

Code Library::add_processes(const char* function, Handle device, std::vector<DeviceProcess>& found) const {
  constexpr unsigned kSpare = 16;  // More may start between two calls.
  std::vector<ProcessInfo> entries;
  unsigned count = 0;
  Code code = Code::kTooSmall;
  for (int tries = 0; tries < 3 && code == Code::kTooSmall; ++tries) {
    count += kSpare;
    entries.resize(count);
    code = call(function, device, &count, entries.data());
  }
  if (code != Code::kSuccess) return code;
  entries.resize(std::min<std::size_t>(count, entries.size()));
  for (const ProcessInfo& entry : entries) {
    if (std::ranges::find(found, entry.pid, &DeviceProcess::pid) != found.end()) continue;
    found.push_back({.pid = entry.pid});
    if (entry.memory != UINT64_MAX) found.back().memory = from_bytes(entry.memory);
  }
  return code;
}

std::vector<DeviceProcess> Library::processes(Handle device) const {
  std::vector<DeviceProcess> found;
  if (add_processes("nvmlDeviceGetComputeRunningProcesses_v3", device, found) == Code::kNoFunction)
    add_processes("nvmlDeviceGetComputeRunningProcesses_v2", device, found);
  if (add_processes("nvmlDeviceGetGraphicsRunningProcesses_v3", device, found) == Code::kNoFunction)
    add_processes("nvmlDeviceGetGraphicsRunningProcesses_v2", device, found);
  return found;
}

std::string Library::repair_fault(Handle gpu) const {
  unsigned corrected{};
  unsigned uncorrected{};
  unsigned pending{};
  if (const auto failed = get<unsigned>("nvmlDeviceGetRemappedRows", gpu, &corrected, &uncorrected, &pending)) {
    if (*failed != 0) return "a bad row of memory could not be remapped";
    return pending != 0 ? "a bad row of memory awaits a reset" : "";
  }
  return get<unsigned>("nvmlDeviceGetRetiredPagesPendingStatus", gpu) == 1U ? "a bad page of memory awaits a reset"
                                                                            : "";
}

void Library::watch(Handle gpu) {
  if (events_) call("nvmlDeviceRegisterEvents", gpu, kXidEvent, events_);
}

std::optional<Event> Library::next_xid() const {
  Event event;
  if (!events_ || call("nvmlEventSetWait_v2", events_, &event, 0U) != Code::kSuccess) return std::nullopt;
  return event;
}

}  // namespace muster::devices::nvml
