#include "web/front/tls.h"

#include <fcntl.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

#include "base/files.h"
#include "base/text.h"
#include "trust/openssl.h"

namespace muster::web {
namespace {

class BrowserSession final : public wire::Transport {
 public:
  explicit BrowserSession(trust::Owned<SSL, SSL_free> session) : session_(std::move(session)) {}

  Result<std::size_t> read(std::span<char> room) override {
    ERR_clear_error();
    std::size_t count = 0;
    return SSL_read_ex(session_.get(), room.data(), room.size(), &count) == 1 ? count : nothing_moved();
  }

  Result<std::size_t> write(std::string_view bytes) override {
    ERR_clear_error();
    std::size_t count = 0;
    return SSL_write_ex(session_.get(), bytes.data(), bytes.size(), &count) == 1 ? count : nothing_moved();
  }

  void say_goodbye() override { SSL_shutdown(session_.get()); }

 private:
  Result<std::size_t> nothing_moved() {
    const int kind = SSL_get_error(session_.get(), 0);
    if (kind == SSL_ERROR_WANT_READ || kind == SSL_ERROR_WANT_WRITE) return 0;
    return fail(kind == SSL_ERROR_ZERO_RETURN ? Errc::kEnded : Errc::kUnreachable,
                "TLS failed: " + trust::take_openssl_reason());
  }

  trust::Owned<SSL, SSL_free> session_;
};

std::unexpected<Error> unusable(const std::string& path, std::string remedy) {
  return fail(Errc::kBadValue, "cannot use " + in_quotes(path) + ": " + trust::take_openssl_reason(),
              std::move(remedy));
}

}  // namespace

Result<ServerTls> ServerTls::load(const std::string& certificate_file, const std::string& key_file) {
  MUSTER_TRY(open_file(certificate_file, O_RDONLY));  // For a plainer message than OpenSSL's.
  MUSTER_TRY(open_file(key_file, O_RDONLY));
  ServerTls made;
  made.context_.reset(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  SSL_CTX* context = made.context_.get();
  if (context == nullptr) return trust::fail_openssl("cannot start TLS");
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  SSL_CTX_set_cipher_list(context, "ECDHE+AESGCM:ECDHE+CHACHA20");
  SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);  // Tickets resume a session, and cost no memory.
  SSL_CTX_set_mode(context,
                   SSL_MODE_RELEASE_BUFFERS | SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
  SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return 0; });  // Or it asks the terminal.
  if (SSL_CTX_use_certificate_chain_file(context, certificate_file.c_str()) != 1)
    return unusable(certificate_file, "give a PEM file with the server's certificate first");
  if (SSL_CTX_use_PrivateKey_file(context, key_file.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(context) != 1)
    return unusable(key_file, "give that certificate's key, in PEM and with no passphrase");
  return made;
}

std::unique_ptr<wire::Transport> ServerTls::answer(int socket) const {
  trust::Owned<SSL, SSL_free> session(SSL_new(context_.get()));
  if (!session || SSL_set_fd(session.get(), socket) != 1) return nullptr;
  SSL_set_accept_state(session.get());
  return std::make_unique<BrowserSession>(std::move(session));
}

}  // namespace muster::web
