#include <algorithm>
#include <array>
#include <map>

#include <fmt/core.h>

#include "base/files.h"
#include "base/text.h"
#include "devices/nvml.h"
#include "devices/source.h"
#include "devices/sysfs.h"
#include "devices/tool.h"

namespace muster::devices {
namespace {

constexpr const char* kLost = "the GPU has stopped answering";

// Empty for one that leaves the GPU fit for use.
std::string describe_xid(std::uint64_t xid) {
  constexpr auto kOfTheApplication = std::to_array<std::uint64_t>({13, 31, 43, 45, 68, 109});
  // Of errors that were corrected or contained. Any lasting harm shows in the GPU's state.
  constexpr auto kNotices = std::to_array<std::uint64_t>({63, 92, 94, 121});
  constexpr auto kMeanings = std::to_array<std::pair<std::uint64_t, std::string_view>>({
      {48, "double-bit ECC error"},
      {64, "bad memory could not be set aside"},
      {74, "NVLink error"},
      {79, "the GPU has fallen off the bus"},
      {95, "uncontained ECC error"},
      {119, "the GPU's firmware does not answer"},
      {120, "error in the GPU's firmware"},
  });
  if (std::ranges::count(kOfTheApplication, xid) + std::ranges::count(kNotices, xid) > 0) return "";
  for (const auto& [number, meaning] : kMeanings) {
    if (number == xid) return fmt::format("Xid {}: {}", xid, meaning);
  }
  return fmt::format("Xid {}", xid);
}

// "NVIDIA A100-SXM4-40GB MIG 1g.5gb+me" gives "1g.5gb_me".
std::string profile_of(std::string_view slice_name) {
  const std::size_t at = slice_name.rfind("MIG ");
  std::string profile = at == std::string_view::npos ? "mig" : to_lower(slice_name.substr(at + 4));
  std::ranges::replace_if(profile, [](char c) { return c != '.' && !is_digit(c) && (c < 'a' || c > 'z'); }, '_');
  return profile;
}

// What a job can be given: a GPU, or a slice of one.
struct Unit {
  Sighting sighting;
  nvml::Handle handle{};
  unsigned gpu_instance = nvml::kWholeGpu;
};

struct Gpu {
  std::string uuid;
  nvml::Handle handle{};  // Null if NVML does not show it.
  std::vector<Unit> units;
  bool sliced{};
  std::string repair_fault;
  std::string fault;
};

struct Incident {
  std::string fault;
  TimePoint time;
};

class Nvidia final : public Source {
 public:
  explicit Nvidia(const Machine& machine) : machine_(&machine) {}

  void find(std::span<const PciCard> cards, Survey& survey) override {
    take_events();
    std::map<std::string, Gpu> before = std::exchange(gpus_, {});
    const std::vector<std::string> addresses = check_drivers(cards, survey);
    if (addresses != addresses_ || (library_ && library_->was_replaced())) library_.reset();
    addresses_ = addresses;
    if (addresses.empty()) return;

    const Result<> asked = ask_library();
    if (!asked && !machine_->files_only)
      survey.problems.push_back({Vendor::kNvidia, asked.error().cause, asked.error().remedy});
    load_failure_ = asked ? "" : asked.error().cause;
    std::vector<std::string> unnamed;
    for (const std::string& address : addresses) {
      if (!gpus_.contains(address) && !add_unasked(address, before, asked)) unnamed.push_back(address);
    }
    if (!unnamed.empty()) {
      survey.problems.push_back(
          {Vendor::kNvidia, "the NVIDIA driver cannot identify " + cards_at(unnamed), "see the kernel's log"});
    }
    make_memory_node();
    shared_nodes_ = shared_nodes();
    report(survey);
  }

  void read(Devices::Readings& readings) override {
    if (addresses_.empty()) return;
    const bool events = take_events();
    const bool thorough = slow_checks_.is_due() || events;
    if (std::exchange(incident_is_new_, false) || library_has_changed(thorough) || shared_nodes() != shared_nodes_)
      readings.look_again = true;
    for (auto& [address, gpu] : gpus_) {
      if (!machine_->bus.has(address)) readings.look_again = true;
      DeviceReading common{.link = machine_->bus.link_of(address)};
      if (gpu.handle) {
        common.celsius = library_->celsius(gpu.handle);
        common.milliwatts = library_->milliwatts(gpu.handle);
        common.corrected_errors = library_->corrected_errors(gpu.handle);
        common.uncorrected_errors = library_->uncorrected_errors(gpu.handle);
        if (thorough || !gpu.repair_fault.empty()) gpu.repair_fault = library_->repair_fault(gpu.handle);
        if (fault_of(gpu, common.uncorrected_errors) != gpu.fault) readings.look_again = true;
      }
      for (const Unit& unit : gpu.units) readings.devices.push_back(read_unit(unit, common));
    }
    if (thorough && library_ && library_->gpus().value_or(std::vector<nvml::Handle>{}).size() != answering_)
      readings.look_again = true;
  }

 private:
  [[nodiscard]] std::string driver_folder() const { return machine_->sysroot + "/proc/driver/nvidia"; }

  [[nodiscard]] std::vector<std::string> shared_nodes() const {
    return machine_->nodes({"nvidiactl", "nvidia-uvm", "nvidia-uvm-tools", "nvidia-modeset"});
  }

  // Returns the addresses of the GPUs that NVIDIA's driver has.
  std::vector<std::string> check_drivers(std::span<const PciCard> cards, Survey& survey) const {
    std::vector<std::string> driven = list_folder(driver_folder() + "/gpus");
    std::vector<std::string> undriven;
    std::string other;
    for (const PciCard& card : cards) {
      if (std::ranges::count(driven, card.address) > 0) continue;
      (card.driver == "nvidia" ? driven : undriven).push_back(card.address);
      if (card.driver != "nvidia" && !card.driver.empty()) other = fmt::format(", but {}", card.driver);
    }
    if (!undriven.empty()) {
      survey.problems.push_back({Vendor::kNvidia, fmt::format("no NVIDIA driver for {}{}", cards_at(undriven), other),
                                 "install NVIDIA's driver for this kernel, and load it"});
    }
    std::ranges::sort(driven);
    return driven;
  }

  Result<> ask_library() {
    if (machine_->files_only) return fail(Errc::kSystem, "NVML was not asked");
    auto handles = library_ ? library_->gpus() : std::nullopt;
    if (!handles) {
      library_.reset();
      watched_.clear();
      MUSTER_ASSIGN(library_, nvml::Library::load(machine_->sysroot));
      handles = library_->gpus();
    }
    answering_ = handles ? handles->size() : 0;
    if (!handles) return fail(Errc::kSystem, "NVML cannot count the GPUs", "see what nvidia-smi says");
    for (nvml::Handle handle : *handles) add_asked(handle);
    return {};
  }

  [[nodiscard]] DeviceInfo describe(const std::string& uuid, const std::string& model, const std::string& address,
                                    std::uint64_t minor) const {
    const std::string version =
        library_ ? library_->driver_version() : read_text(machine_->sysroot + "/sys/module/nvidia/version");
    return {.id = uuid,
            .kind = std::string(kGpu),
            .vendor = Vendor::kNvidia,
            .type = type_of_model(model),
            .model = model,
            .pci_address = address,
            .driver = std::string(trim("nvidia " + version)),
            .nodes = {fmt::format("{}/dev/nvidia{}", machine_->sysroot, minor)}};
  }

  void add_asked(nvml::Handle handle) {
    Gpu gpu{.uuid = library_->uuid(handle), .handle = handle, .repair_fault = library_->repair_fault(handle)};
    const std::string address = library_->pci_address(handle);
    const std::string model = library_->name(handle);
    const auto minor = library_->minor_number(handle);
    if (gpu.uuid.empty() || address.empty() || model.empty() || !minor) return;
    if (watched_.insert(handle).second) library_->watch(handle);
    gpu.fault = fault_of(gpu, library_->uncorrected_errors(handle));
    if (gpu.fault == kLost) return;  // What it was is better known from before.

    Sighting whole{.info = describe(gpu.uuid, model, address, *minor)};
    whole.info.serial = library_->serial(handle);
    whole.info.capability = library_->capability(handle);
    if (const auto memory = library_->memory(handle)) whole.info.memory = from_bytes(memory->total);
    const auto slices = library_->slices(handle);
    gpu.sliced = slices.has_value();
    if (slices) gpu.units = slice_up(whole.info, *minor, *slices);
    if (gpu.units.empty()) {
      whole.links = links_of(handle, address);
      if (slices) mark(whole.info, Health::kUnknown, "MIG is on, but the GPU has no slices");
      gpu.units.push_back({std::move(whole), handle});
    }
    gpus_[address] = std::move(gpu);
  }

  [[nodiscard]] std::vector<std::string> links_of(nvml::Handle handle, const std::string& address) const {
    std::vector<std::string> links;
    for (const std::string& end : library_->link_ends(handle)) {
      // An older library names a switch only by its address.
      const bool is_gpu = std::ranges::count(addresses_, end) > 0;
      links.push_back(is_gpu ? link_between(address, end) : end);
    }
    return links;
  }

  [[nodiscard]] std::vector<Unit> slice_up(const DeviceInfo& whole, unsigned minor,
                                           const std::vector<nvml::Slice>& slices) const {
    const Properties caps = Properties::read(driver_folder() + "-caps/mig-minors", ' ');
    std::vector<Unit> units;
    for (const nvml::Slice& slice : slices) {
      DeviceInfo info = whole;
      info.id = library_->uuid(slice.handle);
      if (info.id.empty()) continue;
      info.parent = whole.id;
      info.model = library_->name(slice.handle);
      info.type += "_" + profile_of(info.model);
      const auto memory = library_->memory(slice.handle);
      info.memory = memory ? std::optional(from_bytes(memory->total)) : std::nullopt;
      const std::string instance = fmt::format("gpu{}/gi{}", minor, slice.gpu_instance);
      for (const std::string& key :
           {instance + "/access", fmt::format("{}/ci{}/access", instance, slice.compute_instance)}) {
        if (const auto cap = caps.number(key)) {
          info.nodes.push_back(fmt::format("{}/dev/nvidia-caps/nvidia-cap{}", machine_->sysroot, *cap));
        } else {
          mark(info, Health::kUnknown, "the driver lists no device node for " + key);
        }
      }
      units.push_back({{.info = std::move(info)}, slice.handle, slice.gpu_instance});
    }
    return units;
  }

  // For a GPU that NVML does not show, from what was known of it or from /proc. False if neither can name it.
  bool add_unasked(const std::string& address, std::map<std::string, Gpu>& before, const Result<>& asked) {
    const Properties facts = Properties::read(fmt::format("{}/gpus/{}/information", driver_folder(), address), ':');
    if (facts.text("GPU Excluded") == "Yes") return true;
    const std::string uuid = facts.text("GPU UUID");
    const auto minor = facts.number("Device Minor");
    if (minor && is_denied(fmt::format("{}/dev/nvidia{}", machine_->sysroot, *minor))) return true;
    const bool named = uuid.starts_with("GPU-") && !uuid.contains('?');

    Gpu gpu{.uuid = uuid};
    if (const auto known = before.find(address); known != before.end() && (!named || known->second.uuid == uuid)) {
      gpu = std::move(known->second);
    } else if (named && minor) {
      gpu.units.push_back({.sighting = {.info = describe(uuid, facts.text("Model"), address, *minor)}});
    } else {
      return false;
    }
    gpu.handle = nullptr;
    if (asked) gpu.fault = kLost;  // Otherwise any fault from before stands.
    // CUDA works without NVML, but not with a driver that NVML refuses.
    const bool usable = asked || asked.error().code == Errc::kNotFound;
    for (Unit& unit : gpu.units) {
      unit.handle = nullptr;
      unit.sighting.info.health = usable ? Health::kWell : Health::kUnknown;
      unit.sighting.info.fault = usable ? "" : asked.error().cause;
    }
    gpus_[address] = std::move(gpu);
    return true;
  }

  [[nodiscard]] std::string fault_of(const Gpu& gpu, std::optional<std::uint64_t> uncorrected) const {
    const nvml::Code state = library_->state(gpu.handle);
    if (state == nvml::Code::kLost) return kLost;
    if (state == nvml::Code::kResetRequired) return "the GPU needs a reset";
    if (uncorrected > 0U) return fmt::format("uncorrected ECC errors: {}", *uncorrected);
    return gpu.repair_fault;
  }

  // CUDA has this node made on first use, which it cannot do from inside a container.
  void make_memory_node() {
    if (!machine_->nodes({"nvidia-uvm"}).empty() || std::exchange(asked_for_node_, true)) return;
    const std::string program = machine_->program("nvidia-modprobe");
    if (program.empty()) return;
    Tool tool(Seconds{5});
    tool.start({program, "--unified-memory", "--create-nvidia-device-file=0"});
    (void)tool.wait();  // If it fails, read() sees the node when CUDA does make it.
  }

  void report(Survey& survey) const {
    // CUDA's numbers follow the bus only while every GPU is whole and answers.
    const bool by_number = gpus_.size() == addresses_.size() && std::ranges::none_of(gpus_, [](const auto& entry) {
                             return entry.second.sliced || entry.second.fault == kLost;
                           });
    std::size_t number = 0;
    for (const auto& [address, gpu] : gpus_) {
      for (const Unit& unit : gpu.units) {
        DeviceInfo& info = survey.sightings.emplace_back(unit.sighting).info;
        info.selector = by_number ? std::to_string(number++) : info.id;
        info.shared_nodes = shared_nodes_;
        mark(info, Health::kFailed, gpu.fault);
        // A dismissed event must not hide a fault that lasts, so that one comes first.
        if (const auto incident = incidents_.find(info.id); incident != incidents_.end() && gpu.fault.empty()) {
          mark(info, Health::kFailed, incident->second.fault);
          info.fault_time = incident->second.time;
        }
      }
    }
  }

  // Returns whether there were any.
  bool take_events() {
    constexpr int kMostAtOnce = 256;
    int taken = 0;
    for (; library_ && taken < kMostAtOnce; ++taken) {
      const auto event = library_->next_xid();
      if (!event) break;
      if (const std::string fault = describe_xid(event->xid); !fault.empty()) blame(*event, fault);
    }
    return taken > 0;
  }

  void blame(const nvml::Event& event, const std::string& fault) {
    for (const auto& [address, gpu] : gpus_) {
      if (gpu.handle != event.device) continue;
      for (const Unit& unit : gpu.units) {
        if (gpu.sliced && event.gpu_instance != nvml::kWholeGpu && event.gpu_instance != unit.gpu_instance) continue;
        incidents_[unit.sighting.info.id] = {fault, current_time()};
        incident_is_new_ = true;
      }
    }
  }

  [[nodiscard]] bool library_has_changed(bool thorough) const {
    if (library_) return library_->was_replaced();
    if (!thorough || machine_->files_only) return false;
    const auto loaded = nvml::Library::load(machine_->sysroot);
    return loaded || loaded.error().cause != load_failure_;
  }

  [[nodiscard]] DeviceReading read_unit(const Unit& unit, DeviceReading reading) const {
    reading.id = unit.sighting.info.id;
    if (!unit.handle) return reading;
    reading.load_percent = library_->load_percent(unit.handle);
    if (const auto memory = library_->memory(unit.handle)) reading.memory_used = from_bytes(memory->used);
    reading.processes = library_->processes(unit.handle);
    return reading;
  }

  const Machine* machine_;
  std::unique_ptr<nvml::Library> library_;
  std::string load_failure_;
  std::set<nvml::Handle> watched_;
  std::size_t answering_{};
  std::vector<std::string> addresses_;
  std::vector<std::string> shared_nodes_;
  std::map<std::string, Gpu> gpus_;            // By PCI address, which is NVML's order.
  std::map<std::string, Incident> incidents_;  // The latest, by device.
  bool incident_is_new_{};
  bool asked_for_node_{};
  Pace slow_checks_{10};
};

}  // namespace

std::unique_ptr<Source> make_nvidia_source(const Machine& machine) { return std::make_unique<Nvidia>(machine); }

}  // namespace muster::devices
