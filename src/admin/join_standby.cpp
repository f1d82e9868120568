#include "admin/join_standby.h"

#include <fmt/core.h>

#include "base/files.h"
#include "base/system.h"
#include "base/text.h"
#include "cli/admin/daemon.h"
#include "cli/common/command.h"
#include "model/seat_file.h"
#include "network/leader_finder.h"
#include "network/tcp.h"
#include "trust/authority.h"

namespace muster::admin {

Result<Seat> plan_seat(const wire::Home& home, Seat wished, std::optional<std::uint16_t> port) {
  const bool has_cluster = trust::Authority::load(home.trust()) || !list_folder(home.state()).empty();
  if (has_cluster || path_exists(home.membership()) || cli::is_daemon_up(home)) {
    return fail(Errc::kWrongState, fmt::format("{} belongs to a cluster already", in_quotes(home.path)),
                "a standby needs a folder of its own: move this one away, or choose another MUSTER_HOME");
  }
  if (wished.name.empty()) wished.name = this_host_name();
  if (wished.addresses.empty()) wished.addresses = network::usual_addresses();
  const Result<Fd> trial = network::listen_on(port.value_or(Network::kUsualPort));
  if (!trial) return fail(trial.error().code, trial.error().cause, "choose another with --port");
  wished.port = network::port_of(trial->get());
  return wished;
}

Result<> take_seat(const wire::Home& home, const Seat& seat, const network::Joined& joined) {
  MUSTER_ASSIGN(const trust::Key key, trust::Key::read_private(joined.authority_key));
  MUSTER_ASSIGN(const trust::Certificate certificate, trust::Certificate::read(joined.authority));
  MUSTER_TRY(replace_file(home.seat(), format_seat(seat), 0644));
  MUSTER_TRY(replace_file(home.config(), joined.configuration, 0644));
  MUSTER_TRY(network::save_leadership(home.leadership(), joined.leadership));
  MUSTER_TRY(trust::Authority::install(home.trust(), key, certificate));
  cli::print(fmt::format("{} has joined {} as a standby controller. Hosts will call {} on port {}.\n", seat.name,
                         joined.cluster, join(seat.addresses, " or "), seat.port));
  return {};
}

}  // namespace muster::admin
