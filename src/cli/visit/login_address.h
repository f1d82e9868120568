#pragma once

#include "model/ssh_address.h"
#include "wire/client.h"

namespace muster::cli {

struct LoginPlace {
  std::string cluster;
  SshAddress address;
  bool is_guess{};  // The site has not set ssh_address.
};

// Where a laptop reaches this cluster.
[[nodiscard]] Result<LoginPlace> find_login_place(wire::Client& client);

}  // namespace muster::cli
