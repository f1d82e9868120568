#include <algorithm>
#include <array>
#include <iterator>

#include <fmt/core.h>

#include "base/in_words.h"
#include "base/system.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/json_views.h"
#include "cli/report/spelling.h"
#include "cli/sharing/petition_command.h"
#include "cli/sharing/petition_text.h"

namespace muster::cli {
namespace {

double gpus(Milli amount) { return static_cast<double>(amount.value) / kWhole.value; }
double fraction(std::uint32_t millionths) { return millionths / 1e6; }

bool has_quota(const Standing& standing) {
  return std::ranges::any_of(standing.quotas, [](const AccountQuota& quota) { return quota.gpus.has_value(); });
}

ShareView share_in(const Standing& standing, const std::string& account) {
  const auto found = std::ranges::find(standing.shares, account, &ShareView::account);
  return found != standing.shares.end() ? *found : ShareView{};
}

std::string span_text(Seconds span) { return span == kUnlimited ? "any time" : in_words(span); }

Lines holding_lines(const Standing& standing) {
  const Milli held = standing.gpus_within + standing.gpus_beyond + standing.gpus_outside;
  std::string line =
      fmt::format("{} holds {} GPU{}", printable(user_name(standing.uid)), gpus(held), held == kWhole ? "" : "s");
  if (!has_quota(standing)) return {line + ", and has no quota."};
  if (held != Milli{}) line += fmt::format(": {} within the quota", gpus(standing.gpus_within));
  if (standing.gpus_beyond != Milli{}) line += fmt::format(", {} beyond it", gpus(standing.gpus_beyond));
  if (standing.gpus_outside != Milli{}) line += fmt::format(", {} where none applies", gpus(standing.gpus_outside));
  if (standing.jobs_beyond.empty()) return {line + '.'};
  const std::vector<std::string>& jobs = standing.jobs_beyond;
  return {line + '.', fmt::format("Beyond it, and so the first to be preempted: job{} {}.", jobs.size() == 1 ? "" : "s",
                                  some_of(jobs))};
}

Lines account_table(const Standing& standing) {
  std::vector<Cells> rows{{"ACCOUNT", "QUOTA", "SHARE", "USAGE", "FAIR_SHARE"}};
  for (const AccountQuota& quota : standing.quotas) {
    const ShareView share = share_in(standing, quota.account);
    rows.push_back({or_else(quota.account, "-"), quota.gpus ? counted(*quota.gpus, "GPU") : "none",
                    fmt::format("{:.1f}%", 100 * fraction(share.entitlement)),
                    fmt::format("{:.1f}%", 100 * fraction(share.usage)),
                    fmt::format("{:.2f}", fraction(share.factor))});
  }
  return format_table(rows);
}

Lines limit_table(const Standing& standing) {
  std::vector<Cells> rows{{"LIMIT", "IN_USE"}};
  for (const LimitUse& use : standing.limits) {
    const std::string used =
        use.limit.measure == Measure::kMemory ? format_memory({use.used}) : std::to_string(use.used);
    rows.push_back({describe(use.limit),
                    use.limit.per == LimitPer::kJob ? "-" : used + (use.account.empty() ? "" : " by " + use.account)});
  }
  return format_table(rows);
}

Lines advice_lines(const Standing& standing) {
  Lines lines{"To ask for more: muster quota request GPUS --for=SPAN --why=TEXT"};
  for (const GrantRule& rule : standing.grant_rules) {
    lines.push_back(fmt::format(
        "Up to {} for {} are granted at once{}.", counted(rule.gpus, "GPU"), span_text(rule.span),
        rule.rest == Seconds{0} ? "" : fmt::format(", from {} after the last grant's end", span_text(rule.rest))));
  }
  return lines;
}

void print_standing(const Standing& standing) {
  const auto paragraph = [](const Lines& lines) {
    print("\n");
    print_lines(lines);
  };
  print_lines(holding_lines(standing));
  paragraph(account_table(standing));
  if (!standing.limits.empty()) paragraph(limit_table(standing));
  if (!standing.petitions.empty()) paragraph(petition_table(standing.petitions, current_time()));
  if (has_quota(standing)) paragraph(advice_lines(standing));
}

Json limit_json(const LimitUse& use) {
  constexpr auto kScopes = std::to_array<std::string_view>({"cluster", "account", "qos", "partition"});
  constexpr auto kPers = std::to_array<std::string_view>({"total", "user", "account", "job"});
  constexpr auto kMeasures =
      std::to_array<std::string_view>({"jobs", "submitted_jobs", "cpus", "memory_mib", "gpus", "nodes"});
  const auto word = [](std::span<const std::string_view> words, auto value) {
    return std::to_underlying(value) < words.size() ? words[std::to_underlying(value)] : "unknown";
  };
  const Limit& limit = use.limit;
  return {{"description", describe(limit)},
          {"scope", word(kScopes, limit.scope)},
          {"name", limit.name},
          {"per", word(kPers, limit.per)},
          {"account", use.account},
          {"measure", word(kMeasures, limit.measure)},
          {"gpu_type", limit.gpu_type},
          {"most", limit.most},
          {"used", limit.per == LimitPer::kJob ? Json() : Json(use.used)}};
}

Json standing_json(const Standing& standing) {
  Json accounts = Json::array();
  for (const AccountQuota& quota : standing.quotas) {
    const ShareView share = share_in(standing, quota.account);
    accounts.push_back({{"account", quota.account},
                        {"quota_gpus", quota.gpus ? Json(*quota.gpus) : Json()},
                        {"share", fraction(share.entitlement)},
                        {"usage", fraction(share.usage)},
                        {"fair_share", fraction(share.factor)}});
  }
  Json limits = Json::array();
  std::ranges::transform(standing.limits, std::back_inserter(limits), limit_json);
  Json rules = Json::array();
  for (const GrantRule& rule : standing.grant_rules)
    rules.push_back({{"gpus", rule.gpus}, {"span_s", rule.span.count()}, {"rest_s", rule.rest.count()}});
  return {{"user", user_name(standing.uid)},
          {"uid", standing.uid},
          {"gpus_within", gpus(standing.gpus_within)},
          {"gpus_beyond", gpus(standing.gpus_beyond)},
          {"gpus_outside", gpus(standing.gpus_outside)},
          {"jobs_beyond", standing.jobs_beyond},
          {"accounts", accounts},
          {"limits", limits},
          {"requests", petitions_json(standing.petitions, current_time())},
          {"grant_rules", rules}};
}

Result<Standing> fetch_standing(wire::Client& client, Uid user) {
  MUSTER_ASSIGN(Standing standing, client.call(GetStanding{.uid = user}));
  std::erase_if(standing.petitions, [](const Petition& petition) { return petition.kind != PetitionKind::kQuota; });
  return standing;
}

Result<> show_quota(wire::Client& client, Uid user, bool as_json) {
  MUSTER_ASSIGN(const Standing standing, fetch_standing(client, user));
  if (as_json) {
    print_json(standing_json(standing));
  } else {
    print_standing(standing);
  }
  return {};
}

constexpr PetitionCommand kQuotaCommand{
    .kind = PetitionKind::kQuota,
    .usage = "muster quota [OPTION]... [COMMAND]",
    .summary =
        "Shows a user's quota of GPUs, what they hold, their limits and their fair share; asks for more, or decides.\n"
        "Jobs beyond the quota run only on idle GPUs, and are the first to be preempted.",
    .verbs =
        "  request GPUS     ask for so many in all, with --for or --until, and --why\n"
        "  list             your requests and grants; for an admin, everyone's\n"
        "  withdraw ID      take a request back, or give up a grant\n"
        "  approve ID       grant a request (admins)\n"
        "  deny ID          turn it down (admins)\n"
        "  grant USER GPUS  raise a quota unasked, with --for or --until (admins)\n"
        "  revoke ID        end a grant early (admins)\n",
    .show = show_quota};

}  // namespace

Result<Json> quota_json(wire::Client& client, Uid user) {
  MUSTER_ASSIGN(const Standing standing, fetch_standing(client, user));
  return standing_json(standing);
}

int quota(Arguments arguments) { return run_petition_command(kQuotaCommand, arguments); }

}  // namespace muster::cli
