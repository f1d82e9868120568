// The public keys with which a user reaches their jobs.

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "base/text.h"
#include "model/credential.h"
#include "model/ssh_key.h"
#include "web/api/call.h"
#include "web/api/values.h"

namespace muster::web::api {
namespace {

// The fingerprint, in letters that a path can hold.
std::string id_of_key(const Credential& key) {
  std::string id(cut(key.name.id, ':').second.value_or(key.name.id));
  std::ranges::replace(id, '/', '_');
  std::ranges::replace(id, '+', '-');
  return id;
}

Json ssh_key_json(const Credential& key) {
  return {{"id", id_of_key(key)},
          {"name", key.label},
          {"type", cut(key.text, ' ').first},
          {"fingerprint", key.name.id},
          {"created", cli::json_time(key.created)}};
}

Result<> list_ssh_keys(Call& call) {
  MUSTER_ASSIGN(const CredentialPage page, call.ask(ListCredentials{.kind = CredentialKind::kSshKey}));
  Json keys = Json::array();
  for (const Credential& key : page.credentials) keys.push_back(ssh_key_json(key));
  return call.reply({{"keys", std::move(keys)}});
}

Result<> add_ssh_key(Call& call) {
  MUSTER_ASSIGN(const Json body, call.body({"key"}));
  MUSTER_ASSIGN(std::string text, required_word(body, "key"));
  MUSTER_ASSIGN(const std::vector<SshKey> keys, parse_ssh_keys(std::move(text)));
  if (keys.size() > 1) return fail(Errc::kBadValue, fmt::format("these are {} keys", keys.size()), "add one at a time");
  const SshKey& key = keys.front();
  MUSTER_ASSIGN(const Credential added,
                call.ask(AddCredential{.kind = CredentialKind::kSshKey, .label = key.comment, .text = key.line()}));
  return call.reply(ssh_key_json(added), 201);
}

Result<> remove_ssh_key(Call& call) {
  const std::string id = call.exchange().parameter("id");
  MUSTER_ASSIGN(const CredentialPage page, call.ask(ListCredentials{.kind = CredentialKind::kSshKey}));
  const auto key = std::ranges::find(page.credentials, id, id_of_key);
  if (key == page.credentials.end())
    return fail(Errc::kNotFound, "you have no key " + in_quotes(id), "the list of keys has their ids");
  MUSTER_TRY(call.ask(RemoveCredential{.kind = CredentialKind::kSshKey, .id = key->name.id}));
  return call.reply_empty();
}

constexpr auto kSshKeyRoutes = std::to_array<Route>({
    {"GET", "/ssh-keys", list_ssh_keys},
    {"POST", "/ssh-keys", add_ssh_key},
    {"DELETE", "/ssh-keys/{id}", remove_ssh_key},
});

}  // namespace

std::span<const Route> ssh_key_routes() { return kSshKeyRoutes; }

}  // namespace muster::web::api
