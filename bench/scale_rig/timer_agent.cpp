#include "timer_agent.h"

#include <algorithm>

#include "base/system.h"
#include "model/check_round.h"
#include "model/requirements.h"
#include "site.h"
#include "wire/socket.h"

namespace muster::rig {
namespace {

// As in agent/host_monitor.cpp, less half a round.
constexpr Milliseconds kBusySampleInterval{4500};
constexpr Milliseconds kIdleSampleInterval{59'500};
constexpr Milliseconds kLeastSampledAge{400};

constexpr Usage kSomeUsage{.user_cpu = Seconds{41},
                           .system_cpu = Seconds{3},
                           .peak_memory_kib = 1'900'000,
                           .peak_total_memory_kib = 2'000'000,
                           .read_bytes = 1U << 30U,
                           .written_bytes = 1U << 24U};

}  // namespace

TimerAgent::TimerAgent(wire::EventLoop& loop, const wire::Home& home, std::uint32_t number,
                       std::optional<network::Uplink> uplink, const Handlers& handlers)
    : loop_(loop), home_(home), number_(number), uplink_(std::move(uplink)), handlers_(handlers) {
  for (std::uint32_t index = 0; index < kGpusPerHost; ++index) gpu_ids_.push_back(gpu_id(number, index));
}

void TimerAgent::connect() {
  link_.emplace(loop_, home_.socket(), uplink_ ? &*uplink_ : nullptr, host_name(number_),
                agent::ControllerLink::Handlers{.make_hello = [this] { return hello(); },
                                                .on_welcome = [this] { welcomed(); },
                                                .on_order = [this](const Order& order) { obey(order); },
                                                .on_removed = [] {},
                                                .is_one_of_many = true});
}

AgentHello TimerAgent::hello() const {
  AgentHello hello{.host = host_name(number_), .instance = kInstance};
  for (const auto& [key, run] : runs_) hello.attempts.push_back(key);
  return hello;
}

void TimerAgent::welcomed() {
  ++welcomes_;
  for (const auto& [key, run] : runs_) {
    if (run.end) report_end(key);
  }
  link_->send(devices_of(number_));
  link_->send(passed_checkup());
  recheck();
}

void TimerAgent::obey(const Order& order) {
  if (std::holds_alternative<Recheck>(order)) recheck();
  const std::optional<AttemptKey> key = agent::subject_of(order);
  if (!key) return;
  const auto run = runs_.find(*key);
  using enum agent::Phase;
  using enum agent::Action;
  const agent::Phase known = run != runs_.end() && run->second.end ? kEnded : kSupervised;
  switch (agent::decide(run == runs_.end() ? kUnknown : known, order)) {
    case kLaunch: launch(std::get<Launch>(order)); break;
    case kForward:
      if (std::holds_alternative<Stop>(order)) finish(*key);
      break;
    case kEndUnlaunched: runs_[*key]; [[fallthrough]];
    case kKill: finish(*key); break;
    case kRepeatEnd: report_end(*key); break;
    case kForget: runs_.erase(run); break;
    default: break;
  }
}

void TimerAgent::launch(const Launch& order) {
  Run& run =
      runs_[order.job.key()] = {.uid = order.job.uid, .start = Clock::now(), .has_script = order.payload.has_value()};
  for (const DeviceShare& gpu : share_on(order.job.allocation, host_name(number_))->devices)
    run.gpus.push_back(gpu.index);
  if (run.has_script) handlers_.on_script(*this, order.job);
}

void TimerAgent::finish(AttemptKey key) {
  const auto run = runs_.find(key);
  if (run == runs_.end() || run->second.end) return;
  run->second.end = current_time();
  run->second.gpus.clear();
  report_end(key);
  if (run->second.has_script) handlers_.on_script_end();
}

void TimerAgent::report_end(AttemptKey key) {
  link_->send(AttemptEnded{.attempt = key, .usage = kSomeUsage, .time = runs_.at(key).end});
}

std::size_t TimerAgent::busy_gpus() const {
  std::size_t count = 0;
  for (const auto& [key, run] : runs_) count += run.gpus.size();
  return count;
}

void TimerAgent::make_round(Clock::time_point now) {
  if (welcomes_ == 0) return;
  if (now >= next_check_) check_host();
  const auto is_new = [&](const auto& entry) {
    return !entry.second.sampled && !entry.second.end && now - entry.second.start >= kLeastSampledAge;
  };
  const Milliseconds interval = runs_.empty() ? kIdleSampleInterval : kBusySampleInterval;
  if (now - last_sample_ >= interval || std::ranges::any_of(runs_, is_new)) send_sample(now);
}

void TimerAgent::send_sample(Clock::time_point now) {
  last_sample_ = now;
  Sample sample{.cpu_load = whole(40), .memory_used = Mebibytes{200'000}};
  sample.devices.reserve(kGpusPerHost);
  for (const std::string& id : gpu_ids_) {
    sample.devices.push_back({.id = id,
                              .load_percent = 0,
                              .memory_used = Mebibytes{},
                              .celsius = 60,
                              .milliwatts = 400'000,
                              .corrected_errors = 0,
                              .uncorrected_errors = 0,
                              .link = "PCIe 5 x16"});
  }
  for (auto& [key, run] : runs_) {
    if (run.end || now - run.start < kLeastSampledAge) continue;
    run.sampled = true;
    sample.steps.push_back({.attempt = key,
                            .step = StepId::kBatch,
                            .processes = 3,
                            .cpu_load = whole(4),
                            .memory_kib = kSomeUsage.peak_memory_kib,
                            .usage = kSomeUsage});
    for (const std::uint32_t index : run.gpus) {
      DeviceReading& reading = sample.devices.at(index);
      reading.load_percent = 90;
      reading.memory_used = Mebibytes{60'000};
      reading.processes = {
          {.pid = 4000 + index, .memory = reading.memory_used, .uid = run.uid, .name = "python", .attempt = key}};
    }
  }
  link_->send(std::move(sample));
}

void TimerAgent::recheck() {
  check_host();
  next_check_ = Clock::now() + out_of_step(CheckSettings{}.interval, random_bits());
}

// The real checks run in `muster doctor`, which makes a connection of its own to ask what is required.
void TimerAgent::check_host() {
  next_check_ = Clock::now() + CheckSettings{}.interval;
  if (uplink_) {
    doctors_call_ = uplink_->call(loop_, network::Vouch{}, [this](Result<network::Call::Connection> connection) {
      if (connection) fetch_requirements(std::move(connection->stream));
    });
  } else if (Result<Fd> socket = wire::connect_to(home_.socket())) {
    fetch_requirements(wire::FrameStream(*std::move(socket)));
  }
}

void TimerAgent::fetch_requirements(wire::FrameStream stream) {
  doctor_.emplace(loop_, std::move(stream)).ask(GetConfiguration{}, [this](const wire::ReplyBody&) {
    doctor_.reset();
    link_->send(passed_checkup());
  });
}

}  // namespace muster::rig
