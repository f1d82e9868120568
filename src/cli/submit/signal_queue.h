#pragma once

#include <csignal>
#include <initializer_list>
#include <optional>

#include "base/fd.h"

namespace muster::cli {

// While it exists, the chosen signals wait on a descriptor in place of acting. Those that were ignored stay so.
class SignalQueue {
 public:
  struct Caught {
    int signal{};
    bool from_terminal{};  // So the whole process group has had it.
  };

  explicit SignalQueue(std::initializer_list<int> signals);
  SignalQueue(const SignalQueue&) = delete;
  SignalQueue& operator=(const SignalQueue&) = delete;
  ~SignalQueue();

  [[nodiscard]] int fd() const { return fd_.get(); }
  [[nodiscard]] std::optional<Caught> take();

 private:
  sigset_t earlier_mask_{};
  Fd fd_;
};

}  // namespace muster::cli
