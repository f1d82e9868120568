#include <unistd.h>

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "base/system.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/json_views.h"
#include "cli/report/spelling.h"
#include "cli/sharing/petition_command.h"
#include "cli/sharing/petition_text.h"

namespace muster::cli {
namespace {

struct AccountRow {
  const AccountConfig* account{};
  const Enrolment* enrolment{};       // Null unless the user may charge it.
  std::vector<std::string> deciders;  // Its sponsors, and those above it.
};

// The user's own first, from their default on.
std::vector<AccountRow> account_rows(const PolicyView& view, Uid user) {
  std::vector<AccountRow> rows;
  for (const Enrolment& enrolment : view.enrolments) {
    const AccountConfig* account = enrolment.uid == user ? view.policy.find_account(enrolment.account) : nullptr;
    if (account != nullptr) rows.push_back({.account = account, .enrolment = &enrolment});
  }
  for (const AccountConfig& account : view.policy.accounts) {
    if (std::ranges::count(rows, &account, &AccountRow::account) == 0) rows.push_back({.account = &account});
  }
  for (AccountRow& row : rows) {
    std::set<std::string> names;
    for (const AccountConfig* above : view.policy.lineage(row.account->name))
      names.insert(above->sponsors.begin(), above->sponsors.end());
    row.deciders.assign(names.begin(), names.end());
  }
  return rows;
}

std::string role_of(const Enrolment* enrolment) {
  if (enrolment == nullptr) return "-";
  return fmt::format("{}{}", enrolment->sponsor ? "sponsor" : "member", enrolment->is_default ? ", default" : "");
}

void print_accounts(std::span<const AccountRow> accounts, Uid user) {
  if (accounts.empty()) {
    print("This cluster has no accounts: anyone may submit jobs.\n");
    return;
  }
  std::vector<Cells> rows{{"ACCOUNT", "ACCESS", "QOS", "SPONSORS", "DESCRIPTION"}};
  for (const AccountRow& row : accounts) {
    rows.push_back({row.account->name, role_of(row.enrolment),
                    or_else(row.enrolment != nullptr ? join(row.enrolment->qos, ",") : "", "-"),
                    or_else(join(row.deciders, ","), "-"), row.account->description});
  }
  print_lines(format_table(rows));
  if (accounts.front().enrolment == nullptr)
    print(
        fmt::format("\n{} is in no account. To join one: muster access request ACCOUNT\n", printable(user_name(user))));
}

Json accounts_json(std::span<const AccountRow> accounts) {
  Json list = Json::array();
  for (const AccountRow& row : accounts) {
    const Enrolment enrolment = row.enrolment != nullptr ? *row.enrolment : Enrolment{};
    list.push_back({{"account", row.account->name},
                    {"parent", row.account->parent},
                    {"description", row.account->description},
                    {"member", row.enrolment != nullptr},
                    {"default", enrolment.is_default},
                    {"sponsor", enrolment.sponsor},
                    {"qos", enrolment.qos},
                    {"default_qos", enrolment.default_qos},
                    {"sponsors", row.deciders}});
  }
  return list;
}

// Beside their own, people see those that wait for them.
Result<std::vector<Petition>> access_requests_for(wire::Client& client, Uid user) {
  MUSTER_ASSIGN(std::vector<Petition> petitions, fetch_petitions(client, {.kind = PetitionKind::kAccess}));
  std::erase_if(petitions, [&](const Petition& petition) {
    return petition.uid != user && (user != ::geteuid() || petition.state != PetitionState::kOpen);
  });
  return petitions;
}

Result<> show_access(wire::Client& client, Uid user, bool as_json) {
  if (as_json) {
    MUSTER_ASSIGN(const Json json, access_json(client, user));
    print_json(json);
    return {};
  }
  MUSTER_ASSIGN(const PolicyView view, client.call(DescribePolicy{.with_people = true, .users = {user}}));
  MUSTER_ASSIGN(const std::vector<Petition> petitions, access_requests_for(client, user));
  print_accounts(account_rows(view, user), user);
  if (petitions.empty()) return {};
  print("\n");
  print_lines(petition_table(petitions, view.time));
  return {};
}

constexpr PetitionCommand kAccessCommand{
    .kind = PetitionKind::kAccess,
    .usage = "muster access [OPTION]... [COMMAND]",
    .summary =
        "Shows the accounts, and which of them a user may charge; asks to join one, or decides.\n"
        "Admins decide, and so do the sponsors of the account or of one above it.",
    .verbs =
        "  request ACCOUNT     ask to join it\n"
        "  list                your requests and grants, and those that you may decide\n"
        "  withdraw ID         take a request back, or leave an account that you were let into\n"
        "  approve ID          grant a request\n"
        "  deny ID             turn it down\n"
        "  grant USER ACCOUNT  let someone in unasked\n"
        "  revoke ID           end a grant\n",
    .show = show_access};

}  // namespace

Result<Json> access_json(wire::Client& client, Uid user) {
  MUSTER_ASSIGN(const PolicyView view, client.call(DescribePolicy{.with_people = true, .users = {user}}));
  MUSTER_ASSIGN(const std::vector<Petition> petitions, access_requests_for(client, user));
  return Json{{"user", user_name(user)},
              {"uid", user},
              {"accounts", accounts_json(account_rows(view, user))},
              {"requests", petitions_json(petitions, view.time)}};
}

int account_access(Arguments arguments) { return run_petition_command(kAccessCommand, arguments); }

}  // namespace muster::cli
