#pragma once

#include <deque>
#include <optional>
#include <string>
#include <string_view>

#include "base/fd.h"
#include "base/result.h"
#include "base/time.h"

namespace muster::wire {

// Messages over a non-blocking socket, each behind its length in four little-endian bytes.
// Memory grows only with the bytes that have arrived, never with what a length promises.
class FrameStream {
 public:
  explicit FrameStream(Fd socket) : socket_(std::move(socket)) {}

  [[nodiscard]] int fd() const { return socket_.get(); }

  // Takes in one block of what has arrived. Errc::kUnreachable once the other end has closed.
  [[nodiscard]] Result<> read_some();

  // The next whole message, valid until the next read. Errc::kTooLarge for one over the limit.
  [[nodiscard]] Result<std::optional<std::string_view>> next();

  // A descriptor may travel with a message, and arrives no later than it.
  void queue(std::string_view message, Fd attached = {});

  // Sends as much as the socket takes.
  [[nodiscard]] Result<> write_some();
  void discard_unsent();

  // Descriptors from the other end are dropped unless this is called first.
  void accept_descriptors() { accepts_descriptors_ = true; }
  [[nodiscard]] Fd take_descriptor();

  [[nodiscard]] std::size_t unsent_bytes() const { return output_.size() - sent_; }
  [[nodiscard]] std::size_t unread_bytes() const { return input_.size() - consumed_; }

  // For callers with no event loop. Errc::kBusy if the time passes first.
  [[nodiscard]] Result<> flush(std::optional<Milliseconds> patience);
  [[nodiscard]] Result<std::string_view> receive(std::optional<Milliseconds> patience);

 private:
  struct Attachment {
    std::size_t offset;  // Of its message in output_.
    Fd fd;
  };

  Fd socket_;
  std::string input_;
  std::size_t consumed_ = 0;
  std::string output_;
  std::size_t sent_ = 0;
  std::deque<Attachment> attachments_;
  std::deque<Fd> received_;
  bool accepts_descriptors_ = false;
};

}  // namespace muster::wire
