#include "pilots/site_call.h"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include <fmt/core.h>

#include "base/codec.h"
#include "base/in_words.h"
#include "launch/descriptors.h"

namespace muster::pilots {
namespace {

struct SiteAnswer {
  std::optional<Error> failure;
  std::vector<Sighting> sightings;
  MUSTER_FIELDS(failure, sightings)
};

[[noreturn]] void work_and_answer(const SiteCall::Work& work, Fd socket) {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  ::setpgid(0, 0);
  launch::close_all_except({socket.get()});
  for (int signal = 1; signal < NSIG; ++signal) (void)std::signal(signal, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);

  const Result<SiteCall::Sightings> outcome = work();
  wire::FrameStream parent(std::move(socket));
  parent.queue(codec::encode(outcome ? SiteAnswer{.sightings = *outcome} : SiteAnswer{.failure = outcome.error()}));
  (void)parent.flush(kSitePatience);
  ::_exit(0);
}

Result<SiteCall::Sightings> read_site_answer(std::string_view bytes) {
  MUSTER_ASSIGN(SiteAnswer answer, codec::decode<SiteAnswer>(bytes));
  if (answer.failure) return std::unexpected(*std::move(answer.failure));
  return std::move(answer.sightings);
}

}  // namespace

SiteCall::SiteCall(wire::EventLoop& loop, std::string subject, const Work& work, Handler on_done, Seconds patience)
    : subject_(std::move(subject)), on_done_(std::move(on_done)), deadline_(loop) {
  Result<Fd> socket = start(work);
  if (!socket) {
    deadline_.start(Milliseconds{0}, [this, failure = socket.error()] { finish(std::unexpected(failure)); });
    return;
  }
  const auto on_message = [this](std::string_view bytes) {
    child_ = 0;
    finish(read_site_answer(bytes));
  };
  const auto on_close = [this](const Error&) {
    child_ = 0;
    finish(fail(Errc::kSystem, fmt::format("the call of the site's {} was killed", subject_)));
  };
  channel_.emplace(loop, wire::FrameStream(*std::move(socket)),
                   wire::Channel::Handlers{.on_message = on_message, .on_close = on_close});
  deadline_.start(patience, [this, patience] {
    finish(fail(Errc::kUnreachable, fmt::format("the site's {} gave no answer in {}", subject_, in_words(patience))));
  });
}

Result<SiteCall::Sightings> SiteCall::await(std::string subject, const Work& work) {
  wire::EventLoop loop;
  Result<Sightings> outcome;
  const SiteCall call(loop, std::move(subject), work, [&](Result<Sightings> given) {
    outcome = std::move(given);
    loop.stop();
  });
  loop.run();
  return outcome;
}

Result<Fd> SiteCall::start(const Work& work) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return fail_errno("cannot make a socket");
  Fd ours(ends[0]);
  Fd theirs(ends[1]);
  const pid_t child = ::fork();
  if (child < 0) return fail_errno("cannot start a process for the site's " + subject_);
  if (child == 0) work_and_answer(work, std::move(theirs));
  ::setpgid(child, child);  // Whichever of the two runs first, so that abandon() finds the group.
  child_ = child;
  return ours;
}

void SiteCall::abandon() {
  if (child_ != 0) ::kill(-std::exchange(child_, 0), SIGKILL);
}

void SiteCall::finish(Result<Sightings> outcome) {
  abandon();
  channel_.reset();
  deadline_.cancel();
  std::exchange(on_done_, {})(std::move(outcome));
}

}  // namespace muster::pilots
