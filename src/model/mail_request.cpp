#include "model/mail_request.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/text.h"
#include "model/notice_rules.h"

namespace muster {
namespace {

constexpr std::string_view kTypes =
    "NONE,BEGIN,END,FAIL,REQUEUE,ALL,INVALID_DEPEND,STAGE_OUT,TIME_LIMIT,TIME_LIMIT_90,TIME_LIMIT_80,TIME_LIMIT_50,"
    "ARRAY_TASKS";

}  // namespace

Result<std::string> parse_mail_types(std::string_view text) {
  const std::vector<std::string_view> known = split(kTypes, ',');
  std::vector<std::string> types;
  for (const std::string& given : split_list(text)) {
    std::string type = to_upper(given);
    if (std::ranges::count(known, type) == 0) {
      const std::optional<std::string_view> near = nearest(type, known);
      return fail(Errc::kBadValue, fmt::format("cannot read {}", in_quotes(given)),
                  near ? fmt::format("did you mean {}?", *near) : fmt::format("choose from {}", kTypes));
    }
    if (std::ranges::count(types, type) == 0) types.push_back(std::move(type));
  }
  return std::ranges::count(types, "NONE") > 0 ? "" : join(types, ",");
}

MailTypes mail_types_of(const JobSpec& spec) {
  const std::string_view given = spec.recorded_value("mail-type");
  if (given.empty()) return {};
  const std::vector<std::string> words = split_list(to_upper(given));
  const auto has = [&](std::string_view word) { return std::ranges::count(words, word) > 0; };
  const bool all = has("ALL");
  MailTypes types{.begin = all || has("BEGIN"),
                  .end = all || has("END"),
                  .fail = all || has("FAIL"),
                  .requeue = all || has("REQUEUE"),
                  .invalid_dependency = all || has("INVALID_DEPEND"),
                  .time_limit = has("TIME_LIMIT"),
                  .array_tasks = has("ARRAY_TASKS")};
  for (const std::uint32_t percent : {50, 80, 90}) {
    if (has("TIME_LIMIT_" + std::to_string(percent))) types.percents.push_back(percent);
  }
  return types;
}

MailUsers mail_users_of(const JobSpec& spec) {
  MailUsers users;
  for (std::string& word : split_list(spec.recorded_value("mail-user"))) {
    users.named = true;
    if (std::ranges::count(users.addresses, word) > 0) continue;
    const bool usable = is_mail_address(word) && users.addresses.size() < MailUsers::kMost;
    (usable ? users.addresses : users.passed_over).push_back(std::move(word));
  }
  return users;
}

}  // namespace muster
