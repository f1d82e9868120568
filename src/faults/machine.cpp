#include "faults/machine.h"

namespace muster::faults {

class Machine::SimulatedBerth final : public agent::Berth {
 public:
  SimulatedBerth(Machine& machine, Process& agent, AttemptKey key)
      : machine_(machine), world_(machine.world_), agent_(agent), key_(key) {}

  // A simulated host has every user and device, and confines nothing.
  [[nodiscard]] Result<> check_owner(Uid /*owner*/) const override { return {}; }
  Result<bool> allot(const Launch& /*order*/) override { return !world_.strikes_one_in(20); }
  void set_suspended(bool /*suspended*/) override {}
  void release() override {}
  void remember(launch::Identity /*identity*/) override {}
  [[nodiscard]] const launch::Tracking& tracking() const override { return tracking_; }

  Result<> launch(const Launch& order) override {
    MUSTER_TRY(call_system());
    if (record() != nullptr) return fail(Errc::kSystem, "the record exists");
    const auto fresh = std::make_shared<Record>(Record{.launch = order});
    const auto write = [&] { machine_.records_[key_] = fresh; };
    const auto spawn = [&] { machine_.spawn(key_, fresh); };
    const bool swapped = world_.has(Bug::kLaunchBeforeRecord);
    swapped ? spawn() : write();
    if (world_.strikes_one_in(25)) agent_.kill();
    if (!agent_.step()) {
      world_.count(Event::kCrashInLaunch);
      return {};
    }
    swapped ? write() : spawn();
    return {};
  }

  std::optional<launch::Assignment> restore() override {
    if (record() == nullptr || record()->progress == launch::Progress::kEnded) return std::nullopt;
    return launch::Assignment{.launch = record()->launch};
  }

  [[nodiscard]] Result<agent::RecordView> read_record() const override {
    using enum launch::Progress;
    const Result<> opened = call_system();
    // The agent then takes the attempt to have started, and so to be lost if it has no supervisor.
    if (!opened && agent_.alive() && record() != nullptr && record()->progress == kAssigned)
      machine_.referee_.supervisor_died(key_);
    MUSTER_TRY(opened);
    const Record* found = record();
    if (found == nullptr) return fail(Errc::kNotFound, "there is no record");
    const bool under_way = found->progress == kStarted || found->progress == kCleaning;
    agent::RecordView view{.locked = machine_.supervisors_.contains(key_),
                           .progress = found->progress,
                           .end = found->end,
                           .owes_cleaning = under_way && launch::needs_cleaning(found->launch.setup)};
    if (view.end && world_.has(Bug::kExitCodeDropped) && !has_met_supervisor_) view.end->exit = {};
    return view;
  }

  void remove_record() override {
    if (agent_.step()) machine_.records_.erase(key_);
  }

  Result<wire::FrameStream> call_supervisor() override {
    MUSTER_TRY(call_system());
    const auto supervisor = machine_.supervisors_.find(key_);
    if (supervisor == machine_.supervisors_.end()) return fail(Errc::kUnreachable, "no supervisor listens");
    auto [near, far] = machine_.network_.connect({.process = agent_}, {.process = machine_.kernel_});
    supervisor->second.accept(std::move(far));
    has_met_supervisor_ = true;
    return std::move(near);
  }

  Result<> send_heir() override {
    MUSTER_TRY(call_system());
    if (record() == nullptr || machine_.supervisors_.contains(key_)) return fail(Errc::kBusy, "cannot lock the record");
    machine_.spawn(key_, machine_.records_.at(key_));
    return {};
  }

  bool sweep() override {
    if (!agent_.step() || world_.dice.one_in(2)) return false;  // Processes take a moment to die.
    machine_.referee_.processes_gone(machine_.name(), key_);
    return true;
  }

 private:
  [[nodiscard]] const Record* record() const {
    const auto found = machine_.records_.find(key_);
    return found == machine_.records_.end() ? nullptr : found->second.get();
  }

  [[nodiscard]] Result<> call_system() const {
    if (!agent_.step()) return fail(Errc::kSystem, "the agent has been killed");
    if (!world_.strikes_one_in(25)) return {};
    world_.count(Event::kFailedCall);
    world_.trace("FAULT: a system call for {} fails", label(key_));
    return fail(Errc::kSystem, "too many open files");
  }

  Machine& machine_;
  World& world_;
  Process& agent_;
  AttemptKey key_;
  launch::Tracking tracking_;
  bool has_met_supervisor_ = false;
};

std::vector<AttemptKey> Machine::recorded_attempts() const {
  std::vector<AttemptKey> keys;
  keys.reserve(records_.size());
  for (const auto& [key, record] : records_) keys.push_back(key);
  return keys;
}

std::unique_ptr<agent::Berth> Machine::make_berth(Process& agent, AttemptKey key) {
  return std::make_unique<SimulatedBerth>(*this, agent, key);
}

void Machine::spawn(AttemptKey key, const std::shared_ptr<Record>& record) {
  world_.trace("spawns a supervisor for {}", label(key));
  supervisors_.erase(key);
  supervisors_.try_emplace(
      key, world_, referee_, kernel_, record,
      Supervisor::Handlers{.on_processes_started = [this, record] { referee_.launched(name(), record->launch); },
                           .on_processes_gone = [this, key] { referee_.processes_gone(name(), key); },
                           .on_exit = [this, key] { supervisors_.erase(key); }});
}

void Machine::kill_a_supervisor() {
  if (supervisors_.empty()) return;
  const AttemptKey key = world_.dice.pick(supervisors_).first;
  world_.count(Event::kSupervisorDeath);
  world_.trace("FAULT: the supervisor of {} on {} is killed", label(key), name());
  referee_.supervisor_died(key);
  supervisors_.erase(key);
}

void Machine::reboot() {
  world_.count(Event::kReboot);
  world_.trace("FAULT: {} reboots", name());
  power_off();
  if (!world_.has(Bug::kRebootUnnoticed)) ++boots_;
  referee_.rebooted(name(), instance());
  for (const AttemptKey key : recorded_attempts()) {
    if (world_.dice.one_in(2)) continue;
    world_.count(Event::kLostRecord);
    if (world_.dice.one_in(2)) {
      records_.erase(key);
    } else {
      *records_.at(key) = {.launch = records_.at(key)->launch};
    }
  }
}

}  // namespace muster::faults
