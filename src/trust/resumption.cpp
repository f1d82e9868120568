#include "trust/resumption.h"

#include <openssl/ssl.h>
#include <sys/socket.h>

#include <array>
#include <map>
#include <memory>
#include <string>

#include "trust/openssl.h"

namespace muster::trust {
namespace {

constexpr long kResumptionSeconds = 12L * 60 * 60;
constexpr std::size_t kMostResumable = 4096;

using Resumable = Owned<SSL_SESSION, SSL_SESSION_free>;
using ResumableByAddress = std::map<std::string, Resumable>;

int resumable_index() {
  static const int index =
      SSL_CTX_get_ex_new_index(0, nullptr, nullptr, nullptr, [](void*, void* held, CRYPTO_EX_DATA*, int, long, void*) {
        std::default_delete<ResumableByAddress>()(static_cast<ResumableByAddress*>(held));
      });
  return index;
}

// Null for a host that is joining.
ResumableByAddress* resumable_of(SSL* session) {
  return static_cast<ResumableByAddress*>(SSL_CTX_get_ex_data(SSL_get_SSL_CTX(session), resumable_index()));
}

std::string far_address_of(SSL* session) {
  alignas(sockaddr_storage) std::array<char, sizeof(sockaddr_storage)> address{};
  socklen_t size = address.size();
  ::getpeername(SSL_get_rfd(session), reinterpret_cast<sockaddr*>(address.data()), &size);
  return {address.data(), address.size()};
}

bool is_past_its_end(const X509* certificate) {
  return certificate != nullptr && X509_cmp_current_time(X509_get0_notAfter(certificate)) <= 0;
}

}  // namespace

bool allow_resumption(SSL_CTX* context) {
  SSL_CTX_set_options(context, SSL_OP_NO_TICKET);  // In TLS 1.3: the ticket is only a reference.
  SSL_CTX_set_timeout(context, kResumptionSeconds);
  SSL_CTX_sess_set_cache_size(context, kMostResumable);
  constexpr std::string_view kPurpose = "muster";
  return SSL_CTX_set_session_id_context(context, unsigned_bytes(kPurpose), kPurpose.size()) == 1 &&
         SSL_CTX_set_ex_data(context, resumable_index(), std::make_unique<ResumableByAddress>().release()) == 1;
}

// With a certificate that has expired, the full handshake gives the refusal that says so.
void offer_resumption(SSL* session) {
  const ResumableByAddress* known = resumable_of(session);
  if (known == nullptr || is_past_its_end(SSL_get_certificate(session))) return;
  const auto found = known->find(far_address_of(session));
  if (found == known->end() || is_past_its_end(SSL_SESSION_get0_peer(found->second.get()))) return;
  // A copy, since a connection that fails spoils its own.
  SSL_set_session(session, Resumable(SSL_SESSION_dup(found->second.get())).get());
}

void keep_for_resumption(SSL* session) {
  if (SSL_is_server(session) == 1 || SSL_session_reused(session) == 1 || SSL_get_app_data(session) != nullptr) return;
  ResumableByAddress* known = resumable_of(session);
  if (known == nullptr || SSL_SESSION_is_resumable(SSL_get0_session(session)) != 1) return;
  SSL_set_app_data(session, known);  // Marks it as kept.
  if (known->size() >= kMostResumable) known->clear();
  if (Resumable copy{SSL_SESSION_dup(SSL_get0_session(session))}) (*known)[far_address_of(session)] = std::move(copy);
}

bool has_outlived_certificate(SSL* session) {
  if (SSL_session_reused(session) != 1 || !is_past_its_end(SSL_get0_peer_certificate(session))) return false;
  SSL_CTX_remove_session(SSL_get_SSL_CTX(session), SSL_get0_session(session));
  return true;
}

void free_session(SSL* session) {
  SSL_set_shutdown(session, SSL_SENT_SHUTDOWN | SSL_RECEIVED_SHUTDOWN);
  SSL_free(session);
}

}  // namespace muster::trust
