#pragma once

#include <optional>

#include "launch/record.h"
#include "wire/frame_stream.h"

namespace muster::agent {

// What an attempt's record says at one moment.
struct RecordView {
  bool locked{};  // By a supervisor.
  launch::Progress progress{};
  std::optional<AttemptEnded> end;  // Once the job is over, unless the record is damaged.
  bool owes_cleaning{};             // An epilog is still to be run, or a scratch folder to be removed.
};

// One attempt's place on its host: its CPUs and devices, record, supervisor and processes. An Attempt reaches the
// host in no other way, so the fault simulation can run it on a host of its own.
class Berth {
 public:
  Berth() = default;
  Berth(const Berth&) = delete;
  Berth& operator=(const Berth&) = delete;
  virtual ~Berth() = default;

  [[nodiscard]] virtual Result<> check_owner(Uid owner) const = 0;

  // False while the host has not found its devices. Fails if it lacks one of the job's.
  [[nodiscard]] virtual Result<bool> allot(const Launch& order) = 0;
  virtual void set_suspended(bool suspended) = 0;
  virtual void release() = 0;

  // Records the attempt, and only then starts its supervisor. After a failure nothing of it is left.
  [[nodiscard]] virtual Result<> launch(const Launch& order) = 0;

  // Takes over what an earlier agent allotted. Absent if the attempt has ended, or its record cannot be read.
  [[nodiscard]] virtual std::optional<launch::Assignment> restore() = 0;

  // Errc::kNotFound if there is none.
  [[nodiscard]] virtual Result<RecordView> read_record() const = 0;
  virtual void remove_record() = 0;

  [[nodiscard]] virtual Result<wire::FrameStream> call_supervisor() = 0;

  // Starts a supervisor that does the cleaning, in place of one that died.
  [[nodiscard]] virtual Result<> send_heir() = 0;

  // Kills what a supervisor has left behind. False while some of it is still there.
  [[nodiscard]] virtual bool sweep() = 0;

  // What the supervisor has found out about the job's owner.
  virtual void remember(launch::Identity identity) = 0;

  [[nodiscard]] virtual const launch::Tracking& tracking() const = 0;
};

}  // namespace muster::agent
