#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "agent/allotments.h"
#include "agent/decisions.h"
#include "agent/host_folder.h"
#include "agent/identity_cache.h"
#include "wire/backoff.h"
#include "wire/channel.h"

namespace muster::agent {

// The agent's side of one attempt: its supervisor, and the reports that the controller may still need.
class Attempt {
 public:
  using Reporter = std::function<void(const Report&)>;

  Attempt(wire::EventLoop& loop, const HostFolder& folder, IdentityCache& identities, Allotments& allotments,
          AttemptKey key, Reporter report);
  Attempt(const Attempt&) = delete;
  Attempt& operator=(const Attempt&) = delete;
  ~Attempt() { allotments_.release(key_); }

  // One of these comes first.
  void launch(Launch order);
  [[nodiscard]] bool recover();  // From an earlier agent's record; false if nothing of it ever ran.
  void end_unlaunched();

  [[nodiscard]] Phase phase() const { return phase_; }
  [[nodiscard]] const launch::Tracking& tracking() const { return tracking_; }
  [[nodiscard]] const std::vector<DeviceShare>& devices() const { return devices_; }
  void forward(const launch::Instruction& instruction);
  void repeat_reports() const;

  // Whether the supervisor can be handed a connection of the job's owner now.
  [[nodiscard]] bool takes_connections();
  [[nodiscard]] Uid owner() const { return owner_; }
  [[nodiscard]] bool takes_visits() const { return takes_visits_; }
  [[nodiscard]] const wire::JobHere& summary() const { return summary_; }
  void hand_over(const launch::Instruction& request, Fd connection);

 private:
  void note(const Job& job);
  void try_launch();
  [[nodiscard]] bool connect();
  void receive(std::string_view bytes);
  [[nodiscard]] Verdict examine(bool known_to_controller);
  [[nodiscard]] bool take_end_from(const launch::Record& record);
  void sweep();
  void clean_up_after_supervisor();
  void note_delay(std::string_view what, const Error& error);
  void end(AttemptEnded end);

  wire::EventLoop& loop_;
  const HostFolder& folder_;
  IdentityCache& identities_;
  Allotments& allotments_;
  AttemptKey key_;
  Reporter report_;
  Phase phase_ = Phase::kUnlaunched;
  Uid owner_ = 0;
  wire::JobHere summary_;
  bool takes_visits_ = true;
  launch::Tracking tracking_;
  std::vector<DeviceShare> devices_;
  std::optional<Launch> unlaunched_;
  std::string last_problem_;
  bool had_heir_ = false;
  std::optional<wire::Channel> supervisor_;
  std::vector<std::string> unforwarded_;
  std::map<StepId, StepEnded> steps_;
  std::optional<ScriptEnded> script_;
  std::optional<AttemptEnded> end_;
  wire::Backoff retries_;
};

}  // namespace muster::agent
