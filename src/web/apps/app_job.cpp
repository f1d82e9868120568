#include "web/apps/app_job.h"

#include <fmt/core.h>

#include "base/files.h"
#include "base/text.h"
#include "cli/common/connection.h"
#include "web/worker/shell_words.h"

namespace muster::web {
namespace {

constexpr std::string_view kAppMark = "muster-app";

// The socket is withdrawn before its folder goes, or another user could make one in its place.
constexpr std::string_view kAppFrame = R"(#!/bin/bash
announce() {{ scontrol update "JobId=$SLURM_JOB_ID" "Comment={comment}$1"; }}
folder=$(mktemp -d /tmp/muster-app.XXXXXXXXXX) || exit
export MUSTER_APP_SOCKET=$folder/socket MUSTER_APP_PATH=/app/$SLURM_JOB_ID/
(
  until [[ -S $MUSTER_APP_SOCKET ]]; do sleep 0.2; done
  until announce " $SLURM_JOB_ID.${{SLURM_RESTART_COUNT:-0}} $MUSTER_APP_SOCKET"; do sleep 5; done
) &
trap 'kill $! 2>/dev/null; announce "" 2>/dev/null; rm -rf "$folder"' EXIT
bash --login -c {script}
)";

std::optional<AppJob> as_app_job(Job job) {
  const std::vector<std::string_view> words = split(job.spec->comment, ' ');
  if (words.size() < 2 || words[0] != kAppMark) return std::nullopt;
  // A job that is run again keeps its comment, and the old socket's name may be anyone's by then.
  const std::string attempt = fmt::format("{}.{}", std::to_underlying(job.id), job.attempt);
  const bool listens =
      job.state == JobState::kRunning && words.size() == 4 && words[2] == attempt && words[3].starts_with('/');
  return AppJob{.job = std::move(job),
                .app = std::string(words[1]),
                .socket = listens ? std::optional<std::string>(words[3]) : std::nullopt};
}

}  // namespace

std::string app_comment(const App& app) { return fmt::format("{} {}", kAppMark, app.name); }

Result<std::string> app_script(const App& app, std::string_view user_setup) {
  MUSTER_ASSIGN(const std::string commands, program_folder());  // /etc/profile may take it off PATH.
  const std::string script =
      fmt::format("PATH={}:$PATH\n{}\n{}\n{}", quoted_for_shell(commands), app.setup, user_setup, app.script);
  return fmt::format(fmt::runtime(kAppFrame), fmt::arg("comment", app_comment(app)),
                     fmt::arg("script", quoted_for_shell(script)));
}

std::string AppJob::path() const { return fmt::format("/app/{}/", std::to_underlying(job.id)); }

Result<std::vector<AppJob>> list_app_jobs(const Worker& worker, std::optional<JobId> id) {
  ListJobs query{.filter = {.users = {worker.account.uid}}};
  if (id) query.filter.jobs.push_back({.id = *id});
  std::vector<AppJob> found;
  MUSTER_ASSIGN(wire::Client client, wire::Client::connect(worker.home, wire::kConnectPatience));
  MUSTER_TRY(cli::for_each_page(client, std::move(query), [&found](JobPage& page) -> Result<> {
    for (JobView& view : page.jobs) {
      if (std::optional<AppJob> app = as_app_job(std::move(view.job))) found.push_back(*std::move(app));
    }
    return {};
  }));
  return found;
}

}  // namespace muster::web
