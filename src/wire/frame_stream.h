#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/fd.h"
#include "base/result.h"
#include "base/time.h"
#include "wire/transport.h"

namespace muster::wire {

// Messages over a non-blocking socket, each behind its length in four little-endian bytes.
// Memory grows only with the bytes that have arrived, never with what a length promises.
class FrameStream {
 public:
  explicit FrameStream(Fd socket, std::unique_ptr<Transport> transport = nullptr)
      : socket_(std::move(socket)), transport_(std::move(transport)) {}

  [[nodiscard]] int fd() const { return socket_.get(); }
  [[nodiscard]] const Transport* transport() const { return transport_.get(); }

  // For going on with plain bytes in place of messages.
  struct Parts {
    Fd socket;
    std::unique_ptr<Transport> transport;
    std::string unread;
    std::string unsent;
  };
  [[nodiscard]] Parts take_apart() &&;

  // Takes in one block of what has arrived. Errc::kUnreachable once the other end has closed.
  [[nodiscard]] Result<> read_some();

  // Whether that close was the network's doing, or a relay's, and not the wish of the program at the other end.
  [[nodiscard]] bool was_cut() const { return cut_; }

  // The next whole message, valid until the next read. Errc::kTooLarge for one over the limit.
  [[nodiscard]] Result<std::optional<std::string_view>> next();

  // A descriptor may travel with a message, and arrives no later than it.
  void queue(std::string_view message, Fd attached = {});

  // queue() and write_some() in one, sparing the message a copy if the socket takes it at once.
  [[nodiscard]] Result<> send(std::string_view message);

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

  [[nodiscard]] Result<std::size_t> receive_block(std::span<char> block);
  [[nodiscard]] Result<std::size_t> send_block();

  Fd socket_;
  std::unique_ptr<Transport> transport_;
  std::string input_;
  std::size_t consumed_ = 0;
  std::string output_;
  std::size_t sent_ = 0;
  std::vector<Attachment> attachments_;
  std::vector<Fd> received_;
  bool accepts_descriptors_ = false;
  bool cut_ = false;
};

}  // namespace muster::wire
