#pragma once

#include <poll.h>

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/fd.h"
#include "base/result.h"
#include "base/time.h"
#include "wire/transport.h"

namespace muster::web {

using Patience = std::optional<Milliseconds>;  // None waits for ever.

inline constexpr std::size_t kBlockBytes = 65'536;

// Bytes to and from a socket, TLS over a socket, or two pipes, for one thread. The process must ignore SIGPIPE.
// Every failure is Errc::kUnreachable, a lapse of patience included.
class Stream {
 public:
  explicit Stream(Fd socket, std::unique_ptr<wire::Transport> transport = nullptr);
  Stream(Fd input, Fd output);

  [[nodiscard]] int input_fd() const { return input_.get(); }
  [[nodiscard]] int output_fd() const { return output_ ? output_.get() : input_.get(); }

  // What has come and has not been consumed. While there is any, input_fd() need not be readable.
  [[nodiscard]] std::string_view unread() const { return std::string_view(buffer_).substr(consumed_); }
  void consume(std::size_t count);

  // Adds to unread() what has come by now, if anything. False at the end.
  [[nodiscard]] Result<bool> take_in();

  // The same, but waits for something.
  [[nodiscard]] Result<bool> fill(Patience patience);

  // Sends what can go now, and says how much. After a zero, the next call must begin with the same bytes.
  [[nodiscard]] Result<std::size_t> write_some(std::string_view bytes);

  // `patience` is for each stall, not for the whole.
  [[nodiscard]] Result<> write(std::string_view bytes, Patience patience);

  // Makes every wait fail once the other end of `fd` has closed; -1 undoes that.
  void give_up_with(int fd) { companion_ = fd; }

  // Sends no more, and lets the other end finish for a moment: a close with bytes unread could lose it the reply.
  void close_gently();

 private:
  [[nodiscard]] Result<> await(int fd, short events, Patience patience) const;

  Fd input_;
  Fd output_;  // Empty for a socket.
  std::unique_ptr<wire::Transport> transport_;
  std::string buffer_;
  std::size_t consumed_ = 0;
  int companion_ = -1;
};

// poll(), taken up again after a signal. Whether anything is ready.
bool wait_for_any(std::span<pollfd> watched, Patience patience);

// Copies in both directions until either ends.
void splice_streams(Stream& a, Stream& b);

}  // namespace muster::web
