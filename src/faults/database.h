#pragma once

#include "faults/network.h"
#include "faults/referee.h"
#include "store/store.h"

namespace muster::faults {

// The real SQLite store, in memory, behind calls that can fail. For several controllers it behaves as store/lease.h
// and store/store.h say that PostgreSQL does.
class Database {
 public:
  static constexpr auto kMachine = "database";

  Database(World& world, Referee& referee, const Network& network, std::unique_ptr<store::Store> contents)
      : world_(world), referee_(referee), network_(network), contents_(std::move(contents)) {}

  // Epoch 0 is for a lone controller, whose disk can refuse a commit but is never out of reach.
  [[nodiscard]] Result<std::unique_ptr<store::Store>> open_store(Process& controller, store::Epoch epoch);
  [[nodiscard]] std::unique_ptr<store::Lease> open_lease(Process& controller);

  void go_away(Milliseconds span);

  // As when the holder's connection breaks: the lease lapses at once, and the holder does not know.
  void end_lease();

  [[nodiscard]] store::Store& contents() { return *contents_; }

 private:
  class Session;
  class LeaseSession;

  [[nodiscard]] Result<> reach(const Process& controller);
  void keep(const std::string& controller, const Changes& changes);

  World& world_;
  Referee& referee_;
  const Network& network_;
  std::unique_ptr<store::Store> contents_;
  TimePoint away_until_;
  store::Tenure latest_;
  const LeaseSession* holder_ = nullptr;
  TimePoint lease_ends_;
  Milliseconds term_{};
};

}  // namespace muster::faults
