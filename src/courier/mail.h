#pragma once

#include <string>

#include "model/errand.h"

namespace muster::courier {

// Headers and body, with the line ends that sendmail takes.
[[nodiscard]] std::string compose_mail(const Notice& notice, std::string_view from);

// Waits for as long as sendmail takes; the controller ends a courier that is too slow.
[[nodiscard]] Receipt deliver_mail(const Errand& errand);

}  // namespace muster::courier
