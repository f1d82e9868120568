#include "porter/claims.h"

#include <fmt/core.h>

#include "base/base64.h"
#include "base/text.h"
#include "porter/provider_json.h"

namespace muster::porter {
namespace {

constexpr Seconds kClockSkew{120};

std::unexpected<Error> bad_token(std::string_view fault) {
  return fail(Errc::kDenied, fmt::format("the identity provider's token {}", fault),
              "check [web.oidc], and both clocks");
}

Result<std::optional<std::string>> user_in(const ProviderJson& claims, const OidcSettings& settings) {
  const std::string value = claims.text(settings.user_claim);
  if (value.empty()) return std::nullopt;
  if (settings.user_claim == "email" && claims.member("email_verified") != true &&
      claims.text("email_verified") != "true") {
    return fail(Errc::kDenied, fmt::format("the identity provider has not verified {}", in_quotes(value)),
                "verify the address there");
  }
  if (!to_lower(value).ends_with(to_lower(settings.user_suffix))) {
    return fail(Errc::kDenied, fmt::format("{} does not end with {}", in_quotes(value), settings.user_suffix),
                "log in with an account of this site");
  }
  return value.substr(0, value.size() - settings.user_suffix.size());
}

}  // namespace

Result<Claims> check_id_token(std::string_view token, const OidcSettings& settings, std::string_view nonce,
                              TimePoint now) {
  const std::vector<std::string_view> parts = split(token, '.');
  if (parts.size() != 3) return bad_token("is missing or encrypted");
  const ProviderJson claims(from_base64(parts[1], Base64::kUrl).value_or(""));
  if (claims.text("sub").empty()) return bad_token("names nobody");
  if (claims.text("iss") != settings.issuer) return bad_token("is from another issuer");
  const bool names_party = !claims.member("azp").is_null() || claims.member("aud").size() > 1;
  if (!claims.includes("aud", settings.client_id) || (names_party && claims.text("azp") != settings.client_id))
    return bad_token("is for another client");
  const auto earliest_expiry = std::chrono::floor<Seconds>(now - kClockSkew).time_since_epoch().count();
  if (!claims.member("exp").is_number() || claims.member("exp") < earliest_expiry) return bad_token("has expired");
  if (claims.text("nonce") != nonce) return bad_token("is for another login");
  MUSTER_ASSIGN(std::optional<std::string> user, user_in(claims, settings));
  return Claims{.subject = claims.text("sub"), .user = std::move(user)};
}

Result<std::string> check_user_info(std::string_view json, const OidcSettings& settings, std::string_view subject) {
  const ProviderJson claims(json);
  if (claims.text("sub") != subject) return bad_token("and its user information differ in their subject");
  MUSTER_ASSIGN(std::optional<std::string> user, user_in(claims, settings));
  if (user) return *std::move(user);
  return fail(Errc::kDenied, fmt::format("the identity provider gives no claim {}", in_quotes(settings.user_claim)),
              "check user_claim and scopes in [web.oidc]");
}

}  // namespace muster::porter
