#pragma once

#include <sys/types.h>

#include <optional>

#include "model/errand.h"
#include "wire/channel.h"

namespace muster::controller {

// A muster-courier, started when there is an errand for it and let go soon after the last. One that hangs is killed.
class CourierLink {
 public:
  using Listener = std::function<void(const Receipt&)>;

  // `subject` is for `ps`.
  CourierLink(wire::EventLoop& loop, std::string subject) : loop_(loop), subject_(std::move(subject)), timer_(loop) {}

  [[nodiscard]] bool is_busy() const { return static_cast<bool>(listener_); }

  // Only while it is not busy. The listener is called once, from the loop.
  void send(const Errand& errand, Listener listener);

 private:
  [[nodiscard]] Result<> start();
  void give_up(std::string problem);
  void finish(const Receipt& receipt);

  wire::EventLoop& loop_;
  std::string subject_;
  Listener listener_;
  pid_t pid_ = 0;
  std::optional<wire::Channel> channel_;
  wire::Timer timer_;
};

}  // namespace muster::controller
