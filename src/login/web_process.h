#pragma once

#include <string>
#include <string_view>

#include "base/system.h"
#include "model/portal_settings.h"
#include "wire/client.h"

// What muster-web does as it starts. All of these block.
namespace muster::login {

// Those in force, which a joined host has only from the controller.
[[nodiscard]] Result<PortalSettings> fetch_settings(wire::Client& client);

// Only by name: "1000" is nobody.
[[nodiscard]] std::optional<Account> account_named(const std::string& name);

// Whether an ordinary user runs the cluster.
[[nodiscard]] bool is_personal(const wire::Home& home);

// Whether musterd takes logins from a process of that user.
[[nodiscard]] Result<> check_web_account(Uid uid, Uid daemon_uid, const PortalSettings& settings);

// If root has started this process, it becomes settings.account for good. Fails if musterd would not listen to it.
[[nodiscard]] Result<> give_up_privilege(const wire::Home& home, const PortalSettings& settings);

// A new one-time link that logs the caller in at `origin`, with a line on how long it lasts, for printing.
struct Link {
  std::string url;
  std::string advice;
};
[[nodiscard]] Result<Link> make_link(wire::Client& client, std::string_view origin);

}  // namespace muster::login
