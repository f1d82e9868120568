#include "web/login/token_routes.h"

#include "cli/admin/credential_json.h"
#include "login/secret.h"
#include "web/http/json.h"

namespace muster::web {
namespace {

Result<wire::Client> connect_for_credentials(Exchange& exchange, const Worker& worker) {
  MUSTER_TRY(expect_query(exchange.request(), {}));
  return wire::Client::connect(worker.home, wire::kConnectPatience);
}

template <CredentialKind Kind>
Result<> list_own(Exchange& exchange, const Worker& worker) {
  MUSTER_ASSIGN(wire::Client client, connect_for_credentials(exchange, worker));
  MUSTER_ASSIGN(const CredentialPage page, client.call(ListCredentials{.kind = Kind}));
  Json list = Json::array();
  for (const Credential& credential : page.credentials) list.push_back(cli::credential_json(credential));
  return exchange.reply(json_response({{Kind == CredentialKind::kToken ? "tokens" : "logins", list}}));
}

template <CredentialKind Kind>
Result<> revoke_own(Exchange& exchange, const Worker& worker) {
  MUSTER_ASSIGN(wire::Client client, connect_for_credentials(exchange, worker));
  MUSTER_TRY(client.call(RemoveCredential{.kind = Kind, .id = exchange.parameter("id")}));
  return exchange.reply({.status = 204});
}

Result<std::optional<Seconds>> read_token_lifetime(const Json& body) {
  const auto given = body.find("lifetime_seconds");
  if (given == body.end() || given->is_null()) return std::nullopt;
  if (given->is_number_unsigned())
    return Seconds{std::min<std::uint64_t>(given->get<std::uint64_t>(), kUnlimited.count())};
  return fail(Errc::kBadValue, "lifetime_seconds must be a whole number above zero", "write 86400 for a day");
}

Result<> create_token(Exchange& exchange, const Worker& worker) {
  MUSTER_ASSIGN(const Json body, read_json(exchange));
  MUSTER_TRY(expect_members(body, {"name", "lifetime_seconds"}));
  MUSTER_ASSIGN(const auto name, text_member(body, "name"));
  MUSTER_ASSIGN(const auto lifetime, read_token_lifetime(body));
  MUSTER_ASSIGN(wire::Client client, connect_for_credentials(exchange, worker));
  MUSTER_ASSIGN(const login::Issued token, login::issue_token(client, name.value_or(""), lifetime));
  Json reply = cli::credential_json(token.credential);
  reply["token"] = token.secret;
  return exchange.reply(json_response(reply, 201));
}

}  // namespace

void add_token_routes(Routes& routes, const Worker& worker) {
  routes.add("GET", "/api/v1/tokens", list_own<CredentialKind::kToken>, std::cref(worker));
  routes.add("POST", "/api/v1/tokens", create_token, std::cref(worker));
  routes.add("DELETE", "/api/v1/tokens/{id}", revoke_own<CredentialKind::kToken>, std::cref(worker));
  routes.add("GET", "/api/v1/logins", list_own<CredentialKind::kLogin>, std::cref(worker));
  routes.add("DELETE", "/api/v1/logins/{id}", revoke_own<CredentialKind::kLogin>, std::cref(worker));
}

}  // namespace muster::web
