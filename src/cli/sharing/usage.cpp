#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/core.h>

#include "cli/admin/invocation.h"
#include "cli/admin/json.h"
#include "cli/commands.h"
#include "cli/json_views.h"
#include "cli/report/report_options.h"
#include "cli/report/spelling.h"
#include "cli/sharing/csv.h"
#include "cli/sharing/usage_tally.h"

namespace muster::cli {
namespace {

constexpr std::chrono::days kUsualPeriod{30};

struct UsageSettings {
  std::optional<TimePoint> since;
  std::optional<TimePoint> until;
  std::optional<Span> month;
  std::vector<Uid> users;
  std::vector<std::string> accounts;
  std::vector<std::string> partitions;
  TallyBy grouping{};
  bool json{};
  bool csv{};
  bool help{};
};

template <auto Member>
Result<> set_time(UsageSettings& settings, std::string_view value) {
  MUSTER_ASSIGN(settings.*Member, parse_date_time(value, current_time(), Tense::kPast));
  return {};
}

Result<> set_month(UsageSettings& settings, std::string_view value) {
  const auto [year_text, month_text] = cut(value, '-');
  const std::uint64_t year = parse_unsigned(year_text, 9998).value_or(0);
  const std::uint64_t month = parse_unsigned(month_text.value_or(""), 12).value_or(0);
  if (year < 1970 || month == 0)
    return fail(Errc::kBadValue, in_quotes(value) + " is not a month", "write one as 2027-01");
  const auto start_of = [](std::uint64_t months) {
    return parse_date_time(fmt::format("{}-{:02}-01", months / 12, (months % 12) + 1), current_time(), Tense::kPast);
  };
  MUSTER_ASSIGN(const TimePoint from, start_of((year * 12) + month - 1));
  MUSTER_ASSIGN(const TimePoint until, start_of((year * 12) + month));
  settings.month = {.from = from, .until = until};
  return {};
}

Result<> add_users(UsageSettings& settings, std::string_view value) {
  for (const std::string& name : split_list(value)) {
    MUSTER_ASSIGN(settings.users.emplace_back(), parse_user(name));
  }
  return {};
}

Result<> set_grouping(UsageSettings& settings, std::string_view value) {
  constexpr auto kWords = std::to_array<std::string_view>({"both", "user", "account"});
  const auto* const found = std::ranges::find(kWords, value);
  if (found == kWords.end())
    return fail(Errc::kBadValue, "usage cannot be grouped by " + in_quotes(value), "write user, account or both");
  settings.grouping = static_cast<TallyBy>(found - kWords.begin());
  return {};
}

constexpr auto kUsageOptions = std::to_array<Option<UsageSettings>>({
    {{"since", 'S', "TIME", "the period's start, as in 2027-01-01 or now-7days (default: 30 days before its end)"},
     set_time<&UsageSettings::since>},
    {{"until", 'E', "TIME", "its end (default: now)"}, set_time<&UsageSettings::until>},
    {{"month", 0, "YYYY-MM", "a calendar month, in place of those two"}, set_month},
    {{"user", 'u', "USERS", "only these users"}, add_users},
    {{"account", 'A', "LIST", "only these accounts, with those below them"}, keep_list<&UsageSettings::accounts>},
    {{"partition", 'p', "LIST", "only these partitions"}, keep_list<&UsageSettings::partitions>},
    {{"by", 0, "user|account|both", "what each row stands for (default: both)"}, set_grouping},
    {{"json", 0, "", "print one JSON object"}, turn_on<&UsageSettings::json>},
    {{"csv", 0, "", "print comma-separated values, for a spreadsheet"}, turn_on<&UsageSettings::csv>},
    {kHelpFlag, turn_on<&UsageSettings::help>},
});

Result<Span> period_of(const UsageSettings& settings, TimePoint now) {
  if (settings.month && (settings.since || settings.until))
    return fail(Errc::kBadValue, "--month does not go with --since or --until", "give the period in one way");
  const TimePoint until = settings.until.value_or(now);
  const Span period =
      settings.month.value_or(Span{.from = settings.since.value_or(until - kUsualPeriod), .until = until});
  if (period.from < period.until) return period;
  return fail(Errc::kBadValue,
              fmt::format("the period from {} to {} is empty", format_time(period.from), format_time(period.until)),
              "give a --since that is before --until, and in the past");
}

// An account that is not declared may still be in the history.
bool is_charged_to(const Job& job, std::span<const std::string> accounts, const Policy& policy) {
  const std::vector<const AccountConfig*> lineage = policy.lineage(job.spec->account);
  return std::ranges::any_of(accounts, [&](const std::string& wanted) {
    const auto is_wanted = [&](const AccountConfig* above) { return equals_ignoring_case(above->name, wanted); };
    return equals_ignoring_case(job.spec->account, wanted) || std::ranges::any_of(lineage, is_wanted);
  });
}

Result<> read_history(wire::Client& client, const UsageSettings& settings, UsageTally& tally) {
  MUSTER_ASSIGN(const PolicyView view, client.call(DescribePolicy{}));
  ListHistory query{.filter = {.users = settings.users, .partitions = settings.partitions},
                    .with_earlier_attempts = true,
                    .from = tally.period().from,
                    .until = tally.period().until};
  while (true) {
    MUSTER_ASSIGN(const JobPage page, client.call(query));
    for (const JobView& each : page.jobs) {
      if (settings.accounts.empty() || is_charged_to(each.job, settings.accounts, view.policy)) tally.add(each.job);
    }
    if (!page.more_after) return {};
    query.after = *page.more_after;
  }
}

using Row = std::pair<const UsageKey, UsageSum>;

// The heaviest first.
std::vector<const Row*> sorted_rows(const UsageTally& tally) {
  std::vector<const Row*> rows;
  rows.reserve(tally.rows().size());
  for (const Row& row : tally.rows()) rows.push_back(&row);
  std::ranges::stable_sort(rows, std::greater{}, [](const Row* row) {
    return std::pair(row->second.hours_of(kGpu) + row->second.hours_of(kIpu), row->second.cpu_hours);
  });
  return rows;
}

// The columns for devices follow from the total: IPUs and each type appear only if they were used.
void add_figures(Cells& row, const UsageSum& sum, const UsageSum& total, int decimals) {
  const auto add = [&](double hours) { row.push_back(fmt::format("{:.{}f}", hours, decimals)); };
  row.push_back(std::to_string(sum.jobs));
  add(sum.cpu_hours);
  add(sum.hours_of(kGpu));
  if (total.hours_of(kIpu) > 0) add(sum.hours_of(kIpu));
  for (const auto& [device, all] : total.device_hours) {
    if (!device.type.empty()) add(sum.device_hours.contains(device) ? sum.device_hours.at(device) : 0);
  }
}

std::vector<Cells> to_cells(const UsageTally& tally, int decimals, std::string_view no_account) {
  const bool by_user = tally.grouping() != TallyBy::kAccount;
  const bool by_account = tally.grouping() != TallyBy::kUser;
  Cells heading{"jobs", "cpu_hours", "gpu_hours"};
  if (by_account) heading.insert(heading.begin(), "account");
  if (by_user) heading.insert(heading.begin(), "user");
  if (tally.total().hours_of(kIpu) > 0) heading.emplace_back("ipu_hours");
  for (const auto& [device, hours] : tally.total().device_hours) {
    if (!device.type.empty()) heading.push_back(fmt::format("{}:{}", device.kind, device.type));
  }
  std::vector<Cells> rows{heading};
  for (const Row* row : sorted_rows(tally)) {
    Cells& cells = rows.emplace_back();
    if (by_user) cells.push_back(user_name(*row->first.uid));
    if (by_account) cells.push_back(or_else(row->first.account, no_account));
    add_figures(cells, row->second, tally.total(), decimals);
  }
  return rows;
}

void print_table(const UsageTally& tally) {
  std::vector<Cells> rows = to_cells(tally, 2, "-");
  for (std::string& heading : rows.front()) heading = to_upper(heading);
  rows.emplace_back(tally.grouping() == TallyBy::kBoth ? 2 : 1).front() = "TOTAL";
  add_figures(rows.back(), tally.total(), tally.total(), 2);
  print(fmt::format("From {} to {}\n", format_time(tally.period().from), format_time(tally.period().until)));
  print_lines(format_table(rows));
}

// To six places. Not by std::round, for which every command would have to load libm.
double rounded(double hours) {
  const std::int64_t millionths = (static_cast<std::int64_t>(hours * 2e6) + 1) / 2;
  return static_cast<double>(millionths) / 1e6;
}

Json with_figures(Json json, const UsageSum& sum) {
  json["jobs"] = sum.jobs;
  json["cpu_hours"] = rounded(sum.cpu_hours);
  json["gpu_hours"] = rounded(sum.hours_of(kGpu));
  json["ipu_hours"] = rounded(sum.hours_of(kIpu));
  json["devices"] = Json::array();
  for (const auto& [device, hours] : sum.device_hours)
    json["devices"].push_back({{"kind", device.kind}, {"type", device.type}, {"hours", rounded(hours)}});
  return json;
}

Json to_json(const UsageTally& tally) {
  Json rows = Json::array();
  for (const Row* row : sorted_rows(tally)) {
    Json json = Json::object();
    if (const std::optional<Uid> uid = row->first.uid) json = {{"user", user_name(*uid)}, {"uid", *uid}};
    if (tally.grouping() != TallyBy::kUser) json["account"] = row->first.account;
    rows.push_back(with_figures(std::move(json), row->second));
  }
  return {{"since", json_time(tally.period().from)},
          {"until", json_time(tally.period().until)},
          {"usage", rows},
          {"total", with_figures(Json::object(), tally.total())}};
}

Result<> show_usage(const UsageSettings& settings) {
  if (settings.json && settings.csv) return fail(Errc::kBadValue, "--json does not go with --csv", "give one of them");
  MUSTER_ASSIGN(const Span period, period_of(settings, current_time()));
  MUSTER_ASSIGN(wire::Client client, wire::Client::connect());
  MUSTER_ASSIGN(const ClusterView cluster, client.call(DescribeCluster{.most_hosts = 0}));
  if (const Seconds kept = cluster.settings.history_retention;
      kept != kUnlimited && period.from < cluster.time - kept) {
    warn(fmt::format("jobs that ended before {} are left out: history_retention has erased them",
                     format_time(cluster.time - kept)));
  }
  UsageTally tally(period, settings.grouping, cluster.time);
  MUSTER_TRY(read_history(client, settings, tally));
  if (settings.json) {
    print_json(to_json(tally));
  } else if (settings.csv) {
    print(format_csv(to_cells(tally, 6, "")));
  } else {
    print_table(tally);
  }
  return {};
}

}  // namespace

Result<Json> usage_json(wire::Client& client, std::span<const std::pair<std::string, std::string>> options) {
  UsageSettings settings;
  for (const auto& [name, value] : options) {
    const auto* option = std::ranges::find(kUsageOptions, name, [](const auto& each) { return each.flag.name; });
    if (option == kUsageOptions.end()) return fail(Errc::kBadValue, "usage has no option " + in_quotes(name));
    MUSTER_TRY(option->apply(settings, value));
  }
  const TimePoint now = current_time();
  MUSTER_ASSIGN(const Span period, period_of(settings, now));
  UsageTally tally(period, settings.grouping, now);
  MUSTER_TRY(read_history(client, settings, tally));
  return to_json(tally);
}

int usage_report(Arguments arguments) {
  return invoke(arguments, kUsageOptions,
                "Adds up the hours for which jobs held devices and CPUs, by user and account.", show_usage);
}

}  // namespace muster::cli
