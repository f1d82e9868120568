#include "supervisor/meeting_ports.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <cerrno>
#include <string>

#include "model/training_environment.h"

namespace muster::supervisor {
namespace {

// Empty if the address is taken. errno says why.
template <class Address>
Fd bound_to(const Address& address, int family) {
  Fd socket(::socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (socket && ::bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) return {};
  return socket;
}

bool is_free(std::uint16_t port) {
  if (!bound_to(sockaddr_in{.sin_family = AF_INET, .sin_port = htons(port)}, AF_INET)) return false;
  return bound_to(sockaddr_in6{.sin6_family = AF_INET6, .sin6_port = htons(port)}, AF_INET6) || errno != EADDRINUSE;
}

// Holding the port itself would keep the job from it. So supervisors, of any cluster, hold a name that stands for it,
// which the kernel frees when they end.
Fd take_token(std::uint16_t port) {
  sockaddr_un name{.sun_family = AF_UNIX};
  ("muster-port-" + std::to_string(port)).copy(&name.sun_path[1], sizeof name.sun_path - 1);
  return bound_to(name, AF_UNIX);
}

}  // namespace

MeetingPorts::Claim MeetingPorts::claim_another() const {
  const int usual = usual_meeting_port(job_) - kFirstMeetingPort;
  for (int tried = 0; tried < kMeetingPorts; ++tried) {
    const auto port = static_cast<std::uint16_t>(kFirstMeetingPort + ((usual + tried) % kMeetingPorts));
    if (Fd token = take_token(port); token && is_free(port))
      return {.port = std::make_shared<std::uint16_t>(port), .token = std::move(token)};
  }
  return {.port = std::make_shared<std::uint16_t>()};
}

std::uint16_t MeetingPorts::first() {
  if (claims_.empty()) claims_.push_back(claim_another());
  return *claims_.front().port;
}

MeetingPorts::Loan MeetingPorts::lend() {
  const auto spare = std::ranges::find(claims_, 1, [](const Claim& claim) { return claim.port.use_count(); });
  return spare != claims_.end() ? spare->port : claims_.emplace_back(claim_another()).port;
}

}  // namespace muster::supervisor
