#pragma once

#include <deque>
#include <random>
#include <span>

#include "base/system.h"
#include "conversation.h"
#include "wire/home.h"

namespace muster::rig {

// Users who submit jobs in turn, each over a connection that the kernel says is theirs. It needs root.
class Crowd {
 public:
  Crowd(wire::EventLoop& loop, wire::Home home, std::span<const Account> accounts);

  void submit(std::uint64_t count);

  [[nodiscard]] std::uint64_t submitted() const { return submitted_; }
  [[nodiscard]] std::uint64_t unanswered() const { return unsent_ + users_.size() - idle_.size(); }
  [[nodiscard]] JobId last_job() const { return last_job_; }

 private:
  struct User {
    Account account;
    Inheritance shell;
    std::optional<Conversation> conversation;
  };

  void send_more();
  [[nodiscard]] bool connect(User& user);
  void hear(std::uint32_t user, const wire::ReplyBody& reply);

  wire::EventLoop& loop_;
  wire::Home home_;
  std::deque<User> users_;
  std::deque<std::uint32_t> idle_;
  wire::Timer pause_;
  std::mt19937_64 random_{1};
  std::uint64_t unsent_ = 0;
  std::uint64_t serial_ = 0;
  std::uint64_t submitted_ = 0;
  JobId last_job_{};
};

}  // namespace muster::rig
