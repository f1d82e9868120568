#include "faults/host.h"

#include "base/overloaded.h"
#include "wire/messages.h"

namespace muster::faults {
namespace {

std::string_view kind_of(const Order& order) {
  return std::visit(Overloaded{[](const Launch&) { return "launch"; }, [](const Forget&) { return "forget"; },
                               [](const ExpectStep&) { return "run a step of"; },
                               [](const Stop& stop) { return stop.cause == StopCause::kStale ? "kill" : "stop"; },
                               [](const auto&) { return "pass word to"; }},
                    order);
}

}  // namespace

ComputeHost::ComputeHost(World& world, Referee& referee, Network& network, Controllers& controllers,
                         const std::string& name, const std::string& folder)
    : world_(world),
      referee_(referee),
      controllers_(controllers),
      epoch_file_(world.has(Bug::kEpochForgotten) ? "" : fmt::format("{}/{}.epoch", folder, name)),
      machine_(world, referee, network, name),
      agent_(world, name, name) {
  agent_.on_death = [this] {
    world_.count(Event::kAgentCrash);
    link_.reset();
    attempts_.reset();
    const Milliseconds longest = std::exchange(is_restarting_, false) ? Milliseconds{50} : Seconds{50};
    world_.after(world_.dice.up_to(longest), [this] { start_agent(); });
  };
  agent_.on_freeze = [this] { world_.count(Event::kAgentFreeze); };
  world_.after({}, [this] { start_agent(); });
}

void ComputeHost::restart_agent() {
  is_restarting_ = agent_.alive();
  agent_.kill();
}

void ComputeHost::shut_down() {
  link_.reset();
  attempts_.reset();
  machine_.power_off();
}

// As agent/agent.cpp joins them.
void ComputeHost::start_agent() {
  agent_.revive();
  attempts_.emplace(
      agent_, machine_.name(),
      agent::Attempts::Handlers{.make_berth = [this](AttemptKey key) { return machine_.make_berth(agent_, key); },
                                .on_report = [this](AttemptKey key, const Report& news) { report(key, news); }});
  const auto hello = [this] {
    return AgentHello{.host = machine_.name(), .instance = machine_.instance(), .attempts = attempts_->keys()};
  };
  const auto welcomed = [this] {
    if (!world_.has(Bug::kReportsNotRepeated)) attempts_->repeat_reports();
  };
  link_.emplace(agent_, "", nullptr, machine_.name(),
                agent::ControllerLink::Handlers{.make_hello = hello,
                                                .on_welcome = welcomed,
                                                .on_order = [this](Order order) { obey(std::move(order)); },
                                                .dial = [this] { return dial(); }},
                epoch_file_);
  if (world_.strikes_one_in(5)) agent_.after_steps(world_.dice.below(8), [this] { agent_.kill(); });
  attempts_->recover(machine_.recorded_attempts());
}

// Any controller, so that deposed ones are met more often than by an agent that looks for the leader.
Result<wire::FrameStream> ComputeHost::dial() {
  Controllers::Seat& seat = world_.dice.pick(controllers_.seats());
  leader_ = std::make_shared<store::Epoch>();
  const auto on_send = [this, &seat, leader = leader_](std::string_view bytes, bool is_welcome) {
    if (is_welcome) *leader = seat.epoch;
    return !is_welcome && see_order(seat.process.name(), bytes);
  };
  const auto on_write = [this, &seat](bool is_welcome) {
    if (!is_welcome) referee_.gives_orders(seat.process.name());
  };
  const auto on_read = [this, &seat](bool only_hello) {
    referee_.heard(seat.process.name(), machine_.name(), only_hello);
  };
  return controllers_.call(seat, 0,
                           {.process = agent_, .on_send = [](std::string_view, bool is_hello) { return !is_hello; }},
                           {.process = seat.process, .on_write = on_write, .on_send = on_send, .on_read = on_read});
}

// Returns whether it may be repeated.
bool ComputeHost::see_order(const std::string& controller, std::string_view bytes) {
  const Order order = wire::decode_order(bytes).value();
  if (const auto key = agent::subject_of(order))
    world_.trace("tells {} to {} {}", machine_.name(), kind_of(order), label(*key));
  referee_.order_sent(controller, machine_.name(), order);
  return !std::holds_alternative<SendSignal>(order) && !std::holds_alternative<Notify>(order);
}

void ComputeHost::obey(Order order) {
  if (!agent_.alive()) return;
  referee_.obeyed(machine_.name(), *leader_, order);
  if (const auto key = agent::subject_of(order)) world_.trace("is told to {} {}", kind_of(order), label(*key));
  if (world_.has(Bug::kStaleLeftAlive) && only_pretend_to_kill(order)) return;
  attempts_->obey(std::move(order));
}

bool ComputeHost::only_pretend_to_kill(const Order& order) {
  const auto* stop = std::get_if<Stop>(&order);
  if (stop != nullptr && stop->cause == StopCause::kStale) {
    link_->send(AttemptEnded{.attempt = stop->attempt});
    return true;
  }
  const auto* forget = std::get_if<Forget>(&order);
  const agent::Attempt* attempt = forget != nullptr ? attempts_->find(forget->attempt) : nullptr;
  return attempt != nullptr && attempt->phase() == agent::Phase::kSupervised;
}

void ComputeHost::report(AttemptKey key, const Report& news) {
  const bool is_end = std::holds_alternative<AttemptEnded>(news);
  if (is_end) world_.trace("reports the end of {}", label(key));
  link_->send(news);
  if (is_end && world_.has(Bug::kForgetBeforeCommit)) agent_.post([this, key] { attempts_->obey(Forget{key}); });
}

}  // namespace muster::faults
