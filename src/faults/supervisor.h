#pragma once

#include <memory>

#include "faults/referee.h"
#include "launch/record.h"
#include "wire/channel.h"

namespace muster::faults {

// What launch::Record keeps in a file.
struct Record {
  Launch launch;
  launch::Progress progress{};
  std::optional<AttemptEnded> end;
};

// Stands in for muster-supervisor: it keeps the same record and says the same, with timers in place of processes.
class Supervisor {
 public:
  struct Handlers {
    wire::Handler on_processes_started;
    wire::Handler on_processes_gone;
    wire::Handler on_exit;  // May destroy it.
  };

  // It is an heir if the record has been started.
  Supervisor(World& world, Referee& referee, wire::EventLoop& loop, std::shared_ptr<Record> record, Handlers handlers);

  void accept(wire::FrameStream stream);

 private:
  enum class Stage : std::uint8_t { kStarting, kRunning, kStopping, kCleaning };

  void begin();
  void receive(std::string_view bytes);
  void expect(const Step& step);
  void stop(const Stop& order);
  void end_step(StepId id, ExitStatus exit);
  void end_job(ExitStatus exit);
  void clean_up();
  void report_result();
  void report(const launch::News& news);

  World& world_;
  Referee& referee_;
  wire::EventLoop& loop_;
  std::shared_ptr<Record> record_;
  Handlers handlers_;
  Stage stage_ = Stage::kStarting;
  AttemptEnded end_;
  wire::Timer next_stage_;
  std::map<StepId, wire::Timer> steps_;
  std::optional<wire::Channel> agent_;
};

}  // namespace muster::faults
