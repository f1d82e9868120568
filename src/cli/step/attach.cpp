#include "cli/step/attach.h"

#include <poll.h>

#include <fmt/core.h>

#include "wire/socket.h"
#include "wire/step_messages.h"

namespace muster::cli {
namespace {

using Clock = std::chrono::steady_clock;
constexpr Seconds kPatience{60};
constexpr Milliseconds kGlance{50};

Result<wire::FrameStream> call(const std::string& address, const Step& step) {
  MUSTER_ASSIGN(Fd socket, wire::connect_to(address));
  wire::FrameStream stream(std::move(socket));
  stream.queue(wire::encode(wire::FromSrun(wire::AttachStep{.attempt = step.attempt, .step = step.id})));
  MUSTER_TRY(stream.write_some());
  return stream;
}

Result<> read_answer(std::string_view bytes) {
  MUSTER_ASSIGN(const wire::ToSrun answer, wire::decode_to_srun(bytes));
  if (const auto* refusal = std::get_if<Error>(&answer)) return std::unexpected(*refusal);
  if (std::holds_alternative<wire::Attached>(answer)) return {};
  return fail(Errc::kBadValue, "its answer makes no sense", "check that both ends are Muster programs");
}

Result<> await_welcome(Result<wire::FrameStream>& link, const std::string& address, const Step& step,
                       const std::function<bool()>& give_up) {
  const Clock::time_point deadline = Clock::now() + kPatience;
  while (Clock::now() < deadline) {
    if (!link && link.error().code == Errc::kDenied) return std::unexpected(link.error());
    if (!link) {
      ::poll(nullptr, 0, kGlance.count());
      link = call(address, step);
    } else if (const Result<std::string_view> answer = link->receive(kGlance)) {
      return read_answer(*answer);
    } else if (answer.error().code != Errc::kBusy) {
      link = std::unexpected(answer.error());
    }
    if (give_up()) return fail(Errc::kEnded, "interrupted");
  }
  return fail(Errc::kUnreachable, link ? "its agent does not answer" : link.error().cause,
              "check the host with `sinfo`, and try again");
}

}  // namespace

Result<std::vector<wire::FrameStream>> attach_to_hosts(const StepCreated& created,
                                                       const std::function<bool()>& give_up) {
  // All are called before any is waited for.
  std::vector<Result<wire::FrameStream>> calls;
  calls.reserve(created.agents.size());
  for (const std::string& address : created.agents) calls.push_back(call(address, created.step));

  std::vector<wire::FrameStream> links;
  for (std::size_t host = 0; const HostShare& share : created.step.allocation) {
    if (const Result<> welcomed = await_welcome(calls.at(host), created.agents[host], created.step, give_up);
        !welcomed) {
      return fail_within(
          fmt::format("Task launch for StepId={}.{} failed on node {}", created.job.id, created.step.id, share.host),
          welcomed.error());
    }
    links.push_back(*std::move(calls[host++]));
  }
  return links;
}

}  // namespace muster::cli
