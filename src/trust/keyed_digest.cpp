#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>

#include <new>

#include "trust/openssl.h"
#include "trust/secrets.h"

namespace muster::trust {

// It fails only for want of memory, and a result of zeros would pass for any other.
std::string keyed_digest(std::string_view key, std::string_view bytes) {
  std::string result(SHA256_DIGEST_LENGTH, '\0');
  if (HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), unsigned_bytes(bytes), bytes.size(),
           unsigned_bytes(result.data()), nullptr) == nullptr) {
    throw std::bad_alloc();
  }
  return result;
}

}  // namespace muster::trust
