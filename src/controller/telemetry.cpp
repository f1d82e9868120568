#include "controller/telemetry.h"

#include <algorithm>
#include <set>

#include "base/hostlist.h"
#include "base/limits.h"
#include "cluster/views.h"

namespace muster::controller {
namespace {

constexpr std::size_t kMostSteps = 8192;      // In one sample.
constexpr std::size_t kMostProcesses = 4096;  // On all of a host's devices.
constexpr std::size_t kMostTextBytes = 64;
constexpr std::size_t kPageBytes = limits::kMebibyte;

constexpr Seconds kOftenSpan{10};
constexpr Seconds kOftenRenewal{3};
constexpr Seconds kSweepInterval{5};
constexpr Milliseconds kLongestUnstored = Seconds{180};
constexpr Seconds kFirstStepsWait{3};
constexpr int kMostStoredAtOnce = 100;
constexpr std::int64_t kRunningStoredPerSecond = 100;

// With all their points, so many jobs' series would take a tenth of the controller's memory.
constexpr std::size_t kManyRunning = 20'000;
constexpr std::size_t kPointsOfOneOfMany = 40;

// For intervals that must not wait for a wall clock that has been set back.
bool has_passed(Seconds span, TimePoint since, TimePoint now) { return now < since || now - since >= span; }

template <class Kind>
void drop_unless_within(std::optional<Quantity<Kind>>& amount, std::int64_t most) {
  if (amount && (amount->value < 0 || amount->value > most)) amount.reset();
}

void vet(std::optional<Milli>& load) { drop_unless_within(load, whole(limits::kCount).value); }
void vet(std::optional<Mebibytes>& memory) { drop_unless_within(memory, limits::kMemoryMebibytes); }
void vet(std::string& text) {
  if (text.size() > kMostTextBytes) text = text.substr(0, kMostTextBytes);
}

bool is_on(const cluster::Core& core, const Host& host, AttemptKey attempt) {
  return host.jobs.contains(attempt.job) && core.job(attempt.job).attempt == attempt.attempt;
}

bool is_running(const cluster::Core& core, AttemptKey attempt) {
  const Job* job = core.state().find(attempt.job);
  return job != nullptr && job->attempt == attempt.attempt && is_active(job->state);
}

void vet_reading(const cluster::Core& core, const Host& host, DeviceReading& reading, std::size_t& room) {
  if (reading.load_percent > 100U) reading.load_percent.reset();
  vet(reading.memory_used);
  vet(reading.link);
  reading.processes.resize(std::min(reading.processes.size(), room));
  reading.processes.shrink_to_fit();
  room -= reading.processes.size();
  for (DeviceProcess& process : reading.processes) {
    vet(process.memory);
    vet(process.name);
    if (process.attempt && is_on(core, host, *process.attempt)) continue;
    process.attempt.reset();
    process.step.reset();
  }
}

// More than it takes in a message.
std::size_t bytes_of(const LiveHost& host) {
  constexpr std::size_t kSmall = 192;
  constexpr std::size_t kLarge = 2048;
  std::size_t bytes = kLarge + host.host.config.devices.size() * kSmall + host.found.records.size() * kLarge;
  for (const Tenant& tenant : host.tenants) bytes += tenant.name.size() + (1 + tenant.share.devices.size()) * kSmall;
  if (!host.sample) return bytes;
  for (const DeviceReading& reading : host.sample->devices) bytes += (1 + reading.processes.size()) * kSmall;
  return bytes + host.sample->steps.size() * kSmall;
}

Result<std::vector<const Host*>> hosts_for(const cluster::Core& core, const GetLive& query) {
  const Inventory& inventory = core.inventory();
  MUSTER_ASSIGN(const std::vector<HostIndex> named, query.hosts.empty()
                                                        ? Result<std::vector<HostIndex>>(inventory.everyone())
                                                        : inventory.resolve(query.hosts));
  std::vector<const Host*> hosts;
  for (const HostIndex index : named) {
    const Host& host = inventory.hosts()[index];
    if (query.job && !host.jobs.contains(*query.job)) continue;
    if (query.after.empty() || host_name_less(query.after, host.config.name)) hosts.push_back(&host);
  }
  if (!query.hosts.empty()) std::ranges::sort(hosts);  // The inventory is in hostlist order.
  return hosts;
}

}  // namespace

Sample vet_sample(const cluster::Core& core, const Host& host, Sample sample) {
  sample.time = core.now();
  vet(sample.cpu_load);
  vet(sample.memory_used);

  std::vector<std::string_view> unread;
  if (const HostDevices* found = core.devices_of(host.config.name)) {
    unread.reserve(found->records.size());
    for (const DeviceRecord& record : found->records) unread.push_back(record.info.id);
  }
  std::erase_if(sample.devices, [&](const DeviceReading& reading) { return std::erase(unread, reading.id) == 0; });
  sample.devices.shrink_to_fit();
  std::size_t room = kMostProcesses;
  for (DeviceReading& reading : sample.devices) vet_reading(core, host, reading, room);

  std::erase_if(sample.steps, [&](const StepReading& step) {
    return !is_on(core, host, step.attempt) || step.memory_kib / 1024 > limits::kMemoryMebibytes;
  });
  sample.steps.resize(std::min(sample.steps.size(), kMostSteps));
  sample.steps.shrink_to_fit();
  for (StepReading& step : sample.steps) {
    vet(step.cpu_load);
    vet(step.usage.peak_gpu_memory);
  }
  return sample;
}

void Telemetry::take(const std::string& host, Sample sample) {
  const cluster::Core& core = ledger_.core();
  const Host* known = core.inventory().find_host(host);
  if (known == nullptr) return;
  const Sample& vetted = hosts_[host].sample.emplace(vet_sample(core, *known, std::move(sample)));
  std::set<JobId> with_steps;
  for (const StepReading& step : vetted.steps) with_steps.insert(step.attempt.job);
  for (const JobId id : known->jobs) {
    const Job& job = core.job(id);
    if (job.state != JobState::kRunning || !job.start_time) continue;
    // A sample without a young job's steps may be from before its start.
    if (with_steps.contains(id) || (!vetted.devices.empty() && core.now() - *job.start_time > kFirstStepsWait))
      record(job, host, vetted);
  }
}

void Telemetry::record(const Job& job, const std::string& host, const Sample& sample) {
  const HostShare* share = share_on(job.allocation, host);
  if (share == nullptr) return;
  auto recording = recordings_.find(job.key());
  if (recording == recordings_.end()) {
    const Result<JobUsage> stored = *job.start_time > begun_ ? JobUsage{} : ledger_.history().view().usage(job.key());
    const bool is_one_of_many = ledger_.core().state().started().size() > kManyRunning;
    Recording fresh{.series = UsageSeries(job, stored.value_or(JobUsage{}),
                                          is_one_of_many ? kPointsOfOneOfMany : UsageSeries::kMostPoints),
                    .start = *job.start_time,
                    .store_time = sample.time + std::max<Milliseconds>(kSweepInterval, least_interval())};
    reminders_.emplace(fresh.store_time, job.key());
    recording = recordings_.emplace(job.key(), std::move(fresh)).first;
  }
  recording->second.series.add(*share, sample, ledger_.core().devices_of(host));
}

bool Telemetry::follow(const Changes& changes) {
  for (const JobUsage& usage : changes.usage) {
    const auto stored = recordings_.find(usage.attempt);
    if (stored != recordings_.end() && stored->second.ended) recordings_.erase(stored);
  }
  bool more = false;
  for (const Job& job : changes.earlier_attempts) more |= store_if_ended(job.key());
  for (const Job& job : changes.jobs) more |= store_if_ended(job.key());
  if (has_passed(kSweepInterval, swept_, ledger_.core().now())) more |= sweep();
  return more;
}

// With many running jobs, their usage would be most of what the store writes.
Milliseconds Telemetry::least_interval() const {
  return Milliseconds{std::ssize(recordings_) * 1000 / kRunningStoredPerSecond};
}

// A young job is stored sooner, so that a restart never loses most of one.
void Telemetry::store(AttemptKey attempt, Recording& recording) {
  cluster::Core& core = ledger_.core();
  core.store_usage(recording.series.usage());
  const Milliseconds age = std::clamp<Milliseconds>(core.now() - recording.start, Seconds{1}, kLongestUnstored);
  recording.store_time = core.now() + (recording.ended ? kSweepInterval : std::max(age, least_interval()));
  reminders_.emplace(recording.store_time, attempt);
}

bool Telemetry::store_if_ended(AttemptKey attempt) {
  const auto recording = recordings_.find(attempt);
  if (recording == recordings_.end() || recording->second.ended || is_running(ledger_.core(), attempt)) return false;
  recording->second.ended = true;
  store(attempt, recording->second);
  return true;
}

// Stores all that is due, in few commits and none of them long. That takes in any end whose own commit failed.
bool Telemetry::sweep() {
  const cluster::Core& core = ledger_.core();
  int stored = 0;
  while (!reminders_.empty() && reminders_.top().first <= core.now()) {
    const auto [time, attempt] = reminders_.top();
    reminders_.pop();
    const auto recording = recordings_.find(attempt);
    if (recording == recordings_.end() || recording->second.store_time != time) continue;
    recording->second.ended = !is_running(core, attempt);
    store(attempt, recording->second);
    if (++stored == kMostStoredAtOnce) return true;
  }
  swept_ = core.now();
  return stored > 0;
}

LiveHost Telemetry::describe(const Host& host, bool with_samples) {
  const cluster::Core& core = ledger_.core();
  const std::string& name = host.config.name;
  LiveHost live{.host = cluster::describe_host(core, host), .found = {.host = name}};
  if (const HostDevices* found = core.devices_of(name)) live.found = *found;
  for (const JobId id : host.jobs) {
    const Job& job = core.job(id);
    const HostShare* share = share_on(job.allocation, name);
    if (share == nullptr) continue;
    live.tenants.push_back({.attempt = job.key(),
                            .display_id = display_id(job),
                            .name = job.spec->name,
                            .uid = job.uid,
                            .start_time = job.start_time.value_or(core.now()),
                            .share = *share});
  }
  if (!with_samples || !agents_.has(name)) return live;
  Watched& watched = hosts_[name];
  live.sample = watched.sample;
  if (live.sample)
    std::erase_if(live.sample->steps, [&](const auto& step) { return !is_on(core, host, step.attempt); });
  if (has_passed(kOftenRenewal, watched.asked, core.now())) {
    watched.asked = core.now();
    agents_.send(name, SampleOften{kOftenSpan});
  }
  return live;
}

Result<LivePage> Telemetry::live(const GetLive& query) {
  MUSTER_ASSIGN(const std::vector<const Host*> hosts, hosts_for(ledger_.core(), query));
  LivePage page{.now = ledger_.core().now()};
  std::size_t bytes = 0;
  for (const Host* host : hosts) {
    page.more = bytes >= kPageBytes;
    if (page.more) break;
    bytes += bytes_of(page.hosts.emplace_back(describe(*host, query.with_samples)));
  }
  return page;
}

std::optional<JobUsage> Telemetry::usage(AttemptKey attempt) const {
  const auto recording = recordings_.find(attempt);
  return recording != recordings_.end() ? std::optional(recording->second.series.usage()) : std::nullopt;
}

}  // namespace muster::controller
