#include "supervisor/visits.h"

#include <sys/resource.h>

#include <algorithm>

#include <fmt/core.h>

#include "base/limits.h"
#include "supervisor/visit_program.h"

namespace muster::supervisor {
namespace {

// Any user can make these, so they count apart from the owner's.
constexpr std::size_t kMostUnexpected = 32;

// A visit takes up to five descriptors.
void allow_many_descriptors() {
  rlimit files{};
  if (::getrlimit(RLIMIT_NOFILE, &files) != 0) return;
  files.rlim_cur = std::min(std::max<rlim_t>(8 * limits::kVisitsPerJob, files.rlim_cur), files.rlim_max);
  ::setrlimit(RLIMIT_NOFILE, &files);
}

}  // namespace

Visit& Visits::find_or_add(std::uint64_t id) {
  const auto on_over = [this, id] {
    context_.loop.post([this, id] {
      visits_.erase(id);
      on_change_();
    });
  };
  const auto [entry, is_new] = visits_.try_emplace(id, context_, on_over);
  if (is_new && open_) entry->second.open();
  return entry->second;
}

std::size_t Visits::count(bool expected) const {
  return std::ranges::count_if(visits_, [&](const auto& entry) { return entry.second.expected() == expected; });
}

void Visits::expect(const ExpectVisit& order) {
  if (context_.killing) return;
  allow_many_descriptors();
  if (count(true) < limits::kVisitsPerJob) find_or_add(order.visit_id).expect(order);
}

void Visits::attach(const wire::AttachStep& call, Fd connection) {
  if (!visits_.contains(call.visit_id)) {
    if (context_.killing || call.gone || call.received > 0) {
      const std::string_view cause = context_.killing ? kJobHasEnded : "the connection was away for too long";
      wire::turn_away(std::move(connection), {.code = Errc::kEnded, .cause = std::string(cause)});
      return;
    }
    if (count(true) >= limits::kVisitsPerJob) {
      wire::turn_away(std::move(connection),
                      {.code = Errc::kTooLarge,
                       .cause = fmt::format("the job has {} shells and connections, the limit", limits::kVisitsPerJob),
                       .remedy = "close some of them"});
      return;
    }
    if (count(false) >= kMostUnexpected) return;  // The caller tries again.
  }
  find_or_add(call.visit_id).attach(call, std::move(connection));
}

void Visits::adopt(const wire::AdoptLogin& request, Fd connection) {
  Result<wire::Adopted> adopted = take_in(request);
  const wire::ToSrun answer = adopted ? wire::ToSrun(*std::move(adopted)) : wire::ToSrun(adopted.error());
  (void)wire::FrameStream(std::move(connection)).send(wire::encode(answer));
}

Result<wire::Adopted> Visits::take_in(const wire::AdoptLogin& request) {
  if (request.uid != context_.job().uid) return fail(Errc::kDenied, "the job is another user's");
  if (context_.stopping || context_.killing) return fail(Errc::kEnded, std::string(kJobHasEnded));
  if (!open_) return fail(Errc::kBusy, "the job is still being prepared", "try again shortly");
  if (context_.suspended) return fail(Errc::kBusy, "the job is suspended", "wait until it resumes");
  MUSTER_ASSIGN(const launch::ProcessSet* set, context_.open_visit_processes());
  if (request.pid == 0) return wire::Adopted{};  // Only a trial.
  MUSTER_TRY(set->adopt(request.pid));
  // For RDMA, as the job's own processes have it.
  if (rlimit locked{}; !context_.assignment.allotment.ports.empty() && ::getrlimit(RLIMIT_MEMLOCK, &locked) == 0)
    ::prlimit(request.pid, RLIMIT_MEMLOCK, &locked, nullptr);
  return wire::Adopted{login_variables(context_).entries()};
}

void Visits::open() {
  open_ = true;
  for (auto& [id, visit] : visits_) visit.open();
}

void Visits::dismiss() {
  for (auto& [id, visit] : visits_) visit.dismiss();
}

void Visits::take_exit(const ChildExit& child) {
  for (auto& [id, visit] : visits_) {
    if (visit.purpose() != nullptr) visit.purpose()->take_exit(child);
  }
}

void Visits::announce(std::string_view lines) {
  for (auto& [id, visit] : visits_) {
    if (visit.purpose() != nullptr) visit.purpose()->announce(lines);
  }
}

std::vector<pid_t> Visits::shells() const {
  std::vector<pid_t> found;
  for (const auto& [id, visit] : visits_) {
    if (const auto shell = visit.purpose() != nullptr ? visit.purpose()->shell() : std::nullopt)
      found.push_back(*shell);
  }
  return found;
}

bool Visits::has_work() const {
  if (!context_.visit_processes) return false;
  const std::vector<pid_t> idle = shells();
  return std::ranges::any_of(context_.visit_processes->members(),
                             [&](pid_t pid) { return std::ranges::count(idle, pid) == 0; });
}

}  // namespace muster::supervisor
