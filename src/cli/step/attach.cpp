#include "cli/step/attach.h"

#include <algorithm>

#include <fmt/core.h>

#include "cli/common/command.h"

namespace muster::cli {
namespace {

using Clock = std::chrono::steady_clock;
constexpr Seconds kPatience{60};
constexpr Seconds kQuietWait{5};
constexpr Milliseconds kRetryPause{50};

}  // namespace

Result<> attach_links(std::vector<HostLink>& links, std::string_view action, const std::function<bool()>& give_up) {
  const auto failure_on = [&](const HostLink& link, Error why) {
    return fail_within(fmt::format("{} failed on node {}", action, link.host()), std::move(why));
  };

  const Clock::time_point deadline = Clock::now() + kPatience;
  bool told = false;
  std::vector<pollfd> events(links.size());
  while (true) {
    for (std::size_t i = 0; i < links.size(); ++i) {
      std::optional<Error> refusal;
      links[i].exchange(events[i], [&](wire::ToSrun message) {
        if (auto* error = std::get_if<Error>(&message)) refusal = std::move(*error);
      });
      if (refusal) return failure_on(links[i], *std::move(refusal));
      events[i] = links[i].wanted(!links[i].was_attached());
    }
    const auto missing = std::ranges::find_if_not(links, &HostLink::was_attached);
    if (missing == links.end()) return {};
    if (give_up()) return fail(Errc::kEnded, "interrupted");
    if (Clock::now() >= deadline - kPatience + kQuietWait && !std::exchange(told, true)) {
      note(fmt::format("waiting for {}, which cannot be reached: {}", missing->host(), missing->why_away()));
    }
    if (Clock::now() >= deadline) {
      return failure_on(*missing,
                        {.code = Errc::kUnreachable,
                         .cause = missing->why_away(),
                         .remedy = "check the host with `muster hosts`, and that no firewall blocks its port"});
    }
    ::poll(events.data(), events.size(), kRetryPause.count());
  }
}

Result<std::vector<HostLink>> attach_to_hosts(const StepCreated& created, const std::function<bool()>& give_up) {
  std::vector<HostLink> links;
  links.reserve(created.agents.size());
  for (std::size_t index = 0; index < created.agents.size(); ++index) {
    Doorway doorway{.host = created.step.allocation.at(index).host, .agent = created.agents[index]};
    wire::AttachStep request{.attempt = created.step.attempt, .step = created.step.id};
    if (const auto route = std::ranges::find(created.routes, doorway.host, &HostRoute::host);
        route != created.routes.end()) {
      doorway.route = *route;
      request.pass = created.pass;
    }
    links.emplace_back(std::move(doorway), std::move(request));
  }
  MUSTER_TRY(
      attach_links(links, fmt::format("Task launch for StepId={}.{}", created.job.id, created.step.id), give_up));
  return links;
}

}  // namespace muster::cli
