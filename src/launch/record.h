#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "base/fd.h"
#include "launch/allotment.h"
#include "launch/identity.h"
#include "launch/process_set.h"
#include "model/orders.h"
#include "wire/step_messages.h"

// What passes between an agent and a supervisor: a record on disk, which outlives both, and messages.
namespace muster::launch {

struct Assignment {
  Launch launch;  // Its script is in the file at script_path instead.
  std::string host;
  std::string home;
  std::string tools_folder;
  std::string script_path;
  Tracking tracking;
  std::optional<Identity> identity;  // Otherwise the supervisor looks it up, and tells the agent.
  Allotment allotment;
  std::string stop_path;  // Where the job can read why it is being stopped.
  bool takes_visits{};    // False if its supervisor is of a release that had none.
  MUSTER_FIELDS(launch, host, home, tools_folder, script_path, tracking, identity, allotment, stop_path, takes_visits)
};

// Whether anything is owed after the job, even if its supervisor dies.
[[nodiscard]] inline bool needs_cleaning(const JobSetup& setup) {
  return !setup.epilog.empty() || !setup.scratch.empty();
}

// How the processes of the job's prolog and epilog are found.
[[nodiscard]] Tracking chore_tracking(const Tracking& job);

enum class Progress : std::uint8_t {
  kAssigned,  // Nothing of the job has run.
  kStarted,
  kEnded,
  kCleaning,  // Between the two above: the job is over, and its epilog may not be.
};

// One byte of Progress, and then the Assignment, which the AttemptEnded replaces. The byte is written last, so a
// crash at any moment leaves a record that tells the truth. The file is locked for as long as a supervisor has it.
// While kCleaning, the job's own end follows the Assignment.
class Record {
 public:
  explicit Record(Fd file) : file_(std::move(file)) {}

  // Locked, and with room for the end, so that a disk that fills up later loses nothing.
  [[nodiscard]] static Result<Record> create(const std::string& path, const Assignment& assignment);
  [[nodiscard]] static Result<Record> open(const std::string& path);

  // Locked, for a supervisor that is to clean up after one that died.
  [[nodiscard]] static Result<Record> take_over(const std::string& path);

  [[nodiscard]] int fd() const { return file_.get(); }
  [[nodiscard]] Fd file() && { return std::move(file_); }
  [[nodiscard]] bool locked_by_another() const;

  [[nodiscard]] Progress progress() const;
  [[nodiscard]] Result<Assignment> assignment() const;
  [[nodiscard]] Result<AttemptEnded> end() const;  // While kCleaning too.

  [[nodiscard]] Result<> mark_started();
  [[nodiscard]] Result<> mark_cleaning(const AttemptEnded& end);
  [[nodiscard]] Result<> mark_ended(const AttemptEnded& end);

 private:
  [[nodiscard]] Result<> write_progress(Progress progress);
  [[nodiscard]] Result<> write_body(std::string body, off_t offset, std::size_t least_size = 0);
  [[nodiscard]] Result<std::string> read_body(off_t offset) const;
  [[nodiscard]] Result<off_t> second_offset() const;

  Fd file_;
};

inline constexpr std::string_view kSupervisorLost = "its supervisor died, or the host restarted";

// From agent to supervisor; AttachStep and AdoptLogin come with the caller's connection.
using Instruction = std::variant<std::monostate, ExpectStep, Stop, SendSignal, SetSuspended, wire::AttachStep, Notify,
                                 ForetellStop, ExpectVisit, wire::AdoptLogin>;

// From supervisor to agent. Every StepEnded is repeated to each agent that calls.
using News = std::variant<std::monostate, StepEnded, Identity, ScriptEnded>;

[[nodiscard]] std::string encode(const Instruction& instruction);
[[nodiscard]] std::string encode(const News& news);
[[nodiscard]] Result<News> decode_news(std::string_view bytes);
[[nodiscard]] Result<Instruction> decode_instruction(std::string_view bytes);

}  // namespace muster::launch
