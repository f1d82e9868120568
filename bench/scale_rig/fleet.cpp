#include "fleet.h"

#include <algorithm>

#include "base/files.h"
#include "network/tcp.h"
#include "site.h"

namespace muster::rig {
namespace {

constexpr Milliseconds kTick{2};
constexpr Milliseconds kLongestCatchingUp{250};

}  // namespace

wire::Home home_of_host(const wire::Home& controller, std::uint32_t host) {
  return {controller.path + "/joined/" + host_name(host)};
}

Fleet::Fleet(wire::EventLoop& loop, wire::Home home, wire::Handler on_job_end)
    : loop_(loop),
      home_(std::move(home)),
      handlers_{.on_script = [this](TimerAgent& agent, const Job& job) { start_timer(agent, job); },
                .on_script_end = std::move(on_job_end)},
      ticker_(loop) {}

Result<> Fleet::add_hosts(std::uint32_t count) {
  for (std::uint32_t host = 0; host < count; ++host) {
    std::optional<network::Uplink> uplink;
    if (const wire::Home own = home_of_host(home_, host); path_exists(own.membership())) {
      MUSTER_ASSIGN(uplink, network::Uplink::load(own));
    }
    if (uplink && !port_) {
      MUSTER_ASSIGN(Fd socket, network::listen_on("127.0.0.1", uplink->membership().port));
      port_.emplace(loop_, std::move(socket), ports_context_.emplace(uplink->context()),
                    [](network::Caller caller) { caller.answer(network::Accepted{}); });
    }
    agents_.emplace_back(loop_, home_, host, std::move(uplink), handlers_);
  }
  return {};
}

void Fleet::connect() {
  for (TimerAgent& agent : agents_) agent.connect();
  tick();
}

void Fleet::start_timer(TimerAgent& agent, const Job& job) {
  ++starts_;
  const auto percent = static_cast<std::int64_t>(10 + (random_() % 90));
  endings_.push({.time = jobs_time_ + job.time_limit * percent / 100, .agent = &agent, .attempt = job.key()});
}

void Fleet::tick() {
  const Clock::time_point now = Clock::now();
  const std::chrono::duration<double> passed =
      std::min<Clock::duration>(now - std::exchange(last_tick_, now), kLongestCatchingUp);
  ends_due_ += passed.count() * static_cast<double>(pace_);
  while (ends_due_ >= 1) {
    --ends_due_;
    if (endings_.empty()) continue;
    const Ending ending = endings_.top();
    endings_.pop();
    jobs_time_ = ending.time;
    ending.agent->finish(ending.attempt);
  }
  rounds_due_ += passed.count() * static_cast<double>(agents_.size());
  while (rounds_due_ >= 1) {
    --rounds_due_;
    agents_[next_round_++ % agents_.size()].make_round(now);
  }
  ticker_.start(kTick, [this] { tick(); });
}

}  // namespace muster::rig
