#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/config_entry.h"

namespace muster {

struct OidcSettings {
  std::string issuer;
  std::string client_id;
  std::string client_secret_file;  // Empty for a public client.
  std::string ca_file;             // In place of the system's authorities.
  std::string user_claim;
  std::string user_suffix;  // The claim must end with this, which is not part of the user's name.
  std::vector<std::string> scopes{"openid", "profile", "email"};
  std::string label = "Single sign-on";
};

// The [web] table of muster.toml. Every user can read it, so it only names the files that hold secrets.
struct PortalSettings {
  std::string listen = "127.0.0.1:7880";
  std::string url;  // "https://portal.example.org", with no path. If empty, it follows from `listen`.
  std::string certificate_file;
  std::string key_file;
  std::string account = "muster-web";  // Whom muster-web runs as, if root runs the cluster.

  std::optional<bool> password;  // If absent, on unless the cluster is personal.
  std::string pam_service = "muster";
  std::optional<OidcSettings> oidc;
  Seconds login_lifetime = std::chrono::hours{12};
  Seconds max_token_lifetime = std::chrono::days{365};

  std::vector<std::string> folders{"~", "/scratch/$USER", "$MUSTER_SCRATCH"};  // See files::AllowedFolders.

  std::string apps_listen;  // For the apps' own origin. If empty, the port after that of `listen`.
  std::string apps_url;
  std::string apps_file;  // If empty, apps.toml in the cluster's folder, which need not exist.
};

// `table` is null if the file has none.
[[nodiscard]] Result<PortalSettings> read_portal_settings(const ConfigEntry* table);

// From the whole file's text, as GetConfiguration gives it.
[[nodiscard]] Result<PortalSettings> parse_portal_settings(std::string_view config_text);

}  // namespace muster
