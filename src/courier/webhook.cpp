#include "courier/webhook.h"

#include <curl/curl.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <memory>

#include <fmt/core.h>

#include "base/files.h"
#include "base/limits.h"
#include "base/saved_text.h"
#include "base/text.h"
#include "base/version.h"
#include "courier/authorities.h"

namespace muster::courier {
namespace {

constexpr std::size_t kLongestAnswer = 40;

using Handle = std::unique_ptr<CURL, decltype(&::curl_easy_cleanup)>;
using Headers = std::unique_ptr<curl_slist, decltype(&::curl_slist_free_all)>;

// Stops at more than any chat service answers, by when the status is known.
std::size_t take_answer(const char* bytes, std::size_t size, std::size_t count, void* target) {
  auto& answer = *static_cast<std::string*>(target);
  answer.append(bytes, size * count);
  return answer.size() > limits::kListBytes ? 0 : size * count;
}

// Slack answers with a word such as channel_is_archived. Anything else might repeat the address.
std::string reason_in(std::string_view answer, std::string_view url) {
  const std::string_view word = trim(answer);
  const auto is_plain = [](char c) { return (c >= 'a' && c <= 'z') || c == '_'; };
  const bool safe = word.size() <= kLongestAnswer && std::ranges::all_of(word, is_plain) && !url.contains(word);
  return safe ? fmt::format(" ({})", word) : "";
}

Receipt judge_answer(CURL* curl, long status, std::string_view reason) {
  if (status / 100 == 2) return {};
  curl_off_t pause = 0;
  ::curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &pause);
  return {.problem = fmt::format("the server answered {}{}{}", status, reason,
                                 status / 100 == 3 ? "; redirects are not followed, so give the final address" : ""),
          .hopeless = status < 500 && status != 408 && status != 429,
          .pause = Seconds{pause}};
}

Receipt post(const std::string& url, const std::string& json, Seconds time_limit) {
  const Handle handle(::curl_easy_init(), ::curl_easy_cleanup);
  const Headers headers(::curl_slist_append(nullptr, "Content-Type: application/json"), ::curl_slist_free_all);
  if (!handle || !headers) return {.problem = "libcurl could not be set up"};
  CURL* curl = handle.get();
  std::string answer;
  ::curl_easy_setopt(curl, CURLOPT_URL, url.c_str());
  ::curl_easy_setopt(curl, CURLOPT_USERAGENT, fmt::format("muster/{}", version()).c_str());
  ::curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
  ::curl_easy_setopt(curl, CURLOPT_POSTFIELDS, json.c_str());
  ::curl_easy_setopt(curl, CURLOPT_TIMEOUT, static_cast<long>(time_limit.count()));
  ::curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_answer);
  ::curl_easy_setopt(curl, CURLOPT_WRITEDATA, &answer);
  choose_authorities(curl);
  const CURLcode outcome = ::curl_easy_perform(curl);
  long status = 0;
  ::curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
  // Not libcurl's longer message, which names parts of the address.
  if (status < 200) return {.problem = fmt::format("no answer from the server: {}", ::curl_easy_strerror(outcome))};
  return judge_answer(curl, status, reason_in(answer, url));
}

}  // namespace

std::string compose_post(std::string_view text) {
  std::string json = R"({"text":")";
  for (const char c : printable(text)) {
    switch (c) {
      case '&': json += "&amp;"; break;
      case '<': json += "&lt;"; break;
      case '>': json += "&gt;"; break;
      case '"': json += R"(\")"; break;
      case '\\': json += R"(\\)"; break;
      // Services that ignore "mrkdwn" would take @all for a mention and [this](that) for a link.
      case '@': json += "@\\u200b"; break;
      case '(': json += json.ends_with(']') ? "\\u200b(" : "("; break;
      default: json += c;
    }
  }
  return json + R"(","mrkdwn":false,"unfurl_links":false,"unfurl_media":false})";
}

Result<std::string> read_url(const std::string& path) {
  MUSTER_ASSIGN(const Fd file, open_file(path, O_RDONLY));
  if (struct stat status{}; ::fstat(file.get(), &status) == 0 && (status.st_mode & (S_IROTH | S_IWOTH)) != 0) {
    return fail(Errc::kDenied, fmt::format("{} is open to every user", in_quotes(path)), "run `chmod 600` on it");
  }
  MUSTER_ASSIGN(std::string bytes, read_all(file.get(), limits::kListBytes, in_quotes(path)));
  std::string url(trim(clean_saved_text(std::move(bytes)).text));
  const std::string scheme = to_lower(cut(url, '/').first);
  if ((scheme != "https:" && scheme != "http:") || url.contains(' ') || printable(url) != url) {
    return fail(Errc::kBadValue, fmt::format("{} does not hold a webhook's address", in_quotes(path)),
                "it must have one line, which starts with https:// or http://");
  }
  return url;
}

Receipt deliver_post(const Errand& errand) {
  const Result<std::string> url = read_url(errand.url_file);
  if (!url) return {.problem = describe(url.error())};
  return post(*url, compose_post(errand.notice.subject), errand.time_limit);
}

}  // namespace muster::courier
