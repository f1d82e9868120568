#include "cli/control/verbs.h"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <csignal>

#include <fmt/core.h>

#include "base/files.h"
#include "base/overloaded.h"
#include "base/system.h"
#include "base/text.h"
#include "cli/admin/reload.h"
#include "cli/common/connection.h"
#include "cli/control/pairs.h"
#include "cli/control/reservation_request.h"
#include "cli/control/update.h"

namespace muster::cli {
namespace {

// "Invalid job id specified for job 12: ...", where scripts expect the id straight after the phrase.
Error about_job(const JobFailure& failure) {
  Error error = failure.error;
  error.cause.insert(cut(error.cause, ':').first.size(), fmt::format(" for job {}", failure.job));
  return error;
}

Result<int> change_jobs(const ControlOptions& options, ChangeJobs request) {
  const std::vector<std::string> names = request.filter.names;
  MUSTER_ASSIGN(wire::Client client, wire::Client::connect());
  MUSTER_ASSIGN(const JobsChanged outcome, client.call(std::move(request)));
  if (!options.quiet) {
    for (const JobFailure& failure : outcome.failures) report(about_job(failure));
    for (const std::string& warning : outcome.warnings) warn(warning);
    if (!names.empty() && outcome.changed.empty() && outcome.failures.empty()) {
      warn(fmt::format("no unfinished job is called {}", in_quotes(names.front())));
    }
  }
  return outcome.failures.empty() ? 0 : 1;
}

template <auto Action>
Result<int> act(ControlOptions& options, Arguments words) {
  MUSTER_ASSIGN(JobFilter filter, parse_job_selection(words));
  return change_jobs(options, {.filter = std::move(filter), .action = Action});
}

// A job that requeues itself sends this very process TERM, sometimes before the answer has come. Checkpointing
// libraries take that death for a failed requeue.
template <auto Action>
Result<int> act_despite_term(ControlOptions& options, Arguments words) {
  if (environment_value("SLURM_JOB_ID")) (void)std::signal(SIGTERM, SIG_IGN);
  return act<Action>(options, words);
}

template <ReservationVerb Change>
Result<int> change_reservation(ControlOptions&, Arguments words) {
  if (!is_about_reservation(words)) {
    return fail(Errc::kBadValue, "only a reservation can be created or deleted here",
                "add ReservationName=NAME; for nodes and partitions, edit muster.toml and run `muster reload`");
  }
  MUSTER_ASSIGN(wire::Client client, wire::Client::connect());
  MUSTER_ASSIGN(const ClusterView cluster, fetch_cluster(client));
  MUSTER_ASSIGN(const ChangeReservation request, parse_reservation_request(Change, words, cluster));
  MUSTER_ASSIGN(const ReservationChanged changed, client.call(request));
  if (Change == ReservationVerb::kCreate) print(fmt::format("Reservation created: {}\n", printable(changed.name)));
  if (Change == ReservationVerb::kUpdate) print("Reservation updated.\n");
  std::ranges::for_each(changed.warnings, warn);
  return 0;
}

Result<int> update(ControlOptions& options, Arguments words) {
  if (is_about_reservation(words)) return change_reservation<ReservationVerb::kUpdate>(options, words);
  MUSTER_ASSIGN(const Update request, parse_update(words));
  return std::visit(Overloaded{[&](const ChangeJobs& jobs) { return change_jobs(options, jobs); },
                               [](const auto& setting) -> Result<int> {
                                 MUSTER_ASSIGN(wire::Client client, wire::Client::connect());
                                 MUSTER_TRY(client.call(setting));
                                 return 0;
                               }},
                    request);
}

Result<int> show(ControlOptions& options, Arguments words) { return scontrol_show(words, options.show); }

// An array's task goes by two names, and the controller's questions take only its own id.
Result<JobId> own_id(wire::Client& client, std::string_view text) {
  MUSTER_ASSIGN(const JobRef ref, parse_job_ref(text));
  if (ref.tasks.empty()) return ref.id;
  MUSTER_ASSIGN(const JobPage page, list_all(client, ListJobs{.filter = {.jobs = {ref}}}));
  if (!page.jobs.empty()) return page.jobs.front().job.id;
  return fail(Errc::kNotFound, fmt::format("Invalid job id specified: {}", in_quotes(text)), "squeue lists the jobs");
}

Result<int> write_script(ControlOptions&, Arguments words) {
  if (words.size() < 2 || words.size() > 3 || !abbreviates(words[0], "batch_script", 5)) {
    return fail(Errc::kBadValue, "only a job's script can be written",
                "use `scontrol write batch_script JOB [FILE|-]`");
  }
  MUSTER_ASSIGN(wire::Client client, wire::Client::connect());
  MUSTER_ASSIGN(const JobId job, own_id(client, words[1]));
  const Result<Payload> payload = client.call(GetPayload{.job = job});
  if (!payload) return fail_within("job script retrieval failed", payload.error());
  if (payload->script.empty()) {
    return fail(Errc::kWrongState, fmt::format("job {} has no script", job), "only the jobs of sbatch have one");
  }
  const std::string path = words.size() == 3 ? words[2] : fmt::format("slurm-{}.sh", job);
  if (path == "-") {
    print(payload->script);
    return 0;
  }
  MUSTER_ASSIGN(const Fd file, open_file(path, O_WRONLY | O_CREAT | O_TRUNC));
  MUSTER_TRY(write_all(file.get(), payload->script));
  print(fmt::format("batch script for job {} written to {}\n", job, printable(path)));
  return 0;
}

Result<int> wait_job(ControlOptions& options, Arguments words) {
  MUSTER_ASSIGN(wire::Client client, wire::Client::connect());
  MUSTER_ASSIGN(const JobId job, own_id(client, words.front()));
  MUSTER_ASSIGN(const JobView view, client.call(AwaitJob{.job = job, .milestone = Milestone::kStarted}, std::nullopt));
  if (!is_active(view.job.state)) return fail(Errc::kEnded, fmt::format("Job {} no longer running", job));
  if (!options.quiet) note(fmt::format("Nodes are ready for job {}", job));
  return 0;
}

Result<int> ping(ControlOptions&, Arguments) {
  Result<wire::Client> client = wire::Client::connect(Milliseconds{0});
  const Result<ControllerStatus> status = client ? client->call(Ping{}) : std::unexpected(client.error());
  print(fmt::format("Slurmctld(primary) at {} is {}\n", status ? status->host : this_host_name(),
                    status ? "UP" : "DOWN"));
  if (!status) return std::unexpected(status.error());
  return 0;
}

Result<int> reconfigure(ControlOptions&, Arguments) {
  MUSTER_ASSIGN(wire::Client client, wire::Client::connect());
  MUSTER_TRY(reload_configuration(client));
  return 0;
}

Result<int> version(ControlOptions&, Arguments) {
  print_version();
  return 0;
}

Result<int> choose_cluster(ControlOptions&, Arguments words) {
  MUSTER_ASSIGN(wire::Client client, wire::Client::connect());
  MUSTER_TRY(check_clusters(client, words.front()));
  return 0;
}

template <bool ControlOptions::* Member, bool Value = true>
Result<int> set(ControlOptions& options, Arguments) {
  options.*Member = Value;
  return 0;
}

template <bool ShowOptions::* Member, bool Value = true>
Result<int> set_shown(ControlOptions& options, Arguments) {
  options.show.*Member = Value;
  return 0;
}

Result<int> help(ControlOptions& options, Arguments);

struct Verb {
  std::string_view name;
  std::size_t shortest;
  Result<int> (*run)(ControlOptions&, Arguments){};  // Null for one that Muster lacks.
  std::string_view text;                             // Its help, or for one that is lacking the remedy.
  std::string_view operands;                         // Empty if it takes none.
};

constexpr std::string_view kDrainFirst = "drain the node with `scontrol update`, and reboot it when it is empty";
constexpr std::string_view kOneCluster = "leave it out: there is one cluster";
constexpr std::string_view kSeeLog = "see musterd.log in the cluster's folder";

constexpr auto kVerbs = std::to_array<Verb>({
    {"show", 3, show, "describe a job, step, node, partition, reservation, config, hostnames or hostlist",
     "WHAT [NAME]"},
    {"update", 1, update, "change a JobId=, NodeName=, PartitionName= or ReservationName=", "Key=value..."},
    {"create", 2, change_reservation<ReservationVerb::kCreate>, "keep nodes for some users, or for maintenance",
     "reservation Key=value..."},
    {"delete", 3, change_reservation<ReservationVerb::kDelete>, "give a reservation's nodes back", "reservation NAME"},
    {"hold", 4, act<HoldJob{}>, "keep waiting jobs from starting", "JOBS"},
    {"uhold", 5, act<HoldJob{.as_user = true}>, "the same, but their owner may release them", "JOBS"},
    {"release", 3, act<ReleaseJob{}>, "let held jobs start", "JOBS"},
    {"requeue", 3, act_despite_term<RequeueJob{}>, "stop batch jobs, and queue them again", "JOBS"},
    {"requeuehold", 8, act_despite_term<RequeueJob{.hold = true}>, "the same, and hold them", "JOBS"},
    {"suspend", 2, act<SuspendJob{}>, "pause running jobs", "JOBS"},
    {"resume", 3, act<ResumeJob{}>, "let paused jobs go on", "JOBS"},
    {"top", 3, act<PromoteJob{}>, "put jobs ahead of their owner's others", "JOBS"},
    {"write", 5, write_script, "save a job's script, or with - print it", "batch_script JOB [FILE]"},
    {"wait_job", 2, wait_job, "wait until a job runs", "JOB"},
    {"reconfigure", 3, reconfigure, "read muster.toml again"},
    {"ping", 3, ping, "say whether the controller answers"},
    {"version", 4, version, "print the Slurm release that is matched"},
    {"help", 2, help, "print this help"},
    {"cluster", 3, choose_cluster, "", "NAME"},
    {"all", 2, set_shown<&ShowOptions::all>},
    {"hide", 2, set_shown<&ShowOptions::all, false>},
    {"details", 3, set_shown<&ShowOptions::details>},
    {"oneliner", 1, set_shown<&ShowOptions::one_line>},
    {"quiet", 4, set<&ControlOptions::quiet>},
    {"verbose", 4, set<&ControlOptions::quiet, false>},
    {"exit", 2, set<&ControlOptions::done>},
    {"quit", 4, set<&ControlOptions::done>},

    {"fsdampeningfactor", 3, nullptr, "set fair_share_weight in muster.toml, and run `muster reload`"},
    {"shutdown", 8, nullptr, "use `muster down`"},
    {"abort", 5, nullptr, "use `muster down --cancel`"},
    {"takeover", 8, nullptr, "stop the leader, and a standby takes over; `muster status` lists them"},
    {"reboot", 3, nullptr, kDrainFirst},
    {"reboot_nodes", 7, nullptr, kDrainFirst},
    {"cancel_reboot", 8, nullptr, "no reboot can be pending; to cancel a job, use scancel"},
    {"completing", 2, nullptr, "use `squeue --states=COMPLETING`"},
    {"listpids", 5, nullptr, "use `srun --jobid=JOB --overlap ps`"},
    {"pidinfo", 3, nullptr, "look for SLURM_JOB_ID in /proc/PID/environ"},
    {"notify", 3, nullptr, "signal the job with `scancel --signal`"},
    {"token", 3, nullptr, "none is needed: the kernel vouches for each caller"},
    {"federation", 10, nullptr, kOneCluster},
    {"sibling", 7, nullptr, kOneCluster},
    {"uid", 3, nullptr, "run scontrol as that user"},
    {"setdebug", 8, nullptr, kSeeLog},
    {"setdebugflags", 9, nullptr, kSeeLog},
    {"schedloglevel", 3, nullptr, kSeeLog},
});

Result<int> help(ControlOptions& options, Arguments) {
  print(options.help + "\nCommands (JOBS is a list such as 12,13_2, or JobName=NAME):\n");
  for (const Verb& verb : kVerbs) {
    if (verb.run == nullptr || verb.text.empty()) continue;
    print(fmt::format("  {:33}{}\n", fmt::format("{} {}", verb.name, verb.operands), verb.text));
  }
  return 0;
}

Result<int> dispatch(ControlOptions& options, std::string_view word, Arguments operands) {
  const auto* const verb =
      std::ranges::find_if(kVerbs, [&](const Verb& entry) { return abbreviates(word, entry.name, entry.shortest); });
  if (verb == kVerbs.end()) {
    std::vector<std::string_view> names(kVerbs.size());
    std::ranges::transform(kVerbs, names.begin(), &Verb::name);
    const std::optional<std::string_view> near = nearest(word, names);
    return fail(Errc::kBadValue, fmt::format("invalid keyword: {}", word),
                near ? fmt::format("did you mean {}?", *near) : "`scontrol help` lists the commands");
  }
  if (verb->run == nullptr) {
    return fail(Errc::kBadValue, fmt::format("{} is not supported", verb->name), std::string(verb->text));
  }
  if (operands.empty() != verb->operands.empty()) {
    return fail(Errc::kBadValue,
                fmt::format("too {} arguments for keyword:{}", operands.empty() ? "few" : "many", word),
                std::string(trim(fmt::format("use scontrol {} {}", verb->name, verb->operands))));
  }
  return verb->run(options, operands);
}

}  // namespace

int run_verb(ControlOptions& options, Arguments words) {
  const Result<int> status = dispatch(options, words.front(), words.subspan(1));
  return status ? *status : report(status.error());
}

}  // namespace muster::cli
