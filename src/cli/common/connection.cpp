#include "cli/common/connection.h"

#include <algorithm>
#include <iterator>

#include <fmt/core.h>

#include "base/text.h"

namespace muster::cli {

Result<std::string> check_clusters(wire::Client& client, std::string_view clusters) {
  MUSTER_ASSIGN(const ControllerStatus status, client.call(Ping{}));
  for (const std::string& name : split_list(clusters)) {
    if (name == "-1" || equals_ignoring_case(name, "all") || equals_ignoring_case(name, status.cluster)) continue;
    return fail(Errc::kNotFound, fmt::format("No cluster {} known by database", in_quotes(name)),
                fmt::format("this cluster is called {}", status.cluster));
  }
  return status.cluster;
}

Result<ClusterView> fetch_cluster(wire::Client& client) {
  constexpr std::uint32_t kHostsOfAPage = 500;
  MUSTER_ASSIGN(ClusterView cluster, client.call(DescribeCluster{.most_hosts = kHostsOfAPage}));
  while (cluster.more_hosts && !cluster.hosts.empty()) {
    const DescribeCluster next{.most_hosts = kHostsOfAPage, .after = cluster.hosts.back().config.name};
    MUSTER_ASSIGN(ClusterView page, client.call(next));
    std::ranges::move(page.hosts, std::back_inserter(cluster.hosts));
    cluster.more_hosts = page.more_hosts && !page.hosts.empty();
  }
  return cluster;
}

Result<> complete_steps(wire::Client& client, JobPage& page, bool only_running) {
  for (JobView& view : page.jobs) {
    while (view.more_steps_from) {
      const ListSteps query{.attempt = view.job.key(), .from = *view.more_steps_from, .only_running = only_running};
      MUSTER_ASSIGN(StepPage more, client.call(query));
      std::ranges::move(more.steps, std::back_inserter(view.steps));
      view.more_steps_from = more.more_from;
    }
  }
  return {};
}

Result<> for_each_page(wire::Client& client, ListJobs query, const std::function<Result<>(JobPage&)>& take) {
  // Steps may need requests of their own between the pages, so those cannot be asked for ahead.
  if (!query.with_steps) MUSTER_TRY(client.send(query));
  for (std::optional<JobId> cursor = query.after; cursor;) {
    query.after = *cursor;
    MUSTER_ASSIGN(JobPage page, query.with_steps ? client.call(query) : client.receive_page_and_ask_on(query));
    MUSTER_TRY(complete_steps(client, page, true));
    cursor = page.more_after;
    MUSTER_TRY(take(page));
  }
  return {};
}

Result<> for_each_record(wire::Client& client, ListHistory query, const std::function<Result<>(JobView&)>& take) {
  for (std::optional<JobId> cursor = query.after; cursor;) {
    query.after = *cursor;
    MUSTER_ASSIGN(JobPage page, client.call(query));
    MUSTER_TRY(complete_steps(client, page, false));
    for (JobView& view : page.jobs) MUSTER_TRY(take(view));
    cursor = page.more_after;
  }
  return {};
}

Result<JobPage> list_all(wire::Client& client, ListJobs query) {
  std::optional<JobPage> all;
  MUSTER_TRY(for_each_page(client, std::move(query), [&](JobPage& page) -> Result<> {
    if (all) {
      std::ranges::move(page.jobs, std::back_inserter(all->jobs));
    } else {
      all = std::move(page);
    }
    return {};
  }));
  return *std::move(all);
}

}  // namespace muster::cli
