#pragma once

#include "model/config.h"
#include "model/leadership.h"
#include "trust/tls.h"
#include "wire/home.h"

// What a controller reads from its own folder, whether it is the first or has joined as a standby.
namespace muster::controller {

[[nodiscard]] Result<Config> load_own_config(const wire::Home& home);

// On PostgreSQL, after `muster init`. Then a relay has muster.sock, and the controller a process of its own.
[[nodiscard]] bool can_have_standbys(const wire::Home& home, const Config& config);

// It has an address only if there can be standbys.
[[nodiscard]] Result<Seat> load_own_seat(const wire::Home& home, const Config& config);

[[nodiscard]] Result<trust::TlsContext> load_controller_context(const wire::Home& home);

}  // namespace muster::controller
