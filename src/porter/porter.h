#pragma once

#include <list>
#include <optional>

#include "porter/permits.h"
#include "wire/channel.h"
#include "wire/home.h"

namespace muster::porter {

// Forks a process for each connection that musterd passes on, and keeps the counts that limit them. It reads nothing
// from those connections, so no password or secret is in the memory that the next process inherits.
class Porter {
 public:
  // Stops the loop when musterd hangs up.
  Porter(wire::EventLoop& loop, wire::Home home, Fd daemon);

 private:
  struct Child {
    Uid counts_against{};  // The caller, and once it keeps a worker, that worker's user.
    bool keeps_worker{};
    std::optional<wire::Channel> channel;
  };

  [[nodiscard]] Result<> fork_for(Fd& connection);
  [[nodiscard]] Result<> judge(Child& child, std::string_view request_bytes);
  [[nodiscard]] std::size_t count(Uid uid, bool keeping_workers) const;

  wire::EventLoop& loop_;
  wire::Home home_;
  Throttle throttle_;
  std::list<Child> children_;
  std::optional<wire::Channel> daemon_;
};

}  // namespace muster::porter
