#pragma once

#include "fitness/sshd_pieces.h"
#include "model/checkup.h"

namespace muster::fitness {

// For this cluster: the host may also have users' personal ones.
[[nodiscard]] bool is_sshd_enabled(const SshdPieces& pieces);

// Whether what `muster sshd enable` has put in place still works. No finding keeps the host from running jobs.
[[nodiscard]] Checkup check_sshd(const SshdPieces& pieces);

}  // namespace muster::fitness
