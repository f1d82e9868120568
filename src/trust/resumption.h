#pragma once

#include <openssl/types.h>

// Lets two daemons skip the certificates, which are most of a handshake's cost, for some hours after they have checked
// them. The answering one keeps what it has verified, and the caller holds only a reference to that and its secret.
// Everything is in the memory of a context, so a restart or a new certificate starts afresh.
namespace muster::trust {

[[nodiscard]] bool allow_resumption(SSL_CTX* context);

// For a caller whose socket is connected: before its handshake, and after each read.
void offer_resumption(SSL* session);
void keep_for_resumption(SSL* session);

// After a handshake: whether it was resumed, on a certificate that has expired since.
[[nodiscard]] bool has_outlived_certificate(SSL* session);

// SSL_free, less its habit of forgetting a session that was not shut down.
void free_session(SSL* session);

}  // namespace muster::trust
