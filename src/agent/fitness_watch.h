#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>

#include "model/checkup.h"
#include "wire/channel.h"
#include "wire/event_loop.h"
#include "wire/home.h"

namespace muster::agent {

// Has the host checked from time to time, in another process, so that a hung mount cannot hang the agent.
class FitnessWatch {
 public:
  using Reporter = std::function<void(const Checkup&)>;

  FitnessWatch(wire::EventLoop& loop, wire::Home home, std::string host, Reporter report);

  // Starts a round now, or straight after the one that is under way. The first call starts the periodic ones too.
  void recheck();

  [[nodiscard]] const std::optional<Checkup>& latest() const { return latest_; }

 private:
  void start_round();
  void allow(Seconds time);
  void hear(std::string_view bytes);
  void conclude(Checkup checkup, Seconds pause);
  void give_up(const Error& error);
  void end_round();

  wire::EventLoop& loop_;
  wire::Home home_;
  std::string host_;
  Reporter report_;
  std::optional<Checkup> latest_;
  std::string logged_failures_;

  // Open for as long as the round's process lives, so that one that cannot be killed gets no successor.
  std::optional<wire::Channel> doctor_;
  pid_t doctor_pid_{};
  bool concluded_{};
  bool asked_{};      // Since the last round began.
  bool was_asked_{};  // For the last round.
  Milliseconds pause_{};
  wire::Timer timer_;  // The round's deadline, or the start of the next.
};

}  // namespace muster::agent
