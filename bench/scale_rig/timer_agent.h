#pragma once

#include <chrono>
#include <map>

#include "agent/controller_link.h"
#include "agent/decisions.h"
#include "conversation.h"

namespace muster::rig {

using Clock = std::chrono::steady_clock;

// A host's agent with no processes. Its link and its decisions are the real agent's, and it reports as often.
class TimerAgent {
 public:
  struct Handlers {
    std::function<void(TimerAgent&, const Job&)> on_script;  // Call finish() when it is to end.
    wire::Handler on_script_end;
  };

  // Over TLS if there is an uplink. The handlers must outlast it.
  TimerAgent(wire::EventLoop& loop, const wire::Home& home, std::uint32_t number, std::optional<network::Uplink> uplink,
             const Handlers& handlers);

  void connect();
  void finish(AttemptKey key);

  // Call it each second.
  void make_round(Clock::time_point now);

  [[nodiscard]] std::uint32_t welcomes() const { return welcomes_; }
  [[nodiscard]] std::size_t busy_gpus() const;

 private:
  struct Run {
    Uid uid{};
    std::vector<std::uint32_t> gpus;
    Clock::time_point start;
    bool has_script{};
    bool sampled{};
    std::optional<TimePoint> end;
  };

  [[nodiscard]] AgentHello hello() const;
  void welcomed();
  void obey(const Order& order);
  void launch(const Launch& order);
  void report_end(AttemptKey key);
  void send_sample(Clock::time_point now);
  void recheck();
  void check_host();
  void fetch_requirements(wire::FrameStream stream);

  wire::EventLoop& loop_;
  const wire::Home& home_;
  std::uint32_t number_;
  std::vector<std::string> gpu_ids_;
  std::optional<network::Uplink> uplink_;
  const Handlers& handlers_;
  std::optional<agent::ControllerLink> link_;
  std::map<AttemptKey, Run> runs_;
  std::unique_ptr<network::Call> doctors_call_;
  std::optional<Conversation> doctor_;
  Clock::time_point last_sample_;
  Clock::time_point next_check_ = Clock::time_point::max();
  std::uint32_t welcomes_ = 0;
};

}  // namespace muster::rig
