#include "porter/keeper.h"

#include <malloc.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "base/log.h"
#include "base/text.h"
#include "porter/as_user.h"
#include "wire/backoff.h"

namespace muster::porter {
namespace {

constexpr Seconds kLongestAbsence{60};
constexpr Seconds kExpiryGlance{60};  // Timers stand still while a machine sleeps.
constexpr Milliseconds kLastAnswerTime{250};
constexpr std::size_t kMostLoggedLines = 100;

class Keeper {
 public:
  Keeper(const wire::Home& home, const Credential& credential, WorkerProcess worker)
      : home_(home), credential_(credential), worker_(std::move(worker)) {}

  void run() {
    const wire::SignalWatch signals(loop_, {SIGCHLD, SIGTERM, SIGINT, SIGHUP},
                                    [this](int signal) { signal == SIGCHLD ? reap() : loop_.stop(); });
    wire::Watch errors(loop_, worker_.errors.get());
    errors.on_readable([&] {
      if (!log_errors()) errors.on_readable(nullptr);
    });
    loop_.post([this] {
      reap();
      mind_expiry();
      watch_controller();
      ::malloc_trim(0);  // This process may idle for hours, beside hundreds like it.
    });
    loop_.run();
    worker_.own_end.reset();
    if (worker_.pid > 0) ::kill(worker_.pid, SIGKILL);
    (void)log_errors();
    end_descendants();
  }

 private:
  void reap() {
    int status = 0;
    for (pid_t pid = 0; (pid = ::waitpid(-1, &status, WNOHANG)) > 0;) {
      if (pid != worker_.pid) continue;
      if (WIFSIGNALED(status)) say(fmt::format("it died of signal {}", WTERMSIG(status)));
      worker_.pid = 0;
      loop_.stop();
    }
  }

  void mind_expiry() {
    const Milliseconds left = credential_.expiry.value_or(TimePoint()) - current_time();
    if (left <= Milliseconds{0}) loop_.stop();
    expiry_.start(std::min<Milliseconds>(left, kExpiryGlance), [this] { mind_expiry(); });
  }

  // The first question shows that the controller is there, which a relay's taking the connection does not.
  void watch_controller() {
    Result<wire::Client> client = connect_as(credential_.name.uid, home_, Milliseconds{0});
    const AwaitRevocation wait{.kind = credential_.name.kind, .id = credential_.name.id};
    if (!client || !client->call(Ping{}, wire::kConnectPatience) || !client->send(wait)) {
      miss_controller();
      return;
    }
    absence_.cancel();
    retries_.reset();
    controller_.emplace(*std::move(client));
    answer_.emplace(loop_, controller_->fd());
    answer_->on_readable([this] {
      const Result<Done> revoked = controller_->receive<Done>(wire::kConnectPatience);
      answer_.reset();
      controller_.reset();
      // A host that has been removed, or that vouches for this user no more, would never hear of a revocation.
      revoked || revoked.error().code == Errc::kDenied ? wind_down() : miss_controller();
    });
  }

  // No new request comes, but the one that revoked this very credential can still be answered.
  void wind_down() {
    ::shutdown(worker_.own_end.get(), SHUT_WR);
    expiry_.start(kLastAnswerTime, [this] { loop_.stop(); });
  }

  void miss_controller() {
    retries_.retry([this] { watch_controller(); });
    if (absence_.running()) return;
    absence_.start(kLongestAbsence, [this] {
      say("the controller is away, so it is being ended");
      loop_.stop();
    });
  }

  // Returns whether more may come.
  bool log_errors() {
    std::array<char, 1024> block{};
    const ssize_t count = ::read(worker_.errors.get(), block.data(), block.size());
    if (count <= 0) return count < 0 && errno == EAGAIN;
    for (const std::string_view line : split({block.data(), static_cast<std::size_t>(count)}, '\n')) {
      if (!line.empty() && ++logged_lines_ <= kMostLoggedLines) say(line);
    }
    return true;
  }

  void say(std::string_view text) const { log("portal: a worker of {}: {}", user_name(credential_.name.uid), text); }

  const wire::Home& home_;
  const Credential& credential_;
  WorkerProcess worker_;
  std::size_t logged_lines_ = 0;
  wire::EventLoop loop_;
  wire::Timer expiry_{loop_};
  wire::Timer absence_{loop_};
  wire::Backoff retries_{loop_, Milliseconds{50}, Seconds{2}};
  std::optional<wire::Client> controller_;
  std::optional<wire::Watch> answer_;
};

}  // namespace

void keep_worker(const wire::Home& home, const Credential& credential, WorkerProcess worker) {
  Keeper(home, credential, std::move(worker)).run();
}

}  // namespace muster::porter
