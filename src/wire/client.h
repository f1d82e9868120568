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

  // Where the leader can change, a question that is safe to repeat is asked again if its answer is lost.
  template <class Question>
  [[nodiscard]] Result<typename Question::Reply> call(Question question,
                                                      std::optional<Milliseconds> patience = kReplyPatience) {
    MUSTER_TRY(send(std::move(question)));
    return expect<typename Question::Reply>(await_answer(patience));
  }

  // The halves of call(), for a command that waits on fd() among other things.
  [[nodiscard]] Result<> send(RequestBody body);

  // The answer to the latest request. Errc::kBusy is the controller's word; Errc::kUnreachable also covers silence.
  template <class Answer>
  [[nodiscard]] Result<Answer> receive(std::optional<Milliseconds> patience = kReplyPatience) {
    return expect<Answer>(receive_body(patience));
  }

  // Receives a page, and sends `query` for the next, if there is one, first: the controller then fills that while
  // this one is decoded.
  [[nodiscard]] Result<JobPage> receive_page_and_ask_on(ListJobs query);

  [[nodiscard]] int fd() const { return stream_.fd(); }

 private:
  Client(Home home, Fd socket) : home_(std::move(home)), stream_(std::move(socket)) {}

  template <class Answer>
  [[nodiscard]] static Result<Answer> expect(Result<ReplyBody> body) {
    if (!body) return std::unexpected(std::move(body).error());
    if (auto* answer = std::get_if<Answer>(&*body)) return std::move(*answer);
    return unexpected_reply();
  }

  [[nodiscard]] Result<> send_latest();
  [[nodiscard]] Result<> reconnect();
  [[nodiscard]] bool can_repeat();
  [[nodiscard]] Result<std::string_view> await_message(std::optional<Milliseconds> patience);
  [[nodiscard]] Result<ReplyBody> await_answer(std::optional<Milliseconds> patience);
  [[nodiscard]] Result<ReplyBody> receive_body(std::optional<Milliseconds> patience);
  [[nodiscard]] static std::unexpected<Error> unexpected_reply();

  Home home_;
  FrameStream stream_;
  std::uint64_t serial_ = 0;
  std::string latest_;  // The latest request, encoded.
  int repeats_ = 0;     // Of that.
};

}  // namespace muster::wire
