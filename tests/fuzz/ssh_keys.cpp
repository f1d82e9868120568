// Any bytes, as a file of public keys. What is taken must make exactly one harmless line of authorized_keys.
#include <cstdint>
#include <cstdlib>

#include "model/ssh_key.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const auto keys = muster::parse_ssh_keys(std::string(data, data + size));
  if (!keys) return 0;
  for (const muster::SshKey& key : *keys) {
    const auto again = muster::parse_ssh_keys(key.line());
    if (!again || again->size() != 1 || again->front().blob != key.blob) std::abort();
  }
  return 0;
}
