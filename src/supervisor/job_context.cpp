#include "supervisor/job_context.h"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

#include <fmt/core.h>

#include "base/files.h"
#include "base/text.h"
#include "containers/task.h"
#include "launch/process_table.h"
#include "model/pilot_variables.h"

namespace muster::supervisor {
namespace {

Milliseconds span_of(const timeval& time) { return Seconds(time.tv_sec) + Milliseconds(time.tv_usec / 1000); }

// Only root can read /proc/PID/io of a process that has exited. Others have its count of disk blocks.
std::uint64_t bytes_moved(std::string_view io, std::string_view counter, long blocks) {
  constexpr std::uint64_t kBlockBytes = 512;
  for (const std::string_view line : split(io, '\n')) {
    const auto [name, value] = cut(line, ':');
    if (name == counter && value) return parse_unsigned(trim(*value)).value_or(0);
  }
  return static_cast<std::uint64_t>(blocks) * kBlockBytes;
}

// On a site's node, the first sbatch or srun on a job's PATH would otherwise be the site's.
void put_pilots_commands_first(launch::ProcessSpec& spec) {
  const std::optional<std::string_view> path = spec.environment.get("PATH");
  if (environment_value(kPilotGpusVariable) && path && cut(*path, ':').first != spec.tools_folder)
    spec.environment.set("PATH", fmt::format("{}:{}", spec.tools_folder, *path));
}

}  // namespace

JobContext::JobContext(wire::EventLoop& event_loop, launch::Assignment given)
    : loop(event_loop),
      assignment(std::move(given)),
      identity(assignment.identity ? *assignment.identity : launch::Identity::look_up(job().uid, job().gid)),
      processes(assignment.tracking) {
  // RDMA pins all the memory that it moves. Only root can lift the hard limit, which the job's processes inherit.
  constexpr rlimit kNone{.rlim_cur = RLIM_INFINITY, .rlim_max = RLIM_INFINITY};
  if (!assignment.allotment.ports.empty()) ::setrlimit(RLIMIT_MEMLOCK, &kNone);
}

Result<> JobContext::confine() {
  const launch::Allotment& allotment = assignment.allotment;
  if (!allotment.refusal.empty()) return fail(Errc::kSystem, allotment.refusal);
  if (!allotment.limits) return {};
  MUSTER_TRY(processes.confine(*allotment.limits));
  return assignment.launch.payload ? script_processes.emplace(processes, StepId::kBatch).confine({}) : Result<>();
}

Result<launch::ProcessSet*> JobContext::open_visit_processes() {
  const auto limit = [this]() -> Result<> {
    MUSTER_TRY(processes.repair());
    if (visit_processes) return visit_processes->repair();
    visit_processes.emplace(processes, launch::ProcessSet::OfVisits{});
    Result<> confined = assignment.allotment.limits ? visit_processes->confine({}) : Result<>();
    if (!confined) visit_processes.reset();
    return confined;
  };
  if (const Result<> limited = limit(); !limited)
    return fail(Errc::kSystem, launch::explain_unconfined(describe(limited.error())));
  return &*visit_processes;
}

launch::ProcessSpec JobContext::process_spec(const Inheritance& inheritance) const {
  launch::ProcessSpec spec{.environment = Environment(inheritance.environment.unpack()),
                           .load_login_environment = inheritance.load_login_environment,
                           .umask = inheritance.umask,
                           .limits = inheritance.limits,
                           .tools_folder = assignment.tools_folder};
  if (!assignment.allotment.ports.empty()) spec.limits.push_back({.resource = RLIMIT_MEMLOCK, .soft = RLIM_INFINITY});
  spec.environment.set("MUSTER_HOME", assignment.home);
  put_pilots_commands_first(spec);
  spec.environment.set("SLURM_JOB_USER", identity.account.name);
  spec.environment.set("MUSTER_STOP_FILE", assignment.stop_path);
  give_scratch(spec.environment, assignment.launch.setup.scratch.empty() ? "" : scratch().path());
  return spec;
}

std::string JobContext::stop_notice(std::optional<StepId> step, StopCause cause) const {
  std::string_view why;
  switch (cause) {
    case StopCause::kResized:  // Which is no error, and gets a remark.
    case StopCause::kFinished: return "";
    case StopCause::kCancelled: break;
    case StopCause::kTimeLimit: why = " DUE TO TIME LIMIT"; break;
    case StopCause::kRequeued: why = " DUE TO JOB REQUEUE"; break;
    case StopCause::kHostFailure: why = " DUE TO NODE FAILURE"; break;
    case StopCause::kDeviceFailure: why = " DUE TO DEVICE FAILURE"; break;
    case StopCause::kIdleDevices: why = " DUE TO IDLE GPUS"; break;
    case StopCause::kPreempted: why = " DUE TO PREEMPTION"; break;
    case StopCause::kStale: return "";  // The output may be a later attempt's by now.
  }
  const std::string subject = step ? fmt::format("STEP {}.{}", job().id, *step) : fmt::format("JOB {}", job().id);
  return launch::job_message(assignment.host, fmt::format("*** {} ON {} CANCELLED AT {}{} ***", subject,
                                                          assignment.host, format_time(current_time()), why));
}

std::string JobContext::preemption_warning(Seconds left) const {
  return launch::job_message(assignment.host,
                             fmt::format("*** JOB {} ON {} WILL BE STOPPED AT {} DUE TO PREEMPTION ***", job().id,
                                         assignment.host, format_time(current_time() + left)));
}

std::string JobContext::remark(std::string_view text) const {
  return fmt::format("muster-{}: {}\n", assignment.host, printable(text));
}

std::string JobContext::memory_notice(StepId step, const launch::MemoryUse& use) const {
  if (use.kills == 0) return "";
  const auto peak_of = [](const launch::MemoryUse& of) {
    // Linux before 5.19 keeps no peak in cgroup2.
    return of.peak_kib == 0 ? of.limit : Mebibytes{static_cast<std::int64_t>((of.peak_kib + 1023) / 1024)};
  };
  const auto reached = [&](const launch::MemoryUse& of) { return of.limit.value != 0 && peak_of(of) >= of.limit; };
  const bool own = reached(use);
  const launch::MemoryUse culprit = own ? use : processes.memory_use();
  const std::string remedy = reached(culprit) ? fmt::format("ask for more, as with {}--mem={}", own ? "srun " : "",
                                                            format_memory(culprit.limit * 2))
                                              : "the host itself ran short, so run it again and tell your admin";
  return launch::job_message(
      assignment.host,
      fmt::format("Detected {} oom-kill event(s) in StepId={}.{}: out of memory, with a peak of {} and the {}'s limit "
                  "of {}; {}",
                  use.kills, job().id, step_name(step), format_memory(peak_of(culprit)), own ? "step" : "job",
                  format_memory(culprit.limit), remedy));
}

bool has_programs_left(std::span<const pid_t> shells) {
  const auto is_program = [&](const launch::ProcessEntry& process) {
    if (std::ranges::count(shells, process.pid) > 0) return false;
    return trim(read_file(fmt::format("/proc/{}/comm", process.pid), 64).value_or("")) != containers::kKeeperName;
  };
  return launch::has_children() &&
         std::ranges::any_of(launch::descendants_of(::getpid(), launch::living_processes()), is_program);
}

std::optional<ChildExit> reap_child() {
  siginfo_t ended{};
  if (::waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT | __WALL) != 0 || ended.si_pid == 0) return std::nullopt;
  const std::string io = read_file(fmt::format("/proc/{}/io", ended.si_pid), 1024).value_or("");
  int status = 0;
  rusage used{};
  if (::wait4(ended.si_pid, &status, __WALL, &used) < 0) return std::nullopt;
  return ChildExit{.pid = ended.si_pid,
                   .status = ExitStatus::from_wait_status(status),
                   .usage = {.user_cpu = span_of(used.ru_utime),
                             .system_cpu = span_of(used.ru_stime),
                             .peak_memory_kib = static_cast<std::uint64_t>(used.ru_maxrss),
                             .read_bytes = bytes_moved(io, "rchar", used.ru_inblock),
                             .written_bytes = bytes_moved(io, "wchar", used.ru_oublock),
                             .major_faults = static_cast<std::uint64_t>(used.ru_majflt)}};
}

}  // namespace muster::supervisor
