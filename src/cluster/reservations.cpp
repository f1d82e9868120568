#include "cluster/reservations.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/hostlist.h"
#include "base/limits.h"
#include "cluster/access.h"
#include "model/config_entry.h"
#include "model/policy_rules.h"

namespace muster::cluster {
namespace {

// Every pass of the scheduler looks at each.
constexpr std::size_t kMostReservations = 256;

// A start may be this far in the past, as in Slurm, since clocks differ and typing takes time.
constexpr std::chrono::minutes kLateStart{10};

using Jobs = std::vector<const Job*>;

template <class Test>
Jobs unfinished_jobs(const Core& core, Test test) {
  Jobs found;
  for (const auto& [id, job] : core.state().jobs()) {
    if (!has_ended(job.settled_state()) && test(job)) found.push_back(&job);
  }
  return found;
}

// "job 12", "jobs 12, 13, 14 and 7 more"
std::string named(const Jobs& jobs) {
  std::vector<std::string> ids;
  ids.reserve(jobs.size());
  for (const Job* job : jobs) ids.push_back(display_id(*job));
  return (ids.size() == 1 ? "job " : "jobs ") + some_of(ids);
}

bool covers(const Reservation& reservation, const std::string& host) {
  return reservation.hosts.empty() || std::ranges::binary_search(reservation.hosts, host, host_name_less);
}

bool runs_in(const Job& job, const Reservation& reservation) {
  return is_active(job.state) && job.spec->reservation() == reservation.name;
}

bool waits_for(const Job& job, const Reservation& reservation) {
  return job.state == JobState::kPending && job.spec->reservation() == reservation.name;
}

// A suspended job, and one with no limit, may stay for any length of time.
TimePoint latest_end(const Job& job) { return job.limit_time().value_or(TimePoint::max()); }

// Whether a job from outside may still be running, on whichever host, when the reservation's time comes.
bool lasts_into(const Job& job, const Reservation& reservation, TimePoint now) {
  const std::optional<Span> span = reservation.next_span(now);
  return is_active(job.state) && !runs_in(job, reservation) && span && span->from < latest_end(job);
}

bool reaches_into(const Job& job, const Reservation& reservation, TimePoint now) {
  const auto is_reserved = [&](const HostShare& share) { return !share.released && covers(reservation, share.host); };
  return lasts_into(job, reservation, now) && std::ranges::any_of(job.allocation, is_reserved);
}

const Reservation* find_collision(const Core& core, const Reservation& wanted) {
  const std::vector<Reservation>& all = core.policy().reservations;
  const auto found = std::ranges::find_if(all, [&](const Reservation& other) {
    return other.name != wanted.name && other.next_span(core.now()) && collide(other, wanted);
  });
  return found == all.end() ? nullptr : &*found;
}

Result<Reservation> find_changeable(const Core& core, std::string_view name) {
  const ReservedHosts* found = core.inventory().find_reservation(name);
  if (found == nullptr) {
    return fail(Errc::kNotFound,
                fmt::format("Requested reservation is invalid: there is none called {}", in_quotes(name)),
                nearest_or(name, names_of(core.policy().reservations), "`sinfo -T` lists them"));
  }
  if (found->config.declared) {
    return wrong_state(fmt::format("the reservation {} is declared in muster.toml", name),
                       "change it there, and run `muster reload`");
  }
  return found->config;
}

Result<> settle_name(const Core& core, Reservation& wanted) {
  if (core.reservations().size() >= kMostReservations) {
    return fail(Errc::kTooLarge, fmt::format("scontrol has made {} reservations, which is the most", kMostReservations),
                "delete one, or let one repeat with Flags=DAILY or Flags=WEEKLY");
  }
  const auto is_taken = [&](std::string_view name) {
    return std::ranges::any_of(core.policy().reservations,
                               [&](const Reservation& other) { return equals_ignoring_case(other.name, name); });
  };
  if (wanted.name.empty()) {
    std::string stem = wanted.maintenance ? "maintenance" : "reservation";
    for (const auto* names : {&wanted.open_to.groups, &wanted.open_to.users, &wanted.open_to.accounts}) {
      if (!names->empty() && is_name(names->front())) stem = names->front();
    }
    for (int number = 1; wanted.name.empty() || is_taken(wanted.name); ++number)
      wanted.name = fmt::format("{}_{}", stem, number);
  }
  if (!is_name(wanted.name)) {
    return fail(Errc::kBadValue, fmt::format("Invalid reservation name {}", in_quotes(wanted.name)),
                "use letters, digits, '.', '_' and '-'");
  }
  if (!is_taken(wanted.name)) return {};
  return wrong_state(fmt::format("Duplicate reservation name: {}", wanted.name),
                     "choose another, or change that one with `scontrol update`");
}

Result<> check_times(const Reservation& wanted, const std::optional<Reservation>& before, TimePoint now) {
  const auto invalid = [](std::string_view cause, std::string remedy) {
    return fail(Errc::kBadValue, fmt::format("Invalid time specified: {}", cause), std::move(remedy));
  };
  constexpr std::chrono::days kFurthest{limits::kDays};
  if (std::max(wanted.start, wanted.end) > now + kFurthest || wanted.repeat > kFurthest || wanted.repeat < Seconds{0})
    return invalid(fmt::format("it must be over within {} days", limits::kDays), "check the year");
  const bool keeps_start = before && wanted.start >= before->start;
  if (!keeps_start && wanted.start < now - kLateStart)
    return invalid("its start has passed", "write StartTime=now, or a later time");
  if (wanted.end <= wanted.start)
    return invalid("it ends before it begins", "give an end after " + format_time(wanted.start));
  if (!wanted.next_span(now))
    return invalid("its end has passed", before ? "end it at once with `scontrol delete`" : "give a later end");
  if (wanted.repeat != Seconds{0} && gap_of(wanted) < Seconds{0})
    return invalid("it repeats before it has ended", "make it shorter than " + format_duration(wanted.repeat));
  return {};
}

Result<> check_words(const Reservation& wanted, const Policy& policy) {
  const auto is_line = [](const std::string& text) {
    return text.size() <= limits::kLabelBytes && printable(text) == text;
  };
  const Audience& audience = wanted.open_to;
  for (const auto* names : {&audience.users, &audience.groups, &audience.accounts}) {
    if (names->size() <= limits::kFilterValues && std::ranges::all_of(*names, is_line)) continue;
    return fail(Errc::kTooLarge, fmt::format("a list may hold {} plain names", limits::kFilterValues),
                "name a Unix group or an account");
  }
  if (!is_line(wanted.comment)) {
    return fail(Errc::kBadValue, fmt::format("Comment must be one line of at most {} bytes", limits::kLabelBytes),
                "shorten it, and leave out control characters");
  }
  for (const std::string& account : audience.accounts) {
    if (policy.find_account(account) != nullptr) continue;
    return fail(Errc::kNotFound, fmt::format("Invalid account {}", in_quotes(account)),
                nearest_or(account, names_of(policy.accounts), "declare it in muster.toml, or name Users or Groups"));
  }
  return {};
}

// Empty for the default one.
Result<const Partition*> partition_called(const Inventory& inventory, std::string_view name) {
  std::vector<std::string> names;
  for (const Partition& partition : inventory.partitions()) {
    if (name.empty() ? partition.config.is_default : partition.config.name == name) return &partition;
    names.push_back(partition.config.name);
  }
  return fail(Errc::kNotFound, fmt::format("Invalid partition name specified: {}", in_quotes(name)),
              "give PartitionName= one of " + some_of(names));
}

// It keeps the hosts that it has, and then takes those where it disturbs least.
Result<std::vector<HostIndex>> choose_hosts(const Core& core, const ChangeReservation& request, Reservation trial,
                                            const Partition& partition, const std::optional<Reservation>& before) {
  std::set<std::string_view> booked;
  for (const JobId id : core.state().booked()) {
    for (const HostShare& share : core.job(id).booking->allocation) booked.insert(share.host);
  }
  std::vector<std::pair<std::tuple<bool, bool, bool>, HostIndex>> ranked;
  for (const HostIndex index : partition.hosts) {
    const Host& host = core.inventory().hosts()[index];
    trial.hosts = {host.config.name};
    const bool is_new = !before || !covers(*before, host.config.name);
    const bool busy =
        std::ranges::any_of(host.jobs, [&](JobId id) { return lasts_into(core.job(id), trial, core.now()); });
    if (find_collision(core, trial) != nullptr) continue;
    if (is_new && (!host.takes_jobs() || (busy && !request.despite_jobs))) continue;
    ranked.push_back({{is_new, busy, booked.contains(host.config.name)}, index});
  }
  if (ranked.size() < request.host_count) {
    return fail(Errc::kBusy,
                fmt::format("Requested nodes are busy: {} of the {} in {} can be had then, and it asks for {}",
                            ranked.size(), partition.hosts.size(), partition.config.name, request.host_count),
                "ask for fewer or start later; with Flags=IGNORE_JOBS, nodes that still run jobs count too");
  }
  std::ranges::sort(ranked);
  std::vector<HostIndex> chosen;
  for (const auto& [rank, index] : std::span(ranked).first(request.host_count)) chosen.push_back(index);
  return chosen;
}

Result<> settle_hosts(const Core& core, const ChangeReservation& request, const std::optional<Reservation>& before,
                      Reservation& wanted) {
  const Inventory& inventory = core.inventory();
  if (request.host_count > 0 || !request.partition.empty()) {
    MUSTER_ASSIGN(const Partition* partition, partition_called(inventory, request.partition));
    std::vector<HostIndex> chosen = partition->hosts;
    if (request.host_count > 0) {
      MUSTER_ASSIGN(chosen, choose_hosts(core, request, wanted, *partition, before));
    }
    if (chosen.empty()) return wrong_state("the partition has no nodes", "name them with Nodes=");
    wanted.hosts.clear();
    for (const HostIndex index : chosen) wanted.hosts.push_back(inventory.hosts()[index].config.name);
  }
  std::ranges::sort(wanted.hosts, host_name_less);
  wanted.hosts.erase(std::ranges::unique(wanted.hosts).begin(), wanted.hosts.end());
  for (const std::string& host : wanted.hosts) {
    const bool had_it = before && !before->hosts.empty() && covers(*before, host);
    if (inventory.index_of(host) || had_it) continue;
    return fail(Errc::kNotFound, fmt::format("Invalid node name specified: {}", in_quotes(host)),
                "the nodes are " + inventory.hostlist(inventory.everyone()));
  }
  if (const Reservation* other = find_collision(core, wanted)) {
    return fail(Errc::kBusy, fmt::format("Requested reservation overlaps with another reservation: {}", other->name),
                "choose other nodes or another time; only maintenance (Flags=MAINT) may overlap");
  }
  return {};
}

// A job that reached into it before the change has been put up with already.
Result<> mind_running_jobs(const Core& core, const Reservation& wanted, const std::optional<Reservation>& before,
                           bool despite_jobs, std::vector<std::string>& warnings) {
  const TimePoint now = core.now();
  const Jobs in_way = unfinished_jobs(core, [&](const Job& job) {
    return reaches_into(job, wanted, now) && !(before && reaches_into(job, *before, now));
  });
  if (!in_way.empty() && !despite_jobs) {
    const TimePoint last =
        latest_end(**std::ranges::max_element(in_way, {}, [](auto* job) { return latest_end(*job); }));
    const std::string later =
        last == TimePoint::max() ? "choose other nodes" : "start at " + format_time(std::chrono::ceil<Seconds>(last));
    return fail(Errc::kBusy, fmt::format("Requested nodes are busy: {} may still be running then", named(in_way)),
                later + ", or add Flags=IGNORE_JOBS to let running jobs stay");
  }
  if (!in_way.empty()) warnings.push_back(named(in_way) + " may still be running then, and will not be stopped");

  const Jobs left_out = unfinished_jobs(core, [&](const Job& job) {
    const auto is_reserved = [&](const HostShare& share) { return covers(wanted, share.host); };
    // A job's time limit is rounded up to a whole second.
    return runs_in(job, wanted) && (latest_end(job) > wanted.next_span(now)->until + Seconds{1} ||
                                    !std::ranges::all_of(job.allocation, is_reserved));
  });
  if (!left_out.empty()) warnings.push_back(named(left_out) + " started in it, and may now run on outside it");
  return {};
}

void warn_of_short_gaps(const Core& core, const Reservation& wanted, std::vector<std::string>& warnings) {
  if (wanted.repeat == Seconds{0}) return;
  const auto is_reserved = [&](HostIndex host) { return covers(wanted, core.inventory().hosts()[host].config.name); };
  for (const Partition& partition : core.inventory().partitions()) {
    if (partition.config.max_time <= gap_of(wanted) || !std::ranges::all_of(partition.hosts, is_reserved)) continue;
    warnings.push_back(fmt::format("other jobs in {} can start only with a time limit of at most {}, which is the gap",
                                   partition.config.name, format_duration(gap_of(wanted))));
  }
}

// The audience is checked at submission. It may have shrunk since, or the name may have been another's.
void hold_outsiders(Core& core, const Caller& caller, const Reservation& wanted, std::vector<std::string>& warnings) {
  std::map<Uid, Person> people;
  const Jobs outsiders = unfinished_jobs(core, [&](const Job& job) {
    if (!waits_for(job, wanted) || job.hold == Hold::kByAdmin || job.uid == 0 || job.uid == caller.uid) return false;
    if (!people.contains(job.uid)) people[job.uid] = core.look_up(job.uid);
    const Person& owner = people[job.uid];
    return std::ranges::count(core.settings().admins, owner.name) == 0 &&
           !core.policy().includes(wanted.open_to, owner, job.spec->account);
  });
  if (outsiders.empty()) return;
  warnings.push_back(fmt::format("held {}, which named it but may not use it", named(outsiders)));
  for (const Job* job : outsiders) core.change_job(job->id, [](Job& held) { held.hold = Hold::kByAdmin; });
}

Result<ReservationChanged> put(Core& core, const Caller& caller, const ChangeReservation& request,
                               const std::optional<Reservation>& before) {
  Reservation wanted = request.reservation;
  wanted.declared = false;
  MUSTER_TRY(check_words(wanted, core.policy()));
  if (!before) MUSTER_TRY(settle_name(core, wanted));
  MUSTER_TRY(check_times(wanted, before, core.now()));
  MUSTER_TRY(settle_hosts(core, request, before, wanted));
  ReservationChanged changed{.name = wanted.name};
  MUSTER_TRY(mind_running_jobs(core, wanted, before, request.despite_jobs, changed.warnings));
  warn_of_short_gaps(core, wanted, changed.warnings);
  hold_outsiders(core, caller, wanted, changed.warnings);
  core.put_reservation(std::move(wanted));
  return changed;
}

Result<ReservationChanged> remove(Core& core, const Reservation& reservation) {
  const Jobs running = unfinished_jobs(core, [&](const Job& job) { return runs_in(job, reservation); });
  if (!running.empty()) {
    return fail(Errc::kBusy, fmt::format("Requested reservation is in use by {}", named(running)),
                fmt::format("wait, or cancel its jobs with `scancel --reservation={}`", reservation.name));
  }
  ReservationChanged changed{.name = reservation.name};
  const Jobs waiting = unfinished_jobs(core, [&](const Job& job) { return waits_for(job, reservation); });
  if (!waiting.empty()) {
    changed.warnings.push_back(fmt::format(
        "{} named it, and will wait until `scontrol update JobId=ID ReservationName=` or scancel", named(waiting)));
  }
  core.forget_reservation(reservation.name);
  return changed;
}

}  // namespace

Result<ReservationChanged> change_reservation(Core& core, const Caller& caller, const ChangeReservation& request) {
  MUSTER_TRY(check_admin(caller, "change reservations"));
  forget_ended_reservations(core);
  if (request.verb == ReservationVerb::kCreate) return put(core, caller, request, std::nullopt);
  MUSTER_ASSIGN(const Reservation before, find_changeable(core, request.reservation.name));
  if (request.verb == ReservationVerb::kUpdate) return put(core, caller, request, before);
  if (request.verb == ReservationVerb::kDelete) return remove(core, before);
  return fail(Errc::kBadValue, "the controller does not know this change",
              "use the commands of the controller's release");
}

std::vector<std::string> reservation_warnings(const Core& core) {
  std::vector<std::string> warnings;
  for (const auto& [name, made] : core.reservations()) {
    if (core.inventory().find_reservation(name)->config.declared) {
      warnings.push_back(
          fmt::format("the reservation {} in the file stands in place of the one that scontrol made", name));
    } else if (const Reservation* other = find_collision(core, made)) {
      warnings.push_back(
          fmt::format("the reservation {} overlaps {}, which scontrol made; neither gets the hosts that they share "
                      "while both are on",
                      other->name, name));
    }
  }
  return warnings;
}

void forget_ended_reservations(Core& core) {
  std::vector<std::string> ended;
  for (const auto& [name, reservation] : core.reservations()) {
    if (!reservation.next_span(core.now())) ended.push_back(name);
  }
  for (const std::string& name : ended) core.forget_reservation(name);
}

}  // namespace muster::cluster
