#include "supervisor/site_script.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <algorithm>
#include <cerrno>

#include <fmt/format.h>

#include "base/files.h"
#include "base/saved_text.h"
#include "base/text.h"
#include "launch/user_programs.h"
#include "model/file_pattern.h"

namespace muster::supervisor {
namespace {

constexpr std::string_view kSystemPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

void put(Environment& environment, std::string_view name, const auto& value) {
  environment.set(name, fmt::format("{}", value));
}

void put_time(Environment& environment, std::string_view name, std::optional<TimePoint> time) {
  if (time) put(environment, name, std::chrono::floor<Seconds>(time->time_since_epoch()).count());
}

void put_gpus(Environment& environment, const HostShare& share) {
  std::vector<std::uint32_t> gpus;
  for (const DeviceShare& device : share.devices) {
    if (device.kind == kGpu) gpus.push_back(device.index);
  }
  if (gpus.empty()) return;
  std::ranges::sort(gpus);
  for (const char* name : {"SLURM_JOB_GPUS", "CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL"}) {
    put(environment, name, fmt::format("{}", fmt::join(gpus, ",")));
  }
}

Environment common_environment(const JobContext& context, std::string_view script_context) {
  const launch::Assignment& assignment = context.assignment;
  const Job& job = context.job();
  const std::string& user = context.identity.account.name;
  Environment environment;
  set_job_variables(environment, job, assignment.launch.cluster);
  put(environment, "PATH", fmt::format("{}:{}", assignment.tools_folder, kSystemPath));
  put(environment, "MUSTER_HOME", assignment.home);
  put(environment, "SLURM_SCRIPT_CONTEXT", script_context);
  put(environment, "SLURMD_NODENAME", assignment.host);
  put(environment, "SLURM_JOB_USER", user);
  put(environment, "SLURM_JOB_UID", job.uid);
  put(environment, "SLURM_UID", job.uid);
  put(environment, "SLURM_JOB_GID", job.gid);
  put(environment, "SLURM_JOB_WORK_DIR", job.spec->work_dir);
  put(environment, "SLURM_JOB_RESTART_COUNT", job.attempt);
  put(environment, "SLURM_JOB_OVERSUBSCRIBE", job.spec->resources->exclusive ? "NO" : "OK");
  put_time(environment, "SLURM_JOB_START_TIME", job.start_time);
  put_time(environment, "SLURM_JOB_END_TIME", job.limit_time());
  if (!job.spec->comment.empty()) put(environment, "SLURM_JOB_COMMENT", job.spec->comment.str());
  if (!job.spec->resources->constraint.empty())
    put(environment, "SLURM_JOB_CONSTRAINTS", job.spec->resources->constraint);
  if (job.spec->kind == JobKind::kBatch) {
    const StreamPaths paths = batch_stream_paths(job, user);
    put(environment, "SLURM_JOB_STDIN", paths.input);
    put(environment, "SLURM_JOB_STDOUT", paths.output);
    put(environment, "SLURM_JOB_STDERR", paths.error);
  }
  put_gpus(environment, context.share());
  context.reach().set_variables(environment, false);
  if (!assignment.launch.setup.scratch.empty()) name_scratch(environment, context.scratch().path());
  return environment;
}

// The kernel's own complaints about such a file point elsewhere: "No such file or directory", or none at all.
Result<> check_first_line(int file) {
  std::string start(256, '\0');
  start.resize(std::max<ssize_t>(::read(file, start.data(), start.size()), 0));
  if (start.starts_with("\177ELF")) return {};
  if (const std::size_t end = start.find('\n'); end != std::string::npos && start.starts_with("#!"))
    start.resize(end + 1);
  const CleanText clean = clean_saved_text(start);
  if (!clean.removed.empty()) {
    return fail(Errc::kBadValue, "it was saved with " + join(clean.removed, " and "),
                "save it as plain UTF-8 with Unix line ends, as dos2unix does");
  }
  if (!start.starts_with("#!"))
    return fail(Errc::kBadValue, "it is no script", "start it with a line such as #!/bin/sh");
  return {};
}

}  // namespace

Environment prolog_environment(const JobContext& context) { return common_environment(context, "prolog_slurmd"); }

Environment epilog_environment(const JobContext& context, const AttemptEnded& end,
                               std::optional<ExitStatus> script_exit) {
  Environment environment = common_environment(context, "epilog_slurmd");
  put_time(environment, "SLURM_JOB_END_TIME", end.time);
  ExitStatus worst;
  for (const StepEnded& step : end.steps) worst = worse_of(worst, step.exit);
  put(environment, "SLURM_JOB_DERIVED_EC", W_EXITCODE(worst.code, worst.signal));
  if (script_exit) {
    put(environment, "SLURM_JOB_EXIT_CODE", W_EXITCODE(script_exit->code, script_exit->signal));
    put(environment, "SLURM_JOB_EXIT_CODE2", fmt::format("{}:{}", script_exit->code, script_exit->signal));
  }
  return environment;
}

Result<> execute_site_script(const std::string& path, const Environment& environment) {
  struct stat about{};
  if (::stat(path.c_str(), &about) != 0) return fail_errno("cannot find it", "put it on every compute host");
  if (!S_ISREG(about.st_mode)) return fail(Errc::kBadValue, "it is not a file", "name the script itself");
  if (::access(path.c_str(), X_OK) != 0) {
    return fail(Errc::kDenied, "it is not executable", "run chmod +x on it, and keep it off noexec mounts");
  }
  if (const Result<Fd> file = open_file(path, O_RDONLY)) MUSTER_TRY(check_first_line(file->get()));
  return fail(Errc::kSystem, launch::explain_exec_failure(path, launch::execute({path}, environment)));
}

}  // namespace muster::supervisor
