#pragma once

#include <sys/types.h>

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "model/telemetry.h"

// NVIDIA's management library, loaded at run time so that Muster builds and runs without it.
namespace muster::devices::nvml {

enum class Code : int {
  kSuccess = 0,
  kNoPermission = 4,
  kTooSmall = 7,
  kNoDriver = 9,
  kLost = 15,
  kResetRequired = 16,
  kMismatch = 18,
  kNoFunction = 13,
};

using Handle = struct OpaqueDevice*;
using EventSet = struct OpaqueEventSet*;

inline constexpr unsigned kWholeGpu = 0xffffffff;

// These have the layouts of the library's own structures.
struct PciInfo {
  std::array<char, 16> old_bus_id{};
  unsigned domain{};
  unsigned bus{};
  unsigned device{};
  unsigned device_id{};
  unsigned subsystem_id{};
  std::array<char, 32> bus_id{};
};

struct Memory {
  std::uint64_t total{};
  std::uint64_t free{};
  std::uint64_t used{};
};

struct MemoryV2 {
  unsigned version = sizeof(MemoryV2) | (2U << 24);
  std::uint64_t total{};
  std::uint64_t reserved{};
  std::uint64_t free{};
  std::uint64_t used{};
};

struct Utilization {
  unsigned gpu{};
  unsigned memory{};
};

struct Temperature {
  unsigned version = sizeof(Temperature) | (1U << 24);
  unsigned sensor{};
  int celsius{};
};

struct ProcessInfo {
  unsigned pid{};
  std::uint64_t memory{};
  unsigned gpu_instance{};
  unsigned compute_instance{};
};

struct Event {
  Handle device{};
  std::uint64_t type{};
  std::uint64_t xid{};
  unsigned gpu_instance{};
  unsigned compute_instance{};
};

struct Slice {
  Handle handle{};
  unsigned gpu_instance{};
  unsigned compute_instance{};
};

// Whatever a GPU, or a library of that age, does not support is absent or empty.
class Library {
 public:
  // Errc::kNotFound if it is not installed. With a sysroot, only the file at the top of that is tried.
  [[nodiscard]] static Result<std::unique_ptr<Library>> load(const std::string& sysroot);

  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;
  ~Library();

  // After an upgrade this one goes on working, while new processes get one that may not match the driver.
  [[nodiscard]] bool was_replaced() const;

  [[nodiscard]] std::string driver_version() const;
  [[nodiscard]] std::optional<std::vector<Handle>> gpus() const;  // Without those that do not answer.

  [[nodiscard]] std::string uuid(Handle device) const { return text("nvmlDeviceGetUUID", device); }
  [[nodiscard]] std::string name(Handle device) const { return text("nvmlDeviceGetName", device); }
  [[nodiscard]] std::string serial(Handle gpu) const { return text("nvmlDeviceGetSerial", gpu); }
  [[nodiscard]] std::optional<unsigned> minor_number(Handle gpu) const;
  [[nodiscard]] std::string pci_address(Handle gpu) const;
  [[nodiscard]] std::string capability(Handle gpu) const;                    // "8.0"
  [[nodiscard]] std::optional<std::vector<Slice>> slices(Handle gpu) const;  // Absent unless MIG is on.

  static constexpr const char* kSwitch = "NVSwitch";
  [[nodiscard]] std::vector<std::string> link_ends(Handle gpu) const;  // Each a PCI address, or kSwitch.

  [[nodiscard]] Code state(Handle gpu) const;
  [[nodiscard]] std::optional<Memory> memory(Handle device) const;
  [[nodiscard]] std::optional<unsigned> load_percent(Handle device) const;
  [[nodiscard]] std::optional<int> celsius(Handle gpu) const;
  [[nodiscard]] std::optional<unsigned> milliwatts(Handle gpu) const;
  [[nodiscard]] std::optional<std::uint64_t> corrected_errors(Handle gpu) const;  // Since the driver was loaded.
  [[nodiscard]] std::optional<std::uint64_t> uncorrected_errors(Handle gpu) const;
  [[nodiscard]] std::vector<DeviceProcess> processes(Handle device) const;

  // Bad memory that awaits a reset or is beyond repair, in words. Slow.
  [[nodiscard]] std::string repair_fault(Handle gpu) const;

  void watch(Handle gpu);
  [[nodiscard]] std::optional<Event> next_xid() const;

 private:
  explicit Library(void* library) : library_(library) {}

  template <class... Arguments>
  Code call(const char* function, Arguments... arguments) const;
  template <class Value, class... Arguments>
  std::optional<Value> get(const char* function, Arguments... arguments) const;
  std::string text(const char* function, Handle device) const;
  Code add_processes(const char* function, Handle device, std::vector<DeviceProcess>& found) const;

  void* library_;
  bool started_{};
  std::string path_;
  ino_t inode_{};
  EventSet events_{};
};

}  // namespace muster::devices::nvml
