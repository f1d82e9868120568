#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "base/files.h"
#include "base/limits.h"
#include "base/log.h"
#include "base/system.h"
#include "base/text.h"
#include "cluster/pilots.h"
#include "network/leader_finder.h"
#include "pilots/fleet.h"
#include "pilots/kit.h"

namespace muster::pilots {
namespace {

using cluster::pilot_on;
using Sightings = SiteCall::Sightings;

constexpr Seconds kFirstLook{2};     // By then a site that has room has mostly started the pilot, which then calls.
constexpr Seconds kChangeOfEnd{30};  // Limits change by minutes. Less is only the delay of a listing.

Result<Kit> make_kit(const Config& config, const trust::Authority& authority, const std::string& host, TimePoint now) {
  MUSTER_ASSIGN(const trust::Key key, trust::Key::generate());
  MUSTER_ASSIGN(const trust::Certificate issued,
                authority.issue(host, key, now + config.network->certificate_lifetime));
  return Kit{.membership = {.cluster = config.settings.name,
                            .controller_addresses = config.network->addresses,
                            .controller_port = config.network->port,
                            .name = host,
                            .port = Membership::kUsualPort},
             .credentials = {.key = key, .certificate = issued, .authority = authority.certificate()},
             .controller_wait = config.pilots->controller_wait};
}

std::string last_words_in(const std::string& folder) {
  constexpr off_t kBytes = limits::kLabelBytes;
  const Result<Fd> file = open_file(absolute_path(kLogName, folder), O_RDONLY);
  if (!file) return fmt::format("it left no log; if it did start, the site's nodes cannot write {}", parent_of(folder));
  (void)::lseek(file->get(), -kBytes, SEEK_END);
  const std::string text = read_all(file->get(), 4 * kBytes, "a pilot's log").value_or("");
  const std::string_view end = trim(text);
  return std::string(end.substr(end.rfind('\n') + 1));
}

void note_start(Pilot& pilot, TimePoint asked, const Sighting& sighting) {
  pilot.node = sighting.node;
  if (sighting.cpus > Milli{}) pilot.size.cpus = sighting.cpus;
  if (sighting.memory > Mebibytes{}) pilot.size.memory = sighting.memory;
  const TimePoint ends = asked + sighting.time_left;
  if (!pilot.ends || std::chrono::abs(ends - *pilot.ends) > kChangeOfEnd) pilot.ends = ends;
}

}  // namespace

Result<> Fleet::prepare(cluster::Core& core, const PilotTerms& terms, const Berth& berth) {
  if (::geteuid() == 0) return fail(Errc::kDenied, "root runs this cluster", "pilots are for a personal one");
  const std::string& host = berth.fresh.name;
  const PilotRules& rules = *core.config().pilots;
  MUSTER_ASSIGN(const trust::Authority authority, trust::Authority::load(home_.trust()));
  MUSTER_ASSIGN(Kit kit, make_kit(core.config(), authority, host, core.now()));
  kit.leadership = network::load_leadership(home_.leadership());
  MUSTER_ASSIGN(const std::string programs, program_folder());
  MUSTER_TRY(make_folders(folder_of_kits(home_, {}), 0700));  // By which `muster down` knows to look for pilots.
  const std::string name = fmt::format("{}{:08x}", name_prefix(authority), static_cast<std::uint32_t>(random_bits()));
  const std::string folder = absolute_path(name, folder_of_kits(home_, rules));
  const Requisition wanted{.name = name,
                           .terms = terms,
                           .with_gpus = berth.has_gpus(),
                           .folder = folder,
                           .command = {programs + "/musterd", "--pilot=" + folder}};
  const auto work = [rules, kit, wanted]() -> Result<Sightings> {
    MUSTER_TRY(kit.leave_in(wanted.folder));
    MUSTER_ASSIGN(std::string id, Provider::of(rules)->submit(wanted));
    return Sightings{{.id = std::move(id)}};
  };
  core.put_member(
      {.name = host,
       .key = kit.credentials.certificate.key_fingerprint(),
       .joined = core.now(),
       .certificate_expiry = kit.credentials.certificate.expiry(),
       .pilot = Pilot{
           .partition = terms.backs, .name = name, .size = terms.size_of_pilot(wanted.with_gpus), .folder = folder}});
  logs_[host] = {.name = name, .listed_from = TimePoint::max()};
  submission_ = {.host = host, .name = name, .work = work};
  return {};
}

void Fleet::submit() {
  submission_->call = std::make_unique<SiteCall>(
      loop_, "sbatch", submission_->work, [this](const Result<Sightings>& outcome) { take_submission(outcome); });
}

// After a failure, only a listing can tell whether the site has the pilot.
void Fleet::take_submission(const Result<Sightings>& outcome) {
  cluster::Core& core = handlers_.begin_event();
  const Submission done = *std::exchange(submission_, std::nullopt);
  const Pilot* stored = pilot_on(core, done.host);
  pace_.expect_news(core.now(), outcome ? kFirstLook : Seconds{0});
  review_by(core.now());
  if (stored == nullptr || stored->state != PilotState::kSubmitting) {
    if (outcome) strays_.insert(outcome->front().id);  // It has been released meanwhile.
    return;
  }
  logs_.at(done.host).listed_from = core.now();
  Pilot pilot = *stored;
  if (!outcome) {
    const bool refused = outcome.error().code == Errc::kDenied;
    note_trouble(
        kind_of(pilot), refused ? "Refused" : "Failed",
        (refused ? "the site refused a pilot: " : "no pilot was submitted: ") + muster::describe(outcome.error()));
    return;
  }
  pilot.id = outcome->front().id;
  pilot.state = PilotState::kQueued;
  log("the pilot on {} is the site's job {}", done.host, pilot.id);
  troubles_.note_acceptance(kind_of(pilot), core.now());
  put_pilot(core, done.host, std::move(pilot));
}

// The end of one whose agent is connected shows without asking.
bool Fleet::is_watching(const cluster::Core& core) const {
  return wrap_up_awaits_listing_ || std::ranges::any_of(logs_, [&](const auto& entry) {
           const auto& [host, known] = entry;
           const PilotState state = pilot_on(core, host)->state;
           if (submission_ && submission_->name == known.name) return known.connected;
           return state == PilotState::kRunning ? !known.connected : state != PilotState::kEnding;
         });
}

void Fleet::poll(const cluster::Core& core) {
  const auto work = [this, &core]() -> Result<Sightings> {
    MUSTER_ASSIGN(const trust::Authority authority, trust::Authority::load(home_.trust()));
    return Provider::of(*core.config().pilots)->list(name_prefix(authority));
  };
  pace_.note_poll(core.now());
  listing_ = std::make_unique<SiteCall>(
      loop_, "squeue", work,
      [this, asked = core.now()](const Result<Sightings>& found) { take_listing(asked, found); });
}

void Fleet::take_listing(TimePoint asked, const Result<Sightings>& listing) {
  cluster::Core& core = handlers_.begin_event();
  listing_.reset();
  pace_.note_answer(core.now(), listing.has_value());
  review_by(core.now());
  const std::string problem = listing ? "" : "the site does not list its jobs: " + muster::describe(listing.error());
  if (std::exchange(site_problem_, problem) != problem && !listing) log_line(problem);
  if (!listing) return;
  wrap_up_awaits_listing_ = false;
  open_logs(core);
  std::map<std::string_view, const Sighting*> by_name;
  for (const Sighting& sighting : *listing) by_name[sighting.name] = &sighting;
  for (const auto& [host, known] : logs_) {
    if (const auto entry = by_name.extract(known.name)) {
      take_sighting(core, host, asked, *entry.mapped());
    } else if (asked > known.listed_from) {
      take_sighting(core, host, asked, {.state = PilotState::kEnded});
    }
  }
  for (const auto& [name, sighting] : by_name) {
    if (sighting->state != PilotState::kEnded) strays_.insert(sighting->id);
  }
}

void Fleet::take_sighting(cluster::Core& core, const std::string& host, TimePoint asked, const Sighting& sighting) {
  Log& known = logs_.at(host);
  Pilot pilot = *pilot_on(core, host);
  const PilotState before = pilot.state;
  if (submission_ && submission_->name == known.name) submission_.reset();  // Its answer is no longer needed.
  known.listed_from = {};
  known.reason = sighting.reason;
  pilot.id = sighting.state == PilotState::kEnded ? "" : sighting.id;  // So that there is nothing to cancel.
  // One that the site has requeued could not start again, since its key is gone.
  pilot.state = sighting.state == PilotState::kEnded || sighting.state < before ? PilotState::kEnding : sighting.state;
  if (pilot.state == PilotState::kRunning) {
    note_start(pilot, asked, sighting);
    known.running_since = known.running_since.value_or(core.now());
  } else if (pilot.state == PilotState::kEnding && before != PilotState::kEnding) {
    const std::string how = sighting.reason.empty() ? "" : fmt::format(" ({})", sighting.reason);
    log("the pilot on {} has ended{}", host, how);
    known.failed = !known.used && (before != PilotState::kSubmitting || !sighting.id.empty());
    if (known.failed) note_trouble(kind_of(pilot), "Failed", "a pilot ended before it had run a job" + how);
  }
  put_pilot(core, host, std::move(pilot));
}

void Fleet::wrap_up(const cluster::Core& core) {
  if (wrap_up_ || wrap_up_awaits_listing_) return;
  std::vector<Pilot> ending;
  for (const auto& [host, known] : logs_) {
    if (const Pilot* pilot = pilot_on(core, host); pilot->state == PilotState::kEnding) ending.push_back(*pilot);
  }
  if (ending.empty() && strays_.empty()) return;
  std::vector<std::string> ids(strays_.begin(), strays_.end());
  strays_.clear();
  const auto work = [&]() -> Result<Sightings> {
    Sightings ended;
    for (const Pilot& pilot : ending) {
      if (!pilot.id.empty()) ids.push_back(pilot.id);
    }
    MUSTER_TRY(Provider::of(*core.config().pilots)->cancel(ids));
    for (const Pilot& pilot : ending) {
      ended.push_back({.name = pilot.name, .reason = last_words_in(pilot.folder)});
      remove_folder(pilot.folder);
    }
    return ended;
  };
  wrap_up_ = std::make_unique<SiteCall>(loop_, "scancel", work,
                                        [this](const Result<Sightings>& outcome) { take_wrap_up(outcome); });
}

void Fleet::take_wrap_up(const Result<Sightings>& outcome) {
  cluster::Core& core = handlers_.begin_event();
  wrap_up_.reset();
  review_by(core.now());
  if (!outcome) {
    site_problem_ = "the site has not cancelled a pilot: " + muster::describe(outcome.error());
    log_line(site_problem_);
    wrap_up_awaits_listing_ = true;
    return;
  }
  open_logs(core);
  for (const auto& [host, known] : logs_) {
    const auto ended = std::ranges::find(*outcome, known.name, &Sighting::name);
    if (ended == outcome->end()) continue;
    Pilot pilot = *pilot_on(core, host);
    if (known.failed && !ended->reason.empty()) {
      log("the pilot on {} last said: {}", host, ended->reason);
      troubles_.add_detail(kind_of(pilot), ended->reason);
    }
    pilot.state = PilotState::kEnded;
    put_pilot(core, host, std::move(pilot));
  }
  open_logs(core);
}

}  // namespace muster::pilots
