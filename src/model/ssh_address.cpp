#include "model/ssh_address.h"

#include <algorithm>

#include "base/text.h"
#include "model/config_entry.h"

namespace muster {

Result<SshAddress> parse_ssh_address(std::string_view text) {
  std::string_view host = text;
  std::optional<std::uint64_t> port = SshAddress::kUsualPort;
  if (std::ranges::count(text, ':') == 1 || text.contains("]:")) {
    host = text.substr(0, text.rfind(':'));
    port = parse_unsigned(text.substr(host.size() + 1), UINT16_MAX);
  }
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  if (port.value_or(0) == 0 || !is_address(host) || host.starts_with('-')) {
    return fail(Errc::kBadValue, in_quotes(text) + " is not an address for ssh",
                "write a name such as login.example.org, with :PORT if that is not 22");
  }
  return SshAddress{.host = std::string(host), .port = static_cast<std::uint16_t>(*port)};
}

}  // namespace muster
