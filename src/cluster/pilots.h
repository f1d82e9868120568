#pragma once

#include "cluster/core.h"
#include "scheduler/planner.h"

// A partition that is backed by pilots has a fixed set of hosts, which pilots take in turn. Each pilot is its host's
// member, with a key of its own, until the next replaces the record.
namespace muster::cluster {

// Null if none has the host now.
[[nodiscard]] const Pilot* pilot_on(const Core& core, std::string_view host);

// Once it is ending or has ended, its key is revoked and its jobs are requeued.
void put_pilot(Core& core, const std::string& host, Pilot pilot);

// Refuses more time for a started job than its pilots have.
[[nodiscard]] Result<> check_pilots_last(const Core& core, const Job& job, Seconds time_limit);

// These two are for Reason::kPilot.
[[nodiscard]] std::string pilot_reason_word(const Core& core, const Applicant& applicant);  // "Pilot:Priority"
[[nodiscard]] std::string why_it_needs_a_pilot(const Core& core, const Applicant& applicant);

// Adds what keeps further pilots from coming, if anything does.
void add_news_of_pilots(const Core& core, const Applicant& applicant, std::string& cause);

}  // namespace muster::cluster
