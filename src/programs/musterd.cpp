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
#include "controller/candidate_process.h"
#include "controller/controller.h"
#include "controller/leader_relay.h"
#include "controller/own_files.h"
#include "login/door.h"
#include "model/seat_file.h"
#include "pilots/keeper.h"

namespace muster {
namespace {

struct Roles {
  bool controller{};
  bool relay{};
  bool candidate{};
  std::vector<std::string> agents;
  Fd ready;
  std::string pilot;
  bool help{};
  bool version{};
};

Result<> set_ready_fd(Roles& roles, std::string_view value) {
  auto fd = parse_unsigned(value, 1024);
  // A standard stream stays open, so that no other file takes its number.
  if (fd && *fd <= STDERR_FILENO) fd = ::fcntl(static_cast<int>(*fd), F_DUPFD, STDERR_FILENO + 1);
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

Result<> set_pilot(Roles& roles, std::string_view folder) {
  roles.pilot = folder;
  return {};
}

constexpr auto kOptions = std::to_array<cli::Option<Roles>>({
    {{"controller", 0, "", "run the controller"}, cli::turn_on<&Roles::controller>},
    {{"relay", 0, "", "with standbys: run only the half that passes commands to the leader"},
     cli::turn_on<&Roles::relay>},
    {{"candidate", 0, "", "with standbys: run only the half that leads or stands by"}, cli::turn_on<&Roles::candidate>},
    {{"agent", 0, "HOST", "run this host's agent; may be repeated"}, add_agent},
    {{"pilot", 0, "FOLDER", "be the pilot that the controller has prepared there, in a job at another site"},
     set_pilot},
    {{"ready-fd", 0, "FD", "write \"ready\" there once listening, or why not, and close it"}, set_ready_fd},
    {{"help", 'h', "", "show this help"}, cli::turn_on<&Roles::help>},
    {{"version", 'V', "", "show the version"}, cli::turn_on<&Roles::version>},
});

void prepare_process() {
  ::umask(022);
  // In a build without mimalloc, each page of a listing would otherwise get its memory from the kernel afresh.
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
    const bool controls = roles.controller || roles.relay || roles.candidate;
    const bool chosen = controls || !roles.agents.empty();
    const bool joined = path_exists(home_.membership());
    if (joined && chosen) {
      return fail(Errc::kBadValue, "this host has joined a cluster, which gives it its role",
                  "leave out --controller and --agent");
    }
    if (joined || (chosen && !controls)) ::prctl(PR_SET_NAME, "muster-agent");  // So that ps tells the roles apart.
    runs_local_agents_ = !chosen && !path_exists(home_.seat());
    if (joined) {
      MUSTER_ASSIGN(member_, agent::MemberHost::start(loop_, home_));
    } else if (!chosen || controls) {
      MUSTER_TRY(start_controller(roles));
    }
    if (member_ || relay_ || (controller_ && !roles.candidate)) {
      MUSTER_ASSIGN(door_, login::Door::open(loop_, home_));
    }
    for (const std::string& host : roles.agents) MUSTER_TRY(add_agent(host));
    return {};
  }

  void reload() {
    if (controller_) controller_->reload_on_signal();
    if (candidate_) candidate_->signal(SIGHUP);
  }

 private:
  [[nodiscard]] Result<> start_controller(const Roles& roles) {
    MUSTER_ASSIGN(const Config config, controller::load_own_config(home_));
    const bool is_split = controller::can_have_standbys(home_, config);
    if ((roles.relay || roles.candidate) && (!is_split || roles.controller || roles.relay == roles.candidate)) {
      return fail(Errc::kBadValue,
                  "--relay or --candidate is one half of a controller on PostgreSQL, after `muster init`",
                  "use --controller, which is both");
    }
    if (is_split && !roles.candidate) {
      MUSTER_TRY(start_relay(config, roles));
    } else {
      if (roles.candidate) ::prctl(PR_SET_NAME, "muster-control");
      MUSTER_ASSIGN(controller_, controller::Controller::start(loop_, home_, config,
                                                               std::bind_front(&Daemon::run_local_agents, this)));
    }
    return run_local_agents(config);
  }

  [[nodiscard]] Result<> start_relay(const Config& config, const Roles& roles) {
    MUSTER_TRY(home_.create());
    MUSTER_ASSIGN(relay_, controller::LeaderRelay::start(loop_, home_, config));
    agents_checksum_ = checksum_of(config);
    leader_news_ = relay_->finder().subscribe([this] { follow_leaders_reload(); });
    Result<> begun = roles.relay ? Result<>() : candidate_.emplace(loop_).begin();
    if (!begun) ::unlink(home_.socket().c_str());  // Or commands would wait for a controller that is not coming.
    return begun;
  }

  void follow_leaders_reload() {
    const Leadership& known = relay_->finder().known();
    const ControllerEntry* leader = known.find(known.leader);
    if (!runs_local_agents_ || leader == nullptr || leader->configuration == agents_checksum_) return;
    const Result<Config> config = controller::load_own_config(home_);
    if (!config || checksum_of(*config) != leader->configuration) return;
    agents_checksum_ = leader->configuration;
    if (const Result<> followed = run_local_agents(*config); !followed) log("{}", describe(followed.error()));
  }

  [[nodiscard]] Result<> add_agent(const std::string& host) {
    MUSTER_ASSIGN(auto started, agent::Agent::start(loop_, home_, host));
    agents_[host] = std::move(started);
    return {};
  }

  [[nodiscard]] Result<> run_local_agents(const Config& config) {
    if (!runs_local_agents_) return {};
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
  std::unique_ptr<controller::LeaderRelay> relay_;  // This and the next two, in its place, where there can be standbys.
  network::LeaderFinder::Subscription leader_news_;
  std::optional<controller::CandidateProcess> candidate_;
  bool runs_local_agents_ = false;
  std::uint64_t agents_checksum_ = 0;  // Of the configuration that those are from.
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

Result<> serve_here_or_as_pilot(Roles& roles) {
  return roles.pilot.empty() ? serve(roles) : pilots::keep_pilot(roles.pilot, [&] { return serve(roles); });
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
  } else if (const Result<> served = serve_here_or_as_pilot(roles); !served) {
    if (roles.ready) (void)write_all(roles.ready.get(), served.error().cause + "\n" + served.error().remedy);
    return cli::report(served.error());
  }
  return cli::flush_output() ? 0 : 1;
}

}  // namespace
}  // namespace muster

int main(int argc, char** argv) { return muster::run(std::vector<std::string>(argv + 1, argv + argc)); }
