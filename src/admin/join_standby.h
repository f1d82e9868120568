#pragma once

#include <optional>

#include "model/leadership.h"
#include "network/messages.h"
#include "wire/home.h"

// `muster join` with a token from `muster invite --standby`.
namespace muster::admin {

// Everything that can fail on this side, before the token is spent. What `wished` leaves out comes from this machine.
[[nodiscard]] Result<Seat> plan_seat(const wire::Home& home, Seat wished, std::optional<std::uint16_t> port);

// Makes the folder a controller's.
[[nodiscard]] Result<> take_seat(const wire::Home& home, const Seat& seat, const network::Joined& joined);

}  // namespace muster::admin
