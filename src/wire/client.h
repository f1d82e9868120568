#pragma once

#include <optional>

#include "wire/frame_stream.h"
#include "wire/home.h"
#include "wire/messages.h"

namespace muster::wire {

inline constexpr Seconds kConnectPatience{10};
inline constexpr Seconds kReplyPatience{60};

// A command's connection to the controller. Errc::kUnreachable means that it is lost and a new one is needed.
class Client {
 public:
  // Waits for a controller that is restarting, but not for a cluster that is down.
  [[nodiscard]] static Result<Client> connect(Milliseconds patience = kConnectPatience);
  [[nodiscard]] static Result<Client> connect(const Home& home, Milliseconds patience);

  template <class Question>
  [[nodiscard]] Result<typename Question::Reply> call(Question question,
                                                      std::optional<Milliseconds> patience = kReplyPatience) {
    MUSTER_TRY(send(std::move(question)));
    return receive<typename Question::Reply>(patience);
  }

  // The halves of call(), for a command that waits on fd() among other things.
  [[nodiscard]] Result<> send(RequestBody body);

  // The answer to the latest request. Errc::kBusy is the controller's word; Errc::kUnreachable also covers silence.
  template <class Answer>
  [[nodiscard]] Result<Answer> receive(std::optional<Milliseconds> patience = kReplyPatience) {
    MUSTER_ASSIGN(ReplyBody body, receive_body(patience));
    if (auto* answer = std::get_if<Answer>(&body)) return std::move(*answer);
    return unexpected_reply();
  }

  // Receives a page, and sends `query` for the next, if there is one, first: the controller then fills that while
  // this one is decoded.
  [[nodiscard]] Result<JobPage> receive_page_and_ask_on(ListJobs query);

  [[nodiscard]] int fd() const { return stream_.fd(); }

 private:
  explicit Client(Fd socket) : stream_(std::move(socket)) {}
  [[nodiscard]] Result<ReplyBody> receive_body(std::optional<Milliseconds> patience);
  [[nodiscard]] static std::unexpected<Error> unexpected_reply();

  FrameStream stream_;
  std::uint64_t serial_ = 0;
};

}  // namespace muster::wire
