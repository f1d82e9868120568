// The caller's usage, quota and accounts, and requests for more.

#include <algorithm>
#include <array>

#include "base/text.h"
#include "cli/json_views.h"
#include "cli/sharing/petition_command.h"
#include "cli/sharing/petition_text.h"
#include "web/api/call.h"
#include "web/api/times.h"
#include "web/api/values.h"

namespace muster::web::api {
namespace {

Result<> describe_caller(Call& call) {
  const Account& account = call.worker().account;
  MUSTER_ASSIGN(const bool admin, call.is_by_admin());
  return call.reply({{"user", account.name}, {"uid", account.uid}, {"home", account.home}, {"admin", admin}});
}

Result<> show_usage(Call& call) {
  std::vector<std::pair<std::string, std::string>> options;
  for (const auto& [name, value] : call.exchange().request().query()) {
    const std::optional<TimePoint> exact = parse_rfc3339(value);
    options.emplace_back(name, exact ? format_time(*exact) : value);
  }
  MUSTER_ASSIGN(wire::Client* const client, call.controller());
  MUSTER_ASSIGN(const Json usage, cli::usage_json(*client, options));
  return call.reply(usage);
}

template <Result<Json> (*View)(wire::Client&, Uid)>
Result<> show_for_user(Call& call) {
  const std::string name = call.text("user");
  MUSTER_ASSIGN(const Uid user, name.empty() ? call.uid() : parse_user(name));
  MUSTER_ASSIGN(wire::Client* const client, call.controller());
  MUSTER_ASSIGN(const Json view, View(*client, user));
  return call.reply(view);
}

Result<PetitionKind> petition_kind(Call& call) {
  const std::string word = call.exchange().parameter("kind");
  if (word == "quota") return PetitionKind::kQuota;
  if (word == "access") return PetitionKind::kAccess;
  return fail(Errc::kNotFound, "there are no requests for " + in_quotes(word), "write quota or access");
}

Result<std::optional<TimePoint>> petition_end(const std::string& until) {
  if (until.empty() || equals_ignoring_case(until, "never")) return std::nullopt;
  if (const std::optional<TimePoint> exact = parse_rfc3339(until)) return exact;
  MUSTER_ASSIGN(const TimePoint end, parse_date_time(until, current_time(), Tense::kFuture));
  return end;
}

Result<> list_petitions(Call& call) {
  ListPetitions query;
  MUSTER_ASSIGN(query.kind, petition_kind(call));
  MUSTER_ASSIGN(query.with_past, call.flag("all"));
  MUSTER_ASSIGN(wire::Client* const client, call.controller());
  MUSTER_ASSIGN(const std::vector<Petition> petitions, cli::fetch_petitions(*client, query));
  return call.reply({{"requests", cli::petitions_json(petitions, current_time())}});
}

Result<> file_petition(Call& call) {
  FilePetition request;
  MUSTER_ASSIGN(request.kind, petition_kind(call));
  const bool for_quota = request.kind == PetitionKind::kQuota;
  MUSTER_ASSIGN(const Json body, call.body({for_quota ? "gpus" : "account", "until", "why", "user"}));
  MUSTER_ASSIGN(const auto gpus, count_member(body, "gpus"));
  request.gpus = gpus.value_or(0);
  MUSTER_ASSIGN(request.account, for_quota ? std::string() : required_word(body, "account"));
  MUSTER_ASSIGN(const std::string until, for_quota ? required_word(body, "until") : word_member(body, "until"));
  MUSTER_ASSIGN(request.until, petition_end(until));
  MUSTER_ASSIGN(request.why, word_member(body, "why"));
  MUSTER_ASSIGN(const std::string user, word_member(body, "user"));
  if (!user.empty()) {
    MUSTER_ASSIGN(request.grant_to, parse_user(user));
  }
  MUSTER_ASSIGN(const Petition petition, call.ask(request));
  return call.reply(cli::petition_json(petition, current_time()), 201);
}

template <PetitionState Decision>
Result<> decide_petition(Call& call) {
  DecidePetition request{.state = Decision};
  MUSTER_ASSIGN(request.kind, petition_kind(call));
  const std::string id = call.exchange().parameter("id");
  if (!parse_unsigned(id)) return fail(Errc::kBadValue, in_quotes(id) + " is not the number of a request");
  request.id = *parse_unsigned(id);

  MUSTER_ASSIGN(const Json body, call.body({"why", "until", "gpus"}));
  if (Decision != PetitionState::kGranted) MUSTER_TRY(expect_members(body, {"why"}));
  if (request.kind != PetitionKind::kQuota) MUSTER_TRY(expect_members(body, {"why", "until"}));
  MUSTER_ASSIGN(request.answer, word_member(body, "why"));
  MUSTER_ASSIGN(request.gpus, count_member(body, "gpus"));
  MUSTER_ASSIGN(const std::string until, word_member(body, "until"));
  MUSTER_ASSIGN(request.until, petition_end(until));
  if (!until.empty() && !request.until)
    return fail(Errc::kBadValue, "an approval cannot take away a request's end", "file a grant with `user` instead");
  MUSTER_ASSIGN(const Petition petition, call.ask(request));
  return call.reply(cli::petition_json(petition, current_time()));
}

constexpr auto kAccountRoutes = std::to_array<Route>({
    {"GET", "/me", describe_caller},
    {"GET", "/usage", show_usage, "since,until,month,user,account,partition,by"},
    {"GET", "/quota", show_for_user<cli::quota_json>, "user"},
    {"GET", "/access", show_for_user<cli::access_json>, "user"},
    {"GET", "/requests/{kind}", list_petitions, "all"},
    {"POST", "/requests/{kind}", file_petition},
    {"POST", "/requests/{kind}/{id}/approve", decide_petition<PetitionState::kGranted>},
    {"POST", "/requests/{kind}/{id}/deny", decide_petition<PetitionState::kDenied>},
    {"POST", "/requests/{kind}/{id}/withdraw", decide_petition<PetitionState::kWithdrawn>},
    {"POST", "/requests/{kind}/{id}/revoke", decide_petition<PetitionState::kRevoked>},
});

}  // namespace

std::span<const Route> account_routes() { return kAccountRoutes; }

}  // namespace muster::web::api
