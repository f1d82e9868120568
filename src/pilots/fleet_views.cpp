#include <algorithm>

#include <fmt/core.h>

#include "base/hostlist.h"
#include "base/in_words.h"
#include "cluster/pilots.h"
#include "pilots/fleet.h"

namespace muster::pilots {
namespace {

// Absent for one that takes jobs already, or never will.
std::optional<PilotWait> wait_for_one(const PilotView& view) {
  const Pilot& pilot = view.pilot;
  if (pilot.state == PilotState::kQueued) {
    if (view.reason.empty()) return PilotWait{"Queued", fmt::format("Slurm has queued the pilot {}", pilot.id)};
    return PilotWait{view.reason,
                     fmt::format("Slurm keeps the pilot {} waiting, and gives the reason {}", pilot.id, view.reason)};
  }
  if (pilot.state != PilotState::kRunning || view.ready) return std::nullopt;
  return PilotWait{"Starting", fmt::format("the pilot {} runs on {}, but its agent is not connected; its log is {}/{}",
                                           pilot.id, pilot.node, pilot.folder, kLogName)};
}

// The site may give more than was asked for, and only the agent sees how many.
Pilot with_gpus_found(Pilot pilot, const Host* place) {
  if (place != nullptr && place->ready)
    pilot.size.gpus = static_cast<std::uint32_t>(std::ranges::count(place->config.devices, kGpu, &Device::kind));
  return pilot;
}

}  // namespace

PilotPage Fleet::describe(const cluster::Core& core) const {
  PilotPage page{.time = core.now()};
  for (const PilotTerms& terms : core.config().pilots->partitions) page.partitions.push_back(terms.backs);
  for (const auto& [host, known] : logs_) {
    const Pilot* pilot = cluster::pilot_on(core, host);
    if (pilot == nullptr) continue;
    const Host* place = core.inventory().find_host(host);
    page.pilots.push_back({.host = host,
                           .pilot = with_gpus_found(*pilot, place),
                           .submitted = core.members().at(host).joined,
                           .ready = place != nullptr && place->ready,
                           .reason = pilot->state == PilotState::kQueued ? known.reason : "",
                           .jobs = place != nullptr ? static_cast<std::uint32_t>(place->jobs.size()) : 0});
  }
  std::ranges::sort(page.pilots, host_name_less, &PilotView::host);
  for (const auto& [kind, trouble] : troubles_.all()) {
    if (trouble.message.empty()) continue;
    page.troubles.push_back(
        {.partition = kind.first, .with_gpus = kind.second, .message = trouble.message, .next_try = trouble.next_try});
  }
  if (!site_problem_.empty()) page.troubles.push_back({.message = site_problem_, .next_try = pace_.next(true).value()});
  return page;
}

std::optional<PilotWait> Fleet::wait_for(const cluster::Core& core, const PilotTerms& terms, bool with_gpus) const {
  const PilotKind kind(terms.backs, with_gpus);
  std::vector<PilotView> views = describe(core).pilots;
  std::erase_if(views, [&](const PilotView& view) { return view.pilot.partition != terms.backs; });
  std::ranges::stable_sort(views, {}, &PilotView::submitted);
  std::optional<PilotWait> coming;
  bool submitting = false;
  for (const PilotView& view : views) {
    if (kind_of(*cluster::pilot_on(core, view.host)) != kind) continue;
    if (!coming) coming = wait_for_one(view);
    submitting = submitting || view.pilot.state == PilotState::kSubmitting;
  }
  if (const Troubles::Trouble* trouble = troubles_.find(kind); trouble != nullptr && !coming) {
    return PilotWait{trouble->word, trouble->message + format_time(trouble->next_try, "; the next try is at %H:%M:%S")};
  }
  if (!site_problem_.empty() && (coming || submitting)) return PilotWait{"SiteAway", site_problem_};
  if (coming) return coming;
  if (submitting) return PilotWait{"Submitting", "the site's sbatch has yet to answer"};
  if (views.size() < terms.most) return std::nullopt;
  return PilotWait{"AtMost", fmt::format("{} may have no more than {}", terms.backs, counted(terms.most, "pilot"))};
}

}  // namespace muster::pilots
