#include <unistd.h>

#include <array>

#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/common/connection.h"
#include "cli/report/host_values.h"
#include "cli/report/job_values.h"
#include "cli/report/queue_rows.h"
#include "cli/report/report_options.h"

namespace muster::cli {
namespace {

using Names = std::vector<std::string>;

struct SqueueSettings : ListingSettings {
  bool array{};
  bool array_unique{};
  bool priority{};
  bool start{};
  bool unconverted{};
  std::optional<std::string> jobs;
  std::optional<std::string> steps;
  std::optional<std::string> hosts;
  Names accounts;
  Names licenses;
  Names names;
  Names partitions;
  Names qos;
  Names reservations;
  Names states;
  Names users;
};

Result<> only_me(SqueueSettings& settings, std::string_view) {
  settings.users = {std::to_string(::getuid())};
  return {};
}

constexpr auto kSqueueOptions = std::to_array<Option<SqueueSettings>>({
    {{"account", 'A', "LIST", "only jobs of these accounts"}, keep_list<&SqueueSettings::accounts>},
    {{"accounts", 'A', "LIST", ""}, keep_list<&SqueueSettings::accounts>},
    {{"all", 'a', "", "every partition, which is the default"}, already_so},
    {{"array", 'r', "", "a line for each task of an array"}, enable<&SqueueSettings::array>},
    {{"array-unique", 0, "", "a line for each task that was changed alone"}, enable<&SqueueSettings::array_unique>},
    {{"clusters", 'M', "LIST", "this cluster's name, or all"}, keep_text<&SqueueSettings::clusters>},
    {{"federation", 0, "", ""}, already_so},
    {{"format", 'o', "FORMAT", "columns as %[[.]WIDTH]LETTER[SUFFIX]"}, keep_text<&SqueueSettings::letter_format>},
    {{"Format", 'O', "LIST", "columns as NAME[:[.][WIDTH][SUFFIX]]"}, keep_text<&SqueueSettings::named_format>},
    {{"help", 0, "", "show this help"}, enable<&SqueueSettings::help>},
    {{"hide", 0, "", ""}, already_so},
    {{"iterate", 'i', "SECONDS", "report again and again"}, set_interval},
    {{"jobs", 'j', "[LIST]", "only these jobs: 12,13_4"}, keep_text<&SqueueSettings::jobs>},
    kJsonOption<SqueueSettings>,
    {{"licenses", 'L', "LIST", "only jobs that ask for one of these licenses"}, keep_list<&SqueueSettings::licenses>},
    {{"local", 0, "", ""}, already_so},
    {{"long", 'l', "", "add time limits, and spell states out"}, enable<&SqueueSettings::long_form>},
    {{"me", 0, "", "only your own jobs"}, only_me},
    {{"name", 'n', "LIST", "only jobs with these names"}, keep_list<&SqueueSettings::names>},
    {{"noconvert", 0, "", "2048M in place of 2G"}, enable<&SqueueSettings::unconverted>},
    {{"nodelist", 'w', "HOSTS", "only jobs on these nodes"}, keep_text<&SqueueSettings::hosts>},
    {{"nodes", 'w', "HOSTS", ""}, keep_text<&SqueueSettings::hosts>},
    {{"noheader", 'h', "", "leave out the header"}, enable<&SqueueSettings::no_header>},
    {{"partition", 'p', "LIST", "only jobs in these partitions"}, keep_list<&SqueueSettings::partitions>},
    {{"partitions", 'p', "LIST", ""}, keep_list<&SqueueSettings::partitions>},
    {{"priority", 'P', "", "a line for each partition that a job waits in"}, enable<&SqueueSettings::priority>},
    {{"qos", 'q', "LIST", "only jobs with these qualities of service"}, keep_list<&SqueueSettings::qos>},
    {{"reservation", 'R', "NAME", "only jobs that ask for this reservation"}, keep_list<&SqueueSettings::reservations>},
    {{"sibling", 0, "", ""}, already_so},
    {{"sort", 'S', "LIST", "field letters, with - for descending: P,t,-p"}, keep_text<&SqueueSettings::sort>},
    {{"start", 0, "", "waiting jobs, by when they should start"}, enable<&SqueueSettings::start>},
    {{"states", 't', "LIST", "only jobs in these states, or all"}, keep_list<&SqueueSettings::states>},
    {{"steps", 's', "[LIST]", "steps in place of jobs: all, or 12.0,13.1"}, keep_text<&SqueueSettings::steps>},
    {{"usage", 0, "", ""}, enable<&SqueueSettings::help>},
    {{"user", 'u', "LIST", "only jobs of these users"}, keep_list<&SqueueSettings::users>},
    {{"users", 'u', "LIST", ""}, keep_list<&SqueueSettings::users>},
    {{"verbose", 'v', "", "add the time of the report"}, enable<&SqueueSettings::verbose>},
    {{"version", 'V', "", "show the Slurm release that this matches"}, enable<&SqueueSettings::version>},
    kYamlOption<SqueueSettings>,
});

constexpr auto kSqueueVariables = std::to_array<OptionVariable>({
    {"SLURM_CLUSTERS", "clusters"},
    {"SQUEUE_ACCOUNT", "account"},
    {"SQUEUE_ARRAY", "array"},
    {"SQUEUE_ARRAY_UNIQUE", "array-unique"},
    {"SQUEUE_LICENSES", "licenses"},
    {"SQUEUE_NAMES", "name"},
    {"SQUEUE_PARTITION", "partition"},
    {"SQUEUE_PRIORITY", "priority"},
    {"SQUEUE_QOS", "qos"},
    {"SQUEUE_SORT", "sort"},
    {"SQUEUE_STATES", "states"},
    {"SQUEUE_USERS", "user"},
});

Result<SqueueSettings> read_squeue_settings(Arguments arguments) {
  SqueueSettings settings;
  MUSTER_TRY(apply_variables(kSqueueVariables, kSqueueOptions, settings));
  MUSTER_ASSIGN(const Names operands, apply_options(arguments, kSqueueOptions, settings));
  // The lists of -j and -s are optional, so in "-j 12" the list arrives as an operand.
  Arguments rest = operands;
  for (std::optional<std::string>* list : {&settings.jobs, &settings.steps}) {
    if (*list != "" || rest.empty()) continue;
    *list = rest.front();
    rest = rest.subspan(1);
  }
  MUSTER_TRY(refuse_operands(rest));
  MUSTER_TRY(check_formats(settings));
  if (!settings.has_format() && !settings.long_form && !settings.steps && !settings.start) {
    settings.letter_format = variable_text("SQUEUE_FORMAT");
    if (!settings.letter_format) settings.named_format = variable_text("SQUEUE_FORMAT2");
  }
  return settings;
}

Result<std::vector<JobState>> chosen_states(const SqueueSettings& settings) {
  using enum JobState;
  if (settings.states.empty()) {
    return settings.start ? std::vector{kPending} : std::vector{kPending, kRunning, kSuspended, kCompleting};
  }
  std::vector<JobState> states;
  for (const std::string& name : settings.states) {
    if (equals_ignoring_case(name, "all")) return std::vector<JobState>();
    MUSTER_ASSIGN(states.emplace_back(), parse_job_state(name));
  }
  return states;
}

// As in Slurm, an unknown user is complained of, and has no jobs.
std::vector<Uid> chosen_users(const Names& names) {
  constexpr Uid kNoUser = 0xffffffff;
  std::vector<Uid> users;
  for (const std::string& name : names) {
    const Result<Uid> user = parse_user(name);
    if (!user) report(user.error());
    users.push_back(user.value_or(kNoUser));
  }
  return users;
}

Result<Names> chosen_hosts(std::string_view hostlist) {
  MUSTER_ASSIGN(Names names, expand_hostlist(hostlist));
  MUSTER_ASSIGN(wire::Client client, wire::Client::connect());
  MUSTER_ASSIGN(const ClusterView cluster, fetch_cluster(client));
  for (std::string& name : names) {
    if (name == "localhost" && find_host(cluster, name) == nullptr) name = this_host_name();
    if (find_host(cluster, name) != nullptr) continue;
    return fail(Errc::kNotFound, fmt::format("Invalid node name {}", name),
                fmt::format("the nodes are {}", list_hosts(cluster)));
  }
  return names;
}

Result<ListJobs> make_query(const SqueueSettings& settings) {
  ListJobs query{.filter = {.users = chosen_users(settings.users),
                            .names = settings.names,
                            .partitions = settings.partitions,
                            .accounts = settings.accounts,
                            .names_in_any_case = true},
                 .with_steps = settings.steps.has_value()};
  JobFilter& filter = query.filter;
  MUSTER_ASSIGN(filter.jobs, parse_job_refs(or_else(settings.steps.value_or(""), settings.jobs.value_or(""))));
  MUSTER_ASSIGN(filter.states, chosen_states(settings));
  if (settings.hosts) {
    MUSTER_ASSIGN(filter.hosts, chosen_hosts(*settings.hosts));
  }
  for (const std::string& name : settings.reservations) filter.recorded.push_back({"reservation", name});
  return query;
}

// The filters that are more than a comparison with what the job recorded.
bool is_wanted(const JobSpec& spec, const SqueueSettings& settings) {
  const auto is_its_qos = [&](const std::string& qos) { return equals_ignoring_case(qos, qos_of(spec)); };
  const auto is_named = [&](const std::string& license) {
    return std::ranges::count(settings.licenses, cut(license, ':').first) > 0;
  };
  return (settings.qos.empty() || std::ranges::any_of(settings.qos, is_its_qos)) &&
         (settings.licenses.empty() || std::ranges::any_of(split_list(spec.recorded_value("licenses")), is_named));
}

// Hands the wanted jobs over in batches, so that the queue is never in memory as a whole.
Result<> fetch_jobs(wire::Client& client, const ListJobs& query, const SqueueSettings& settings,
                    const std::function<void(std::span<const JobView>, const QueueContext&)>& take) {
  QueueContext context{.now = current_time(), .sizes = {.unconverted = settings.unconverted}};
  std::vector<JobView> to_fold;
  MUSTER_TRY(for_each_page(client, query, [&](JobPage& page) -> Result<> {
    // Scripts poll one job and take this failure to mean that it is gone. A list of several never fails.
    if (page.unknown_job && query.filter.jobs.size() == 1) {
      return fail(Errc::kNotFound, "slurm_load_jobs error: Invalid job id specified",
                  fmt::format("`sacct -j {}` knows of jobs that ended a while ago", query.filter.jobs.front().id));
    }
    context.cluster = page.cluster;
    context.most_host_cpus = page.most_host_cpus;
    std::erase_if(page.jobs, [&](const JobView& view) { return !is_wanted(*view.job.spec, settings); });
    if (!settings.array && !settings.array_unique) {
      std::ranges::copy_if(page.jobs, std::back_inserter(to_fold), is_waiting_task);
      std::erase_if(page.jobs, is_waiting_task);
    }
    take(page.jobs, context);
    return {};
  }));
  fold_waiting_tasks(to_fold);
  take(to_fold, context);
  return {};
}

template <class Row>
struct Listing {
  Fields<Row> fields;
  std::string_view subject;
  std::string_view usual_format;
  std::string_view usual_sort;
  std::vector<Row> (*rows)(std::span<const JobView>, const RowChoices&, const QueueContext&);
};

Listing<JobRow> job_listing(const SqueueSettings& settings) {
  Listing<JobRow> listing{job_fields(), "job", "%.18i %.9P %.8j %.8u %.2t %.10M %.6D %R", "P,t,-p", job_rows};
  if (settings.long_form) listing.usual_format = "%.18i %.9P %.8j %.8u %.8T %.10M %.9l %.6D %R";
  if (settings.start) {
    listing.usual_format = "%.18i %.9P %.8j %.8u %.2t %.19S %.6D %20Y %R";
    listing.usual_sort = "S,i";
  }
  return listing;
}

Listing<StepRow> step_listing() {
  return {step_fields(), "job step", "%.15i %.8j %.9P %.8u %.9M %N", "P,i", step_rows};
}

template <class Row>
Result<> list(const Listing<Row>& listing, const SqueueSettings& settings) {
  const std::vector<FieldName> names = names_of(listing.fields);
  const Layout layout = choose_layout(settings, listing.usual_format, names, listing.subject);
  const std::vector<SortKey> order = choose_order(settings.sort.value_or(std::string(listing.usual_sort)), names);
  MUSTER_ASSIGN(ListJobs query, make_query(settings));
  const auto is_forecast = [&](const auto& use) { return needs_estimates(names[use.field]); };
  query.with_estimates =
      !settings.steps && (std::ranges::any_of(layout.columns, is_forecast) || std::ranges::any_of(order, is_forecast));
  const RowChoices choices{query.filter.jobs, settings.array, settings.priority};
  return run_listing(settings, [&](wire::Client& client) -> Result<> {
    Table<Row> table(listing.fields, layout, order);
    MUSTER_TRY(fetch_jobs(client, query, settings, [&](std::span<const JobView> jobs, const QueueContext& context) {
      table.add(listing.rows(jobs, choices, context));
    }));
    table.print_all(!settings.no_header);
    return {};
  });
}

void print_squeue_help() {
  print(format_help("squeue [OPTION]...", "Lists the jobs that are waiting or running.", flags_of(kSqueueOptions)));
  print("\nFields of jobs:\n" + list_fields(names_of(job_fields())));
  print("\nFields of steps:\n" + list_fields(names_of(step_fields())));
}

Result<> show_squeue(const SqueueSettings& settings) {
  return settings.steps ? list(step_listing(), settings) : list(job_listing(settings), settings);
}

}  // namespace

int squeue(Arguments arguments) { return run_report(read_squeue_settings(arguments), print_squeue_help, show_squeue); }

}  // namespace muster::cli
