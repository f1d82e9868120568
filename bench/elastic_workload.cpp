// Replays one made-up workload through the real scheduler, with its trainings at fixed sizes and then elastic.
// bench/elastic builds and runs this; docs/performance.md gives the model.

#include <algorithm>
#include <cmath>
#include <map>
#include <random>

#include <fmt/core.h>

#include "cluster/rehearsal.h"
#include "cluster/submit.h"

namespace muster {
namespace {

using Hours = std::chrono::duration<double, std::ratio<3600>>;

constexpr TimePoint kOpening{Seconds{1'800'000'000}};
constexpr std::chrono::days kPeriod{28};
constexpr std::uint32_t kHosts = 8;
constexpr std::uint32_t kGpusOnAHost = 8;
constexpr Seconds kSaving{30};   // A training makes no progress while it saves its work,
constexpr Seconds kLoading{60};  // nor while it loads it.
constexpr Elasticity kRange{.most_gpus = 32, .step = 4, .interval = std::chrono::minutes{30}};
constexpr std::uint32_t kLeast = 4;

// In single GPUs' worth. Each doubling gives 87% more.
double speed_at(std::uint32_t gpus) { return std::pow(gpus, 0.9); }

struct Request {
  TimePoint arrival;
  Uid uid{};
  bool is_training{};
  std::uint32_t gpus{};  // If it is a training, only when they are not elastic.
  double work{};         // Hours on one GPU.
};

std::vector<Request> make_workload(std::uint32_t seed) {
  std::mt19937 random(seed);
  const auto uniform = [&] { return (static_cast<double>(random()) + 0.5) / 4'294'967'296.0; };
  std::vector<Request> requests;
  for (TimePoint time = kOpening; time < kOpening + kPeriod;
       time += std::chrono::round<Seconds>(Hours(-std::log(uniform()) / 4))) {
    Request request{.arrival = time, .uid = static_cast<Uid>(random() % 12), .is_training = random() % 40 == 0};
    request.gpus = request.is_training ? 0 : 1U << (random() % 3);
    request.work =
        request.is_training ? 60 + (300 * uniform()) : 0.1 * std::pow(80, uniform()) * speed_at(request.gpus);
    requests.push_back(request);
  }
  return requests;
}

Config make_cluster() {
  Config config{.partitions = {{.name = "all", .is_default = true, .policy = {.grace = kSaving}}}};
  for (std::uint32_t i = 1; i <= kHosts; ++i) {
    config.hosts.push_back({.name = fmt::format("n{}", i),
                            .cpus = whole(64),
                            .memory = {512'000},
                            .devices = std::vector(kGpusOnAHost, Device{.kind = std::string(kGpu)})});
  }
  return config;
}

struct Mean {
  double sum{};
  double count{};
  void add(double value) {
    sum += value;
    ++count;
  }
  [[nodiscard]] double value() const { return sum / count; }
};

struct Figures {
  Mean utilisation;
  Mean short_wait;
  Mean training_wait;
  Mean training_turnaround;
  Mean resizes;
};

class Replay {
 public:
  // Trainings are elastic if `fixed_size` is 0.
  Replay(std::uint32_t fixed_size, Figures& figures) : fixed_size_(fixed_size), figures_(figures) {}

  void run(const std::vector<Request>& requests) {
    for (const Request& request : requests) {
      run_until(request.arrival);
      rehearsal_.move_to(request.arrival);
      submit(request);
      settle();
    }
    run_until(TimePoint::max());
    figures_.utilisation.add(100 * gpu_hours_ / (kHosts * kGpusOnAHost * Hours(kPeriod).count()));
  }

 private:
  void submit(const Request& request) {
    const bool elastic = request.is_training && fixed_size_ == 0;
    const std::uint32_t gpus = request.is_training ? std::max(fixed_size_, kLeast) : request.gpus;
    JobSpec spec{
        .resources = Resources{.devices = {{.scope = DeviceScope::kPerJob, .kind = std::string(kGpu), .count = gpus}}},
        .time_limit = std::chrono::ceil<Seconds>(Hours(0.1 + (2 * request.work / speed_at(gpus)))),
        .work_dir = "/"};
    if (elastic) spec.resources.edit().elasticity = kRange;
    const Submit asked{.spec = std::move(spec), .payload = {.script = "#!"}};
    open_.emplace(cluster::submit(rehearsal_.core(), {.uid = request.uid}, asked).value().job, request);
  }

  void run_until(TimePoint time) {
    while (rehearsal_.next_event().value_or(time) < time) {
      rehearsal_.move_to(*rehearsal_.next_event());
      settle();
    }
  }

  void settle() {
    for (const Job& job : rehearsal_.settle()) {
      const auto found = open_.find(job.id);
      if (found == open_.end() || !job.end_time) continue;
      Request& request = found->second;
      const std::uint32_t gpus = totals_of(job.allocation).gpus;
      // A resized job's end is known while it saves its work, and so before its next size starts.
      if (job.state == JobState::kCompleting)
        request.work -= std::max(Hours(*job.end_time - *job.start_time - kLoading).count(), 0.0) * speed_at(gpus);
      if (has_ended(job.state)) note_end(job, request);
      if (has_ended(job.state) && job.state != JobState::kResizing) open_.erase(found);
    }
  }

  void note_end(const Job& job, const Request& request) {
    const Hours within_period = std::min(*job.end_time, kOpening + kPeriod) - *job.start_time;
    gpu_hours_ += std::max(within_period.count(), 0.0) * totals_of(job.allocation).gpus;
    if (job.attempt == 0)
      (request.is_training ? figures_.training_wait : figures_.short_wait)
          .add(60 * Hours(*job.start_time - request.arrival).count());
    if (!request.is_training || job.state == JobState::kResizing) return;
    figures_.training_turnaround.add(Hours(*job.end_time - request.arrival).count());
    figures_.resizes.add(job.attempt);
  }

  [[nodiscard]] Milliseconds run_time(const Job& job) const {
    return kLoading +
           std::chrono::ceil<Seconds>(Hours(open_.at(job.id).work / speed_at(totals_of(job.allocation).gpus)));
  }

  std::uint32_t fixed_size_;
  Figures& figures_;
  std::map<JobId, Request> open_;  // With the work that is left.
  double gpu_hours_ = 0;
  cluster::Rehearsal rehearsal_{cluster::Rehearsal::fresh_core(make_cluster(), kOpening),
                                [this](const Job& job) { return run_time(job); }};
};

void print_table() {
  fmt::print(
      "| Trainings | GPUs held | Short jobs wait | Trainings wait | Trainings take, with the wait | Resizes of each "
      "|\n");
  fmt::print("|---|---:|---:|---:|---:|---:|\n");
  for (const std::uint32_t size : {4U, 16U, 32U, 0U}) {
    Figures figures;
    for (std::uint32_t seed = 1; seed <= 10; ++seed) Replay(size, figures).run(make_workload(seed));
    fmt::print("| {} | {:.1f}% | {:.1f} min | {:.1f} min | {:.1f} h | {:.0f} |\n",
               size == 0 ? "Elastic, 4-32:4" : fmt::format("{} GPUs each", size), figures.utilisation.value(),
               figures.short_wait.value(), figures.training_wait.value(), figures.training_turnaround.value(),
               figures.resizes.value());
  }
}

}  // namespace
}  // namespace muster

int main() { muster::print_table(); }
