#pragma once

#include <chrono>
#include <list>
#include <optional>
#include <string>

#include "base/ids.h"
#include "launch/handover.h"
#include "wire/channel.h"

namespace muster::agent {

// The supervisors that this agent has started. Starting one costs as much as a short job, so one is kept in reserve,
// and one whose job has ended stays for a moment, in case the same user has another. None ever serves a second user.
class SupervisorPool {
 public:
  static constexpr Seconds kLinger{2};
  static constexpr std::size_t kMostFree = 32;

  SupervisorPool(wire::EventLoop& loop, std::string program);

  [[nodiscard]] Result<> assign(Uid owner, const launch::Handover& attempt);

 private:
  using Clock = std::chrono::steady_clock;

  struct Supervisor {
    std::optional<wire::Channel> channel;
    std::optional<Uid> owner;
    std::list<Supervisor>* list{};  // The one below that holds it.
    Clock::time_point free_since;
  };
  using Place = std::list<Supervisor>::iterator;

  [[nodiscard]] Result<> start_one();
  [[nodiscard]] bool offer(Place supervisor, Uid owner, const launch::Handover& attempt);
  void set_free(Place supervisor);
  void dismiss_lingerers();

  wire::EventLoop& loop_;
  std::string program_;
  std::list<Supervisor> unused_;
  std::list<Supervisor> busy_;
  std::list<Supervisor> free_;  // The latest to finish comes first.
  wire::Timer restock_;
  wire::Timer dismissal_;
};

}  // namespace muster::agent
