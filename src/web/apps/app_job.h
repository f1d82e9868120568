#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/job.h"
#include "web/apps/catalogue.h"

// An app is a batch job that listens on a Unix socket in a private folder, so no other user of its host can reach it.
// The job says where in its comment, which needs no shared file system: "muster-app NAME JOB.ATTEMPT SOCKET".
namespace muster::web {

[[nodiscard]] std::string app_comment(const App& app);
[[nodiscard]] Result<std::string> app_script(const App& app, std::string_view user_setup);

struct AppJob {
  Job job;
  std::string app;
  std::optional<std::string> socket;  // While it listens.

  [[nodiscard]] std::string path() const;  // "/app/12/"
};

// The worker's user's, with those that ended lately; or the one of them with that id.
[[nodiscard]] Result<std::vector<AppJob>> list_app_jobs(const Worker& worker, std::optional<JobId> id = std::nullopt);

}  // namespace muster::web
