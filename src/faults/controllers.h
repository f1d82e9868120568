#pragma once

#include <deque>

#include "controller/controller.h"
#include "faults/database.h"

namespace muster::faults {

inline constexpr auto kLoginMachine = "login";

// Whether it comes from a fault, so that asking again will help.
[[nodiscard]] inline bool is_passing(const Error& error) {
  return error.code == Errc::kUnreachable || error.code == Errc::kSystem;
}

// The real controller: one on its own disk, or two that share a database. One that dies is started again.
class Controllers {
 public:
  struct Seat {
    Seat(World& world, const std::string& name) : process(world, name, name) {}

    Process process;
    store::Epoch epoch{};      // With which it last opened the store.
    Milliseconds lost_time{};  // By which its clock is behind, if a bug is planted there.
    std::unique_ptr<controller::Controller> daemon;
  };

  Controllers(World& world, Referee& referee, Network& network, Database& database, Config config, std::string folder);

  [[nodiscard]] std::deque<Seat>& seats() { return seats_; }
  [[nodiscard]] Seat& last_leader();
  [[nodiscard]] Seat& any_seat();  // More often the leader's.

  std::function<void(const Seat& deposed)> on_failover;

  // `called` must be the seat's own party.
  [[nodiscard]] Result<wire::FrameStream> call(Seat& seat, Uid uid, Party caller, Party called);

  void shut_down();

 private:
  void start(Seat& seat);
  [[nodiscard]] controller::Provisions provisions_for(Seat& seat);

  World& world_;
  Network& network_;
  Database& database_;
  Config config_;
  std::string folder_;
  std::deque<Seat> seats_;
};

}  // namespace muster::faults
