#include "launch/process_set.h"

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <functional>

#include <fmt/core.h>

#include "base/files.h"
#include "base/limits.h"
#include "launch/process_table.h"

namespace muster::launch {
namespace {

// A mark is far above any real limit, and its low bits tell the job's steps apart.
constexpr std::uint64_t kMarkBase = std::uint64_t{1} << 62;
constexpr std::uint64_t kStepBits = 0xffff;
static_assert(limits::kStepsPerJob < kStepBits);

bool sweep_cgroup(const Cgroup& cgroup) {
  if (cgroup.remove()) return true;
  cgroup.kill();
  return false;
}

bool sweep_folders(const std::vector<std::string>& folders) {
  bool none = true;
  for (const std::string& folder : folders) {
    if (const auto cgroup = Cgroup::open(folder); cgroup && !sweep_cgroup(*cgroup)) none = false;
  }
  return none;
}

}  // namespace

Tracking Tracking::for_attempt(const std::string& parent_cgroup, const std::string& name, const Controllers& parents) {
  return {.cgroup = parent_cgroup.empty() ? "" : parent_cgroup + "/" + name,
          .mark = kMarkBase | (std::hash<std::string>()(name) & (kMarkBase - 1) & ~kStepBits),
          .controllers = parents.beneath(name)};
}

ProcessSet::ProcessSet(const Tracking& tracking)
    : controllers_(tracking.controllers), cgroup_(Cgroup::create(tracking.cgroup)), mark_(tracking.mark) {}

ProcessSet::ProcessSet(ProcessSet& job, StepId step)
    : ProcessSet(job, step == StepId::kBatch ? "batch" : fmt::format("step-{}", step),
                 step == StepId::kBatch ? 0 : (format_as(step) + 1) & kStepBits) {}

ProcessSet::ProcessSet(ProcessSet& job, OfVisits /*tag*/) : ProcessSet(job, "ssh", kStepBits) {}

ProcessSet::ProcessSet(ProcessSet& job, std::string name, std::uint64_t mark_bits)
    : job_(&job), name_(std::move(name)), mark_(job.mark_ | mark_bits) {
  if (job.cgroup_) cgroup_ = Cgroup::create(absolute_path(name_, job.cgroup_->path()));
}

Result<> ProcessSet::confine(Limits limits) {
  std::string path = cgroup_ ? cgroup_->path() : "";
  if (job_ == nullptr) {
    enclosure_.emplace(controllers_, std::move(path), std::move(limits));
  } else {
    enclosure_.emplace(*job_->enclosure_, name_, std::move(path), std::move(limits));
  }
  if (!cgroup_ && enclosure_->needs_v2()) {
    return fail(Errc::kSystem, "cannot make a folder in cgroup2",
                "check cgroup.max.descendants and cgroup.max.depth in and above musterd's cgroup");
  }
  return enclosure_->build();
}

Result<> ProcessSet::repair() {
  // When musterd.service stops, systemd removes its empty cgroups, such as that of an allocation between two steps.
  const bool removed = cgroup_ && !path_exists(cgroup_->path());
  if (removed) {
    if (enclosure_) MUSTER_TRY(make_cgroup(cgroup_->path()));
    cgroup_ = Cgroup::create(cgroup_->path());
  }
  return enclosure_ ? enclosure_->repair(removed) : Result<>();
}

Result<pid_t> ProcessSet::fork() {
  std::optional<Cgroup>& cgroup = cgroup_ || job_ == nullptr ? cgroup_ : job_->cgroup_;
  const pid_t pid = cgroup ? cgroup->fork_into() : ::fork();
  if (pid < 0) {
    const bool passing = errno == EAGAIN || errno == ENOMEM;
    auto failure = fail_errno("cannot start a process");
    if (passing) failure.error().code = Errc::kBusy;
    // A seccomp filter may let us make a cgroup, but start nothing in it.
    if (passing || !cgroup || (enclosure_ && enclosure_->needs_v2()) || !cgroup->remove()) return failure;
    cgroup.reset();
    return fork();
  }
  if (pid == 0) {
    ::setsid();
    if (!cgroup_) mark_this_process(mark_);
  } else {
    sessions_.push_back(pid);
  }
  return pid;
}

Result<> ProcessSet::adopt(pid_t pid) const {
  if (!cgroup_) {
    return fail(Errc::kSystem, "the job has no cgroup, so a login could not be ended with it",
                "`muster doctor` says what this host lacks");
  }
  MUSTER_TRY(write_control(cgroup_->path(), "cgroup.procs", std::to_string(pid)));
  return enclosure_ ? enclosure_->take_in(pid) : Result<>();
}

void ProcessSet::signal(int signal) const {
  std::vector<pid_t> reached;
  // A child born between the listing and the signal would go on running, so these two are repeated.
  constexpr int kMostRounds = 8;
  const int rounds = signal == SIGKILL || signal == SIGSTOP ? kMostRounds : 1;
  for (int round = 0; round < rounds; ++round) {
    std::vector<pid_t> found = members();
    std::erase_if(found, [&](pid_t pid) { return std::ranges::binary_search(reached, pid); });
    if (found.empty()) return;
    for (const pid_t pid : found) ::kill(pid, signal);
    reached.insert(reached.end(), found.begin(), found.end());
    std::ranges::sort(reached);
  }
}

void ProcessSet::freeze(bool frozen) const {
  if (cgroup_) cgroup_->freeze(frozen);
}

bool ProcessSet::sweep() {
  const bool unenclosed = sweep_folders(job_ != nullptr && enclosure_ ? enclosure_->folders() : controllers_.folders());
  if ((cgroup_ && !sweep_cgroup(*cgroup_)) || !unenclosed) return false;
  enclosure_.reset();
  if (std::exchange(cgroup_, std::nullopt) && job_ != nullptr) return true;
  // The job's own set goes on to any process that has left its cgroup.
  const std::vector<pid_t> left = members();
  for (const pid_t pid : left) ::kill(pid, SIGKILL);
  return job_ == nullptr ? !has_children() : left.empty();
}

std::vector<pid_t> ProcessSet::members() const {
  if (cgroup_) return cgroup_->processes();
  std::vector<pid_t> members;
  if (!has_children()) return members;
  const auto started_here = [&](pid_t pid) { return std::ranges::find(sessions_, pid) != sessions_.end(); };
  for (const ProcessEntry& process : descendants_of(::getpid(), living_processes())) {
    if (job_ == nullptr || started_here(process.pid) || started_here(process.session) ||
        mark_of(process.pid) == mark_) {
      members.push_back(process.pid);
    }
  }
  return members;
}

bool sweep_orphans(const Tracking& tracking) {
  bool none = sweep_folders(tracking.controllers.folders());
  if (const auto cgroup = Cgroup::open(tracking.cgroup)) return sweep_cgroup(*cgroup) && none;
  for (const ProcessEntry& process : living_processes()) {
    const std::optional<std::uint64_t> mark = mark_of(process.pid);
    const bool marked = mark && *mark >= kMarkBase && (*mark & ~kStepBits) == tracking.mark;
    // A daemon that was started from inside the job carries its mark too.
    if (marked && process.pid != ::getpid() && ::kill(process.pid, SIGKILL) == 0) none = false;
  }
  return none;
}

}  // namespace muster::launch
