#pragma once

#include <deque>
#include <optional>

#include "model/changes.h"
#include "model/news.h"

namespace muster::controller {

// Remembers the latest changes, to answer AwaitNews. Its memory is bounded, however far behind a listener is.
class Newsroom {
 public:
  static constexpr std::size_t kMostJobs = 256;

  // Call it with what has just been committed.
  void follow(const Changes& changes);

  // For what the store does not keep: an agent that comes or goes, and a new configuration.
  void note_hosts() { hosts_ = ++serial_; }
  void note_everything() { everything_ = ++serial_; }

  // Whether there has been news since this was last asked.
  [[nodiscard]] bool take_fresh() { return std::exchange(announced_, serial_) != serial_; }

  [[nodiscard]] std::optional<News> since(std::uint64_t serial) const;

 private:
  // Each of these is the serial of the latest such change.
  std::uint64_t serial_ = 1;
  std::uint64_t everything_ = 1;
  std::uint64_t hosts_ = 0;
  std::uint64_t petitions_ = 0;
  std::uint64_t forgotten_job_ = 0;
  std::uint64_t announced_ = 0;

  std::deque<std::pair<std::uint64_t, JobNews>> jobs_;
};

}  // namespace muster::controller
