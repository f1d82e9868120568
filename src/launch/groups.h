#pragma once

#include <string>
#include <vector>

#include "base/ids.h"

namespace muster::launch {

// Every group of the user, with their usual one. May wait for a directory server.
[[nodiscard]] std::vector<Gid> groups_of(const std::string& user, Gid usual);

}  // namespace muster::launch
