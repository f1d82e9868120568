#pragma once

#include <list>
#include <optional>

#include "network/call.h"

namespace muster::network {

// Connections to the controller whose commands have ended, kept for later ones. See Vouch::reusable.
class UsedConnections {
 public:
  static constexpr std::size_t kMost = 8;
  static constexpr Seconds kLongestKept = std::chrono::hours{1};

  UsedConnections(wire::EventLoop& loop, Seconds lifetime) : loop_(loop), lifetime_(lifetime) {}

  // Tells the controller that the command has ended.
  void keep(Call::Connection connection);

  // The latest of those that the controller has taken back.
  [[nodiscard]] std::optional<Call::Connection> take();

 private:
  struct Entry {
    explicit Entry(wire::EventLoop& loop) : expiry(loop) {}
    std::optional<wire::Channel> channel;
    std::string address;
    wire::Timer expiry;
    bool is_ready = false;
  };
  using Position = std::list<Entry>::iterator;

  void settle(Position entry);
  void drop(Position entry) { (entry->is_ready ? ready_ : ending_).erase(entry); }

  wire::EventLoop& loop_;
  Seconds lifetime_;
  std::list<Entry> ending_;  // Answers to the last command may still come over these.
  std::list<Entry> ready_;
};

}  // namespace muster::network
