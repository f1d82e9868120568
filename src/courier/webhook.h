#pragma once

#include <string>

#include "model/errand.h"

namespace muster::courier {

// The JSON of Slack's incoming webhooks. Nothing in the text becomes markup, a link's label or a mention.
[[nodiscard]] std::string compose_post(std::string_view text);

// The one address in a file that others cannot read. No error repeats what the file holds.
[[nodiscard]] Result<std::string> read_url(const std::string& path);

[[nodiscard]] Receipt deliver_post(const Errand& errand);

}  // namespace muster::courier
