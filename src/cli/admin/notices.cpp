#include <array>
#include <thread>

#include <fmt/core.h>

#include "base/system.h"
#include "base/text.h"
#include "cli/admin/invocation.h"
#include "cli/admin/json.h"
#include "cli/commands.h"
#include "cli/report/plain_table.h"
#include "wire/client.h"

namespace muster::cli {
namespace {

constexpr std::string_view kNoticesSummary =
    "Lists the mail and webhook posts that wait or were given up: all for an admin, and otherwise your own mail.\n"
    "For admins, `test` sends a trial by mail and to each webhook, and `retry` tries every notice again now.";
constexpr Milliseconds kTrialGlance{100};

struct NoticeSettings {
  TestNotices trial;
  bool json{};
  bool help{};
};

template <std::string TestNotices::* Member>
Result<> aim_trial(NoticeSettings& settings, std::string_view value) {
  if (value.empty())
    return fail(Errc::kBadValue, "--mail and --webhook each need a value", "give one, or leave it out");
  settings.trial.*Member = value;
  return {};
}

constexpr auto kNoticeOptions = std::to_array<Option<NoticeSettings>>({
    {{"mail", 0, "ADDRESS", "with test: send only a mail, to this address"}, aim_trial<&TestNotices::mail_to>},
    {{"webhook", 0, "NAME", "with test: post only to this webhook"}, aim_trial<&TestNotices::webhook>},
    {{"json", 0, "", "print the list as one JSON object"}, turn_on<&NoticeSettings::json>},
    {kHelpFlag, turn_on<&NoticeSettings::help>},
});

std::string_view channel_of(const Notice& notice) {
  return notice.channel == NoticeChannel::kMail ? "mail" : "webhook";
}
std::string_view state_of(const Notice& notice) { return notice.next_try ? "waiting" : "failed"; }

Result<std::vector<Notice>> list_notices(wire::Client& client, std::uint64_t after) {
  std::vector<Notice> all;
  while (true) {
    MUSTER_ASSIGN(const NoticePage page, client.call(ListNotices{.after = after}));
    all.insert(all.end(), page.notices.begin(), page.notices.end());
    if (!page.more) return all;
    after = all.back().serial;
  }
}

void print_as_json(std::span<const Notice> all) {
  Json list = Json::array();
  for (const Notice& notice : all) {
    list.push_back({{"id", notice.serial},
                    {"time", json_time(notice.time)},
                    {"channel", channel_of(notice)},
                    {"to", notice.to},
                    {"user", user_name(notice.uid)},
                    {"subject", notice.subject},
                    {"state", state_of(notice)},
                    {"tries", notice.tries},
                    {"next_try", notice.next_try ? Json(json_time(*notice.next_try)) : Json()},
                    {"problem", notice.problem.empty() ? Json() : Json(notice.problem)}});
  }
  print_json({{"notices", list}});
}

void print_as_table(std::span<const Notice> all) {
  if (all.empty()) {
    print("No notice waits or has failed.\n");
    return;
  }
  std::vector<Cells> rows{{"ID", "TIME", "STATE", "TRIES", "CHANNEL", "TO", "SUBJECT"}};
  for (const Notice& notice : all) {
    rows.push_back({std::to_string(notice.serial), format_time(notice.time), std::string(state_of(notice)),
                    std::to_string(notice.tries), std::string(channel_of(notice)), notice.to, notice.subject});
  }
  const Lines lines = format_table(rows);
  print(lines.front() + "\n");
  for (std::size_t row = 1; const Notice& notice : all) {
    print(lines.at(row++) + "\n");
    if (notice.problem.empty()) continue;
    print(fmt::format("    {}{}\n", printable(notice.problem),
                      notice.next_try ? format_time(*notice.next_try, "; next try at %H:%M:%S") : ""));
  }
}

Result<int> show_notices(wire::Client& client, bool json) {
  MUSTER_ASSIGN(const std::vector<Notice> all, list_notices(client, 0));
  json ? print_as_json(all) : print_as_table(all);
  return 0;
}

// A notice that has been delivered is listed no more.
Result<std::string> await_problem(wire::Client& client, std::uint64_t serial) {
  while (true) {
    MUSTER_ASSIGN(const NoticePage page, client.call(ListNotices{.after = serial - 1}));
    if (page.notices.empty() || page.notices.front().serial != serial) return "";
    if (!page.notices.front().next_try) return page.notices.front().problem;
    std::this_thread::sleep_for(kTrialGlance);
  }
}

Result<int> send_trials(wire::Client& client, const TestNotices& request) {
  MUSTER_ASSIGN(const NoticePage trials, client.call(request));
  std::size_t failures = 0;
  for (const Notice& trial : trials.notices) {
    MUSTER_ASSIGN(const std::string problem, await_problem(client, trial.serial));
    const std::string_view success = trial.channel == NoticeChannel::kMail ? "taken by sendmail" : "delivered";
    print(fmt::format("{} {}: {}\n", channel_of(trial), printable(trial.to),
                      problem.empty() ? std::string(success) : "failed: " + printable(problem)));
    flush_output();
    if (!problem.empty()) ++failures;
  }
  if (failures == 0) return 0;
  return fail(Errc::kSystem, fmt::format("{} of {} trials failed", failures, trials.notices.size()),
              "mend the cause, and `muster notices retry` sends what has waited");
}

Result<int> retry_notices(wire::Client& client) {
  MUSTER_ASSIGN(const NoticePage page, client.call(RetryNotices{}));
  print(fmt::format("Notices being tried again: {}{}\n", page.more ? "more than " : "", page.notices.size()));
  return 0;
}

Result<std::string> read_verb(Arguments arguments, NoticeSettings& settings) {
  MUSTER_ASSIGN(const std::vector<std::string> words, apply_options(arguments, kNoticeOptions, settings));
  std::string verb = words.empty() ? "list" : words.front();
  if (verb != "list" && verb != "test" && verb != "retry")
    return fail(Errc::kBadValue, fmt::format("there is no action {}", muster::in_quotes(verb)),
                "write list, test or retry");
  if (!words.empty()) MUSTER_TRY(expect_no_operands(std::span(words).subspan(1)));
  if (verb != "test" && !(settings.trial.mail_to.empty() && settings.trial.webhook.empty()))
    return fail(Errc::kBadValue, "--mail and --webhook are for a trial", "write `muster notices test`");
  if (verb != "list" && settings.json) return fail(Errc::kBadValue, "--json is for the list", "leave it out");
  return verb;
}

Result<int> carry_out(std::string_view verb, const NoticeSettings& settings) {
  MUSTER_ASSIGN(wire::Client client, wire::Client::connect());
  if (verb == "test") return send_trials(client, settings.trial);
  return verb == "retry" ? retry_notices(client) : show_notices(client, settings.json);
}

}  // namespace

int notices(Arguments arguments) {
  NoticeSettings settings;
  const Result<std::string> verb = read_verb(arguments, settings);
  if (!verb) return report(verb.error(), 2);
  if (settings.help) {
    print(format_help("muster notices [OPTION]... [list|test|retry]", kNoticesSummary, flags_of(kNoticeOptions)));
    return 0;
  }
  const Result<int> status = carry_out(*verb, settings);
  return status ? *status : report(status.error());
}

}  // namespace muster::cli
