// Carries out those of `muster`'s commands that need large libraries.

#include <array>
#include <vector>

#include "admin/commands.h"
#include "cli/common/program.h"

namespace muster::admin {
namespace {

constexpr auto kCommands = std::to_array<std::pair<std::string_view, int (*)(cli::Arguments)>>({
    {"init", init},
    {"join", join_cluster},
    {"doctor", doctor},
    {"devices", list_devices},
    {"import", import_settings},
    {"backup", backup},
    {"restore", restore},
    {"simulate", simulate},
    {"sshd", sshd},
    {"store", store_command},
    {"token", tokens},
    {"pilots", manage_pilots},
});

int dispatch(cli::Arguments words) {
  for (const auto& [name, run] : kCommands) {
    if (words.size() < 2 || words[1] != name) continue;
    cli::set_command_name("muster " + words[1]);
    return run(words.subspan(2));
  }
  cli::set_command_name("muster-admin");
  return cli::report({.cause = "this program is a part of muster", .remedy = "see `muster --help`"}, 2);
}

}  // namespace
}  // namespace muster::admin

int main(int argc, char** argv) {
  return muster::cli::run_program(std::vector<std::string>(argv, argv + argc), muster::admin::dispatch);
}
