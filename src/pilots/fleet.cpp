#include "pilots/fleet.h"

#include <algorithm>
#include <csignal>

#include "base/files.h"
#include "base/in_words.h"
#include "base/log.h"
#include "cluster/pilots.h"
#include "pilots/kit.h"

namespace muster::pilots {
namespace {

using cluster::pilot_on;

constexpr Milliseconds kBetweenReviews{250};
constexpr Seconds kLongestBetweenReviews{10};  // With no event, a pilot grows too short for a waiting job.
constexpr Seconds kQueuedPatience{30};         // A place in the site's queue is not given up for a lull.
constexpr Seconds kYouth{60};
constexpr Seconds kHoldingTime{2};

Seconds patience_with(const Pilot& pilot, const PilotTerms& terms) {
  return pilot.state == PilotState::kRunning ? terms.idle_time : std::min(terms.idle_time, kQueuedPatience);
}

Berth::Phase phase_of(const Pilot& pilot) {
  if (pilot.state == PilotState::kEnding) return Berth::Phase::kLeaving;
  return pilot.state == PilotState::kRunning ? Berth::Phase::kRunning : Berth::Phase::kQueued;
}

void release(cluster::Core& core, const std::string& host, std::string_view why) {
  Pilot pilot = *pilot_on(core, host);
  log("the pilot on {} is released: {}", host, why);
  pilot.state = PilotState::kEnding;
  put_pilot(core, host, std::move(pilot));
}

const AttemptEnded* end_in(const Report& report) {
  const auto* script = std::get_if<ScriptEnded>(&report);
  return script != nullptr ? &script->result : std::get_if<AttemptEnded>(&report);
}

}  // namespace

Fleet::Fleet(wire::EventLoop& loop, wire::Home home, Handlers handlers)
    : loop_(loop), home_(std::move(home)), handlers_(std::move(handlers)), timer_(loop) {}

void Fleet::look_again() {
  troubles_ = {};
  review();
}

// A short job may come and go between two reviews.
void Fleet::note_use(const cluster::Core& core, const Job& job) {
  for (const HostShare& share : job.allocation) {
    const Pilot* pilot = logs_.contains(share.host) ? pilot_on(core, share.host) : nullptr;
    if (pilot == nullptr || pilot->state != PilotState::kRunning) continue;
    Log& known = logs_.at(share.host);
    known.unneeded_since.reset();
    if (!std::exchange(known.used, true)) troubles_.forget(kind_of(*pilot));
  }
}

void Fleet::follow(const cluster::Core& core, const Changes& changes) {
  if (!backs_partitions_ && logs_.empty()) return;
  for (const Member& member : changes.members) {
    if (submission_ && !submission_->call && member.pilot && member.pilot->name == submission_->name) submit();
  }
  for (const Job& job : changes.jobs) note_use(core, job);
  for (auto& [host, known] : logs_) {
    if (known.connected == core.is_connected(host)) continue;
    known.connected = !known.connected;
    const Pilot* pilot = pilot_on(core, host);
    if (pilot == nullptr || pilot->state == PilotState::kEnding) continue;
    pace_.expect_news(core.now(), Seconds{0});
    review_by(core.now());
  }
  if (std::exchange(revision_, core.revision) != core.revision || !changes.members.empty())
    review_by(last_review_ + kBetweenReviews);
}

// A site that kills a pilot outright may reach a job's script before the agent, which then reports a failure. If the
// agent is still there a moment later, that was not the cause.
bool Fleet::holds_back(const cluster::Core& core, const std::string& host, const Report& report) {
  const AttemptEnded* end = logs_.contains(host) ? end_in(report) : nullptr;
  const Job* job = end != nullptr ? core.state().find(end->attempt.job) : nullptr;
  if (job == nullptr || !is_active(job->state)) return false;
  if (const int status = end->exit.shell_status(); status != 128 + SIGKILL && status != 128 + SIGTERM) return false;
  held_.push_back({.until = current_time() + kHoldingTime, .host = host, .report = report});
  review_by(held_.front().until);
  return true;
}

void Fleet::review_by(TimePoint time) {
  if (timer_.running() && next_review_ <= time) return;
  next_review_ = time;
  timer_.start(std::clamp<Milliseconds>(time - current_time(), {}, kLongestBetweenReviews), [this] { review(); });
}

void Fleet::review() {
  timer_.cancel();
  cluster::Core& core = handlers_.begin_event();
  const PilotRules& rules = *core.config().pilots;
  last_review_ = core.now();
  backs_partitions_ = !rules.partitions.empty();
  open_logs(core);
  hand_back_reports(core.now());
  for (const auto& [host, known] : logs_) {
    const Pilot& pilot = *pilot_on(core, host);
    const Host* place = core.inventory().find_host(host);
    const bool belongs = place != nullptr && place->config.is_for_pilots() && core.find_member(host) != nullptr;
    if (!belongs && pilot.state != PilotState::kEnding) release(core, host, "its host has been removed");
  }
  core.pilot_waits.clear();
  for (const PilotTerms& terms : rules.partitions) tend(core, terms);
  wrap_up(core);
  if (const auto due = listing_ ? std::nullopt : pace_.next(is_watching(core)))
    *due <= core.now() ? poll(core) : review_by(*due);
  if (!logs_.empty()) review_by(core.now() + kLongestBetweenReviews);
}

// The store has the last word: after a failed commit, it lacks what was done since the one before.
void Fleet::open_logs(const cluster::Core& core) {
  const auto is_stored = [&](const std::string& host, const std::string& name) {
    return pilot_on(core, host) != nullptr && pilot_on(core, host)->name == name;
  };
  std::erase_if(logs_, [&](const auto& entry) { return !is_stored(entry.first, entry.second.name); });
  if (submission_ && !submission_->call && !is_stored(submission_->host, submission_->name)) submission_.reset();
  for (const auto& [host, member] : core.members()) {
    if (!member.pilot || member.pilot->state == PilotState::kEnded || logs_.contains(host)) continue;
    (void)make_folders(folder_of_kits(home_, {}), 0700);  // So that `muster down` looks for it on this machine too.
    // An earlier controller's sbatch may still be under way.
    const TimePoint listed_from = member.pilot->id.empty() ? member.joined + kSitePatience : TimePoint{};
    logs_[host] = {.name = member.pilot->name, .listed_from = listed_from, .used = true};
  }
}

// An agent that has lost its connection meanwhile repeats its reports if it comes back.
void Fleet::hand_back_reports(TimePoint now) {
  for (HeldReport& held : std::exchange(held_, {})) {
    if (held.until <= now) {
      handlers_.take_report(held.host, held.report);
    } else {
      review_by(held.until);
      held_.push_back(std::move(held));
    }
  }
}

void Fleet::tend(cluster::Core& core, const PilotTerms& terms) {
  const std::vector<Berth> berths = berths_of(core, terms);
  const PilotPlan plan = plan_pilots(core.state(), *core.inventory().find_partition(terms.backs), berths, core.now());
  for (const Berth& berth : berths) {
    if (berth.phase == Berth::Phase::kQueued || berth.phase == Berth::Phase::kRunning)
      apply(core, terms, plan, berth.fresh.name);
  }
  for (const Berth& berth : berths) {
    const PilotKind kind(terms.backs, berth.has_gpus());
    if (submission_ || !plan.ask.contains(berth.fresh.name) || !troubles_.may_ask(kind, core.now())) continue;
    if (const Result<> prepared = prepare(core, terms, berth); !prepared)
      note_trouble(kind, "Failed", "no pilot can be prepared: " + muster::describe(prepared.error()));
  }
  for (const bool with_gpus : {false, true}) {
    const PilotKind kind(terms.backs, with_gpus);
    if (!troubles_.may_ask(kind, core.now())) review_by(troubles_.all().at(kind).next_try);
    if (std::optional<PilotWait> wait = wait_for(core, terms, with_gpus)) core.pilot_waits[kind] = *std::move(wait);
  }
}

// Those with GPUs come first, and so are asked for first.
std::vector<Berth> Fleet::berths_of(const cluster::Core& core, const PilotTerms& terms) const {
  std::vector<Berth> berths;
  for (const bool with_gpus : {true, false}) {
    for (const std::string& host : terms.hosts(with_gpus)) {
      Berth& berth = berths.emplace_back(Berth{.fresh = terms.empty_host(host, with_gpus),
                                               .may_ask = troubles_.may_ask({terms.backs, with_gpus}, core.now())});
      const Pilot* pilot = pilot_on(core, host);
      if (pilot == nullptr) continue;
      const std::optional<TimePoint>& since = logs_.at(host).unneeded_since;
      berth.phase = phase_of(*pilot);
      berth.until = pilot->ends ? *pilot->ends - kPilotMargin : TimePoint{};
      berth.overstayed = since && *since + patience_with(*pilot, terms) <= core.now();
    }
  }
  return berths;
}

void Fleet::apply(cluster::Core& core, const PilotTerms& terms, const PilotPlan& plan, const std::string& host) {
  if (plan.release.contains(host)) {
    const bool outgrown = plan.outgrown.contains(host);
    if (outgrown) note_if_useless(core, host);
    release(core, host, outgrown ? "the waiting work does not fit it" : "no work needs it");
    return;
  }
  std::optional<TimePoint>& since = logs_.at(host).unneeded_since;
  since = plan.needed.contains(host) ? std::nullopt : std::optional(since.value_or(core.now()));
  if (since) review_by(*since + patience_with(*pilot_on(core, host), terms));
}

// The next would be no better, as when the site cuts every job's time.
void Fleet::note_if_useless(const cluster::Core& core, const std::string& host) {
  const Log& known = logs_.at(host);
  const Pilot& pilot = *pilot_on(core, host);
  if (known.used || !known.running_since || core.now() - *known.running_since > kYouth) return;
  const Host& place = *core.inventory().find_host(host);
  std::string fault = place.status.reason;
  for (const Device& device : place.config.devices) {
    if (fault.empty()) fault = device.out_of_service;
  }
  const auto left = std::chrono::floor<std::chrono::minutes>(*pilot.ends - kPilotMargin - core.now());
  if (fault.empty()) {
    fault = fmt::format("it had {}, {} and {} for jobs", counted(count_of(pilot.size.cpus), "CPU"),
                        format_memory(pilot.size.memory), in_words(std::max<Seconds>(left, Seconds{0})));
  }
  note_trouble(kind_of(pilot), "Unfit",
               fmt::format("the waiting work did not fit the pilot {} on {}: {}", pilot.id, pilot.node, fault));
}

void Fleet::note_trouble(const PilotKind& kind, std::string word, std::string message) {
  log("partition {}: {}", kind.first, message);
  troubles_.note(kind, std::move(word), std::move(message), current_time());
}

}  // namespace muster::pilots
