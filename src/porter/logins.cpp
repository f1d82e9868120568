#include "porter/logins.h"

#include <functional>

#include "base/log.h"
#include "base/text.h"
#include "login/secret.h"
#include "login/web_process.h"
#include "porter/as_user.h"
#include "porter/oidc.h"
#include "porter/permits.h"

namespace muster::porter {
namespace {

constexpr std::size_t kLongestUserName = 256;
constexpr Uid kFirstPersonalUid = 1000;

bool is_served(Uid uid) { return ::geteuid() == 0 || ::geteuid() == uid; }

// Root has only links and tokens, which it must be logged in already to make.
bool may_use_password(const std::optional<Account>& account) {
  return account && account->uid != 0 && is_served(account->uid);
}

std::unexpected<Error> not_offered(std::string_view way) {
  return fail(Errc::kDenied, fmt::format("this portal takes no {}", way), "run `muster web --link` for a link");
}

std::unexpected<Error> not_in_force() {
  return fail(Errc::kDenied, "that login, link or token has expired, been used or been revoked",
              "log in again, or make another");
}

std::unexpected<Error> unknown_user(Uid uid) {
  return fail(Errc::kDenied, fmt::format("the portal's host knows no user {}", uid), "ask an admin");
}

Result<login::LoggedIn> record_login(const Visit& visit, Uid uid, std::string_view way) {
  MUSTER_TRY(admit(visit, uid));
  MUSTER_ASSIGN(wire::Client client, connect_as(uid, visit.home, wire::kConnectPatience));
  const std::string label = fmt::format("{} from {}", way, visit.address);
  MUSTER_ASSIGN(login::Issued issued,
                login::issue(client, uid, CredentialKind::kLogin, label, visit.settings.login_lifetime));
  log("portal: {} logged in by {}", user_name(uid), label);
  return login::LoggedIn{
      .secret = std::move(issued.secret), .user = user_name(uid), .expiry = *issued.credential.expiry};
}

// A try that succeeds does not count.
Result<login::LoggedIn> try_login(Visit& visit, const std::string& guessed_user, std::string_view way,
                                  const std::function<Result<Uid>()>& prove) {
  const LoginTry attempt{.user = guessed_user, .address = visit.address};
  MUSTER_TRY(ask_permit(visit.porter, attempt));
  const Result<Uid> uid = prove();
  Result<login::LoggedIn> outcome = uid ? record_login(visit, *uid, way) : std::unexpected(uid.error());
  if (outcome) {
    (void)ask_permit(visit.porter, Refund{attempt});
  } else {
    log("portal: a login by {} from {} failed: {}", way, visit.address, describe(outcome.error()));
  }
  return outcome;
}

// PAM hears of names that nobody has as well, so that its delay does not tell which exist.
Result<Uid> check_password(const Visit& visit, const login::PasswordLogin& request,
                           const std::optional<Account>& named) {
  if (named && !may_use_password(named)) return fail(Errc::kDenied, "that account may not use a password here");
  MUSTER_ASSIGN(Pam pam, Pam::start(visit.settings.pam_service, request.user, visit.address));
  MUSTER_ASSIGN(const std::string user, pam.authenticate(request.password));
  const std::optional<Account> account = login::account_named(user);
  if (!may_use_password(account)) return fail(Errc::kDenied, "PAM names an account that may not use a password here");
  return account->uid;
}

}  // namespace

Result<login::LoggedIn> log_in(Visit& visit, const login::PasswordLogin& request) {
  if (!visit.takes_passwords()) return not_offered("passwords");
  const auto wrong = [] {
    return fail(Errc::kDenied, "the user name or password is wrong", "check both, and Caps Lock");
  };
  if (request.user.empty() || request.user.size() > kLongestUserName || printable(request.user) != request.user ||
      request.password.contains('\0')) {
    return wrong();
  }
  // A directory may know one user under several spellings. A name that nobody has may be a password, so is not logged.
  const std::optional<Account> named = login::account_named(request.user);
  bool is_wrong = false;
  Result<login::LoggedIn> outcome = try_login(visit, to_lower(named ? named->name : request.user), "password", [&] {
    Result<Uid> uid = check_password(visit, request, named);
    is_wrong = !uid && uid.error().code == Errc::kDenied;
    return uid || !named ? uid : fail_within(named->name, uid.error());
  });
  return is_wrong ? wrong() : outcome;
}

Result<login::LoggedIn> log_in(Visit& visit, const login::LinkLogin& request) {
  return try_login(visit, "", "link", [&]() -> Result<Uid> {
    MUSTER_ASSIGN(Proof proof, check_secret(visit.home, request.secret, {CredentialKind::kLink}));
    const CredentialName& link = proof.credential.name;
    // Of several who show it at once, only one can remove it.
    const Result<Done> removed = proof.client.call(RemoveCredential{.kind = link.kind, .id = link.id});
    if (removed) return link.uid;
    return removed.error().code == Errc::kNotFound ? not_in_force() : std::unexpected(removed.error());
  });
}

Result<login::OidcBegun> begin_login(Visit& visit, const login::BeginOidc& request) {
  if (!visit.settings.oidc) return not_offered("single sign-on");
  MUSTER_TRY(ask_permit(visit.porter, LoginTry{.address = visit.address}));
  Result<login::OidcBegun> begun = begin_oidc(*visit.settings.oidc, request);
  if (!begun) log("portal: single sign-on cannot begin: {}", describe(begun.error()));
  return begun;
}

Result<login::LoggedIn> log_in(Visit& visit, const login::FinishOidc& request) {
  if (!visit.settings.oidc) return not_offered("single sign-on");
  return try_login(visit, "", "single sign-on", [&]() -> Result<Uid> {
    MUSTER_ASSIGN(const std::string user, finish_oidc(*visit.settings.oidc, request));
    // Someone at the provider may well be called "backup" or "postgres".
    const std::optional<Account> account = login::account_named(user);
    if (account && account->uid >= kFirstPersonalUid && is_served(account->uid)) return account->uid;
    return fail(Errc::kDenied, fmt::format("{} is no user of this cluster", in_quotes(user)),
                "make the account, or check user_claim and user_suffix in [web.oidc]");
  });
}

Result<login::LoggedOut> log_out(const Visit& visit, const login::LogOut& request) {
  Result<Proof> proof = check_secret(visit.home, request.secret, {CredentialKind::kLogin});
  const Result<Done> removed =
      proof ? proof->client.call(RemoveCredential{.kind = CredentialKind::kLogin, .id = proof->credential.name.id})
            : std::unexpected(proof.error());
  if (removed || removed.error().code == Errc::kDenied || removed.error().code == Errc::kNotFound)
    return login::LoggedOut{};
  return std::unexpected(removed.error());
}

Result<Proof> check_secret(const wire::Home& home, std::string_view secret,
                           std::initializer_list<CredentialKind> kinds) {
  const std::optional<Uid> owner = login::claimed_owner(secret);
  if (!owner) return fail(Errc::kDenied, "that is not a login, link or token of Muster's", "copy the whole of it");
  if (!is_served(*owner)) return not_in_force();
  // The controller keeps a record of each id that connects, and a stranger can claim any of four billion.
  if (*owner != ::geteuid() && !find_account(*owner)) return unknown_user(*owner);
  MUSTER_ASSIGN(wire::Client client, connect_as(*owner, home, wire::kConnectPatience));
  for (const CredentialKind kind : kinds) {
    MUSTER_ASSIGN(std::optional<Credential> found, login::find_credential(client, kind, secret));
    if (found) return Proof{.credential = *std::move(found), .client = std::move(client)};
  }
  return not_in_force();
}

Result<std::optional<Pam>> admit(const Visit& visit, Uid uid) {
  if (uid == ::geteuid()) return std::nullopt;
  const std::optional<Account> account = find_account(uid);
  if (!account) return unknown_user(uid);
  MUSTER_ASSIGN(Pam pam, Pam::start(visit.settings.pam_service, account->name, visit.address));
  MUSTER_TRY(pam.check_account());
  return pam;
}

}  // namespace muster::porter
