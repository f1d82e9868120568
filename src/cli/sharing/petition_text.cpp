#include "cli/sharing/petition_text.h"

#include <fmt/core.h>

#include "base/in_words.h"
#include "base/system.h"
#include "cli/report/spelling.h"

namespace muster::cli {
namespace {

bool is_quota(const Petition& petition) { return petition.kind == PetitionKind::kQuota; }

std::string state_of(const Petition& petition, TimePoint now) {
  const bool over = petition.until && *petition.until <= now;
  switch (petition.state) {
    case PetitionState::kOpen: return over ? "lapsed" : "open";
    case PetitionState::kGranted: return over ? "expired" : "granted";
    case PetitionState::kDenied: return "denied";
    case PetitionState::kWithdrawn: return "withdrawn";
    case PetitionState::kRevoked: return petition.decided_by == petition.uid ? "returned" : "revoked";
  }
  return "unknown";
}

std::string decider_of(const Petition& petition) {
  if (!petition.decided) return "";
  return petition.decided_by ? user_name(*petition.decided_by) : "a rule";
}

std::string to_the_minute(TimePoint time) { return format_time(time, "%Y-%m-%dT%H:%M"); }
Json time_or_null(std::optional<TimePoint> time) { return time ? Json(json_time(*time)) : Json(); }

}  // namespace

std::string describe_petition(const Petition& petition, TimePoint now) {
  const std::string outcome =
      petition.decided ? fmt::format("was {} by {}", state_of(petition, now), decider_of(petition))
                       : fmt::format("waits for {}", is_quota(petition) ? "an admin" : "a sponsor or an admin");
  return fmt::format("Request {}, for {} to {}{}, {}.", petition.id, user_name(petition.uid),
                     is_quota(petition) ? "have " + counted(petition.gpus, "GPU") : "join " + petition.account,
                     petition.until ? " until " + to_the_minute(*petition.until) : "", outcome);
}

Lines petition_table(std::span<const Petition> petitions, TimePoint now) {
  std::vector<Cells> rows{{"REQUEST", "USER", "FOR", "UNTIL", "STATE", "BY", "WHY", "ANSWER"}};
  for (const Petition& petition : petitions) {
    rows.push_back({std::to_string(petition.id), user_name(petition.uid),
                    is_quota(petition) ? counted(petition.gpus, "GPU") : petition.account,
                    petition.until ? to_the_minute(*petition.until) : "-", state_of(petition, now),
                    or_else(decider_of(petition), "-"), or_else(petition.why, "-"), or_else(petition.answer, "-")});
  }
  return format_table(rows);
}

Json petition_json(const Petition& petition, TimePoint now) {
  return {{"id", petition.id},
          {"user", user_name(petition.uid)},
          {"uid", petition.uid},
          is_quota(petition) ? Json{"gpus", petition.gpus} : Json{"account", petition.account},
          {"until", time_or_null(petition.until)},
          {"why", petition.why},
          {"filed", json_time(petition.filed)},
          {"state", state_of(petition, now)},
          {"decided", time_or_null(petition.decided)},
          {"decided_by", petition.decided_by ? Json(user_name(*petition.decided_by)) : Json()},
          {"answer", petition.answer}};
}

Json petitions_json(std::span<const Petition> petitions, TimePoint now) {
  Json list = Json::array();
  for (const Petition& petition : petitions) list.push_back(petition_json(petition, now));
  return list;
}

}  // namespace muster::cli
