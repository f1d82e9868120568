#include "controller/routes.h"

#include "network/tcp.h"

namespace muster::controller {

std::optional<HostRoute> route_to(const cluster::Core& core, const Visitor& visitor, const std::string& host) {
  if (const Member* member = core.find_member(host)) {
    if (visitor.host == host) return std::nullopt;
    // A host that calls from the loopback address is on the controller's machine.
    return HostRoute{.host = host,
                     .address = network::is_loopback(member->address) ? "" : member->address,
                     .port = member->port,
                     .key = member->key};
  }
  const std::optional<Seat>& beside = core.inventory().find_host(host)->status.beside;
  if (!beside) return visitor.host.empty() ? std::nullopt : std::optional(HostRoute{.host = host});
  if (visitor.controller == beside->name) return std::nullopt;
  return HostRoute{.host = host, .address = beside->addresses.at(0), .port = beside->port};
}

void note_agents_machine(cluster::Core& core, const std::string& host, const ControllerEntry* beside) {
  const Host* known = core.inventory().find_host(host);
  const bool is_reachable = beside != nullptr && !beside->seat.addresses.empty();
  const std::optional<Seat> seat = is_reachable ? std::optional(beside->seat) : std::nullopt;
  if (known == nullptr || known->status.beside == seat) return;
  HostStatus status = known->status;
  status.beside = seat;
  core.set_host_status(std::move(status));
}

}  // namespace muster::controller
