#include <array>

#include <fmt/core.h>

#include "base/files.h"
#include "base/in_words.h"
#include "base/system.h"
#include "base/text.h"
#include "cli/admin/invocation.h"
#include "cli/admin/summary.h"
#include "cli/commands.h"
#include "model/config_file.h"
#include "model/policy_rules.h"
#include "wire/home.h"

namespace muster::cli {
namespace {

struct ConfigSettings {
  bool help{};
};

constexpr auto kConfigOptions = std::to_array<Option<ConfigSettings>>({{kHelpFlag, turn_on<&ConfigSettings::help>}});

Result<> check(const std::optional<std::string>& given) {
  MUSTER_ASSIGN(const wire::Home home, wire::Home::in_use());
  if (!given && path_exists(home.membership())) {
    return fail(Errc::kNotFound, "this host takes its configuration from the controller",
                "run this there, or name a file");
  }
  const std::string path = given.value_or(home.config());
  if (given && !path_exists(path)) return fail_errno(fmt::format("cannot open {}", in_quotes(path)), "check the path");
  MUSTER_ASSIGN(const Config config, load_config(path));
  for (const std::string& admin : config.settings.admins) {
    if (!parse_user(admin)) warn(fmt::format("the admin {} is not a user of this host", in_quotes(admin)));
  }
  for (const std::string& warning : policy_warnings(config, current_time())) warn(warning);
  std::string shared;
  if (!config.policy.accounts.empty()) shared += ", " + counted(config.policy.accounts.size(), "account");
  if (!config.policy.qos.empty()) shared += fmt::format(", {} QOS", config.policy.qos.size());
  if (!config.policy.limits.empty()) shared += ", " + counted(config.policy.limits.size(), "limit");
  print(fmt::format("{} {}: {}, {}{}.\n", printable(path),
                    path_exists(path) ? "is valid" : "does not exist, so the defaults apply", summarise(config.hosts),
                    counted(config.partitions.size(), "partition"), shared));
  return {};
}

}  // namespace

int config(Arguments arguments) {
  constexpr std::string_view kUsage = "muster config check [FILE]";
  ConfigSettings settings;
  const auto words = apply_options(arguments, kConfigOptions, settings);
  if (!words) return report(words.error(), 2);
  if (settings.help) {
    print(format_help(kUsage, "Checks FILE, or the cluster's muster.toml, and names the line of a mistake.",
                      flags_of(kConfigOptions)));
    return 0;
  }
  if (words->empty() || words->front() != "check" || words->size() > 2) {
    return report({.cause = "this is not a use that it knows", .remedy = fmt::format("write `{}`", kUsage)}, 2);
  }
  const Result<> checked = check(words->size() == 2 ? std::optional(words->back()) : std::nullopt);
  return checked ? 0 : report(checked.error());
}

}  // namespace muster::cli
