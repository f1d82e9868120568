#include "cli/report/show.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <map>

#include <fmt/core.h>

#include "base/files.h"
#include "base/hostlist.h"
#include "base/limits.h"
#include "base/system.h"
#include "base/text.h"
#include "cli/common/connection.h"
#include "cli/report/host_values.h"
#include "cli/report/job_values.h"
#include "cli/report/reservation_values.h"
#include "cli/report/show_records.h"
#include "cli/report/table.h"

namespace muster::cli {
namespace {

struct Request {
  std::optional<std::string_view> name;  // Of the one thing to show.
  ShowOptions options;
};

// The exit status.
using Outcome = Result<int>;

// Slurm says this on standard output, where scripts look for it.
int not_found(std::string_view kind, std::string_view name, std::string_view remedy) {
  print(fmt::format("{} {} not found\n", kind, printable(name)));
  note(fmt::format("hint: {}", remedy));
  return 1;
}

template <class Question>
Result<typename Question::Reply> ask(const Question& question) {
  MUSTER_ASSIGN(wire::Client client, wire::Client::connect());
  return client.call(question);
}

Result<ClusterView> ask_for_cluster() {
  MUSTER_ASSIGN(wire::Client client, wire::Client::connect());
  return fetch_cluster(client);
}

struct FoundJobs {
  std::vector<JobRef> asked_for;
  JobPage page;
};

Result<FoundJobs> find_jobs(const Request& request, bool with_steps) {
  constexpr std::string_view kPhrase = "slurm_load_jobs error: Invalid job id specified";
  ListJobs query{.with_steps = with_steps, .with_estimates = !with_steps};
  if (request.name) {
    const Result<JobRef> ref = parse_job_ref(*request.name);
    if (!ref) return fail(Errc::kBadValue, std::string(kPhrase), ref.error().remedy);
    query.filter.jobs.push_back(*ref);
  }
  MUSTER_ASSIGN(wire::Client client, wire::Client::connect());
  MUSTER_ASSIGN(JobPage page, list_all(client, query));
  if (page.unknown_job) {
    return fail(Errc::kNotFound, std::string(kPhrase),
                fmt::format("`sacct -j {}` knows of jobs that ended a while ago", request.name.value_or("")));
  }
  return FoundJobs{.asked_for = std::move(query.filter.jobs), .page = std::move(page)};
}

Outcome jobs(const Request& request) {
  MUSTER_ASSIGN(const FoundJobs found, find_jobs(request, false));
  if (found.page.jobs.empty() && request.name) return not_found("Job", *request.name, "`squeue -r` lists each task");
  if (found.page.jobs.empty()) print("No jobs in the system\n");
  const QueueContext context{.now = current_time(), .most_host_cpus = found.page.most_host_cpus};
  for (const JobView& view : found.page.jobs) {
    print(show_job({&context, &view, sole_task(view.job, found.asked_for)}, request.options));
  }
  return 0;
}

Outcome steps(const Request& request) {
  MUSTER_ASSIGN(const FoundJobs found, find_jobs(request, true));
  bool any = false;
  for (const JobView& view : found.page.jobs) {
    for (const Step& step : view.steps) {
      if (!step_is_asked_for(view.job, step, found.asked_for)) continue;
      print(show_step(view.job, step, request.options));
      any = true;
    }
  }
  if (!any && request.name) return not_found("Job step", *request.name, "`squeue -s` lists the running steps");
  if (!any) print("No job steps in the system\n");
  return 0;
}

Outcome hosts(const Request& request) {
  MUSTER_ASSIGN(const std::vector<std::string> names, expand_hostlist(request.name.value_or("")));
  MUSTER_ASSIGN(const ClusterView cluster, ask_for_cluster());
  std::map<std::string_view, std::vector<std::string>> partitions_of;
  for (const PartitionView& partition : cluster.partitions) {
    for (const std::string& host : partition.config.hosts) partitions_of[host].push_back(partition.config.name);
  }
  const auto show = [&](const HostView& host) {
    print(show_host(host, partitions_of[host.config.name], request.options));
  };
  if (names.empty()) std::ranges::for_each(cluster.hosts, show);
  for (const std::string& name : names) {
    const HostView* host = find_host(cluster, name);
    if (host == nullptr) return not_found("Node", name, fmt::format("the nodes are {}", list_hosts(cluster)));
    show(*host);
  }
  return 0;
}

Outcome partitions(const Request& request) {
  MUSTER_ASSIGN(const ClusterView cluster, ask_for_cluster());
  std::vector<std::string> others;
  for (const PartitionView& partition : cluster.partitions) {
    if (request.name.value_or(partition.config.name) == partition.config.name) {
      print(show_partition(partition, cluster, request.options));
    } else {
      others.push_back(partition.config.name);
    }
  }
  if (!request.name || others.size() < cluster.partitions.size()) return 0;
  return not_found("Partition", *request.name, fmt::format("the partitions are {}", some_of(others)));
}

Outcome configuration(const Request&) {
  MUSTER_ASSIGN(const ClusterView cluster, ask_for_cluster());
  MUSTER_ASSIGN(const ControllerStatus status, ask(Ping{}));
  MUSTER_ASSIGN(const PolicyView shared, ask(DescribePolicy{}));
  print(show_config(cluster, shared.policy, status, current_time()));
  return 0;
}

Outcome host_names(const Request& request) {
  // Slurm's manual names SLURM_JOB_NODELIST, but it reads only the older name. A job has both.
  const auto text = request.name ? request.name : environment_value("SLURM_NODELIST");
  // Slurm succeeds here, and scripts that run outside a job rely on it.
  if (!text) return report({Errc::kBadValue, "host list is empty", "give a hostlist, or run this inside a job"}, 0);
  const auto names = expand_hostlist(*text);
  if (!names) return fail_within("Invalid hostlist", names.error());
  for (const std::string& name : *names) print(printable(name) + "\n");
  return 0;
}

// From a list, a file with an absolute path, or "-" for standard input.
Result<std::vector<std::string>> read_names(std::optional<std::string_view> source) {
  if (!source)
    return fail(Errc::kBadValue, "invalid encode argument", "give names such as n1,n2,n3, or a file's full path");
  Result<std::string> text = std::string(*source);
  if (source == "-") text = read_all(STDIN_FILENO, limits::kMessageBytes, "standard input");
  if (source->starts_with('/')) text = read_file(std::string(*source), limits::kMessageBytes);
  if (!text) return std::unexpected(text.error());
  return expand_hostlist(*text);
}

template <bool Sorted>
Outcome hostlist(const Request& request) {
  MUSTER_ASSIGN(std::vector<std::string> names, read_names(request.name));
  if (Sorted) std::ranges::sort(names, host_name_less);
  print(printable(compress_hostlist(names)) + "\n");
  return 0;
}

Outcome reservations(const Request& request) {
  MUSTER_ASSIGN(const ClusterView cluster, ask_for_cluster());
  bool any = false;
  for (const Reservation& reservation : cluster.reservations) {
    if (request.name.value_or(reservation.name) != reservation.name) continue;
    print(show_reservation(reservation, cluster, request.options.one_line));
    any = true;
  }
  if (!any && request.name) return not_found("Reservation", *request.name, "`sinfo -T` lists those that are not over");
  if (!any) print(kNoReservations);
  return 0;
}

// For what a Muster cluster never has.
template <Literal Answer>
Outcome nothing(const Request&) {
  print(Answer.letters.data());
  return 0;
}

struct Entity {
  std::string_view name;
  std::size_t shortest;  // How far it may be abbreviated.
  Outcome (*show)(const Request&);
};

constexpr auto kEntities = std::to_array<Entity>({
    {"aliases", 1, nothing<"">},
    {"bbstat", 2, nothing<"">},
    {"burstbuffer", 2, nothing<"">},
    {"config", 1, configuration},
    {"dwstat", 2, nothing<"">},
    {"federations", 2, nothing<"">},
    {"frontendname", 2, nothing<"No nodes in the system\n">},
    {"hostnames", 5, host_names},
    {"hostlist", 5, hostlist<false>},
    {"hostlistsorted", 9, hostlist<true>},
    {"jobs", 1, jobs},
    {"jobid", 1, jobs},
    {"licenses", 1, nothing<"No licenses configured in Slurm.\n">},
    {"nodes", 1, hosts},
    {"nodename", 1, hosts},
    {"partitions", 2, partitions},
    {"partitionname", 2, partitions},
    {"reservations", 1, reservations},
    {"reservationname", 1, reservations},
    {"steps", 1, steps},
    {"stepid", 1, steps},
    {"topology", 1, nothing<"">},
});

Outcome show(Arguments words, ShowOptions options) {
  constexpr std::string_view kRemedy =
      "show job, step, node, partition, reservation, config, hostnames, hostlist or hostlistsorted";
  if (words.empty()) return fail(Errc::kBadValue, "too few arguments for keyword:show", std::string(kRemedy));
  const auto [word, joined_name] = cut(words.front(), '=');
  if (words.size() > (joined_name ? 1 : 2)) {
    return fail(Errc::kBadValue, "too many arguments for keyword:show", "name one thing at a time");
  }
  const std::string lower = to_lower(word);
  for (const Entity& entity : kEntities) {
    if (lower.size() < entity.shortest || !entity.name.starts_with(lower)) continue;
    return entity.show(
        {.name = words.size() == 2 ? std::optional<std::string_view>(words.back()) : joined_name, .options = options});
  }
  return fail(Errc::kBadValue, fmt::format("invalid entity:{} for keyword:show", word), std::string(kRemedy));
}

}  // namespace

int scontrol_show(Arguments words, ShowOptions options) {
  const Outcome outcome = show(words, options);
  return outcome ? *outcome : report(outcome.error());
}

}  // namespace muster::cli
