#pragma once

#include <functional>
#include <unordered_map>

#include "scheduler/queues.h"

namespace muster {

// Which plain lines a pass can leave out: those whose jobs could neither start nor bear on the bookings, whoever owned
// them. Room only shrinks during a pass, and what a job cannot have, a longer one cannot.
class Prospects {
 public:
  // Whether a job like the line's first still has a chance.
  using Probe = std::function<bool(const Queue&, const Line&)>;

  Prospects(const Queues& queues, Probe probe) : queues_(queues), probe_(std::move(probe)) {}

  [[nodiscard]] bool rules_out(const Queue& queue, std::optional<Seconds> time_limit) const;
  [[nodiscard]] bool rules_out_any() const { return rules_out_any_; }
  [[nodiscard]] bool rules_out_all() const { return exhausted_ == queues_.by_resources().size(); }

  // `revision` changes whenever room or the bookings have, and nothing is probed twice under the same.
  void survey(const Queue& queue, std::uint64_t revision);
  void survey_all(std::uint64_t revision);

  // Every line that is not ruled out, plain or not.
  void for_each_left(const std::function<void(const Queue&, const Terms&, const Line&)>& visit) const;

 private:
  struct Outlook {
    std::optional<std::uint64_t> revision;
    bool is_out_without_limit{};
    Seconds too_long = Seconds::max();
    bool is_exhausted{};
  };

  void probe_limits(const Queue& queue, Outlook& outlook);

  const Queues& queues_;
  Probe probe_;
  std::unordered_map<const Queue*, Outlook> outlooks_;
  std::size_t exhausted_ = 0;
  bool rules_out_any_ = false;
};

}  // namespace muster
