#include "model/portal_settings.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "base/text.h"

namespace muster {
namespace {

constexpr auto kWebKeys = std::to_array<std::string_view>({
    "listen",
    "url",
    "certificate_file",
    "key_file",
    "account",
    "password",
    "pam_service",
    "oidc",
    "login_lifetime",
    "max_token_lifetime",
    "apps_listen",
    "apps_url",
    "apps_file",
    "folders",
});
constexpr auto kOidcKeys = std::to_array<std::string_view>(
    {"issuer", "client_id", "client_secret_file", "ca_file", "user_claim", "user_suffix", "scopes", "label"});

// Sets `target` to one word, if the table has the key.
Result<> read_word(const ConfigEntry& table, std::string_view key, std::string& target) {
  const ConfigEntry* entry = table.find(key);
  if (entry == nullptr) return {};
  MUSTER_ASSIGN(target, entry->as_remark());
  if (!target.empty() && !target.contains(' ')) return {};
  return entry->mistake(fmt::format("{} must be one word", key), "write it in quotes, without blanks");
}

// Sets `target` as a browser would write it in an Origin header, if the table has the key.
Result<> read_origin(const ConfigEntry& table, std::string_view key, std::string& target) {
  if (table.find(key) == nullptr) return {};
  MUSTER_TRY(read_word(table, key, target));
  target = to_lower(target);
  if (target.ends_with('/')) target.pop_back();
  const bool secure = target.starts_with("https://");
  const std::string_view host = secure || target.starts_with("http://") ? target.c_str() + target.find("//") + 2 : "";
  if (host.empty() || host.find_first_of("/?#@\\") != std::string_view::npos) {
    return table.find(key)->mistake(fmt::format("{} must be a site's address, with no path", key),
                                    R"(write one such as "https://portal.example.org")");
  }
  if (target.ends_with(secure ? ":443" : ":80")) target.erase(target.rfind(':'));
  return {};
}

Result<> read_scopes(const ConfigEntry& entry, std::vector<std::string>& scopes) {
  scopes = {"openid"};
  for (const ConfigEntry& element : entry.elements()) {
    MUSTER_ASSIGN(std::string scope, element.as_remark());
    if (scope != "openid") scopes.push_back(std::move(scope));
  }
  return {};
}

Result<> read_oidc(const ConfigEntry& table, OidcSettings& oidc) {
  if (const ConfigEntry* secret = table.find("client_secret")) {
    return secret->mistake("the client's secret is in a file that every user can read",
                           R"(put it in one of mode 600, and name that: client_secret_file = "/etc/muster/oidc")");
  }
  MUSTER_TRY(table.expect_keys(kOidcKeys));
  MUSTER_TRY(table.require("issuer", R"("https://login.example.org")"));
  MUSTER_TRY(table.require("client_id", R"("muster")"));
  // No default is safe: some providers let people choose their own preferred_username.
  MUSTER_TRY(table.require("user_claim", R"("preferred_username")"));
  MUSTER_TRY(read_word(table, "issuer", oidc.issuer));
  MUSTER_TRY(read_word(table, "client_id", oidc.client_id));
  MUSTER_TRY(table.read("client_secret_file", &ConfigEntry::as_path, oidc.client_secret_file));
  MUSTER_TRY(table.read("ca_file", &ConfigEntry::as_path, oidc.ca_file));
  MUSTER_TRY(read_word(table, "user_claim", oidc.user_claim));
  MUSTER_TRY(read_word(table, "user_suffix", oidc.user_suffix));
  MUSTER_TRY(table.read("label", &ConfigEntry::as_remark, oidc.label));
  if (const ConfigEntry* scopes = table.find("scopes")) MUSTER_TRY(read_scopes(*scopes, oidc.scopes));
  if (oidc.label.empty()) return table.find("label")->mistake("label is empty", "give the text of the login button");
  if (!oidc.issuer.starts_with("https://"))
    return table.find("issuer")->mistake("issuer must start with https://", "only TLS proves who has answered");
  if (!oidc.user_suffix.empty() && !oidc.user_suffix.starts_with('@'))
    return table.find("user_suffix")->mistake("user_suffix must start with @", R"(write one such as "@example.org")");
  return {};
}

Result<> read_listening(const ConfigEntry& table, PortalSettings& settings) {
  MUSTER_TRY(read_word(table, "listen", settings.listen));
  MUSTER_TRY(read_origin(table, "url", settings.url));
  MUSTER_TRY(read_word(table, "apps_listen", settings.apps_listen));
  MUSTER_TRY(read_origin(table, "apps_url", settings.apps_url));
  MUSTER_TRY(table.read("apps_file", &ConfigEntry::as_path, settings.apps_file));
  MUSTER_TRY(table.read("certificate_file", &ConfigEntry::as_path, settings.certificate_file));
  MUSTER_TRY(table.read("key_file", &ConfigEntry::as_path, settings.key_file));
  if (!settings.certificate_file.empty()) MUSTER_TRY(table.require("key_file", R"("/etc/muster/web.key")"));
  if (!settings.key_file.empty()) MUSTER_TRY(table.require("certificate_file", R"("/etc/muster/web.crt")"));
  return table.read("account", &ConfigEntry::as_name, settings.account);
}

Result<> read_logging_in(const ConfigEntry& table, PortalSettings& settings) {
  MUSTER_TRY(table.read("password", &ConfigEntry::as_boolean, settings.password));
  MUSTER_TRY(table.read("pam_service", &ConfigEntry::as_name, settings.pam_service));
  if (const ConfigEntry* oidc = table.find("oidc")) MUSTER_TRY(read_oidc(*oidc, settings.oidc.emplace()));
  for (const auto& [key, span] : {std::pair("login_lifetime", &settings.login_lifetime),
                                  std::pair("max_token_lifetime", &settings.max_token_lifetime)}) {
    MUSTER_TRY(table.read(key, &ConfigEntry::as_wait, *span));
    if (*span == kUnlimited)
      return table.place_of(key).mistake(fmt::format("{} cannot be unlimited", key), R"(write a span such as "30d")");
  }
  return {};
}

bool is_folder_pattern(std::string_view pattern) {
  const auto is_plain = [](std::string_view part) {
    const bool is_variable =
        part.starts_with('$') && is_name(part.substr(1)) && !part.contains('.') && !part.contains('-');
    return is_variable || (part != ".." && part.find_first_of("$*") == std::string_view::npos);
  };
  const bool is_whole = pattern.starts_with('/') || pattern.starts_with('$') || cut(pattern, '/').first == "~";
  return is_whole && std::ranges::all_of(split(pattern, '/'), is_plain);
}

Result<> read_allowed_folders(const ConfigEntry& entry, std::vector<std::string>& folders) {
  folders.clear();
  for (const ConfigEntry& element : entry.elements()) {
    MUSTER_ASSIGN(folders.emplace_back(), element.as_remark());
    if (!is_folder_pattern(folders.back())) {
      return entry.mistake(
          fmt::format("{} does not name one folder", in_quotes(folders.back())),
          R"(write "~", "/data" or "/scratch/$USER", with no * or .., and a variable as a whole part)");
    }
  }
  return {};
}

}  // namespace

Result<PortalSettings> read_portal_settings(const ConfigEntry* table) {
  PortalSettings settings;
  if (table == nullptr) return settings;
  MUSTER_TRY(table->expect_keys(kWebKeys));
  MUSTER_TRY(read_listening(*table, settings));
  MUSTER_TRY(read_logging_in(*table, settings));
  if (const ConfigEntry* folders = table->find("folders")) MUSTER_TRY(read_allowed_folders(*folders, settings.folders));
  return settings;
}

Result<PortalSettings> parse_portal_settings(std::string_view config_text) {
  MUSTER_ASSIGN(const ConfigEntry file, ConfigEntry::parse(config_text));
  return read_portal_settings(file.find("web"));
}

}  // namespace muster
