#include <array>

#include <fmt/core.h>

#include "base/in_words.h"
#include "base/limits.h"
#include "base/text.h"
#include "cli/admin/invocation.h"
#include "cli/admin/json.h"
#include "cli/commands.h"
#include "cli/json_views.h"
#include "model/config_entry.h"
#include "wire/client.h"

namespace muster::cli {
namespace {

struct InviteSettings {
  Invite request{.lifetime = std::chrono::hours{1}, .uses = 1};
  bool json{};
  bool help{};
};

Result<> set_role(InviteSettings& settings, std::string_view value) {
  MUSTER_ASSIGN(settings.request.role, parse_role(value));
  return {};
}

Result<> set_admin(InviteSettings& settings, std::string_view /*value*/) {
  settings.request.admin = true;
  return {};
}

Result<> set_standby(InviteSettings& settings, std::string_view /*value*/) {
  settings.request.standby = true;
  return {};
}

Result<> set_lifetime(InviteSettings& settings, std::string_view value) {
  MUSTER_ASSIGN(settings.request.lifetime, parse_span(value));
  return {};
}

Result<> set_uses(InviteSettings& settings, std::string_view value) {
  const auto uses = parse_unsigned(value, limits::kCount);
  if (!uses) return fail(Errc::kBadValue, in_quotes(value) + " is not a number of hosts", "write --uses=8, say");
  settings.request.uses = static_cast<std::uint32_t>(*uses);
  return {};
}

constexpr auto kInviteOptions = std::to_array<Option<InviteSettings>>({
    {{"role", 0, "ROLE", "compute (the default) runs jobs; on login, people submit them"}, set_role},
    {{"admin", 0, "", "let admins use their rights from that login host"}, set_admin},
    {{"standby", 0, "", "invite a standby controller, in place of a host"}, set_standby},
    {{"expires", 0, "TIME", "how long the token lasts, such as 10m or 7d (default 1h)"}, set_lifetime},
    {{"uses", 0, "COUNT", "how many hosts may join with it (default 1)"}, set_uses},
    {{"json", 0, "", "print one JSON object"}, turn_on<&InviteSettings::json>},
    {kHelpFlag, turn_on<&InviteSettings::help>},
});

std::string join_line(const Invited& invited) { return "muster join " + invited.token; }

Result<> run_invite(const InviteSettings& settings) {
  const Invite& request = settings.request;
  MUSTER_ASSIGN(wire::Client client, wire::Client::connect());
  MUSTER_ASSIGN(const Invited invited, client.call(request));
  if (settings.json) {
    print_json(invitation_json(request, invited));
    return {};
  }
  note(fmt::format(
      "run this{} on the new host. It is a secret that admits {} until {}.", ::geteuid() == 0 ? " as root" : "",
      request.standby ? "a controller" : counted(request.uses, fmt::format("{} host", name_of(request.role))),
      format_time(invited.expiry)));
  print(join_line(invited) + "\n");
  return {};
}

}  // namespace

Json invitation_json(const Invite& request, const Invited& invited) {
  return {{"command", join_line(invited)},
          {"token", invited.token},
          {"role", request.standby ? "standby" : name_of(request.role)},
          {"admin", request.admin},
          {"uses", request.uses},
          {"expires", json_time(invited.expiry)}};
}

int invite(Arguments arguments) {
  return invoke(arguments, kInviteOptions, "Prints the line with which another host joins the cluster.", run_invite);
}

}  // namespace muster::cli
