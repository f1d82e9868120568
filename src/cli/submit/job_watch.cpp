#include "cli/submit/job_watch.h"

#include <poll.h>

#include <algorithm>
#include <array>

#include "cli/common/command.h"

namespace muster::cli {
namespace {

constexpr std::string_view kAway = "the controller is away; waiting for it to return";
constexpr Milliseconds kRetryPause{50};
constexpr Seconds kQuietOutage{5};
constexpr Seconds kReleasePatience{15};  // An epilog or a lost host may hold the job's resources for much longer.
constexpr Milliseconds kLongestPoll{3'600'000};

bool is_due(const Interruption& interruption) {
  pollfd event{.fd = interruption.fd, .events = POLLIN};
  return ::poll(&event, 1, 0) > 0 || (interruption.time && current_time() >= *interruption.time);
}

}  // namespace

bool wait_readable(int fd, const Interruption& interruption) {
  std::array events{pollfd{.fd = fd, .events = POLLIN}, pollfd{.fd = interruption.fd, .events = POLLIN}};
  while (true) {
    const Milliseconds left = interruption.time ? *interruption.time - current_time() : kLongestPoll;
    const int ready =
        ::poll(events.data(), events.size(), static_cast<int>(std::clamp(left, Milliseconds{0}, kLongestPoll).count()));
    if (ready > 0) return events[0].revents != 0;
    if (is_due(interruption)) return false;
  }
}

// Jobs outlive the controller, so there is no point at which to give up.
bool JobWatch::reconnect(const Interruption& interruption, bool announce) {
  const TimePoint announce_time = current_time() + kQuietOutage;
  while (true) {
    (void)wait_readable(-1, {.fd = interruption.fd, .time = current_time() + kRetryPause});
    if (is_due(interruption)) return false;
    if (Result<wire::Client> client = wire::Client::connect(Milliseconds{0})) {
      client_ = *std::move(client);
      return true;
    }
    if (current_time() >= announce_time && std::exchange(announce, false)) {
      note(kAway);
    }
  }
}

Result<std::optional<JobView>> JobWatch::await(Milestone milestone, const Interruption& interruption) {
  // While the job runs, the terminal belongs to the user's command.
  bool announce = milestone != Milestone::kStopping;
  TimePoint last_loss;
  while (client_ || reconnect(interruption, announce)) {
    if (awaited_ != milestone) {
      const AwaitJob question{.job = job_,
                              .milestone = milestone,
                              .take_over = kind_ == JobKind::kInteractive,
                              .attempt = attempt_,
                              .task = task_};
      if (!client_->send(question)) {
        client_.reset();
        continue;
      }
      awaited_ = milestone;
    }
    if (!wait_readable(client_->fd(), interruption)) break;
    Result<JobView> view = client_->receive<JobView>();
    if (!view && view.error().code == Errc::kBusy) {  // A notice, and the answer is still to come.
      warn(view.error().cause);
      continue;
    }
    awaited_.reset();
    if (view) return *std::move(view);
    if (view.error().code != Errc::kUnreachable) return std::unexpected(std::move(view).error());
    // On a joined host connecting always works, and an outage shows as one loss soon after another.
    if (current_time() - std::exchange(last_loss, current_time()) < 2 * wire::kConnectPatience &&
        std::exchange(announce, false))
      note(kAway);
    client_.reset();
  }
  return std::nullopt;
}

void JobWatch::turn_to(JobId job, std::optional<std::uint32_t> task, std::optional<std::uint32_t> attempt) {
  job_ = job;
  task_ = task;
  attempt_ = attempt;
  awaited_.reset();
}

template <class Question>
Result<typename Question::Reply> JobWatch::ask(const Question& question, std::optional<Seconds> patience) {
  awaited_.reset();
  const auto call = [&]() -> Result<typename Question::Reply> {
    MUSTER_TRY(client_->send(question));
    if (patience && !wait_readable(client_->fd(), {.time = current_time() + *patience}))
      return fail(Errc::kBusy, "no answer yet");
    return client_->receive<typename Question::Reply>();
  };
  if (client_) {
    auto reply = call();
    if (reply || reply.error().code != Errc::kUnreachable) return reply;
  }
  client_.reset();
  MUSTER_ASSIGN(client_, wire::Client::connect());
  return call();
}

Result<> JobWatch::finish(ExitStatus exit) {
  const Result<Done> done = ask(FinishJob{.job = job_, .exit = exit}, kReleasePatience);
  if (!done && done.error().code != Errc::kEnded && done.error().code != Errc::kBusy)
    return std::unexpected(done.error());
  return {};
}

Result<> JobWatch::cancel() {
  MUSTER_TRY(ask(ChangeJobs{.filter = {.jobs = {{.id = job_}}}, .action = CancelJob{}}));
  return {};
}

Result<StepCreated> JobWatch::create_step(const StepSpec& spec) {
  return ask(CreateStep{.job = {.id = job_}, .spec = spec});
}

}  // namespace muster::cli
