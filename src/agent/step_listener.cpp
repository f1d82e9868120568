#include "agent/step_listener.h"

#include <fmt/core.h>

#include "base/limits.h"
#include "launch/descriptors.h"
#include "wire/socket.h"

namespace muster::agent {
namespace {

constexpr std::size_t kRequestBytes = 256;
constexpr Seconds kPatience{2};

Result<> check_call(Uid caller, const Attempt& attempt, const launch::Instruction& request) {
  const JobId job = attempt.summary().attempt.job;
  const auto* attach = std::get_if<wire::AttachStep>(&request);
  const bool is_for_step = attach != nullptr && attach->visit_id == 0;
  if (attempt.phase() > Phase::kSupervised) {
    return is_for_step ? std::unexpected(wire::step_has_ended()) : fail(Errc::kEnded, "the job has ended");
  }
  if (caller != 0 && caller != attempt.owner()) {
    return fail(Errc::kDenied, fmt::format("Access/permission denied: job {} is another user's", job),
                "only a job's owner and root may run steps in it");
  }
  if (is_for_step || attempt.takes_visits()) return {};
  return fail(Errc::kWrongState, fmt::format("job {} started under an earlier release, and cannot be entered", job),
              fmt::format("use `srun --jobid={} --overlap --pty bash`", job));
}

}  // namespace

StepListener::StepListener(wire::EventLoop& loop, Fd listener, Finder find, Lister list)
    : loop_(loop),
      find_(std::move(find)),
      list_(std::move(list)),
      acceptor_(loop, std::move(listener), [this](Fd connection) { admit(std::move(connection)); }) {}

void StepListener::admit(Fd connection) {
  const Result<wire::Peer> peer = wire::peer_of(connection.get());
  if (!peer || counts_[peer->uid] >= limits::kAttachingStepsPerUser) return;
  ++counts_[peer->uid];

  const auto caller = callers_.emplace(callers_.end(), loop_);
  caller->uid = peer->uid;
  caller->patience.start(kPatience, [this, caller] { drop(caller); });
  const auto on_partial = [this, caller] {
    if (caller->channel->stream().unread_bytes() > kRequestBytes) drop(caller);
  };
  caller->channel.emplace(
      loop_, wire::FrameStream(std::move(connection)),
      wire::Channel::Handlers{.on_message = [this, caller](std::string_view bytes) { receive(caller, bytes); },
                              .on_close = [this, caller](const Error&) { drop(caller); },
                              .on_partial = on_partial});
}

void StepListener::receive(Position caller, std::string_view bytes) {
  const wire::FromSrun message =
      bytes.size() <= kRequestBytes ? wire::decode_from_srun(bytes).value_or(std::monostate()) : std::monostate();
  const auto* attach = std::get_if<wire::AttachStep>(&message);
  const auto* adopt = caller->uid == 0 ? std::get_if<wire::AdoptLogin>(&message) : nullptr;
  if (const auto* query = std::get_if<wire::FindJobsHere>(&message); query != nullptr && caller->uid == 0)
    caller->channel->send(wire::encode(wire::ToSrun(list_(query->uid))));
  if ((attach == nullptr && adopt == nullptr) || caller->attempt) {
    drop(caller);
    return;
  }
  caller->attempt = attach != nullptr ? attach->attempt : adopt->attempt;
  caller->request = attach != nullptr ? launch::Instruction(*attach) : launch::Instruction(*adopt);
  // It has said all that it has to, and its hanging up must not withdraw that.
  if (attach != nullptr && attach->gone) caller->channel->pause();
  serve(caller);
}

void StepListener::serve_waiting() {
  for (auto caller = callers_.begin(); caller != callers_.end();) serve(caller++);
}

void StepListener::serve(Position caller) {
  Attempt* attempt = caller->attempt ? find_(*caller->attempt) : nullptr;
  if (!attempt) return;
  const Result<> allowed = check_call(caller->uid, *attempt, caller->request);
  if (allowed && !attempt->takes_connections()) return;

  Fd connection = launch::duplicate(caller->channel->stream().fd());
  const launch::Instruction request = std::move(caller->request);
  drop(caller);
  if (!connection) return;
  allowed ? attempt->hand_over(request, std::move(connection))
          : wire::turn_away(std::move(connection), allowed.error());
}

void StepListener::drop(Position caller) {
  if (--counts_[caller->uid] == 0) counts_.erase(caller->uid);
  callers_.erase(caller);
}

}  // namespace muster::agent
