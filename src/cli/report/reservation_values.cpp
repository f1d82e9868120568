#include "cli/report/reservation_values.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/hostlist.h"
#include "base/text.h"
#include "cli/report/host_values.h"
#include "cli/report/record.h"
#include "cli/report/spelling.h"

namespace muster::cli {
namespace {

std::string_view state_of(Span span, TimePoint now) { return span.contains(now) ? "ACTIVE" : "INACTIVE"; }
std::string length_of(Span span) { return format_padded_duration(std::chrono::floor<Seconds>(span.until - span.from)); }

}  // namespace

Span shown_span(const Reservation& reservation, TimePoint now) {
  return reservation.next_span(now).value_or(Span{.from = reservation.start, .until = reservation.end});
}

std::vector<std::string> reserved_hosts(const Reservation& reservation, const ClusterView& cluster) {
  if (!reservation.hosts.empty()) return reservation.hosts;
  std::vector<std::string> names;
  names.reserve(cluster.hosts.size());
  for (const HostView& host : cluster.hosts) names.push_back(host.config.name);
  return names;
}

std::string show_reservation(const Reservation& reservation, const ClusterView& cluster, bool one_line) {
  const Span span = shown_span(reservation, cluster.time);
  const std::vector<std::string> hosts = reserved_hosts(reservation, cluster);
  std::int64_t cores = 0;
  Milli cpus;
  for (const std::string& name : hosts) {
    const HostView* host = find_host(cluster, name);
    if (host == nullptr) continue;
    cores += topology_of(*host).sockets * topology_of(*host).cores_per_socket;
    cpus += host->config.cpus;
  }
  const auto* const rhythm = std::ranges::find(kRhythms, reservation.repeat, &Rhythm::period);
  const std::string flags = fmt::format("{}{}SPEC_NODES{}", reservation.maintenance ? "MAINT," : "",
                                        rhythm != kRhythms.end() ? fmt::format("{},", rhythm->flag) : "",
                                        reservation.hosts.empty() ? ",ALL_NODES" : "");
  Record record(one_line);
  record.line({{"ReservationName", reservation.name},
               {"StartTime", format_timestamp(span.from, "")},
               {"EndTime", format_timestamp(span.until, "")},
               {"Duration", length_of(span)}});
  record.line({{"Nodes", or_null(compress_hostlist(hosts))},
               {"NodeCnt", hosts.size()},
               {"CoreCnt", cores},
               {"Features", "(null)"},
               {"PartitionName", "(null)"},
               {"Flags", flags}});
  record.line({{"TRES", fmt::format("cpu={}", count_of(cpus))}});
  record.line({{"Users", or_null(join(reservation.open_to.users, ","))},
               {"Groups", or_null(join(reservation.open_to.groups, ","))},
               {"Accounts", or_null(join(reservation.open_to.accounts, ","))},
               {"Licenses", "(null)"},
               {"State", state_of(span, cluster.time)},
               {"BurstBuffer", "(null)"},
               {"Watts", "n/a"}});
  record.line({{"MaxStartDelay", "(null)"}});
  if (reservation.repeat != Seconds{0} && rhythm == kRhythms.end())
    record.line({{"Repeat", format_padded_duration(reservation.repeat)}});
  return record.line_if_set("Comment", reservation.comment).text();
}

std::string list_reservations(const ClusterView& cluster, bool with_header) {
  if (cluster.reservations.empty()) return std::string(kNoReservations);
  constexpr std::string_view kFirstHeader = "RESV_NAME";
  std::size_t width = kFirstHeader.size();
  for (const Reservation& reservation : cluster.reservations) width = std::max(width, reservation.name.size());
  const auto line = [&](std::string_view name, const auto&... rest) {
    return printable(fmt::format("{:{}}", name, width) + fmt::format("  {:>8}  {:>19}  {:>19}  {:>11}  {}", rest...)) +
           '\n';
  };
  std::string text = with_header ? line(kFirstHeader, "STATE", "START_TIME", "END_TIME", "DURATION", "NODELIST") : "";
  for (const Reservation& reservation : cluster.reservations) {
    const Span span = shown_span(reservation, cluster.time);
    text += line(reservation.name, state_of(span, cluster.time), format_timestamp(span.from, ""),
                 format_timestamp(span.until, ""), length_of(span),
                 compress_hostlist(reserved_hosts(reservation, cluster)));
  }
  return text;
}

}  // namespace muster::cli
