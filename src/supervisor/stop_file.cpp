#include "supervisor/stop_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdio>

#include <fmt/core.h>

#include "base/files.h"
#include "base/text.h"

namespace muster::supervisor {
namespace {

struct Wording {
  std::string_view cause;
  std::string_view detail;
};

Wording wording_of(StopCause cause) {
  switch (cause) {
    case StopCause::kCancelled: return {"cancelled", "the job was cancelled"};
    case StopCause::kTimeLimit: return {"time_limit", "the job's time is up"};
    case StopCause::kRequeued: return {"requeued", "the job was requeued"};
    case StopCause::kHostFailure: return {"host_failure", "one of the job's hosts has failed"};
    case StopCause::kDeviceFailure: return {"device_failure", "one of the job's devices has failed"};
    case StopCause::kIdleDevices: return {"idle_gpus", "the job has left its GPUs idle"};
    case StopCause::kPreempted: return {"preempted", "another job needs the room"};
    case StopCause::kResized: return {"resized", "the job is being resized"};
    case StopCause::kFinished:
    case StopCause::kStale: break;
  }
  return {};
}

// Without what has a meaning between double quotes, to a shell or to TOML.
std::string inert(std::string_view text) {
  std::string plain = printable(text);
  std::ranges::replace_if(plain, [](char c) { return std::string_view("\"$`\\").contains(c); }, '?');
  return plain;
}

}  // namespace

std::string format_stop_file(const StopNews& news, TimePoint now) {
  const Wording wording = wording_of(news.cause);
  if (wording.cause.empty()) return "";
  return fmt::format("stop_cause=\"{}\"\nstop_detail=\"{}\"\nstop_seconds={}\nstop_deadline={}\nstop_signal=\"{}\"\n",
                     wording.cause, inert(news.detail.empty() ? wording.detail : news.detail), news.left.count(),
                     std::chrono::floor<Seconds>(now + news.left).time_since_epoch().count(),
                     news.foretold && news.cause != StopCause::kResized ? "TERM" : "KILL");
}

// Not by replace_file(), since the signal would wait for the disk.
void write_stop_file(const std::string& path, const StopNews& news) {
  const std::string text = format_stop_file(news, current_time());
  if (path.empty() || text.empty()) return;
  const std::string draft = path + ".new";
  const Result<Fd> file = open_file(draft, O_WRONLY | O_CREAT | O_TRUNC, 0644);
  if (!file) return;
  const bool written = write_all(file->get(), text) && ::fchmod(file->get(), 0644) == 0;
  if (!written || ::rename(draft.c_str(), path.c_str()) != 0) ::unlink(draft.c_str());
}

}  // namespace muster::supervisor
