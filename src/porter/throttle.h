#pragma once

#include <chrono>
#include <map>
#include <string>
#include <vector>

#include "base/result.h"
#include "base/time.h"

namespace muster::porter {

struct LoginTry {
  std::string user;  // Whose password is being tried; empty for other ways in, which cannot be guessed.
  std::string address;
  MUSTER_FIELDS(user, address)
};

// Limits tries at logging in. The limits on a user and on the host hold whatever address muster-web reports.
class Throttle {
 public:
  using Time = std::chrono::steady_clock::time_point;

  // Before the check, so that tries made side by side all count. Errc::kBusy says how long to wait, and counts nothing.
  [[nodiscard]] Result<> charge(const LoginTry& attempt, Time now);

  // For one that succeeded.
  void refund(const LoginTry& attempt);

  [[nodiscard]] std::size_t remembered() const { return paid_off_.size(); }

 private:
  struct Allowance {
    std::string key;
    int burst{};
    Milliseconds interval{};  // In which one more try is earned.
  };
  [[nodiscard]] static std::vector<Allowance> allowances_for(const LoginTry& attempt);

  std::map<std::string, Time> paid_off_;  // When each allowance will be whole again.
};

}  // namespace muster::porter
