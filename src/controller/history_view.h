#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "store/store.h"

namespace muster::controller {

// Reads a store that may lag behind its journal. To read that store itself, the controller would stand still until it
// had caught up. So this reads a view of it, and knows which jobs that view still lacks changes to.
class HistoryView {
 public:
  explicit HistoryView(store::Store& store) : store_(&store) {}

  void allow_lag();

  // Call it with what has just been committed. A step does not say what array its job is in: `array_of` does, or gives
  // 0.
  void follow(const Changes& changes, const std::function<JobId(JobId)>& array_of);

  // A store that has all that was committed about these jobs, or about anything if there are none. If that has to be
  // waited for, it gives null and sets `mark`. With that mark, a later call does not wait for still later commits.
  [[nodiscard]] store::Store* with(const std::vector<JobRef>& jobs, std::optional<store::Mark>& mark);

  // Whether it may be worth asking with() again. Each step forward counts once.
  [[nodiscard]] bool take_news();

  // As it is: enough for what was stored before this controller started.
  [[nodiscard]] store::Store& view() { return view_ ? *view_ : *store_; }

  // The rest are for reads that cannot be put off. They wait only if the job itself has just changed.
  [[nodiscard]] store::Store& at_once_with(JobId job);
  [[nodiscard]] Result<std::vector<Job>> submission_of(JobId job);
  [[nodiscard]] Result<Payload> payload(JobId submission);
  [[nodiscard]] Result<std::optional<SubmissionKey>> find_submission(Uid uid, std::string_view key);

 private:
  struct Commit {
    store::Mark mark{};
    std::vector<JobId> jobs;  // And their arrays.
    std::vector<SubmissionKey> keys;
  };

  store::Progress forget_stored();
  [[nodiscard]] store::Mark last_change_to(JobId job) const;
  [[nodiscard]] store::Mark last_change_to(const std::vector<JobRef>& jobs) const;

  store::Store* store_;
  std::unique_ptr<store::Store> view_;
  std::deque<Commit> lacking_;
  store::Mark announced_{};
};

}  // namespace muster::controller
