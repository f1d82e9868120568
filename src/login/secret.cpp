#include "login/secret.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/text.h"
#include "login/web_process.h"
#include "trust/secrets.h"

namespace muster::login {
namespace {

constexpr std::string_view kSecretPrefix = "muster_";
constexpr std::size_t kSecretBytes = 32;
constexpr Uid kLastUid = static_cast<Uid>(-2);  // To the kernel the next means "stay as you are".
constexpr std::size_t kIdDigits = 12;

}  // namespace

std::string in_hex(std::string_view bytes) {
  std::string digits;
  for (const char byte : bytes) digits += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  return digits;
}

Result<Issued> issue(wire::Client& client, Uid owner, CredentialKind kind, std::string label, Seconds lifetime) {
  MUSTER_ASSIGN(const std::string bytes, trust::random_bytes(kSecretBytes));
  Issued issued{.secret = fmt::format("{}{}_{}", kSecretPrefix, owner, in_hex(bytes))};
  const std::string digest = in_hex(trust::digest(issued.secret));
  MUSTER_ASSIGN(issued.credential, client.call(AddCredential{.kind = kind,
                                                             .id = digest.substr(0, kIdDigits),
                                                             .label = std::move(label),
                                                             .text = digest,
                                                             .expiry = current_time() + lifetime}));
  return issued;
}

Result<Issued> issue_token(wire::Client& client, std::string label, std::optional<Seconds> lifetime) {
  if (!lifetime) {
    MUSTER_ASSIGN(const PortalSettings settings, fetch_settings(client));
    lifetime = std::min(kUsualTokenLifetime, settings.max_token_lifetime);
  }
  if (*lifetime <= Seconds{0}) return fail(Errc::kBadValue, "a token must last a second or more", "give it longer");
  return issue(client, ::geteuid(), CredentialKind::kToken, std::move(label), *lifetime);
}

Result<std::optional<Credential>> find_credential(wire::Client& client, CredentialKind kind, std::string_view secret) {
  MUSTER_ASSIGN(const CredentialPage page, client.call(ListCredentials{.kind = kind}));
  // The time that this takes can tell only of a digest, from which no secret follows.
  const auto found = std::ranges::find(page.credentials, in_hex(trust::digest(secret)), &Credential::text);
  return found == page.credentials.end() ? std::nullopt : std::optional(*found);
}

std::optional<Uid> claimed_owner(std::string_view secret) {
  if (!secret.starts_with(kSecretPrefix)) return std::nullopt;
  const auto [number, bits] = cut(secret.substr(kSecretPrefix.size()), '_');
  const std::optional<std::uint64_t> owner = parse_unsigned(number, kLastUid);
  if (!owner || !bits || bits->size() != 2 * kSecretBytes) return std::nullopt;
  return static_cast<Uid>(*owner);
}

}  // namespace muster::login
