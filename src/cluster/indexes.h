#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "base/chunked_set.h"
#include "scheduler/state.h"

namespace muster::cluster {

// At most one wake-up time for each key.
template <class Key>
class Alarms {
 public:
  void set(const Key& key, std::optional<TimePoint> time) {
    if (const auto old = times_.find(key); old != times_.end()) {
      if (old->second == time) return;
      order_.erase({old->second, key});
      if (!time) times_.erase(old);
    }
    if (!time) return;
    times_.insert_or_assign(key, *time);
    order_.insert({*time, key});
  }

  [[nodiscard]] std::optional<TimePoint> next() const {
    return order_.empty() ? std::nullopt : std::optional(order_.begin()->first);
  }

  [[nodiscard]] std::optional<Key> take_due(TimePoint now) {
    if (order_.empty() || order_.begin()->first > now) return std::nullopt;
    Key key = order_.begin()->second;
    set(key, std::nullopt);
    return key;
  }

 private:
  std::unordered_map<Key, TimePoint> times_;
  ChunkedSet<std::pair<TimePoint, Key>> order_;
};

// How unfinished jobs bear on each other.
class Relations {
 public:
  // Its spec must last until it is removed. `jobs` has it, and all that have been added.
  void add(const Job& job, const ClusterState& jobs);
  void remove(const Job& job);

  // The waiting jobs with an open condition on this job or array; with `task`, less those on its other tasks.
  [[nodiscard]] std::vector<JobId> dependents_of(JobId target, std::optional<std::uint32_t> task) const;

  // The submission's records that wait for their turn under their name.
  [[nodiscard]] std::vector<JobId> singletons_of(JobId submission) const;

  // The owner's unfinished job of that name that goes first: a started one, or else the earliest submitted.
  // It is known only for an owner who has a singleton.
  [[nodiscard]] std::optional<JobId> first_namesake(const Job& job) const;

  enum class Which : bool { kStarted, kUnfinished };
  [[nodiscard]] std::vector<JobId> records_of(Uid uid, Which which) const;

  // Array tasks each count.
  [[nodiscard]] std::size_t unfinished_jobs_of(Uid uid) const;
  [[nodiscard]] std::size_t waiting_jobs() const { return waiting_; }
  [[nodiscard]] std::size_t started_jobs() const { return started_; }

  bool operator==(const Relations&) const = default;

 private:
  using Link = std::tuple<JobId, std::uint32_t, JobId>;  // Target, its task or one of the two below, dependent.
  static constexpr std::uint32_t kAnyTask = 0xfffffffe;
  static constexpr std::uint32_t kSingleton = 0xffffffff;
  [[nodiscard]] static Link link_for(const Condition& condition, const Job& job);
  void collect(JobId target, std::uint32_t first, std::uint32_t last, std::vector<JobId>& found) const;

  struct Turn {
    std::uint32_t digest{};  // Of the name, so that a search seldom has to fetch other jobs' names.
    std::string_view name;   // In the job's spec.
    bool is_waiting{};
    JobId submission{};
    JobId job{};
    auto operator<=>(const Turn&) const = default;

    [[nodiscard]] static Turn of(const Job& job);
  };

  struct Owner {
    ChunkedSet<JobId> waiting;
    ChunkedSet<JobId> started;
    std::size_t tasks{};
    std::optional<std::set<Turn>> turns;  // Few have singletons, so they are kept only from the owner's first on.

    bool operator==(const Owner& other) const;
  };

  std::set<Link> dependents_;
  std::unordered_map<Uid, Owner> owners_;
  std::size_t waiting_ = 0;
  std::size_t started_ = 0;
};

}  // namespace muster::cluster
