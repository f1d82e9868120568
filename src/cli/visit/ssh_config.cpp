#include <unistd.h>

#include <array>

#include <fmt/core.h>

#include "base/files.h"
#include "base/system.h"
#include "cli/admin/invocation.h"
#include "cli/commands.h"
#include "cli/visit/login_address.h"
#include "cli/visit/ssh_names.h"

namespace muster::cli {
namespace {

struct SshConfigSettings {
  std::optional<SshAddress> login;
  bool help{};
};

Result<> set_login_address(SshConfigSettings& settings, std::string_view value) {
  MUSTER_ASSIGN(settings.login, parse_ssh_address(value));
  return {};
}

constexpr auto kSshConfigOptions = std::to_array<Option<SshConfigSettings>>({
    {{"login", 0, "HOST[:PORT]", "where your laptop reaches the login host"}, set_login_address},
    {kHelpFlag, turn_on<&SshConfigSettings::help>},
});

Result<> print_ssh_config(const SshConfigSettings& settings) {
  MUSTER_ASSIGN(wire::Client client, wire::Client::connect());
  MUSTER_ASSIGN(const LoginPlace place, find_login_place(client));
  MUSTER_ASSIGN(const std::string programs, program_folder());
  MUSTER_ASSIGN(const wire::Home home, wire::Home::in_use());
  const LaptopSettings laptop{.cluster = place.cluster,
                              .login = settings.login.value_or(place.address),
                              .user = user_name(::geteuid()),
                              .program = programs + "/muster",
                              .home = home.path == wire::Home::kSystemPath ? "" : home.path};
  MUSTER_ASSIGN(const std::string block, format_ssh_config(laptop));
  print(block);
  if (::isatty(STDOUT_FILENO) != 0)
    note("add this to ~/.ssh/config on your laptop; on Windows that is .ssh\\config in your user's folder");
  if (place.is_guess && !settings.login)
    note(fmt::format("if your laptop does not know the login host as {}, add --login=HOST", laptop.login.host));
  const Result<CredentialPage> keys = client.call(ListCredentials{.kind = CredentialKind::kSshKey});
  if (keys && keys->credentials.empty()) note("you have registered no key; do so with `muster keys add`");
  return {};
}

}  // namespace

int ssh_config(Arguments arguments) {
  return invoke(arguments, kSshConfigOptions,
                "Prints a block for your laptop's ssh configuration. With it, ssh, scp, sftp, rsync and editors reach\n"
                "your job named dev as dev.CLUSTER, wherever it runs.",
                print_ssh_config);
}

}  // namespace muster::cli
