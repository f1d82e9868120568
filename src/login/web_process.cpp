#include "login/web_process.h"

#include <sys/prctl.h>
#include <sys/stat.h>

#include <fmt/core.h>

#include "base/in_words.h"
#include "base/text.h"
#include "launch/identity.h"
#include "login/secret.h"

namespace muster::login {
namespace {

constexpr Seconds kLinkLifetime = std::chrono::hours{1};

Uid daemon_uid_of(const wire::Home& home) {
  struct stat status{};
  return ::stat(home.socket().c_str(), &status) == 0 ? status.st_uid : ::geteuid();
}

}  // namespace

Result<PortalSettings> fetch_settings(wire::Client& client) {
  MUSTER_ASSIGN(const ConfigurationText file, client.call(GetConfiguration{}));
  return parse_portal_settings(file.text);
}

std::optional<Account> account_named(const std::string& name) {
  if (parse_unsigned(name) || printable(name) != name) return std::nullopt;
  const Result<Uid> uid = parse_user(name);
  return uid ? find_account(*uid) : std::nullopt;
}

bool is_personal(const wire::Home& home) { return daemon_uid_of(home) != 0; }

Result<> check_web_account(Uid uid, Uid daemon_uid, const PortalSettings& settings) {
  if (uid == daemon_uid) return {};
  if (const std::optional<Account> account = account_named(settings.account); account && account->uid == uid) return {};
  return fail(Errc::kSystem,
              fmt::format("this cluster's portal runs as {}, not as {}", settings.account, user_name(uid)),
              "start it as root, or with `systemctl start muster-web`");
}

Result<> give_up_privilege(const wire::Home& home, const PortalSettings& settings) {
  if (::geteuid() == 0) {
    if (is_personal(home)) return fail(Errc::kDenied, "this is a personal cluster", "start its portal as its owner");
    const std::optional<Account> account = account_named(settings.account);
    if (!account || account->uid == 0) {
      return fail(Errc::kNotFound, fmt::format("there is no unprivileged account {} for the portal", settings.account),
                  "make one with `useradd --system --user-group muster-web`, or name another as account in [web]");
    }
    MUSTER_TRY(launch::become(launch::Identity::look_up(account->uid, account->gid)));
  }
  ::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  if (!is_personal(home)) ::prctl(PR_SET_DUMPABLE, 0);  // Other users' secrets pass through its memory.
  return check_web_account(::geteuid(), daemon_uid_of(home), settings);
}

// A browser sends the fragment to no server, so no log has it and no preview of the link uses it up.
Result<Link> make_link(wire::Client& client, std::string_view origin) {
  MUSTER_ASSIGN(const Issued link, issue(client, ::geteuid(), CredentialKind::kLink, "", kLinkLifetime));
  return Link{.url = fmt::format("{}/login#link={}", origin, link.secret),
              .advice = fmt::format("it logs in {} once, within {}; `muster web --link` prints another",
                                    user_name(::geteuid()), in_words(kLinkLifetime))};
}

}  // namespace muster::login
