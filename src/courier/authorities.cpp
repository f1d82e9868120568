#include "courier/authorities.h"

#include "base/files.h"
#include "base/system.h"

namespace muster::courier {

void choose_authorities(CURL* curl) {
  if (const auto chosen = environment_value("SSL_CERT_FILE"); chosen && !chosen->empty()) {
    ::curl_easy_setopt(curl, CURLOPT_CAINFO, std::string(*chosen).c_str());
    return;
  }
  for (const char* bundle :
       {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem"}) {
    if (!path_exists(bundle)) continue;
    ::curl_easy_setopt(curl, CURLOPT_CAINFO, bundle);
    return;
  }
}

}  // namespace muster::courier
