#include "cli/step/end_watch.h"

#include <poll.h>

namespace muster::cli {

EndWatch::EndWatch(const Job& job)
    : question_(AwaitJob{.job = job.submission(),
                         .milestone = Milestone::kEnded,
                         .attempt = job.attempt,
                         .task = job.array ? std::optional(job.array->tasks.front()) : std::nullopt}) {}

bool EndWatch::has_ended() {
  const auto now = std::chrono::steady_clock::now();
  if (!ended_ && !client_ && now >= next_try_) {
    next_try_ = now + Seconds{1};
    if (Result<wire::Client> client = wire::Client::connect(Milliseconds{0}); client && client->send(question_)) {
      client_ = *std::move(client);
    }
  }
  if (pollfd event{.fd = client_ ? client_->fd() : -1, .events = POLLIN}; ::poll(&event, 1, 0) > 0) {
    const auto is_answer = [](const auto& reply) { return reply || reply.error().code != Errc::kUnreachable; };
    ended_ = std::holds_alternative<AwaitStep>(question_) ? is_answer(client_->receive<Step>())
                                                          : is_answer(client_->receive<JobView>());
    client_.reset();
  }
  return ended_;
}

}  // namespace muster::cli
