#include "controller/council.h"

#include <fmt/core.h>

#include "base/log.h"
#include "model/config_entry.h"

namespace muster::controller {
namespace {

// Counted and not timed, so that a leader that was itself held up does not blame the others.
constexpr int kBeatsUntilDown = 4;
constexpr int kBeatsUntilForgotten = std::chrono::days{1} / Council::kReportInterval;

ControllerEntry& entry_in(Leadership& leadership, const std::string& name) {
  auto& all = leadership.controllers;
  const auto place = std::ranges::lower_bound(all, name, {}, [](const auto& entry) { return entry.seat.name; });
  return place != all.end() && place->seat.name == name ? *place : *all.insert(place, {.seat = {.name = name}});
}

}  // namespace

Council::Council(wire::EventLoop& loop, Seat own, Leadership remembered, wire::Handler on_change)
    : own_{.seat = std::move(own), .up = true},
      known_(std::move(remembered)),
      on_change_(std::move(on_change)),
      beat_(loop) {}

bool Council::has_others() const {
  return std::ranges::any_of(known_.controllers, [&](const auto& entry) { return entry.seat.name != own_.seat.name; });
}

void Council::set_configuration(std::uint64_t checksum) {
  own_.configuration = checksum;
  if (!leads_) return;
  Leadership next = known_;
  entry_in(next, own_.seat.name) = own_;
  put_in_force(std::move(next));
}

void Council::take_office(store::Epoch epoch) {
  if (const ControllerEntry* last = known_.find(known_.leader); last != nullptr && last->seat != own_.seat &&
                                                                last->configuration != 0 &&
                                                                last->configuration != own_.configuration) {
    log("warning: muster.toml here differs from that of the last leader, {}, and is now in force", known_.leader);
  }
  leads_ = own_.up = true;
  silent_beats_.clear();
  Leadership next{.epoch = epoch, .leader = own_.seat.name, .controllers = known_.controllers};
  for (ControllerEntry& entry : next.controllers) entry.up = false;
  entry_in(next, own_.seat.name) = own_;
  put_in_force(std::move(next));
  count_beat();
}

Result<> Council::check_vacancy(const Seat& seat) const {
  constexpr std::size_t kMostAddresses = 8;
  if (!is_name(seat.name) || seat.port == 0 || seat.addresses.empty() || seat.addresses.size() > kMostAddresses ||
      !std::ranges::all_of(seat.addresses, is_address)) {
    return fail(Errc::kBadValue, fmt::format("a controller needs a name, a port and 1 to {} addresses", kMostAddresses),
                "give --name, --port and --address");
  }
  const ControllerEntry* holder = known_.find(seat.name);
  if (holder != nullptr && holder->up && (holder->seat != seat || seat.name == own_.seat.name)) {
    return fail(Errc::kWrongState, fmt::format("a controller called {} is up already", seat.name),
                "give this one another name: --name at `muster join`, or in its controller.toml");
  }
  if (holder == nullptr && known_.controllers.size() >= kMostControllers) {
    return fail(Errc::kTooLarge, fmt::format("a cluster may have {} controllers", kMostControllers),
                "use the name of one that is down");
  }
  return {};
}

void Council::hear(const ControllerEntry& standby) {
  silent_beats_[standby.seat.name] = 0;
  Leadership next = known_;
  const ControllerEntry before = std::exchange(entry_in(next, standby.seat.name), standby);
  if (standby.up && before != standby) {
    log("the controller {} stands by{}", standby.seat.name,
        standby.configuration == own_.configuration ? "" : ", with a muster.toml that differs from this one's");
  }
  put_in_force(std::move(next));
}

void Council::follow(const store::Tenure& tenure) {
  if (tenure.epoch <= known_.epoch) return;
  Leadership next{.epoch = tenure.epoch, .leader = tenure.holder.name, .controllers = known_.controllers};
  ControllerEntry& leader = entry_in(next, tenure.holder.name);
  leader.seat.addresses = tenure.holder.addresses;
  leader.seat.port = static_cast<std::uint16_t>(tenure.holder.port);
  leader.up = true;
  if (next.leader != own_.seat.name) entry_in(next, own_.seat.name) = own_;
  log("standing by: the controller {} leads", next.leader);
  put_in_force(std::move(next));
}

void Council::learn(const Leadership& news) {
  if (!leads_ && news.epoch >= known_.epoch) put_in_force(news);
}

void Council::count_beat() {
  if (!leads_) return;
  Leadership next = known_;
  for (ControllerEntry& entry : next.controllers) {
    if (entry.seat.name == own_.seat.name || ++silent_beats_[entry.seat.name] <= kBeatsUntilDown) continue;
    if (std::exchange(entry.up, false)) log("the standby {} is down", entry.seat.name);
  }
  std::erase_if(next.controllers,
                [&](const auto& entry) { return silent_beats_[entry.seat.name] > kBeatsUntilForgotten; });
  put_in_force(std::move(next));
  beat_.start(kReportInterval, [this] { count_beat(); });
}

void Council::put_in_force(Leadership next) {
  if (next == known_) return;
  known_ = std::move(next);
  on_change_();
}

std::vector<std::string> configuration_warnings(const Leadership& leadership, std::uint64_t checksum) {
  std::vector<std::string> warnings;
  for (const ControllerEntry& entry : leadership.controllers) {
    if (entry.seat.name == leadership.leader || entry.configuration == checksum) continue;
    warnings.push_back(fmt::format("the standby {} has another muster.toml than the leader, {}; make them the same",
                                   entry.seat.name, leadership.leader));
  }
  return warnings;
}

}  // namespace muster::controller
