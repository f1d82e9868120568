#pragma once

#include <optional>
#include <string>

#include "files/messages.h"
#include "web/http/exchange.h"
#include "web/worker/child.h"
#include "wire/frame_stream.h"

namespace muster::web {

// One run of muster-files, here or inside a job, on behalf of one exchange.
class FileCall {
 public:
  explicit FileCall(Exchange& exchange) : exchange_(exchange) {}
  FileCall(const FileCall&) = delete;
  FileCall& operator=(const FileCall&) = delete;
  ~FileCall();

  // Passes on the exchange's body too, if the request has content.
  template <class Answer>
  [[nodiscard]] Result<Answer> ask(const files::Request& request, const std::optional<std::string>& job) {
    MUSTER_ASSIGN(files::Reply reply, converse(request, job));
    if (auto* answer = std::get_if<Answer>(&reply)) return std::move(*answer);
    if (auto* error = std::get_if<Error>(&reply)) return std::unexpected(std::move(*error));
    return fail(Errc::kSystem, "muster-files gave an answer that this release does not know", "upgrade this host");
  }

  // After a Download, and once the response has begun.
  [[nodiscard]] Result<> pass_on_content();

 private:
  [[nodiscard]] Result<files::Reply> converse(const files::Request& request, const std::optional<std::string>& job);
  [[nodiscard]] Result<> await_greeting();
  [[nodiscard]] Result<> send(std::string_view frame);
  [[nodiscard]] Result<> send_body();
  [[nodiscard]] Result<std::string_view> receive();
  [[nodiscard]] std::unexpected<Error> broken_off() const;

  Exchange& exchange_;
  std::optional<Child> child_;
  std::optional<wire::FrameStream> frames_;
};

}  // namespace muster::web
