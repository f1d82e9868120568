#include <unistd.h>

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/common/connection.h"
#include "cli/sharing/account_tree.h"
#include "cli/sharing/named_table.h"

namespace muster::cli {
namespace {

struct SshareSettings : TableSettings {
  bool all_users{};
  bool only_users{};
  bool long_form{};
  bool with_partition{};
  std::vector<Uid> users;
  std::vector<std::string> accounts;
  std::string format;
};

constexpr auto kSshareFields = std::to_array<NamedField>({
    {"Account", -20},
    {"Cluster", 10},
    {"EffectvUsage", 13},
    {"FairShare", 10},
    {"GrpTRESMins", 30},
    {"GrpTRESRaw", 30},
    {"ID", 6},
    {"LevelFS", 10},
    {"NormShares", 11},
    {"NormUsage", 11},
    {"Partition", 12},
    {"RawShares", 10},
    {"RawUsage", 11},
    {"TRESRunMins", 30},
    {"User", 10},
});

Result<> add_users(SshareSettings& settings, std::string_view value) {
  for (const std::string& name : split_list(value)) {
    if (name == "-1") {
      settings.all_users = true;
    } else {
      MUSTER_ASSIGN(settings.users.emplace_back(), parse_user(name));
    }
  }
  return {};
}

Result<> add_fields(SshareSettings& settings, std::string_view fields) {
  settings.format += fmt::format("{},", fields);
  return {};
}

constexpr auto kSshareOptions = std::to_array<Option<SshareSettings>>({
    {{"accounts", 'A', "LIST", "only these accounts"}, keep_list<&SshareSettings::accounts>},
    {{"all", 'a', "", "every user, and not only you"}, enable<&SshareSettings::all_users>},
    {{"cluster", 'M', "NAME", ""}, keep_text<&SshareSettings::clusters>},
    {{"clusters", 'M', "NAME", "the cluster's name"}, keep_text<&SshareSettings::clusters>},
    {{"format", 'o', "LIST", "columns as NAME[%[-]WIDTH]"}, add_fields},
    {{"help", 0, "", "show this help"}, enable<&SshareSettings::help>},
    {{"helpformat", 'e', "", "list the fields"}, enable<&SshareSettings::list_fields>},
    {{"long", 'l', "", "more columns"}, enable<&SshareSettings::long_form>},
    {{"noheader", 'n', "", "leave out the header"}, enable<&SshareSettings::no_header>},
    {{"noheader", 'h', "", ""}, enable<&SshareSettings::no_header>},
    {{"parsable", 'p', "", "a | after each value, and no padding"}, choose_parsable<Parsable::kDelimiterAfterEach>},
    {{"parsable2", 'P', "", "a | between values, and no padding"}, choose_parsable<Parsable::kDelimiterBetween>},
    {{"partition", 'm', "", "add a column for the partition, which is empty"}, enable<&SshareSettings::with_partition>},
    {{"usage", 0, "", ""}, enable<&SshareSettings::help>},
    {{"users", 'u', "USERS", "these users, in place of you"}, add_users},
    {{"Users", 'U', "", "leave out the accounts' own rows"}, enable<&SshareSettings::only_users>},
    {{"verbose", 'v', "", "say how usage is counted"}, enable<&SshareSettings::verbose>},
    {{"version", 'V', "", "show the Slurm release that this matches"}, enable<&SshareSettings::version>},
});

Result<SshareSettings> read_sshare_settings(Arguments arguments) {
  SshareSettings settings;
  MUSTER_ASSIGN(const std::vector<std::string> operands, apply_options(arguments, kSshareOptions, settings));
  MUSTER_TRY(refuse_operands(operands));
  if (settings.users.empty()) settings.users = {::geteuid()};
  if (settings.format.empty()) {
    settings.format = fmt::format("Account,User,{}RawShares,NormShares,RawUsage,{}EffectvUsage,FairShare{}",
                                  settings.with_partition ? "Partition," : "", settings.long_form ? "NormUsage," : "",
                                  settings.long_form ? ",LevelFS,GrpTRESMins,TRESRunMins" : "");
  }
  return settings;
}

void print_sshare_help() {
  print(format_help("sshare [OPTION]...",
                    "Shows each account's and user's share of the cluster, and their recent usage.",
                    flags_of(kSshareOptions)));
}

NamedRow row_of(const ShareView& share, const Branch& branch, std::size_t indent, const std::string& cluster) {
  const auto fraction = [](std::uint32_t millionths) { return fmt::format("{:.6f}", millionths / 1e6); };
  NamedRow row{{"Account", std::string(indent, ' ').append(branch.name())},
               {"Cluster", cluster},
               {"NormShares", fraction(share.entitlement)},
               {"RawUsage", std::to_string(share.cpu_seconds)},
               {"EffectvUsage", fraction(share.effective_usage)}};
  if (share.uid) row["User"] = user_name(*share.uid);
  if (!share.uid && branch.account == nullptr) return row;
  row["RawShares"] = std::to_string(share.shares);
  row["NormUsage"] = fraction(share.usage);
  row["FairShare"] = fraction(share.factor);
  return row;
}

// A row is indented by one more than the row above it in the tree, if that is shown.
std::vector<NamedRow> rows_of(const PolicyView& view, const SshareSettings& settings) {
  std::map<std::string_view, std::map<std::string, const ShareView*>> shares;  // By account and user.
  for (const ShareView& share : view.shares) {
    if (!share.uid) {
      if (!settings.only_users) shares[share.account][""] = &share;
    } else if (settings.all_users || std::ranges::count(settings.users, *share.uid) > 0) {
      shares[share.account][user_name(*share.uid)] = &share;
    }
  }
  std::map<std::string_view, std::size_t> indents_below;
  std::vector<NamedRow> rows;
  for (const Branch& branch : account_tree(view.policy)) {
    const auto is_named = [&](const std::string& name) { return equals_ignoring_case(name, branch.name()); };
    if (!settings.accounts.empty() && std::ranges::none_of(settings.accounts, is_named)) continue;
    for (const auto& [user, share] : shares[branch.key()]) {
      const std::size_t indent = indents_below[share->uid ? branch.name() : branch.parent()];
      if (!share->uid) indents_below[branch.name()] = indent + 1;
      rows.push_back(row_of(*share, branch, indent, view.cluster));
    }
  }
  return rows;
}

Result<> show_sshare(const SshareSettings& settings) {
  if (settings.list_fields) {
    print_field_names(kSshareFields);
    return {};
  }
  MUSTER_ASSIGN(wire::Client client, wire::Client::connect());
  if (settings.clusters) {
    MUSTER_ASSIGN(const std::string cluster, check_clusters(client, *settings.clusters));
    if (!settings.no_header) print(fmt::format("CLUSTER: {}\n", printable(cluster)));
  }
  MUSTER_ASSIGN(const PolicyView view, client.call(DescribePolicy{.with_people = true, .users = settings.users}));
  if (const Scheduling& rules = view.policy.scheduling; settings.verbose) {
    note(fmt::format(
        "usage is in CPU-seconds, with a GPU at {} CPUs unless gpu_costs names its type; its half-life is {}",
        rules.gpu_cost, format_duration(rules.half_life)));
  }
  return print_named_table(rows_of(view, settings), settings.format, kSshareFields, settings);
}

}  // namespace

int sshare(Arguments arguments) { return run_report(read_sshare_settings(arguments), print_sshare_help, show_sshare); }

}  // namespace muster::cli
