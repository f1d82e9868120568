#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "model/member.h"
#include "network/call.h"

namespace muster::controller {

// Whether compute hosts can be called. A firewall that lets a host call out may still keep srun from it.
class PortChecks {
 public:
  PortChecks(wire::EventLoop& loop, const trust::TlsContext& context) : loop_(loop), context_(context), pause_(loop) {}

  // A few at a time, since after a restart the handshakes of hosts that are coming back matter more.
  void check(const Member& member);

  // Empty if there is none, and absent until the first check has ended.
  [[nodiscard]] std::optional<std::string> problem_of(const std::string& host) const;

 private:
  void call_some();
  void call(const std::string& host, const network::Destination& destination);

  wire::EventLoop& loop_;
  const trust::TlsContext& context_;
  wire::Timer pause_;
  std::size_t calls_since_pause_ = 0;
  std::map<std::string, network::Destination> waiting_;
  std::deque<std::string> order_;  // Of those.
  std::map<std::string, std::unique_ptr<network::Call>> calls_;
  std::map<std::string, std::string> problems_;
};

}  // namespace muster::controller
