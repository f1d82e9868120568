#include "cluster/credentials.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/in_words.h"
#include "base/limits.h"
#include "base/text.h"
#include "cluster/access.h"
#include "cluster/spec_check.h"
#include "model/portal_settings.h"

namespace muster::cluster {
namespace {

// These come and go with a browser, and count only on the host that checked the user's password.
bool is_passing(CredentialKind kind) { return kind == CredentialKind::kLogin || kind == CredentialKind::kLink; }

bool has_expired(const Core& core, const Credential& credential) {
  return credential.expiry && *credential.expiry <= core.now();
}

Result<std::string_view> noun_for(CredentialKind kind) {
  switch (kind) {
    case CredentialKind::kSshKey: return "key";
    case CredentialKind::kToken: return "token";
    case CredentialKind::kLogin: return "login";
    case CredentialKind::kLink: return "link";
    case CredentialKind::kHostKey: break;
  }
  return fail(Errc::kBadValue, "the controller offers no such kind of credential");
}

Result<Uid> holder_of(const Caller& caller, std::optional<Uid> named, CredentialKind kind) {
  MUSTER_ASSIGN(const std::string_view noun, noun_for(kind));
  if (named && named != caller.uid)
    MUSTER_TRY(check_admin(caller, fmt::format("see or remove another user's {}s", noun)));
  return named.value_or(caller.uid);
}

Result<> check_secret(const Core& core, const AddCredential& request) {
  if (request.id.empty() || request.text.empty() || !request.expiry)
    return fail(Errc::kBadValue, "a secret needs an id, a digest and an expiry");
  MUSTER_TRY(check_label("id", request.id));
  MUSTER_TRY(check_label("digest", request.text));
  const PortalSettings* portal = core.config().portal.get();
  if (request.kind != CredentialKind::kToken || portal == nullptr) return {};
  // The caller's clock may be a little ahead.
  if (*request.expiry <= core.now() + portal->max_token_lifetime + std::chrono::minutes{5}) return {};
  return fail(Errc::kTooLarge, fmt::format("a token may last {} here", in_words(portal->max_token_lifetime)),
              "ask for a shorter time");
}

Result<> make_room_for(Core& core, const CredentialName& name, std::string_view noun) {
  std::vector<Credential> kept;
  for (Credential& credential : credentials_of(core, name.uid, name.kind)) {
    if (has_expired(core, credential)) {
      core.forget_credential(credential.name);
    } else if (credential.name != name) {
      kept.push_back(std::move(credential));
    }
  }
  if (kept.size() < limits::kCredentialsPerUser) return {};
  if (!is_passing(name.kind)) {
    return fail(Errc::kTooLarge, fmt::format("a user may have {}", counted(limits::kCredentialsPerUser, noun)),
                "remove one that is no longer in use");
  }
  core.forget_credential(std::ranges::min_element(kept, {}, &Credential::created)->name);
  return {};
}

}  // namespace

std::vector<Credential> credentials_of(const Core& core, Uid uid, CredentialKind kind) {
  std::vector<Credential> found;
  for (auto entry = core.credentials().lower_bound({.uid = uid, .kind = kind});
       entry != core.credentials().end() && entry->first.uid == uid && entry->first.kind == kind; ++entry) {
    found.push_back(entry->second);
  }
  return found;
}

Result<Credential> add_credential(Core& core, const Caller& caller, const AddCredential& request) {
  MUSTER_ASSIGN(const std::string_view noun, noun_for(request.kind));
  const Uid uid = request.user.value_or(caller.uid);
  // An admin who could do this could become any user.
  if (uid != caller.uid && caller.uid != 0)
    return fail(Errc::kDenied, "Access/permission denied",
                fmt::format("only root may add a {} for another user", noun));
  MUSTER_TRY(check_label("label", request.label));
  if (request.kind != CredentialKind::kSshKey) MUSTER_TRY(check_secret(core, request));

  Credential credential{.name = {.uid = uid, .kind = request.kind, .id = request.id},
                        .label = request.label,
                        .text = request.text,
                        .created = core.now(),
                        .expiry = request.expiry,
                        .host = caller.host};
  if (const auto earlier = core.credentials().find(credential.name); earlier != core.credentials().end()) {
    if (request.kind != CredentialKind::kSshKey)
      return fail(Errc::kWrongState, fmt::format("there is a {} with that id", noun), "try again");
    credential.created = earlier->second.created;
  }
  MUSTER_TRY(make_room_for(core, credential.name, noun));
  core.put_credential(credential);
  return credential;
}

Result<CredentialPage> list_credentials(const Core& core, const Caller& caller, const ListCredentials& query) {
  MUSTER_ASSIGN(const Uid uid, holder_of(caller, query.user, query.kind));
  CredentialPage page{credentials_of(core, uid, query.kind)};
  std::erase_if(page.credentials, [&](const Credential& credential) { return has_expired(core, credential); });
  std::ranges::stable_sort(page.credentials, {}, &Credential::created);
  for (Credential& credential : page.credentials) {
    const bool is_own_here = uid == caller.uid && (!is_passing(query.kind) || credential.host == caller.host);
    if (query.kind != CredentialKind::kSshKey && !is_own_here) credential.text.clear();
  }
  return page;
}

Result<Done> remove_credential(Core& core, const Caller& caller, const RemoveCredential& request) {
  MUSTER_ASSIGN(const Uid uid, holder_of(caller, request.user, request.kind));
  const CredentialName name{.uid = uid, .kind = request.kind, .id = request.id};
  if (!core.credentials().contains(name)) {
    return fail(Errc::kNotFound, fmt::format("there is no {} {}", *noun_for(request.kind), in_quotes(request.id)),
                "list them to see their ids");
  }
  core.forget_credential(name);
  return Done{};
}

}  // namespace muster::cluster
