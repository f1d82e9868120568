// The daemon: the controller, hosts' agents, or both.

#include <fcntl.h>
#include <malloc.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <array>
#include <csignal>

#include "agent/agent.h"
#include "base/files.h"
#include "base/limits.h"
#include "base/log.h"
#include "base/text.h"
#include "base/version.h"
#include "cli/common/flags.h"
#include "controller/controller.h"
#include "model/config_file.h"

namespace muster {
namespace {

struct Roles {
  bool controller{};
  std::vector<std::string> agents;
  Fd ready;
  bool help{};
  bool version{};
};

Result<> set_ready_fd(Roles& roles, std::string_view value) {
  const auto fd = parse_unsigned(value, 1024);
  if (!fd || ::fcntl(static_cast<int>(*fd), F_SETFD, FD_CLOEXEC) != 0) {
    return fail(Errc::kBadValue, quoted(value) + " is not an open descriptor", "leave out --ready-fd");
  }
  roles.ready.reset(static_cast<int>(*fd));
  return {};
}

Result<> add_agent(Roles& roles, std::string_view host) {
  roles.agents.emplace_back(host);
  return {};
}

constexpr auto kOptions = std::to_array<cli::Option<Roles>>({
    {{"controller", 0, "", "run the controller"}, cli::turn_on<&Roles::controller>},
    {{"agent", 0, "HOST", "run this host's agent; may be repeated"}, add_agent},
    {{"ready-fd", 0, "FD", "write \"ready\" there once listening, or why not, and close it"}, set_ready_fd},
    {{"help", 'h', "", "show this help"}, cli::turn_on<&Roles::help>},
    {{"version", 'V', "", "show the version"}, cli::turn_on<&Roles::version>},
});

void prepare_process() {
  ::umask(022);
  // Each page of a listing would otherwise get its memory from the kernel afresh.
  ::mallopt(M_MMAP_THRESHOLD, 2 * limits::kMebibyte);
  ::mallopt(M_TRIM_THRESHOLD, 4 * limits::kMebibyte);
  (void)std::signal(SIGPIPE, SIG_IGN);
  (void)std::signal(SIGCHLD, SIG_IGN);
  (void)std::signal(SIGXFSZ, SIG_IGN);
  if (rlimit files{}; ::getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    ::setrlimit(RLIMIT_NOFILE, &files);
  }
}

Result<> serve(Roles& roles) {
  prepare_process();
  wire::EventLoop loop;
  const wire::SignalWatch signals(loop, {SIGTERM, SIGINT, SIGHUP}, [&](int signal) {
    if (signal != SIGHUP) loop.stop();
  });
  MUSTER_ASSIGN(const wire::Home home, wire::Home::own());

  const bool whole_cluster = !roles.controller && roles.agents.empty();
  std::unique_ptr<controller::Controller> controller;
  if (roles.controller || whole_cluster) {
    MUSTER_ASSIGN(const Config config, load_config(home.config()));
    for (const HostConfig& host : config.hosts) {
      if (whole_cluster && host.local) roles.agents.push_back(host.name);
    }
    MUSTER_ASSIGN(controller, controller::Controller::start(loop, home, config));
  } else {
    ::prctl(PR_SET_NAME, "muster-agent");  // So that ps and top tell the roles apart.
  }
  std::vector<std::unique_ptr<agent::Agent>> agents;
  for (const std::string& host : roles.agents) {
    MUSTER_ASSIGN(agents.emplace_back(), agent::Agent::start(loop, home, host));
  }

  log("musterd {} is up in {}", version(), home.path);
  if (const Fd ready = std::move(roles.ready)) (void)write_all(ready.get(), "ready\n");
  loop.run();
  log("musterd is stopping; running jobs go on");
  return {};
}

int run(cli::Arguments arguments) {
  cli::set_command_name("musterd");
  Roles roles;
  if (const Result<> parsed = cli::apply_only_options(arguments, kOptions, roles); !parsed)
    return cli::report(parsed.error(), 2);
  if (roles.help) {
    cli::print(cli::format_help("musterd [OPTION]...",
                                "Runs in the foreground, in the folder that MUSTER_HOME names. With no role given, it\n"
                                "is the controller and the agent of each local host.",
                                cli::flags_of(kOptions)));
  } else if (roles.version) {
    cli::print(fmt::format("musterd {}\n", version()));
  } else if (const Result<> served = serve(roles); !served) {
    if (roles.ready) (void)write_all(roles.ready.get(), served.error().cause + "\n" + served.error().remedy);
    return cli::report(served.error());
  }
  return cli::flush_output() ? 0 : 1;
}

}  // namespace
}  // namespace muster

int main(int argc, char** argv) { return muster::run(std::vector<std::string>(argv + 1, argv + argc)); }
