#include "cli/follow/job_output.h"

#include <unistd.h>

#include <algorithm>
#include <thread>

#include <fmt/core.h>

#include "base/files.h"
#include "base/system.h"
#include "base/text.h"
#include "cli/common/command.h"
#include "cli/follow/file_watch.h"
#include "cli/follow/named_jobs.h"
#include "model/file_pattern.h"

namespace muster::cli {
namespace {

// Where the kernel cannot tell of writes, the pause between looks doubles while nothing comes.
constexpr Milliseconds kShortestLook{250};
constexpr Milliseconds kLongestLook{2000};

// A job empties its files a moment after it has started. Until then they may hold another job's output.
constexpr Seconds kOpeningTime{3};
constexpr Milliseconds kFileTimeGrain{20};

std::string without_controls(std::string_view bytes) {
  std::string text;
  while (!bytes.empty()) {
    const std::size_t length = std::min(bytes.find_first_of("\n\t"), bytes.size());
    text += printable(bytes.substr(0, length));
    text += bytes.substr(length, 1);
    bytes.remove_prefix(std::min(length + 1, bytes.size()));
  }
  return text;
}

}  // namespace

void JobOutput::tell(std::string_view text) const {
  if (!choice_.quiet) note(fmt::format("job {} {}", typed_id(job_), text));
}

// A stream keeps its place for as long as its path stays the same.
Result<> JobOutput::aim() {
  const StreamPaths paths = batch_stream_paths(job_, user_name(job_.uid));
  std::vector<Stream> earlier = std::exchange(streams_, {});
  const auto add = [&](const std::string& path, int target) {
    if (path == "/dev/null") return;
    const auto same = std::ranges::find(earlier, path, [](const Stream& stream) { return stream.file.path(); });
    streams_.push_back(same != earlier.end() ? *same
                                             : Stream{.file = GrowingFile(path, choice_.last_lines), .target = target});
  };
  if (choice_.output) add(paths.output, STDOUT_FILENO);
  if (choice_.error && !(choice_.output && paths.error == paths.output))
    add(paths.error, choice_.output ? STDERR_FILENO : STDOUT_FILENO);
  choice_.last_lines.reset();
  if (!streams_.empty()) return {};
  return fail(Errc::kNotFound, fmt::format("job {} sends that output to /dev/null", typed_id(job_)),
              "give --output a file's name next time");
}

Result<bool> JobOutput::copy(std::optional<TimePoint> not_before) {
  bool any = false;
  flush_output();
  for (Stream& stream : streams_) {
    // One's own job may draw on one's terminal, with colours and progress bars. Another user's may not.
    const bool guarded = job_.uid != ::getuid() && ::isatty(stream.target) != 0;
    const auto write = [&](std::string_view bytes) {
      return guarded ? write_all(stream.target, without_controls(bytes)) : write_all(stream.target, bytes);
    };
    const Result<bool> read = stream.file.read_on(write, not_before);
    if (!read && read.error().code != Errc::kNotFound) return read;
    stream.seen = stream.seen || read.has_value();
    any = any || read.value_or(false);
  }
  return any;
}

Result<> JobOutput::check_all_seen() const {
  if (streams_.empty()) {
    return fail(Errc::kWrongState,
                fmt::format("job {} has no output, since it {}", typed_id(job_),
                            has_ended(job_.state) ? "never started" : "has not started"),
                has_ended(job_.state) ? fmt::format("`muster why {}` says why", typed_id(job_))
                                      : "add --follow to wait for it");
  }
  const auto missing = std::ranges::find(streams_, false, &Stream::seen);
  if (missing == streams_.end()) return {};
  const std::string host = job_.allocation.empty() ? "the job's host" : job_.allocation.front().host;
  return fail(Errc::kNotFound, fmt::format("job {} has no file {} here", typed_id(job_), missing->file.path()),
              !job_.problem.empty() ? job_.problem.str()
                                    : fmt::format("it may have been moved, or be on a disk that only {} has", host));
}

Result<> JobOutput::show() {
  if (job_.start_time || job_.attempt > 0) MUSTER_TRY(aim());
  MUSTER_TRY(copy());
  return check_all_seen();
}

Result<> JobOutput::follow(JobWatch& watch) {
  if (job_.start_time || job_.attempt > 0) MUSTER_TRY(aim());
  if (job_.state == JobState::kPending) {
    tell("has yet to start");
    if (streams_.empty()) choice_.last_lines.reset();
  }
  while (!has_ended(job_.state)) {
    MUSTER_ASSIGN(Job latest, follow_attempt(watch));
    const bool requeued = latest.attempt > job_.attempt;
    if (job_.start_time) MUSTER_TRY(copy());
    job_ = std::move(latest);
    if (requeued) tell(job_.elastic->last_gpus != 0 ? "was resized" : "was requeued");
    if (job_.start_time) MUSTER_TRY(aim());
  }
  MUSTER_TRY(copy());
  return check_all_seen();
}

// Until it starts, if it is waiting, and otherwise until it ends.
Result<Job> JobOutput::follow_attempt(JobWatch& watch) {
  turn_to(watch, job_, Attempts::kThis);
  if (job_.state == JobState::kPending) {
    MUSTER_TRY(copy());
    MUSTER_ASSIGN(const std::optional<JobView> view, watch.await(Milestone::kStarted));
    return view->job;
  }
  FileWatch files;
  // By this host's clock too, which may be behind the controller's.
  const TimePoint opened_by = std::min(job_.start_time.value_or(TimePoint{}), current_time()) + kOpeningTime;
  for (Milliseconds pause = kShortestLook;;) {
    files.forget_events();
    bool covered = true;
    for (const Stream& stream : streams_) covered = files.cover(stream.file.path()) && covered;
    const bool opening = current_time() < opened_by && !appends(job_, job_.spec->streams.open_mode);
    MUSTER_ASSIGN(const bool any, copy(opening ? std::optional(*job_.start_time - kFileTimeGrain) : std::nullopt));
    pause = any ? kShortestLook : std::min(2 * pause, kLongestLook);
    Interruption next_look{.fd = files.fd()};
    if (opening) next_look.time = opened_by;
    if (!covered) next_look.time = earliest(next_look.time, current_time() + pause);
    MUSTER_ASSIGN(const std::optional<JobView> view, watch.await(Milestone::kEnded, next_look));
    if (!view) continue;
    // The job's host may still be sending its last lines to the file server.
    if (!covered) std::this_thread::sleep_for(kShortestLook);
    return view->job;
  }
}

}  // namespace muster::cli
