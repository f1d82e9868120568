#pragma once

#include <map>
#include <unordered_map>

#include "base/chunked_set.h"
#include "scheduler/job_table.h"
#include "scheduler/studies.h"
#include "scheduler/usage_book.h"

namespace muster {

// A waiting job's place in the order of submission.
struct Arrival {
  JobId submission{};
  std::uint32_t first_task{};
  JobId job{};
  auto operator<=>(const Arrival&) const = default;

  [[nodiscard]] static Arrival of(const Job& job);
};

// All that the scheduler minds of a job, beside its resources.
struct Terms {
  std::optional<Seconds> time_limit;  // First, so that a queue's lines are in order of it.
  Uid uid{};
  std::optional<Seconds> time_min;
  std::optional<TimePoint> deadline;
  std::int32_t nice{};
  std::optional<std::uint32_t> priority;
  std::string account;
  std::string qos;
  std::string reservation;
  std::optional<Seconds> time_left;
  auto operator<=>(const Terms&) const = default;

  [[nodiscard]] static Terms of(const Job& job) { return of(job, *job.spec); }
  [[nodiscard]] static Terms of(const Job& job, const JobSpec& spec);
};

// Eligible jobs that the scheduler cannot tell apart. When the first cannot start, none can, so a pass looks at lines
// and not at every job.
using Line = ChunkedSet<Arrival>;

// The eligible jobs that ask for the same resources.
struct Queue {
  Shared<Resources> resources;
  Result<Demand> demand;  // An error if the configuration has changed so that it no longer makes sense.
  std::map<Terms, Line> lines;
};

// A line, by its first job.
struct LineHead {
  std::int64_t lag{};  // Lower goes first.
  Arrival arrival;
  const Queue* queue{};
  const Line* line{};
  std::optional<Seconds> time_limit;
  bool is_plain{};  // Its queue and time limit say all about where and when it fits.

  bool operator<(const LineHead& other) const { return std::tie(lag, arrival) < std::tie(other.lag, other.arrival); }
};
using LineHeads = ChunkedSet<LineHead>;

// The lines, in the orders that let a pass take the few that matter and leave the rest unseen.
class Queues {
 public:
  struct Owner {
    LineHeads lines;        // The lag is steady_priority(), negated.
    std::size_t waiting{};  // Jobs and tasks.
  };

  Queues() = default;
  Queues(const Queues& original);
  Queues& operator=(const Queues& original) { return *this = Queues(original); }
  Queues(Queues&&) = default;
  Queues& operator=(Queues&&) = default;
  ~Queues() = default;

  [[nodiscard]] const std::map<Resources, Queue>& by_resources() const { return queues_; }
  [[nodiscard]] const std::map<Payer, Owner>& by_owner() const { return owners_; }
  // For both of these the lag is when the first job became eligible.
  [[nodiscard]] const LineHeads& plain_lines() const { return plain_; }
  [[nodiscard]] const LineHeads& other_lines() const { return others_; }

  // `jobs` has every job that is in a line, and none changes while it is.
  void add(const Job& job, const JobTable& jobs, const Inventory& inventory, Studies& studies);
  void remove(const Job& job, const JobTable& jobs, const Policy& policy);

  // When the hosts have changed.
  void renew_demands(const Inventory& inventory, Studies& studies);

 private:
  struct Place {
    Queue* queue{};
    std::map<Terms, Line>::iterator line;
    Owner* owner{};
  };
  // What most often tells lines apart.
  struct Signature {
    const Resources* resources{};
    Uid uid{};
    std::optional<Seconds> time_limit;
    bool operator==(const Signature&) const = default;
  };
  struct BySignature {
    std::size_t operator()(const Signature& signature) const noexcept;
  };

  [[nodiscard]] std::optional<Place> shortcut_for(const Job& job, const Terms& terms) const;
  [[nodiscard]] Place make_place(const Job& job, Terms terms, const Inventory& inventory, Studies& studies);
  [[nodiscard]] Place find_place(const Job& job, const Policy& policy);
  void list(const Job& first, const Queue& queue, const Line& line, Owner& owner, const Policy& policy);
  void unlist(const Job& first, Owner& owner, const Policy& policy);

  std::map<Resources, Queue> queues_;
  std::map<Payer, Owner> owners_;
  LineHeads plain_;
  LineHeads others_;
  // Among thousands of lines, a search of the maps takes most of the time to add a job. Not every line has one.
  std::unordered_map<Signature, Place, BySignature> shortcuts_;
};

// Whether a line with this first job is among Queues::plain_lines().
[[nodiscard]] bool is_plain(const Job& first);

}  // namespace muster
