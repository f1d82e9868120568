#pragma once

#include <openssl/types.h>

#include <memory>
#include <string>

#include "wire/transport.h"

namespace muster::web {

// TLS 1.2 and 1.3 for browsers, with a site's own certificate.
class ServerTls {
 public:
  // PEM files. The first has the server's certificate, and then those that vouch for it.
  [[nodiscard]] static Result<ServerTls> load(const std::string& certificate_file, const std::string& key_file);

  // The first reads do the handshake. Null if there is no memory.
  [[nodiscard]] std::unique_ptr<wire::Transport> answer(int socket) const;

 private:
  std::shared_ptr<SSL_CTX> context_;
};

}  // namespace muster::web
