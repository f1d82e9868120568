#include "cluster/suggestions.h"

#include <algorithm>
#include <array>
#include <functional>

#include <fmt/core.h>

#include "base/in_words.h"
#include "cluster/causes.h"
#include "cluster/enrolment.h"
#include "cluster/forecast.h"
#include "cluster/petitions.h"
#include "cluster/target.h"
#include "scheduler/quota.h"

namespace muster::cluster {
namespace {

constexpr std::size_t kMostShown = 4;
constexpr std::size_t kMostOfAKind = 6;  // Other partitions, QOS or accounts.

// Limits that people would choose.
constexpr auto kRoundMinutes =
    std::to_array<int>({10'080, 4320, 2880, 1440, 720, 480, 360, 240, 180, 120, 60, 30, 15, 10, 5, 2, 1});

struct Idea {
  Suggestion suggestion;
  std::function<void(Core&)> act;  // In place of the edits.
};

// From the smallest change to the largest.
using Ladder = std::vector<Idea>;

Idea edit(std::string change, std::string options, std::string key, std::string value) {
  return {.suggestion = {.change = std::move(change),
                         .options = std::move(options),
                         .edits = {{.key = std::move(key), .value = std::move(value)}}}};
}

Idea choose(std::string change, std::string_view option, std::string key, const std::string& value) {
  return edit(std::move(change), fmt::format("--{}={}", option, value), std::move(key), value);
}

Ladder shorter_times(const Job& job) {
  Ladder ladder;
  const std::string present = job.time_limit == kUnlimited ? "no time limit" : in_words(job.time_limit);
  for (const int minutes : kRoundMinutes) {
    const Seconds limit = std::chrono::minutes(minutes);
    // Nobody gets a day's work done in a minute.
    if (limit >= job.time_limit || limit < job.spec->time_min ||
        (minutes < 5 && job.time_limit > std::chrono::hours(1)))
      continue;
    ladder.push_back(choose(fmt::format("{} instead of {}", in_words(limit), present), "time", "TimeLimit",
                            format_padded_duration(limit)));
  }
  return ladder;
}

std::vector<std::uint32_t> halves_of(std::uint32_t count) {
  std::vector<std::uint32_t> halves;
  for (; count > 1 && halves.size() < 3; count /= 2) halves.push_back(count / 2);
  return halves;
}

Idea with_gpus(std::string change, const DeviceRequest& request) {
  const std::string value =
      request.type.empty() ? std::to_string(request.count) : fmt::format("{}:{}", request.type, request.count);
  if (request.scope == DeviceScope::kPerJob) return choose(std::move(change), "gpus", "TresPerJob", value);
  if (request.scope == DeviceScope::kPerTask) return choose(std::move(change), "gpus-per-task", "TresPerTask", value);
  // Unlike --gres, this option prevails over either spelling in a script.
  return edit(std::move(change), "--gpus-per-node=" + value, "Gres", "gpu:" + value);
}

void add_other_gpus(const Resources& resources, std::vector<Ladder>& ladders) {
  if (resources.devices.size() != 1 || resources.elasticity) return;
  const DeviceRequest& asked = resources.devices.front();
  if (asked.kind != kGpu) return;
  DeviceRequest other = asked;
  other.type.clear();
  if (!asked.type.empty()) ladders.push_back({with_gpus("any type of GPU instead of " + asked.type, other)});
  Ladder& fewer = ladders.emplace_back();
  other = asked;
  std::string_view where = asked.scope == DeviceScope::kPerTask ? " for each task" : "";
  if (asked.scope == DeviceScope::kPerNode && resources.min_nodes > 1) where = " on each node";
  for (const std::uint32_t count : halves_of(asked.count)) {
    other.count = count;
    fewer.push_back(with_gpus(fmt::format("{}{} instead of {}", counted(count, "GPU"), where, asked.count), other));
  }
}

void add_smaller_shapes(const Resources& resources, std::vector<Ladder>& ladders) {
  const auto halve = [&](std::uint32_t count, std::string_view noun, std::string_view where, std::string_view option,
                         const char* key) {
    Ladder& ladder = ladders.emplace_back();
    for (const std::uint32_t fewer : halves_of(count)) {
      ladder.push_back(choose(fmt::format("{}{} instead of {}", counted(fewer, noun), where, count), option, key,
                              std::to_string(fewer)));
    }
  };
  halve(resources.cpus_per_task, "CPU", resources.tasks > 1 || resources.tasks_per_node > 1 ? " for each task" : "",
        "cpus-per-task", "CPUsPerTask");
  halve(resources.cpus_per_gpu, "CPU", " for each GPU", "cpus-per-gpu", "CpusPerTres");
  if (resources.tasks == 0) {
    halve(resources.min_nodes, "node", "", "nodes", "NumNodes");
    halve(resources.tasks_per_node, "task", " on each node", "ntasks-per-node", "TasksPerNode");
  } else {
    halve(resources.tasks, "task", "", "ntasks", "NumTasks");
  }
}

Ladder less_memory(const MemoryRequest& memory) {
  struct Spelling {
    std::string_view where;
    std::string_view option;
    const char* key;
  };
  constexpr auto kByScope = std::to_array<Spelling>({{"", "mem", "MinMemoryNode"},
                                                     {" for each CPU", "mem-per-cpu", "MinMemoryCPU"},
                                                     {" for each GPU", "mem-per-gpu", "MemPerTres"}});
  if (memory.scope == MemoryScope::kDefault) return {};
  const Spelling& spelling = kByScope.at((std::to_underlying(memory.scope) - 1U) % kByScope.size());
  Ladder ladder;
  for (Mebibytes less{memory.amount.value / 2}; less.value >= 256 && ladder.size() < 2; less.value /= 2) {
    ladder.push_back(choose(
        fmt::format("{} of memory{} instead of {}", format_memory(less), spelling.where, format_memory(memory.amount)),
        spelling.option, spelling.key, fmt::format("{}M", less.value)));
  }
  return ladder;
}

void add_other_places(const Core& core, const JobSpec& spec, Uid uid, std::vector<Ladder>& ladders) {
  const Resources& resources = spec.resources;
  if (resources.exclusive) ladders.push_back({edit("leaving out --exclusive", "", "OverSubscribe", "yes")});
  if (!resources.constraint.empty()) ladders.push_back({edit("leaving out --constraint", "", "Features", "")});
  if (!resources.required_hosts.empty()) ladders.push_back({edit("leaving out --nodelist", "", "ReqNodeList", "")});
  if (!resources.excluded_hosts.empty()) ladders.push_back({edit("leaving out --exclude", "", "ExcNodeList", "")});
  if (spec.in_reservation) ladders.push_back({edit("leaving out --reservation", "", "ReservationName", "")});

  const auto add_each = [&](std::span<const std::string> names, std::string_view what, std::string_view option,
                            const char* key) {
    for (const std::string& name : names.first(std::min(names.size(), kMostOfAKind))) {
      ladders.push_back({choose(fmt::format("the {} {}", what, name), option, key, name)});
    }
  };
  std::vector<std::string> partitions;
  for (const Partition& partition : core.inventory().partitions()) {
    if (std::ranges::count(resources.partitions, partition.config.name) == 0)
      partitions.push_back(partition.config.name);
  }
  add_each(partitions, "partition", "partition", "Partition");
  std::vector<std::string> others;
  for (const QosConfig& qos : core.policy().qos) {
    if (qos.name != spec.qos()) others.push_back(qos.name);
  }
  add_each(others, "QOS", "qos", "QOS");
  if (core.policy().accounts.empty()) return;
  others.clear();
  for (const Enrolment& enrolment : enrolments_of(core, core.look_up(uid))) {
    if (enrolment.account != spec.account) others.push_back(enrolment.account);
  }
  add_each(others, "account", "account", "Account");
}

// "3d", "36h"
std::string in_largest_unit(Seconds span) {
  for (const auto& [seconds, unit] : {std::pair(86'400, 'd'), std::pair(3600, 'h'), std::pair(60, 'm')}) {
    if (span.count() % seconds == 0) return fmt::format("{}{}", span.count() / seconds, unit);
  }
  return fmt::format("{}s", span.count());
}

// The tasks of an array start in order, so those before the first that is asked about need room too.
std::int64_t tasks_up_to(const Job& job, const IndexSet& tasks) {
  if (!job.array || tasks.empty()) return 1;
  const auto is_earlier = [last = tasks.front()](std::uint32_t task) { return task < last; };
  return 1 + std::ranges::count_if(job.array->tasks.indices(), is_earlier);
}

Idea larger_quota(const Core& core, const Job& job, const IndexSet& tasks) {
  const QuotaUse use = quota_use(core.state(), job.uid, core.now());
  const Milli wanted{least_gpus_of(job).value * tasks_up_to(job, tasks)};
  const auto gpus = static_cast<std::uint32_t>(count_of(use.within + use.beyond + wanted));
  Seconds span = std::chrono::ceil<std::chrono::days>(job.time_limit == kUnlimited ? Seconds{1} : job.time_limit) +
                 std::chrono::days{1};
  // What a rule grants at once is better than what waits for an admin.
  Seconds by_rule{};
  for (const GrantRule& rule : grant_rules_for(core, job.uid)) {
    if (rule.gpus >= gpus) by_rule = std::max(by_rule, rule.span);
  }
  if (by_rule != Seconds{0}) span = std::min(span, by_rule);
  const Petition grant{.state = PetitionState::kGranted, .uid = job.uid, .gpus = gpus, .until = core.now() + span};
  return {.suggestion = {.change = "being granted a quota of " + counted(gpus, "GPU"),
                         .command = fmt::format("muster quota request --gpus {} --for {} --why REASON", gpus,
                                                in_largest_unit(span))},
          .act = [grant](Core& copy) { copy.put_petition(grant); }};
}

std::vector<Ladder> ideas_for(const Core& core, const Job& job, const IndexSet& tasks, Reason reason) {
  switch (reason) {
    case Reason::kHeldByUser: {
      const auto release = [id = job.id](Core& copy) {
        copy.change_job(id, [](Job& held) { held.hold = Hold::kNone; });
      };
      return {{{.suggestion = {.change = "releasing it", .command = fmt::format("scontrol release {}", job.id)},
                .act = release}}};
    }
    case Reason::kHeldByAdmin:
    case Reason::kDependency: return {};
    case Reason::kDependencyNeverSatisfied: return {{edit("leaving out --dependency", "", "Dependency", "")}};
    case Reason::kBeginTime: return {{edit("leaving out --begin", "", "StartTime", "now")}};
    case Reason::kArrayTaskLimit: return {{edit("lifting the array's throttle", "", "ArrayTaskThrottle", "0")}};
    default: break;
  }
  std::vector<Ladder> ladders{shorter_times(job)};
  // Early, since only the first few are run ahead, and a grant takes effect when others have left.
  if (reason == Reason::kBeyondQuota) ladders.push_back({larger_quota(core, job, tasks)});
  add_other_places(core, *job.spec, job.uid, ladders);
  add_other_gpus(job.spec->resources, ladders);
  add_smaller_shapes(job.spec->resources, ladders);
  ladders.push_back(less_memory(job.spec->resources->memory));
  std::erase_if(ladders, [](const Ladder& ladder) { return ladder.empty(); });
  return ladders;
}

class Trials {
 public:
  Trials(const Core& core, const Job& job, const IndexSet& tasks) : core_(core), job_(job), tasks_(tasks) {}

  [[nodiscard]] std::optional<TimePoint> start_with(const Idea& idea, TimePoint last) const {
    Forecast forecast(core_, &job_);
    Core& copy = forecast.core();
    const Caller owner{.uid = job_.uid, .gid = job_.gid};
    if (idea.act) {
      idea.act(copy);
    } else if (!edit_job({.core = copy, .caller = owner, .job = copy.job(job_.id), .tasks = tasks_},
                         {.edits = idea.suggestion.edits})) {
      return std::nullopt;
    }
    const std::optional<StartEstimate> estimate = forecast.run_until_start_of(
        tasks_.empty() ? first_task_of(job_) : TaskKey(job_.submission(), tasks_.front()), last);
    return estimate ? estimate->time : std::nullopt;
  }

  // The smallest change that starts it now, or else the first if that starts it by `last`.
  [[nodiscard]] std::optional<Suggestion> best_of(const Ladder& ladder, std::optional<TimePoint> last) const {
    const auto waits = [&](const Idea& idea) { return !start_with(idea, core_.now()); };
    const Idea* chosen = &ladder.front();
    std::optional<TimePoint> start = core_.now();
    if (!waits(ladder.back())) {
      chosen = &*std::partition_point(ladder.begin(), std::prev(ladder.end()), waits);
    } else {
      start = last ? start_with(*chosen, *last) : std::nullopt;
    }
    if (!start) return std::nullopt;
    Suggestion suggestion = chosen->suggestion;
    suggestion.start = *start;
    return suggestion;
  }

 private:
  const Core& core_;
  const Job& job_;
  const IndexSet& tasks_;
};

}  // namespace

std::vector<Suggestion> suggest(const Core& core, const Job& job, const IndexSet& tasks, Reason reason,
                                TimePoint before) {
  // Each of these is a whole forecast. Less than a minute gained is not worth a change.
  constexpr std::size_t kMostRunAhead = 6;
  const TimePoint last = before - std::chrono::minutes{1};
  const Trials trials(core, job, tasks);
  std::vector<Suggestion> found;
  std::size_t tried = 0;
  for (const Ladder& ladder : ideas_for(core, job, tasks, reason)) {
    const bool run_ahead = tried++ < kMostRunAhead && last > core.now();
    if (auto suggestion = trials.best_of(ladder, run_ahead ? std::optional(last) : std::nullopt))
      found.push_back(*std::move(suggestion));
  }
  std::ranges::stable_sort(found, {}, &Suggestion::start);
  found.resize(std::min(found.size(), kMostShown));
  return found;
}

}  // namespace muster::cluster
