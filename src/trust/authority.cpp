#include "trust/authority.h"

#include <openssl/x509v3.h>

#include "base/files.h"
#include "base/limits.h"
#include "base/system.h"
#include "trust/openssl.h"
#include "trust/secrets.h"

namespace muster::trust {
namespace {

constexpr std::chrono::years kAuthorityLifetime{50};

std::string key_file(const std::string& folder) { return folder + "/authority.key"; }
std::string certificate_file(const std::string& folder) { return folder + "/authority.crt"; }

struct Subject {
  std::string_view name;
  Holder holder{};
  Key key;
  TimePoint expiry;
};

// With a type of string named outright, OpenSSL does not hold a name to 64 characters.
bool add_name(X509* certificate, int part, std::string_view text) {
  return X509_NAME_add_entry_by_NID(X509_get_subject_name(certificate), part, V_ASN1_UTF8STRING, unsigned_bytes(text),
                                    static_cast<int>(text.size()), -1, 0) == 1;
}

bool add_extension(X509* certificate, int kind, const char* value) {
  const Owned<X509_EXTENSION, X509_EXTENSION_free> extension(X509V3_EXT_nconf_nid(nullptr, nullptr, kind, value));
  return extension && X509_add_ext(certificate, extension.get(), -1) == 1;
}

bool add_uses(X509* certificate, Holder holder) {
  const bool signs = holder == Holder::kAuthority;
  return add_extension(certificate, NID_basic_constraints,
                       signs ? "critical,CA:TRUE,pathlen:0" : "critical,CA:FALSE") &&
         add_extension(certificate, NID_key_usage, signs ? "critical,keyCertSign" : "critical,digitalSignature");
}

// It is valid from 1970, so that a host whose clock is behind can join and be told so. With no issuer it signs itself.
Result<Certificate> sign(const Subject& subject, const Key& signer, X509* issuer) {
  Certificate made(X509_new());
  X509* draft = made.get();
  const std::time_t expiry = std::chrono::ceil<Seconds>(subject.expiry).time_since_epoch().count();
  const bool done = draft != nullptr && X509_set_version(draft, X509_VERSION_3) == 1 &&
                    ASN1_INTEGER_set_uint64(X509_get_serialNumber(draft), random_bits() | 1U) == 1 &&
                    add_name(draft, NID_organizationalUnitName, name_of(subject.holder)) &&
                    add_name(draft, NID_commonName, subject.name) &&
                    X509_set_issuer_name(draft, X509_get_subject_name(issuer != nullptr ? issuer : draft)) == 1 &&
                    ASN1_TIME_set(X509_getm_notBefore(draft), 0) != nullptr &&
                    ASN1_TIME_set(X509_getm_notAfter(draft), expiry) != nullptr &&
                    X509_set_pubkey(draft, subject.key.get()) == 1 && add_uses(draft, subject.holder) &&
                    X509_sign(draft, signer.get(), EVP_sha256()) > 0;
  if (!done) return fail_openssl("cannot make a certificate");
  return made;
}

Result<std::pair<Key, Certificate>> read_pair(const std::string& folder) {
  MUSTER_ASSIGN(const std::string key_text, read_file(key_file(folder), limits::kListBytes));
  MUSTER_ASSIGN(const std::string certificate_text, read_file(certificate_file(folder), limits::kListBytes));
  MUSTER_ASSIGN(Key key, Key::read_private(key_text));
  MUSTER_ASSIGN(Certificate certificate, Certificate::read(certificate_text));
  if (X509_check_private_key(certificate.get(), key.get()) != 1) return fail_openssl("its two files do not match");
  return std::pair(std::move(key), std::move(certificate));
}

}  // namespace

Authority::Authority(Key key, Certificate certificate)
    : key_(std::move(key)), certificate_(std::move(certificate)), sealing_key_(digest(key_.private_text())) {}

Result<Authority> Authority::create(const std::string& folder) {
  MUSTER_ASSIGN(const Key key, Key::generate());
  const Subject itself{
      .name = "Muster", .holder = Holder::kAuthority, .key = key, .expiry = current_time() + kAuthorityLifetime};
  MUSTER_ASSIGN(const Certificate certificate, sign(itself, key, nullptr));
  return install(folder, key, certificate);
}

Result<Authority> Authority::install(const std::string& folder, const Key& key, const Certificate& certificate) {
  MUSTER_TRY(make_folders(folder, 0700));
  // The certificate comes last: until it is there, nothing can have been issued.
  MUSTER_TRY(replace_file(key_file(folder), key.private_text(), 0600));
  MUSTER_TRY(replace_file(certificate_file(folder), certificate.text(), 0644));
  return load(folder);
}

Result<Authority> Authority::load(const std::string& folder) {
  if (!path_exists(certificate_file(folder))) {
    return fail(Errc::kNotFound, "the cluster has no certificate authority yet",
                "run `muster init` on the controller's host");
  }
  auto pair = read_pair(folder);
  if (!pair) {
    return fail(Errc::kSystem, "the certificate authority in " + folder + " is unusable: " + pair.error().cause,
                "put that folder back from a backup");
  }
  return Authority(std::move(pair->first), std::move(pair->second));
}

Result<Certificate> Authority::issue(std::string_view host, const Key& key, TimePoint expiry) const {
  return sign({.name = host, .holder = Holder::kHost, .key = key, .expiry = expiry}, key_, certificate_.get());
}

Result<Credentials> Authority::credentials_for_controller() const {
  MUSTER_ASSIGN(const Key key, Key::generate());
  const Subject controller{
      .name = "controller", .holder = Holder::kController, .key = key, .expiry = certificate_.expiry()};
  MUSTER_ASSIGN(Certificate issued, sign(controller, key_, certificate_.get()));
  return Credentials{.key = key, .certificate = std::move(issued), .authority = certificate_};
}

std::string Authority::seal(std::string_view subject) const { return keyed_digest(sealing_key_, subject); }

}  // namespace muster::trust
