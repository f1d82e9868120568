#pragma once

#include <chrono>
#include <optional>

#include "wire/client.h"

namespace muster::cli {

// Learns from the controller when a step or a job's attempt is over, for a command that has no word from its hosts.
// It never waits.
class EndWatch {
 public:
  explicit EndWatch(const Step& step) : question_(AwaitStep{.attempt = step.attempt, .step = step.id}) {}
  explicit EndWatch(const Job& job);

  // Call it every so often.
  [[nodiscard]] bool has_ended();

 private:
  wire::RequestBody question_;
  std::optional<wire::Client> client_;
  std::chrono::steady_clock::time_point next_try_;
  bool ended_ = false;
};

}  // namespace muster::cli
