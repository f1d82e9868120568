#include "porter/https.h"

#include <curl/curl.h>

#include <memory>

#include <fmt/core.h>

#include "base/limits.h"
#include "base/text.h"
#include "base/version.h"
#include "courier/authorities.h"

namespace muster::porter {
namespace {

constexpr long kProviderPatienceSeconds = 15;

std::size_t take_body(const char* bytes, std::size_t size, std::size_t count, void* target) {
  auto& body = *static_cast<std::string*>(target);
  if (body.size() + size * count > limits::kMebibyte) return 0;
  body.append(bytes, size * count);
  return size * count;
}

}  // namespace

Result<HttpsReply> fetch(const HttpsRequest& request) {
  if (!request.url.starts_with("https://")) {
    return fail(Errc::kSystem, fmt::format("the identity provider's address {} has no TLS", in_quotes(request.url)),
                "have it name only https:// endpoints");
  }
  const std::unique_ptr<CURL, decltype(&::curl_easy_cleanup)> handle(::curl_easy_init(), ::curl_easy_cleanup);
  const std::unique_ptr<curl_slist, decltype(&::curl_slist_free_all)> headers(
      ::curl_slist_append(nullptr, "Accept: application/json"), ::curl_slist_free_all);
  if (!handle || !headers) return fail(Errc::kSystem, "libcurl could not be set up");
  if (!request.authorization.empty())
    ::curl_slist_append(headers.get(), ("Authorization: " + printable(request.authorization)).c_str());

  CURL* curl = handle.get();
  HttpsReply reply;
  ::curl_easy_setopt(curl, CURLOPT_URL, request.url.c_str());
  ::curl_easy_setopt(curl, CURLOPT_USERAGENT, fmt::format("muster/{}", version()).c_str());
  ::curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
  if (!request.form.empty()) ::curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request.form.c_str());
  ::curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);  // The process's own alarm must stand.
  ::curl_easy_setopt(curl, CURLOPT_TIMEOUT, kProviderPatienceSeconds);
  ::curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_body);
  ::curl_easy_setopt(curl, CURLOPT_WRITEDATA, &reply.body);
  courier::choose_authorities(curl);
  if (!request.ca_file.empty()) {
    ::curl_easy_setopt(curl, CURLOPT_CAINFO, request.ca_file.c_str());
    ::curl_easy_setopt(curl, CURLOPT_CAPATH, nullptr);
  }
  if (const CURLcode outcome = ::curl_easy_perform(curl); outcome != CURLE_OK) {
    return fail(Errc::kUnreachable,
                fmt::format("no answer from the identity provider at {}: {}", printable(request.url),
                            ::curl_easy_strerror(outcome)),
                "check issuer and ca_file in [web.oidc]");
  }
  ::curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &reply.status);
  return reply;
}

std::string percent_encode(std::string_view text) {
  const std::unique_ptr<char, decltype(&::curl_free)> encoded(
      ::curl_easy_escape(nullptr, std::string(text).c_str(), static_cast<int>(text.size())), ::curl_free);
  return encoded ? encoded.get() : "";
}

std::string encode_form(const FormFields& fields) {
  std::string form;
  for (const auto& [name, value] : fields)
    form += fmt::format("{}{}={}", form.empty() ? "" : "&", name, percent_encode(value));
  return form;
}

}  // namespace muster::porter
