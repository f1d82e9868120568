#include "model/job_filter.h"

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "base/limits.h"
#include "base/text.h"
#include "model/step.h"

namespace muster {
namespace {

template <class T>
bool allows(const std::vector<T>& choices, const T& value) {
  return choices.empty() || std::ranges::find(choices, value) != choices.end();
}

std::unexpected<Error> invalid_id(std::string_view text) {
  return fail(Errc::kBadValue, fmt::format("Invalid job id {}", in_quotes(text)),
              "write a job as 12, array tasks as 12_3 or 12_[3-5], and a step as 12.0");
}

}  // namespace

Result<JobRef> parse_job_ref(std::string_view text) {
  const auto [job_text, step_text] = cut(text, '.');
  auto [id_text, tasks_text] = cut(job_text, '_');
  const auto id = parse_unsigned(id_text, std::numeric_limits<std::int64_t>::max());
  if (!id || *id == 0) return invalid_id(text);
  JobRef ref{.id = JobId{*id}};
  if (tasks_text && tasks_text != "*") {
    if (tasks_text->starts_with('[') && tasks_text->ends_with(']')) {
      tasks_text = tasks_text->substr(1, tasks_text->size() - 2);
    }
    const auto tasks = IndexSet::parse(cut(*tasks_text, '%').first);  // Ids copied from squeue carry a throttle.
    if (!tasks) return invalid_id(text);
    ref.tasks = *tasks;
  }
  if (step_text == "batch") {
    ref.step = StepId::kBatch;
  } else if (step_text) {
    const auto step = parse_unsigned(*step_text, std::to_underlying(StepId::kBatch) - 1);
    if (!step) return invalid_id(text);
    ref.step = static_cast<StepId>(*step);
  }
  return ref;
}

Result<std::vector<JobRef>> parse_job_refs(std::string_view text) {
  std::vector<JobRef> refs;
  std::size_t start = 0;
  bool in_brackets = false;
  for (std::size_t i = 0; i <= text.size(); ++i) {
    if (i < text.size() && (text[i] == '[' || text[i] == ']')) in_brackets = text[i] == '[';
    if (i < text.size() && (in_brackets || !std::string_view(", \t\r\n").contains(text[i]))) continue;
    if (i > start) {
      MUSTER_ASSIGN(refs.emplace_back(), parse_job_ref(text.substr(start, i - start)));
    }
    start = i + 1;
  }
  return refs;
}

std::string format_job_ref(const JobRef& ref) {
  std::string text = fmt::format("{}", ref.id);
  if (ref.tasks.size() == 1) text += fmt::format("_{}", ref.tasks.front());
  if (ref.tasks.size() > 1) text += fmt::format("_[{}]", ref.tasks.text());
  if (ref.step) text += fmt::format(".{}", step_name(*ref.step));
  return text;
}

std::string typed_id(const Job& job) {
  return format_job_ref({.id = job.submission(), .tasks = job.array ? job.array->tasks : IndexSet()});
}

bool JobFilter::admits(const Job& job) const {
  const JobSpec& spec = *job.spec;
  const auto in_partition = [&](const std::string& name) {
    return job.partition.empty() ? std::ranges::count(spec.resources->partitions, name) > 0 : job.partition == name;
  };
  const auto is_its_name = [&](const std::string& name) {
    return names_in_any_case ? equals_ignoring_case(name, spec.name) : name == spec.name;
  };
  const auto on_host = [&](const HostShare& share) { return allows(hosts, share.host); };
  const auto has_some_value = [&](const RecordedOption& wanted) {
    return std::ranges::any_of(recorded, [&](const RecordedOption& other) {
      return other.name == wanted.name && spec.recorded_value(other.name) == other.value;
    });
  };
  // A job that is only changing its size must not slip past `scancel --state=RUNNING`.
  const bool is_resizing = job.state == JobState::kCompleting && job.end_reason == Reason::kResized;
  const bool by_resize = is_resizing && (allows(states, JobState::kRunning) || allows(states, JobState::kResizing));
  return allows(users, job.uid) && (allows(states, job.state) || by_resize) &&
         (names.empty() || std::ranges::any_of(names, is_its_name)) && allows(accounts, spec.account) &&
         (partitions.empty() || std::ranges::any_of(partitions, in_partition)) &&
         (hosts.empty() || std::ranges::any_of(job.allocation, on_host)) &&
         std::ranges::all_of(recorded, has_some_value);
}

Result<> JobFilter::consolidate() {
  std::size_t named = 0;
  for (const JobRef& ref : jobs) named += std::max(ref.tasks.size(), 1U);
  const std::size_t values =
      users.size() + states.size() + names.size() + partitions.size() + accounts.size() + recorded.size();
  if (named > limits::kNamedJobs || values > limits::kFilterValues || hosts.size() > limits::kHostlistNames) {
    return fail(
        Errc::kTooLarge,
        fmt::format("a command may name {} jobs and {} other values", limits::kNamedJobs, limits::kFilterValues),
        "name an array by its id alone, or use several commands");
  }

  struct Joined {
    std::size_t place{};
    bool whole{};
    std::vector<std::uint32_t> tasks;
  };
  std::map<std::pair<JobId, std::optional<StepId>>, Joined> joined;
  for (const JobRef& ref : jobs) {
    Joined& entry = joined.try_emplace({ref.id, ref.step}, Joined{.place = joined.size()}).first->second;
    entry.whole = entry.whole || ref.tasks.empty();
    std::ranges::copy(ref.tasks.indices(), std::back_inserter(entry.tasks));
  }
  jobs.resize(joined.size());
  for (auto& [key, entry] : joined) {
    jobs[entry.place] = {
        .id = key.first, .tasks = entry.whole ? IndexSet() : IndexSet(std::move(entry.tasks)), .step = key.second};
  }
  return {};
}

bool refers_to(const JobRef& ref, const Job& job) {
  if (ref.tasks.empty()) return job.id == ref.id || job.submission() == ref.id;
  return job.array && job.array->array_id == ref.id && !job.array->tasks.intersection(ref.tasks).empty();
}

}  // namespace muster
