#pragma once

#include "cluster/core.h"
#include "model/queries.h"
#include "scheduler/explain.h"
#include "scheduler/fair_share.h"

// Answers to questions about the present state.
namespace muster::cluster {

// Fills one page of a listing, up to a size that keeps the controller quick for everyone else.
class PageBuilder {
 public:
  PageBuilder(const Core& core, const JobFilter& filter);

  // Whether to look at one more job. A page ends only between jobs, never between the attempts of one.
  [[nodiscard]] bool has_room_for(JobId id);

  // Adds the job, narrowed to the tasks that the filter names, and returns its view; null if it names none.
  JobView* add(const Job& job) { return add(job, &job); }

  // Likewise for a stored record, which may be older than what the core has.
  JobView* add_stored(const Job& record) { return add(record, core_.state().find(record.id)); }

  // These complete the view that was added last.
  void add_private_parts(Payload payload);
  bool add_step(Step step);  // False once the page is full.

  bool with_priorities = false;
  std::optional<std::size_t> most_jobs;  // Ends the page sooner than its size would.

  [[nodiscard]] JobPage finish() { return std::move(page_); }

 private:
  JobView* add(const Job& job, const Job* live);
  void describe_waiting(const Job& job, JobView& view);

  const Core& core_;
  std::multimap<JobId, const JobRef*> named_;
  Explainer explainer_;
  std::shared_ptr<const FairShare> fair_share_;
  JobPage page_;
  JobId last_{};
  std::size_t look_weight_;
  std::size_t weight_ = 0;
};

// Adds a step to a page that has `weight` so far, or notes that the next page starts with it.
bool add_to_page(Step step, std::size_t& weight, std::vector<Step>& steps, std::optional<StepId>& more_from);

// The records among which all that the filter admits are, if an index has them and they are few. Otherwise a user's
// jobs in a long queue would take hundreds of pages, most of them empty.
[[nodiscard]] std::optional<std::set<JobId>> few_candidates(const Core& core, const JobFilter& filter);

[[nodiscard]] JobPage list_jobs(const Core& core, const ListJobs& query);

// Absent while the job has not got there.
[[nodiscard]] Result<std::optional<JobView>> reached(const Core& core, const AwaitJob& query);

[[nodiscard]] HostView describe_host(const Core& core, const Host& host);
[[nodiscard]] ClusterView describe_cluster(const Core& core, const DescribeCluster& query = {});

}  // namespace muster::cluster
