#include "cluster/notice_text.h"

#include <fmt/core.h>

#include "base/hostlist.h"
#include "base/in_words.h"
#include "base/text.h"
#include "cluster/lifecycle.h"
#include "model/file_pattern.h"
#include "model/job_filter.h"

namespace muster::cluster {
namespace {

// A line of a mail may have 998 bytes.
constexpr std::size_t kLongestName = 200;
constexpr std::size_t kLongestValue = 400;
constexpr const char* kMomentPattern = "%Y-%m-%d %H:%M:%S %Z";

std::string clipped(std::string_view text, std::size_t most) {
  std::string plain = printable(text);
  if (plain.size() <= most) return plain;
  while (utf8_length(std::string_view(plain).substr(most)) == 0) --most;
  return plain.substr(0, most) + "...";
}

std::string id_of(const Job& job) { return clipped(typed_id(job), kLongestName); }

std::string run_time(const Job& job, TimePoint now) { return format_padded_duration(job.elapsed(now)); }

std::string queued_time(const Job& job) {
  return format_padded_duration(std::chrono::floor<Seconds>(*job.start_time - job.submit_time));
}

std::string slurm_verb(const JobNews& news) {
  switch (news.event) {
    case JobEvent::kBegan: return "Began";
    case JobEvent::kEnded: return "Ended";
    case JobEvent::kFailed: return "Failed";
    case JobEvent::kRequeued: return "Requeued";
    case JobEvent::kPreempted: return "Preempted";
    case JobEvent::kInvalidDependency: return "Invalid dependency";
    case JobEvent::kTimeUsed: return fmt::format("Reached {}% of time limit", news.job.percent_noticed);
    case JobEvent::kTimeLimit: break;
  }
  return "Reached time limit";
}

bool tells_of_end(const JobNews& news) { return news.event == JobEvent::kEnded || news.event == JobEvent::kFailed; }

std::string slurm_result(const ArrayOutcome& outcome) {
  const std::string_view state = outcome.tasks.size() == 1 ? name_of(outcome.tasks.begin()->first) : "Mixed";
  if (outcome.highest_signal != 0) return fmt::format(", {}, MaxSignal [{}]", state, outcome.highest_signal);
  return fmt::format(", {}, ExitCode [{}-{}]", state, outcome.lowest_code, outcome.highest_code);
}

std::string slurm_details(const JobNews& news, TimePoint now) {
  const Job& job = news.job;
  if (news.of_whole_array) return tells_of_end(news) ? slurm_result(news.outcome) : "";
  if (news.event == JobEvent::kInvalidDependency) return "";
  if (news.event == JobEvent::kBegan) return ", Queued time " + queued_time(job);
  std::string details = ", Run time " + run_time(job, now);
  if (!tells_of_end(news)) return details;
  details += fmt::format(", {}", name_of(job.state));
  const bool has_code = job.exit.signal == 0 || job.state != JobState::kFailed;
  return has_code ? fmt::format("{}, ExitCode {}", details, job.exit.code) : details;
}

std::string hosts_of(const Job& job) {
  std::vector<std::string> hosts;
  hosts.reserve(job.allocation.size());
  for (const HostShare& share : job.allocation) hosts.push_back(share.host);
  return clipped(compress_hostlist(hosts), kLongestName);
}

std::string tally_of(const ArrayOutcome& outcome) {
  std::vector<std::string> parts;
  parts.reserve(outcome.tasks.size());
  for (const auto& [state, count] : outcome.tasks) parts.push_back(fmt::format("{} {}", count, name_of(state)));
  return join(parts, ", ");
}

std::string fate_of(const Core& core, const Job& job) {
  switch (job.end_reason) {
    case Reason::kPreempted: return "was preempted";
    case Reason::kTimeLimit: return "reached its time limit";
    case Reason::kNodeDown: return "lost a host";
    case Reason::kDeviceFailure: return "lost a device";
    case Reason::kIdleDevices: return "was stopped for leaving its GPUs idle";
    case Reason::kOutOfMemory: return "ran out of memory";
    case Reason::kLaunchFailure: return "could not be started";
    case Reason::kDeadline: return "could no longer meet its deadline";
    case Reason::kDependency: return "was cancelled, since its dependency can never be met";
    case Reason::kRaisedSignal: return fmt::format("was killed by signal {}", job.exit.signal);
    default: break;
  }
  if (job.state == JobState::kCompleted) return "completed";
  if (job.state == JobState::kRequeued) return "was requeued";
  if (job.state != JobState::kCancelled) return fmt::format("failed with exit code {}", job.exit.code);
  return job.cancelled_by ? "was cancelled by " + core.look_up(*job.cancelled_by).name : "was cancelled";
}

std::string predicate_of(const Core& core, const JobNews& news) {
  const Job& job = news.job;
  const std::string after = job.start_time ? " after " + run_time(job, core.now()) : "";
  switch (news.event) {
    case JobEvent::kBegan: return fmt::format("has started on {}, after waiting {}", hosts_of(job), queued_time(job));
    case JobEvent::kEnded:
    case JobEvent::kFailed:
      return news.of_whole_array ? "has ended: " + tally_of(news.outcome) : fate_of(core, job) + after;
    case JobEvent::kRequeued: return fmt::format("{}{}, and will run again", fate_of(core, job), after);
    case JobEvent::kPreempted:
      return fmt::format("is being preempted{}, and has {} s to stop: {}", after,
                         std::chrono::ceil<Seconds>(job.eviction->deadline - job.eviction->time).count(),
                         eviction_text(core, *job.eviction));
    case JobEvent::kInvalidDependency: return "cannot start, since its dependency can never be met";
    case JobEvent::kTimeUsed:
      return fmt::format("has used {}% of its time limit of {}", job.percent_noticed,
                         format_padded_duration(job.time_limit));
    case JobEvent::kTimeLimit: break;
  }
  return "has reached its time limit of " + format_padded_duration(job.time_limit);
}

std::string wish_of(const Petition& petition) {
  const std::string until = petition.until ? " until " + format_time(*petition.until, kMomentPattern) : "";
  const std::string account = clipped(petition.account, kLongestName);
  if (petition.kind == PetitionKind::kAccess) return fmt::format("to join the account {}{}", account, until);
  return fmt::format("for {}{}{}", counted(petition.gpus, "GPU"), account.empty() ? "" : " in the account " + account,
                     until);
}

std::string_view command_for(const Petition& petition) {
  return petition.kind == PetitionKind::kQuota ? "quota" : "access";
}

std::string_view verdict_of(const Petition& petition) {
  switch (petition.state) {
    case PetitionState::kOpen: return "open";
    case PetitionState::kGranted: return "granted";
    case PetitionState::kDenied: return "denied";
    case PetitionState::kWithdrawn: return "withdrawn";
    case PetitionState::kRevoked: break;
  }
  return petition.decided_by == petition.uid ? "given back" : "revoked";
}

}  // namespace

std::string eviction_text(const Core& core, const Eviction& eviction) {
  const auto why = [&] {
    if (eviction.cause == EvictionCause::kBeyondQuota) return "this job is beyond its owner's quota";
    return eviction.cause == EvictionCause::kPreemptibleQos ? "this job's QOS is preemptible"
                                                            : "its partition has first call on these hosts";
  };
  const Job* rival = core.state().find(eviction.for_job);
  return fmt::format("job {} needs the room, and {}",
                     rival != nullptr ? id_of(*rival) : fmt::format("{}", eviction.for_job), why());
}

std::string subject_of(const JobNews& news, TimePoint now) {
  const Job& job = news.job;
  std::string which = fmt::format("Job_id={}", job.id);
  if (news.of_whole_array) {
    which = fmt::format("Array Summary Job_id={0}_* ({0})", job.submission());
  } else if (job.array) {
    which = fmt::format("Array Task Job_id={} ({})", id_of(job), job.id);
  }
  return fmt::format("Slurm {} Name={} {}{}", which, clipped(job.spec->name, kLongestName), slurm_verb(news),
                     slurm_details(news, now));
}

std::string headline_of(const Core& core, const JobNews& news) {
  const Job& job = news.job;
  const std::string which = news.of_whole_array ? fmt::format("Array {}", job.submission()) : "Job " + id_of(job);
  return fmt::format("{} ({}) of {} {}.", which, clipped(job.spec->name, kLongestName), core.look_up(job.uid).name,
                     predicate_of(core, news));
}

std::string letter_of(const Core& core, const JobNews& news) {
  const Job& job = news.job;
  std::string text = headline_of(core, news) + "\n\n";
  const auto add = [&](std::string_view key, std::string_view value) {
    if (!value.empty()) text += fmt::format("{:11}{}\n", key, clipped(value, kLongestValue));
  };
  add("Cluster", core.settings().name);
  add("Partition", partition_text(job));
  add("Folder", job.spec->work_dir);
  if (job.start_time && !news.of_whole_array) {
    add("Hosts", hosts_of(job));
    add("Started", format_time(*job.start_time, kMomentPattern));
    if (job.end_time) add("Ended", format_time(*job.end_time, kMomentPattern));
    if (job.spec->kind == JobKind::kBatch) add("Output", batch_stream_paths(job, core.look_up(job.uid).name).output);
    if (job.eviction) add("Preempted", eviction_text(core, *job.eviction));
    add("Problem", job.problem);
  }
  const bool several = news.of_whole_array || job.task_count() > 1;
  return text + (several ? fmt::format("\n`sacct -j {}` lists its tasks.\n", job.submission())
                         : fmt::format("\n`muster why {}` says more.\n", id_of(job)));
}

std::string subject_of(const Core& core, const Petition& petition) {
  return fmt::format("Muster: {} request {} of {} is {}", command_for(petition), petition.id,
                     core.look_up(petition.uid).name, verdict_of(petition));
}

std::string headline_of(const Core& core, const Petition& petition) {
  const std::string asker = core.look_up(petition.uid).name;
  const auto remark = [](const std::string& text) {
    return text.empty() ? "" : fmt::format(": \"{}\"", clipped(text, kLongestValue));
  };
  if (petition.state == PetitionState::kOpen) {
    return fmt::format("{0} asks {1}{2}. Answer with `muster {3} approve {4}` or `muster {3} deny {4}`.", asker,
                       wish_of(petition), remark(petition.why), command_for(petition), petition.id);
  }
  return fmt::format("Request {} of {}, {}, is {} by {}{}.", petition.id, asker, wish_of(petition),
                     verdict_of(petition), petition.decided_by ? core.look_up(*petition.decided_by).name : "a rule",
                     remark(petition.answer));
}

}  // namespace muster::cluster
