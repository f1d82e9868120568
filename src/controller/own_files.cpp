#include "controller/own_files.h"

#include <fmt/core.h>

#include "base/files.h"
#include "base/system.h"
#include "model/config_file.h"
#include "model/seat_file.h"
#include "trust/authority.h"

namespace muster::controller {

Result<Config> load_own_config(const wire::Home& home) {
  if (!path_exists(home.seat())) return load_config(home.config());
  MUSTER_ASSIGN(Config config, load_shared_config(home.config()));
  if (!config.postgresql.empty() && config.network) return config;
  return fail(Errc::kWrongState, fmt::format("this is a standby, and {} lacks [store] or [network]", home.config()),
              fmt::format("copy the leader's muster.toml here; to be the only controller, delete {}", home.seat()));
}

bool can_have_standbys(const wire::Home& home, const Config& config) {
  if (config.postgresql.empty() || !config.network) return false;
  const Result<trust::Authority> authority = trust::Authority::load(home.trust());
  return authority || authority.error().code != Errc::kNotFound || path_exists(home.seat());
}

Result<Seat> load_own_seat(const wire::Home& home, const Config& config) {
  if (path_exists(home.seat())) return load_seat(home.seat());
  if (!can_have_standbys(home, config)) return Seat{.name = this_host_name()};
  return Seat{.name = this_host_name(), .addresses = config.network->addresses, .port = config.network->port};
}

Result<trust::TlsContext> load_controller_context(const wire::Home& home) {
  MUSTER_ASSIGN(const trust::Authority authority, trust::Authority::load(home.trust()));
  MUSTER_ASSIGN(const trust::Credentials credentials, authority.credentials_for_controller());
  return trust::TlsContext::with(credentials);
}

}  // namespace muster::controller
