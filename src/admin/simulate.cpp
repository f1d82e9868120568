#include <fcntl.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include <fmt/core.h>

#include "admin/commands.h"
#include "admin/simulate_report.h"
#include "base/files.h"
#include "base/hostlist.h"
#include "base/in_words.h"
#include "base/limits.h"
#include "base/system.h"
#include "cli/admin/invocation.h"
#include "cli/common/connection.h"
#include "launch/groups.h"
#include "model/config_file.h"
#include "model/policy_rules.h"
#include "sim/chart.h"
#include "sim/history.h"
#include "sim/replay.h"
#include "sim/swf.h"
#include "wire/client.h"

namespace muster::admin {
namespace {

struct SimulateSettings {
  std::optional<std::string> swf;
  std::optional<std::uint32_t> processors;
  bool history{};
  std::optional<TimePoint> since;
  std::optional<TimePoint> until;
  std::optional<std::string> policy;
  std::optional<std::string> config;
  std::optional<std::string> svg;
  bool by_user{};
  std::optional<std::string> pods;
  std::optional<std::string> nodes;
  std::optional<std::uint32_t> shuffles;
  std::optional<std::uint32_t> seed;
  std::optional<std::uint32_t> load;
  bool without_mix{};
  bool json{};
  bool help{};
};

template <auto Member>
Result<> set_path(SimulateSettings& settings, std::string_view value) {
  if (value.empty()) return fail(Errc::kBadValue, "a file's name is empty", "see `muster simulate --help`");
  settings.*Member = value;
  return {};
}

template <auto Member, std::uint32_t Least, std::uint32_t Most>
Result<> set_number(SimulateSettings& settings, std::string_view value) {
  const std::optional<std::uint64_t> number = parse_unsigned(value, Most);
  if (!number || *number < Least)
    return fail(Errc::kBadValue, in_quotes(value) + " is not a number in range",
                fmt::format("give {} to {}", Least, Most));
  settings.*Member = static_cast<std::uint32_t>(*number);
  return {};
}

template <auto Member>
Result<> set_time(SimulateSettings& settings, std::string_view value) {
  MUSTER_ASSIGN(settings.*Member, parse_date_time(value, current_time(), Tense::kPast));
  return {};
}

Result<> set_policy(SimulateSettings& settings, std::string_view value) {
  settings.policy = to_lower(value);
  if (settings.policy == "fcfs" || settings.policy == "easy" || settings.policy == "default") return {};
  return fail(Errc::kBadValue, "there is no policy " + in_quotes(value),
              "give fcfs, easy or default, or a policy of your own with --config");
}

constexpr auto kSimulateOptions = std::to_array<cli::Option<SimulateSettings>>({
    {{"swf", 0, "FILE", "replay a trace in the Standard Workload Format"}, set_path<&SimulateSettings::swf>},
    {{"processors", 0, "N", "on so many processors (default: the trace's MaxProcs)"},
     set_number<&SimulateSettings::processors, 1, limits::kCount>},
    {{"history", 0, "", "replay this cluster's own jobs on its hosts"}, cli::turn_on<&SimulateSettings::history>},
    {{"since", 0, "TIME", "those that were there since then (default: now-30days)"},
     set_time<&SimulateSettings::since>},
    {{"until", 0, "TIME", "and were submitted by then"}, set_time<&SimulateSettings::until>},
    {{"policy", 0, "NAME", "order the queue by fcfs, easy or default"}, set_policy},
    {{"config", 0, "FILE", "try the policy in this muster.toml"}, set_path<&SimulateSettings::config>},
    {{"by-user", 0, "", "give each user's waits too, as --history always does"},
     cli::turn_on<&SimulateSettings::by_user>},
    {{"svg", 0, "FILE", "draw utilisation and the queue over time"}, set_path<&SimulateSettings::svg>},
    {{"pack", 0, "FILE", "run the packing experiment with this CSV of pods"}, set_path<&SimulateSettings::pods>},
    {{"nodes", 0, "FILE", "on this CSV of nodes"}, set_path<&SimulateSettings::nodes>},
    {{"shuffles", 0, "N", "so many times (default: 10)"}, set_number<&SimulateSettings::shuffles, 1, 1000>},
    {{"seed", 0, "N", "the first shuffle's seed (default: 1)"}, set_number<&SimulateSettings::seed, 0, UINT32_MAX>},
    {{"load", 0, "PERCENT", "how much of the GPUs the pods ask for (default: 130)"},
     set_number<&SimulateSettings::load, 1, 1000>},
    {{"without-mix", 0, "", "for comparison, place with no regard to earlier requests"},
     cli::turn_on<&SimulateSettings::without_mix>},
    {{"json", 0, "", "print one JSON object"}, cli::turn_on<&SimulateSettings::json>},
    {cli::kHelpFlag, cli::turn_on<&SimulateSettings::help>},
});

constexpr std::string_view kSimulateSummary =
    "Runs a trace (--swf), the cluster's history (--history) or a list of pods (--pack) through the scheduler, and\n"
    "changes nothing. A trace or list may be gzipped, and - is standard input.";

Result<> check_usage(const SimulateSettings& s) {
  if (int{s.swf.has_value()} + int{s.history} + int{s.pods.has_value()} != 1)
    return fail(Errc::kBadValue, "say what to simulate", "give one of --swf FILE, --history and --pack FILE");
  struct Need {
    std::string_view flag;
    bool given;
    std::string_view partner;
    bool met;
  };
  const bool packs = s.pods.has_value();
  const auto needs = std::to_array<Need>({
      {"processors", s.processors.has_value(), "--swf", s.swf.has_value()},
      {"since", s.since.has_value(), "--history", s.history},
      {"until", s.until.has_value(), "--history", s.history},
      {"policy", s.policy.has_value(), "--swf or --history", !packs},
      {"config", s.config.has_value(), "--swf or --history", !packs},
      {"by-user", s.by_user, "--swf or --history", !packs},
      {"svg", s.svg.has_value(), "--swf or --history", !packs},
      {"pack", packs, "--nodes", s.nodes.has_value()},
      {"nodes", s.nodes.has_value(), "--pack", packs},
      {"shuffles", s.shuffles.has_value(), "--pack", packs},
      {"seed", s.seed.has_value(), "--pack", packs},
      {"load", s.load.has_value(), "--pack", packs},
      {"without-mix", s.without_mix, "--pack", packs},
  });
  for (const auto& [flag, given, partner, met] : needs) {
    if (given && !met)
      return fail(Errc::kBadValue, fmt::format("--{} needs {}", flag, partner), "see `muster simulate --help`");
  }
  for (const auto& input : {s.swf, s.config}) {
    std::error_code absent;
    if (s.svg && input && std::filesystem::equivalent(*s.svg, *input, absent))
      return fail(Errc::kBadValue, "--svg would overwrite " + *input, "give the chart a name of its own");
  }
  if (s.since && s.until && *s.since > *s.until)
    return fail(Errc::kBadValue, "--since is later than --until", "give an earlier --since");
  return {};
}

// Unlike the cluster's own, a file that was named must be there.
Result<Config> read_config(const std::string& path) {
  MUSTER_ASSIGN(std::string text, read_file(path, limits::kConfigBytes));
  return parse_config(std::move(text), path, detect_this_host(), Hostnames::kAny);
}

void choose_order(std::string_view policy, Scheduling& rules) {
  if (policy == "default") {
    rules = {};
  } else {
    rules.order = QueueOrder::kArrival;
    rules.backfill = policy == "easy";
  }
}

std::string name_policy(const SimulateSettings& settings) {
  if (!settings.config) return settings.policy.value_or(settings.history ? "present" : "default");
  return settings.policy ? fmt::format("{} with {}", *settings.policy, *settings.config) : *settings.config;
}

void tell_of_missing_jobs(const ReplayReport& report, const std::optional<Error>& first_refusal) {
  if (report.left_out > 0) {
    cli::note(fmt::format("left out {} {}", counted(report.left_out, "job"),
                          report.actual ? "that never started" : "with no size or times, or too large"));
  }
  if (first_refusal)
    cli::warn(
        fmt::format("the policy refused {}; the first: {}", counted(report.refused, "job"), first_refusal->cause));
  if (report.replayed.never_started > 0)
    cli::warn(fmt::format("{} never started in the replay", counted(report.replayed.never_started, "job")));
}

Result<> replay_and_report(const SimulateSettings& settings, std::string_view source, const sim::Workload& workload,
                           Config config, std::optional<sim::Schedule> actual) {
  if (settings.policy) choose_order(*settings.policy, config.policy.scheduling);
  ReplayReport report{
      .policy = name_policy(settings), .capacity = sim::Capacity::of(config), .left_out = workload.left_out};
  report.title = fmt::format(
      "{}: {} on {}{}, policy {}", source, counted(workload.jobs.size(), "job"),
      counted(count_of(report.capacity.cpus), "CPU"),
      report.capacity.gpus > Milli{} ? " and " + counted(count_of(report.capacity.gpus), "GPU") : "", report.policy);
  if (actual || settings.by_user) report.look_up = workload.look_up;

  std::vector<sim::Scenario> scenarios;
  if (actual) {
    report.actual = sim::figures_of(workload, *actual, report.capacity);
    scenarios.push_back({.label = "actual", .schedule = *std::move(actual)});
  }
  scenarios.push_back({.label = "replayed", .schedule = sim::replay(workload, std::move(config))});
  const sim::Schedule& replayed = scenarios.back().schedule;
  report.replayed = sim::figures_of(workload, replayed, report.capacity);
  report.refused = replayed.refused;
  if (replayed.refused == workload.jobs.size())
    return fail_within("the policy refused every job", *replayed.first_refusal);
  tell_of_missing_jobs(report, replayed.first_refusal);
  settings.json ? print_as_json(report) : print_text(report);
  if (!settings.svg) return {};
  MUSTER_ASSIGN(const Fd file, open_file(*settings.svg, O_WRONLY | O_CREAT | O_TRUNC));
  const Result<> written = write_all(file.get(), sim::draw_chart(report.title, workload, scenarios, report.capacity));
  return written ? written : fail_within(*settings.svg, written.error());
}

Result<sim::SwfTrace> read_swf(const SimulateSettings& settings) {
  MUSTER_ASSIGN(const sim::TraceFile file, sim::read_trace(*settings.swf));
  return sim::parse_swf(file, settings.processors);
}

Result<> replay_trace(const SimulateSettings& settings) {
  MUSTER_ASSIGN(Config site, settings.config ? read_config(*settings.config) : Config{});
  MUSTER_ASSIGN(const sim::SwfTrace trace, read_swf(settings));
  return replay_and_report(settings, *settings.swf == "-" ? "standard input" : base_name(*settings.swf), trace.workload,
                           sim::on_processors(std::move(site), trace.processors), std::nullopt);
}

Result<std::vector<Job>> fetch_attempts(wire::Client& client, ListHistory query) {
  std::vector<Job> attempts;
  while (true) {
    MUSTER_ASSIGN(JobPage page, client.call(query));
    for (JobView& view : page.jobs) attempts.push_back(std::move(view.job));
    if (!page.more_after) return attempts;
    query.after = *page.more_after;
  }
}

Person person_of(Uid uid) {
  Person person{.uid = uid, .name = user_name(uid)};
  if (const std::optional<Account> account = find_account(uid)) {
    for (const Gid gid : launch::groups_of(account->name, account->gid)) person.groups.push_back(group_name(gid));
  }
  return person;
}

void warn_of_unknown_hosts(const Config& config) {
  const std::vector<std::string> known = names_of(config.hosts);
  for (const PartitionConfig& partition : config.partitions) {
    std::vector<std::string> unknown;
    std::ranges::set_difference(partition.hosts, known, std::back_inserter(unknown), host_name_less);
    if (unknown.empty()) continue;
    cli::warn(fmt::format("the partition {} is replayed without {}, which the cluster does not have", partition.name,
                          compress_hostlist(unknown)));
  }
}

Result<> replay_history(const SimulateSettings& settings) {
  std::optional<Config> file;
  if (settings.config) {
    MUSTER_ASSIGN(file, read_config(*settings.config));
  }
  MUSTER_ASSIGN(wire::Client client, wire::Client::connect());
  MUSTER_ASSIGN(const ClusterView cluster, cli::fetch_cluster(client));
  MUSTER_ASSIGN(PolicyView rules, client.call(DescribePolicy{}));
  const TimePoint since = settings.since.value_or(settings.until.value_or(cluster.time) - std::chrono::days{30});
  MUSTER_ASSIGN(std::vector<Job> attempts,
                fetch_attempts(client, {.with_earlier_attempts = true, .from = since, .until = settings.until}));
  sim::History history = sim::history_of(std::move(attempts), cluster.time);
  if (history.workload.jobs.empty()) {
    return fail(Errc::kNotFound, "no job ran in the time from " + format_time(since),
                "give an earlier --since, or replay a trace with --swf");
  }
  history.workload.look_up = person_of;
  Config config = sim::config_of(cluster, std::move(rules.policy));
  if (file) config = sim::with_rules_of(*std::move(file), config);
  warn_of_unknown_hosts(config);
  sim::reconcile(history.workload, config);
  return replay_and_report(settings, cluster.settings.name, history.workload, std::move(config),
                           std::move(history.actual));
}

Result<> pack_pods(const SimulateSettings& settings) {
  MUSTER_ASSIGN(const sim::TraceFile node_list, sim::read_trace(*settings.nodes));
  MUSTER_ASSIGN(const std::vector<HostConfig> nodes, sim::parse_nodes(node_list));
  MUSTER_ASSIGN(const sim::TraceFile pod_list, sim::read_trace(*settings.pods));
  MUSTER_ASSIGN(const std::vector<sim::Pod> pods, sim::parse_pods(pod_list));
  PackReport report{.nodes = nodes.size(),
                    .pods = pods.size(),
                    .gpus = sim::Capacity::of({.hosts = nodes}).gpus,
                    .first = {.seed = settings.seed.value_or(1),
                              .load_percent = settings.load.value_or(130),
                              .by_mix = !settings.without_mix}};
  for (sim::PackTrial trial = report.first; report.trials.size() < settings.shuffles.value_or(10); ++trial.seed)
    report.trials.push_back(sim::pack(nodes, pods, trial));
  settings.json ? print_as_json(report) : print_text(report);
  return {};
}

Result<> run(const SimulateSettings& settings) {
  if (settings.swf) return replay_trace(settings);
  return settings.history ? replay_history(settings) : pack_pods(settings);
}

}  // namespace

int simulate(cli::Arguments arguments) {
  SimulateSettings settings;
  Result<> usage = cli::apply_only_options(arguments, kSimulateOptions, settings);
  if (usage && settings.help) {
    cli::print(cli::format_help(std::string(cli::command_name()) + " [OPTION]...", kSimulateSummary,
                                cli::flags_of(kSimulateOptions)));
    return 0;
  }
  if (usage) usage = check_usage(settings);
  if (!usage) return cli::report(usage.error(), 2);
  const Result<> outcome = run(settings);
  return outcome ? 0 : cli::report(outcome.error());
}

}  // namespace muster::admin
