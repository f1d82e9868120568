// The hosts and users of bench/scale, around the controller in MUSTER_HOME.
//
//   scale-rig prepare HOSTS FIRST_UID USERS HISTORY   before the controller's first start
//   scale-rig run HOSTS FIRST_UID USERS               obeys these lines, and answers each with its counts:
//
//     connect    the hosts call the controller, and call again whenever it has gone
//     submit N   the users submit N more jobs; they also replace each job that ends
//     pace N     N jobs end each second
//     count      does nothing else

#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "base/files.h"
#include "base/log.h"
#include "base/text.h"
#include "crowd.h"
#include "fleet.h"
#include "past.h"

namespace muster::rig {
namespace {

class Console {
 public:
  Console(wire::EventLoop& loop, Fleet& fleet, Crowd& crowd)
      : loop_(loop), fleet_(fleet), crowd_(crowd), input_(loop, STDIN_FILENO) {
    input_.on_readable([this] { read_line(); });
  }

 private:
  // The next line is not written until this one is answered, so a read is a line.
  void read_line() {
    std::array<char, 64> line{};
    const ssize_t size = ::read(STDIN_FILENO, line.data(), line.size());
    if (size == 0) loop_.stop();
    if (size <= 0) return;
    const auto [verb, argument] = cut(trim({line.data(), static_cast<std::size_t>(size)}), ' ');
    const std::uint64_t number = parse_unsigned(argument.value_or("")).value_or(0);
    if (verb == "connect") fleet_.connect();
    if (verb == "submit") crowd_.submit(number);
    if (verb == "pace") fleet_.set_pace(number);
    (void)write_all(STDOUT_FILENO, counts());
  }

  [[nodiscard]] std::string counts() const {
    std::uint32_t fewest_welcomes = UINT32_MAX;
    std::uint64_t welcomes = 0;
    std::size_t busy_gpus = 0;
    for (const TimerAgent& agent : fleet_.agents()) {
      fewest_welcomes = std::min(fewest_welcomes, agent.welcomes());
      welcomes += agent.welcomes();
      busy_gpus += agent.busy_gpus();
    }
    return fmt::format("starts={} busy_gpus={} welcomes={} fewest_welcomes={} submitted={} unanswered={} last_job={}\n",
                       fleet_.starts(), busy_gpus, welcomes, fewest_welcomes, crowd_.submitted(), crowd_.unanswered(),
                       crowd_.last_job());
  }

  wire::EventLoop& loop_;
  Fleet& fleet_;
  Crowd& crowd_;
  wire::Watch input_;
};

Result<std::vector<Account>> find_users(std::uint64_t first, std::uint64_t count) {
  std::vector<Account> users;
  for (auto uid = static_cast<Uid>(first); users.size() < count; ++uid) {
    const std::optional<Account> account = find_account(uid);
    if (!account) return fail(Errc::kNotFound, fmt::format("there is no user {}", uid));
    users.push_back(*account);
  }
  return users;
}

Result<> run(const wire::Home& home, std::uint32_t hosts, std::span<const Account> users) {
  (void)std::signal(SIGPIPE, SIG_IGN);
  if (rlimit files{}; ::getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    ::setrlimit(RLIMIT_NOFILE, &files);
  }
  wire::EventLoop loop;
  Crowd crowd(loop, home, users);
  Fleet fleet(loop, home, [&] { crowd.submit(1); });
  MUSTER_TRY(fleet.add_hosts(hosts));
  const Console console(loop, fleet, crowd);
  loop.run();
  return {};
}

Result<> obey_arguments(std::span<char*> words) {
  const std::string_view verb = words.size() > 1 ? words[1] : "";
  if (words.size() != (verb == "prepare" ? 6 : 5)) return fail(Errc::kBadValue, "run this through bench/scale");
  const auto number = [&](std::size_t place) { return parse_unsigned(words[place], UINT32_MAX).value_or(0); };
  const auto hosts = static_cast<std::uint32_t>(number(2));
  MUSTER_ASSIGN(const wire::Home home, wire::Home::own());
  MUSTER_ASSIGN(const std::vector<Account> users, find_users(number(3), number(4)));
  if (verb != "prepare") return run(home, hosts, users);
  MUSTER_TRY(add_known_hosts(home, hosts));
  return add_history(home, number(5), users);
}

}  // namespace
}  // namespace muster::rig

int main(int argc, char** argv) {
  const muster::Result<> done = muster::rig::obey_arguments({argv, static_cast<std::size_t>(argc)});
  if (!done) muster::log_line(describe(done.error()));
  return done ? 0 : 1;
}
