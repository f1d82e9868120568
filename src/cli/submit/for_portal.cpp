#include "cli/submit/for_portal.h"

#include <unistd.h>

#include <algorithm>

#include <fmt/core.h>

#include "base/files.h"
#include "base/system.h"
#include "base/text.h"
#include "cli/submit/batch_request.h"
#include "cli/submit/inheritance.h"
#include "cli/submit/submission.h"
#include "launch/own_environment.h"
#include "launch/user_programs.h"
#include "wire/messages.h"

namespace muster::cli {
namespace {

Checked<Submit> request_to_print(Arguments arguments) {
  MUSTER_ASSIGN(std::optional<JobOptions> options, batch_request(arguments));
  if (!options || options->wait || options->submit.trial) {
    return fail(Errc::kBadValue, "--wait, --test-only, --help and --version are only for the command line",
                "take that option out of the script");
  }
  if (!options->clusters.empty()) MUSTER_TRY(connect_for(*options));
  return std::move(options->submit);
}

}  // namespace

int print_login_environment(Arguments /*arguments*/) {
  Environment environment = launch::own_environment();
  if (const std::optional<Account> account = find_account(::geteuid())) {
    if (const Result<> loaded = launch::run_login_shell(*account, environment); !loaded) warn(loaded.error().cause);
  }
  // /etc/profile sets PATH afresh, and start-up files may name another cluster.
  if (const auto home = environment_value("MUSTER_HOME")) environment.set("MUSTER_HOME", *home);
  const std::string path(environment.get("PATH").value_or(launch::kDefaultPath));
  if (const Result<std::string> tools = program_folder(); tools && std::ranges::count(split(path, ':'), *tools) == 0)
    environment.set("PATH", fmt::format("{}:{}", *tools, path));
  for (const std::string& entry : environment.entries()) print(entry + '\0');
  return 0;
}

int print_batch_request(Arguments arguments) {
  set_command_name("sbatch");
  Checked<Submit> request = request_to_print(arguments);
  if (!request) {
    print(wire::encode(wire::Reply{.body = request.error().error}));
    return 1;
  }
  print(wire::encode(wire::Request{.body = *std::move(request)}));
  return 0;
}

}  // namespace muster::cli
