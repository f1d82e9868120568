#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace muster {

// A public key that OpenSSH takes.
struct SshKey {
  std::string type;  // "ssh-ed25519"
  std::string blob;
  std::string comment;

  // For authorized_keys, without the comment.
  [[nodiscard]] std::string line() const;
};

// A .pub or authorized_keys file, or the public key as PuTTY saves it, in any of the ways that editors save text.
// There is at least one. No error repeats the input, which may be a private key.
[[nodiscard]] Result<std::vector<SshKey>> parse_ssh_keys(std::string text);

}  // namespace muster
