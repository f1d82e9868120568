#pragma once

#include <array>
#include <string>
#include <vector>

#include "model/queries.h"

// Reservations in Slurm's terms, for sinfo and scontrol.
namespace muster::cli {

// The repeats that Slurm has a flag for.
struct Rhythm {
  std::string_view flag;
  Seconds period;
};

inline constexpr auto kRhythms = std::to_array<Rhythm>(
    {{"HOURLY", std::chrono::hours{1}}, {"DAILY", std::chrono::days{1}}, {"WEEKLY", std::chrono::weeks{1}}});

// The time round that is on or comes next.
[[nodiscard]] Span shown_span(const Reservation& reservation, TimePoint now);

// With "all" spelled out.
[[nodiscard]] std::vector<std::string> reserved_hosts(const Reservation& reservation, const ClusterView& cluster);

// scontrol show reservation
[[nodiscard]] std::string show_reservation(const Reservation& reservation, const ClusterView& cluster, bool one_line);

// sinfo -T
[[nodiscard]] std::string list_reservations(const ClusterView& cluster, bool with_header);

inline constexpr std::string_view kNoReservations = "No reservations in the system\n";

}  // namespace muster::cli
