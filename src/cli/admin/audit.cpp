#include <array>

#include <fmt/core.h>

#include "base/system.h"
#include "base/text.h"
#include "cli/admin/invocation.h"
#include "cli/admin/json.h"
#include "cli/commands.h"
#include "wire/client.h"

namespace muster::cli {
namespace {

struct AuditSettings {
  std::optional<TimePoint> since;
  bool json{};
  bool help{};
};

Result<> set_since(AuditSettings& settings, std::string_view value) {
  MUSTER_ASSIGN(settings.since, parse_date_time(value, current_time(), Tense::kPast));
  return {};
}

constexpr auto kAuditOptions = std::to_array<Option<AuditSettings>>({
    {{"since", 0, "TIME", "leave out what came before, as in 2026-03-01 or now-2days"}, set_since},
    {{"json", 0, "", "print one JSON object"}, turn_on<&AuditSettings::json>},
    {kHelpFlag, turn_on<&AuditSettings::help>},
});

std::string as_json(const AuditEntry& entry) {
  const Json json{{"serial", entry.serial},
                  {"time", json_time(entry.time)},
                  {"user", user_name(entry.uid)},
                  {"uid", entry.uid},
                  {"host", entry.host},
                  {"action", entry.action},
                  {"refusal", entry.refusal.empty() ? Json() : Json(entry.refusal)}};
  return format_json(json, -1);
}

std::string line(std::string_view time, std::string_view user, std::string_view host, std::string_view outcome,
                 std::string_view action) {
  return fmt::format("{:19}  {:10} {:12} {:8} {}\n", time, printable(user), printable(host), outcome,
                     printable(action));
}

std::string as_text(const AuditEntry& entry) {
  const bool done = entry.refusal.empty();
  return line(format_time(entry.time), user_name(entry.uid), entry.host, done ? "done" : "refused",
              done ? entry.action : fmt::format("{} ({})", entry.action, entry.refusal));
}

// Page by page, since the log is never cut short.
Result<> show_audit(const AuditSettings& settings) {
  MUSTER_ASSIGN(wire::Client client, wire::Client::connect());
  ListAudit query{.from = settings.since};
  MUSTER_ASSIGN(AuditPage page, client.call(query));
  print(settings.json ? "{\"entries\": [" : line("TIME", "USER", "HOST", "OUTCOME", "ACTION"));
  while (true) {
    for (const AuditEntry& entry : page.entries) {
      print(settings.json ? (query.after == 0 ? "\n  " : ",\n  ") + as_json(entry) : as_text(entry));
      query.after = entry.serial;
    }
    if (!page.more) break;
    MUSTER_ASSIGN(page, client.call(query));
  }
  if (settings.json) print("\n]}\n");
  return {};
}

}  // namespace

int audit(Arguments arguments) {
  return invoke(arguments, kAuditOptions,
                "Lists what was done with an admin's rights, or tried without them, oldest first. For admins.",
                show_audit);
}

}  // namespace muster::cli
