#pragma once

#include <deque>
#include <set>
#include <vector>

#include "wire/step_messages.h"

namespace muster::supervisor {

// Those who watch a step with sattach, and what one who comes late is told first.
class Audience {
 public:
  class Member {
   public:
    Member() = default;
    Member(const Member&) = delete;
    Member& operator=(const Member&) = delete;
    virtual ~Member() = default;

    // TasksFinished comes last, and the Audience is then gone.
    virtual void hear(wire::ToSrun news) = 0;
  };

  Audience() = default;
  Audience(const Audience&) = delete;
  Audience& operator=(const Audience&) = delete;
  ~Audience();

  void join(Member& member);
  void leave(Member& member) { members_.erase(&member); }

  void show(std::uint32_t rank, bool is_error, std::string_view bytes);
  void tell(const wire::TaskExited& task);

 private:
  std::set<Member*> members_;
  std::deque<wire::Output> recent_;
  std::size_t recent_bytes_ = 0;
  std::vector<wire::TaskExited> exits_;
};

}  // namespace muster::supervisor
