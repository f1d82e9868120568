#include <algorithm>
#include <array>
#include <limits>

#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/common/connection.h"
#include "cli/report/report_options.h"
#include "cli/report/spelling.h"
#include "cli/report/table.h"

namespace muster::cli {
namespace {

struct SprioSettings : ListingSettings {
  bool normalised{};
  bool weights{};
  JobFilter filter;
};

// A waiting job in one of its partitions, or else the row of weights.
struct SprioRow {
  const Job* job{};
  std::string_view partition;
  std::string_view cluster;
  PriorityParts parts;
  PriorityParts weights;

  [[nodiscard]] std::array<std::int64_t, 1> natural_order() const {
    return {job != nullptr ? static_cast<std::int64_t>(job->id) : 0};
  }
};

template <auto Part>
std::int64_t points(const SprioRow& row) {
  return row.parts.*Part;
}

template <auto Part>
consteval Field<SprioRow> factor_field(FieldName name) {
  return {name,
          [](const SprioRow& row) {
            const auto weight = static_cast<double>(row.weights.*Part);
            if (row.job == nullptr) return std::to_string(row.weights.*Part);
            return fmt::format("{:.7f}", weight != 0 ? static_cast<double>(row.parts.*Part) / weight : 0);
          },
          points<Part>};
}

// Empty in the row of weights.
template <std::string (*Text)(const Job&)>
std::string of_job(const SprioRow& row) {
  return row.job != nullptr ? Text(*row.job) : "";
}

std::string owner(const Job& job) { return user_name(job.uid); }
std::string account(const Job& job) { return or_null(job.spec->account); }
std::string qos_name(const Job& job) { return or_else(job.spec->qos(), "normal"); }
std::string nice_value(const Job& job) { return std::to_string(job.spec->nice); }
std::string priority(const Job& job) { return std::to_string(job.priority()); }
std::string normal_priority(const Job& job) {
  return fmt::format("{:.14f}", static_cast<double>(job.priority()) / std::numeric_limits<std::uint32_t>::max());
}
std::int64_t priority_rank(const SprioRow& row) { return row.job != nullptr ? row.job->priority() : 0; }

constexpr auto kSprioFields = std::to_array<Field<SprioRow>>({
    {{"JobID", 'i', "JOBID"},
     [](const SprioRow& row) { return row.job != nullptr ? fmt::format("{}", row.job->id) : "Weights"; },
     [](const SprioRow& row) { return row.natural_order().front(); }},
    {{"Partition", 'r', "PARTITION"}, [](const SprioRow& row) { return std::string(row.partition); }},
    {{"Cluster", 'c', "CLUSTER"}, [](const SprioRow& row) { return std::string(row.cluster); }},
    {{"User", 'u', "USER"}, of_job<owner>},
    {{"Account", 'o', "ACCOUNT"}, of_job<account>},
    {{"QOSName", 'n', "QOSNAME"}, of_job<qos_name>},
    {{"Priority", 'Y', "PRIORITY"}, of_job<priority>, priority_rank},
    {{"NormPriority", 'y', "PRIORITY"}, of_job<normal_priority>, priority_rank},
    number_field<SprioRow, points<&PriorityParts::base>>({"Site", 'S', "SITE"}),
    number_field<SprioRow, points<&PriorityParts::age>>({"Age", 'A', "AGE"}),
    factor_field<&PriorityParts::age>({"NormAge", 'a', "AGE"}),
    number_field<SprioRow, points<&PriorityParts::fair_share>>({"FairShare", 'F', "FAIRSHARE"}),
    factor_field<&PriorityParts::fair_share>({"NormFairShare", 'f', "FAIRSHARE"}),
    number_field<SprioRow, points<&PriorityParts::shortness>>({"JobSize", 'J', "JOBSIZE"}),
    factor_field<&PriorityParts::shortness>({"NormJobSize", 'j', "JOBSIZE"}),
    number_field<SprioRow, points<&PriorityParts::qos>>({"QOS", 'Q', "QOS"}),
    factor_field<&PriorityParts::qos>({"NormQOS", 'q', "QOS"}),
    {{"Nice", 'N', "NICE"}, of_job<nice_value>, points<&PriorityParts::nice>},
    {{"Assoc", 'B', "ASSOC"}, always<"0">},
    {{"NormAssoc", 'b', "ASSOC"}, always<"0.0000000">},
    {{"PartitionPoints", 'P', "PARTITION"}, always<"0">},
    {{"NormPartition", 'p', "PARTITION"}, always<"0.0000000">},
    {{"TRES", 'T', "TRES"}, always<"">},
    {{"NormTRES", 't', "TRES"}, always<"">},
});

Result<> add_jobs(SprioSettings& settings, std::string_view value) {
  MUSTER_ASSIGN(const std::vector<JobRef> refs, parse_job_refs(value));
  settings.filter.jobs.insert(settings.filter.jobs.end(), refs.begin(), refs.end());
  return {};
}

Result<> add_users(SprioSettings& settings, std::string_view value) {
  for (const std::string& name : split_list(value)) {
    MUSTER_ASSIGN(settings.filter.users.emplace_back(), parse_user(name));
  }
  return {};
}

Result<> set_partitions(SprioSettings& settings, std::string_view value) {
  settings.filter.partitions = split_list(value);
  return {};
}

constexpr auto kSprioOptions = std::to_array<Option<SprioSettings>>({
    {{"cluster", 'M', "NAME", ""}, keep_text<&SprioSettings::clusters>},
    {{"clusters", 'M', "NAME", "the cluster's name"}, keep_text<&SprioSettings::clusters>},
    {{"federation"}, already_so},
    {{"format", 'o', "FORMAT", "columns as %[.][WIDTH]LETTER"}, keep_text<&SprioSettings::letter_format>},
    {{"help", 0, "", "show this help"}, enable<&SprioSettings::help>},
    {{"jobs", 'j', "[LIST]", "only these jobs"}, add_jobs},
    {{"local"}, already_so},
    {{"long", 'l', "", "every column"}, enable<&SprioSettings::long_form>},
    {{"noheader", 'h', "", "leave out the header"}, enable<&SprioSettings::no_header>},
    {{"norm", 'n', "", "each part as a fraction of its weight"}, enable<&SprioSettings::normalised>},
    {{"partition", 'p', "LIST", "only these partitions"}, set_partitions},
    {{"sibling"}, already_so},
    {{"sort", 'S', "KEYS", "letters of fields, with - for descending (default: i)"}, keep_text<&SprioSettings::sort>},
    {{"usage"}, enable<&SprioSettings::help>},
    {{"user", 'u', "USERS", "only these users' jobs"}, add_users},
    {{"users", 'u', "USERS", ""}, add_users},
    {{"verbose", 'v', "", "say which format is used"}, enable<&SprioSettings::verbose>},
    {{"version", 'V', "", "show the Slurm release that this matches"}, enable<&SprioSettings::version>},
    {{"weights", 'w', "", "show the most that each part can give"}, enable<&SprioSettings::weights>},
});

Result<SprioSettings> read_sprio_settings(Arguments arguments) {
  SprioSettings settings;
  settings.letter_format = variable_text("SPRIO_FORMAT");
  MUSTER_ASSIGN(const std::vector<std::string> operands, apply_options(arguments, kSprioOptions, settings));
  for (const std::string& operand : operands) MUSTER_TRY(add_jobs(settings, operand));
  settings.filter.states = {JobState::kPending};
  return settings;
}

void print_sprio_help() {
  print(format_help("sprio [OPTION]...",
                    "Shows what the priorities of waiting jobs are made of.\n"
                    "SITE is the base that all jobs get, and JOBSIZE the points for a short time limit.",
                    flags_of(kSprioOptions)));
  print("\nFields:\n" + list_fields(names_of<SprioRow>(kSprioFields)));
}

PriorityParts weights_of(const Policy& policy) {
  PriorityParts weights{.base = 1};
  for (const QosConfig& qos : policy.qos) weights.qos = std::max(weights.qos, std::abs(std::int64_t{qos.priority}));
  if (policy.scheduling.order == QueueOrder::kArrival) return weights;
  weights.age = policy.scheduling.age_weight;
  weights.fair_share = policy.scheduling.fair_share_weight;
  weights.shortness = policy.scheduling.shortness_weight;
  return weights;
}

// Unless all are asked for, only the parts that have a weight.
std::string usual_format(const SprioSettings& settings, const PriorityParts& weights) {
  const bool normalised = settings.normalised && !settings.weights;
  std::string format = "%.15i %9r";
  if (settings.long_form || !settings.filter.users.empty()) format += " %.8u";
  format += normalised ? " %10y" : " %.10Y %.10S";
  const auto parts = std::to_array<std::pair<std::string_view, std::int64_t>>({{"A", weights.age},
                                                                               {"B", 0},
                                                                               {"F", weights.fair_share},
                                                                               {"J", weights.shortness},
                                                                               {"P", 0},
                                                                               {"Q", weights.qos}});
  for (const auto& [letter, weight] : parts) {
    if (weight != 0 || settings.long_form)
      format += normalised ? " %10" + to_lower(letter) : fmt::format(" %.10{}", letter);
  }
  if (settings.long_form) format += normalised ? " %20t" : " %.11N %.20T";
  return format;
}

void add_rows(Table<SprioRow>& table, SprioRow row, const JobView& view, const std::vector<std::string>& partitions) {
  if (!view.priority) return;
  row.job = &view.job;
  row.parts = *view.priority;
  for (const std::string& partition : view.job.spec->resources->partitions) {
    row.partition = partition;
    if (partitions.empty() || std::ranges::count(partitions, partition) > 0) table.add(row);
  }
}

Result<> show_sprio(const SprioSettings& settings) {
  MUSTER_ASSIGN(wire::Client client, wire::Client::connect());
  if (settings.clusters) MUSTER_TRY(check_clusters(client, *settings.clusters));
  MUSTER_ASSIGN(const PolicyView policy, client.call(DescribePolicy{}));
  const SprioRow weights{
      .cluster = policy.cluster, .parts = weights_of(policy.policy), .weights = weights_of(policy.policy)};
  const std::string usual = usual_format(settings, weights.weights);
  if (settings.verbose) note("format: " + settings.letter_format.value_or(usual));

  const std::vector<FieldName> names = names_of<SprioRow>(kSprioFields);
  Table<SprioRow> table(kSprioFields, choose_layout(settings, usual, names, "job"),
                        choose_order(settings.sort.value_or(""), names));
  if (settings.weights) {
    table.add(weights);
  } else {
    MUSTER_TRY(
        for_each_page(client, {.filter = settings.filter, .with_priorities = true}, [&](JobPage& page) -> Result<> {
          for (const JobView& view : page.jobs) add_rows(table, weights, view, settings.filter.partitions);
          return {};
        }));
  }
  if (!settings.filter.jobs.empty() && table.lines().empty()) {
    print("Unable to find jobs matching user/id(s) specified\n");
  } else {
    table.print_all(!settings.no_header);
  }
  return {};
}

}  // namespace

int sprio(Arguments arguments) { return run_report(read_sprio_settings(arguments), print_sprio_help, show_sprio); }

}  // namespace muster::cli
