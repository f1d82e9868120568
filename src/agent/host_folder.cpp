#include "agent/host_folder.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <fmt/core.h>

#include "base/files.h"
#include "base/system.h"
#include "base/text.h"
#include "wire/socket.h"

namespace muster::agent {
namespace {

std::string name_of(AttemptKey attempt) { return fmt::format("{}.{}", attempt.job, attempt.attempt); }

// Whatever the umask is, since users pass through these to their scripts.
Result<> make_passage(const std::string& path, mode_t mode) {
  MUSTER_TRY(make_folders(path, mode));
  if (::chmod(path.c_str(), mode) != 0) return fail_errno(fmt::format("cannot set the mode of {}", in_quotes(path)));
  return {};
}

Result<std::string> read_or_make_id(const std::string& path) {
  constexpr std::size_t kDigits = 16;
  std::string id = read_file(path, kDigits).value_or("");
  if (id.size() == kDigits) return id;
  id = fmt::format("{:0{}x}", random_bits(), kDigits);
  MUSTER_ASSIGN(const Fd file, open_file(path, O_WRONLY | O_CREAT | O_TRUNC, 0600));
  if (const Result<> written = write_all(file.get(), id); !written)
    return fail_within(in_quotes(path), written.error());
  return id;
}

Result<> write_script(const std::string& path, std::string_view text, Uid owner) {
  MUSTER_ASSIGN(const Fd file, open_file(path, O_WRONLY | O_CREAT | O_EXCL, 0500));
  MUSTER_TRY(write_all(file.get(), text));
  if (::fchown(file.get(), owner, static_cast<gid_t>(-1)) != 0)
    return fail_errno("cannot give the script to its owner");
  return {};
}

}  // namespace

Result<HostFolder> HostFolder::take(const wire::Home& home, std::string host) {
  HostFolder folder;
  folder.home_ = home.path;
  folder.path_ = home.host(host);
  folder.host_ = std::move(host);
  folder.cgroup_ = launch::own_cgroup();
  MUSTER_ASSIGN(folder.tools_folder_, program_folder());
  MUSTER_TRY(make_passage(parent_of(folder.path_), 0755));
  MUSTER_TRY(make_passage(folder.path_, 0755));

  Result<Fd> lock = lock_file(folder.path_ + "/agent.lock");
  if (!lock && lock.error().code == Errc::kBusy) {
    return fail(Errc::kBusy, fmt::format("an agent for {} is already running: {}", folder.host_, lock.error().cause),
                "stop that one first");
  }
  MUSTER_ASSIGN(folder.lock_, std::move(lock));

  MUSTER_TRY(make_passage(folder.path_ + "/stops", 0755));

  // The id lives with the records, so that it cannot outlast them.
  MUSTER_TRY(make_passage(folder.path_ + "/jobs", 0711));
  MUSTER_ASSIGN(folder.folder_id_, read_or_make_id(folder.path_ + "/jobs/id"));
  MUSTER_ASSIGN(const std::string boot, read_file("/proc/sys/kernel/random/boot_id", 64));
  folder.instance_ = fmt::format("{}/{}", trim(boot), folder.folder_id_);
  return folder;
}

std::string HostFolder::record(AttemptKey attempt) const { return fmt::format("{}/jobs/{}", path_, name_of(attempt)); }

std::string HostFolder::stop_file(AttemptKey attempt) const {
  return fmt::format("{}/stops/{}", path_, name_of(attempt));
}

launch::Tracking HostFolder::tracking(AttemptKey attempt, const launch::Controllers& parents) const {
  return launch::Tracking::for_attempt(cgroup_, fmt::format("muster-{}-{}", folder_id_, name_of(attempt)), parents);
}

std::vector<AttemptKey> HostFolder::recorded_attempts() const {
  std::vector<AttemptKey> attempts;
  for (const std::string& name : list_folder(path_ + "/jobs")) {
    const auto [first, second] = cut(name, '.');
    const auto job = parse_unsigned(first);
    const auto attempt = parse_unsigned(second.value_or(""), UINT32_MAX);
    if (job && attempt) attempts.push_back({.job = JobId{*job}, .attempt = static_cast<std::uint32_t>(*attempt)});
  }
  return attempts;
}

Result<> HostFolder::launch(const Launch& order, const launch::Allotment& allotment, const launch::Tracking& tracking,
                            std::optional<launch::Identity> identity, SupervisorPool& supervisors) const {
  const AttemptKey attempt = order.job.key();
  launch::Assignment assignment{.launch = order,
                                .host = host_,
                                .home = home_,
                                .tools_folder = tools_folder_,
                                .script_path = script(attempt),
                                .tracking = tracking,
                                .identity = std::move(identity),
                                .allotment = allotment,
                                .stop_path = stop_file(attempt),
                                .takes_visits = true};
  if (order.payload) assignment.launch.payload->script.clear();
  Result<> launched = record_and_assign(order, assignment, supervisors);
  if (!launched) remove(attempt);
  return launched;
}

Result<> HostFolder::record_and_assign(const Launch& order, const launch::Assignment& assignment,
                                       SupervisorPool& supervisors) const {
  const AttemptKey attempt = order.job.key();
  MUSTER_ASSIGN(launch::Record created, launch::Record::create(record(attempt), assignment));
  if (order.payload) MUSTER_TRY(write_script(assignment.script_path, order.payload->script, order.job.uid));
  return assign(order.job, std::move(created), supervisors);
}

Result<> HostFolder::send_heir(AttemptKey attempt, SupervisorPool& supervisors) const {
  MUSTER_ASSIGN(launch::Record taken, launch::Record::take_over(record(attempt)));
  MUSTER_ASSIGN(const launch::Assignment assignment, taken.assignment());
  return assign(assignment.launch.job, std::move(taken), supervisors);
}

Result<> HostFolder::assign(const Job& job, launch::Record locked, SupervisorPool& supervisors) const {
  MUSTER_ASSIGN(Fd listener, wire::listen_at(socket(job.key()), 0600));
  return supervisors.assign(
      job.uid, {.title = name_of(job.key()), .record = std::move(locked).file(), .listener = std::move(listener)});
}

void HostFolder::remove(AttemptKey attempt) const {
  // The record is made first and removed last, so that it leads a later agent to the rest.
  for (const std::string& path : {stop_file(attempt), script(attempt), socket(attempt), record(attempt)})
    ::unlink(path.c_str());
}

std::string HostFolder::choice_file(Uid uid) const { return fmt::format("{}/jobs/chosen-by-{}", path_, uid); }

Result<> HostFolder::choose_job(Uid uid, JobId job) const {
  return replace_file(choice_file(uid), fmt::format("{}", job), 0600);
}

std::optional<JobId> HostFolder::chosen_job(Uid uid) const {
  const auto id = parse_unsigned(read_file(choice_file(uid), 32).value_or(""));
  return id ? std::optional(JobId{*id}) : std::nullopt;
}

}  // namespace muster::agent
