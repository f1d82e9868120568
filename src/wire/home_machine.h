#pragma once

#include <optional>
#include <string>

#include "base/files.h"
#include "base/system.h"
#include "base/text.h"
#include "wire/home.h"

// A site's login nodes share a user's folders, but a socket there answers only on the machine that made it.
namespace muster::wire {

[[nodiscard]] inline std::string machine_file_of(const Home& home) { return home.path + "/machine"; }

// Where `muster up` last started the daemon, unless that is here.
[[nodiscard]] inline std::optional<std::string> other_machine_of(const Home& home) {
  const std::string name = printable(trim(read_file(machine_file_of(home), 256).value_or("")));
  return name.empty() || name == this_host_name() ? std::nullopt : std::optional(name);
}

}  // namespace muster::wire
