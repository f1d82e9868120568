#include <algorithm>
#include <functional>
#include <iterator>

#include "base/in_words.h"
#include "cli/watch/figures.h"
#include "cli/watch/job_report.h"

namespace muster::cli {
namespace {

using std::chrono::minutes;
using Runs = std::vector<const Run*>;

constexpr Seconds kEnoughSamples{60};
constexpr Milli kIdleLoad{10};

std::int64_t divide_up(std::int64_t amount, std::int64_t by) { return (amount + by - 1) / by; }
std::int64_t round_up(std::int64_t amount, std::int64_t step) { return divide_up(amount, step) * step; }

template <class T>
void raise_to(std::optional<T>& peak, const std::optional<T>& value) {
  if (value && (!peak || *value > *peak)) peak = value;
}

// Samples speak for a run if they cover a minute, and most of it.
bool covers(Milliseconds measured, const Run& run) { return measured >= kEnoughSamples && measured * 2 >= run.elapsed; }

void assess_cpus(Run& run, std::span<const Step> steps) {
  Milliseconds measured{};
  std::int64_t work = 0;
  for (const UsagePoint& point : run.usage.points) {
    if (!point.cpu_load) continue;
    measured += point.span;
    work += point.cpu_load->value * point.span.count();
    raise_to(run.peak_cpus, point.cpu_load);
  }
  if (measured.count() > 0) run.mean_cpus = Milli{work / measured.count()};

  // The steps' own count misses processes that were killed with them, and the samples miss the two ends.
  Usage total;
  for (const Step& step : steps) total.add(step.usage);
  const Job& job = run.job;
  const Milliseconds span = job.end_time ? *job.end_time - *job.start_time - job.suspended_for : Milliseconds{};
  const bool counted_all = job.state == JobState::kCompleted || job.state == JobState::kFailed;
  if (span.count() > 0 && total.peak_memory_kib > 0 && (counted_all || run.mean_cpus)) {
    raise_to(run.mean_cpus, std::optional(Milli{(total.user_cpu + total.system_cpu) * kWhole.value / span}));
  }
  raise_to(run.peak_cpus, run.mean_cpus);
  if (!covers(measured, run)) run.peak_cpus.reset();
}

void assess_memory(Run& run, std::span<const Step> steps) {
  Milliseconds measured{};
  for (const UsagePoint& point : run.usage.points) {
    if (point.memory) measured += point.span;
  }
  run.peak_memory = run.usage.peak_host_memory;
  for (const Step& step : steps) {
    const auto kibibytes =
        static_cast<std::int64_t>(std::max(step.usage.peak_memory_kib, step.usage.peak_total_memory_kib));
    if (kibibytes > 0) raise_to(run.peak_memory, std::optional(Mebibytes{divide_up(kibibytes, 1024)}));
  }
  // The steps' peaks are only a floor: they do not tell what several processes or steps held together.
  run.memory_is_certain = run.usage.peak_host_memory && covers(measured, run);
}

void assess_devices(Run& run) {
  std::int64_t load = 0;
  std::uint32_t known = 0;
  std::uint32_t settled = 0;
  std::uint32_t busy = 0;
  for (const DeviceUsage& device : run.usage.devices) {
    raise_to(run.peak_device_memory, device.peak_memory);
    if (!device.mean_load) continue;
    load += device.mean_load->value;
    ++known;
    if (covers(device.measured, run)) ++settled;
    if (*device.mean_load >= kIdleLoad) ++busy;
  }
  if (known > 0) run.device_load_percent = static_cast<std::uint32_t>((load / known + 5) / 10);
  std::size_t held = 0;
  for (const HostShare& share : run.job.allocation) held += share.devices.size();
  if (held > 0 && settled == held) run.busy_devices = busy;
}

Mebibytes host_memory(const Run& run) { return std::ranges::max(run.job.allocation, {}, &HostShare::memory).memory; }

template <class Value>
auto highest(const Runs& runs, Value value) {
  auto most = std::invoke(value, *runs.front());
  for (const Run* run : runs) most = std::max(most, std::invoke(value, *run));
  return most;
}

template <class Test>
Runs those(std::span<const Run> runs, Test test) {
  Runs chosen;
  for (const Run& run : runs) {
    if (std::invoke(test, run)) chosen.push_back(&run);
  }
  return chosen;
}

// The run that needed most may be the one that was not measured, unless it was too short to be.
template <class Test>
bool all_measured(const Runs& runs, Test is_measured) {
  const auto measured = [&](const Run* run) { return static_cast<bool>(std::invoke(is_measured, *run)); };
  return std::ranges::any_of(runs, measured) &&
         std::ranges::all_of(runs, [&](const Run* run) { return measured(run) || run->elapsed < 2 * kEnoughSamples; });
}

class Adviser {
 public:
  Adviser(std::span<const Run> runs, const Ceilings& ceilings)
      : runs_(those(runs, [](const Run&) { return true; })),
        late_(those(runs, [](const Run& run) { return run.job.state == JobState::kTimeout; })),
        starved_(those(runs, &Run::ran_out_of_memory)),
        ceilings_(ceilings),
        completed_(those(runs, [](const Run& run) { return run.job.state == JobState::kCompleted; })) {}

  Advice advise() && {
    const bool running = std::ranges::any_of(runs_, [](const Run* run) { return !has_ended(run->job.state); });
    if (!late_.empty()) more_time();
    if (!starved_.empty()) more_memory();
    if (!late_.empty() || !starved_.empty()) return std::move(advice_);
    if (completed_.empty()) {
      say(running ? "It is still running, and may yet need more than it has used so far."
                  : "It did not complete, so what it used does not show what it needs.");
    } else {
      fit_time();
      const std::size_t flags = advice_.flags.size();
      fit_devices();
      fit_cpus();
      fit_memory(advice_.flags.size() > flags);
      if (completed_.size() < runs_.size())
        say(fmt::format("This goes by the {} that completed.", counted(completed_.size(), "task")));
    }
    if (std::ranges::all_of(runs_, [](const Run* run) { return run->busy_devices == 0U; })) {
      say("Its devices were idle throughout. Check that the program finds them, or ask for none.");
    }
    return std::move(advice_);
  }

 private:
  void say(std::string note) { advice_.notes.push_back(std::move(note)); }
  void ask_time(Seconds time) { advice_.flags.push_back("--time=" + format_padded_duration(time)); }
  [[nodiscard]] const Resources& asked() const { return runs_.front()->job.spec->resources; }

  void ask_memory(Mebibytes amount) {
    const bool in_gibibytes = amount.value % 1024 == 0;
    advice_.flags.push_back(
        fmt::format("--mem={}{}", amount.value / (in_gibibytes ? 1024 : 1), in_gibibytes ? 'G' : 'M'));
    if (asked().memory.scope == MemoryScope::kPerCpu) say("--mem takes the place of --mem-per-cpu.");
    if (asked().memory.scope == MemoryScope::kPerGpu) say("--mem takes the place of --mem-per-gpu.");
  }

  void more_time() {
    const Seconds limit = highest(late_, [](const Run& run) { return run.job.time_limit; });
    if (limit >= ceilings_.time) {
      say("It ran out of time at its partition's limit. Save checkpoints and go on in another job, or change "
          "partition.");
      return;
    }
    ask_time(std::min(limit * 2, ceilings_.time));
    say(fmt::format("It ran out of time, so how long it needs is unknown. This is {}.",
                    limit * 2 > ceilings_.time ? "its partition's limit" : "twice what it had"));
  }

  void more_memory() {
    const Mebibytes had = highest(starved_, host_memory);
    const Mebibytes most = ceilings_.memory.value_or(had * 2);
    if (had >= most) {
      say("It ran out of memory with all that its partition's largest host has. Use less, or more hosts.");
      return;
    }
    say(fmt::format("It ran out of memory, so how much it needs is unknown. This is {}.",
                    had * 2 > most ? "all that the largest host has" : "twice what it had"));
    ask_memory(std::min(had * 2, most));
  }

  void fit_time() {
    if (std::ranges::any_of(completed_, [](const Run* run) { return run->job.resumed; })) {
      say("It went on from an attempt that was stopped, so this one does not show how long it needs.");
      return;
    }
    const std::int64_t needed = divide_up(highest(runs_, &Run::elapsed).count() * 5 / 4, 60);
    const minutes time{round_up(std::max<std::int64_t>(needed, 1), needed > 120 ? 30 : 5)};
    ask_time(std::min<Seconds>(time, ceilings_.time));
  }

  // Only on one host: how a program would spread over several with fewer is not to be seen here.
  void fit_devices() {
    if (!all_measured(completed_, &Run::busy_devices) || asked().devices.size() != 1) return;
    const DeviceRequest& request = asked().devices.front();
    const std::uint32_t busy = *highest(completed_, &Run::busy_devices);
    const Allocation& held = completed_.front()->job.allocation;
    std::size_t count = 0;
    for (const HostShare& share : held) count += share.devices.size();
    if (busy == 0 || busy >= count) return;
    say(fmt::format("Only {} of its {} did any work.", busy, counted(count, "device")));
    if (held.size() > 1 || request.kind == kShard || request.scope == DeviceScope::kPerTask || asked().cpus_per_gpu > 0)
      return;
    const std::string amount = request.type.empty() ? std::to_string(busy) : fmt::format("{}:{}", request.type, busy);
    // Of the two ways to ask for GPUs on each node, this one prevails over the other in a script.
    std::string flag = request.kind == kGpu ? "--gpus-per-node=" : fmt::format("--gres={}:", request.kind);
    if (request.scope == DeviceScope::kPerJob) flag = "--gpus=";
    advice_.flags.push_back(flag + amount);
  }

  // The load is known for all hosts together, so each must be able to carry it alone.
  void fit_cpus() {
    const Allocation& held = completed_.front()->job.allocation;
    const bool by_gpu = asked().cpus_per_gpu > 0;
    const std::uint32_t each = by_gpu ? asked().cpus_per_gpu : asked().cpus_per_task;
    if (each <= 1 || asked().exclusive) return;
    if (!all_measured(completed_, &Run::peak_cpus)) {
      say("There are too few samples to judge its CPUs.");
      return;
    }
    const std::int64_t peak = highest(completed_, &Run::peak_cpus)->value;
    const std::int64_t cpus = std::max<std::int64_t>(count_of({peak - 100}) + peak / 5000, 1);
    const auto units = [&](const HostShare& share) -> std::size_t {
      return by_gpu ? share.devices.size() : share.tasks;
    };
    const auto fewest = static_cast<std::int64_t>(units(std::ranges::min(held, {}, units)));
    const std::int64_t needed = divide_up(cpus, std::max<std::int64_t>(fewest, 1));
    if (needed < each) advice_.flags.push_back(fmt::format("--cpus-per-{}={}", by_gpu ? "gpu" : "task", needed));
  }

  // With fewer CPUs or GPUs, a job whose memory goes by them would get less of it.
  void fit_memory(bool shrinks) {
    if (!all_measured(completed_, &Run::memory_is_certain)) {
      say("There are too few samples to judge its memory.");
      if (shrinks && asked().memory.scope != MemoryScope::kPerNode) ask_memory(highest(completed_, host_memory));
      return;
    }
    const std::int64_t needed = std::max<std::int64_t>(highest(runs_, &Run::peak_memory)->value * 5 / 4, 1);
    const Mebibytes amount{round_up(needed, needed > 2048 ? 1024 : 128)};
    ask_memory(std::min(amount, ceilings_.memory.value_or(amount)));
  }

  Runs runs_;  // What any has used is a floor, whether or not it completed.
  Runs late_;
  Runs starved_;
  Ceilings ceilings_;
  Runs completed_;
  Advice advice_;
};

}  // namespace

Run assess(const JobView& view, JobUsage usage, TimePoint now) {
  Run run{.job = view.job, .elapsed = view.job.elapsed(now), .usage = std::move(usage)};
  run.ran_out_of_memory = view.job.settled_state() == JobState::kOutOfMemory ||
                          std::ranges::count(view.steps, JobState::kOutOfMemory, &Step::state) > 0;
  assess_cpus(run, view.steps);
  assess_memory(run, view.steps);
  assess_devices(run);
  return run;
}

Ceilings ceilings_of(const ClusterView& cluster, std::string_view partition_name) {
  Ceilings ceilings;
  for (const PartitionView& partition : cluster.partitions) {
    if (partition.config.name != partition_name) continue;
    ceilings.time = partition.config.max_time;
    std::vector<std::string> names = partition.config.hosts;
    std::ranges::sort(names);
    for (const HostView& host : cluster.hosts) {
      if (!std::ranges::binary_search(names, host.config.name)) continue;
      ceilings.memory = std::max(ceilings.memory.value_or(Mebibytes{}), host.config.memory);
    }
  }
  return ceilings;
}

Advice suggest(std::span<const Run> runs, const Ceilings& ceilings) { return Adviser(runs, ceilings).advise(); }

std::vector<Comparison> compare(std::span<const Run> runs) {
  const auto size = [](std::int64_t amount) { return memory_figure(Mebibytes{amount}); };
  Comparison time{"Time", "time_seconds", [](std::int64_t span) { return format_padded_duration(Seconds{span}); }};
  Comparison cpus{"CPUs busy", "cpus", [](std::int64_t load) { return cpu_figure(Milli{load}); }, kWhole.value};
  Comparison memory{"Memory on a host", "memory_mib", size};
  Comparison devices{"Devices busy", "devices", cpus.spell, kWhole.value};
  Comparison device_memory{"Memory on a device", "device_memory_mib", size};
  for (const Run& run : runs) {
    std::int64_t held = 0;
    for (const HostShare& share : run.job.allocation) held += std::ssize(share.devices);
    if (run.job.time_limit != kUnlimited) raise_to(time.asked, std::optional(run.job.time_limit.count()));
    raise_to(cpus.asked, std::optional(totals_of(run.job.allocation).cpus.value));
    raise_to(memory.asked, std::optional(host_memory(run).value));
    if (held > 0) raise_to(devices.asked, std::optional(whole(held).value));
    for (const DeviceUsage& device : run.usage.devices) {
      if (device.memory) raise_to(device_memory.asked, std::optional(device.memory->value));
    }
    time.used.push_back(run.elapsed.count());
    if (run.mean_cpus) cpus.used.push_back(run.mean_cpus->value);
    if (run.peak_memory) memory.used.push_back(run.peak_memory->value);
    if (run.device_load_percent) devices.used.push_back(held * *run.device_load_percent * 10);
    if (run.peak_device_memory) device_memory.used.push_back(run.peak_device_memory->value);
  }
  std::vector<Comparison> all{time, cpus, memory};
  if (devices.asked) all.insert(all.end(), {devices, device_memory});
  for (Comparison& comparison : all) std::ranges::sort(comparison.used);
  return all;
}

}  // namespace muster::cli
