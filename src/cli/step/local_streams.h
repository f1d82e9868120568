#pragma once

#include <termios.h>

#include <csignal>
#include <deque>
#include <optional>
#include <string>

#include "wire/step_messages.h"

// srun's own streams and signals. Other processes share the streams, so they are never made non-blocking.
namespace muster::cli {

// Output in the order it came. Writing never waits, so that signals are heeded behind a full pipe.
class OutputQueue {
 public:
  void push(int fd, std::string bytes);

  // Writes what there is room for. After an error that descriptor's output is dropped; kEnded is a closed pipe.
  [[nodiscard]] Result<> write_some();
  void discard();

  [[nodiscard]] bool empty() const { return chunks_.empty(); }
  [[nodiscard]] bool full() const;

  // The descriptor to wait for; -1 if there is none.
  [[nodiscard]] int blocked_on() const { return empty() ? -1 : chunks_.front().fd; }

 private:
  struct Chunk {
    int fd{};
    std::string bytes;
    std::size_t written{};
  };

  std::deque<Chunk> chunks_;
  std::size_t size_ = 0;
  std::vector<int> broken_;
};

// Whether reading would stop this process, because the descriptor is a terminal and this is a background job.
[[nodiscard]] bool in_background_of(int fd);

// Of standard input; absent if that is no terminal.
[[nodiscard]] std::optional<wire::WindowSize> window_size();

// Lets every key through to the remote terminal, for as long as it exists.
class RawMode {
 public:
  RawMode();
  RawMode(const RawMode&) = delete;
  RawMode& operator=(const RawMode&) = delete;
  ~RawMode();

 private:
  termios before_{};
  bool changed_ = false;
};

// Takes over the signals that srun acts on, for as long as it exists.
class SignalInbox {
 public:
  SignalInbox();
  SignalInbox(const SignalInbox&) = delete;
  SignalInbox& operator=(const SignalInbox&) = delete;
  ~SignalInbox();

  [[nodiscard]] int fd() const { return fd_.get(); }
  [[nodiscard]] std::optional<int> take() const;

 private:
  sigset_t before_{};
  Fd fd_;
};

}  // namespace muster::cli
