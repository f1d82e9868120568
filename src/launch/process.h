#pragma once

#include <array>
#include <string>
#include <vector>

#include "launch/cpu_binding.h"
#include "launch/descriptors.h"
#include "launch/identity.h"
#include "launch/process_set.h"
#include "model/job_environment.h"
#include "wire/frame_stream.h"

// The one way in which a user's process is started: batch scripts, tasks and their epilogs.
namespace muster::launch {

// With neither, the stream is /dev/null. With both, the process gets `fd`, and the file is only opened for the
// parent, which copies from one to the other.
struct Redirection {
  int fd = -1;
  std::string path;  // Opened as the user.
};

struct ProcessSpec {
  std::vector<std::string> command;
  Environment environment;
  bool load_login_environment{};
  std::uint32_t umask{};
  std::vector<ResourceLimit> limits;
  std::string work_dir;
  std::array<Redirection, 3> streams;
  bool append{};
  bool controls_terminal{};  // Its standard input is one.
  std::string prolog;        // Runs first, and may change the environment.
  std::string tools_folder;  // Muster's commands, for a PATH that the submitter did not give.
  Cpus cpus;                 // To bind it to, if any.

  // Processes that are given the same pipe go on only when all have opened their files and the parent has closed
  // it, so that none truncates what another has written.
  const Pipe* barrier = nullptr;
};

// A started process. Whatever touches the user's paths happens inside it, so a hung file system stalls only it.
class Process {
 public:
  // Errc::kBusy if the host is short of processes or memory for now.
  [[nodiscard]] static Result<Process> start(ProcessSpec spec, const Identity& identity, ProcessSet& set);

  [[nodiscard]] pid_t pid() const { return pid_; }

  // The file that it opened for STDOUT_FILENO or STDERR_FILENO; -1 if it has not, so far.
  [[nodiscard]] int file(int stream);

  // Once it has exited: why it never got as far as its program. A program that cannot be run is not such a
  // problem: the process says so on its standard error, and exits with errno.
  [[nodiscard]] const std::string& problem();

  // After problem(): whether that was a failure to confine it, which is the host's and not the user's.
  [[nodiscard]] bool host_at_fault() const { return host_at_fault_; }

 private:
  Process(pid_t pid, Fd news) : pid_(pid), news_(std::move(news)) { news_.accept_descriptors(); }
  void read_news();

  pid_t pid_;
  wire::FrameStream news_;
  std::array<Fd, 3> files_;
  std::string problem_;
  bool host_at_fault_ = false;
};

[[nodiscard]] std::string explain_unconfined(std::string_view cause);

// "muster-n1: error: text\n", as Muster's own lines look in a job's output.
[[nodiscard]] std::string job_message(std::string_view host, std::string_view text);

}  // namespace muster::launch
