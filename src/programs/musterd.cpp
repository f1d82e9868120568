// The daemon: the controller, hosts' agents, or both; or the agent and relays of a host that has joined.

#include <fcntl.h>
#include <malloc.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <array>
#include <csignal>
#include <map>

#include "agent/member_host.h"
#include "base/files.h"
#include "base/limits.h"
#include "base/log.h"
#include "base/text.h"
#include "base/version.h"
#include "cli/common/flags.h"
#include "controller/controller.h"
#include "login/door.h"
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
    return fail(Errc::kBadValue, in_quotes(value) + " is not an open descriptor", "leave out --ready-fd");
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

class Daemon {
 public:
  Daemon(wire::EventLoop& loop, wire::Home home) : loop_(loop), home_(std::move(home)) {}

  [[nodiscard]] Result<> start(const Roles& roles) {
    const bool chosen = roles.controller || !roles.agents.empty();
    const bool joined = path_exists(home_.membership());
    if (joined && chosen) {
      return fail(Errc::kBadValue, "this host has joined a cluster, which gives it its role",
                  "leave out --controller and --agent");
    }
    if (joined || (chosen && !roles.controller))
      ::prctl(PR_SET_NAME, "muster-agent");  // So that ps and top tell the roles apart.
    if (joined) {
      MUSTER_ASSIGN(member_, agent::MemberHost::start(loop_, home_));
    } else if (!chosen || roles.controller) {
      MUSTER_ASSIGN(const Config config, load_config(home_.config()));
      const auto follow = [this, chosen](const Config& latest) {
        return chosen ? Result<>() : run_local_agents(latest);
      };
      MUSTER_ASSIGN(controller_, controller::Controller::start(loop_, home_, config, follow));
      MUSTER_TRY(follow(config));
    }
    if (member_ || controller_) {
      MUSTER_ASSIGN(door_, login::Door::open(loop_, home_));
    }
    for (const std::string& host : roles.agents) MUSTER_TRY(add_agent(host));
    return {};
  }

  void reload() {
    if (controller_) controller_->reload_on_signal();
  }

 private:
  [[nodiscard]] Result<> add_agent(const std::string& host) {
    MUSTER_ASSIGN(auto started, agent::Agent::start(loop_, home_, host));
    agents_[host] = std::move(started);
    return {};
  }

  [[nodiscard]] Result<> run_local_agents(const Config& config) {
    auto earlier = std::exchange(agents_, {});
    for (const HostConfig& host : config.hosts) {
      if (host.local) agents_.insert(earlier.extract(host.name));
    }
    for (const HostConfig& host : config.hosts) {
      if (host.local && !agents_.contains(host.name)) MUSTER_TRY(add_agent(host.name));
    }
    return {};
  }

  wire::EventLoop& loop_;
  wire::Home home_;
  std::unique_ptr<controller::Controller> controller_;
  std::map<std::string, std::unique_ptr<agent::Agent>> agents_;
  std::unique_ptr<agent::MemberHost> member_;
  std::unique_ptr<login::Door> door_;
};

Result<> serve(Roles& roles) {
  prepare_process();
  MUSTER_ASSIGN(const wire::Home home, wire::Home::own());
  wire::EventLoop loop;
  Daemon daemon(loop, home);
  const wire::SignalWatch signals(loop, {SIGTERM, SIGINT, SIGHUP},
                                  [&](int signal) { signal == SIGHUP ? daemon.reload() : loop.stop(); });
  MUSTER_TRY(daemon.start(roles));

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
    cli::print(
        cli::format_help("musterd [OPTION]...",
                         "Runs in the foreground, in the folder that MUSTER_HOME names. With no role given, it\n"
                         "is the controller and the agent of each local host, or on a host that has joined, that\n"
                         "host's agent. SIGHUP reloads the controller's configuration.",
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
