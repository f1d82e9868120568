#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

#include <fmt/core.h>

#include "base/system.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/common/connection.h"
#include "cli/common/flags.h"
#include "cli/common/host_file.h"
#include "cli/control/input_line.h"

namespace muster::cli {
namespace {

struct CancelOptions {
  JobFilter filter;
  bool filtered{};
  int signal = SIGKILL;
  SignalTarget target = SignalTarget::kSteps;
  std::string clusters;
  bool interactive{};
  bool quiet{};
  bool verbose{};
  bool help{};
  bool version{};
};

template <bool CancelOptions::* Member>
Result<> turn_on(CancelOptions& options, std::string_view) {
  options.*Member = true;
  return {};
}

template <SignalTarget Target>
Result<> set_target(CancelOptions& options, std::string_view) {
  options.target = std::max(options.target, Target);
  return {};
}

Result<> accept(CancelOptions&, std::string_view) { return {}; }

// An empty filter would match every job, which an unset shell variable must not bring about.
Result<std::vector<std::string>> filter_values(CancelOptions& options, std::vector<std::string> values) {
  if (values.empty()) return fail(Errc::kBadValue, "a filter's value is empty", "give one, or leave the filter out");
  options.filtered = true;
  return values;
}

template <std::vector<std::string> JobFilter::* Member>
Result<> set_list(CancelOptions& options, std::string_view text) {
  MUSTER_ASSIGN(options.filter.*Member, filter_values(options, split_list(text)));
  return {};
}

template <auto Member, auto Parse>
Result<> set_parsed_list(CancelOptions& options, std::string_view text) {
  MUSTER_ASSIGN(const std::vector<std::string> words, filter_values(options, split_list(text)));
  (options.filter.*Member).clear();
  for (const std::string& word : words) {
    MUSTER_ASSIGN((options.filter.*Member).emplace_back(), Parse(word));
  }
  return {};
}

Result<> set_recorded(CancelOptions& options, std::string_view name, std::string_view text) {
  MUSTER_ASSIGN(const std::vector<std::string> values, filter_values(options, split_list(text)));
  std::erase_if(options.filter.recorded, [&](const RecordedOption& option) { return option.name == name; });
  for (const std::string& value : values) options.filter.recorded.push_back({std::string(name), value});
  return {};
}

// A name may hold commas.
Result<> set_name(CancelOptions& options, std::string_view text) {
  MUSTER_ASSIGN(options.filter.names,
                filter_values(options, std::vector<std::string>(text.empty() ? 0 : 1, std::string(text))));
  return {};
}

Result<> set_hosts(CancelOptions& options, std::string_view text) {
  MUSTER_ASSIGN(std::vector<std::string> hosts, read_hosts(std::string(text)));
  MUSTER_ASSIGN(options.filter.hosts, filter_values(options, std::move(hosts)));
  return {};
}

Result<> set_me(CancelOptions& options, std::string_view) {
  options.filter.users = {::getuid()};
  options.filtered = true;
  return {};
}

Result<> set_signal(CancelOptions& options, std::string_view text) {
  MUSTER_ASSIGN(options.signal, parse_signal(text));
  return {};
}

Result<> set_clusters(CancelOptions& options, std::string_view text) {
  options.clusters = text;
  return {};
}

Result<> refuse_sibling(CancelOptions&, std::string_view) {
  return fail(Errc::kBadValue, "--sibling is not supported", "there are no federations: cancel the job itself");
}

struct CancelOption : Option<CancelOptions> {
  const char* variable{};
};

// clang-format off
constexpr auto kOptions = std::to_array<CancelOption>({
    {{{"user", 'u', "USERS", "only these users' jobs"},
      set_parsed_list<&JobFilter::users, parse_user>}, "SCANCEL_USER"},
    {{{"me", 0, "", "only your own jobs"}, set_me}},
    {{{"name", 'n', "NAME", "only jobs with this name"}, set_name}, "SCANCEL_NAME"},
    {{{"jobname", 0, "NAME"}, set_name}},
    {{{"state", 't', "STATES", "only jobs that are PENDING, RUNNING or SUSPENDED"},
      set_parsed_list<&JobFilter::states, parse_job_state>}, "SCANCEL_STATE"},
    {{{"partition", 'p', "LIST", "only jobs in these partitions"},
      set_list<&JobFilter::partitions>}, "SCANCEL_PARTITION"},
    {{{"nodelist", 'w', "HOSTS", "only jobs on these nodes"}, set_hosts}},
    {{{"account", 'A', "LIST", "only jobs under these accounts"}, set_list<&JobFilter::accounts>}, "SCANCEL_ACCOUNT"},
    {{{"qos", 'q', "LIST", "only jobs that asked for this QOS"},
      [](CancelOptions& options, std::string_view text) { return set_recorded(options, "qos", text); }}, "SCANCEL_QOS"},
    {{{"reservation", 'R', "LIST", "only jobs that asked for this reservation"},
      [](CancelOptions& options, std::string_view text) { return set_recorded(options, "reservation", text); }}},
    {{{"wckey", 0, "LIST", "only jobs with this key"},
      [](CancelOptions& options, std::string_view text) { return set_recorded(options, "wckey", text); }},
     "SCANCEL_WCKEY"},
    {{{"signal", 's', "SIGNAL", "send this signal to the job's steps, in place of cancelling it"}, set_signal}},
    {{{"batch", 'b', "", "signal only the batch script's shell"},
      set_target<SignalTarget::kBatchShell>}, "SCANCEL_BATCH"},
    {{{"full", 'f', "", "signal the steps, the script and its children"},
      set_target<SignalTarget::kEverything>}, "SCANCEL_FULL"},
    {{{"interactive", 'i', "", "ask before each job"}, turn_on<&CancelOptions::interactive>}, "SCANCEL_INTERACTIVE"},
    {{{"clusters", 'M', "LIST", "the cluster's name, or all"}, set_clusters}, "SLURM_CLUSTERS"},
    {{{"cluster", 0, "LIST"}, set_clusters}},
    {{{"quiet", 'Q', "", "say nothing of jobs that have ended"}, turn_on<&CancelOptions::quiet>}},
    {{{"verbose", 'v', "", "name each job that is reached or not found"},
      turn_on<&CancelOptions::verbose>}, "SCANCEL_VERBOSE"},
    {{{"version", 'V', "", "print the Slurm release that is matched"}, turn_on<&CancelOptions::version>}},
    {{{"help", 0, "", "print this help"}, turn_on<&CancelOptions::help>}},
    {{{"usage"}, turn_on<&CancelOptions::help>}},
    // Requests always go through the controller, and there is no staging to hurry.
    {{{"ctld"}, accept}},
    {{{"hurry", 'H'}, accept}},
    {{{"sibling", 0, "NAME"}, refuse_sibling}},
});
// clang-format on

Result<> apply_variables(CancelOptions& options) {
  for (const CancelOption& option : kOptions) {
    const std::string_view value = option.variable != nullptr ? environment_value(option.variable).value_or("") : "";
    const bool turned_off = option.flag.value.empty() && (value == "0" || to_lower(value).starts_with('f'));
    if (value.empty() || turned_off) continue;
    if (const Result<> applied = option.apply(options, value); !applied)
      return fail_within(option.variable, applied.error());
  }
  return {};
}

Result<CancelOptions> read_options(Arguments arguments) {
  CancelOptions options;
  MUSTER_TRY(apply_variables(options));
  MUSTER_ASSIGN(const std::vector<std::string> operands, apply_options(arguments, kOptions, options));
  MUSTER_ASSIGN(options.filter.jobs, parse_job_refs(join(operands, " ")));
  const bool names_nothing = options.filter.jobs.empty() && (!options.filtered || !operands.empty());
  if (names_nothing && !options.help && !options.version) {
    return fail(Errc::kBadValue, "No job identification provided", "give job ids, or a filter such as --me or --name");
  }
  return options;
}

bool user_agrees(const std::string& question) {
  while (true) {
    print(question);
    flush_output();
    const std::optional<std::string> answer = read_input_line();
    if (!answer) return false;
    const std::string word = to_lower(trim(*answer));
    if (word.starts_with('y') || word.starts_with('n')) return word.starts_with('y');
  }
}

// The parts of this record that were named, or all of it if only filters were given.
std::vector<JobRef> targets_in(const Job& job, const JobFilter& filter) {
  const JobRef whole{.id = job.submission(), .tasks = job.array ? job.array->tasks : IndexSet()};
  if (filter.jobs.empty()) return {whole};
  std::vector<JobRef> targets;
  for (const JobRef& named : filter.jobs) {
    if (refers_to(named, job)) targets.push_back({.id = whole.id, .tasks = whole.tasks, .step = named.step});
  }
  return targets;
}

Result<std::vector<JobRef>> ask_for_each(wire::Client& client, const CancelOptions& options) {
  MUSTER_ASSIGN(const JobPage page, list_all(client, ListJobs{.filter = options.filter}));
  std::vector<JobRef> agreed;
  for (const JobView& view : page.jobs) {
    if (has_ended(view.job.state)) continue;
    for (const JobRef& target : targets_in(view.job, options.filter)) {
      const std::string question =
          fmt::format("{} {}_id={} name={} partition={} [y/n]? ", options.signal == SIGKILL ? "Cancel" : "Signal",
                      target.step ? "step" : "job", format_job_ref(target), printable(view.job.spec->name),
                      partition_text(view.job));
      if (user_agrees(question)) agreed.push_back(target);
    }
  }
  return agreed;
}

// A job that is gone needs no cancelling, so scripts expect silence; but a signal that was not delivered is a failure.
int report_outcome(const JobsChanged& outcome, const CancelOptions& options) {
  const bool cancelling = options.signal == SIGKILL;
  for (const std::string& job : options.verbose ? outcome.changed : std::vector<std::string>()) {
    note(cancelling ? fmt::format("Terminating job {}", job) : fmt::format("Signal {} to job {}", options.signal, job));
  }
  int status = 0;
  for (const auto& [job, error] : outcome.failures) {
    const bool gone = error.code == Errc::kNotFound || error.code == Errc::kEnded;
    const bool harmless = gone && (options.quiet || (cancelling && !job.contains('.')));
    if (!harmless) status = 1;
    if (!harmless || options.verbose)
      report(fail_within(fmt::format("Kill job error on job id {}", job), error).error());
  }
  return status;
}

Result<int> run(Arguments arguments) {
  MUSTER_ASSIGN(CancelOptions options, read_options(arguments));
  if (options.help) {
    print(format_help("scancel [OPTION]... [JOB[_TASK][.STEP]]...",
                      "Cancels or signals jobs, array tasks (12_3, 12_[4-9]) and steps (12.0).\n"
                      "A job must match every filter that is given.",
                      flags_of(kOptions)));
    return 0;
  }
  if (options.version) {
    print_version();
    return 0;
  }
  MUSTER_ASSIGN(wire::Client client, wire::Client::connect());
  if (!options.clusters.empty()) MUSTER_TRY(check_clusters(client, options.clusters));
  if (options.interactive) {
    MUSTER_ASSIGN(options.filter.jobs, ask_for_each(client, options));
    if (options.filter.jobs.empty()) return 0;
  }
  ChangeJobs request{.filter = options.filter, .action = CancelJob{}};
  if (options.signal != SIGKILL) request.action = SignalJob{.signal = options.signal, .target = options.target};
  MUSTER_ASSIGN(const JobsChanged outcome, client.call(std::move(request)));
  return report_outcome(outcome, options);
}

}  // namespace

int scancel(Arguments arguments) {
  const Result<int> status = run(arguments);
  return status ? *status : report(status.error());
}

}  // namespace muster::cli
