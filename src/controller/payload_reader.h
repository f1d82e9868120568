#pragma once

#include <map>
#include <optional>
#include <set>

#include "base/worker.h"
#include "store/store.h"
#include "wire/event_loop.h"

namespace muster::controller {

// Reads the scripts and environments of jobs that start. After long in a large queue they are no longer cached, so
// there a second thread waits for the disk.
class PayloadReader {
 public:
  // `on_read` is to ask again for all that were put off.
  PayloadReader(wire::EventLoop& loop, store::Store& store, wire::Handler on_read);

  // Does nothing if the store has no lagging view.
  void use_second_thread();

  // For those that have just been committed, which the second thread cannot see yet.
  void remember(std::vector<std::pair<JobId, Payload>> payloads);

  // Absent if it has been put off.
  [[nodiscard]] std::optional<Result<Payload>> read(const Job& job);

  // It is then at hand together with one that has just been put off.
  void expect(const Job& job);

  // Without this call, it begins on those that were put off a little later.
  void read_wanted();

  // How long the second thread looks for one that is not in the store yet. Then everything waits for the store.
  Milliseconds patience{3000};

 private:
  using Clock = std::chrono::steady_clock;
  using Batch = std::map<JobId, Result<Payload>>;

  void hand_over();

  wire::EventLoop& loop_;
  store::Store& store_;
  wire::Handler on_read_;
  std::unique_ptr<store::Store> view_;  // The worker's.
  Fd finished_;                         // Readable when the worker has a batch.
  std::optional<wire::Watch> watch_;
  wire::Timer soon_;
  std::map<JobId, Payload> latest_;
  std::size_t latest_bytes_ = 0;
  std::set<JobId> wanted_;  // They go first, or those behind them could fill every batch.
  std::set<JobId> expected_;
  std::map<JobId, Clock::time_point> missing_since_;  // Of those that the last batch lacked.
  std::future<Batch> coming_;
  Batch at_hand_;  // Only during on_read.
  Worker worker_;
};

}  // namespace muster::controller
