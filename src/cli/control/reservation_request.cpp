#include "cli/control/reservation_request.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "base/hostlist.h"
#include "base/limits.h"
#include "base/system.h"
#include "base/text.h"
#include "cli/control/pairs.h"
#include "cli/report/reservation_values.h"

namespace muster::cli {
namespace {

using Names = std::vector<std::string>;

// What Slurm makes of Duration=infinite.
constexpr std::chrono::days kLongest{365};

bool is_name_key(std::string_view key) { return abbreviates(key, "ReservationName", 3); }

// The sign that "Users+=ana" and "Users-=ana" leave before the value, or 0.
char take_sign(std::string_view& text) {
  if (!text.starts_with('+') && !text.starts_with('-')) return 0;
  return std::exchange(text, text.substr(1)).front();
}

Result<> change_list(std::string_view key, char sign, const Names& given, Names& list) {
  if (sign == 0) list.clear();
  for (const std::string& name : given) {
    const bool was_there = std::erase(list, name) > 0;
    if (sign != '-') {
      list.push_back(name);
    } else if (!was_there) {
      return fail(Errc::kBadValue, fmt::format("{} is not among its {}", in_quotes(name), key),
                  "list what it has; a reservation cannot be for all but some");
    }
  }
  return {};
}

Result<std::string> known_user(std::string_view text) {
  const Result<Uid> uid = parse_user(text);
  if (uid) return user_name(*uid);
  return fail(Errc::kNotFound, fmt::format("Invalid user id {}", in_quotes(text)), "give a login name of this host");
}

Result<std::string> known_group(std::string_view text) {
  MUSTER_ASSIGN(const Gid gid, parse_group(text));
  return group_name(gid);
}

// The controller knows the accounts.
Result<std::string> any_account(std::string_view text) { return std::string(text); }

Result<> read_audience(Pairs& pairs, Audience& audience) {
  struct Part {
    std::string_view key;
    Names Audience::* list;
    Result<std::string> (*spell)(std::string_view);
  };
  for (const Part& part : {Part{"Users", &Audience::users, known_user}, Part{"Groups", &Audience::groups, known_group},
                           Part{"Accounts", &Audience::accounts, any_account}}) {
    while (const std::optional<std::string> value = pairs.take(part.key, 1)) {
      std::string_view text = *value;
      const char sign = take_sign(text);
      Names given = split_list(text);
      for (std::string& name : given) {
        // A user who has left can still be taken off.
        if (std::ranges::count(audience.*part.list, name) > 0) continue;
        MUSTER_ASSIGN(name, part.spell(name));
      }
      MUSTER_TRY(change_list(part.key, sign, given, audience.*part.list));
    }
  }
  return {};
}

Result<> apply_flag(std::string_view word, bool on, ChangeReservation& request) {
  Reservation& reservation = request.reservation;
  const auto* const rhythm = std::ranges::find_if(kRhythms, [&](const Rhythm& each) {
    return abbreviates(word, each.flag, 5);  // "WEEK" also begins WEEKDAY and WEEKEND.
  });
  // Every reservation keeps the nodes that it was given.
  constexpr auto kAlreadySo = std::to_array<std::string_view>({"SPEC_NODES", "ALL_NODES", "STATIC_ALLOC"});
  if (abbreviates(word, "MAINTENANCE", 3)) {
    reservation.maintenance = on;
  } else if (abbreviates(word, "IGNORE_JOBS", 3)) {
    request.despite_jobs = on;
  } else if (rhythm != kRhythms.end()) {
    if (on || reservation.repeat == rhythm->period) reservation.repeat = on ? rhythm->period : Seconds{0};
  } else if (std::ranges::count(kAlreadySo, to_upper(word)) == 0) {
    return fail(Errc::kBadValue, fmt::format("Error parsing flags: {} is not supported", in_quotes(word)),
                "the flags are MAINT, IGNORE_JOBS, HOURLY, DAILY and WEEKLY");
  }
  return {};
}

Result<> read_flags(Pairs& pairs, ChangeReservation& request) {
  while (const std::optional<std::string> value = pairs.take("Flags", 2)) {
    std::string_view text = *value;
    const char for_all = take_sign(text);
    for (const std::string& item : split_list(text)) {
      std::string_view word = item;
      const char own = take_sign(word);
      MUSTER_TRY(apply_flag(word, (own != 0 ? own : for_all) != '-', request));
    }
  }
  return {};
}

Result<TimePoint> parse_moment(std::string_view key, std::string_view text, TimePoint now) {
  const Result<TimePoint> time = parse_date_time(text, now, Tense::kFuture);
  if (!time) return fail_within(key, time.error());
  return std::chrono::floor<Seconds>(*time);
}

// A new start alone keeps the length.
Result<> read_times(Pairs& pairs, ChangeReservation& request, TimePoint now) {
  const std::optional<std::string> start = pairs.take("StartTime", 1);
  const std::optional<std::string> end = pairs.take("EndTime", 1);
  const std::optional<std::string> duration = pairs.take("Duration", 1);
  const bool is_new = request.verb == ReservationVerb::kCreate;
  if (is_new && !start) return fail(Errc::kBadValue, "A start time must be given", "add StartTime=now, or a time");
  if (is_new && !end && !duration)
    return fail(Errc::kBadValue, "An end time or duration must be given", "add Duration=4:00:00, or an EndTime");
  if (end && duration) return fail(Errc::kBadValue, "both EndTime and Duration are given", "keep one of them");

  Reservation& reservation = request.reservation;
  Milliseconds length = reservation.end - reservation.start;
  if (start) {
    MUSTER_ASSIGN(reservation.start, parse_moment("StartTime", *start, now));
  }
  if (duration) {
    std::string_view text = *duration;
    const char sign = is_new ? '\0' : take_sign(text);
    Result<Seconds> given = parse_duration(text);
    if (!given) return fail_within("Duration", given.error());
    if (*given == kUnlimited) given = kLongest;
    length = (sign == 0 ? Milliseconds{0} : length) + (sign == '-' ? -*given : *given);
  }
  reservation.end = reservation.start + length;
  if (end) {
    MUSTER_ASSIGN(reservation.end, parse_moment("EndTime", *end, now));
  }
  return {};
}

Result<> read_host_list(std::string_view text, const ClusterView& cluster, Reservation& reservation) {
  const char sign = take_sign(text);
  MUSTER_ASSIGN(const Names given, expand_hostlist(text));
  if (sign != 0) reservation.hosts = reserved_hosts(reservation, cluster);
  MUSTER_TRY(change_list("Nodes", sign, given, reservation.hosts));
  if (!reservation.hosts.empty()) return {};
  return fail(Errc::kBadValue, "it would have no nodes", "name some, or write Nodes=ALL");
}

Result<> read_reserved_hosts(Pairs& pairs, ChangeReservation& request, const ClusterView& cluster) {
  const std::optional<std::string> list = pairs.take("Nodes", 5);
  std::optional<std::string> count = pairs.take("NodeCnt", 5);
  if (!count) count = pairs.take("NodeCount", 5);
  request.partition = pairs.take("PartitionName", 1).value_or("");
  const bool is_new = request.verb == ReservationVerb::kCreate;
  if (is_new && !list && !count && request.partition.empty())
    return fail(Errc::kBadValue, "Nodes or NodeCnt must be specified", "add Nodes=ALL, Nodes=n[1-2] or NodeCnt=2");
  if (list && count) return fail(Errc::kBadValue, "both Nodes and NodeCnt are given", "keep one of them");
  if (count) {
    request.host_count = static_cast<std::uint32_t>(parse_unsigned(*count, limits::kCount).value_or(0));
    if (request.host_count > 0) return {};
    return fail(Errc::kBadValue, fmt::format("Invalid node count {}", in_quotes(*count)), "give a number above 0");
  }
  if (!list) return {};
  if (equals_ignoring_case(*list, "ALL")) {
    request.reservation.hosts.clear();
    return {};
  }
  if (!request.partition.empty() || (is_new && (list->starts_with('+') || list->starts_with('-')))) {
    return fail(Errc::kBadValue, fmt::format("Nodes={} cannot be used here", in_quotes(*list)),
                "list the nodes alone, or give PartitionName with NodeCnt or Nodes=ALL");
  }
  return read_host_list(*list, cluster, request.reservation);
}

// One that repeats is changed as it is shown: by its next time round.
Result<Reservation> as_it_stands(std::string_view name, const ClusterView& cluster) {
  const auto found = std::ranges::find(cluster.reservations, name, &Reservation::name);
  if (found == cluster.reservations.end()) {
    return fail(Errc::kNotFound,
                fmt::format("Requested reservation is invalid: there is none called {}", in_quotes(name)),
                "`sinfo -T` lists them");
  }
  Reservation reservation = *found;
  const Span span = shown_span(reservation, cluster.time);
  reservation.start = span.from;
  reservation.end = span.until;
  return reservation;
}

Result<> refuse_unknown_keys(const Pairs& pairs) {
  constexpr auto kKeys =
      std::to_array<std::string_view>({"StartTime", "EndTime", "Duration", "Nodes", "NodeCnt", "PartitionName", "Users",
                                       "Groups", "Accounts", "Flags", "Comment", "ReservationName"});
  for (const JobEdit& pair : pairs.rest()) {
    const auto is_it = [&](std::string_view key) {
      return abbreviates(pair.key, key, key.starts_with("Node") ? 5 : 1);
    };
    if (std::ranges::any_of(kKeys, is_it) || abbreviates(pair.key, "NodeCount", 5)) continue;
    const std::optional<std::string_view> near = nearest(pair.key, kKeys);
    return fail(Errc::kBadValue, fmt::format("Unknown parameter {}", in_quotes(pair.key)),
                near ? fmt::format("did you mean {}?", *near)
                     : "a reservation holds whole nodes; it takes " + join(Names(kKeys.begin(), kKeys.end()), ", "));
  }
  return {};
}

}  // namespace

bool is_about_reservation(Arguments words) {
  const auto has_key = [&](auto test) {
    return std::ranges::any_of(words, [&](std::string_view word) { return test(cut(word, '=').first); });
  };
  const auto names_job = [](std::string_view key) {
    return abbreviates(key, "JobId", 3) || abbreviates(key, "JobName", 4);
  };
  return has_key(is_name_key) && !has_key(names_job);
}

Result<ChangeReservation> parse_reservation_request(ReservationVerb verb, Arguments words, const ClusterView& cluster) {
  // "reservation StartTime=now" only says what is meant, while "reservation course" gives the name.
  if (!words.empty() && is_name_key(words.front()) && (words.size() == 1 || words[1].contains('=')))
    words = words.subspan(1);
  MUSTER_ASSIGN(Pairs pairs, Pairs::parse(words));
  MUSTER_TRY(refuse_unknown_keys(pairs));
  ChangeReservation request{.verb = verb, .reservation = {.name = pairs.take("ReservationName", 3).value_or("")}};
  Reservation& reservation = request.reservation;
  if (verb != ReservationVerb::kCreate && reservation.name.empty())
    return fail(Errc::kBadValue, "Reservation must be given", "add ReservationName=NAME; `sinfo -T` lists them");
  if (verb == ReservationVerb::kDelete) {
    if (pairs.rest().empty()) return request;
    return fail(Errc::kBadValue, "too many arguments for keyword:delete", "give only ReservationName=NAME");
  }
  if (verb == ReservationVerb::kUpdate) {
    MUSTER_ASSIGN(reservation, as_it_stands(reservation.name, cluster));
    if (pairs.rest().empty()) return fail(Errc::kBadValue, "No changes specified", "add one, such as Duration+=60");
  }
  MUSTER_TRY(read_times(pairs, request, cluster.time));
  MUSTER_TRY(read_reserved_hosts(pairs, request, cluster));
  MUSTER_TRY(read_flags(pairs, request));
  MUSTER_TRY(read_audience(pairs, reservation.open_to));
  reservation.comment = pairs.take("Comment", 3).value_or(reservation.comment);
  if (!pairs.rest().empty()) {
    return fail(Errc::kBadValue,
                fmt::format("{} is given twice, or cut too short", in_quotes(pairs.rest().front().key)),
                "write each key once, in full");
  }
  if (verb == ReservationVerb::kCreate && reservation.open_to.empty() && !reservation.maintenance) {
    return fail(Errc::kBadValue, "Either Users/Groups and/or Accounts must be specified",
                "say whom it is for, or make it a maintenance window with Flags=MAINT");
  }
  return request;
}

}  // namespace muster::cli
