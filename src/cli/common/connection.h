#pragma once

#include <algorithm>
#include <iterator>
#include <string>
#include <string_view>
#include <vector>

#include "wire/client.h"

namespace muster::cli {

// Checks the value of -M or --clusters, and returns this cluster's name.
[[nodiscard]] Result<std::string> check_clusters(wire::Client& client, std::string_view clusters);

// Fetches the steps that did not fit in the page.
[[nodiscard]] Result<> complete_steps(wire::Client& client, JobPage& page, bool only_running);

// Gives each page of a ListJobs or ListHistory to `take`, which returns a Result<>. The controller works on the next
// page meanwhile, so `take` must not use the client.
template <class Query, class Take>
[[nodiscard]] Result<> for_each_page(wire::Client& client, Query query, Take take) {
  MUSTER_TRY(client.send(query));
  for (bool more = true; more;) {
    MUSTER_ASSIGN(JobPage page, client.receive<JobPage>());
    MUSTER_TRY(complete_steps(client, page, std::is_same_v<Query, ListJobs>));
    more = page.more_after.has_value();
    if (more) {
      query.after = *page.more_after;
      MUSTER_TRY(client.send(query));
    }
    MUSTER_TRY(take(page));
  }
  return {};
}

// Gathers every page of a ListJobs or ListHistory.
template <class Query>
[[nodiscard]] Result<JobPage> list_all(wire::Client& client, Query query) {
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
