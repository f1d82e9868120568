#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "wire/client.h"

namespace muster::cli {

// Checks the value of -M or --clusters, and returns this cluster's name.
[[nodiscard]] Result<std::string> check_clusters(wire::Client& client, std::string_view clusters);

// With every host, asked for in pages.
[[nodiscard]] Result<ClusterView> fetch_cluster(wire::Client& client);

// Fetches the steps that did not fit in the page.
[[nodiscard]] Result<> complete_steps(wire::Client& client, JobPage& page, bool only_running);

// Gives each page to `take`. The controller works on the next page meanwhile, so `take` must not use the client.
[[nodiscard]] Result<> for_each_page(wire::Client& client, ListJobs query,
                                     const std::function<Result<>(JobPage&)>& take);

// Gives each record of the history to `take`, with all its steps if they are asked for. `take` may use the client.
[[nodiscard]] Result<> for_each_record(wire::Client& client, ListHistory query,
                                       const std::function<Result<>(JobView&)>& take);

// Gathers every page.
[[nodiscard]] Result<JobPage> list_all(wire::Client& client, ListJobs query);

}  // namespace muster::cli
