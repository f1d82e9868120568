// Without OpenSSL: each login to the portal has a worker, and loading that library would triple an idle one's memory.

#include "trust/secrets.h"

#include <sha2.h>
#include <sys/random.h>

#include <array>
#include <cerrno>

namespace muster::trust {

Result<std::string> random_bytes(std::size_t count) {
  std::string bytes(count, '\0');
  for (std::size_t filled = 0; filled < count;) {
    const ssize_t more = ::getrandom(bytes.data() + filled, count - filled, 0);
    if (more < 0 && errno != EINTR) return fail_errno("cannot make a secret");
    if (more > 0) filled += more;
  }
  return bytes;
}

std::string digest(std::string_view bytes) {
  SHA2_CTX state{};
  std::array<std::uint8_t, SHA256_DIGEST_LENGTH> result{};
  ::SHA256Init(&state);
  ::SHA256Update(&state, reinterpret_cast<const std::uint8_t*>(bytes.data()),
                 bytes.size());  // NOLINT(*-reinterpret-cast)
  ::SHA256Final(result.data(), &state);
  return {result.begin(), result.end()};
}

}  // namespace muster::trust
