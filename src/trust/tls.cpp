#include "trust/tls.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sys/socket.h>

#include <cerrno>
#include <cstring>
#include <new>

#include "trust/openssl.h"
#include "trust/resumption.h"

namespace muster::trust {
namespace {

// A joining host asks for this server, and is then sent the authority's certificate too. Others have it already,
// and decoding it would be a fifth of their handshake.
constexpr const char* kJoiningName = "join.muster.invalid";

constexpr std::size_t kMostSealedAtOnce = 262'144;

bool is_joining(const SSL* session) {
  const char* name = SSL_get_servername(session, TLSEXT_NAMETYPE_host_name);
  return name != nullptr && std::string_view(name) == kJoiningName;
}

// Only a full handshake comes here, so a resumed one gets no ticket that would outlast the first.
int prepare_full_handshake(SSL* session, void* authority) {
  return is_joining(session) ? static_cast<int>(SSL_add1_chain_cert(session, authority))
                             : SSL_set_num_tickets(session, 1);
}

int verify_by_fingerprint(X509_STORE_CTX* check, void* fingerprint) {
  STACK_OF(X509)* offered = X509_STORE_CTX_get0_untrusted(check);
  for (int i = 0; i < sk_X509_num(offered); ++i) {
    const Certificate candidate = Certificate::share(sk_X509_value(offered, i));
    if (candidate.key_fingerprint() != *static_cast<const std::string*>(fingerprint)) continue;
    X509_STORE_add_cert(X509_STORE_CTX_get0_store(check), candidate.get());
  }
  return X509_verify_cert(check);
}

BIO* appender_to(std::string& text) {
  static BIO_METHOD* const method = [] {
    BIO_METHOD* made = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "string");
    BIO_meth_set_write(made, [](BIO* sink, const char* bytes, int size) {
      static_cast<std::string*>(BIO_get_data(sink))->append(bytes, size);
      return size;
    });
    BIO_meth_set_ctrl(made, [](BIO*, int request, long, void*) { return request == BIO_CTRL_FLUSH ? 1L : 0L; });
    return made;
  }();
  BIO* sink = BIO_new(method);
  if (sink == nullptr) throw std::bad_alloc();
  BIO_set_data(sink, &text);
  BIO_set_init(sink, 1);
  return sink;
}

bool would_block(int kind) { return kind == SSL_ERROR_WANT_READ || kind == SSL_ERROR_WANT_WRITE; }

Error refused(std::string cause) { return {.code = Errc::kDenied, .cause = std::move(cause)}; }

}  // namespace

TlsContext::TlsContext() : context_(SSL_CTX_new(TLS_method()), SSL_CTX_free) {
  SSL_CTX* context = context_.get();
  if (context == nullptr) return;
  SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION);
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
  SSL_CTX_set_num_tickets(context, 0);
  SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS | SSL_MODE_NO_AUTO_CHAIN);
}

Result<TlsContext> TlsContext::with(const Credentials& credentials) {
  TlsContext made;
  SSL_CTX* context = made.context_.get();
  if (context == nullptr || SSL_CTX_use_certificate(context, credentials.certificate.get()) != 1 ||
      SSL_CTX_use_PrivateKey(context, credentials.key.get()) != 1 ||
      X509_STORE_add_cert(SSL_CTX_get_cert_store(context), credentials.authority.get()) != 1 ||
      !allow_resumption(context)) {
    return fail_openssl("cannot use this host's certificate");
  }
  SSL_CTX_set_cert_cb(context, prepare_full_handshake, credentials.authority.get());  // The store keeps it alive.
  return made;
}

Result<TlsContext> TlsContext::for_joining(std::string authority_fingerprint) {
  TlsContext made;
  if (!made.context_) return fail_openssl("cannot start TLS");
  made.pinned_ = std::make_shared<std::string>(std::move(authority_fingerprint));
  SSL_CTX_set_cert_verify_callback(made.context_.get(), verify_by_fingerprint, made.pinned_.get());
  return made;
}

TlsSession::TlsSession(TlsContext context, SSL* owned) : context_(std::move(context)), session_(owned, free_session) {}

Result<std::unique_ptr<TlsSession>> TlsSession::start(const TlsContext& context, int socket, Side side) {
  auto made = std::make_unique<TlsSession>(context, SSL_new(context.context_.get()));
  SSL* session = made->session_.get();
  if (session == nullptr || SSL_set_fd(session, socket) != 1) return fail_openssl("cannot start TLS");
  if (context.pinned_) SSL_set_tlsext_host_name(session, kJoiningName);
  side == Side::kCalling ? SSL_set_connect_state(session) : SSL_set_accept_state(session);
  return made;
}

Result<TlsSession::Progress> TlsSession::shake_hands() {
  if (SSL_in_before(session_.get()) == 1 && SSL_is_server(session_.get()) == 0) offer_resumption(session_.get());
  ERR_clear_error();
  const int kind = SSL_get_error(session_.get(), SSL_do_handshake(session_.get()));
  if (kind == SSL_ERROR_NONE) {
    if (has_outlived_certificate(session_.get())) return std::unexpected(refused("its certificate has expired"));
    SSL_set0_wbio(session_.get(), appender_to(sealed_));
    return Progress::kDone;
  }
  if (!would_block(kind)) return std::unexpected(failure(kind));
  return kind == SSL_ERROR_WANT_READ ? Progress::kWantsToRead : Progress::kWantsToWrite;
}

std::optional<Certificate> TlsSession::peer() const {
  X509* certificate = SSL_get0_peer_certificate(session_.get());
  return certificate != nullptr ? std::optional(Certificate::share(certificate)) : std::nullopt;
}

Result<std::size_t> TlsSession::read(std::span<char> room) {
  ERR_clear_error();
  std::size_t filled = 0;
  while (!end_ && room.size() - filled >= kLeastReadRoom) {
    std::size_t count = 0;
    if (SSL_read_ex(session_.get(), &room[filled], room.size() - filled, &count) == 1) {
      filled += count;
      continue;
    }
    const int kind = SSL_get_error(session_.get(), 0);
    if (would_block(kind)) break;
    end_ = failure(kind);
  }
  keep_for_resumption(session_.get());
  if (filled == 0 && end_) return std::unexpected(*end_);
  return filled;
}

Result<std::size_t> TlsSession::write(std::string_view bytes) {
  if (sealed_from_ == 0) {
    ERR_clear_error();
    const std::string_view part = bytes.substr(0, kMostSealedAtOnce);
    sealed_.reserve(part.size() + part.size() / 256);
    if (SSL_write_ex(session_.get(), part.data(), part.size(), &sealed_from_) != 1)
      return std::unexpected(failure(SSL_get_error(session_.get(), 0)));
  }
  MUSTER_ASSIGN(const bool all_sent, send_sealed());
  return all_sent ? std::exchange(sealed_from_, 0) : 0;
}

Result<bool> TlsSession::send_sealed() {
  const std::string_view rest = std::string_view(sealed_).substr(sealed_sent_);
  const ssize_t count = ::send(SSL_get_rfd(session_.get()), rest.data(), rest.size(), MSG_NOSIGNAL);
  if (count < 0 && errno != EAGAIN && errno != EINTR) return fail(Errc::kUnreachable, std::strerror(errno));
  sealed_sent_ += std::max<ssize_t>(count, 0);
  if (sealed_sent_ < sealed_.size()) return false;
  sealed_.clear();
  sealed_.shrink_to_fit();
  sealed_sent_ = 0;
  return true;
}

void TlsSession::say_goodbye() {
  SSL_shutdown(session_.get());
  (void)send_sealed();
}

Error TlsSession::failure(int kind) const {
  const int system_error = errno;
  const int reason = ERR_GET_REASON(ERR_peek_last_error());
  const std::string words = take_openssl_reason();
  if (kind == SSL_ERROR_ZERO_RETURN) return {.code = Errc::kEnded, .cause = "the connection was closed"};
  if (kind == SSL_ERROR_SYSCALL) return {.code = Errc::kUnreachable, .cause = std::strerror(system_error)};
  switch (reason) {
    case SSL_R_UNEXPECTED_EOF_WHILE_READING: return {.code = Errc::kUnreachable, .cause = "the connection was closed"};
    case SSL_R_CERTIFICATE_VERIFY_FAILED:
      return refused(SSL_get_verify_result(session_.get()) == X509_V_ERR_CERT_HAS_EXPIRED
                         ? "its certificate has expired"
                         : "its certificate is from another cluster's authority");
    case SSL_R_SSLV3_ALERT_CERTIFICATE_EXPIRED: return refused("it finds that this host's certificate has expired");
    case SSL_R_TLSV1_ALERT_UNKNOWN_CA:
    case SSL_R_TLSV1_ALERT_DECRYPT_ERROR:
      return refused(is_joining(session_.get()) ? "its token is from another cluster"
                                                : "it belongs to another cluster");
    default: return {.code = Errc::kUnreachable, .cause = "TLS failed: " + words};
  }
}

}  // namespace muster::trust
