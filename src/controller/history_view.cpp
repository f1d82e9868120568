#include "controller/history_view.h"

#include <algorithm>
#include <ranges>
#include <utility>

namespace muster::controller {
namespace {

// To look for more among the commits would take longer than it is likely to save.
constexpr std::size_t kMostJobsLookedFor = 16;

std::vector<JobId> jobs_in(const Changes& changes, const std::function<JobId(JobId)>& array_of) {
  std::vector<JobId> ids;
  for (const Job& job : changes.jobs) {  // An earlier attempt comes with its latest.
    ids.push_back(job.id);
    if (job.array) ids.push_back(job.submission());
  }
  for (const Step& step : changes.steps) {
    ids.push_back(step.attempt.job);
    if (const JobId array = array_of(step.attempt.job); array != JobId{}) ids.push_back(array);
  }
  for (const JobUsage& usage : changes.usage) ids.push_back(usage.attempt.job);
  return ids;
}

}  // namespace

void HistoryView::allow_lag() {
  if (!view_) view_ = store_->lagging_view();
  if (view_) store_->allow_lag();
}

void HistoryView::follow(const Changes& changes, const std::function<JobId(JobId)>& array_of) {
  const store::Progress progress = forget_stored();
  if (progress.in_view == progress.committed) return;
  lacking_.push_back({.mark = progress.committed, .jobs = jobs_in(changes, array_of), .keys = changes.submission_keys});
}

store::Store* HistoryView::with(const std::vector<JobRef>& jobs, std::optional<store::Mark>& mark) {
  const store::Progress progress = forget_stored();
  const store::Mark needed = mark ? *mark : last_change_to(jobs);
  if (needed <= progress.in_view) return &view();
  if (progress.is_stuck) return store_;
  if (!std::exchange(mark, needed)) store_->hurry();
  return nullptr;
}

bool HistoryView::take_news() {
  const store::Progress progress = store_->progress();
  return std::exchange(announced_, progress.in_view) != progress.in_view || progress.is_stuck;
}

store::Store& HistoryView::at_once_with(JobId job) {
  forget_stored();
  return last_change_to(job) == store::Mark{} ? view() : *store_;
}

Result<std::vector<Job>> HistoryView::submission_of(JobId job) {
  MUSTER_ASSIGN(std::vector<Job> records, at_once_with(job).submission_of(job));
  if (records.empty() || last_change_to(records.front().submission()) == store::Mark{}) return records;
  return store_->submission_of(job);  // Another task of its array has changed.
}

// Once it is there, it changes only by losing its environment when the submission retires.
Result<Payload> HistoryView::payload(JobId submission) {
  Result<Payload> found = view().payload(submission);
  return found || !view_ ? std::move(found) : store_->payload(submission);
}

Result<std::optional<SubmissionKey>> HistoryView::find_submission(Uid uid, std::string_view key) {
  for (const Commit& commit : lacking_ | std::views::reverse) {
    for (const SubmissionKey& used : commit.keys) {
      if (used.uid == uid && used.key == key) return used;
    }
  }
  return view().find_submission(uid, key);
}

store::Progress HistoryView::forget_stored() {
  const store::Progress progress = store_->progress();
  while (!lacking_.empty() && lacking_.front().mark <= progress.in_view) lacking_.pop_front();
  return progress;
}

// Zero if the view lacks none.
store::Mark HistoryView::last_change_to(JobId job) const {
  for (const Commit& commit : lacking_ | std::views::reverse) {
    if (std::ranges::find(commit.jobs, job) != commit.jobs.end()) return commit.mark;
  }
  return {};
}

store::Mark HistoryView::last_change_to(const std::vector<JobRef>& jobs) const {
  if (lacking_.empty()) return {};
  if (jobs.empty() || jobs.size() > kMostJobsLookedFor) return lacking_.back().mark;
  store::Mark last{};
  for (const JobRef& job : jobs) last = std::max(last, last_change_to(job.id));
  return last;
}

}  // namespace muster::controller
