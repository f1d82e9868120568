#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "agent/berth.h"
#include "agent/decisions.h"
#include "wire/backoff.h"
#include "wire/channel.h"

namespace muster::agent {

// The agent's side of one attempt: its supervisor, and the reports that the controller may still need.
class Attempt {
 public:
  using Reporter = std::function<void(const Report&)>;

  Attempt(wire::EventLoop& loop, const std::string& host, AttemptKey key, std::unique_ptr<Berth> berth,
          Reporter report);
  Attempt(const Attempt&) = delete;
  Attempt& operator=(const Attempt&) = delete;
  ~Attempt() { berth_->release(); }

  // One of these comes first.
  void launch(Launch order);
  [[nodiscard]] bool recover();  // From an earlier agent's record; false if nothing of it ever ran.
  void end_unlaunched();

  [[nodiscard]] Phase phase() const { return phase_; }
  [[nodiscard]] const launch::Tracking& tracking() const { return berth_->tracking(); }
  [[nodiscard]] const std::vector<DeviceShare>& devices() const { return devices_; }
  void forward(const launch::Instruction& instruction);
  void repeat_reports() const;
  void remove_record() { berth_->remove_record(); }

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
  void sweep();
  void clean_up_after_supervisor();
  void note_delay(std::string_view what, const Error& error);
  void end(AttemptEnded end);

  wire::EventLoop& loop_;
  const std::string& host_;
  AttemptKey key_;
  std::unique_ptr<Berth> berth_;
  Reporter report_;
  Phase phase_ = Phase::kUnlaunched;
  Uid owner_ = 0;
  wire::JobHere summary_;
  bool takes_visits_ = true;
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
