#include "porter/oidc.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <fmt/core.h>

#include "base/base64.h"
#include "base/files.h"
#include "base/limits.h"
#include "base/saved_text.h"
#include "base/text.h"
#include "porter/claims.h"
#include "porter/https.h"
#include "porter/provider_json.h"
#include "trust/secrets.h"

namespace muster::porter {
namespace {

constexpr std::size_t kTicketBytes = 32;

std::string derive(std::string_view ticket, std::string_view purpose) {
  return to_base64(trust::keyed_digest(ticket, purpose), Base64::kUrl);
}

// The provider's own description is left out, since it may repeat a secret.
Result<std::string> ask_provider(const HttpsRequest& request) {
  MUSTER_ASSIGN(HttpsReply reply, fetch(request));
  if (reply.status == 200) return std::move(reply.body);
  const std::string problem = ProviderJson(reply.body).text("error");
  const std::string cause = fmt::format("the identity provider answered {}{} at {}", reply.status,
                                        problem.empty() ? "" : " and " + in_quotes(problem), printable(request.url));
  if (problem == "invalid_grant") return fail(Errc::kDenied, cause, "log in again");
  return fail(Errc::kUnreachable, cause, "check [web.oidc] against the client's entry at the provider");
}

Result<ProviderJson> discover(const OidcSettings& settings) {
  const std::string url =
      settings.issuer + (settings.issuer.ends_with('/') ? "" : "/") + ".well-known/openid-configuration";
  MUSTER_ASSIGN(const std::string body, ask_provider({.url = url, .ca_file = settings.ca_file}));
  ProviderJson provider(body);
  if (provider.text("issuer") == settings.issuer) return provider;
  return fail(Errc::kSystem, "the identity provider calls itself " + in_quotes(provider.text("issuer")),
              "write exactly that as the issuer in [web.oidc]");
}

Result<std::string> read_client_secret(const std::string& path) {
  const Result<Fd> file = open_file(path, O_RDONLY);
  if (!file) return fail(Errc::kSystem, file.error().cause, "check client_secret_file in [web.oidc]");
  if (struct stat status{}; ::fstat(file->get(), &status) == 0 && (status.st_mode & (S_IROTH | S_IWOTH)) != 0)
    return fail(Errc::kSystem, fmt::format("{} is open to every user", in_quotes(path)), "run `chmod 600` on it");
  MUSTER_ASSIGN(std::string bytes, read_all(file->get(), limits::kListBytes, in_quotes(path)));
  return std::string(trim(clean_saved_text(std::move(bytes)).text));
}

Result<ProviderJson> redeem_code(const OidcSettings& settings, const ProviderJson& provider,
                                 const login::FinishOidc& request) {
  HttpsRequest post{.url = provider.text("token_endpoint"), .ca_file = settings.ca_file};
  FormFields fields{{"grant_type", "authorization_code"},
                    {"code", request.code},
                    {"redirect_uri", request.redirect_uri},
                    {"code_verifier", request.ticket},
                    {"client_id", settings.client_id}};
  if (!settings.client_secret_file.empty()) {
    MUSTER_ASSIGN(const std::string secret, read_client_secret(settings.client_secret_file));
    const std::string methods = "token_endpoint_auth_methods_supported";
    if (provider.includes(methods, "client_secret_post") && !provider.includes(methods, "client_secret_basic")) {
      fields.emplace_back("client_secret", secret);
    } else {
      post.authorization = "Basic " + to_base64(percent_encode(settings.client_id) + ":" + percent_encode(secret));
    }
  }
  post.form = encode_form(fields);
  MUSTER_ASSIGN(const std::string body, ask_provider(post));
  return ProviderJson(body);
}

}  // namespace

Result<login::OidcBegun> begin_oidc(const OidcSettings& settings, const login::BeginOidc& request) {
  MUSTER_ASSIGN(const ProviderJson provider, discover(settings));
  const std::string endpoint = provider.text("authorization_endpoint");
  if (!endpoint.starts_with("https://") || printable(endpoint) != endpoint)
    return fail(Errc::kSystem, "the identity provider names no login page with TLS", "check its configuration");
  MUSTER_ASSIGN(const std::string bytes, trust::random_bytes(kTicketBytes));
  const std::string ticket = to_base64(bytes, Base64::kUrl);
  const std::string query = encode_form({{"response_type", "code"},
                                         {"client_id", settings.client_id},
                                         {"redirect_uri", request.redirect_uri},
                                         {"scope", join(settings.scopes, " ")},
                                         {"state", derive(ticket, "state")},
                                         {"nonce", derive(ticket, "nonce")},
                                         {"code_challenge", to_base64(trust::digest(ticket), Base64::kUrl)},
                                         {"code_challenge_method", "S256"}});
  return login::OidcBegun{.url = endpoint + (endpoint.contains('?') ? "&" : "?") + query, .ticket = ticket};
}

Result<std::string> finish_oidc(const OidcSettings& settings, const login::FinishOidc& request) {
  if (request.ticket.empty() || request.state != derive(request.ticket, "state"))
    return fail(Errc::kDenied, "this login was begun in another browser, or too long ago", "log in again");
  MUSTER_ASSIGN(const ProviderJson provider, discover(settings));
  MUSTER_ASSIGN(const ProviderJson tokens, redeem_code(settings, provider, request));
  MUSTER_ASSIGN(const Claims claims,
                check_id_token(tokens.text("id_token"), settings, derive(request.ticket, "nonce"), current_time()));
  if (claims.user) return *claims.user;
  MUSTER_ASSIGN(const std::string info, ask_provider({.url = provider.text("userinfo_endpoint"),
                                                      .ca_file = settings.ca_file,
                                                      .authorization = "Bearer " + tokens.text("access_token")}));
  return check_user_info(info, settings, claims.subject);
}

}  // namespace muster::porter
