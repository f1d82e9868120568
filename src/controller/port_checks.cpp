#include "controller/port_checks.h"

#include "base/log.h"

namespace muster::controller {
namespace {

constexpr std::size_t kCallsBetweenPauses = 4;
constexpr Milliseconds kPauseBetweenCalls{80};

}  // namespace

void PortChecks::check(const Member& member) {
  if (member.role != Role::kCompute) {
    problems_[member.name].clear();
    return;
  }
  const network::Destination destination{.addresses = {member.address}, .port = member.port, .key = member.key};
  if (waiting_.insert_or_assign(member.name, destination).second) order_.push_back(member.name);
  call_some();
}

void PortChecks::call_some() {
  for (; !order_.empty() && calls_since_pause_ < kCallsBetweenPauses; ++calls_since_pause_, order_.pop_front())
    call(order_.front(), waiting_.extract(order_.front()).mapped());
  if (calls_since_pause_ == 0 || pause_.running()) return;
  pause_.start(kPauseBetweenCalls, [this] {
    calls_since_pause_ = 0;
    call_some();
  });
}

void PortChecks::call(const std::string& host, const network::Destination& destination) {
  const auto on_done = [this, host](const Result<network::Call::Connection>& connection) {
    const std::string problem = connection ? "" : "srun cannot reach it at " + connection.error().cause;
    if (std::exchange(problems_[host], problem) != problem && !problem.empty()) log("host {}: {}", host, problem);
    calls_.erase(host);
  };
  calls_[host] = std::make_unique<network::Call>(loop_, context_, destination, network::Knock{}, on_done);
}

std::optional<std::string> PortChecks::problem_of(const std::string& host) const {
  const auto found = problems_.find(host);
  return found == problems_.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace muster::controller
