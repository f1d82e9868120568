#pragma once

#include <chrono>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "wire/channel.h"
#include "wire/messages.h"

namespace muster::controller {

// The connections of the hosts' agents.
class Agents {
 public:
  struct Handlers {
    std::function<void(const std::string& host, Report)> on_report;  // This and on_lost must lead to allow_reports().
    std::function<std::optional<Result<Payload>>(const Job&)> load_payload;  // Absent until resume().
    std::function<void(const Job&)> expect_payload;                          // For the launches behind one that waits.
    std::function<void(const std::string& host)> on_lost;  // Closed, or silent for several heartbeats.
    std::function<bool()> may_send;  // Never again once the lease has ended, as when a frozen leader wakes.
  };

  Agents(wire::EventLoop& loop, Handlers handlers);

  // Replaces any earlier connection of the host.
  void attach(const std::string& host, wire::FrameStream stream);
  void welcome(const std::string& host, const wire::Reply& reply);

  // Orders wait here while the link is full, so that many launches of a large script do not each hold a copy.
  void send(const std::string& host, Order order);

  // The same for many orders, with each host's in one write.
  void queue(const std::string& host, Order order);
  void flush();

  // Goes on with the orders that have waited for a payload.
  void resume();

  // Reports are handed over as they come, until that has taken this long. The others wait for the next call, in order.
  void allow_reports(std::chrono::microseconds slice);

  // While a report has waited this long, or soon after this many have waited at once, most samples are passed over.
  static constexpr std::size_t kCrowd = 128;
  Milliseconds crowded_after{250};

  [[nodiscard]] bool has_waiting_reports() const { return !holding_reports_.empty(); }

  // Drops the hosts that have been silent too long. It calls itself every kHeartbeatInterval.
  void count_beat();

  [[nodiscard]] bool has(const std::string& host) const { return links_.contains(host); }
  [[nodiscard]] std::vector<std::string> hosts() const;
  void drop(const std::string& host, std::string_view why);

  // Closes them all without a call to on_lost. Each agent comes back and says again what it has.
  void drop_all() { links_.clear(); }

 private:
  using Clock = std::chrono::steady_clock;

  struct Link {
    std::unique_ptr<wire::Channel> channel;
    std::deque<Order> orders;
    std::optional<std::string> held_report;  // The link is not read while it has one.
    Clock::time_point sampled;               // When its last sample was taken in.
    bool welcomed = false;
    bool awaits_payload = false;
    int silent_beats = 0;
  };

  void receive(const std::string& host, std::string_view bytes);
  [[nodiscard]] bool sheds(Link& link, std::string_view bytes);
  void hand_over(const std::string& host, std::string_view bytes);
  void send_waiting(const std::string& host);
  void await_payloads(const std::string& host, Link& link);

  wire::EventLoop& loop_;
  Handlers handlers_;
  wire::Timer beat_;
  std::unordered_map<std::string, Link> links_;
  std::vector<std::string> unflushed_;
  std::vector<std::string> awaiting_payloads_;
  std::deque<std::pair<std::string, Clock::time_point>> holding_reports_;
  Clock::duration slice_left_{};
  Clock::time_point crowded_until_;
};

}  // namespace muster::controller
