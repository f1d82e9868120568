#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "agent/attempt.h"

namespace muster::agent {

// All that an agent has of attempts, from their launch until the controller has stored their end.
class Attempts {
 public:
  struct Handlers {
    std::function<std::unique_ptr<Berth>(AttemptKey)> make_berth;
    std::function<void(AttemptKey, const Report&)> on_report;
  };

  Attempts(wire::EventLoop& loop, std::string host, Handlers handlers)
      : loop_(loop), host_(std::move(host)), handlers_(std::move(handlers)) {}

  // Takes over from earlier agents, before the first hello.
  void recover(const std::vector<AttemptKey>& recorded);

  // Returns what it did. An order about the host itself is left to the caller.
  Action obey(Order order);

  // For each new connection to the controller: the keys go into its hello, and the reports follow its welcome.
  [[nodiscard]] std::vector<AttemptKey> keys() const;
  void repeat_reports() const;

  [[nodiscard]] Attempt* find(AttemptKey key);
  [[nodiscard]] const std::map<AttemptKey, Attempt>& all() const { return attempts_; }

 private:
  Attempt& find_or_add(AttemptKey key);

  wire::EventLoop& loop_;
  std::string host_;
  Handlers handlers_;
  std::map<AttemptKey, Attempt> attempts_;
};

}  // namespace muster::agent
