#pragma once

#include <curl/curl.h>

namespace muster::courier {

// Those that SSL_CERT_FILE names, or else this host's. An archive's libcurl was built for another system, which keeps
// its authorities elsewhere.
void choose_authorities(CURL* curl);

}  // namespace muster::courier
