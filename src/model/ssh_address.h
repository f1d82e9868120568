#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/result.h"

namespace muster {

struct SshAddress {
  static constexpr std::uint16_t kUsualPort = 22;

  std::string host;
  std::uint16_t port = kUsualPort;
};

// "login.example.org", "192.0.2.1:2222" or "[2001:db8::1]:2222"
[[nodiscard]] Result<SshAddress> parse_ssh_address(std::string_view text);

}  // namespace muster
