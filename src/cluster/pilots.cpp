#include "cluster/pilots.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/in_words.h"
#include "cluster/hosts.h"

namespace muster::cluster {
namespace {

const PilotWait* pilot_wait_of(const Core& core, const Applicant& applicant) {
  const auto found = core.pilot_waits.find({applicant.partition->config.name, applicant.job->requested.gpus > 0});
  return found == core.pilot_waits.end() ? nullptr : &found->second;
}

// Nothing that this pilot found may be taken to be true of the next, which runs on another node.
void clear_pilots_host(Core& core, const std::string& host) {
  if (core.inventory().index_of(host)) {
    agent_lost(core, host);
    give_up_host(core, host);
    core.set_host_status({.name = host});
  }
  core.put_devices({.host = host});
  core.put_checkup({.host = host, .time = core.now()});
}

}  // namespace

const Pilot* pilot_on(const Core& core, std::string_view host) {
  const auto found = core.members().find(host);
  if (found == core.members().end() || !found->second.pilot) return nullptr;
  return found->second.pilot->state == PilotState::kEnded ? nullptr : &*found->second.pilot;
}

void put_pilot(Core& core, const std::string& host, Pilot pilot) {
  Member member = core.members().at(host);
  if (pilot.state >= PilotState::kEnding && member.pilot->state < PilotState::kEnding) {
    clear_pilots_host(core, host);
    member.removed = core.now();
  }
  member.pilot = std::move(pilot);
  core.put_member(std::move(member));
}

Result<> check_pilots_last(const Core& core, const Job& job, Seconds time_limit) {
  for (const HostShare& share : job.allocation) {
    const Pilot* pilot = pilot_on(core, share.host);
    if (pilot == nullptr || !pilot->ends) continue;
    const Seconds longest = std::chrono::floor<Seconds>(*pilot->ends - kPilotMargin - core.now()) +
                            job.elapsed(core.now()) + job.elastic->time_used;
    if (time_limit <= longest) continue;
    return fail(Errc::kNeverFits,
                fmt::format("Requested time limit is invalid: the job would outlast its pilot, {}", share.host),
                "the longest is " + format_duration(std::chrono::floor<std::chrono::minutes>(longest)));
  }
  return {};
}

std::string pilot_reason_word(const Core& core, const Applicant& applicant) {
  const PilotWait* wait = pilot_wait_of(core, applicant);
  return fmt::format("{}:{}", name_of(Reason::kPilot), wait != nullptr ? wait->word : "Needed");
}

std::string why_it_needs_a_pilot(const Core& core, const Applicant& applicant) {
  if (const Seconds longest = applicant.partition->config.max_time; applicant.time_limit > longest)
    return fmt::format("its time limit is over the {} that a pilot has for jobs", in_words(longest));
  const bool needs_gpus = applicant.job->requested.gpus > 0;
  const auto ends_too_soon = [&](HostIndex index) {
    const HostConfig& host = core.inventory().hosts()[index].config;
    return host.ends > core.now() && !host.lasts_until(core.now() + applicant.time_limit) &&
           (needs_gpus ? !host.devices.empty() : !host.declares_gpus);
  };
  if (std::ranges::any_of(applicant.partition->hosts, ends_too_soon))
    return fmt::format("with a time limit of {} it would outlast the pilots that run", in_words(applicant.time_limit));
  const std::uint32_t count = applicant.job->requested.nodes;
  return fmt::format("it needs {}{}", count > 1 ? counted(count, "pilot") : "a pilot", needs_gpus ? " with GPUs" : "");
}

void add_news_of_pilots(const Core& core, const Applicant& applicant, std::string& cause) {
  if (const PilotWait* wait = pilot_wait_of(core, applicant)) cause += "; " + wait->cause;
}

}  // namespace muster::cluster
