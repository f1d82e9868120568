// Health, draining and invitations. The controller decides who may, and keeps the audit log.

#include <array>

#include "cli/admin/time_form.h"
#include "cli/json_views.h"
#include "web/api/call.h"
#include "web/api/programs.h"
#include "web/api/values.h"

namespace muster::web::api {
namespace {

Result<std::string> reason_for(Call& call, bool drains) {
  MUSTER_ASSIGN(const Json body, drains ? call.body({"reason"}) : call.body({}));
  return drains ? required_word(body, "reason") : std::string();
}

template <Service Wanted>
Result<> set_host_service(Call& call) {
  MUSTER_ASSIGN(const std::string reason, reason_for(call, Wanted == Service::kDrain));
  MUSTER_TRY(
      call.ask(SetHostService{.hosts = call.exchange().parameter("hosts"), .service = Wanted, .reason = reason}));
  return call.reply_empty();
}

template <DeviceAction Action>
Result<> set_device_service(Call& call) {
  MUSTER_ASSIGN(const std::string reason, reason_for(call, Action == DeviceAction::kDrain));
  MUSTER_TRY(call.ask(SetDeviceService{.host = call.exchange().parameter("host"),
                                       .device = call.exchange().parameter("device"),
                                       .action = Action,
                                       .reason = reason}));
  return call.reply_empty();
}

// The doctor exits 1 for an unfit host too, so only its output tells whether it has failed.
Result<> send_doctors_report(Call& call, const Command& doctor) {
  constexpr std::chrono::minutes kLongestRound{10};
  MUSTER_ASSIGN(Finished done, run_command(doctor, "", kLongestRound));
  Json report = Json::parse(done.output, nullptr, false);
  if (!report.contains("hosts")) return failure_in(done.complaint, Errc::kUnreachable);
  for (Json& host : report["hosts"]) {
    if (host["checked"].is_string()) host["checked"] = cli::as_rfc3339(host["checked"]);
  }
  return call.reply(report);
}

Result<> show_health(Call& call) {
  return send_doctors_report(call, {.words = {"muster", "doctor", "--cluster", "--json", "--latest"}});
}

Result<> check_health(Call& call) {
  MUSTER_TRY(call.body({}));
  MUSTER_ASSIGN(const bool admin, call.is_by_admin());
  if (!admin)
    return fail(Errc::kDenied, "only an admin may have the hosts checked", "the latest results are open to all");
  return send_doctors_report(call, {.words = {"muster", "doctor", "--cluster", "--json"}});
}

Result<> invite_host(Call& call) {
  MUSTER_ASSIGN(const Json body, call.body({"role", "admin", "lifetime_seconds", "uses"}));
  MUSTER_ASSIGN(const std::string role, word_member(body, "role"));
  MUSTER_ASSIGN(const auto lifetime, count_member(body, "lifetime_seconds"));
  MUSTER_ASSIGN(const auto uses, count_member(body, "uses"));
  Invite request{.lifetime = Seconds{lifetime.value_or(3600)}, .uses = uses.value_or(1)};
  MUSTER_ASSIGN(request.role, role.empty() ? Role::kCompute : parse_role(role));
  MUSTER_ASSIGN(request.admin, switch_member(body, "admin"));
  MUSTER_ASSIGN(const Invited invited, call.ask(request));
  return call.reply(cli::invitation_json(request, invited), 201);
}

constexpr auto kAdminRoutes = std::to_array<Route>({
    {"POST", "/hosts/{hosts}/drain", set_host_service<Service::kDrain>},
    {"POST", "/hosts/{hosts}/resume", set_host_service<Service::kUp>},
    {"POST", "/hosts/{host}/devices/{device}/drain", set_device_service<DeviceAction::kDrain>},
    {"POST", "/hosts/{host}/devices/{device}/resume", set_device_service<DeviceAction::kResume>},
    {"GET", "/health", show_health},
    {"POST", "/health/check", check_health},
    {"POST", "/invitations", invite_host},
});

}  // namespace

std::span<const Route> admin_routes() { return kAdminRoutes; }

}  // namespace muster::web::api
