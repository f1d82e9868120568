#include <unistd.h>

#include <algorithm>
#include <array>
#include <set>

#include <fmt/core.h>

#include "base/files.h"
#include "base/system.h"
#include "base/text.h"
#include "cli/admin/invocation.h"
#include "cli/admin/json.h"
#include "cli/commands.h"
#include "cli/follow/named_jobs.h"
#include "cli/json_views.h"
#include "cli/submit/batch_request.h"
#include "cli/submit/option_reader.h"
#include "cli/submit/submission.h"
#include "cli/why/inquiry.h"

namespace muster::cli {
namespace {

constexpr int kBadUsage = 2;

constexpr auto kFlags = std::to_array<Flag>({{"json", 0, "", "print one JSON object"}, kHelpFlag});
constexpr std::string_view kUsage = "muster why [--json] [JOB... | [SBATCH-OPTION]... [SCRIPT]]";
constexpr std::string_view kSummary =
    "Says why a job waits, when it should start, and which changes would start it sooner; or why it ended.\n"
    "With no JOB, it explains your waiting jobs. Given sbatch's options, a script or both, it says what would\n"
    "become of that job, and submits nothing.";

Json time_json(std::optional<TimePoint> time) { return time ? Json(json_time(*time)) : Json(); }
Json text_json(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json ids_json(std::span<const JobId> ids) {
  Json list = Json::array();
  for (const JobId id : ids) list.push_back(fmt::format("{}", id));
  return list;
}

Json run_json(const Job& job) {
  const bool has_exit = job.start_time && has_ended(job.state);
  return {{"attempt", job.attempt + 1},
          {"state", name_of(state_in_history(job))},
          {"hosts", text_json(hostlist_of(job.allocation))},
          {"start", time_json(job.start_time)},
          {"end", time_json(job.end_time)},
          {"limit", time_json(job.limit_time())},
          {"exit_code", has_exit ? Json(job.exit.code) : Json()},
          {"signal", has_exit && job.exit != kOutOfMemoryExit ? Json(job.exit.signal) : Json()},
          {"cancelled_by", job.cancelled_by ? Json(user_name(*job.cancelled_by)) : Json()},
          {"preempted_for", job.eviction ? Json(fmt::format("{}", job.eviction->for_job)) : Json()},
          {"preemption_deadline", job.eviction ? time_json(job.eviction->deadline) : Json()}};
}

Json estimate_json(const std::optional<StartEstimate>& estimate) {
  if (!estimate || !estimate->time) return {};
  return {{"start", json_time(*estimate->time)},
          {"hosts", hostlist_of(estimate->allocation)},
          {"partition", estimate->partition}};
}

void warn_once_each(std::span<const Findings> all) {
  std::set<std::string_view> warned;
  for (const Findings& findings : all) {
    for (const Facts& facts : findings.jobs) {
      for (const std::string& warning : facts.diagnosis.warnings) {
        if (warned.insert(warning).second) warn(warning);
      }
    }
  }
}

void show(std::span<const Findings> all, bool as_json) {
  warn_once_each(all);
  if (as_json) {
    Json json{{"jobs", Json::array()}, {"remarks", Json::array()}};
    for (const Findings& findings : all) {
      for (const Facts& facts : findings.jobs) json["jobs"].push_back(facts_json(facts));
      for (const std::string& remark : findings.remarks) json["remarks"].push_back(remark);
    }
    print_json(json);
    return;
  }
  bool first = true;
  const auto paragraph = [&](const Lines& lines) {
    if (lines.empty()) return;
    if (!std::exchange(first, false)) print("\n");
    print_lines(lines);
  };
  for (const Findings& findings : all) {
    paragraph(findings.remarks);
    for (const Facts& facts : findings.jobs) paragraph(story_lines(story_of(facts)));
  }
}

// Options alone are a question too, so standard input is read only for the script "-".
Checked<std::vector<std::string>> with_some_script(std::vector<std::string> words) {
  OptionReader reader(Submitter::kSbatch);
  MUSTER_ASSIGN(const std::vector<std::string> operands, reader.add_command_line(words));
  MUSTER_ASSIGN(const JobOptions options, reader.options(current_time()));
  if (operands.empty() && !options.wrap) words.insert(words.begin(), "--wrap=true");
  return words;
}

Checked<int> explain_script(std::vector<std::string> words, bool as_json) {
  MUSTER_ASSIGN(words, with_some_script(std::move(words)));
  MUSTER_ASSIGN(std::optional<JobOptions> options, batch_request(words));
  if (!options) return 0;
  MUSTER_ASSIGN(wire::Client client, connect_for(*options));
  Result<Diagnosis> diagnosis = client.call(ExplainJob{.unsubmitted = options->submit});
  if (!diagnosis && diagnosis.error().code == Errc::kUnreachable) return std::unexpected(diagnosis.error());
  if (!diagnosis) return fail_within("sbatch would refuse this job", diagnosis.error());
  const Findings findings{.jobs = {Facts{.diagnosis = *std::move(diagnosis), .unsubmitted = true}}};
  show({&findings, 1}, as_json);
  return 0;
}

// One job that is not known does not keep the others from being explained.
Checked<int> explain_jobs(Arguments words, bool as_json) {
  const Result<std::vector<JobRef>> refs = words.empty() ? std::vector<JobRef>() : parse_named_jobs(words);
  if (!refs) return report(refs.error(), kBadUsage);
  MUSTER_ASSIGN(wire::Client client, wire::Client::connect());
  std::vector<Findings> all;
  if (refs->empty()) {
    MUSTER_ASSIGN(all.emplace_back(), inquire_about_waiting_jobs(client, ::getuid()));
  }
  int status = 0;
  for (const JobRef& ref : *refs) {
    Result<Findings> findings = inquire_about(client, ref);
    if (findings) {
      all.push_back(*std::move(findings));
    } else if (findings.error().code == Errc::kNotFound) {
      status = report(findings.error());
    } else {
      return std::unexpected(findings.error());
    }
  }
  show(all, as_json);
  return status;
}

// "12" is a job even if a file has that name, while "1_prepare.sh" is a script if it is there.
bool names_jobs(const std::string& word) {
  return !word.empty() && is_digit(word.front()) && (parse_job_refs(word) || !path_exists(word));
}

}  // namespace

Json facts_json(const Facts& facts) {
  const Diagnosis& diagnosis = facts.diagnosis;
  const Job& job = diagnosis.job;
  const Story story = story_of(facts);
  Json json{{"id", facts.unsubmitted ? Json() : Json(typed_id(job))},
            {"name", job.spec->name},
            {"user", user_name(job.uid)},
            {"state", facts.unsubmitted ? "UNSUBMITTED" : name_of(job.state)},
            {"reason", job.state == JobState::kPending ? diagnosis.reason : std::string(name_of(job.end_reason))},
            {"time", json_time(diagnosis.time)},
            {"answer", story.answer},
            {"details", story.details},
            {"blockers", ids_json(diagnosis.blockers)},
            {"same_request", ids_json(facts.look_alikes)},
            {"estimate", estimate_json(diagnosis.estimate)},
            {"suggestions", Json::array()},
            {"run", facts.unsubmitted || job.state == JobState::kPending ? Json() : run_json(job)},
            {"earlier_attempts", Json::array()}};
  for (const Suggestion& suggestion : diagnosis.suggestions) {
    json["suggestions"].push_back({{"change", suggestion.change},
                                   {"start", json_time(suggestion.start)},
                                   {"starts_now", suggestion.start <= diagnosis.time},
                                   {"command", text_json(command_for(suggestion, facts))},
                                   {"options", text_json(suggestion.options)}});
  }
  for (std::size_t i = 0; i < story.earlier_attempts.size(); ++i) {
    json["earlier_attempts"].emplace_back(run_json(diagnosis.earlier_attempts[i]))["answer"] =
        story.earlier_attempts[i];
  }
  return json;
}

int why(Arguments arguments) {
  std::vector<std::string> words(arguments.begin(), arguments.end());
  const auto take = [&](std::string_view flag) {
    return std::erase_if(words, [&](const std::string& word) { return straighten(word) == flag; }) > 0;
  };
  const bool as_json = take("--json");
  if (take("--help") || (!words.empty() && words.front() == "-h")) {
    print(format_help(kUsage, kSummary, kFlags));
    return 0;
  }
  if (!words.empty() && words.front().empty())
    return report({.cause = "the job's id is empty", .remedy = "check the variable that holds it"}, kBadUsage);
  const bool by_id = words.empty() || names_jobs(words.front());
  const Checked<int> status = by_id ? explain_jobs(words, as_json) : explain_script(std::move(words), as_json);
  if (status) return *status;
  return report(status.error().error, status.error().status == kBadOptionStatus ? kBadUsage : 1);
}

}  // namespace muster::cli
