#include "cli/admin/reload.h"

#include <array>

#include "cli/admin/invocation.h"
#include "cli/commands.h"

namespace muster::cli {
namespace {

struct ReloadSettings {
  bool help{};
};

constexpr auto kReloadOptions = std::to_array<Option<ReloadSettings>>({{kHelpFlag, turn_on<&ReloadSettings::help>}});

Result<> run_reload(const ReloadSettings& /*settings*/) {
  MUSTER_ASSIGN(wire::Client client, wire::Client::connect());
  MUSTER_TRY(reload_configuration(client));
  print("The configuration is reloaded.\n");
  return {};
}

}  // namespace

Result<> reload_configuration(wire::Client& client) {
  MUSTER_ASSIGN(const Reloaded reloaded, client.call(Reload{}));
  for (const std::string& warning : reloaded.warnings) warn(warning);
  return {};
}

int reload(Arguments arguments) {
  return invoke(arguments, kReloadOptions,
                "Has the controller read its muster.toml again, and every host check itself against it. Jobs are not\n"
                "disturbed. If the file has a mistake, the old configuration stays in force.",
                run_reload);
}

}  // namespace muster::cli
