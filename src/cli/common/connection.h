#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "wire/client.h"

namespace muster::cli {

// Checks the value of -M or --clusters, and returns this cluster's name.
[[nodiscard]] Result<std::string> check_clusters(wire::Client& client, std::string_view clusters);

// Gives each page of a ListJobs or ListHistory to `take`, which returns a Result<>. The controller works on the next
// page meanwhile, so `take` must not use the client.
template <class Query, class Take>
[[nodiscard]] Result<> for_each_page(wire::Client& client, Query query, Take take) {
  MUSTER_TRY(client.send(query));
  for (bool more = true; more;) {
    MUSTER_ASSIGN(JobPage page, client.receive<JobPage>());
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
  MUSTER_ASSIGN(JobPage all, client.call(query));
  while (all.more_after) {
    query.after = *all.more_after;
    MUSTER_ASSIGN(JobPage page, client.call(query));
    all.jobs.insert(all.jobs.end(), std::make_move_iterator(page.jobs.begin()),
                    std::make_move_iterator(page.jobs.end()));
    all.more_after = page.more_after;
  }
  return all;
}

}  // namespace muster::cli
